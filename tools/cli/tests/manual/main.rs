//! Runs the shell examples of the manual, each page in a folder that holds what it speaks of.
#![cfg(target_os = "linux")]

mod folders;

use std::fs;
use std::path::Path;
use std::process::Stdio;

use tau_testkit::{stdout_of, tool, workspace};

/// Lines with these in them are not run: they install, serve, name a process or run that is not there,
/// use another host or a tool that CI lacks, or are the checks themselves.
const NOT_RUN: [&str; 11] = [
    "cargo install",
    "--pid 4242",
    "slow.tau",
    "t1 t2 t8",
    "cargo build",
    "ssh ",
    "| dot ",
    "| jq ",
    "scripts/",
    "check-page",
    "cargo test",
];

/// What is run in place of some words.
const STAND_INS: [(&str, &str); 10] = [
    ("-- 50000", "-- 3000"),
    ("-- ./hybrid", "-- ./hybrid 10"),
    ("tau-runs/job-88123", "results"),
    // Where a folder has a run of two ranks under that name, its own newest run has only one.
    ("tau imbalance", "tau imbalance $(find . -maxdepth 1 -name results)"),
    ("target/debug/", ""),
    ("--for 5s", "--for 1s"),
    // Counts do not depend on how busy the machine is.
    ("--runs 7 --fail-over", "--runs 2 --counts-only --fail-over"),
    ("cargo run -p tau-examples --bin task-graph --", "task-graph"),
    ("/opt/tau", "$PWD/opt"),
    (" && flamegraph.pl heat.folded > heat.svg", ""),
];

const WORKSPACE_PAGES: [&str; 1] = ["docs/cargo-tau.md"];
const RUST_TUTORIAL: &str = "docs/tutorial-rust.md";
const HYBRID_PAGES: [&str; 2] = ["docs/tutorial-hpc.md", "docs/openmp.md"];
const MPI_PAGES: [&str; 2] = ["docs/mpi.md", "docs/waits.md"];

/// The lines of a page's `sh` blocks, and the commands after a prompt in its `text` blocks.
fn lines_of(page: &str) -> Vec<String> {
    let text = fs::read_to_string(workspace().join(page)).unwrap();
    let blocks = text.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'));
    let lines = blocks.flat_map(|(kind, block)| {
        block.lines().filter_map(move |line| match kind {
            "sh" => Some(line),
            "text" => line.strip_prefix("$ "),
            _ => None,
        })
    });
    lines.map(str::to_owned).collect()
}

fn is_run(line: &str) -> bool {
    let serves = line.starts_with("tau view") && !line.contains(" -o ");
    // The pages about a workspace run this one.
    let needs_workspace = line.contains("in any workspace");
    !serves && !needs_workspace && !NOT_RUN.iter().any(|words| line.contains(words))
}

/// Runs a page's lines. Those of our commands that cannot be run must at least parse.
/// Returns what went wrong, if anything.
fn failure(page: &str, folder: &Path) -> Option<String> {
    let mut script = String::new();
    for line in lines_of(page) {
        if is_run(&line) {
            script += &STAND_INS.iter().fold(line, |line, (from, to)| line.replace(from, to));
        } else if line.starts_with("tau ") || line.starts_with("cargo tau ") {
            let ends = ["#", " | ", " && ", " -- "].map(|end| line.find(end).unwrap_or(line.len()));
            script += &format!("{} --help >/dev/null", &line[..ends.into_iter().min().unwrap()]);
        }
        script.push('\n');
    }
    let output = folders::shell(folder, &script).stdout(Stdio::null()).output().unwrap();
    (!output.status.success())
        .then(|| format!("{page}:\n{}", String::from_utf8_lossy(&output.stderr)))
}

fn assert_none(failures: impl Iterator<Item = Option<String>>) {
    let outcomes: Vec<_> = failures.collect();
    assert!(!outcomes.is_empty(), "no page was run");
    let failures: String = outcomes.into_iter().flatten().collect();
    assert!(failures.is_empty(), "{failures}");
}

#[test]
fn the_pages_about_a_program() {
    if ["c++", "go", "mpirun", "pkg-config"].map(tool).contains(&None) {
        return;
    }
    let recorded = folders::with_program_and_runs();
    let names = fs::read_dir(workspace().join("docs")).unwrap().map(|entry| entry.unwrap());
    let mut pages: Vec<_> =
        names.map(|page| format!("docs/{}", page.file_name().display())).collect();
    pages.retain(|page| page.ends_with(".md"));
    let others = [&WORKSPACE_PAGES[..], &MPI_PAGES, &HYBRID_PAGES, &[RUST_TUTORIAL]].concat();
    pages.retain(|page| !others.contains(&&**page));
    pages.push("README.md".to_owned());
    assert_none(pages.iter().map(|page| failure(page, folders::copy_of(recorded.path()).path())));
}

#[test]
fn the_pages_about_a_workspace() {
    let Some(sim) = folders::with_workspace() else { return };
    assert_none(WORKSPACE_PAGES.iter().map(|page| failure(page, sim.path())));
    assert_eq!(stdout_of(&mut folders::shell(sim.path(), "git diff")), "");
}

#[test]
fn the_tutorial_for_rust() {
    let text = fs::read_to_string(workspace().join(RUST_TUTORIAL)).unwrap();
    let source = text.split("```").find_map(|block| block.strip_prefix("rust\n")).unwrap();
    let project = folders::with_new_project(source);
    assert_none([failure(RUST_TUTORIAL, project.path())].into_iter());
}

#[test]
fn the_pages_about_the_hybrid_example() {
    let Some(job) = folders::with_hybrid_source() else { return };
    assert_none(HYBRID_PAGES.iter().map(|page| failure(page, job.path())));
}

#[test]
fn the_pages_about_a_job() {
    let Some(job) = folders::with_mpi_program() else { return };
    assert_none(MPI_PAGES.iter().map(|page| failure(page, job.path())));
}

//! `tau compile` and `tau refine`, with GCC and Clang.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use tau_model::{Count, Profile, runfile};
use tau_testkit::mpi::{Job, Mpi};
use tau_testkit::{scratch, stdout_of, tool, workspace};

use crate::INSTALLED;

fn source(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/native/programs").join(name)
}

/// Cargo's library path would lead programs to another build of the library.
fn command(program: impl AsRef<Path>, folder: &Path) -> Command {
    let mut command = tau_testkit::command(program, folder);
    command.env_remove("LD_LIBRARY_PATH");
    command
}

fn tau(folder: &Path) -> Command {
    command(INSTALLED.join("bin/tau"), folder)
}

fn compilers<const N: usize>(names: [&str; N]) -> impl Iterator<Item = PathBuf> {
    names.into_iter().filter_map(tool)
}

/// Runs `a.out`, and returns what it prints and records.
fn record(folder: &Path) -> (String, Profile) {
    let output = stdout_of(command(folder.join("a.out"), folder).env("TAU_PROFILE", "1"));
    let profile =
        Profile::collect(&mut runfile::open_profile(&runfile::find_run(folder).unwrap()).unwrap());
    assert_eq!(profile.run.problems, []);
    (output, profile)
}

/// The calls along each path of the first thread.
fn paths(profile: &Profile) -> BTreeMap<String, u64> {
    paths_of(profile, 0)
}

fn paths_of(Profile { run, locations }: &Profile, thread: usize) -> BTreeMap<String, u64> {
    let tree = &locations[thread].tree;
    let path = |node| {
        let mut names: Vec<_> = tau_model::call_tree::ancestry(tree, node)
            .map(|it| &*run.region(it.region).name)
            .collect();
        names.pop();
        names.reverse();
        names.join(" > ")
    };
    tree[1..]
        .iter()
        .filter(|it| it.totals.calls > 0)
        .map(|node| (path(node), node.totals.calls))
        .collect()
}

#[track_caller]
fn expect_paths(profile: &Profile, expected: &[(&str, u64)]) {
    assert_eq!(
        paths(profile),
        expected.iter().map(|&(path, calls)| (path.into(), calls)).collect()
    );
}

#[test]
fn calls_are_counted_in_their_places_and_the_program_computes_the_same() {
    let variants = [
        &["-pipe", "-flto"][..],
        &["-fcf-protection", "-fno-plt", "-fPIC", "-s"],
        &["-masm=intel", "-static"],
    ];
    for (compiler, flags) in compilers(["gcc", "clang-14", "gcc"]).zip(variants) {
        let folder = scratch();
        let (folder, sources) = (folder.path(), ["jumps.c", "other.c"].map(source));
        let include = format!("-I{}", INSTALLED.join("include").display());
        stdout_of(command(&compiler, folder).args(["-O2", &include, "-o", "plain"]).args(&sources));
        stdout_of(
            tau(folder)
                .arg("compile")
                .arg(&compiler)
                .args(["-O2", "-Wall", "-Werror"])
                .args(flags)
                .args(&sources),
        );
        let plain = stdout_of(&mut command(folder.join("plain"), folder));
        assert_eq!(stdout_of(&mut command(folder.join("a.out"), folder)), plain);
        let (output, profile) = record(folder);
        assert_eq!(output, plain);

        let mut found = paths(&profile);
        found.retain(|path, _| !path.contains("wide"));
        let expected = [
            ("main", 1),
            ("main > last", 5000),
            ("main > last > helper", 5000),
            ("main > mix", 5000),
            ("main > other", 5000),
            ("main > other > by hand", 1),
            ("main > other > helper", 10000),
            ("main > parse", 5000),
            ("main > parse > fail", 5000),
        ];
        assert_eq!(
            Vec::from_iter(found),
            expected.map(|(path, calls)| (path.to_owned(), calls)),
            "{compiler:?}"
        );
        let helpers = profile.run.regions.iter().filter(|it| it.name == "helper");
        let places: Vec<_> = helpers.map(|it| (PathBuf::from(&it.file), it.line)).collect();
        assert_eq!(places, [(source("jumps.c"), 14), (source("other.c"), 3)]);
        assert!(profile.locations[0].rows.iter().any(|row| row.totals.untimed_calls > 0));
    }
}

#[test]
fn a_jump_out_of_a_signal_handler_loses_no_call() {
    for (compiler, is_wrapped) in compilers(["gcc", "gcc"]).zip([true, false]) {
        let folder = scratch();
        let (folder, mut compile) = (folder.path(), command(&compiler, folder.path()));
        if is_wrapped {
            compile = tau(folder);
            compile.arg("compile").arg(&compiler);
        }
        compile.args(["-O2", "-pthread"]).arg(source("handlers.c"));
        if !is_wrapped {
            let libraries = stdout_of(tau(folder).args(["config", "--libs"]));
            compile.arg("-finstrument-functions").args(libraries.split_whitespace());
        }
        stdout_of(&mut compile);
        let (_, profile) = record(folder);
        let mut found = Vec::from_iter([0, 1].into_iter().flat_map(|it| paths_of(&profile, it)));
        // An alarm may come anywhere, even before the loop has begun.
        let varies = |path: &str| path.ends_with("on_alarm") || path.contains("timed_out > loop");
        found.retain(|it| it.0.ends_with("after") || !varies(&it.0));
        let expected = [
            ("main", 1),
            ("main > timed_out", 1),
            ("main > timed_out > after", 1000),
            ("raised", 1),
            ("raised > after", 1000),
            ("raised > raiser", 1000),
            ("raised > raiser > handler", 1000),
        ];
        assert_eq!(found, expected.map(|(path, calls)| (path.to_owned(), calls)), "{is_wrapped}");
    }
}

#[test]
fn inlining_stays_and_a_count_says_when_it_misses_inlined_calls() {
    for compiler in compilers(["g++", "clang++-14"]) {
        let folder = scratch();
        stdout_of(
            tau(folder.path()).arg("compile").arg(&compiler).arg("-O2").arg(source("mesh.cc")),
        );
        let (_, profile) = record(folder.path());
        let expected = [
            ("main", 1),
            ("main > Mesh::sum()", 20_000_000),
            ("main > parse()", 3),
            ("main > void solve<int>(int)", 3),
            ("main > both(int)", 3),
        ];
        expect_paths(&profile, &expected);
        let partly = profile.run.regions.iter().filter(|it| it.count == Count::AtLeast);
        assert_eq!(Vec::from_iter(partly.map(|it| &it.name)), ["both(int)"]);
        let text = std::fs::read_to_string(folder.path().join("profile.0.0.0")).unwrap();
        assert!(
            text.contains("\n\"Mesh::sum() [{") && text.contains("mesh.cc} {9,0}]\" 20000000 "),
            "{text}"
        );
    }
}

#[test]
fn refining_and_selection_files_take_hooks_away() {
    let Some(compiler) = tool("g++") else { return };
    let folder = scratch();
    let folder = folder.path();
    let build = |options: &[&str]| {
        stdout_of(
            tau(folder)
                .arg("compile")
                .args(options)
                .arg(&compiler)
                .arg("-O2")
                .arg(source("mesh.cc")),
        )
    };
    build(&[]);
    stdout_of(tau(folder).args(["run", "--", "./a.out"]));
    std::fs::write(folder.join("select.tau"), "BEGIN_EXCLUDE_LIST\nparse\nEND_EXCLUDE_LIST")
        .unwrap();
    let mut run = command(folder.join("a.out"), folder);
    stdout_of(run.env("TAU_SELECT_FILE", "select.tau").env("PROFILEDIR", "selected"));
    let text = std::fs::read_to_string(folder.join("selected/profile.0.0.0")).unwrap();
    assert!(text.contains("Mesh::sum()") && !text.contains("parse()"), "{text}");

    assert!(stdout_of(tau(folder).arg("refine")).contains("20,000,000 calls  Mesh::sum()"));
    build(&["--select", "select.tau"]);
    let found = paths(&record(folder).1);
    assert!(
        found.contains_key("main")
            && !found.keys().any(|it| it.contains("sum") || it.contains("parse")),
        "{found:?}"
    );
}

#[test]
fn make_and_cmake_build_fortran_with_its_own_names() {
    let (Some(cmake), Some(_), Some(_)) = (tool("cmake"), tool("make"), tool("gfortran")) else {
        return;
    };
    let folder = scratch();
    let folder = folder.path();
    let project = format!(
        "cmake_minimum_required(VERSION 3.13)\nproject(waves Fortran)\nadd_executable(a.out {:?})",
        source("grid.f90")
    );
    std::fs::write(folder.join("CMakeLists.txt"), project).unwrap();
    let compiler = format!("{} compile gfortran", INSTALLED.join("bin/tau").display());
    stdout_of(command(cmake, folder).args([".", "-G", "Unix Makefiles"]).env("FC", compiler));
    stdout_of(&mut command("make", folder));
    let found = paths(&record(folder).1);
    assert_eq!(found.get("main > MAIN__ > solve > grid::step"), Some(&2), "{found:?}");
}

#[test]
fn threads_signals_forks_and_a_library_that_is_loaded_late_are_counted() {
    let folder = scratch();
    let folder = folder.path();
    for flags in [&["-DLIBRARY", "-shared", "-fPIC", "-o", "library.so"][..], &["-pthread"]] {
        stdout_of(
            tau(folder)
                .args(["compile", "gcc", "-O2"])
                .args(flags)
                .arg(source("busy.c"))
                .arg("-ldl"),
        );
    }
    stdout_of(
        command("gcc", folder)
            .args(["-O2", "-pthread", "-o", "host"])
            .arg(source("busy.c"))
            .arg("-ldl"),
    );
    for (program, ticks) in [("a.out", 450_000), ("host", 0)] {
        stdout_of(command(folder.join(program), folder).env("TAU_PROFILE", "1"));
        let run = runfile::find_run(folder).unwrap();
        let Profile { run, locations } =
            Profile::collect(&mut runfile::open_profile(&run).unwrap());
        let rows = |name| {
            locations
                .iter()
                .flat_map(|it| &it.rows)
                .filter(|it| run.region(it.region).name == name)
                .map(|it| it.totals.calls)
                .sum::<u64>()
        };
        assert_eq!(
            [rows("tick"), rows("scale"), rows("deep")],
            [ticks, 3 * 100_000, ticks.min(150_001)],
            "{program}"
        );
        assert!(run.problems.iter().all(|it| it.text.contains("too deeply")), "{:?}", run.problems);
        let nodes =
            locations.iter().flat_map(|it| it.tree.iter().map(move |node| (node, &it.tree)));
        for (node, tree) in nodes.filter(|it| run.region(it.0.region).name == "handle") {
            assert_eq!(run.region(tree[node.parent.unwrap() as usize].region).name, "work");
        }
    }
}

#[test]
fn mpi_calls_hang_under_the_functions_that_make_them() {
    for mpi in Mpi::launchers().take(1) {
        let job = Job::new(&mpi);
        let halo = workspace().join("examples/mpi/halo.c");
        stdout_of(tau(job.folder()).args(["compile", "mpicc.openmpi"]).arg(halo));
        let mut launch = job.launch(2);
        launch.env_remove("LD_LIBRARY_PATH");
        stdout_of(launch.arg(INSTALLED.join("bin/tau")).args(["run", "--", "./a.out", "5", "16"]));
        let run = runfile::find_run(job.folder()).unwrap();
        let found = paths(&Profile::collect(&mut runfile::open_profile(&run).unwrap()));
        let is_it = |path: &&String| {
            path.starts_with("main > ")
                && path.contains("exchange")
                && path.ends_with("MPI_Isend()")
        };
        assert!(found.keys().any(|path| is_it(&path)), "{found:?}");
    }
}

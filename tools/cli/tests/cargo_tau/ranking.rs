//! The first profile of a release build names the functions that have the time.
//!
//! The margins are wide, so that the shares hold on a loaded machine.
#![cfg(target_os = "linux")]

use std::fs;
use std::process::Command;

use serde_json::Value;
use tau_testkit::stdout_of;

use crate::project::Project;

/// What `tau report` says of one run.
struct Report {
    json: Value,
    text: String,
}

impl Report {
    fn of(project: &Project, case: &str, with_samples: bool, view: &str) -> Self {
        let run = project.cargo_tau(&format!("run --release -- {case}"));
        Self::after(run, project, with_samples, view)
    }

    fn after(mut run: Command, project: &Project, with_samples: bool, view: &str) -> Self {
        stdout_of(run.envs((!with_samples).then_some(("TAU_SAMPLING", "0"))));
        let report = |more| {
            let line = format!("report --all{view}{more}");
            stdout_of(&mut project.command(env!("CARGO_BIN_EXE_tau"), &line))
        };
        Self { json: serde_json::from_str(&report(" --json")).unwrap(), text: report("") }
    }

    /// `None`, said aloud, where the kernel takes no samples.
    fn sampled(project: &Project, case: &str, view: &str) -> Option<Self> {
        let report = Self::of(project, case, true, view);
        if report.json["sample_count"] == 0 {
            assert!(report.text.contains("No samples"), "{}", report.text);
            tau_testkit::skip("the kernel takes no samples here");
            return None;
        }
        Some(report)
    }

    fn rows(&self) -> &[Value] {
        self.json["rows"].as_array().unwrap()
    }

    #[track_caller]
    fn row(&self, name: &str) -> &Value {
        let row = self.rows().iter().find(|row| row["name"] == name);
        row.unwrap_or_else(|| panic!("no row {name} in\n{}", self.text))
    }

    #[track_caller]
    fn assert_share(&self, name: &str, figure: &str, range: std::ops::Range<f64>) {
        let share = number(&self.row(name)[figure]) / number(&self.json["total"]);
        assert!(range.contains(&share), "{name} has {share} {figure} in\n{}", self.text);
    }
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

#[test]
fn the_optimiser_is_restrained_only_where_samples_may_be_lacking() {
    let project = Project::new(concat!(
        "//- ws/Cargo.toml\n[package]\nname = 'sim'\nedition = '2021'\n",
        "//- ws/src/main.rs\nfn main() { (0..500_000_000).for_each(|it| _ = std::hint::black_box(it)) }\n",
        "//- ws/logged\n#!/bin/sh\necho \"$@\" >>\"$0.txt\"\nexec \"$@\"\n",
    ));
    let (wrapper, log) = (project.folder.join("logged"), project.folder.join("logged.txt"));
    stdout_of(project.command("chmod", "+x").arg(&wrapper));
    let is_restrained = |line: &str, with_samples| {
        let mut command = project.cargo_tau(line);
        command.env("RUSTC_WRAPPER", &wrapper);
        let report = Report::after(command, &project, with_samples, "");
        let log = fs::read_to_string(&log).unwrap();
        let latest = log.lines().rfind(|line| line.contains("--crate-name sim")).unwrap();
        (latest.contains("-disable-machine-sink"), report.json["sample_count"] == 0)
    };
    assert_eq!(is_restrained("run --release", false), (true, true));
    let (restrained, lacks_samples) = is_restrained("run --release", true);
    assert_eq!(restrained, lacks_samples);
    assert!(is_restrained("build --release", true).0);
}

#[test]
fn a_timed_dependency_is_named_in_the_advice_with_or_without_its_probes() {
    let project = Project::new(concat!(
        "//- ws/Cargo.toml\n[package]\nname = 'sim'\nedition = '2021'\n[dependencies]\nhot-dep = '1'\n",
        "//- ws/src/main.rs\nfn main() { println!(\"{}\", (0..4_000_000).fold(1, |it, _| hot_dep::mix(it))) }\n",
        "//- ws/.cargo/config.toml\nsource.crates-io.replace-with = 'own'\n",
        "source.own.directory = '../registry/src/own'\n",
        "//- registry/src/own/hot-dep-1.0.0/.cargo-checksum.json\n{\"files\":{}}\n",
        "//- registry/src/own/hot-dep-1.0.0/Cargo.toml\n[package]\nname = 'hot-dep'\nversion = '1.0.0'\n",
        "//- registry/src/own/hot-dep-1.0.0/src/lib.rs\n#[inline(never)]\npub fn mix(mut x: u64) -> u64 {\n",
        "for _ in 0..100 { x = (x ^ x >> 7).wrapping_mul(0x9e3779b97f4a7c15) }\nx }\n",
    ));
    let advice = |options: &str| {
        let run = project.cargo_tau(&format!("run --release{options}"));
        let report = Report::after(run, &project, true, "");
        let summary = stdout_of(&mut project.command(env!("CARGO_BIN_EXE_tau"), "summary --json"));
        let summary: Value = serde_json::from_str(&summary).unwrap();
        (summary["advice"][0]["function"]["name"].clone(), report)
    };
    let (named, report) = advice("");
    if report.json["sample_count"] == 0 {
        return tau_testkit::skip("the kernel takes no samples here");
    }
    assert_eq!(named, "sim::main", "{}", report.text);
    assert_eq!(advice(" --also hot-dep").0, "hot_dep::mix");
    // The second time, the last run has only samples of it.
    for _ in 0..2 {
        let (named, report) = advice(" --also hot-dep --refine");
        assert_eq!(report.row("hot_dep::mix")["count"], "unknown", "{}", report.text);
        assert_eq!(named, "hot_dep::mix", "{}", report.text);
    }
}

#[test]
fn two_versions_of_a_crate_have_their_own_rows_at_their_definitions() {
    let mut files = String::from(concat!(
        "//- ws/Cargo.toml\n[package]\nname = 'sim'\nedition = '2021'\n[dependencies]\n",
        "old = { package = 'twin', version = '1' }\nnew = { package = 'twin', version = '2' }\n",
        "//- ws/src/main.rs\nfn main() { println!(\"{}\", sim::both()) }\n",
        "//- ws/src/lib.rs\npub fn both() -> u64 { (0..2_000_000).fold(1, |it, _| new::mix(old::mix(it))) }\n",
        "//- ws/.cargo/config.toml\nsource.crates-io.replace-with = 'own'\n",
        "source.own.directory = '../registry/src/own'\n",
    ));
    for (version, rounds) in [("1.0.0", 50), ("2.0.0", 150)] {
        let folder = format!("//- registry/src/own/twin-{version}");
        files += &format!(
            "{folder}/.cargo-checksum.json\n{{\"files\":{{}}}}\n\
             {folder}/Cargo.toml\n[package]\nname = 'twin'\nversion = '{version}'\n\
             {folder}/src/lib.rs\n\
             macro_rules! step {{ ($x:ident) => {{ $x = ($x ^ $x >> 7).wrapping_mul(0x9e3779b97f4a7c15) }} }}\n\
             #[inline(never)]\npub fn mix(mut x: u64) -> u64 {{\n\nfor _ in 0..{rounds} {{ step!(x) }}\nx }}\n"
        );
    }
    let project = Project::new(&files);
    for also in ["", " --also twin@1", " --also twin"] {
        let run = project.cargo_tau(&format!("run --release{also}"));
        let report = Report::after(run, &project, true, "");
        if report.json["sample_count"] == 0 {
            return tau_testkit::skip("the kernel takes no samples here");
        }
        report.assert_share("twin::mix [1.0.0]", "exclusive", 0.05..0.45);
        report.assert_share("twin::mix [2.0.0]", "exclusive", 0.5..0.95);
        let new = report.row("twin::mix [2.0.0]");
        let file = new["file"].as_str().unwrap();
        assert!(file.ends_with("twin-2.0.0/src/lib.rs") && new["line"] == 3, "{new}");
    }
    // The package's folder stands for its runs.
    let mut diff = project.command(env!("CARGO_BIN_EXE_tau"), "diff ws ws --runs 3");
    assert!(stdout_of(diff.current_dir(project.folder.join(".."))).contains("3 runs against 3"));
}

#[test]
fn no_time_hides_in_a_caller() {
    let project = Project::new(include_str!("projects/ranking.txt"));
    for with_samples in [true, false] {
        a_function_that_is_short_at_first_has_its_later_time(&project, with_samples);
        one_slow_call_among_a_million_is_the_longest(&project, with_samples);
        a_blocked_thread_is_not_working(&project, with_samples);
        let inlined = Report::of(&project, "inlined", with_samples, "");
        an_inlined_function_keeps_its_arithmetic_and_its_cache_misses(&inlined);
    }
    without_samples_counting_has_a_row_of_its_own(&project);
    a_function_whose_probe_is_off_has_its_blocked_time(&project);
    a_function_that_only_calls_a_library_has_that_time(&project);
    code_without_a_probe_has_its_own_rows(&project);
    workers_that_sort_are_busy(&project);
    short_futures_are_counted_until_one_is_suspended(&project);
    the_probe_for_libraries_is_as_true(&project);
}

fn the_probe_for_libraries_is_as_true(project: &Project) {
    let manifest = fs::read_to_string(project.folder.join("Cargo.toml")).unwrap();
    project.write(&format!(
        "//- ws/Cargo.toml\n{manifest}[lib]\ncrate-type = ['cdylib']\n//- ws/src/lib.rs\n"
    ));
    project.expect("build --release", 0);
    let program = project.command("target/tau/release/sim", "inlined");
    let report = Report::after(program, project, false, "");
    an_inlined_function_keeps_its_arithmetic_and_its_cache_misses(&report);
}

fn a_function_that_is_short_at_first_has_its_later_time(project: &Project, with_samples: bool) {
    let report = Report::of(project, "growing", with_samples, "");
    report.assert_share("sim::digest", "inclusive", 0.7..1.01);
    report.assert_share("sim::digest", "exclusive", 0.5..1.01);
    assert_eq!(report.row("sim::digest")["calls"], 20_100, "{}", report.text);
}

fn an_inlined_function_keeps_its_arithmetic_and_its_cache_misses(report: &Report) {
    if !cfg!(target_arch = "x86_64") {
        return tau_testkit::skip("where samples land is known only for x86-64");
    }
    let time = |name| number(&report.row(&format!("sim::{name}"))["inclusive"]);
    for (caller, callee) in
        [("mixing", "mixed"), ("testing", "tested"), ("stirring", "stirred"), ("missing", "point")]
    {
        assert!(time(callee) > 0.3 * time(caller), "{callee} in {}", report.text);
    }
    // It does next to nothing, so all that it may show is some of its probe.
    let doubt = number(&report.row("sim::peeked")["uncertainty"]);
    assert!(time("peeked") - doubt < 0.15 * time("finishing"), "{}", report.text);
}

fn without_samples_counting_has_a_row_of_its_own(project: &Project) {
    let report = Report::of(project, "counting", false, "");
    report.assert_share("[TAU overhead]", "exclusive", 0.1..0.99);
    assert_eq!(report.row("sim::digest")["calls"], 100_000_000, "{}", report.text);
}

fn one_slow_call_among_a_million_is_the_longest(project: &Project, with_samples: bool) {
    let report = Report::of(project, "outlier", with_samples, " --across calls");
    let serve = report.row("sim::serve");
    assert!(serve["longest_call"].as_f64() > Some(200e6), "{}", report.text);
    assert!(serve["mean_call"].as_f64() < Some(1e6), "{}", report.text);
}

fn a_function_whose_probe_is_off_has_its_blocked_time(project: &Project) {
    let Some(report) = Report::sampled(project, "late-outlier", "") else { return };
    let [serve, caller] =
        ["sim::serve", "sim::outlier"].map(|name| number(&report.row(name)["inclusive"]));
    assert!(number(&report.row("sim::serve")["calls"]) < 30e6, "{}", report.text);
    assert!(serve > 400e6 && caller - serve < 390e6, "{}", report.text);
    assert!(number(&report.row("sim::serve [blocked]")["exclusive"]) > 300e6, "{}", report.text);
}

fn a_blocked_thread_is_not_working(project: &Project, with_samples: bool) {
    let report = Report::of(project, "blocked", with_samples, "");
    let (blocked, busy) =
        (report.row("read(pipe) [blocked]"), report.row("sim::barrier_wait_cost"));
    assert!(blocked["activity"] == "waiting" && busy["activity"] == "work", "{}", report.text);
    let in_fetch = number(&report.row("sim::fetch")["inclusive"]);
    assert!(number(&blocked["exclusive"]) > 0.7 * in_fetch, "{}", report.text);
}

fn a_function_that_only_calls_a_library_has_that_time(project: &Project) {
    let Some(report) = Report::sampled(project, "wrapper", "") else { return };
    report.assert_share("sim::Table::duplicate", "inclusive", 0.6..1.01);
}

fn code_without_a_probe_has_its_own_rows(project: &Project) {
    let Some(report) = Report::sampled(project, "unprobed", "") else { return };
    for name in ["sim::unprobed::{{closure}}", "sim::generated", "sim::constant"] {
        report.assert_share(name, "inclusive", 0.08..0.5);
        assert_eq!(report.row(name)["count"], "unknown");
    }
    for name in ["sim::twice", "sim::unprobed", "sim::main"] {
        report.assert_share(name, "exclusive", 0.0..0.08);
    }
    let sorts = report.rows().iter().filter(|row| row["name"].as_str().unwrap().contains("sort"));
    assert!(sorts.map(|row| number(&row["share"])).sum::<f64>() > 0.03, "{}", report.text);
}

fn workers_that_sort_are_busy(project: &Project) {
    let Some(report) = Report::sampled(project, "sorting", " --per-thread") else { return };
    let [main, workers @ ..] = report.rows() else { panic!("{}", report.text) };
    let sum = |figure: &str| workers.iter().map(|row| number(&row[figure])).sum::<f64>();
    // On a busy machine, a worker that waits for a CPU counts as idle. So its work is compared with its samples.
    let sampled = number(&report.json["sample_count"]) * 1e9 / 300.0;
    assert!(workers.len() == 2 && sum("work") > sampled / 2.0, "{}", report.text);
    assert!(
        number(&main["waiting"]) + number(&main["idle"]) > 0.25 * sum("work"),
        "{}",
        report.text
    );
}

fn short_futures_are_counted_until_one_is_suspended(project: &Project) {
    let report = Report::of(project, "futures", false, "");
    let untimed = |name| number(&report.row(name)["untimed_calls"]);
    assert!(untimed("sim::at_once") > 90_000.0, "{}", report.text);
    assert!((30_000.0..50_002.0).contains(&untimed("sim::waits_later")), "{}", report.text);
    let json = stdout_of(&mut project.command(env!("CARGO_BIN_EXE_tau"), "async --json"));
    let json: Value = serde_json::from_str(&json).unwrap();
    let row = |name| json["functions"].as_array().unwrap().iter().find(|row| row["name"] == name);
    for row in ["sim::at_once", "sim::waits_later"].map(|name| row(name).unwrap()) {
        assert!(row["calls"] == 100_000 && row["completed"] == 100_000, "{row}");
        assert!(row["p99"].is_null(), "{row}");
    }
    assert!(number(&row("sim::waits_later").unwrap()["suspended"]) > 50e6, "{json}");
}

//! Makes the runs that `tests/browser` looks at, as files and behind servers.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use tau_testkit::{binary, command, scratch, skip_outside_ci, stdout_of, tool, workspace};
use tau_view::{Options, Viewer};

use crate::{fixtures, options, serve};

/// Rank 700 of 1,000 is slow. Each has two instantiations of one function.
fn many_ranks(rank: u32) -> Vec<(String, u64, f64)> {
    let long = "app::Grid<alloc::vec::Vec<core::option::Option<alloc::string::String>>>::fill";
    let compute = if rank == 700 { 900.0 } else { 300.0 };
    vec![
        ("compute".into(), 3, compute),
        (long.into(), 5, 40.0),
        ("app::Grid<f32>::fill".into(), 2, 10.0),
    ]
}

/// Long names that differ only near their ends, and 20 small functions that fall with the rank.
fn long_names(rank: u32) -> Vec<(String, u64, f64)> {
    let region = |lines| {
        format!(
            "parallelfor (parallel fork/join) [OpenMP location: file:/home/project/sim.c <{lines}>]"
        )
    };
    let sort = |float| {
        format!(
            "app::sort<alloc::vec::Vec<app::SparseMatrix<app::CompressedRows<app::Complex<{float}>>>>>"
        )
    };
    let large = [region("26, 37"), region("80, 95"), sort("f32"), sort("f64")];
    let large = large.into_iter().zip([900.0, 800.0, 300.0, 200.0]);
    let small = (0..20).map(|i| (format!("stage_{i}"), f64::from(50 - i - rank)));
    // With these, `largest - (largest - smallest)` is rounded to more than `smallest`.
    let inexact = ("inexact".to_owned(), if rank == 0 { 9.0 } else { 0.000_100_3 });
    large.chain(small).chain([inexact]).map(|(name, time)| (name, 1, time)).collect()
}

fn fixture_runs(top: &Path) -> Vec<(&'static str, Options)> {
    fixtures::job(&top.join("job"), 50);
    fixtures::job(&top.join("earlier"), 30);
    fixtures::service(&top.join("service"));
    fixtures::hand_off(&top.join("tasks"));
    tau_testkit::samples::write(&top.join("sampled"), fixtures::HOSTILE);
    fixtures::workspace(&top.join("sim"));
    fixtures::ticking(&top.join("large"), 110_000);
    fixtures::flat(&top.join("wide"), 1000, many_ranks);
    fixtures::flat(&top.join("named"), 3, long_names);
    fixtures::late_messages(&top.join("late"));
    let one_timer = |_| vec![("compute".to_owned(), 1, 1.0)];
    fixtures::flat(&top.join("crowded"), 4100, one_timer);
    for (program, line) in [("one", "one"), ("two", "two --fast")] {
        let metadata = [("Executable", program), ("Command Line", line)];
        fixtures::flat_with_metadata(&top.join(program), 1, &metadata, one_timer);
    }
    let unlike = Options {
        baselines: vec![top.join("one")],
        scaling: vec![top.join("one")],
        workers: vec![8, 1],
        ..options(&top.join("two"))
    };
    for ranks in [1, 2, 4] {
        let timers = |rank| {
            let serial = (rank == 0).then(|| ("read".into(), 1, 100.0));
            [("compute".into(), 1, 400.0 / f64::from(ranks))].into_iter().chain(serial).collect()
        };
        fixtures::flat(&top.join(format!("on-{ranks}")), ranks, timers);
    }
    let (baselines, workspace) = (vec![top.join("earlier")], Some(top.join("sim")));
    let scaling = vec![top.join("on-1"), top.join("on-2")];
    let plain = ["service", "tasks", "sampled", "large", "wide", "named", "late", "crowded"];
    let mut runs = Vec::from(plain.map(|name| (name, options(&top.join(name)))));
    runs.extend([
        ("job", Options { baselines, workspace, ..options(&top.join("job")) }),
        ("scaled", Options { scaling, ..options(&top.join("on-4")) }),
        ("unlike", unlike),
    ]);
    runs
}

/// The command that runs a script of `tests/browser`, or `None` if a tool for that is missing.
fn browser_tests(script: &str, browser: &str) -> Option<Command> {
    let package = Path::new(env!("CARGO_MANIFEST_DIR"));
    let (node, browser) = (tool("node")?, tool(browser)?);
    if !package.join("node_modules/playwright-core").exists() {
        skip_outside_ci("Playwright is not installed: run tools/view/check-page");
        return None;
    }
    let mut tests = command(node, package);
    tests.args(["--test-reporter=tap", script]).env("BROWSER_PROGRAM", browser);
    Some(tests)
}

/// Writes each run as a file in `folder` and serves it too, and runs the tests on those pages.
fn run_on(mut tests: Command, folder: &Path, runs: Vec<(&str, Options)>) {
    // In this package's folder, each viewer would parse the whole checkout to look for its source.
    std::env::set_current_dir(std::env::temp_dir()).unwrap();
    let mut pages = BTreeMap::new();
    for (name, options) in runs {
        let (viewer, path) = (Viewer::open(&options).unwrap(), folder.join(format!("{name}.html")));
        // This run's file would be slow to write, and no test needs it.
        if name != "crowded" {
            viewer.write(false, &mut File::create(&path).unwrap()).unwrap();
            assert!(fs::metadata(&path).unwrap().len() < 1_000_000, "{name}");
            pages.insert(format!("{name} file"), format!("file://{}", path.display()));
        }
        pages.insert(format!("{name} served"), serve(viewer).url());
    }
    let report = stdout_of(tests.env("PAGES", serde_json::to_string(&pages).unwrap()));
    print!("{report}");
    assert!(report.contains("# fail 0") && !report.contains("# pass 0"));
}

fn check_fixtures(browser: &str) {
    let Some(tests) = browser_tests("tests/browser/fixtures.js", browser) else { return };
    let folder = scratch();
    run_on(tests, folder.path(), fixture_runs(folder.path()));
}

/// Records a C program with a plain `tau run`. Returns its run, and the commands' answers.
fn record_resources(folder: &Path) -> Option<(Options, serde_json::Value)> {
    const COMMANDS: [(&str, &str); 6] = [
        ("summary", "summary"),
        ("memory", "memory"),
        ("memory_of_thread", "memory --threads 1"),
        ("io", "io"),
        ("waits", "waits"),
        ("samples", "samples"),
    ];
    let compiler = tool("gcc").filter(|_| cfg!(target_os = "linux"))?;
    fs::create_dir(folder).unwrap();
    fs::write(folder.join("resources.c"), include_str!("resources.c")).unwrap();
    let flags = "-g -O1 -fno-optimize-sibling-calls -pthread resources.c -o app";
    stdout_of(command(compiler, folder).args(flags.split(' ')));
    let tau = |words: &str| {
        let mut tau = command(binary("tau"), folder);
        tau.env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR")).args(words.split(' '));
        tau
    };
    stdout_of(&mut tau("run -- ./app"));
    let answer = |(key, words): (&str, _)| {
        let json = tau(words).arg("--json").output().unwrap().stdout;
        (key.to_owned(), serde_json::from_slice(&json).unwrap_or_default())
    };
    let answers = COMMANDS.into_iter().map(answer).collect::<serde_json::Map<_, _>>();
    Some((Options { workspace: Some(folder.to_owned()), ..options(folder) }, answers.into()))
}

/// The walk makes this many random `actions` in each tab.
fn check_examples(browser: &str, actions: u32) {
    const EXAMPLES: [(&str, &str); 4] = [
        ("heat", "--steps 4 --size 8 --checkpoint-every 2"),
        ("service", "--seconds 1"),
        ("task-graph", "--events 2"),
        ("many-threads", "600 10"),
    ];
    const COMMANDS: [(&str, &str); 6] = [
        ("report", "report"),
        ("tree", "report --tree"),
        ("waits", "waits"),
        ("path", "critical-path"),
        ("async", "async"),
        ("slowest", "slowest"),
    ];
    let Some(mut tests) = browser_tests("tests/browser/examples.js", browser) else { return };
    let (folder, tau) = (scratch(), binary("tau"));
    let (mut runs, mut answers) = (Vec::new(), serde_json::json!({}));
    for (name, arguments) in EXAMPLES {
        let run = folder.path().join(name);
        fs::create_dir(&run).unwrap();
        let mut example = command(binary(name), &run);
        stdout_of(
            example.envs([("TAU_PROFILE", "1"), ("TAU_TRACE", "1")]).args(arguments.split(' ')),
        );
        for (key, words) in
            COMMANDS.into_iter().filter(|&(key, _)| key != "async" || name == "service")
        {
            let json = stdout_of(command(&tau, &run).args(words.split(' ')).arg("--json"));
            answers[name][key] = serde_json::from_str(&json).unwrap();
        }
        runs.push((name, options(&run)));
    }
    for (_, with_source) in &mut runs[..2] {
        with_source.workspace = Some(workspace().to_owned());
    }
    runs[2].1.baselines = vec![folder.path().join("heat")];
    runs[2].1.scaling = vec![folder.path().join("many-threads")];
    runs.push(("released", options(&workspace().join("tools/cli/tests/formats/version-1"))));
    if let Some((options, answer)) = record_resources(&folder.path().join("resources")) {
        answers["resources"] = answer;
        runs.push(("resources", options));
    }
    let path = folder.path().join("answers.json");
    fs::write(&path, answers.to_string()).unwrap();
    tests.env("ANSWERS", path).env("WALK_ACTIONS", actions.to_string());
    run_on(tests, folder.path(), runs);
}

#[test]
fn every_view_shows_the_right_numbers() {
    check_fixtures("chromium");
}

#[test]
fn real_runs_agree_with_the_commands_and_survive_a_random_walk() {
    check_examples("chromium", 1);
}

#[test]
#[ignore = "slow: scripts/slow runs it"]
fn real_runs_survive_a_long_random_walk() {
    check_examples("chromium", 10);
}

#[test]
#[ignore = "slow: scripts/slow runs it"]
fn firefox_shows_the_same_numbers() {
    check_fixtures("firefox-esr");
}

#[test]
#[ignore = "slow: scripts/slow runs it"]
fn firefox_survives_the_random_walk() {
    check_examples("firefox-esr", 1);
}

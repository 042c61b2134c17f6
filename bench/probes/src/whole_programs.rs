//! Cases that are measured from outside a process.

use std::path::Path;
use std::time::Instant;

use tau_testkit::bench::{median, report};

use crate::harness::show;
use crate::this_program;

/// Counts instructions under valgrind. Subtracting a short run from a long one removes the cost of
/// start-up.
pub fn instructions() {
    const CALLS: usize = 200_000;
    let Some(valgrind) = tau_testkit::tool("valgrind") else { return };
    let count = |kind: &str, calls: usize| {
        let mut command = tau_testkit::command(&valgrind, Path::new("."));
        command.args(["--tool=cachegrind", "--cache-sim=no", "--cachegrind-out-file=/dev/null"]);
        command.arg(std::env::current_exe().expect("a path")).args([
            "--calls",
            kind,
            &calls.to_string(),
        ]);
        let log = command.env("TAU_GROUPS", "user").output().expect("valgrind starts").stderr;
        let log = String::from_utf8_lossy(&log).replace(',', "");
        let total = log.split("refs:").nth(1).and_then(|rest| rest.split_whitespace().next());
        total.and_then(|total| total.parse::<f64>().ok()).expect("valgrind prints a count")
    };
    let per_call = |kind| (count(kind, 2 * CALLS) - count(kind, CALLS)) / CALLS as f64;
    report(
        "instructions added by a selected pair",
        per_call("plain") - per_call("empty"),
        "",
        110.0,
    );
}

/// Runs a small program asleep and recording in turn.
pub fn start_and_exit() {
    let run = |groups: &str| {
        let mut command = this_program(Path::new("."));
        command.args(["--calls", "plain", "10"]).env("TAU_GROUPS", groups);
        let began = Instant::now();
        assert!(command.status().expect("this program starts").success());
        began.elapsed().as_secs_f64() * 1e3
    };
    let pairs: Vec<_> = (0..101).map(|_| (run(""), run("user"))).collect();
    show("a small program, asleep", median(pairs.iter().map(|pair| pair.0).collect()), "ms");
    let added = median(pairs.iter().map(|(asleep, recording)| recording - asleep).collect());
    report("start-up and exit of a recording", added, "ms", 2.0);
}

/// A few instructions cost more or less with where the code lies, so this takes the median of many
/// processes.
pub fn not_selected() {
    let run = |_| {
        let mut command = this_program(Path::new("."));
        let output = command.arg("--not-selected").env("TAU_GROUPS", "user").output();
        let text = String::from_utf8(output.expect("this program starts").stdout).expect("text");
        Vec::from_iter(text.split_whitespace().map(|time| time.parse::<f64>().expect("a number")))
    };
    let runs: Vec<_> = (0..21).map(run).collect();
    let cases = ["not selected, over an empty call", "the same in a small generic function"];
    for (index, case) in cases.into_iter().enumerate() {
        report(case, median(runs.iter().map(|times| times[index]).collect()), "ns", 0.5);
    }
}

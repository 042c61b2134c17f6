//! How much sampling at its default rate slows the heat example, and how near its shares are to a
//! planted split and to those of `perf report`.

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use tau_testkit::bench::report;
use tau_testkit::{binary, command, scratch, stdout_of, tool};

const TAU: &str = env!("CARGO_BIN_EXE_tau");

fn seconds(program: &mut Command) -> f64 {
    let began = Instant::now();
    stdout_of(program);
    began.elapsed().as_secs_f64()
}

/// Runs a program in turns with and without samples, and prints how much longer it takes with them.
/// `make` is told whether to sample. Noise only adds time, and far more than is being measured, so
/// the fastest quarters are compared. A second set without samples shows how much noise is left.
fn slowdown(case: &str, time: Duration, make: impl Fn(&Path, bool) -> Command) {
    let (began, mut sets) = (Instant::now(), [const { Vec::new() }; 3]);
    while began.elapsed() < time || sets[0].len() < 8 {
        let (folder, round) = (scratch(), sets[0].len());
        for set in (round..round + 3).map(|turn| turn % 3) {
            sets[set].push(seconds(&mut make(folder.path(), set == 2)));
        }
    }
    let runs = sets[0].len();
    let [plain, again, sampled] = sets.map(|mut times| {
        times.sort_by(f64::total_cmp);
        times[..runs / 4].iter().sum::<f64>()
    });
    report(case, 100.0 * (2.0 * sampled / (plain + again) - 1.0), "% slower", 1.0);
    let noise = 100.0 * (again / plain - 1.0).abs();
    println!("  {runs} runs each; the two sets without samples differ by {noise:.2}%");
}

fn heat(time: Duration) {
    // A grid that fits in the caches of a core is the least disturbed by the rest of the host.
    let steps = ["--size=16", "--steps=20000", "--checkpoint-every=20000"];
    for groups in ["default", "all"] {
        slowdown(
            &format!("heat with samples, timing the groups `{groups}`"),
            time,
            |folder, sampled| {
                let mut heat = command(binary("heat"), folder);
                heat.args(steps)
                    .env("TAU_GROUPS", groups)
                    .env("TAU_SAMPLING", u8::from(sampled).to_string());
                heat
            },
        );
    }
    slowdown("heat with samples from outside, and no timers", time, |folder, sampled| {
        let mut run = command(TAU, folder);
        run.args(["run", "--quiet"]).args(sampled.then_some("--sample"));
        run.args(["--", "env", "-u", "TAU_PROFILE", "-u", "TAU_SAMPLING"])
            .arg(binary("heat"))
            .args(steps);
        run
    });
}

/// Without debug information, the inlined tenth is part of its caller.
const SPLIT: [(&str, f64); 3] =
    [("sampled::seventy", 70.0), ("sampled::twenty", 20.0), ("sampled::fat", 10.0)];

/// The percentages of the split's functions in a table whose rows begin with one.
fn percents(table: &str) -> [f64; 3] {
    SPLIT.map(|(function, _)| {
        let row = table.lines().rfind(|row| row.contains(function));
        row.and_then(|row| row.split('%').next()?.trim().parse().ok()).expect("a row")
    })
}

fn accuracy() {
    let (folder, perf) = (scratch(), tool("perf"));
    let mut program = command(perf.clone().unwrap_or("env".into()), folder.path());
    program.args(perf.iter().flat_map(|_| {
        ["record", "-q", "-N", "-o", "perf.data", "-e", "task-clock:u", "-F", "997", "--"]
    }));
    stdout_of(program.arg(binary("sampled")).args(["split", "10000"]).env("TAU_SAMPLING", "1"));
    let ours =
        percents(&stdout_of(command(TAU, folder.path()).args(["samples", "--by", "function"])));
    let furthest =
        |others: [f64; 3]| ours.iter().zip(others).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max);
    report(
        "a planted 70/20/10 split, from the truth",
        furthest(SPLIT.map(|part| part.1)),
        "points at most",
        3.0,
    );
    if let Some(perf) = perf {
        let table = stdout_of(command(perf, folder.path()).args([
            "report",
            "-i",
            "perf.data",
            "--stdio",
            "--sort",
            "symbol",
        ]));
        report("the same run, from perf report", furthest(percents(&table)), "points at most", 3.0);
    }
    let run = tau_model::runfile::find_run(folder.path()).expect("a run");
    let bytes = tau_model::runfile::sample_files(&run)[0].metadata().expect("its file").len();
    println!("its sample file grew by {} bytes a second", bytes / 10);
}

fn main() {
    // The seconds for each comparison may be given.
    let time = std::env::args().find_map(|argument| argument.parse().ok()).unwrap_or(30);
    heat(Duration::from_secs(time));
    accuracy();
}

//! How much sampling at its default rate slows the heat example, and how near its shares are to a
//! planted split and to those of `perf report`.

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use tau_testkit::bench::{median, report};
use tau_testkit::{binary, command, scratch, stdout_of, tool};

const TAU: &str = env!("CARGO_BIN_EXE_tau");

fn seconds(program: &mut Command) -> f64 {
    let began = Instant::now();
    stdout_of(program);
    began.elapsed().as_secs_f64()
}

/// Runs the two in turns for some time, and prints how much longer the second takes. `make` is told
/// whether to sample.
fn slowdown(case: &str, time: Duration, make: impl Fn(&Path, bool) -> Command) {
    let (began, mut percents) = (Instant::now(), Vec::new());
    while began.elapsed() < time || percents.len() < 6 {
        let (folder, order) = (scratch(), [percents.len() % 2 == 0, percents.len() % 2 == 1]);
        let times = order.map(|sampled| seconds(&mut make(folder.path(), sampled)));
        percents.push(100.0 * (times[usize::from(order[1])] / times[usize::from(order[0])] - 1.0));
    }
    percents.sort_by(f64::total_cmp);
    // The order statistics that enclose the median with a probability of about 95%.
    let (count, reach) = (percents.len(), (percents.len() as f64).sqrt().ceil() as usize);
    let [low, high] = [(count / 2).saturating_sub(reach), (count / 2 + reach).min(count - 1)]
        .map(|i| percents[i]);
    report(case, median(percents), "% slower", 1.0);
    println!("  the median of {count} pairs, likely between {low:.2} and {high:.2}");
}

fn heat(time: Duration) {
    // Long enough that the millisecond which sampling takes to start and end does not decide.
    let steps = ["--steps=3000", "--checkpoint-every=3000"];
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

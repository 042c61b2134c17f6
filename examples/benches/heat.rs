//! Measures two things on the heat example with every group selected: the size of a trace, and how
//! close the times are, after subtracting the overhead, to those of a run with a single timer.

use std::path::Path;

use tau_analysis::{Scope, SummaryOptions, summarize};
use tau_model::{Profile, runfile};
use tau_testkit::bench::{median, report};
use tau_testkit::{command, scratch, stdout_of};

fn run(folder: &Path, settings: &[(&str, &str)], arguments: &[&str]) -> Profile {
    let mut heat = command(env!("CARGO_BIN_EXE_heat"), folder);
    stdout_of(heat.envs(settings.iter().copied()).args(arguments));
    let run = runfile::find_run(folder).expect("the example records");
    Profile::collect(&mut runfile::open_profile(&run).expect("its run opens"))
}

fn trace_size() {
    let folder = scratch();
    let profile = run(folder.path(), &[("TAU_TRACE", "1")], &[]);
    let rows = profile.locations.iter().flat_map(|location| &location.rows);
    let events: u64 = rows.map(|row| 2 * row.totals.calls).sum();
    let path = profile.run.processes[0].metadata(runfile::TRACE_FILE_KEY).expect("a trace");
    let bytes = std::fs::metadata(path).expect("its file").len();
    report("trace of the heat example", bytes as f64 / events as f64, "bytes an event", 3.5);
}

/// The time of the block's solver on a small grid, as recorded and with the overhead subtracted.
fn solver_time(groups: &str) -> [f64; 2] {
    let folder = scratch();
    let arguments = ["--size=12", "--steps=400", "--checkpoint-every=400"];
    let profile = run(folder.path(), &[("TAU_GROUPS", groups)], &arguments);
    [false, true].map(|compensate| {
        let scope = Scope { compensate: Some(compensate), ..Scope::default() };
        let options = SummaryOptions { scope, ..SummaryOptions::default() };
        let summary = summarize(&mut profile.clone().into_reader(), &options).expect("a summary");
        let mut all = summary.entries.iter().flat_map(|entry| &entry.instantiations);
        all.find(|figures| figures.of.name.ends_with("solve<f64, 3>")).expect("it ran").inclusive
    })
}

fn compensation() {
    let round = |_| {
        let (whole, detailed) = (solver_time("default")[0], solver_time("all"));
        detailed.map(|time| time / whole)
    };
    let rounds: Vec<_> = (0..41).map(round).collect();
    let [recorded, compensated] = [0, 1].map(|i| median(rounds.iter().map(|r| r[i]).collect()));
    println!(
        "the solver with every timer on takes {recorded:.2} times as long as with none inside it"
    );
    report(
        "its error after TAU_COMPENSATE",
        (compensated - 1.0).abs() / (recorded - 1.0),
        "of that before",
        1.0,
    );
}

fn main() {
    trace_size();
    compensation();
}

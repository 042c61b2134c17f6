//! `tau waits` and `tau critical-path` on a real run of the task-graph example. How close the
//! predictions come depends on the machine's load, so `bench/sections/what-if` measures that.

use std::path::Path;
use std::process::Command;

use serde_json::Value;
use tau_model::runfile::layout::{self, header};
use tau_testkit::{binary, command, scratch, stdout_of};

fn tau(folder: &Path, arguments: &[&str]) -> Command {
    let mut tau = command(env!("CARGO_BIN_EXE_tau"), folder);
    tau.args(arguments);
    tau
}

fn json(folder: &Path, arguments: &[&str]) -> Value {
    serde_json::from_str(&stdout_of(tau(folder, arguments).arg("--json"))).unwrap()
}

fn error(folder: &Path, arguments: &[&str]) -> String {
    let output = tau(folder, arguments).output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    String::from_utf8(output.stderr).unwrap()
}

fn total(rows: &Value, field: &str) -> u64 {
    rows.as_array().unwrap().iter().map(|row| row[field].as_u64().unwrap()).sum()
}

#[test]
fn a_task_graph_is_followed_across_threads_and_tracks() {
    let scratch = scratch();
    let folder = scratch.path();
    stdout_of(command(binary("task-graph"), folder).env("TAU_TRACE", "1").arg("--profile"));

    let path = json(folder, &["critical-path", "--what-if", "fit=0.01x"]);
    let length = path["wall"].as_u64().unwrap();
    assert_eq!((&path["schema"], &path["version"]), (&"tau.critical-path".into(), &1.into()));
    assert!(path["dependencies"].as_u64() > Some(30) && path["unmatched_dependencies"] == 0);
    assert_eq!(total(&path["functions"], "on_path"), length);
    assert!(path["segments"].as_array().unwrap().len() > 10);
    // Five calls of at least 60 ms, one after another, become a hundred times as long.
    assert!(path["predictions"][0]["wall"].as_u64() > Some(30_000_000_000));

    let waits = json(folder, &["waits"]);
    assert_eq!(
        (&waits["schema"], &waits["places"][0]["kind"]),
        (&"tau.waits".into(), &"dependency".into())
    );
    assert_eq!(total(&waits["places"], "lost"), waits["lost"]);
    assert!(stdout_of(&mut tau(folder, &["waits"])).contains(" fit "));
    assert!(
        error(folder, &["critical-path", "--what-if", "nothing=2x"])
            .contains("no function is named 'nothing'")
    );
}

/// Three hosts whose clocks are seconds apart, and differ in speed by 50 parts in a million.
#[test]
fn the_clocks_of_a_run_on_several_hosts_are_aligned() {
    let scratch = scratch();
    let folder = scratch.path();
    for (rank, skew, tick) in [(0, 0, 1.0), (1, 7_000_000_000, 1.00005), (2, -30_000, 0.99995)] {
        let mut program = command(binary("scenario"), folder);
        program.env("TAU_RUN_ID", "job").env("PMI_RANK", rank.to_string());
        stdout_of(program.args(["rank", &rank.to_string()]));
        let path = folder.join("tau-runs/job").join(layout::file_name(rank, 0));
        let mut bytes = std::fs::read(&path).unwrap();
        let words = bytes.as_chunks_mut().0;
        words[header::STARTED] = i64::to_le_bytes((1 << 60) + skew);
        words[header::TICK_NS] = f64::to_le_bytes(tick);
        std::fs::write(path, bytes).unwrap();
    }
    let waits = stdout_of(&mut tau(folder, &["waits"]));
    let within = waits.split_once("clocks agree within ").unwrap().1.split_once(" us").unwrap().0;
    assert!((2.0..10.0).contains(&within.parse::<f64>().unwrap()), "{waits}");
    assert!(waits.contains("solve on rank 1 causes 100.0% of the waiting (200 ms)"), "{waits}");

    let listing = tau(folder, &["convert", "--to", "text"]).output().unwrap();
    let said = String::from_utf8(listing.stderr).unwrap();
    assert!(said.contains("clocks were moved by up to 7.00 s; they now agree within"), "{said}");
    let mut in_flight = 0;
    for line in String::from_utf8(listing.stdout).unwrap().lines() {
        in_flight +=
            i32::from(line.contains(" send to ")) - i32::from(line.contains(" receive from "));
        assert!((0..=6).contains(&in_flight), "{line}");
    }
}

#[test]
fn a_folder_without_a_trace_says_how_to_record_one() {
    for name in ["waits", "critical-path"] {
        assert!(error(scratch().path(), &[name]).contains("TAU_TRACE=1"));
    }
}

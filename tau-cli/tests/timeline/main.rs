//! `tau waits` and `tau critical-path` on a real run of the task-graph example. How close the
//! predictions come depends on the machine's load, so `bench/sections/what-if` measures that.

use std::path::Path;
use std::process::Command;

use serde_json::Value;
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

#[test]
fn a_folder_without_a_trace_says_how_to_record_one() {
    for name in ["waits", "critical-path"] {
        assert!(error(scratch().path(), &[name]).contains("TAU_TRACE=1"));
    }
}

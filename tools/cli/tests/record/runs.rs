//! `tau runs`.

use std::path::Path;

use serde_json::Value;
use tau_model::runfile;
use tau_testkit::{scratch, stdout_of};

use crate::{Endless, outcome, run_heat, tau};

fn record(folder: &Path, id: &str, options: &[&str]) {
    stdout_of(run_heat(folder, options, 1).env("TAU_RUN_ID", id));
}

fn ids(folder: &Path) -> Vec<String> {
    runfile::list_runs(folder).into_iter().map(|run| run.id).collect()
}

#[test]
fn runs_are_listed_oldest_first_with_their_size_and_state() {
    let folder = scratch();
    assert!(stdout_of(&mut tau(folder.path(), &["runs"])).starts_with("No runs in ."));
    record(folder.path(), "b", &["--trace"]);
    drop(Endless::start(folder.path(), "a"));

    let listing: Value =
        serde_json::from_str(&stdout_of(&mut tau(folder.path(), &["runs", "--json"]))).unwrap();
    let [traced, killed] = &listing["runs"].as_array().unwrap()[..] else { panic!("{listing}") };
    let facts = |run: &Value| {
        ["id", "state", "traced", "process_count"].map(|key| run[key].to_string()).join(" ")
    };
    assert_eq!(
        [facts(traced), facts(killed)],
        [r#""b" "finished" true 1"#, r#""a" "partial" false 1"#]
    );
    let files = folder.path().join("tau-runs/b").read_dir().unwrap();
    assert_eq!(
        traced["bytes"],
        files.map(|file| file.unwrap().metadata().unwrap().len()).sum::<u64>()
    );
    assert_eq!(listing["schema"], "tau.runs");
}

#[test]
fn only_old_runs_that_have_ended_are_removed_and_only_when_told() {
    let folder = scratch();
    let _running = Endless::start(folder.path(), "running");
    ["old", "new"].iter().for_each(|id| record(folder.path(), id, &[]));
    std::fs::create_dir(folder.path().join("tau-runs/notes")).unwrap();
    let runs = |arguments: &[&str]| outcome(tau(folder.path(), &["runs"]).args(arguments));

    assert_eq!(runs(&["--remove"]).0, Some(2));
    assert!(runs(&["--keep", "1"]).1.contains("--remove would remove 1 run"));
    runs(&["--keep", "1", "--older-than", "7d", "--remove"]);
    assert_eq!(ids(folder.path()), ["running", "old", "new"]);

    let (status, stdout, stderr) = runs(&["--keep", "1", "--older-than", "0s", "--remove"]);
    assert!(status == Some(0) && stdout.contains("Removed 1 run"), "{stdout}");
    assert_eq!(stderr, "tau: running is kept: it may still be running\n");
    assert_eq!(ids(folder.path()), ["running", "new"]);
    assert!(folder.path().join("tau-runs/notes").exists());
}

#[test]
fn a_process_that_could_not_record_makes_a_run_partial() {
    let folder = scratch();
    record(folder.path(), "a", &[]);
    let lines = "4000001 Permission denied\n4000002 Permission denied\n";
    std::fs::write(folder.path().join("tau-runs/a/unrecorded"), lines).unwrap();
    assert!(stdout_of(&mut tau(folder.path(), &["runs"])).contains(" partial"));
    let report = stdout_of(&mut tau(folder.path(), &["report"]));
    let expected = "PARTIAL: processes 4000001-4000002 could not record: Permission denied.\n";
    assert!(report.starts_with(expected), "{report}");
}

#[test]
fn a_run_of_samples_only_is_finished() {
    let folder = scratch();
    let script = "i=0; while [ $i -lt 50000 ]; do i=$((i + 1)); done";
    let (status, _, said) =
        outcome(&mut tau(folder.path(), &["run", "--sample", "sh", "-c", script]));
    if status != Some(0) || ids(folder.path()).is_empty() {
        return tau_testkit::skip(&said);
    }
    let listing = stdout_of(&mut tau(folder.path(), &["runs"]));
    assert!(listing.contains(" finished"), "{listing}");
}

//! `pprof` on our own runs.

use std::fs;
use std::path::Path;
use std::time::{Duration, SystemTime};

use tau_testkit::{binary, python_with, scratch, stdout_of};

use crate::{Endless, outcome, run_heat};

fn pprof(folder: &Path, arguments: &[&str]) -> (Option<i32>, String, String) {
    outcome(tau_testkit::command(binary("pprof"), folder).args(arguments))
}

#[test]
fn a_run_and_its_text_files_count_the_same_calls() {
    let folder = scratch();
    stdout_of(run_heat(folder.path(), &[], 5).env("TAU_CALLPATH", "1"));
    let counts = |arguments: &[&str]| -> Vec<String> {
        let tables = pprof(folder.path(), &[&["-s", "-c"], arguments].concat()).1;
        let words = tables.lines().skip(1).map(|line| line.split_whitespace().collect::<Vec<_>>());
        words
            .filter(|words| words.len() > 6)
            .map(|words| [&words[3..5], &words[6..]].concat().join(" "))
            .collect()
    };
    let (mut of_run, mut of_text) = (counts(&[]), counts(&["-f", "profile"]));
    of_run.sort();
    of_text.sort();
    assert!(
        of_run.iter().any(|row| row.contains("Field<f64, 3>") && row.contains(" => ")),
        "{of_run:?}"
    );
    assert_eq!(of_run, of_text);
}

#[test]
fn deviations_are_real_and_shown_only_when_asked_for() {
    let folder = scratch();
    stdout_of(&mut run_heat(folder.path(), &[], 20));
    assert!(!pprof(folder.path(), &[]).1.contains("deviation"));
    let tables = pprof(folder.path(), &["-v", "-s"]).1;
    let first_row = tables.lines().nth(7).unwrap();
    assert!(first_row.split_whitespace().nth(6).unwrap().parse::<f64>().unwrap() > 0.0, "{tables}");
}

#[test]
fn a_killed_run_is_marked() {
    let folder = scratch();
    drop(Endless::start(folder.path(), "killed"));
    let (status, tables, remarks) = pprof(folder.path(), &[]);
    assert!(
        tables.contains("THREAD 0: [PARTIAL]\n") && tables.contains("main [OPEN]\n"),
        "{tables}"
    );
    assert!(
        status == Some(0)
            && remarks.contains("pprof: node 0: no final record")
            && !remarks.contains("--metric"),
        "{remarks}"
    );
}

#[test]
fn another_tools_files_are_read_only_if_they_are_newer() {
    let folder = scratch();
    stdout_of(run_heat(folder.path(), &[], 1).env("TAU_RUN_ID", "ours"));
    let origin = || {
        pprof(folder.path(), &["-l"])
            .1
            .lines()
            .next()
            .unwrap()
            .replace("Reading Profile files in ", "")
    };
    assert_eq!(origin(), "tau-runs/ours");
    let path = folder.path().join("profile.0.0.0");
    fs::write(&path, "1 templated_functions\n\"main\" 1 0 5 5 0\n0 aggregates\n").unwrap();
    let (now, hour) = (SystemTime::now(), Duration::from_secs(3600));
    for (modified, expected) in [(now - hour, "tau-runs/ours"), (now + hour, "profile.*")] {
        fs::File::open(&path).unwrap().set_modified(modified).unwrap();
        assert_eq!(origin(), expected);
    }
}

#[test]
fn hatchet_reads_what_the_runtime_writes() {
    let (folder, Some(mut python)) = (scratch(), python_with("hatchet")) else { return };
    stdout_of(
        run_heat(folder.path(), &[], 5)
            .envs([("TAU_CALLPATH", "1"), ("TAU_CALLPATH_DEPTH", "100")]),
    );
    let script = "import sys, hatchet
frame = hatchet.GraphFrame.from_tau(sys.argv[1]).dataframe
roots = frame[frame.name == '.TAU application']
print(len(roots), abs(frame['time'].sum() - roots['time (inc)'].sum()) < 2, frame.name.nunique() > 10)";
    assert_eq!(stdout_of(python.args(["-c", script]).arg(folder.path())), "2 True True\n");
}

//! `tau events`, and metrics from `tau run` through to the reports.

use serde_json::Value;
use tau_testkit::{scratch, stdout_of};

use crate::*;

#[test]
fn events_says_what_opens_and_why_the_rest_does_not() {
    let folder = scratch();
    let answer = stdout_of(&mut tau(folder.path(), &["events", "--json"]));
    let answer: Value = serde_json::from_str(&answer).unwrap();
    let events = answer["events"].as_array().unwrap();
    for name in ["CPU_TIME", "cycles", "LLC-load-misses", "page-faults", "PAPI_TOT_CYC"] {
        let event = events.iter().find(|event| event["name"] == name).expect(name);
        assert_eq!(event["opens"], event["why_not"].is_null(), "{event}");
    }

    let checked = tau(folder.path(), &["events", "cpu_time:cyles"]).output().unwrap();
    let text = String::from_utf8_lossy(&checked.stdout);
    assert!(text.contains("\ncpu_time ") && text.contains("the nearest is cycles"), "{text}");
    assert_eq!(checked.status.code(), Some(1));
    let found = stdout_of(&mut tau(folder.path(), &["events", "dcache"]));
    assert!(found.contains("L1-dcache-stores") && !found.contains("icache"), "{found}");
}

#[test]
fn a_metric_in_place_of_time_is_what_reports_show() {
    let folder = scratch();
    let options = ["--metrics", "p_virtual_time", "--metrics", "blocked_time"];
    // `tau top` does not merge samples.
    stdout_of(run_heat(folder.path(), &options, 3).env("TAU_SAMPLING", "0"));
    assert!(folder.path().join("MULTI__CPU_TIME").exists());
    assert!(!folder.path().join("MULTI__TIME").exists());
    let report = stdout_of(&mut tau(folder.path(), &["report", "--json", "--sort", "time"]));
    let report: Value = serde_json::from_str(&report).unwrap();
    assert_eq!(report["metric"]["name"], "CPU_TIME");
    let rows = report["rows"].as_array().unwrap().iter().filter(|row| !row["share"].is_null());
    let times: Vec<_> = rows.map(|row| row["metrics"]["TIME"]["exclusive"].as_f64()).collect();
    assert!(times.len() > 3 && times.is_sorted_by(|a, b| a >= b), "{times:?}");
    let top = stdout_of(&mut tau(folder.path(), &["top", "--json"]));
    let top: Value = serde_json::from_str(&top).unwrap();
    assert_eq!(top["functions"][0]["exclusive"].as_f64(), times[0], "it is about time");
    let pprof = || tau_testkit::command(binary("pprof"), folder.path());
    let shown = pprof().arg("-s").output().unwrap();
    let remark = String::from_utf8_lossy(&shown.stderr);
    assert!(remark.contains("this is CPU_TIME; --metric shows TIME, BLOCKED_TIME"), "{remark}");
    stdout_of(pprof().args(["--metric", "blocktime"]));
}

#[test]
fn a_metric_that_only_some_ranks_recorded_is_named_and_can_be_chosen() {
    let folder = scratch();
    let record = |rank: &str, metrics| {
        let mut run = run_heat(folder.path(), &["--metrics", metrics], 3);
        outcome(run.envs([("PMI_RANK", rank), ("PMI_SIZE", "3"), ("TAU_RUN_ID", "job")])).2
    };
    record("2", "TIME,CPU_TIME");
    record("1", "TIME,CPU_TIME");
    let note = "CPU_TIME was recorded by only 2 of 3 processes, on nodes 1-2";
    let summary = record("0", "TIME");
    assert!(summary.contains(note), "{summary}");

    let answer = |arguments: &str| {
        let arguments: Vec<_> = arguments.split(' ').collect();
        let (status, text, said) = outcome(&mut tau(folder.path(), &arguments));
        assert!(status == Some(0) && said.matches(note).count() == 1, "{arguments:?}: {said}");
        text
    };
    let total = |nodes: &str| {
        let report = answer(&format!("report --json --metric CPU_TIME --nodes {nodes}"));
        serde_json::from_str::<Value>(&report).unwrap()["total"].as_f64().unwrap()
    };
    assert!(total("0") == 0.0 && total("1-2") > 0.0 && total("0-2") == total("1-2"));
    answer("report");
    assert!(answer("convert --to folded --metric CPU_TIME").contains("heat"));
    answer("convert --to tau-profile -o out");
    assert!(folder.path().join("out/MULTI__CPU_TIME/profile.1.0.0").exists());
    let mut pprof = tau_testkit::command(binary("pprof"), folder.path());
    let (status, _, said) = outcome(pprof.args(["--metric", "CPU_TIME"]));
    assert!(status == Some(0) && said.contains(note), "{said}");
}

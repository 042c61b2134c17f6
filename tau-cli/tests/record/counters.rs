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
    for name in ["CPU_TIME", "cycles", "LLC-load-misses", "page-faults", "PAPI_L1_DCM"] {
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
    stdout_of(&mut run_heat(folder.path(), &options, 3));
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

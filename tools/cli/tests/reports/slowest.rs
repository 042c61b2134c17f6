//! Percentiles and the slowest calls, in every command that gives them.

use serde_json::json;
use tau_testkit::{scratch, stdout_of};

use crate::planted::{planted, record};
use crate::{json, named, number, tau, text};

const MS: f64 = 1e6;

#[track_caller]
fn assert_in_bucket(value: f64, expected: f64) {
    assert!((value / expected - 1.0).abs() <= 1.0 / 16.0, "{value} is not about {expected}");
}

#[test]
fn the_slow_request_is_named_with_its_fields_and_what_it_waited_for() {
    let scratch = scratch();
    let folder = scratch.path();
    record(folder, "run", "scripted requests 5000");
    let answer = json(folder, "slowest run");
    let request = named(&answer["functions"], "request");
    assert_eq!([&request["calls"], &request["longest_call"]], [1000.0, 41.2 * MS]);
    for (percentile, expected) in [("p50", 1.2), ("p90", 1.2), ("p99", 5.2)] {
        assert_in_bucket(number(&request[percentile]), expected * MS);
    }
    let buckets = request["histogram"].as_array().unwrap();
    assert_eq!(Vec::from_iter(buckets.iter().map(|it| number(&it["calls"]))), [980.0, 19.0, 1.0]);
    let call = &request["slowest"][0];
    assert_eq!(
        call["fields"],
        json!([{"name": "id", "value": "700"}, {"name": "token", "value": "***"}])
    );
    assert_eq!([&call["busy"], &call["suspended"], &call["other"]], [0.2 * MS, 41.0 * MS, 0.0]);
    assert_eq!(call["callers"], json!(["planted::programs::requests"]));
    assert_eq!(named(&call["callees"], "query")["elapsed"], 41.0 * MS);
    assert_eq!(call["since_start"], (700.0 * 1.2 + 14.0 * 4.0) * MS);

    let shown = text(folder, "slowest request run");
    assert_eq!(shown, text(folder, "slowest run request"));
    assert_eq!(shown.matches("on thread 0.0.0 (main)").count(), 5, "{shown}");
    assert!(shown.contains("with id=700 token=***\n") && !shown.contains("requests  "), "{shown}");
    assert!(shown.contains("41.0 ms  99.5%  query\n"), "{shown}");
    let refused = tau(folder, "slowest reqest run").output().unwrap();
    assert!(String::from_utf8_lossy(&refused.stderr).contains("did you mean request?"));

    let reported = json(folder, "report run");
    assert_eq!(named(&reported["rows"], "request")["p99"], request["p99"]);
    assert!(text(folder, "report run --across calls").contains("  p99  "));
    let in_phase = json(folder, "report run --phase requests");
    assert!(named(&in_phase["rows"], "request")["p99"].is_null());
    text(folder, "convert run --to csv -o run.csv");
    let csv = std::fs::read_to_string(folder.join("run.csv")).unwrap();
    let row = csv.lines().find(|row| row.contains(",request,")).unwrap();
    assert_eq!(row.rsplit(',').next().unwrap().parse::<f64>().unwrap(), request["p99"]);
}

#[test]
fn a_function_with_counted_calls_has_no_percentiles() {
    let scratch = scratch();
    let throttle =
        [("TAU_THROTTLE", "1"), ("TAU_THROTTLE_NUMCALLS", "50"), ("TAU_THROTTLE_PERCALL", "400")];
    stdout_of(planted(scratch.path(), "run", "scripted solver 100 0 1").envs(throttle));
    let answer = json(scratch.path(), "slowest smooth run");
    let smooth = &answer["functions"][0];
    assert!(smooth["p50"].is_null() && smooth["longest_at_least"] == true, "{smooth}");
    assert_eq!([&smooth["untimed_calls"], &smooth["histogram"][0]["calls"]], [49, 51]);
    assert!(text(scratch.path(), "slowest run").contains("no fair sample"));
    let refused = tau(scratch.path(), "diff run run --p99 smooth").output().unwrap();
    assert!(String::from_utf8_lossy(&refused.stderr).contains("is not known"));
}

#[test]
fn a_gate_on_p99_sees_what_the_total_hides() {
    let scratch = scratch();
    for (run, slow) in [("old", 5000), ("alike", 5100), ("new", 9000)] {
        record(scratch.path(), run, &format!("scripted requests {slow}"));
    }
    let status = |words: &str| tau(scratch.path(), words).output().unwrap().status.code();
    assert_eq!(status("diff old new --fail-over 30%"), Some(0));
    assert_eq!(status("diff old new --fail-over 30% --p99 request"), Some(1));
    assert_eq!(status("diff old alike --fail-over 30% --p99 request"), Some(0));
    // The buckets are too wide to rule out so small a change, or to show one.
    assert_eq!(status("diff old alike --fail-over 1% --p99 request"), Some(2));
    assert!(text(scratch.path(), "diff old new --p99 request").starts_with("p99 of request "));
}

//! Reports on the fixtures in TAU's formats, against figures worked out from their files.

use tau_testkit::fixtures;

use crate::{assert_near, json, named, number};

#[test]
fn the_load_balance_of_threads_leaves_out_their_barriers() {
    let answer = json(&fixtures::path("profiles/openmp"), "imbalance");
    assert_eq!(answer["worker_count"], 3);
    assert!(answer["waiting"][0]["name"].as_str().unwrap().contains("(barrier enter/exit)"));
    // The time outside all timers is work only on the main thread.
    assert_near(number(&answer["load_balance"]), (9100.0 + 6000.0 + 3000.0) / 3.0 / 9100.0);
    let body = &answer["causes"][0];
    assert!(body["name"].as_str().unwrap().contains("(loop body)"), "{body}");
    assert_near(number(&body["max"]), 9e6);
}

#[test]
fn a_cxx_profile_rolls_up_by_class_without_its_call_paths() {
    let folder = fixtures::path("profiles/cxx");
    let report = json(&folder, "report --by type");
    assert_near(number(&report["total"]), 3_700_031_199.6e3);
    assert_near(number(&named(&report["rows"], "Tracker")["exclusive"]), 3_700_030_000e3);
    let cluster = &json(&folder, "inlining -n 1")["clusters"][0];
    assert!(cluster.to_string().contains("Point::norm"), "{cluster}");
}

#[test]
fn counters_give_derived_metrics() {
    let arguments = "report --metric cycles --derive=x=PAPI_FP_INS/cycles";
    let report = json(&fixtures::path("profiles/cxx"), arguments);
    let ratios = report["rows"].as_array().unwrap().iter().map(|row| number(&row["derived"]["x"]));
    assert_eq!(ratios.collect::<Vec<_>>(), [0.5, 0.25, 0.005, 0.0]);
}

#[test]
fn the_matrix_of_a_trace_has_each_message() {
    let pairs = &json(fixtures::exchange().path(), "matrix merged.trc")["pairs"];
    let figures = |pair: usize| ["messages", "received", "bytes"].map(|key| &pairs[pair][key]);
    assert_eq!(figures(0), [1, 1, 70_000]);
    assert_eq!(figures(1), [1, 1, 8]);
}

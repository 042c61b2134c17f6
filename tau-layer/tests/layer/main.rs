//! Spans become timers.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use tau_testkit::record::{Recording, record};
use tracing::{info, info_span};
use tracing_subscriber::prelude::*;

fn install(layer: tau_layer::Layer) {
    tracing_subscriber::registry().with(layer).init();
}

fn calls(recording: &Recording) -> Vec<String> {
    let paths = recording.paths().into_iter().filter(|(_, totals)| totals.calls > 0);
    paths.map(|(path, totals)| format!("{} {path}", totals.calls)).collect()
}

#[test]
fn spans_and_timers_nest_in_each_other() {
    let recording = record(&[], || {
        install(tau_layer::layer());
        let _request = info_span!(target: "app", "request").entered();
        for _ in 0..3 {
            tau::scope!("parse");
            info_span!(target: "app::db", "query").in_scope(|| ());
            let _never_entered = info_span!("unused");
        }
    });
    let expected =
        ["1 app::request", "3 app::request > parse", "3 app::request > parse > app::db::query"];
    assert_eq!(calls(&recording), expected);
    assert_eq!(recording.profile.run.problems, []);
}

#[test]
fn a_span_entered_on_several_threads_is_one_call_of_its_whole_time() {
    static NOW: AtomicU64 = AtomicU64::new(1 << 40);
    // The scripted clock must be in place before recording starts.
    let recording = record(&[("TAU_GROUPS", "")], || {
        tau::__private::script_clock(|| NOW.load(Relaxed));
        tau::select("all");
        install(tau_layer::layer());
        let span = info_span!(target: "app", "job");
        for work in [100, 20, 3] {
            let span = span.clone();
            std::thread::spawn(move || span.in_scope(|| NOW.fetch_add(work, Relaxed)))
                .join()
                .unwrap();
            NOW.fetch_add(5000, Relaxed);
        }
    });
    let job = &recording.paths()["app::job"];
    assert_eq!((job.calls, job.measures[0].inclusive), (1, 123.0));
    assert_eq!((job.spread.count, job.spread.range), (1, Some((123.0, 123.0))));
}

#[test]
fn more_open_spans_than_slots_all_count_once() {
    let recording = record(&[], || {
        install(tau_layer::layer());
        let spans: Vec<_> = (0..10_000).map(|_| info_span!(target: "app", "job")).collect();
        std::thread::scope(|threads| {
            for _ in 0..3 {
                threads.spawn(|| spans.iter().for_each(|span| span.in_scope(|| ())));
            }
        });
    });
    let job = &recording.paths()["app::job"];
    assert_eq!((job.calls, job.spread.count), (10_000, 10_000));
    assert_eq!(recording.profile.run.problems, []);
}

#[test]
fn a_target_selects_the_modules_in_it_and_a_field_overrides_it() {
    let recording = record(&[("TAU_GROUPS", "app::db+disk")], || {
        install(tau_layer::layer().group_by_field("part"));
        info_span!(target: "app::db::pool", "acquire").in_scope(|| ());
        info_span!(target: "app::web", "route").in_scope(|| ());
        for part in ["disk", "network", "disk"] {
            info_span!(target: "app::db", "load", part).in_scope(|| ());
        }
    });
    assert_eq!(calls(&recording), ["2 app::db::load [disk]", "1 app::db::pool::acquire"]);
}

#[test]
fn no_secret_in_a_field_is_recorded() {
    let recording = record(&[], || {
        install(tau_layer::layer().group_by_field("to").with_event_values());
        for to in ["db://me:hunter2@host", "/a?token=hunter2"] {
            info_span!(target: "app", "call", to).in_scope(|| info!(password = 1234, rows = 1));
        }
    });
    let expected = ["1 app::call [/a?token=***]", "1 app::call [db://me:***@host]"];
    assert_eq!(calls(&recording), expected);
    assert_eq!(recording.profile.run.value_names, ["layer::rows"]);
    assert!(!format!("{:?}", recording.profile.run).contains("hunter2"));
}

#[test]
fn a_secret_field_groups_nothing() {
    let recording = record(&[], || {
        install(tau_layer::layer().group_by_field("api_key"));
        info_span!(target: "app", "call", api_key = "hunter2").in_scope(|| ());
    });
    assert_eq!(calls(&recording), ["1 app::call"]);
}

#[test]
fn a_field_with_endless_values_makes_no_endless_timers() {
    let recording = record(&[], || {
        install(tau_layer::layer().group_by_field("id"));
        (0..1500).for_each(|id| info_span!(target: "app", "job", id).in_scope(|| ()));
    });
    assert_eq!(recording.paths().len(), 1001);
    assert_eq!(recording.paths()["app::job"].calls, 500);
}

#[test]
fn numeric_fields_of_events_become_user_events() {
    let recording = record(&[], || {
        install(tau_layer::layer().with_event_values());
        for rows in [10_u64, 30] {
            info!(target: "app", rows, drift = -0.5, table = "users", cached = true, "done");
        }
    });
    let values = recording.profile.locations.iter().flat_map(|location| &location.values);
    let names = &recording.profile.run.value_names;
    let values: Vec<_> = values.map(|(id, v)| (&*names[*id as usize], v.count, v.mean)).collect();
    assert_eq!(values, [("app::rows", 2, 20.0), ("app::drift", 2, -0.5)]);
}

#[test]
fn spans_left_out_of_order_are_repaired_and_reported() {
    let recording = record(&[], || {
        install(tau_layer::layer());
        let a = info_span!(target: "app", "a").entered();
        let b = info_span!(target: "app", "b").entered();
        drop((a, b));
    });
    assert_eq!(calls(&recording), ["1 app::a", "1 app::a > app::b"]);
    let ended: u64 = recording.paths().values().map(|totals| totals.spread.count).sum();
    assert_eq!(ended, 2);
    assert!(recording.profile.run.problems[0].text.contains("timers overlap"));
}

#[test]
fn throttled_spans_are_still_counted() {
    let settings = [
        ("TAU_THROTTLE", "1"),
        ("TAU_THROTTLE_NUMCALLS", "100"),
        ("TAU_THROTTLE_PERCALL", "100000"),
    ];
    let recording = record(&settings, || {
        install(tau_layer::layer());
        for _ in 0..1000 {
            let span = info_span!(target: "app", "tiny");
            (0..2).for_each(|_| span.in_scope(|| ()));
        }
    });
    let tiny = &recording.paths()["app::tiny"];
    assert_eq!(
        (tiny.calls, tiny.untimed_calls),
        (1000, 1000 - 101),
        "timing stops after more than 100 calls"
    );
    assert_eq!(recording.profile.run.problems, []);
}

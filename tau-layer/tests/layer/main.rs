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

/// The calls of a span that were kept, slowest first.
fn slowest<'a>(recording: &'a Recording, name: &str) -> Vec<&'a tau_model::SlowCall> {
    let all = recording.profile.locations.iter().flat_map(|location| &location.latencies);
    let named = all.filter(|it| recording.profile.run.region(it.region).name == name);
    named.flat_map(|latency| &latency.slowest).collect()
}

#[test]
fn a_slow_span_is_kept_with_its_fields_and_what_it_awaited() {
    static NOW: AtomicU64 = AtomicU64::new(1 << 40);
    let recording = record(&[("TAU_GROUPS", "")], || {
        tau::__private::script_clock(|| NOW.load(Relaxed));
        tau::select("all");
        install(tau_layer::layer());
        for id in 0..300_u64 {
            let (path, status) = ("/orders", tracing::field::Empty);
            let request = info_span!(target: "app", "request", id, path, list = ?[id, 2], status);
            let query = request.in_scope(|| {
                NOW.fetch_add(100, Relaxed);
                info_span!(target: "app", "query").entered().exit()
            });
            NOW.fetch_add(if id == 250 { 8_000_000 } else { 1000 }, Relaxed);
            request.in_scope(|| drop(query.entered()));
            request.record("status", 200);
            // A span that is closed late has still ended at its last exit.
            NOW.fetch_add(50_000, Relaxed);
        }
    });
    let [call] = slowest(&recording, "app::request")[..] else { panic!("not one call") };
    assert_eq!((call.length, call.busy, call.own), (8_000_100.0, 100.0, 100.0));
    let fields: Vec<_> =
        call.fields.iter().map(|(name, value)| format!("{name}={value}")).collect();
    assert_eq!(fields, ["id=250", "path=/orders", "list=[250, 2]", "status=200"]);
    let [callee] = call.callees[..] else { panic!("not one callee") };
    let name = &recording.profile.run.region(callee.region).name;
    assert_eq!((name.as_str(), callee.time), ("app::query", 8e6));
    assert_eq!(slowest(&recording, "app::query")[0].fields, []);
}

#[test]
fn kept_fields_are_bounded_and_no_file_holds_their_secrets() {
    #[derive(Debug)]
    #[allow(dead_code, reason = "it is only formatted")]
    struct Login {
        password: &'static str,
    }
    let recording = record(&[], || {
        install(tau_layer::layer());
        // This is cut in the middle of its password.
        let url = format!("db://{}:hunter2-hunter2@host", "u".repeat(104));
        let (login, long) = (Login { password: "hunter2" }, "é".repeat(5000));
        info_span!(target: "app", "call", token = "hunter2", ?login, url, long, more = long)
            .in_scope(|| std::thread::sleep(std::time::Duration::from_millis(1)));
        let run = tau_model::runfile::find_run(std::path::Path::new(".")).unwrap();
        let file = std::fs::read(run.join("0.0.run")).unwrap();
        let has = |text: &str| file.windows(text.len()).any(|bytes| bytes == text.as_bytes());
        assert!(has("Login {") && !has("hunter"));
    });
    let fields = &slowest(&recording, "app::call")[0].fields;
    let values: Vec<_> = fields.iter().map(|(_, value)| value.as_str()).collect();
    let (url, long) = (format!("db://{}:***...", "u".repeat(104)), "é".repeat(60) + "...");
    assert_eq!(values, ["***", "Login { password: \"***\" }", &url, &long]);
}

#[test]
fn fields_can_be_left_out() {
    let recording = record(&[], || {
        install(tau_layer::layer().without_span_fields());
        info_span!(target: "app", "call", user = "ada")
            .in_scope(|| std::thread::sleep(std::time::Duration::from_millis(1)));
    });
    assert_eq!(slowest(&recording, "app::call")[0].fields, []);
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

//! How TAU's rows become the model.

use tau_model::{ProblemKind, Profile, ROOT_NAME, Unit};
use tau_testkit::scratch;

use crate::{load, save, tau_file};

fn read(rows: &[&str]) -> Profile {
    let folder = scratch();
    save(folder.path(), "profile.0.0.0", tau_file("TIME", rows));
    load(folder.path())
}

/// Each flat row as `name calls exclusive inclusive`, in microseconds.
fn flat(profile: &Profile) -> Vec<String> {
    let row = |row: &tau_model::Row| {
        let (name, measure) = (&profile.run.region(row.region).name, row.totals.measures[0]);
        format!(
            "{name} {} {} {}",
            row.totals.calls,
            measure.exclusive / 1e3,
            measure.inclusive / 1e3
        )
    };
    profile.locations[0].rows.iter().map(row).collect()
}

/// Each node's name, parent, fold and inclusive microseconds.
fn tree(profile: &Profile) -> Vec<(&str, Option<u32>, Option<u32>, f64)> {
    let nodes = profile.locations[0].tree.iter();
    let name = |region| profile.run.region(region).name.as_str();
    nodes
        .map(|n| (name(n.region), n.parent, n.folds_to, n.totals.measures[0].inclusive / 1e3))
        .collect()
}

#[test]
fn paths_of_two_give_a_tree_with_recursion_folded() {
    let profile = read(&[
        "fib => fib|4 2 40 40",
        "main => fib|1 2 10 50",
        "fib|5 4 50 50|TAU_FIELD",
        "main|1 1 5 55",
    ]);
    assert_eq!(flat(&profile), ["main 1 5 55", "fib 5 50 50"]);
    let expected =
        [("main", None, None, 55.0), ("fib", Some(0), None, 50.0), ("fib", Some(1), Some(1), 40.0)];
    assert_eq!(tree(&profile), expected);
    assert_eq!(profile.run.regions[0].groups, ["FIELD"]);
}

#[test]
fn paths_that_leave_the_caller_open_give_no_tree() {
    let profile = read(&[
        "main|1 2 1 15",
        "a|1 1 2 8",
        "b|2 2 8 12",
        "c|2 0 4 4",
        "main => a|1 1 2 8",
        "main => b|1 1 4 6",
        "a => b|1 1 4 6",
        "b => c|2 0 4 4",
    ]);
    assert_eq!((tree(&profile), profile.locations[0].paths.len()), (vec![], 4));
}

#[test]
fn the_rows_of_phases_are_no_tree() {
    let profile = read(&[
        "main|1 1 1 6|TAU_PHASE",
        "a|1 1 2 5",
        "b|1 0 3 3",
        "main => a|1 1 2 5",
        "main => b|1 0 3 3",
    ]);
    assert_eq!(tree(&profile), []);
    assert!(profile.run.regions[0].phase);
}

#[test]
fn samples_are_not_counted_twice() {
    let profile = read(&[
        "main|1 0 90 90",
        "[CONTEXT] main|9 0 0 90|TAU_SAMPLE_CONTEXT",
        "main => [CONTEXT] main => [SAMPLE] f|9 0 90 90|TAU_SAMPLE|TAU_CALLPATH",
        "[SAMPLE] f|9 0 90 90|TAU_SAMPLE",
    ]);
    assert_eq!(flat(&profile), ["main 1 0 90", "f 0 90 90"]);
    assert_eq!(profile.run.problems, []);

    let profile = read(&["main|1 0 90 90", "[CALLSITE] main|1 0 90 90|TAU_CALLSITE"]);
    assert_eq!(flat(&profile), ["main 1 90 90"]);
    assert_eq!(profile.run.problems[0].kind, ProblemKind::Note);
}

#[test]
fn a_thread_with_several_outermost_timers_is_given_a_root() {
    let profile = read(&["a|2 0 30 30", "b  |1 0 5 5", "b|1 0 5 5"]);
    assert_eq!(flat(&profile), [&format!("{ROOT_NAME} 1 0 40"), "a 2 30 30", "b 2 10 10"]);
    assert_eq!(profile.locations[0].rows[0].totals.subrs, 4);
}

#[test]
fn metric_folders_are_joined_by_name_and_counted_once() {
    let folder = scratch();
    let events = "1 userevents\n# eventname numevents max min mean sumsqr\n\"e\" 2 3 1 2 10\n";
    let cycles = tau_file("CYCLES", &["f|3 0 70 70", "main|1 3 30 100"]);
    save(folder.path(), "MULTI__CYCLES/profile.0.0.0", cycles + events);
    save(
        folder.path(),
        "MULTI__TIME/profile.0.0.0",
        tau_file("TIME", &["main|1 3 1 3", "f|3 0 2 2"]) + events,
    );
    let profile = load(folder.path());
    let metrics: Vec<_> = profile.run.metrics.iter().map(|m| (m.name.as_str(), m.unit)).collect();
    assert_eq!(metrics, [("TIME", Unit::Nanoseconds), ("CYCLES", Unit::Count)]);
    assert_eq!(flat(&profile), ["main 1 1 3", "f 3 2 2"]);
    assert_eq!(profile.locations[0].rows[1].totals.measures[1].exclusive, 70.0);
    let (_, event) = profile.locations[0].values[0];
    assert_eq!((event.count, event.deviation()), (2, 1.0));
}

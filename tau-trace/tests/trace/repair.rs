//! Repairing and merging.

use proptest::prelude::*;
use tau_model::EventKind::{self, Enter, Exit, Suspend};
use tau_model::{Event, ProblemKind, ProcessState};
use tau_trace::Merge;

use crate::made::{self, A, B, ROOT, drain, events, frames, program, seeded, trace};

#[track_caller]
fn check(given: &[(u64, EventKind)], expected: &[(u64, EventKind)], problem: &str, count: u64) {
    let (run, streams) = drain(trace(vec![events(given)]));
    assert_eq!(streams[0], events(expected));
    let [only] = &run.problems[..] else { panic!("{:?}", run.problems) };
    assert!(only.text.starts_with(&format!("thread 0.0.0: {problem}")), "{only}");
    assert_eq!((only.kind, only.count), (ProblemKind::Repaired, count));
}

#[test]
fn time_is_held_until_it_catches_up() {
    check(
        &[(5, Enter(ROOT)), (3, Enter(A)), (4, Exit(A)), (9, Exit(ROOT))],
        &[(5, Enter(ROOT)), (5, Enter(A)), (5, Exit(A)), (9, Exit(ROOT))],
        "time stepped back",
        2,
    );
}

#[test]
fn crossed_timers_are_one_problem() {
    check(
        &[(1, Enter(A)), (2, Enter(B)), (3, Exit(A)), (4, Exit(B))],
        &[
            (1, Enter(ROOT)),
            (1, Enter(A)),
            (2, Enter(B)),
            (3, Exit(B)),
            (3, Exit(A)),
            (4, Exit(ROOT)),
        ],
        "a timer was open when its caller ended",
        1,
    );
}

#[test]
fn an_exit_without_an_entry_is_dropped() {
    let sound = [(1, Enter(ROOT)), (3, Exit(ROOT))];
    check(&[sound[0], (2, Exit(A)), sound[1]], &sound, "an exit without an entry", 1);
}

#[test]
fn open_timers_are_closed() {
    check(
        &[(1, Enter(ROOT)), (2, Enter(A))],
        &[(1, Enter(ROOT)), (2, Enter(A)), (2, Suspend(A)), (2, Suspend(ROOT))],
        "a timer never ended",
        1,
    );
}

#[test]
fn a_killed_process_runs_until_it_was_last_seen() {
    let mut raw = made::raw(vec![events(&[(1, Enter(ROOT)), (2, Enter(A))])]);
    (raw.run.processes[0].state, raw.run.processes[0].last_seen) = (ProcessState::Unfinished, 9);
    let (run, streams) = drain(tau_trace::repair(raw));
    assert_eq!(frames(&streams[0]), [(A, 2, 9), (ROOT, 1, 9)]);
    assert_eq!(run.problems, []);
}

fn any_event() -> impl Strategy<Value = Event> {
    (0..50u64, 0..6u32, 0..6u8).prop_map(|(time, id, kind)| {
        let resume = EventKind::Resume { region: id, inclusive: u64::MAX, exclusive: u64::MAX };
        let value = EventKind::Value { name: id, value: 1.0 };
        let metric = EventKind::Metric { metric: id, value: u64::MAX - time };
        let kinds = [Enter(id), Exit(id), Suspend(id), resume, value, metric];
        Event { time, kind: kinds[usize::from(kind)] }
    })
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn anything_comes_out_sound(given in prop::collection::vec(any_event(), 0..60)) {
        let (_, once) = drain(trace(vec![given]));
        let total: u64 = frames(&once[0]).iter().filter(|f| f.0 == ROOT).map(|f| f.2 - f.1).sum();
        let (run, twice) = drain(trace(once.clone()));
        prop_assert_eq!(&twice, &once);
        prop_assert_eq!(run.problems, []);
        let root = &made::profile(trace(once)).locations[0].rows[0];
        prop_assert!(root.totals.measures[0].inclusive <= total as f64);
    }

    #[test]
    fn a_merge_is_a_stable_sort(streams in prop::collection::vec(program(1), 0..9)) {
        let numbered = streams.iter().enumerate();
        let mut sorted: Vec<_> = numbered.flat_map(|(i, s)| s.iter().map(move |e| (i, *e))).collect();
        sorted.sort_by_key(|(_, event)| event.time);
        let mut trace = trace(streams);
        let start = tau_trace::start_time(&mut trace);
        prop_assert_eq!(start, sorted.first().map_or(0, |(_, event)| event.time));
        prop_assert_eq!(Merge::new(trace.streams).collect::<Vec<_>>(), sorted);
    }
}

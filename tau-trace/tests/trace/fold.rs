//! Folding, against figures worked out by hand.

use proptest::prelude::*;
use tau_model::EventKind::{self, Enter, Exit, Poll, Resume, Suspend};
use tau_model::{LocationProfile, PollOutcome, ProcessState, Totals};

use crate::made::{self, A, B, ROOT, events, frames, profile, program, seeded, trace};

/// Calls, subrs, exclusive and inclusive time.
fn figures(totals: &Totals) -> [u64; 4] {
    let time = totals.measures[0];
    [totals.calls, totals.subrs, time.exclusive as u64, time.inclusive as u64]
}

fn folded(list: &[(u64, EventKind)], fold_depth: u32) -> LocationProfile {
    let mut trace = trace(vec![events(list)]);
    trace.fold_depth = fold_depth;
    profile(trace).locations.remove(0)
}

/// `a` calls `b` calls `a` calls `b`.
const MUTUAL: [(u64, EventKind); 10] = [
    (0, Enter(ROOT)),
    (1, Enter(A)),
    (3, Enter(B)),
    (7, Enter(A)),
    (15, Enter(B)),
    (31, Exit(B)),
    (31, Exit(A)),
    (31, Exit(B)),
    (31, Exit(A)),
    (31, Exit(ROOT)),
];

#[test]
fn recursion_counts_every_call_and_its_time_once() {
    let profile = folded(&MUTUAL, 1);
    let rows: Vec<_> = profile.rows.iter().map(|row| (row.region, figures(&row.totals))).collect();
    assert_eq!(rows, [(ROOT, [1, 1, 1, 31]), (A, [2, 2, 10, 30]), (B, [2, 1, 20, 28])]);
    let tree = profile.tree.iter().map(|node| (node.parent, node.folds_to, figures(&node.totals)));
    assert_eq!(
        tree.collect::<Vec<_>>(),
        [
            (None, None, [1, 1, 1, 31]),
            (Some(0), None, [1, 2, 2, 30]),
            (Some(1), None, [2, 1, 20, 28]),
            (Some(2), Some(1), [1, 0, 8, 8]),
        ]
    );
    let spread = profile.rows[1].totals.spread;
    assert_eq!(
        (spread.mean, spread.deviation(), spread.range),
        (5.0, Some(3.0), Some((24.0, 30.0)))
    );
}

#[test]
fn a_deeper_fold_keeps_callers_apart() {
    let tree = folded(&MUTUAL, 2).tree;
    let shape: Vec<_> = tree.iter().map(|node| (node.region, node.folds_to)).collect();
    assert_eq!(shape, [(ROOT, None), (A, None), (B, None), (A, None), (B, Some(2))]);
}

#[test]
fn a_future_is_one_call_over_its_polls() {
    let resume = |time| Resume { region: A, inclusive: time, exclusive: time };
    let profile = folded(
        &[
            (0, Enter(A)),
            (4, Poll(PollOutcome::Pending)),
            (4, Suspend(A)),
            (10, resume(4)),
            (11, Poll(PollOutcome::Ready(11))),
            (11, Exit(A)),
            (20, resume(7)),
            (20, Poll(PollOutcome::Cancelled(9))),
            (20, Exit(A)),
        ],
        1,
    );
    assert_eq!(figures(&profile.rows[1].totals), [1, 0, 5, 5]);
    assert_eq!(profile.rows[1].totals.spread.range, Some((5.0, 7.0)));
    let future = &profile.futures[0];
    assert_eq!((future.polls, future.completed, future.cancelled), (2, 1, 1));
    assert_eq!((future.longest_poll, future.busy, future.elapsed), (4.0, 12.0, 20.0));
    assert_eq!(profile.lengths_of(future.region).unwrap().histogram.buckets, [(9.0, 1), (11.0, 1)]);
}

#[test]
fn a_killed_thread_has_a_stack_and_partial_rows() {
    let mut raw = made::raw(vec![events(&MUTUAL[..4])]);
    (raw.run.processes[0].state, raw.run.processes[0].last_seen) = (ProcessState::Unfinished, 10);
    let profile = profile(tau_trace::repair(raw)).locations.remove(0);
    let stack: Vec<_> = profile.stack.iter().map(|frame| (frame.region, frame.open_for)).collect();
    assert_eq!((stack, profile.last_event), (vec![(ROOT, 10.0), (A, 9.0)], 7));
    assert!(profile.rows.iter().all(|row| row.partial && row.totals.spread.count == 0));
    assert_eq!(figures(&profile.rows[1].totals), [2, 1, 5, 9]);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn rows_agree_with_counting_each_nanosecond(events in program(1), depth in 1..4u32) {
        let frames = frames(&events);
        let mut trace = trace(vec![events]);
        trace.fold_depth = depth;
        let profile = profile(trace).locations.remove(0);
        for row in &profile.rows {
            let (mut exclusive, mut inclusive) = (0, 0);
            for now in 0..frames.last().unwrap().2 {
                let mut open = frames.iter().filter(|f| (f.1..f.2).contains(&now)).peekable();
                exclusive += u64::from(open.peek().is_some_and(|inner| inner.0 == row.region));
                inclusive += u64::from(open.any(|frame| frame.0 == row.region));
            }
            let calls = frames.iter().filter(|frame| frame.0 == row.region).count() as u64;
            let [c, _, e, i] = figures(&row.totals);
            prop_assert_eq!([c, row.totals.spread.count, e, i], [calls, calls, exclusive, inclusive]);
            prop_assert_eq!(row.totals.measures[1].inclusive, 3.0 * inclusive as f64);
            prop_assert_eq!(row.totals.measures[1].exclusive, 3.0 * exclusive as f64);
        }
        prop_assert_eq!(&profile.tree[0].totals.measures, &profile.rows[0].totals.measures);
    }
}

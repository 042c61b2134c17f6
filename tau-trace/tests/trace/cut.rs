//! Cuts, against filtering a list of all frames.

use proptest::prelude::*;
use tau_model::Event;
use tau_model::EventKind::{self, Enter, Exit, Metric, Value};
use tau_trace::{Cut, cut};

use crate::made::{A, ROOT, drain, events, frames, profile, program, seeded, trace};

fn points(events: &[Event]) -> Vec<Event> {
    let is_point = |kind| matches!(kind, Value { .. } | EventKind::Send(_) | EventKind::Recv(_));
    events.iter().copied().filter(|event| is_point(event.kind)).collect()
}

#[test]
fn locations_are_chosen_by_number() {
    let streams = (0..5).map(|time| events(&[(time, Enter(ROOT)), (9, Exit(ROOT))])).collect();
    let (run, streams) =
        drain(cut(trace(streams), &Cut { nodes: vec![0..=0, 3..=7], ..Cut::default() }));
    assert_eq!(run.locations.iter().map(|l| l.id.node).collect::<Vec<_>>(), [0, 3, 4]);
    assert_eq!(streams.iter().map(|events| events[0].time).collect::<Vec<_>>(), [0, 3, 4]);
}

#[test]
fn a_short_call_with_too_much_in_it_is_kept_aloud() {
    let values = std::iter::repeat_n((1, Value { name: 0, value: 1.0 }), 5000);
    let list: Vec<_> = [(1, Enter(A))].into_iter().chain(values).chain([(2, Exit(A))]).collect();
    let (run, streams) =
        drain(cut(trace(vec![events(&list)]), &Cut { shortest: 9, ..Cut::default() }));
    assert_eq!(frames(&streams[0]), [(A, 1, 2), (ROOT, 1, 2)]);
    assert!(run.problems[0].text.ends_with("kept, however short"));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn exactly_the_chosen_frames_stay(events in program(1), shortest in 0..20u64, field: bool) {
        let groups = if field { vec!["f".to_owned()] } else { Vec::new() };
        let chosen = Cut { shortest, groups, ..Cut::default() };
        let kept = drain(cut(trace(vec![events.clone()]), &chosen)).1.remove(0);
        let mut expected = frames(&events);
        expected.retain(|f| f.0 == ROOT || (f.2 - f.1 >= shortest && !(field && f.0 == A)));
        prop_assert_eq!(frames(&kept), &expected[..]);
        prop_assert_eq!(points(&kept), points(&events));
        let readings = kept.iter().filter(|event| matches!(event.kind, Metric { .. }));
        prop_assert_eq!(readings.count(), 2 * expected.len());
    }

    #[test]
    fn a_span_clips_frames(events in program(1), start in 0..60u64, length in 1..60u64) {
        let end = start + length;
        let span = Cut { time: Some(start..end), ..Cut::default() };
        let kept = drain(cut(trace(vec![events.clone()]), &span)).1.remove(0);
        let touching = frames(&events).into_iter().filter(|f| f.1 < end && f.2 >= start);
        let clipped: Vec<_> = touching.map(|f| (f.0, f.1.max(start), f.2.min(end))).collect();
        prop_assert_eq!(frames(&kept), clipped);
    }

    #[test]
    fn the_profiles_of_two_spans_add_up(events in program(1), middle in 0..90u64) {
        let whole = profile(trace(vec![events.clone()])).locations.remove(0);
        let halves = [0..middle, middle..u64::MAX]
            .map(|span| Cut { time: Some(span), ..Cut::default() })
            .map(|span| profile(cut(trace(vec![events.clone()]), &span)));
        for row in whole.rows {
            let mut sum = tau_model::Totals::default();
            let rows = halves.iter().flat_map(|half| &half.locations[0].rows);
            rows.filter(|part| part.region == row.region).for_each(|part| sum += &part.totals);
            prop_assert_eq!((sum.calls, sum.subrs), (row.totals.calls, row.totals.subrs));
            prop_assert_eq!(&sum.measures, &row.totals.measures);
            prop_assert_eq!(sum.spread.range, row.totals.spread.range);
            prop_assert!((sum.spread.mean - row.totals.spread.mean).abs() < 1e-9);
        }
    }
}

use proptest::prelude::*;
use tau_model::EventKind::{self, *};
use tau_model::{Collective, Communicator, Event, Message, Operation};
use tau_trace::matching::{Match, Matcher, Shape, Tally};

use crate::made::{raw, seeded};

fn matcher() -> Matcher<()> {
    let mut run = raw(vec![Vec::new(); 3]).run;
    // Rank 7 is not in the trace.
    let members = [vec![0, 1, 2], vec![2, 7, 0]];
    run.communicators = members.map(|members| Communicator { name: String::new(), members }).into();
    Matcher::new(&run)
}

/// Each event is a location and a kind. Its time is its position in the list.
fn matched(events: &[(usize, EventKind)]) -> (Vec<Match<()>>, Tally) {
    let mut matcher = matcher();
    for (&(location, kind), time) in events.iter().zip(0..) {
        matcher.push(location, &Event { time, kind }, ());
    }
    matcher.finish();
    (std::iter::from_fn(|| matcher.pop()).collect(), matcher.tally())
}

/// The times of the send and the receive of each message.
fn pairs(events: &[(usize, EventKind)]) -> Vec<(u64, u64)> {
    let times = |found| match found {
        Match::Message { send, recv, .. } => (send.time, recv.time),
        other => panic!("{other:?}"),
    };
    let mut pairs: Vec<_> = matched(events).0.into_iter().map(times).collect();
    pairs.sort_unstable();
    pairs
}

fn message(peer: u32, tag: i32, request: u64) -> Message {
    Message { peer, tag, communicator: Some(0), bytes: 8, request }
}

fn end(operation: Operation, communicator: u32, request: u64) -> EventKind {
    let root = (operation == Operation::Bcast).then_some(0);
    CollectiveEnd(Collective {
        operation,
        communicator,
        root,
        sent: 8,
        received: 8,
        request,
        is_loose: false,
    })
}

#[test]
fn tags_and_communicators_overtake_each_other_but_one_channel_keeps_its_order() {
    let elsewhere = |peer| Message { communicator: Some(1), ..message(peer, 1, 0) };
    let events = [
        (0, Send(message(2, 1, 0))),
        (0, Send(message(2, 1, 0))),
        (0, Send(message(2, 9, 0))),
        (0, Send(elsewhere(2))),
        (2, Recv(elsewhere(0))),
        (2, Recv(message(0, 9, 0))),
        (2, Recv(message(1, 1, 0))),
        (2, Recv(message(0, 1, 0))),
        (1, Send(message(2, 1, 0))),
        (2, Recv(message(1, 5, 0))),
    ];
    assert_eq!(pairs(&events), [(0, 7), (2, 5), (3, 4), (8, 6)]);
    let tally = matched(&events).1;
    assert_eq!((tally.messages, tally.unmatched_sends, tally.unmatched_receives), (4, 1, 1));
}

#[test]
fn cancelled_requests_take_no_turn() {
    let events = [
        (1, RecvPosted(4)),
        (0, Send(message(1, 0, 4))),
        (0, Cancelled(4)),
        (0, Send(message(1, 0, 4))),
        (1, Recv(message(0, 0, 0))),
        (1, Cancelled(4)),
    ];
    assert_eq!(pairs(&events), [(3, 4)]);
    assert_eq!(matched(&events).1, Tally { messages: 1, ..Tally::default() });
}

#[test]
fn a_receive_that_stays_open_does_not_hold_up_the_rest_for_ever() {
    let mut matcher = matcher();
    let push = |matcher: &mut Matcher<()>, at, kind| matcher.push(at, &Event { time: 0, kind }, ());
    push(&mut matcher, 1, RecvPosted(9));
    for _ in 0..10_000 {
        push(&mut matcher, 0, Send(message(1, 0, 0)));
        push(&mut matcher, 1, Recv(message(0, 0, 0)));
    }
    assert_eq!(std::iter::from_fn(|| matcher.pop()).count(), 10_000);
    push(&mut matcher, 2, Send(message(1, 3, 0)));
    push(&mut matcher, 1, Recv(message(2, 3, 9)));
    assert!(matches!(matcher.pop(), Some(Match::Message { posted: Some(_), .. })));
}

#[test]
fn messages_lost_in_a_gap_do_not_shift_the_later_ones() {
    let (send, recv) = ((0, Send(message(1, 0, 0))), (1, Recv(message(0, 0, 0))));
    assert_eq!(pairs(&[(0, Gap(1)), recv, recv, send, recv]), [(3, 4)]);
    assert_eq!(pairs(&[(1, Gap(2)), send, send, send, recv]), [(3, 4)]);
}

#[test]
fn collectives_are_gathered_by_communicator_in_the_order_begun() {
    use Operation::{Allreduce, Barrier, Bcast};
    let mut events = Vec::new();
    for (location, first, second) in [(0, (Bcast, 1), (Barrier, 2)), (2, (Barrier, 2), (Bcast, 1))]
    {
        let kinds = [
            CollectiveBegin(1),
            CollectiveBegin(2),
            CollectiveBegin(0),
            end(Allreduce, 0, 0),
            end(first.0, 1, first.1),
            end(second.0, 1, second.1),
        ];
        events.extend(kinds.map(|kind| (location, kind)));
    }
    let (found, tally) = matched(&events);
    let summary = |found: &Match<()>| {
        let Match::Collective { shape, parts, .. } = found else { panic!() };
        (*shape, parts.iter().map(|p| (p.rank, p.begin.time, p.end.time)).collect::<Vec<_>>())
    };
    assert_eq!(summary(&found[0]), (Shape::FromRoot(1), vec![(0, 6, 11), (2, 0, 4)]));
    assert_eq!(summary(&found[1]), (Shape::All, vec![(0, 7, 10), (2, 1, 5)]));
    assert_eq!(summary(&found[2]), (Shape::All, vec![(0, 2, 3), (2, 8, 9)]));
    assert_eq!((tally.collectives, tally.incomplete_collectives), (2, 1));
}

#[test]
fn only_the_parts_with_data_are_ordered_and_any_may_name_the_root() {
    let shapes = |operation, is_loose, parts: [(Option<u32>, u64); 3]| {
        let part = |(location, (root, sent))| {
            let part = Collective {
                operation,
                communicator: 0,
                root,
                sent,
                received: 0,
                request: 0,
                is_loose,
            };
            [(location, CollectiveBegin(0)), (location, CollectiveEnd(part))]
        };
        let (found, tally) = matched(&Vec::from_iter(parts.into_iter().enumerate().flat_map(part)));
        assert_eq!((tally.collectives, tally.incomplete_collectives), (1, 0));
        Vec::from_iter(found.iter().map(|found| match found {
            Match::Collective { shape, parts, .. } => (*shape, parts.len()),
            other => panic!("{other:?}"),
        }))
    };
    assert_eq!(shapes(Operation::Bcast, false, [(Some(0), 0); 3]), [(Shape::Free, 3)]);
    assert_eq!(shapes(Operation::Barrier, false, [(None, 0); 3]), [(Shape::All, 3)]);
    assert_eq!(shapes(Operation::Barrier, true, [(None, 0); 3]), [(Shape::Uncertain, 3)]);
    let between_groups = shapes(Operation::Bcast, false, [(None, 0), (Some(2), 8), (Some(2), 8)]);
    assert_eq!(between_groups, [(Shape::FromRoot(1), 2), (Shape::Free, 1)]);
}

#[test]
fn a_collective_that_is_open_at_the_end_is_incomplete_once() {
    let incomplete = |events: &[_]| matched(events).1.incomplete_collectives;
    let [a, b, c] = [0, 1, 2].map(|location| (location, CollectiveBegin(0)));
    assert_eq!([incomplete(&[b]), incomplete(&[a, b, c])], [1, 1]);
    let root_leaves = (0, end(Operation::Bcast, 0, 0));
    assert_eq!(incomplete(&[a, b, c, root_leaves]), 1);
    assert_eq!(incomplete(&[a, b, c, root_leaves, a]), 2);
    let requests = [(0, 1), (0, 2), (2, 1)].map(|(at, request)| (at, CollectiveBegin(request)));
    assert_eq!(incomplete(&requests), 2);
    assert_eq!(incomplete(&[&requests[..], &[(2, end(Operation::Barrier, 1, 1)), a]].concat()), 3);
}

proptest! {
    #![proptest_config(seeded())]

    /// The nth message sent goes to the nth receive posted, in whatever order they complete.
    #[test]
    fn receives_match_in_the_order_posted(
        order in Just((1..=20u64).collect::<Vec<_>>()).prop_shuffle(),
        rounds in 1..4u64,
    ) {
        let (mut events, mut expected) = (Vec::new(), Vec::new());
        for round in 0..rounds {
            events.extend((1..=20).map(|request| (0, Send(message(1, request % 3, 0)))));
            events.extend((1..=20).map(|request| (1, RecvPosted(request))));
            for &request in &order {
                expected.push((60 * round + request - 1, events.len() as u64));
                events.push((1, Recv(message(0, request as i32 % 3, request))));
            }
        }
        expected.sort_unstable();
        prop_assert_eq!(pairs(&events), expected);
    }
}

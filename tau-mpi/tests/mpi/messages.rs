use tau_model::EventKind;
use tau_testkit::mpi::Mpi;

use crate::recording::{Matrix, trace};

fn expected_matrix() -> Matrix {
    let mut matrix = Matrix::new();
    for rank in 0..4 {
        let ring = (1..=32).map(|tag| (tag, (rank + 1) % 4));
        for (tag, peer) in ring.chain([(40, rank ^ 2), (41, rank ^ 1)]) {
            let messages = if tag == 26 { 3 } else { 1 };
            matrix.insert((rank, peer, tag), (messages, messages * 4 * tag as u64));
        }
    }
    matrix
}

#[test]
fn every_kind_of_message_has_its_true_peer_and_size() {
    for mpi in Mpi::all() {
        let recording = trace(&mpi, "messages.c", 4);
        assert_eq!(recording.problems(), "", "{mpi}");
        let expected = expected_matrix();
        assert_eq!(recording.matrices(), [expected.clone(), expected.clone()], "{mpi}");

        let own = expected.iter().filter(|((from, ..), _)| *from == 1).map(|(_, figures)| figures);
        let all = own.fold((0, 0), |sum, figures| (sum.0 + figures.0, sum.1 + figures.1));
        assert_eq!(recording.event(1, "Message size sent to all nodes"), all, "{mpi}");
        assert_eq!(recording.event(1, "Message size received from all nodes"), all, "{mpi}");
        assert_eq!(recording.calls(1, &["MPI_Send()"]), 3, "{mpi}");

        let (events, tally) = recording.events();
        let unmatched = (tally.unmatched_sends, tally.unmatched_receives);
        assert_eq!((tally.messages, unmatched), (4 * all.0, (0, 0)), "{mpi}");
        assert_eq!(tally.incomplete_collectives, 0, "{mpi}");
        for events in events.values() {
            check_that_each_request_ends_once(events, &mpi);
            let cancelled = events.iter().filter(|event| matches!(event, EventKind::Cancelled(_)));
            assert_eq!(cancelled.count(), 1, "{mpi}");
        }

        let communicators = &recording.profile.run.communicators;
        let copies = communicators.iter().filter(|known| known.name == "copy of a half");
        let copies: Vec<_> = copies.map(|known| &known.members[..]).collect();
        assert_eq!(copies, [[2, 0], [3, 1]], "{mpi}");
    }
}

#[test]
fn a_receive_counts_when_another_thread_has_taken_its_handle() {
    for mpi in Mpi::all() {
        let recording = trace(&mpi, "reused_handles.c", 1);
        assert_eq!(recording.problems(), "", "{mpi}");
        assert_eq!(
            recording.event(0, "Message size received from all nodes"),
            (30_000, 120_000),
            "{mpi}"
        );
    }
}

fn check_that_each_request_ends_once(events: &[EventKind], mpi: &Mpi) {
    let (mut begun, mut ended) = (Vec::new(), Vec::new());
    for event in events {
        match *event {
            EventKind::Send(message) => begun.push(message.request),
            EventKind::RecvPosted(request) => begun.push(request),
            EventKind::Recv(message) => ended.push(message.request),
            EventKind::SendComplete(request) | EventKind::Cancelled(request) => ended.push(request),
            _ => {}
        }
    }
    for requests in [&mut begun, &mut ended] {
        requests.retain(|&request| request != 0);
        requests.sort_unstable();
    }
    assert!(!begun.is_empty());
    assert_eq!(begun, ended, "{mpi}");
}

#[test]
fn freed_receives_and_cancelled_sends_are_counted() {
    for mpi in Mpi::all() {
        let recording = trace(&mpi, "freed.c", 2);
        assert_eq!(recording.problems(), "", "{mpi}");
        let expected = [1, 2, 3, 4, 5, 7].map(|tag| ((1, 0, tag), (1, 4 * tag as u64)));
        assert_eq!(recording.matrices(), [0, 1].map(|_| Matrix::from(expected)), "{mpi}");
        assert_eq!(recording.event(1, "Message size for cancelled sends"), (1, 28), "{mpi}");
        let (events, _) = recording.events();
        let tags = events[&0].iter().filter_map(|event| match event {
            EventKind::Recv(message) => Some(message.tag),
            _ => None,
        });
        assert_eq!(Vec::from_iter(tags), [1, 2, 3, 4, 7, 5], "{mpi}");
        events.values().for_each(|events| check_that_each_request_ends_once(events, &mpi));
    }
}

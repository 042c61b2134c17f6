use tau_model::EventKind;
use tau_model::Operation::{self, *};
use tau_testkit::mpi::Mpi;

use crate::recording::trace;

type GivenAndGot = (u64, u64);

/// The `int`s that are given and got by the root, which is world rank 2, and by world rank 0.
const INTS: [(Operation, GivenAndGot, GivenAndGot); 17] = [
    (Barrier, (0, 0), (0, 0)),
    (Bcast, (5, 0), (0, 5)),
    (Reduce, (2, 2), (2, 0)),
    (Allreduce, (3, 3), (3, 3)),
    (Scan, (1, 1), (1, 1)),
    (Exscan, (1, 0), (1, 1)),
    (ReduceScatter, (6, 1), (6, 3)),
    (ReduceScatterBlock, (6, 2), (6, 2)),
    (Gather, (2, 6), (2, 0)),
    (Gatherv, (1, 6), (3, 0)),
    (Scatter, (6, 2), (0, 2)),
    (Scatterv, (6, 1), (0, 3)),
    (Allgather, (2, 6), (2, 6)),
    (Allgatherv, (1, 6), (3, 6)),
    (Alltoall, (6, 6), (6, 6)),
    (Alltoallv, (6, 3), (6, 9)),
    (Alltoallw, (6, 3), (6, 9)),
];

#[test]
fn collectives_and_transfers_have_their_roots_and_sizes() {
    for mpi in Mpi::all() {
        let recording = trace(&mpi, "collectives.c", 3);
        assert_eq!(recording.problems(), "", "{mpi}");
        let (events, tally) = recording.events();
        for rank in [2, 0] {
            let mut expected = vec![(CreateHandle, None, 0, 0)];
            for (operation, root, last) in INTS {
                let (sent, received) = if rank == 2 { root } else { last };
                let rooted = [Bcast, Reduce, Gather, Gatherv, Scatter, Scatterv];
                let root = rooted.contains(&operation).then_some(2);
                expected.extend([(operation, root, 4 * sent, 4 * received); 2]);
            }
            // A window is made, fenced twice and freed. Then come a file of the rank's own, and the end.
            let rest = [CreateHandle, Barrier, Barrier, Barrier, CreateHandle, Barrier];
            expected.extend(rest.map(|operation| (operation, None, 0, 0)));
            let ended = events[&rank].iter().filter_map(|event| match event {
                EventKind::CollectiveEnd(c) => Some((c.operation, c.root, c.sent, c.received)),
                _ => None,
            });
            assert_eq!(ended.collect::<Vec<_>>(), expected, "{mpi}, rank {rank}");
        }
        assert_eq!((tally.collectives, tally.incomplete_collectives), (40, 0), "{mpi}");
        let members = recording.profile.run.communicators.iter().map(|known| &known.members[..]);
        let shared = Vec::from_iter(members.filter(|members| members.len() > 1));
        assert_eq!(shared, [[0, 1, 2], [2, 1, 0], [2, 1, 0]], "{mpi}");

        for (name, count_and_bytes) in [
            ("Message size for broadcast", (2, 40)),
            ("Message size for all-reduce", (2, 24)),
            ("Message size for put", (1, 12)),
            ("Message size for get", (1, 20)),
            ("Message size for accumulate", (1, 28)),
            ("MPI-IO Bytes Written", (1, 40)),
            ("MPI-IO Bytes Read", (1, 40)),
        ] {
            assert_eq!(recording.event(1, name), count_and_bytes, "{mpi}: {name}");
        }
    }
}

#[test]
fn only_the_true_root_has_its_arguments_read_after_a_handle_was_reused_unseen() {
    for mpi in Mpi::all() {
        let (events, _) = trace(&mpi, "unseen.c", 2).events();
        let gathered = |rank| {
            events[&rank].iter().find_map(|event| match event {
                EventKind::CollectiveEnd(end) if end.operation == Gather => Some(end.received),
                _ => None,
            })
        };
        assert_eq!([0, 1].map(gathered), [Some(0), Some(8)], "{mpi}");
    }
}

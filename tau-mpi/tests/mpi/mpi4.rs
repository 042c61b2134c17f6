//! What MPI 4 added.

use tau_model::EventKind;
use tau_testkit::mpi::Mpi;

use crate::recording::trace;

#[test]
fn large_counts_partitions_persistent_collectives_and_sessions_are_recorded() {
    for mpi in Mpi::all().filter(|mpi| !mpi.is_open_mpi()) {
        let recording = trace(&mpi, "mpi4.c", 2);
        let [sent, received] = recording.matrices();
        let expected = [
            ((0, 1, 1), (1, 12)),
            ((0, 1, 2), (1, 8)),
            ((0, 1, 3), (1, 4)),
            ((0, 1, 4), (2, 96)),
            ((1, 0, 2), (1, 8)),
            ((1, 0, 3), (1, 4)),
        ];
        assert_eq!(Vec::from_iter(sent), expected, "{mpi}");
        // Tags 2 and 3 are those of `MPI_Isendrecv`, whose receives have no size.
        let known = |(key, (count, bytes))| {
            (key, (count, if matches!(key, (_, _, 2 | 3)) { 0 } else { bytes }))
        };
        assert_eq!(Vec::from_iter(received), expected.map(known), "{mpi}");
        assert_eq!(recording.event(1, "Message size received from all nodes"), (3, 108), "{mpi}");
        for name in ["MPI_Session_init()", "MPI_Send_c()", "MPI_Bcast_init()"] {
            assert_eq!(recording.calls(0, &[name]), 1, "{mpi} {name}");
        }
        assert_eq!(recording.event(1, "Message size for all-reduce"), (3, 24), "{mpi}");

        let (events, tally) = recording.events();
        let unmatched =
            tally.unmatched_sends + tally.unmatched_receives + tally.incomplete_collectives;
        assert_eq!((tally.messages, tally.collectives, unmatched), (7, 7, 0), "{mpi}");
        let gathered = events[&1].iter().find_map(|event| match event {
            EventKind::CollectiveEnd(part) => Some((part.sent, part.received)),
            _ => None,
        });
        assert_eq!(gathered, Some((20, 28)), "{mpi}");
        let problems = recording.problems();
        let is_known = |line: &str| line.starts_with("MPICH gives no status for MPI_Isendrecv");
        assert!(problems.lines().all(is_known), "{mpi}: {problems}");
    }
}

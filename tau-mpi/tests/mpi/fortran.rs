//! Calls from Fortran.

use tau_testkit::mpi::{Job, Mpi};
use tau_testkit::stdout_of;

use crate::recording::{Recording, preloaded, program};

#[test]
fn each_call_is_recorded_once_through_each_binding() {
    for mpi in Mpi::launchers().filter(|_| tau_testkit::tool("gfortran").is_some()) {
        // MPICH's modules were made by a later compiler than Debian's.
        let bindings: &[_] = match mpi.is_open_mpi() {
            true => &["-DHEADER", "-DUSE_MPI", "-DUSE_F08"],
            false => &["-DF08_BY_NAME"],
        };
        for binding in bindings {
            let job = Job::new(&mpi);
            let program = job.compile(&program("bindings.F90"), &[binding]);
            stdout_of(job.launch(2).args(preloaded(&program)).env("TAU_TRACE", "1"));
            let recording = Recording::of(job);
            let names = "Init Allreduce Comm_split Irecv Isend Waitall Comm_free Barrier Finalize";
            for name in names.split(' ') {
                let calls = [0, 1].map(|rank| recording.calls(rank, &[&format!("MPI_{name}()")]));
                assert_eq!(calls, [1, 1], "{mpi} {binding} {name}");
            }
            for matrix in recording.matrices() {
                assert_eq!(Vec::from_iter(matrix), [((0, 1, 7), (1, 16)), ((1, 0, 7), (1, 16))]);
            }
            assert_eq!(recording.event(0, "Message size for all-reduce"), (1, 24));
            let tally = recording.events().1;
            assert_eq!((tally.messages, tally.collectives, &*recording.problems()), (2, 4, ""));
        }
    }
}

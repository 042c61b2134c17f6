//! The start and the end of MPI.

use std::ffi::c_int;
use std::sync::{Once, OnceLock};

use tau::__private::adapter::{self, Operation};

use crate::abi::abi;
use crate::arguments::Handle;
use crate::{Code, after, collectives, library};

/// This process's world rank, and the number of ranks.
static PLACE: OnceLock<(u32, u32)> = OnceLock::new();

pub fn rank_and_size() -> (u32, u32) {
    PLACE.get().copied().unwrap_or_default()
}

/// Whether MPI has started and its arguments can be understood. If not, calls are only timed.
#[inline]
pub fn is_ready() -> bool {
    PLACE.get().is_some() || take_place().is_some()
}

/// It is tried at any call, since Fortran may have initialised MPI unseen.
#[cold]
fn take_place() -> Option<()> {
    if !abi().is_known {
        static SAID: Once = Once::new();
        SAID.call_once(|| {
            adapter::mpi_started(&library::version(), 0, 0);
            adapter::warn("this MPI library is unknown: its calls are timed, without messages");
        });
        return None;
    }
    library::is_running().then_some(())?;
    let (rank, size) = library::rank_and_size(Handle(abi().comm_world))?;
    PLACE.set((rank, size)).ok()?;
    adapter::mpi_started(&library::version(), rank, size);
    Some(())
}

pub fn initialise(call: impl FnOnce() -> Code) -> Code {
    after(call, take_place)
}

/// No rank gets past it before all have reached it, so it is recorded as a barrier.
pub fn finalise(call: impl FnOnce() -> Code) -> Code {
    collectives::synchronise(Operation::Barrier, Handle(abi().comm_world), call)
}

/// The launcher is about to kill the process, so its text profiles are written now.
pub fn abort(status: c_int, call: impl FnOnce() -> Code) -> Code {
    tau::metadata("Exit Message", format_args!("MPI_Abort with error code {status}"));
    tau::dump();
    call()
}

//! This process's rank in `MPI_COMM_WORLD`.

use std::sync::{Once, OnceLock};

use tau::__private::adapter;

use crate::abi::abi;
use crate::arguments::Handle;
use crate::groups::Group;
use crate::{library, symbols};

/// This process's world rank, and the number of ranks.
static RANK_AND_SIZE: OnceLock<(u32, u32)> = OnceLock::new();

pub fn rank_and_size() -> (u32, u32) {
    RANK_AND_SIZE.get().copied().unwrap_or_default()
}

/// Whether MPI has started and its arguments can be understood. If not, calls are only timed.
#[inline]
pub fn is_ready() -> bool {
    RANK_AND_SIZE.get().is_some() || read_rank().is_some()
}

/// Asks MPI for the rank. Every call tries this until it works, because MPI may have been
/// initialised without the wrappers.
#[cold]
pub fn read_rank() -> Option<()> {
    if !abi().is_known {
        static WARNED: Once = Once::new();
        WARNED.call_once(|| {
            adapter::mpi_started(&symbols::version(), 0, 0);
            adapter::warn("this MPI library is unknown: its calls are timed, without messages");
        });
        return None;
    }
    let (rank, size) = match library::is_running() {
        true => library::rank_and_size(Handle(abi().comm_world))?,
        false => Group::world()?.rank_and_size()?,
    };
    RANK_AND_SIZE.set((rank, size)).ok()?;
    adapter::mpi_started(&symbols::version(), rank, size);
    Some(())
}

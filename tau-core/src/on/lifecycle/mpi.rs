//! Gives the process its rank, and explains when a program's MPI calls were not recorded.

use tau_model::groups;
use tau_model::runfile::layout::{header, pair};

use crate::on::recording::local::{self, IgnoreProbes};
use crate::on::storage::files;
use crate::on::storage::process::{self, HEADER};
use crate::on::system::cell::Flag;
use crate::on::system::settings::{self, ALL_GROUPS};
use crate::on::system::{loader, mpi_library, os};

/// Whether the wrappers have seen MPI start.
static WRAPPED: Flag = Flag::new();

/// Sets the process's node number, and renames its run file to match.
pub fn set_node(node: u32) {
    if local::may_lock() && !local::is_inside() {
        let _guards = (os::NoCancelGuard::begin(), IgnoreProbes::begin());
        let _files = process::lock_files();
        local::with_process(|process| process.node = Some(node));
        files::move_to(node);
    }
}

/// Takes the rank that MPI itself reports, in place of the launcher's. `ranks` is 0 if it is unknown.
pub fn started(library: &str, rank: u32, ranks: u32) {
    WRAPPED.set(true);
    local::with_process(|process| process.metadata("MPI Library", &library));
    if let Some((rank, _)) = settings::launcher_rank().filter(|_| HEADER.get().is_some()) {
        let _guards = (os::NoCancelGuard::begin(), IgnoreProbes::begin());
        tau_system::launcher::steps::claim_world(files::folders().0, rank);
    }
    if ranks > 0 {
        set_node(rank);
        let word = pair(std::process::id(), ranks);
        HEADER.get().inspect(|words| words[header::PID_AND_RANKS].set(word));
    }
}

/// Whether the program has used MPI behind the wrappers' back.
pub fn is_unrecorded() -> bool {
    !WRAPPED.get() && mpi_library().is_some_and(|library| loader::mpi_was_initialised(&library))
}

/// The warning for a user who selected these groups, if MPI calls are missing from the recording.
pub fn hint(selected: &str) -> Option<&'static str> {
    let wants = |name: &str| name.eq_ignore_ascii_case(ALL_GROUPS) || groups::same(name, "MESSAGE");
    let is_missed = !WRAPPED.get() && groups::split(selected).any(wants);
    if !is_missed || !loader::mpi_was_initialised(&mpi_library()?) {
        return None;
    }
    Some(match cfg!(tau_prebuilt) {
        true => "this program used MPI, but its calls were not recorded: start it with `tau run`",
        false => {
            "this program used MPI, but its calls were not recorded: start it with \
             `tau run`, or add `use tau_mpi as _;`"
        }
    })
}

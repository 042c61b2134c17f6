//! The copy of the runtime that `tau run` preloads into programs that have none.

use std::path::PathBuf;

use tau_model::runfile::layout::{halves, header};
use tau_system::launcher;

use crate::on::probes::selection;
use crate::on::storage::process::HEADER;
use crate::on::storage::{files, state};
use crate::on::system::{loader, settings};

/// The file name of the library that holds nothing but the runtime and its adapters.
pub const LIBRARY: &str = "libtau_preload.";

/// Whether this copy is one that `tau run` preloads, and is to record this process. Shells and launchers
/// only wait for other programs, so they are left out, with the helpers of scripts.
pub fn is_wanted() -> bool {
    let is_in = |library| loader::is_in(library, is_wanted as *const () as usize);
    let is_left_out = |path: PathBuf| {
        launcher::starts_others(&path)
            || launcher::is_helper_of_scripts(&path) && settings::is_given(launcher::SCRIPT)
    };
    (is_in(LIBRARY) || is_in("libtau_mpi."))
        && settings::is_given("TAU_INTERPOSE")
        && !std::env::current_exe().is_ok_and(is_left_out)
}

/// Makes this an ordinary process of the run if it has turned out to have timers, as in a plugin. The
/// caller holds the lock on files.
pub fn join_timed_processes() {
    if state::IS_PRELOADED.get()
        && selection::sites().any(|site| site.info.times_calls())
        && let Some(words) = HEADER.get()
    {
        files::move_to(halves(words[header::PLACE].get()).0);
    }
}

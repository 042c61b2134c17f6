//! Starts this copy of the runtime, and holds the calls that concern the whole process.

use std::fmt::Display;

use tau_system::Once;

use super::{forwarding, table};
use crate::on::lifecycle::{fork, preloaded, start};
use crate::on::probes::named;
use crate::on::recording::local::{self, IgnoreProbes};
use crate::on::storage::state;
use crate::on::system::text::with_text;
use crate::on::system::{loader, mpi_library, os};

/// Starts the runtime before `main` if the environment asks for a recording, so that start-up never
/// happens inside an allocator or a signal handler.
#[used]
#[allow(unsafe_code)]
// SAFETY: each entry of this section is called as a C function at start-up, and this is one.
#[cfg_attr(target_os = "linux", unsafe(link_section = ".init_array"))]
#[cfg_attr(target_os = "macos", unsafe(link_section = "__DATA,__mod_init_func,mod_init_funcs"))]
#[cfg_attr(windows, unsafe(link_section = ".CRT$XCU"))]
static AT_LOAD: extern "C" fn() = at_load;

/// Two kinds of copy wait for their first probe instead. One that forwards must not call into the
/// primary before the primary's library has run its constructors. One in a library may have been
/// preloaded into a shell or a launcher, which should leave no recording; it starts at once only if
/// MPI or code from `tau compile` is loaded too, or if `tau run` wants this program recorded.
extern "C" fn at_load() {
    #[cfg(windows)]
    os::note_main_thread();
    if !table::is_primary() {
        return;
    }
    let (_errno, fill_holes) = (os::ErrnoGuard::new(), os::watch_heap_holes());
    if !table::is_in_library() || mpi_library().is_some() || loader::has_hooks() {
        ensure_started();
    } else if preloaded::is_wanted() {
        state::IS_PRELOADED.set(true);
        ensure_started();
    } else {
        return;
    }
    let _ignore = IgnoreProbes::begin();
    fill_holes();
}

/// Starts recording if the environment asks for it, or joins the primary. Later calls do nothing.
pub fn ensure_started() {
    static JOINED: Once<()> = Once::new();
    if table::is_primary() {
        if start::start_if_asked() {
            table::announce_selection();
        }
    } else if JOINED.get().is_none() {
        let (_no_cancel, _ignore) = (os::NoCancelGuard::begin(), IgnoreProbes::begin());
        JOINED.get_or_init(|| {
            // This copy takes its own lock too, which a fork must not leave held.
            fork::install_handlers();
            forwarding::join();
        });
    }
}

pub fn select(groups: &str) {
    if !local::is_inside() {
        ensure_started();
        table::select(groups.into());
        // The primary has just started timing the early calls that it remembered. Any other copy
        // must do that for its own.
        if !table::is_primary() {
            named::begin_early_calls();
        }
    }
}

/// Selects the groups that a command-line flag names.
pub fn apply_flag(_flag: &str, groups: &str) {
    select(groups);
}

pub fn set_node(node: u32) {
    table::set_node(node);
}

pub fn metadata(key: &str, value: &dyn Display) {
    let _ignore = IgnoreProbes::begin();
    // The value's `Display` is the program's own code, which must not run under the lock.
    with_text(value, |value| {
        let hidden = tau_model::secrets::hide(key, value);
        with_text(hidden, |hidden| table::metadata(key.into(), hidden.into()));
    });
}

pub fn dump() {
    table::dump();
}

//! Has a forked child sampled, even if it never reaches a probe.

use std::ffi::c_int;

use super::sampling;
use crate::on::recording::local::{self, IgnoreProbes};
use crate::on::storage::process::HEADER;
use crate::on::storage::state;
use crate::on::system::bindings::{self, Binding, Lifetime, stand_ins};
use crate::on::system::cell::Flag;
use crate::on::system::{fork_page, os};

/// A fork handler would come too early to start a thread: those of other libraries still hold their locks.
static FUNCTIONS: &[&Binding] = stand_ins! {
    fn fork: () -> c_int = |call| {
        let pid = call();
        if pid == 0 {
            begin();
        }
        pid
    };
};

static IS_WATCHING: Flag = Flag::new();

/// Makes the program's calls come here, unless it is in Rust, whose standard library calls the unwinder. There a
/// child may enter a namespace by a system call that we cannot see, and a thread of ours would make that fail.
/// Its first allocations start its recording instead.
pub fn watch() {
    if !bindings::executable_calls(c"_Unwind_Backtrace") {
        IS_WATCHING.set(true);
        bindings::install(FUNCTIONS.iter().copied(), Lifetime::ForGood);
    }
}

/// Call this in the child. It does nothing if the fork may have been in a signal handler.
pub fn begin() {
    let is_ready = fork_page::is_settled() && !local::is_inside() && !state::IS_CONFINED.get();
    if IS_WATCHING.get() && is_ready && state::is_recording() && HEADER.get().is_none() {
        let _inside = (os::ErrnoGuard::new(), IgnoreProbes::begin());
        sampling::watch_child();
    }
}

//! Begins a forked child's recording at the fork, so that the run has it even if it never reaches a probe.

use std::ffi::c_int;

use super::{sampling, snapshot};
use crate::on::recording::local::{self, IgnoreProbes};
use crate::on::recording::{fresh_child, thread};
use crate::on::storage::process::{self, HEADER};
use crate::on::storage::state;
use crate::on::system::bindings::{self, Binding, Lifetime, stand_ins};
use crate::on::system::cell::Flag;
use crate::on::system::{fork_page, os, unwind};

/// A fork handler would come too early to start a thread: those of other libraries still hold their locks.
static FUNCTIONS: &[&Binding] = stand_ins! {
    fn fork | _Fork | forkpty: (a: usize, b: usize, c: usize, d: usize) -> c_int = |call| {
        let is_outside_handlers = is_outside_signal_handlers();
        let pid = call();
        if pid == 0 && is_outside_handlers {
            local::notice_fork();
        }
        if pid == 0 {
            begin();
        }
        pid
    };
};

static IS_WATCHING: Flag = Flag::new();
static MAY_START_THREAD: Flag = Flag::new();

/// Makes the program's calls come here.
pub fn watch() {
    IS_WATCHING.set(true);
    // A Rust program's child may enter a namespace by a system call that we cannot see, which a thread of ours
    // would make fail. Rust's standard library is known by its use of the unwinder.
    MAY_START_THREAD.set(!bindings::executable_calls(c"_Unwind_Backtrace"));
    bindings::install(FUNCTIONS.iter().copied(), Lifetime::ForGood);
}

/// Many programs block signals around a fork, so only the stack tells whether a handler is running.
fn is_outside_signal_handlers() -> bool {
    let _errno = os::ErrnoGuard::new();
    if !state::is_recording() || local::is_inside() || os::is_on_signal_stack() {
        return false;
    }
    let _ignore = IgnoreProbes::as_missed();
    unwind::return_addresses(unwind::stack_pointer(), |_, _| true)
}

/// Call this in the child. It does nothing if the fork may have been in a signal handler.
pub fn begin() {
    let is_ready = fork_page::is_settled() && !local::is_inside() && !state::IS_CONFINED.get();
    if IS_WATCHING.get() && is_ready && state::is_recording() && HEADER.get().is_none() {
        let _errno = os::ErrnoGuard::new();
        thread::begin_in_fresh_child();
        let (_ignore, _files) = (IgnoreProbes::begin(), process::lock_files());
        snapshot::period().map(|_| snapshot::write(false));
        if MAY_START_THREAD.get() && fresh_child::is_fresh() && os::may_spawn() {
            sampling::watch_child();
        }
    }
}

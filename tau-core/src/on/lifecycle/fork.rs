//! Makes a forked child a new context with no inherited lock.
//!
//! The child shares the parent's mapped files, so it forgets them and never writes to them. They
//! stay mapped: a `Context` from before the fork still points at their nodes' fixed parts.

use std::cell::Cell;
use std::mem::{ManuallyDrop, forget};
use std::sync::MutexGuard;

use super::sampling;
use crate::on::recording::counters::reader::CounterReader;
use crate::on::recording::local::{self, IgnoreProbes};
use crate::on::recording::thread::CallsAtFork;
use crate::on::recording::thread_pool;
use crate::on::storage::process::{HEADER, Locked, is_locked_here, lock, lock_files};
use crate::on::storage::state;
use crate::on::system::{clock, os};

/// What the forking thread holds from just before the fork until just after it.
struct Forking {
    process: Locked,
    files: MutexGuard<'static, ()>,
    calls: CallsAtFork,
    ignore: IgnoreProbes,
}

thread_local! {
    static FORKING: Cell<Option<ManuallyDrop<Forking>>> = const { Cell::new(None) };
}

pub fn install_handlers() {
    os::at_fork(prepare, in_parent, in_child);
}

extern "C" fn prepare() {
    // A signal handler that forks may have interrupted a holder of the locks.
    if !local::is_inside() && !is_locked_here() {
        let (calls, ignore, files) = (CallsAtFork::copy(), IgnoreProbes::begin(), lock_files());
        FORKING.set(Some(ManuallyDrop::new(Forking { process: lock(), files, calls, ignore })));
    }
}

extern "C" fn in_parent() {
    // A failed fork has set `errno`, which releasing the lock would put back.
    let _errno = os::ErrnoGuard::new();
    if let Some(Forking { process, files, calls, ignore }) =
        FORKING.take().map(ManuallyDrop::into_inner)
    {
        drop((process, files));
        calls.discard();
        drop(ignore);
    }
}

extern "C" fn in_child() {
    sampling::forget();
    let Some(Forking { mut process, files, calls, ignore }) =
        FORKING.take().map(ManuallyDrop::into_inner)
    else {
        // The locks were not taken before this fork, so the child cannot safely get files of its own.
        // It must not write to its parent's, and so records nothing.
        HEADER.set(None);
        state::stop_recording();
        return forget(IgnoreProbes::begin());
    };
    let now = clock::now();
    process.forget_files(now);
    thread_pool::forget_all(&process);
    CounterReader::close_inherited();
    drop((process, files));
    if state::is_recording() { calls.inherit(ignore, now) } else { drop(ignore) }
}

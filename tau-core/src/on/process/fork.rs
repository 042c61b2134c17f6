//! Makes a forked child a new context with no inherited lock.
//!
//! The child shares the parent's mapped files, so it forgets them and never writes to them. They
//! stay mapped: a `Context` from before the fork still points at their nodes' fixed parts.

use std::cell::Cell;
use std::mem::{ManuallyDrop, forget};
use std::sync::MutexGuard;

use super::problems::Problems;
use super::{HEADER, Locked, is_locked_here, lock, lock_files};
use crate::on::base::{clock, sys};
use crate::on::gauge::Gauge;
use crate::on::record::thread::{self, Legacy, Quiet};

/// What the forking thread holds from just before the fork until just after it.
struct Forking {
    process: Locked,
    files: MutexGuard<'static, ()>,
    legacy: Legacy,
    quiet: Quiet,
}

thread_local! {
    static FORKING: Cell<Option<ManuallyDrop<Forking>>> = const { Cell::new(None) };
}

pub fn install_handlers() {
    sys::at_fork(prepare, in_parent, in_child);
}

extern "C" fn prepare() {
    // A signal handler that forks may have interrupted a holder of the locks.
    if !thread::is_inside() && !is_locked_here() {
        let (legacy, quiet, files) = (Legacy::copy(), Quiet::begin(), lock_files());
        FORKING.set(Some(ManuallyDrop::new(Forking { process: lock(), files, legacy, quiet })));
    }
}

extern "C" fn in_parent() {
    // A failed fork has set `errno`, which releasing the lock would put back.
    let _errno = sys::KeepErrno::new();
    if let Some(Forking { process, files, legacy, quiet }) =
        FORKING.take().map(ManuallyDrop::into_inner)
    {
        drop((process, files));
        legacy.discard();
        drop(quiet);
    }
}

extern "C" fn in_child() {
    crate::on::sampling::forget();
    let Some(Forking { mut process, files, legacy, quiet }) =
        FORKING.take().map(ManuallyDrop::into_inner)
    else {
        // Whatever this child would record, it would record in its parent's file.
        HEADER.set(None);
        super::stop_recording();
        return forget(Quiet::begin());
    };
    let now = clock::now();
    HEADER.set(None);
    (process.store, process.trace) = (None, None);
    process.threads.forget_all();
    Gauge::disown_all();
    process.problems = Problems::new();
    process.began = now;
    drop((process, files));
    if super::is_recording() { legacy.inherit(quiet, now) } else { drop(quiet) }
}

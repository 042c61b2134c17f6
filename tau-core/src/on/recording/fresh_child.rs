//! A forked child that has done no work of its own yet.
//!
//! It records from the start, so that a kill loses nothing. But most children only prepare for `exec`, and some for
//! a namespace that needs a process of one thread. So a fresh child has none of the runtime's threads.

use std::cell::Cell;
use std::time::Duration;

use super::upcalls::UPCALLS;
use crate::on::system::cell::{Flag, Word};
use crate::on::system::{clock, fork_page, os};

/// The tick of the fork, or 0 in any other process.
static FORKED_AT: Word = Word::new(0);
static HAS_MADE_CALLS: Flag = Flag::new();

thread_local!(static IS_KEPT_FRESH: Cell<bool> = const { Cell::new(false) });

pub fn begin(now: u64) {
    FORKED_AT.set(now.max(1));
    HAS_MADE_CALLS.set(false);
}

/// Notes that the runtime's threads have been started.
pub fn end() {
    FORKED_AT.set(0);
}

#[inline]
pub fn is_fresh() -> bool {
    FORKED_AT.get() != 0
}

/// Whether it has lived or run for longer than preparing for `exec` takes.
pub fn has_lasted() -> bool {
    let age = clock::now().saturating_sub(FORKED_AT.get()) as f64 * clock::tick_ns();
    age > 25e7 || age > 1e7 && os::own_cpu_time() > Duration::from_millis(10)
}

/// Whether it has recorded an allocation, a wait or I/O.
pub fn has_made_calls() -> bool {
    HAS_MADE_CALLS.get()
}

pub fn note_call() {
    HAS_MADE_CALLS.set(true);
}

/// Starts the runtime's threads, if this is a fresh child. The calling thread holds neither lock.
#[inline]
pub fn note_work() {
    if is_fresh() && !IS_KEPT_FRESH.get() && fork_page::is_own_memory() {
        UPCALLS.get().inspect(|upcalls| (upcalls.start_threads)());
    }
}

/// Does something that does not count as the child's work.
pub fn keeping_fresh(work: impl FnOnce()) {
    let before = IS_KEPT_FRESH.replace(true);
    work();
    IS_KEPT_FRESH.set(before);
}

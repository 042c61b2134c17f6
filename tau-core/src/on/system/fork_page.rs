//! Tells a process that it is a forked child, even if no fork handler has run.
//!
//! `_Fork` and a bare `clone` run no handlers, and the child would go on writing to the run file that it
//! shares with its parent. So two words are in a page that Linux zeroes in every child, and nothing is
//! recorded without a look at one of them.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32};

use super::os;

/// It is aligned to the largest page size, and so shares its page with nothing.
#[repr(C)]
#[cfg_attr(all(target_os = "linux", target_arch = "x86_64"), repr(align(4096)))]
#[cfg_attr(all(target_os = "linux", not(target_arch = "x86_64")), repr(align(65536)))]
pub struct Page {
    /// All ones once no thread is at a node of the parent's. The inline probe needs it to come first.
    settled: AtomicU32,
    /// One of the constants below.
    process: AtomicU8,
}

/// The process's state is still its parent's.
const INHERITED: u8 = 0;
/// A thread is making that state the process's own.
const ADOPTING: u8 = 1;
const ADOPTED: u8 = 2;
/// It cannot be used, because a thread of the parent's was changing it during the fork.
const UNUSABLE: u8 = 3;

pub static PAGE: Page = Page { settled: AtomicU32::new(0), process: AtomicU8::new(INHERITED) };
/// The process that the state belongs to.
static PID: AtomicU32 = AtomicU32::new(0);
static WATCHING: AtomicBool = AtomicBool::new(false);

/// Begins to watch for forks.
pub fn watch() {
    os::zero_in_children(&PAGE);
    set_adopted(true);
    settle();
    WATCHING.store(true, Release);
}

/// False in a forked child until its first thread has left the parent's call tree.
#[inline(always)]
pub fn is_settled() -> bool {
    mask() != 0
}

/// All ones if [`is_settled`], and otherwise zero. The hot path can fold this into a comparison that
/// it makes anyway.
#[inline(always)]
pub fn mask() -> u32 {
    PAGE.settled.load(Relaxed)
}

pub fn settle() {
    PAGE.settled.store(u32::MAX, Relaxed);
}

/// Whether the files, and all else that threads share, are this process's and not its parent's.
#[inline]
pub fn is_adopted() -> bool {
    PAGE.process.load(Acquire) == ADOPTED || !WATCHING.load(Acquire)
}

/// False in a child of `vfork`, which runs in its parent's memory and must change nothing there.
pub fn is_own_memory() -> bool {
    PID.load(Relaxed) == std::process::id()
}

pub fn set_adopted(is_usable: bool) {
    PID.store(std::process::id(), Relaxed);
    PAGE.process.store(if is_usable { ADOPTED } else { UNUSABLE }, Release);
}

/// Runs `adopt`, which returns whether it succeeded, unless another thread of this process has.
pub fn adopt_once(adopt: impl FnOnce() -> bool) {
    if PAGE.process.compare_exchange(INHERITED, ADOPTING, AcqRel, Acquire).is_ok() {
        set_adopted(adopt());
    }
    while PAGE.process.load(Acquire) == ADOPTING {
        std::thread::yield_now();
    }
}

/// Zeroes the page in a child, for systems that do not.
pub fn zero() {
    PAGE.settled.store(0, Relaxed);
    PAGE.process.store(INHERITED, Release);
}

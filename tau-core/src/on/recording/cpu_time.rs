//! Keeps each thread's total time on a CPU, which tells more work from a longer wait for a CPU.

use std::iter::successors;

use crate::on::storage::process;
use crate::on::system::cell::{Link, Word};
use crate::on::system::os;

/// The account of one recorder.
pub struct CpuTime {
    /// The system's id of its thread, or 0 while it has none.
    thread: Word,
    /// The time of its earlier threads, less this one's clock when it began.
    offset: Word,
    /// The figure in the run file.
    total: &'static Word,
    next: Option<&'static Self>,
}

static LATEST: Link<CpuTime> = Link::none();

/// Brings the totals of all living threads up to date.
pub fn note_all() {
    successors(LATEST.get(), |account| account.next).for_each(CpuTime::note);
}

/// Makes a forked child forget its parent's threads.
pub fn forget_all() {
    LATEST.set(None);
}

impl CpuTime {
    pub(super) fn new(total: &'static Word) -> Option<&'static Self> {
        let arena = &mut process::lock().arena;
        let (thread, offset, next) = (Word::new(0), Word::new(0), LATEST.get());
        let account = arena.keep(Self { thread, offset, total, next })?;
        LATEST.set(Some(account));
        Some(account)
    }

    fn note(&self) {
        let thread = self.thread.get();
        if let Some(time) = (thread != 0).then(|| os::cpu_time_of(thread)).flatten() {
            self.set_clock(thread, time);
        }
    }

    /// Takes a reading of a thread's CPU clock, unless that thread has ended since.
    pub(super) fn set_clock(&self, thread: u64, time: u64) {
        let total = self.offset.get().wrapping_add(time);
        if self.thread.get() == thread && thread != 0 {
            self.total.set(total);
        }
    }

    /// Starts to count the time of a thread whose CPU clock reads `time`.
    pub(super) fn start(&self, thread: u64, time: u64) {
        self.offset.set(self.total.get().wrapping_sub(time));
        self.thread.set(thread);
    }

    pub(super) fn stop(&self) {
        self.note();
        self.thread.set(0);
    }
}

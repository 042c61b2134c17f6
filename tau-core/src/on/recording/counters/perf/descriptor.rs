//! Descriptors of perf events, kept out of the way of a program that knows nothing of them.
//!
//! They are moved to high numbers, and take at most a quarter of what `ulimit -n` allows. A program
//! may still close them and get the same numbers for files of its own, which must then be neither
//! read nor closed. So the kernel's id of the event is checked before closing, and before reading
//! if the program has had the time to open that many files.
#![allow(unsafe_code)]

use std::io;
use std::ops::Range;
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};

use tau_perf::Attr;

use crate::on::recording::counters::syscall;
use crate::on::system::cell::Word;
use crate::on::system::os::ErrnoGuard;

/// No system call that makes a descriptor is quicker than this many nanoseconds.
const QUICKEST_OPEN: f64 = 50.0;

/// A descriptor, or none.
#[derive(Default)]
pub struct Descriptor {
    /// Its number plus one.
    number: Word,
    id: Word,
}

impl Descriptor {
    /// Opens an event for the calling thread, at the lowest free number.
    pub fn open(attr: &Attr, leader: Option<&Self>) -> io::Result<OwnedFd> {
        tau_perf::sys::open(attr, 0, -1, leader.map(Self::just_opened))
    }

    /// Keeps a copy of `event`.
    pub fn keep(&self, event: &OwnedFd) -> io::Result<()> {
        let (id, numbers) = (tau_perf::sys::id_of(event.as_raw_fd())?, numbers());
        // SAFETY: this makes a new descriptor, and touches no other.
        let number =
            unsafe { libc::fcntl(event.as_raw_fd(), libc::F_DUPFD_CLOEXEC, numbers.start) };
        self.number.set((number + 1) as u64);
        self.id.set(id);
        if !numbers.contains(&number) {
            self.close();
            return Err(io::Error::from_raw_os_error(libc::EMFILE));
        }
        Ok(())
    }

    #[inline(always)]
    fn raw(&self) -> i32 {
        self.number.get() as i32 - 1
    }

    fn just_opened(&self) -> BorrowedFd<'_> {
        // SAFETY: it has just been kept, and only this thread closes it.
        unsafe { BorrowedFd::borrow_raw(self.raw()) }
    }

    pub fn is_set(&self) -> bool {
        self.raw() >= 0
    }

    #[inline(always)]
    pub fn has_id(&self, id: u64) -> bool {
        self.id.get() == id
    }

    /// Whether the number still stands for the event.
    pub fn is_ours(&self) -> bool {
        let _errno = ErrnoGuard::new();
        self.is_set() && tau_perf::sys::id_of(self.raw()).is_ok_and(|id| self.has_id(id))
    }

    pub fn enable(&self) -> io::Result<()> {
        tau_perf::sys::set_enabled(self.just_opened(), true)
    }

    /// Fills `words`, and returns whether that worked.
    #[inline(always)]
    pub fn read(&self, words: &[Word]) -> bool {
        let (start, length) = (words.as_ptr().expose_provenance(), size_of_val(words));
        // SAFETY: the kernel writes at most `length` bytes to the words, which are cells.
        self.is_set()
            && unsafe { syscall::call(libc::SYS_read, [self.raw() as usize, start, length]) }
                == length as isize
    }

    pub fn close(&self) {
        if self.is_ours() {
            // SAFETY: the descriptor is ours, and is forgotten below.
            unsafe { libc::close(self.raw()) };
        }
        self.number.set(0);
    }
}

/// The numbers that may be used: the last quarter, or as many from 1024 on, which leaves those
/// that `select` can watch to the program and keeps the kernel's table small.
fn numbers() -> Range<i32> {
    let mut limit = libc::rlimit { rlim_cur: 1024, rlim_max: 0 };
    // SAFETY: the call writes only to `limit`.
    unsafe { libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit) };
    let limit = limit.rlim_cur.min(1 << 30) as i32;
    let first = (limit - limit / 4).min(1024);
    first..first + limit / 4
}

/// For how many nanoseconds a descriptor can be read without checking that it is still ours. A program
/// needs longer than that to close it and then open enough files to reach its number.
pub fn unchecked_ns() -> f64 {
    f64::from(numbers().start) * QUICKEST_OPEN
}

/// The context switches of the calling thread, which needs no event and no permission.
pub fn switches() -> u64 {
    // SAFETY: all zeros is a valid `rusage`, and the call writes only to it.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_THREAD, &mut usage);
        usage
    };
    usage.ru_nvcsw as u64 + usage.ru_nivcsw as u64
}

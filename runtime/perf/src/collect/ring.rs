//! The memory through which the kernel hands over an event's records.
#![allow(unsafe_code)]

use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::sync::atomic::{AtomicU64, Ordering};

use crate::sys;

/// The words `data_head` and `data_tail` of `struct perf_event_mmap_page`.
const HEAD: usize = 128;
const TAIL: usize = 129;

/// A page of control words, then the records. Positions count all the bytes ever written.
pub struct Ring {
    event: OwnedFd,
    start: *mut u64,
    page: usize,
    /// The bytes of records, a power of two.
    size: usize,
}

impl Ring {
    pub fn map(event: OwnedFd, size: usize) -> io::Result<Self> {
        let (page, access) = (sys::page_size(), libc::PROT_READ | libc::PROT_WRITE);
        let size = size.max(page).next_power_of_two();
        let start =
            tau_system::mapping::map(page + size, access, libc::MAP_SHARED, event.as_raw_fd(), 0);
        if start == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        Ok(Self { event, start: start.cast(), page, size })
    }

    pub fn event(&self) -> BorrowedFd<'_> {
        self.event.as_fd()
    }

    fn control(&self, word: usize) -> &AtomicU64 {
        // SAFETY: the word is in the first page, and both sides treat it as an atomic.
        unsafe { AtomicU64::from_ptr(self.start.add(word)) }
    }

    /// The position up to which the kernel has written.
    pub fn head(&self) -> &AtomicU64 {
        self.control(HEAD)
    }

    /// The position up to which records have been consumed.
    pub fn tail(&self) -> u64 {
        self.control(TAIL).load(Ordering::Relaxed)
    }

    /// Lets the kernel overwrite what is before `position`.
    pub fn release(&self, position: u64) {
        self.control(TAIL).store(position, Ordering::Release);
    }

    /// The word at a position between the tail and the head.
    #[inline]
    pub fn word(&self, position: u64) -> u64 {
        let offset = self.page + (position as usize & (self.size - 1));
        // SAFETY: the word is aligned and inside the mapping, and any bytes are a valid number.
        unsafe { self.start.add(offset / 8).read_volatile() }
    }
}

impl Drop for Ring {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours, and no borrow of it outlives `self`.
        unsafe { tau_system::mapping::unmap(self.start.cast(), self.page + self.size) };
    }
}

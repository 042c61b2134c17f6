//! Reads a hardware counter with no system call, by the protocol that `linux/perf_event.h` gives
//! for `struct perf_event_mmap_page`.
#![allow(unsafe_code)]

use std::os::fd::{AsRawFd, OwnedFd};
use std::ptr;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicPtr, AtomicU16, compiler_fence};

use tau_perf::sys::page_size;

use crate::on::recording::counters::change::Change;
use crate::on::system::cell::{HalfWord, Word};

/// The bits of `capabilities`. Kernels before 3.12, which lack the first, mixed the others up.
const BIT0_IS_DEPRECATED: u64 = 1 << 1;
const USER_RDPMC: u64 = 1 << 2;
const USER_TIME: u64 = 1 << 3;
const USER_TIME_SHORT: u64 = 1 << 5;

/// The start of the page, which the kernel changes whenever it moves the event.
#[derive(Default)]
#[repr(C)]
struct Page {
    versions: [u32; 2],
    lock: HalfWord,
    /// The number of the hardware counter plus one, or 0 while the event has none.
    index: HalfWord,
    offset: Word,
    time_enabled: Word,
    time_running: Word,
    capabilities: Word,
    pmc_width: AtomicU16,
    time_shift: AtomicU16,
    time_mult: HalfWord,
    time_offset: Word,
    time_zero: Word,
    size: [u32; 2],
    time_cycles: Word,
    time_mask: Word,
}

impl Page {
    /// The event's totals, unless only the kernel can tell them. Its times are brought up to date
    /// only if `timed`.
    #[inline(always)]
    fn read(
        &self,
        timed: bool,
        counter: impl Fn(u32) -> u64,
        cycles: impl Fn() -> u64,
    ) -> Option<Change> {
        loop {
            let sequence = self.lock.get();
            compiler_fence(SeqCst);
            let (index, capabilities) = (self.index.get(), self.capabilities.get());
            let has = |bits| capabilities & bits == bits;
            let (enabled, running) = (self.time_enabled.get(), self.time_running.get());
            // Without a clock the times are stale, which matters once the event has had to wait.
            if index == 0
                || !has(BIT0_IS_DEPRECATED | USER_RDPMC)
                || !has(USER_TIME) && enabled != running
            {
                return None;
            }
            let unused = 64u32.wrapping_sub(self.pmc_width.load(Relaxed).into());
            let signed = (counter(index - 1) as i64).wrapping_shl(unused).wrapping_shr(unused);
            let count = self.offset.get().wrapping_add_signed(signed);
            let since = match timed && has(USER_TIME) {
                true => self.time_since_update(cycles(), has(USER_TIME_SHORT)),
                false => 0,
            };
            compiler_fence(SeqCst);
            if self.lock.get() == sequence {
                let [enabled, running] = [enabled, running].map(|time| time.wrapping_add(since));
                return Some(Change { count, enabled, running });
            }
        }
    }

    #[inline(always)]
    fn time_since_update(&self, mut cycles: u64, is_short: bool) -> u64 {
        if is_short {
            let base = self.time_cycles.get();
            cycles = base.wrapping_add(cycles.wrapping_sub(base) & self.time_mask.get());
        }
        let scaled = u128::from(cycles) * u128::from(self.time_mult.get());
        let scaled = scaled.wrapping_shr(self.time_shift.load(Relaxed).into());
        self.time_offset.get().wrapping_add(scaled as u64)
    }
}

/// An event's page, or none. Only the thread that the event counts for uses it.
#[derive(Default)]
pub struct Mapping(AtomicPtr<Page>);

impl Mapping {
    /// It fails if the user may lock no more memory.
    pub fn map(&self, event: &OwnedFd) -> bool {
        let (length, file) = (page_size(), event.as_raw_fd());
        // SAFETY: the kernel picks an unused address, so no existing memory is affected.
        let page = unsafe {
            libc::mmap(ptr::null_mut(), length, libc::PROT_READ, libc::MAP_SHARED, file, 0)
        };
        self.0.store(if page == libc::MAP_FAILED { ptr::null_mut() } else { page.cast() }, Relaxed);
        self.is_mapped()
    }

    pub fn is_mapped(&self) -> bool {
        !self.0.load(Relaxed).is_null()
    }

    #[inline(always)]
    pub fn read(&self, timed: bool) -> Option<Change> {
        #[cfg(target_arch = "x86_64")]
        let counter: Option<fn(u32) -> u64> = Some(rdpmc);
        #[cfg(not(target_arch = "x86_64"))]
        let counter: Option<fn(u32) -> u64> = None;
        // SAFETY: the page stays mapped until this thread unmaps it, and is only loaded from.
        unsafe { self.0.load(Relaxed).as_ref() }?.read(timed, counter?, tau_system::cycles::bare)
    }

    pub fn unmap(&self) {
        let page = self.0.load(Relaxed);
        if !page.is_null() {
            self.forget();
            // SAFETY: the page is ours, and no reference to it outlives a read.
            unsafe { libc::munmap(page.cast(), page_size()) };
        }
    }

    /// Forgets the page in a forked child, which does not inherit it.
    pub fn forget_inherited(&self) {
        if self.is_mapped() {
            crate::on::system::os::fill_hole(self.0.load(Relaxed).addr());
            self.forget();
        }
    }

    fn forget(&self) {
        self.0.store(ptr::null_mut(), Relaxed);
    }
}

/// A hardware counter, read after every earlier instruction has finished.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn rdpmc(counter: u32) -> u64 {
    let (low, high): (u32, u32);
    // SAFETY: the page has said that this thread may read this counter. All cores have the same
    // counters, or the page would not be read. So if the event has been moved since, the read gives
    // another's value, which the page's lock then rejects.
    unsafe {
        std::arch::asm!(
            "lfence",
            "rdpmc",
            in("ecx") counter, out("eax") low, out("edx") high,
            options(nostack, preserves_flags),
        );
    }
    u64::from(high) << 32 | u64::from(low)
}

#[cfg(test)]
mod tests;

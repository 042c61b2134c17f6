//! The processor's cycle counter. The runtime times with it, and a reader on the same host reads
//! it to tell how long a running job's timers have been open.
#![allow(unsafe_code)]

/// Whether this architecture has a counter that [`fenced`] and [`bare`] read.
pub const AVAILABLE: bool = cfg!(any(target_arch = "x86_64", target_arch = "aarch64"));

/// The counter, read after every earlier instruction has finished.
#[inline(always)]
pub fn fenced() -> u64 {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: `lfence` is part of SSE2, which every x86-64 processor has, and touches no memory.
    unsafe {
        std::arch::x86_64::_mm_lfence();
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: `isb` is allowed in user space and changes no register or memory.
    unsafe {
        std::arch::asm!("isb", options(nostack, preserves_flags));
    }
    bare()
}

/// The counter, read whenever the processor likes: cheaper, but a stall can be charged to the
/// code that follows it.
#[inline(always)]
pub fn bare() -> u64 {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has `rdtsc`, which touches no memory.
    return unsafe { std::arch::x86_64::_rdtsc() };
    #[cfg(target_arch = "aarch64")]
    // SAFETY: the virtual counter is readable from user space; only `count` is written.
    return unsafe {
        let count: u64;
        std::arch::asm!("mrs {}, cntvct_el0", out(reg) count, options(nostack, preserves_flags));
        count
    };
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    0
}

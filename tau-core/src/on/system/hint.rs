//! Hints for the optimiser.

/// Tells the compiler that the calling branch is rare. Rust 1.88 lacks `std::hint::cold_path`.
#[cold]
#[inline(always)]
pub fn cold_path() {}

/// Starts to load the memory at an address, which need not be mapped.
#[inline(always)]
pub fn prefetch(_address: usize) {
    #[cfg(target_arch = "x86_64")]
    #[allow(unsafe_code)]
    // SAFETY: every x86-64 processor has the instruction, which changes nothing and never faults.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(std::ptr::without_provenance(_address));
    }
}

//! Hints for the optimiser.

/// Tells the compiler that the calling branch is rare. Rust 1.88 lacks `std::hint::cold_path`.
#[cold]
#[inline(always)]
pub fn cold_path() {}

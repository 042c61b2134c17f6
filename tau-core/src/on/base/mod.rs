//! What the runtime is built from. All of its `unsafe` code but the pinning of futures is here.

pub mod cell;
pub mod clock;
pub mod memory;
pub mod place;
pub mod sys;
pub mod table;

/// Tells the compiler that the calling branch is rare. Rust 1.88 lacks `std::hint::cold_path`.
#[cold]
#[inline(always)]
pub fn cold_path() {}

//! Keeps panics from reaching C.

use std::panic::{AssertUnwindSafe, catch_unwind};

/// Runs `work`, and keeps a panic in it from ending the program.
pub fn contained<T: Default>(work: impl FnOnce() -> T) -> T {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_default()
}

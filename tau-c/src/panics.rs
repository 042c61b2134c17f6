//! Keeps panics from reaching C.

use std::panic::{AssertUnwindSafe, catch_unwind};

/// Runs `work`, and returns `None` if it panics. Plain probes cannot panic, and do without this.
pub fn contained<T>(work: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(work)).ok()
}

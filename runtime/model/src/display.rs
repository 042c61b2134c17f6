//! A stand-in for `std::fmt::from_fn`, which Rust 1.88 does not have.

use std::fmt::{self, Display, Formatter};

/// A value that is displayed by calling `write`, so that no string has to be allocated.
pub fn display_with(write: impl Fn(&mut Formatter<'_>) -> fmt::Result) -> impl Display {
    FromFn(write)
}

struct FromFn<F>(F);

impl<F: Fn(&mut Formatter<'_>) -> fmt::Result> Display for FromFn<F> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.0(f)
    }
}

//! The runtime when it is compiled out: the same items as `on`, with nothing in them.

#[cfg(feature = "std")]
pub mod device;
mod handles;
pub mod track;

use core::fmt::{self, Display};

pub use handles::*;

/// Whether the runtime is compiled in.
pub const ENABLED: bool = false;

/// Writes a name that is computed once for each instantiation.
pub type ComputeName = fn(&mut dyn fmt::Write) -> fmt::Result;

#[inline(always)]
pub fn end(_: Token) {}

#[inline(always)]
pub fn carry_future<F>(future: F) -> F {
    future
}

#[inline(always)]
pub fn is_recording() -> bool {
    false
}

#[inline(always)]
pub fn is_tracing() -> bool {
    false
}

#[inline(always)]
pub fn register_thread() {}

#[cfg(feature = "std")]
pub fn apply_flag(flag: &str, _: &str) {
    use std::io::Write;
    let warning = "has no effect: this program was built without tau's feature `enable`";
    let _ = writeln!(std::io::stderr(), "tau: {flag} {warning}");
}

#[inline(always)]
pub fn select(_: &str) {}

#[inline(always)]
pub fn set_node(_: u32) {}

#[inline(always)]
pub fn metadata(_: &str, _: &dyn Display) {}

#[inline(always)]
pub fn dump() {}

#[inline(always)]
pub fn count_allocation(_: usize) {}

pub mod heap {
    #[inline(always)]
    pub fn allocate(_: usize, call: impl FnOnce() -> *mut u8) -> *mut u8 {
        call()
    }

    #[inline(always)]
    pub fn reallocate(_: *mut u8, _: usize, call: impl FnOnce() -> *mut u8) -> *mut u8 {
        call()
    }

    #[inline(always)]
    pub fn free(_: *mut u8) {}
}

//! All that the runtime needs from the operating system, under the same names on each.
//!
//! Only `uname`, `cpu_type` and `watch_heap_holes` use the allocator.
#![allow(unsafe_code)]

use std::fmt::Display;
use std::io;

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod heap_holes;
#[cfg_attr(
    not(all(target_os = "linux", target_env = "gnu", target_arch = "x86_64")),
    path = "no_hidden_threads.rs"
)]
pub mod hidden_threads;
#[cfg_attr(not(all(target_os = "linux", target_env = "gnu")), path = "not_isolated.rs")]
mod isolated;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "macos")]
mod macos;
#[cfg_attr(target_os = "linux", path = "threads/linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "threads/other.rs")]
mod threads;
mod types;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub use heap_holes::*;
pub use isolated::*;
#[cfg(target_os = "linux")]
pub use linux::*;
#[cfg(target_os = "macos")]
pub use macos::*;
pub use threads::*;
pub use types::*;
#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;

#[cfg(not(target_os = "linux"))]
pub fn resident_bytes() -> u64 {
    0
}

#[cfg(not(target_os = "linux"))]
pub fn is_on_signal_stack() -> bool {
    false
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn watch_heap_holes() -> impl FnOnce() {
    || ()
}

/// Puts `errno` back when dropped: a probe may sit between a failed call and its check.
pub struct ErrnoGuard(i32);

impl ErrnoGuard {
    pub fn new() -> Self {
        Self(io::Error::last_os_error().raw_os_error().unwrap_or(0))
    }
}

impl Drop for ErrnoGuard {
    fn drop(&mut self) {
        set_errno(self.0);
    }
}

/// Held around the runtime's work with files. It keeps `errno`, and holds off `pthread_cancel`,
/// which would end the thread in an `open` or `write` of ours, perhaps with a lock held.
pub struct NoCancelGuard {
    cancel_state: i32,
    _errno: ErrnoGuard,
}

impl NoCancelGuard {
    /// The protection lasts until the result is dropped.
    pub fn begin() -> Self {
        Self { _errno: ErrnoGuard::new(), cancel_state: swap_cancel_state(NO_CANCEL) }
    }
}

impl Drop for NoCancelGuard {
    fn drop(&mut self) {
        swap_cancel_state(self.cancel_state);
    }
}

/// Shows an error as its own `Display` does, but without allocating.
pub fn cause(error: &io::Error) -> impl Display {
    tau_model::display_with(move |f| match error.raw_os_error() {
        Some(code) => describe(code, f),
        None => error.kind().fmt(f),
    })
}

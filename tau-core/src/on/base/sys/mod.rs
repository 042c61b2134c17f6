//! All that the runtime needs from the operating system, under the same names on each.
//!
//! Only `uname` and `cpu_type` use the allocator.
#![allow(unsafe_code)]

use std::fmt::Display;
use std::io;

#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "macos")]
mod macos;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(target_os = "linux")]
pub use linux::*;
#[cfg(target_os = "macos")]
pub use macos::*;
#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;

/// Puts `errno` back when dropped: a probe may sit between a failed call and its check.
pub struct KeepErrno(i32);

impl KeepErrno {
    pub fn new() -> Self {
        Self(io::Error::last_os_error().raw_os_error().unwrap_or(0))
    }
}

impl Drop for KeepErrno {
    fn drop(&mut self) {
        set_errno(self.0);
    }
}

/// Held around the runtime's work with files. It keeps `errno`, and holds off `pthread_cancel`,
/// which would end the thread in an `open` or `write` of ours, perhaps with a lock held.
pub struct Undisturbed {
    cancel_state: i32,
    _errno: KeepErrno,
}

impl Undisturbed {
    /// It lasts until the result is dropped.
    pub fn begin() -> Self {
        Self { _errno: KeepErrno::new(), cancel_state: swap_cancel_state(NO_CANCEL) }
    }
}

impl Drop for Undisturbed {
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

/// How far a file system can be trusted with a mapped file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mapping {
    /// Reserved space stays reserved.
    #[cfg_attr(target_os = "macos", expect(dead_code, reason = "APFS copies on write"))]
    Safe,
    /// It copies on write, so a full disk could kill the program despite the reservation.
    Unreserved,
    /// Other hosts would not see the changes, or nothing is known about it.
    Remote,
}

/// A path as the system takes it.
#[derive(Clone, Copy)]
pub struct Native<'a>(&'a [Unit]);

impl<'a> Native<'a> {
    /// Units that come from [`encode`] and end with a zero.
    pub fn new(units: &'a [Unit]) -> Option<Self> {
        units.ends_with(&[0]).then_some(Self(units))
    }

    fn as_ptr(self) -> *const Unit {
        self.0.as_ptr()
    }
}

/// Wakes the runtime before `main` if the environment asks for a recording, so that start-up never
/// happens inside an allocator or a signal handler.
#[used]
// SAFETY: each entry of this section is called as a C function at start-up, and this is one.
#[cfg_attr(target_os = "linux", unsafe(link_section = ".init_array"))]
#[cfg_attr(target_os = "macos", unsafe(link_section = "__DATA,__mod_init_func,mod_init_funcs"))]
#[cfg_attr(windows, unsafe(link_section = ".CRT$XCU"))]
static AT_LOAD: extern "C" fn() = {
    extern "C" fn at_load() {
        #[cfg(windows)]
        note_main_thread();
        crate::on::process::at_load();
    }
    at_load
};

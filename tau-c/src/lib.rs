//! The functions behind `TAU.h`, TAU's subroutines for Fortran, and the hooks of `tau compile` and
//! `-finstrument-functions`.
//!
//! A C or C++ program links this as `libtau_c`, which `tau config` supplies. A Rust program that
//! contains instrumented C names the crate once, and the C timers appear in its own call tree:
//!
//! ```
//! use tau_c as _;
//! ```
//!
//! Its build script finds the header in the folder that `DEP_TAU_C_INCLUDE` names. Depending on
//! this crate compiles the runtime in.
#![cfg(all(any(target_os = "linux", target_os = "macos"), target_endian = "little", not(tau_off)))]

mod contexts;
mod exports;
mod groups;
#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
mod hooks;
mod list;
mod memory;
mod panics;
mod parameters;
mod recording;
mod stack;
mod switches;
mod text;
mod timer;

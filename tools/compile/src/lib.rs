//! `tau compile`, which runs GCC or Clang and adds hooks to what they have optimised.
//!
//! The compiler's driver is told to start `tau` in place of its assembler. That [step](run_step) writes the
//! hooks into the assembly, so they cannot change what is inlined or vectorised. `tau-c` has the hooks.
//!
//! This crate promises no Rust API.
#![cfg(unix)]

mod arguments;
mod assembly;
mod compiler;
mod functions;
mod hooks;
mod refine;
mod step;

pub use compiler::{Build, Flags};
pub use refine::{LeftOut, refine};
pub use step::run_step;

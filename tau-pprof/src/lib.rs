//! The `pprof` command of TAU for Rust.
//!
//! This crate promises no Rust API.

mod classic;
#[cfg(not(feature = "all-inputs"))]
mod plain_input;

#[cfg(not(feature = "all-inputs"))]
use plain_input as input;
#[cfg(feature = "all-inputs")]
use tau_input as input;

pub use classic::{pprof_command, pprof_main};

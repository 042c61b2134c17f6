//! The `pprof` command of TAU for Rust.
//!
//! This crate promises no Rust API.

mod classic;

pub use classic::{pprof_command, pprof_main};

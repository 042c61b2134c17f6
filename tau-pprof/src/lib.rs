//! The `pprof` command of TAU for Rust, and the opening of profiles from every source.
//!
//! This crate promises no Rust API.

mod classic;
mod source;

pub use classic::{pprof_command, pprof_main};
pub use source::open;

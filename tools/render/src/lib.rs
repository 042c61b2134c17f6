//! Writes the answers of `tau-analysis` as text for people.
//!
//! There is one module for each command, with a function `write_text`. This crate promises no Rust
//! API.

mod deadlocks;
mod trace_heading;

pub mod critical_path;
pub mod diff;
pub mod futures;
pub mod imbalance;
pub mod inlining;
pub mod io;
pub mod locks;
pub mod matrix;
pub mod memory;
pub mod report;
pub mod samples;
pub mod scaling;
pub mod slowest;
pub mod stacks;
pub mod top;
pub mod verdict;
pub mod waits;

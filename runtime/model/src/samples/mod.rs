//! The file that holds samples, and the model of the samples once they are read.
//!
//! `tau-perf` takes the samples, and `tau-samples` unwinds and names their stacks.

pub mod file;
mod model;
mod routines;

pub use model::*;
pub use routines::*;

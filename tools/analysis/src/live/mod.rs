//! Looks into running, hung and killed jobs: `tau top`, `tau stacks` and `tau snapshot`.
//!
//! All of it only reads run files, so it needs no help from the program.

mod job;
mod snapshot;

pub mod stacks;
pub mod top;

pub use job::{Interval, Job, Watch};
pub use snapshot::snapshot;

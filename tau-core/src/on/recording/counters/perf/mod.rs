//! Counts perf events for a thread, in groups that are each read at once.

mod descriptor;
mod group;
mod grouping;
mod members;
mod page;

pub use descriptor::{switches, unchecked_ns};
pub use group::Group;
pub use grouping::place;
pub use members::Members;

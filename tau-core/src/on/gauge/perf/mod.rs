//! Counts perf events for a thread, in groups that are each read at once.

mod descriptor;
mod group;
mod grouping;
mod page;

pub use descriptor::{patience_ns, switches};
pub use group::Group;
pub use grouping::{Members, place};

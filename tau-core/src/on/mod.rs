//! The runtime. `docs/architecture.md` explains it; `probe::fast` is the hot path.
//!
//! - `base`: cells, memory, tables, clocks and the operating system.
//! - `probe`: what instrumented code calls.
//! - `record`: one thread's call tree, figures and trace.
//! - `gauge`: one thread's readings of the metrics other than time.
//! - `process`: what all threads share, under one lock.
//! - `output`: the files.
//! - `sampling`: which node each sample belongs to.
//! - `meeting`: the other copies of the runtime in the process.
//!
//! Probes may run in signal handlers, allocators and destructors. So once recording has begun
//! nothing that a probe reaches uses the allocator, and a thread inside the runtime ignores probes.

mod base;
mod gauge;
mod meeting;
mod output;
mod probe;
mod process;
mod record;
mod sampling;

pub use meeting::{dump, metadata, set_node};
pub use probe::context::{Context, Dependency};
pub use probe::fast::{Token, end};
pub use probe::future::carry_future;
pub use probe::timer::Timer;
pub use probe::track;
pub use process::metrics::count_allocation;
pub use process::select;

pub mod plumbing {
    pub use super::base::clock::script_clock;
    pub use super::probe::adapter;
    pub use super::probe::bridge;
    pub use super::probe::site::{ComputeName, Description, Probe, Site, type_name_of};
    pub use crate::api::arguments::split as split_arguments;

    /// Whether the runtime is compiled in.
    pub const ENABLED: bool = true;
}

pub fn apply_flag(_flag: &str, groups: &str) {
    select(groups);
}

//! The runtime. `docs/architecture.md` explains it; `probe::fast` is the hot path.
//!
//! - `base`: cells, memory, tables, clocks and the operating system.
//! - `probe`: what instrumented code calls.
//! - `record`: one thread's call tree, figures and trace.
//! - `process`: what all threads share, under one lock.
//! - `output`: the files.
//!
//! Probes may run in signal handlers, allocators and destructors. So once recording has begun
//! nothing that a probe reaches uses the allocator, and a thread inside the runtime ignores probes.

mod base;
mod output;
mod probe;
mod process;
mod record;

pub use output::finish::dump;
pub use probe::context::{Context, Dependency};
pub use probe::fast::{Token, end};
pub use probe::future::carry_future;
pub use probe::timer::Timer;
pub use probe::track;
pub use process::{metadata, select, select as apply_flag, set_node};

pub mod plumbing {
    pub use super::base::clock::script_clock;
    pub use super::probe::adapter;
    pub use super::probe::bridge;
    pub use super::probe::site::{ComputeName, Description, Probe, Site, type_name_of};

    /// Whether the runtime is compiled in.
    pub const ENABLED: bool = true;
}

//! The run file. Each process has one and updates it in place, and it can be read at any moment.

mod blocks;
mod definitions;
mod devices;
#[cfg(feature = "import")]
mod endings;
#[cfg(feature = "import")]
mod folder;
mod heap;
mod hidden_callers;
#[cfg(feature = "import")]
mod interval;
mod io;
mod latencies;
pub mod latency_layout;
pub mod layout;
pub(crate) mod paths;
mod process;
#[cfg(feature = "import")]
mod reader;
mod rows;
mod sites;
mod time;
mod tree;
mod waits;

#[cfg(feature = "import")]
pub use crate::tracefile::{open_trace, open_trace_in_ticks};
#[cfg(feature = "import")]
pub use endings::{note_death, note_script_time, unrecorded};
#[cfg(feature = "import")]
pub use folder::{RunFolder, find_run, has_sites, list_runs, process_in, run_files, sample_files};
#[cfg(feature = "import")]
pub use interval::Capture;
#[cfg(feature = "import")]
pub use reader::{ProcessReader, RunReader, each_process, open_profile, open_profile_in_ticks};

pub use definitions::{Definitions, Ids};
pub use process::{ProcessFile, losses};
pub use time::TimeScale;

/// The metadata key under which a process names its trace file.
pub const TRACE_FILE_KEY: &str = "Trace File";

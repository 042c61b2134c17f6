//! The data model and file formats shared by the TAU for Rust runtime and its tools.
//!
//! Every input becomes a [`Run`] (what was measured, and where) with either a stream of
//! [`LocationProfile`]s or a [`Trace`]. Every report and exporter starts from those.
//!
//! This crate promises no Rust API: only the files that it reads and writes are stable.

#[cfg(feature = "import")]
mod default_folder;
mod error;
mod lookup;
mod once;
mod profile;
#[cfg(feature = "import")]
mod read_ahead;
mod run;
mod stats;
mod trace;

pub mod cycles;
#[cfg(target_os = "linux")]
pub mod elf;
pub mod groups;
pub mod host;
pub mod input;
pub mod launcher;
pub mod metrics;
pub mod perf;
pub mod ranges;
pub mod runfile;
pub mod samples;
pub mod selection;
pub mod setting;
pub mod text;
pub mod tracefile;

#[cfg(feature = "import")]
pub use default_folder::default_folder;
pub use error::{Error, Result, too_new};
pub use lookup::Lookup;
pub use once::Once;
pub use profile::*;
pub use run::*;
pub use stats::{Histogram, Spread, ValueStats};
pub use trace::*;

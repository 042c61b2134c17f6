//! The data model and file formats shared by the TAU for Rust runtime and its tools.
//!
//! Every input becomes a [`Run`] (what was measured, and where) with either a stream of
//! [`LocationProfile`]s or a [`Trace`]. Every report and exporter starts from those.
//!
//! This crate promises no Rust API: only the files that it reads and writes are stable.

mod device;
mod display;
mod error;
mod latency;
mod lookup;
mod meaning;
mod profile;
mod run;
mod stats;
mod trace;

pub mod call_tree;
pub mod division;
pub mod groups;
pub mod heap;
pub mod input;
pub mod io;
pub mod metrics;
pub mod names;
pub mod openmp;
pub mod packages;
pub mod ranges;
pub mod runfile;
pub mod runtimes;
pub mod samples;
pub mod secrets;
pub mod selection;
pub mod setting;
pub mod sites;
pub mod text;
pub mod tracefile;
pub mod waits;

pub use call_tree::{CallTree, TreeNode};
pub use device::{DeviceStats, DeviceWork, IdleStats, WorkStats};
pub use display::display_with;
pub use error::{Error, Result, too_new};
pub use latency::*;
pub use lookup::Lookup;
pub use meaning::{Paradigm, Role, WaitKind};
pub use profile::*;
pub use run::*;
pub use stats::{Histogram, Spread, ValueStats};
pub use tau_system::launcher::SCRIPT as SCRIPT_KEY;
pub use trace::*;

//! The life of a recording: its start, forks, the runtime's background threads, and the exit.

pub mod exit;
mod facts;
pub mod fork;
mod hints;
pub mod mpi;
#[cfg_attr(not(target_os = "linux"), path = "no_sampling.rs")]
mod sampling;
mod snapshot;
pub mod start;

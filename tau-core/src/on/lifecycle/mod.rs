//! The life of a recording: its start, forks, the runtime's background threads, and the exit.

#[cfg_attr(not(target_os = "linux"), path = "never_alone.rs")]
pub mod alone;
pub mod exit;
mod facts;
pub mod fork;
mod hints;
pub mod looks;
pub mod mpi;
mod own_threads;
#[cfg_attr(not(target_os = "linux"), path = "no_sampling.rs")]
mod sampling;
mod snapshot;
pub mod start;

//! The life of a recording: its start, forks, the runtime's background threads, and the exit.

#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod alone;
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod children;
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod confinement;
pub mod exit;
mod facts;
pub mod fork;
mod hints;
pub mod looks;
pub mod mpi;
#[cfg_attr(
    not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))),
    path = "no_mpi_wrappers.rs"
)]
pub mod mpi_wrappers;
pub mod own_threads;
mod own_time;
pub mod preloaded;
#[cfg_attr(
    not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))),
    path = "no_process_calls.rs"
)]
mod process_calls;
#[cfg_attr(not(target_os = "linux"), path = "no_sampling.rs")]
mod sampling;
mod signs_of_life;
mod snapshot;
pub mod start;
mod warnings;
mod write_out;

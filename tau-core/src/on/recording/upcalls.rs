//! What recording needs from the layers above it. Start-up supplies them.

use tau_system::Once;

use crate::on::storage::process::Process;

pub struct Upcalls {
    /// Gives a forked child files of its own, unless it has them.
    pub open_files: fn(),
    /// Starts the runtime's threads in a forked child, unless it has them.
    pub start_threads: fn(),
    /// Switches the probes to the clock that is now in use.
    pub clock_changed: fn(&mut Process),
}

pub static UPCALLS: Once<Upcalls> = Once::new();

/// Makes a child leave its parent's recording, if the fork handlers could not. It is apart from the
/// others because it is needed before recording starts too.
pub static AFTER_FORK: Once<fn()> = Once::new();

/// Ends the recording, because the program is about to restrict its system calls.
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
pub static BEFORE_CONFINEMENT: Once<fn()> = Once::new();

/// Makes a call of `unshare` or `setns`, for which the runtime's threads may have to end.
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
pub static AROUND_NAMESPACES: Once<Around> = Once::new();
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
type Around = fn(&dyn Fn() -> i32) -> i32;

/// Tells a thread that joins the calling one that it is about to end.
pub static AT_THREAD_END: Once<fn()> = Once::new();

/// Ends the last OpenMP region of a thread that is about to end.
pub static AT_WORKER_END: Once<fn()> = Once::new();

/// Begins to record an OpenMP runtime that was loaded after start-up, when it is about to create a thread.
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
pub static BEFORE_FIRST_WORKER: Once<fn()> = Once::new();

/// If the calling thread is forking, releases the process's lock, and returns a function that takes it again.
pub static WAIT_DURING_FORK: Once<fn() -> Option<Relock>> = Once::new();
type Relock = fn();

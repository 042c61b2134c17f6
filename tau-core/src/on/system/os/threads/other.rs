//! What the thread that takes looks needs to know of threads, on systems other than Linux.

use std::ffi::CStr;
use std::time::Duration;

/// The looks' own cost is not known here, so they keep their usual period.
pub fn own_cpu_time() -> Duration {
    Duration::ZERO
}

pub fn set_apart(_: &CStr, _kept: Option<u32>) {}

/// The looks open no files here, so they need no further thread.
pub fn on_another_thread(body: fn()) -> bool {
    body();
    true
}

pub fn wake_promptly() {}

pub fn cpu_time_of(_thread: u64) -> Option<u64> {
    None
}

pub fn preemptions() -> u64 {
    0
}

pub struct ThreadState;

impl ThreadState {
    pub const fn new() -> Self {
        Self
    }

    pub fn cpu_time(&self) -> Option<u64> {
        None
    }

    pub fn ran_for(&self) -> Option<u64> {
        None
    }

    pub fn was_on_cpu(&self) -> bool {
        false
    }

    /// Whether the thread is neither on a CPU nor waiting for one.
    #[cfg(target_os = "macos")]
    pub fn is_blocked(&self, thread: u64) -> bool {
        let mut count = libc::THREAD_BASIC_INFO_COUNT;
        // SAFETY: zeros are a valid `thread_basic_info`, and `count` is its size. The kernel refuses
        // the port of a thread that has ended.
        unsafe {
            let mut info: libc::thread_basic_info = std::mem::zeroed();
            let (flavor, result) = (libc::THREAD_BASIC_INFO as _, (&raw mut info).cast());
            libc::thread_info(thread as _, flavor, result, &raw mut count) != libc::KERN_SUCCESS
                || info.run_state != libc::TH_STATE_RUNNING
        }
    }

    /// Windows does not say, so all of a thread's time counts as running.
    #[cfg(windows)]
    pub fn is_blocked(&self, _: u64) -> bool {
        false
    }
}

#[cfg(target_os = "macos")]
pub fn thread_id() -> u64 {
    // SAFETY: the argument is the calling thread.
    unsafe { libc::pthread_mach_thread_np(libc::pthread_self()).into() }
}

/// Only whether it is 0 matters here.
#[cfg(windows)]
pub fn thread_id() -> u64 {
    1
}

//! What a thread is blocked on, and where tasks are suspended.

use crate::samples::Frame;
use crate::{RegionId, Releaser, ValueId, WaitKind};

/// The lock, signal or thread that a thread was blocked on at its process's last record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Blocked {
    /// The index of the call's site in [`LocationProfile::sites`](crate::LocationProfile::sites).
    pub site: usize,
    /// What kind of thing it is.
    pub kind: WaitKind,
    /// Its address. For a join this is the other thread's `handle`.
    pub address: u64,
    /// Its name, if it is a static.
    pub object: Option<ValueId>,
    /// The system's id of the thread that holds it. Only the locks of POSIX threads say that.
    pub owner: Option<u64>,
    /// The system's id of the blocked thread.
    pub thread_id: u64,
    /// Its `pthread_t`.
    pub handle: u64,
}

/// The suspensions at one `await` that ended on one thread, and had one waker. Times are in nanoseconds.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct AwaitStats {
    /// The innermost async function that has a timer.
    pub region: RegionId,
    /// The place of the native stack at which the awaited future took the task's waker.
    pub stack: u32,
    /// The line of the `await`, if that stack's frames have been named.
    pub frame: Option<Frame>,
    /// What is awaited, such as `Mutex::lock`, or empty.
    pub awaited: &'static str,
    /// Whether that is a lock, or room in a channel.
    pub is_contention: bool,
    /// Who woke the task. Only `TAU_ASYNC_READY` records that.
    pub waker: Option<Releaser>,
    /// The number of suspensions.
    pub count: u64,
    /// Their total time.
    pub time: f64,
    /// The longest.
    pub longest: f64,
    /// The suspensions that began here, less those that ended here. The sum over a process's threads is the
    /// number of tasks that are suspended.
    pub suspended: i64,
}

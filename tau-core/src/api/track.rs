//! Work that belongs to no thread.

use core::fmt;
#[cfg(feature = "std")]
use std::{ops::Range, time::Instant};

use super::context::Dependency;
use super::timer::Timer;
use crate::imp::track as imp;

/// A timeline for work that no one thread does: a device's, or a request's that starts on one
/// thread and ends on another.
///
/// ```
/// let gpu = tau::Track::new("gpu");
/// let copy = gpu.begin(tau::timer!("copy"));
/// let kernel = gpu.enqueue(tau::timer!("kernel"));
/// let device = std::thread::spawn(move || {
///     let copied = copy.end();
///     kernel.after(copied).begin().end()
/// });
/// device.join().unwrap().met();
/// ```
///
/// Each interval is one call of its timer, under the timers that were open where it was begun or
/// enqueued. Its time is no thread's time. Intervals that overlap go to further lanes of the track,
/// of which there can be 256.
#[derive(Clone, Copy)]
pub struct Track(imp::Track);

impl Track {
    /// The track with this name. Equal names give the same track.
    #[inline]
    pub fn new(name: &str) -> Self {
        Self(imp::Track::new(name))
    }

    /// Begins a call of `timer` now.
    #[inline]
    pub fn begin(self, timer: Timer) -> Interval {
        Interval(self.0.begin(timer.0))
    }

    /// Puts a call of `timer` in the track's queue. The wait is idle time of `TIMER [queued]`.
    #[inline]
    pub fn enqueue(self, timer: Timer) -> Queued {
        Queued(self.0.enqueue(timer.0))
    }

    /// Adds a call of `timer` that is over, and returns its end.
    ///
    /// Report calls in the order in which they ran: a lane cannot go back in time, so an earlier
    /// call takes another one.
    #[cfg(feature = "std")]
    #[inline]
    pub fn record(self, timer: Timer, times: Range<Instant>) -> Dependency {
        Dependency(self.0.record(timer.0, times))
    }
}

/// A call that waits in a [`Track`]'s queue. Dropping it ends the wait, and nothing runs.
#[must_use = "the wait ends when this is dropped"]
pub struct Queued(imp::Queued);

impl Queued {
    /// Marks that the call cannot start before `earlier`.
    #[inline]
    pub fn after(self, earlier: Dependency) -> Self {
        Self(self.0.after(earlier.0))
    }

    /// Leaves the queue and starts to run, now.
    #[inline]
    pub fn begin(self) -> Interval {
        Interval(self.0.begin())
    }

    /// Says afterwards when the call ran, as with [`Track::record`], and returns its end.
    #[cfg(feature = "std")]
    #[inline]
    pub fn ran(self, times: Range<Instant>) -> Dependency {
        Dependency(self.0.ran(times))
    }
}

/// A call that runs on a [`Track`] until it is ended or dropped, on any thread.
#[must_use = "the call ends when this is dropped"]
pub struct Interval(imp::Interval);

impl Interval {
    /// Marks that the rest of the call could not run before `earlier`.
    #[inline]
    pub fn after(self, earlier: Dependency) -> Self {
        Self(self.0.after(earlier.0))
    }

    /// Ends the call now, and returns that point for other work to depend on.
    #[inline]
    pub fn end(self) -> Dependency {
        Dependency(self.0.end())
    }
}

macro_rules! debug_by_name {
    ($($name:ident),*) => {$(
        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(stringify!($name))
            }
        }
    )*};
}

debug_by_name!(Track, Queued, Interval);

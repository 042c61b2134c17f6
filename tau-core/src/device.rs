//! What adapters use for a device, such as a GPU, that reports its work after it has run.
//!
//! The host notes each [`Launch`], and gives it back to the [`Device`] with the work's times. A wait
//! can therefore name the work that it waited for before that has been reported.

use std::ops::Range;
use std::time::Instant;

use crate::api::Timer;
pub use crate::definition::DeviceWork;
use crate::imp::device as imp;

/// Stands for the end of some launched work. It is 0 if there is no trace.
pub type Done = u64;

/// Where and when work was launched. The default is an unknown place.
#[derive(Clone, Copy, Default)]
pub struct Launch(imp::Launch);

impl Launch {
    /// The calling thread's present path, which the work will appear under.
    #[inline]
    pub fn here() -> Self {
        Self(imp::Launch::here())
    }

    /// Marks that this thread sends the work to its device now.
    #[inline]
    #[must_use]
    pub fn sent(self) -> Self {
        Self(self.0.sent())
    }

    /// The end of the work, once that has been [sent](Self::sent).
    #[inline]
    pub fn done(&self) -> Done {
        self.0.done()
    }

    /// The same launch with an end of its own, for a piece of its work that is not the last to end.
    #[inline]
    #[must_use]
    pub fn for_part(self) -> Self {
        Self(self.0.for_part())
    }
}

/// Work that a device has finished.
pub struct Finished<'a> {
    /// The stream that it ran on.
    pub stream: u32,
    /// Its launch.
    pub launch: Launch,
    /// Its name.
    pub timer: Timer,
    /// Its kind.
    pub work: DeviceWork,
    /// What it copied or filled.
    pub bytes: u64,
    /// When it ran.
    pub times: Range<Instant>,
    /// The work that it could not start before.
    pub after: &'a [Done],
}

/// A device, with a track for each of its streams.
pub struct Device(imp::Device);

impl Device {
    /// A device with a name of its own.
    #[inline]
    pub fn new(name: &str) -> Self {
        Self(imp::Device::new(name))
    }

    /// Records work. That of one stream should come in the order in which it ran. This allocates.
    #[inline]
    pub fn record(&mut self, finished: Finished) {
        let Finished { stream, launch, timer, work, bytes, times, after } = finished;
        self.0.record((stream, launch.0), (timer.0, work, bytes), times, after);
    }
}

/// A wait of the calling thread for a device.
#[derive(Clone, Copy)]
pub struct Wait(u64);

impl Wait {
    /// Notes that it begins now. Nothing is recorded until it is ended.
    #[inline]
    pub fn begin() -> Self {
        Self(imp::begin_wait())
    }

    /// Records that the innermost timer has waited until now for all of this work.
    #[inline]
    pub fn end(self, done: &[Done]) {
        imp::end_wait(self.0, done);
    }
}

/// Notes in the profile, and warns at the exit, that this happened `count` times.
#[inline]
pub fn report_lost(text: &str, count: u64) {
    imp::report_lost(text, count);
}

//! Times a future poll by poll. Each poll is a frame on the thread that makes it; the call is
//! counted where it is first polled, and its length is noted where it ends.
//!
//! The calls of an automatic site may be only counted, as a plain function's are, until one is suspended.
#![allow(unsafe_code)]

use std::cell::UnsafeCell;
use std::panic::RefUnwindSafe;
use std::pin::Pin;
use std::task::{self, Poll};

use super::awaits::{self, Between};
use super::context::Context;
use super::probe::Probe;
use super::table;
use crate::on::probes::bypass::Bypass;
use crate::on::probes::context::{Launch, TaskFrame};
use crate::on::probes::mode::{self, mode};
use crate::on::probes::resumable::PollEnd;
use crate::on::probes::site::Describe;
use crate::on::recording::counted::COUNTED_TOKEN;
use crate::on::recording::latency::Progress;
use crate::on::recording::local;
use crate::on::storage::region::{Region, Token};
use crate::on::system::settings;

/// A timed future.
pub struct Timed<F> {
    /// The cell ends the compiler's search for interior mutability here. Without it, 26 nested
    /// async functions overflow the recursion limit.
    future: UnsafeCell<F>,
    call: Call,
    between: Between,
}

// SAFETY: the cell is reached only through `&mut self`, so sharing this shares nothing.
unsafe impl<F: Sync> Sync for Timed<F> {}
impl<F: RefUnwindSafe> RefUnwindSafe for Timed<F> {}

impl Probe {
    #[inline(always)]
    pub fn future<F>(self, future: F) -> Timed<F> {
        let call = if self.is_selected() { Call::New(self.describe) } else { Call::Untimed };
        Timed { future: UnsafeCell::new(future), call, between: Between::default() }
    }
}

impl<F: Future> Future for Timed<F> {
    type Output = F::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, context: &mut task::Context<'_>) -> Poll<F::Output> {
        // SAFETY: the future is pinned structurally: it is never moved out, this type has no `Drop`
        // of its own, and it is `Unpin` only if the future is.
        let (future, call, between) = unsafe {
            let Self { future, call, between } = self.get_unchecked_mut();
            (Pin::new_unchecked(future.get_mut()), call, between)
        };
        let frame = call.begin_poll();
        match frame.call.watches_waker() {
            Some(region) => frame.around(|| between.poll(region, future, context.waker())),
            None => frame.around(|| future.poll(context)),
        }
    }
}

/// A future that is polled under the timers that launched it.
struct Carried<F> {
    future: F,
    launch: Launch,
    call: Call,
}

pub fn carry_future<F: Future>(future: F) -> impl Future<Output = F::Output> {
    Carried { future, launch: Context::current().0, call: Call::Untimed }
}

impl<F: Future> Future for Carried<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, context: &mut task::Context<'_>) -> Poll<F::Output> {
        // SAFETY: the future is pinned structurally, for the same reasons as in `Timed`.
        let (future, launch, call) = unsafe {
            let Self { future, launch, call } = self.get_unchecked_mut();
            (Pin::new_unchecked(future), launch, call)
        };
        let frame = match *call {
            Call::Begun { region, progress } => {
                table::resume_task(launch, Some(region), progress.so_far)
            }
            _ if launch.is_recorded() => table::begin_task(launch, true),
            _ => TaskFrame::default(),
        };
        if frame.token != 0 && !matches!(call, Call::Begun { .. }) {
            call.adopt();
        }
        let mut poll = CarriedPoll { call, frame, end: PollEnd::Cancelled };
        let result = future.poll(context);
        poll.end = if result.is_ready() { PollEnd::Ready } else { PollEnd::Pending };
        result
    }
}

/// One poll of a carried future, which ends when this is dropped.
struct CarriedPoll<'a> {
    call: &'a mut Call,
    frame: TaskFrame,
    end: PollEnd,
}

impl Drop for CarriedPoll<'_> {
    fn drop(&mut self) {
        if self.frame.token != 0 {
            self.call.end_poll(&mut self.frame, self.end);
        } else if self.frame.is_open() {
            table::end_task(&mut self.frame);
        }
    }
}

/// What is known of a call between its polls.
enum Call {
    Untimed,
    New(Describe),
    /// It has been polled. The region is the primary's.
    Begun {
        region: &'static Region,
        progress: Progress,
    },
}

/// One poll of a timed future. Dropping it, as a panic does, cancels the call.
struct TimedPoll<'a> {
    call: &'a mut Call,
    token: Token,
}

impl Call {
    #[inline]
    fn begin_poll(&mut self) -> TimedPoll<'_> {
        let token = match self {
            Self::Untimed => 0,
            Self::Begun { region, progress } => {
                local::call(mode().resume, *region).unwrap_or_else(|| resume(region, progress))
            }
            Self::New(_) => self.begin(),
        };
        TimedPoll { call: self, token }
    }

    /// Returns its timer if its awaits or the time for which it is ready are to be recorded.
    #[inline]
    fn watches_waker(&self) -> Option<&'static Region> {
        let Self::Begun { region, .. } = *self else { return None };
        (awaits::are_watched() || settings::if_read()?.async_ready).then_some(region)
    }

    fn begin(&mut self) -> Token {
        let Self::New(describe) = *self else { return 0 };
        let site = describe().site;
        if !site.info.automatic.get() && !site.info.polled.get() {
            site.info.polled.set(true);
        }
        let token = site.begin(describe);
        if token == 0 || token & COUNTED_TOKEN != 0 {
            *self = Self::Untimed
        } else {
            self.adopt()
        }
        token
    }

    /// Makes this the call that the thread has just begun.
    fn adopt(&mut self) {
        let mut progress = Progress::default();
        let region = table::adopt_call(&mut progress);
        *self = region.map_or(Self::Untimed, |region| Self::Begun { region, progress });
    }

    #[inline]
    fn suspend(&mut self, token: Token) {
        let Self::Begun { region, progress } = self else { return };
        if !region.site.polled.get() {
            region.site.polled.set(true);
        }
        match local::call(mode().suspend, token) {
            Some(span) => progress.so_far += span,
            None => self.end_plain_poll(token, PollEnd::Pending),
        }
    }

    /// Ends the first poll of a call that was only counted. Its later polls are timed.
    #[cold]
    fn suspend_counted(&mut self, token: Token) {
        let mut progress = Progress::default();
        let region = table::adopt_counted_call(token, &mut progress);
        *self = region.map_or(Self::Untimed, |region| Self::Begun { region, progress });
        mode::end(token);
    }

    fn end_poll(&mut self, frame: &mut TaskFrame, end: PollEnd) {
        let Self::Begun { progress, .. } = self else { return };
        table::end_poll(frame, end, progress);
        if end != PollEnd::Pending {
            // Dropping the old state would cancel the call.
            std::mem::forget(std::mem::replace(self, Self::Untimed));
        }
    }

    /// Ends a poll that ran on the thread's own path.
    fn end_plain_poll(&mut self, token: Token, end: PollEnd) {
        if token & COUNTED_TOKEN != 0 {
            return mode::end(token);
        }
        self.end_poll(&mut TaskFrame { token, ..TaskFrame::default() }, end);
    }
}

#[inline(never)]
fn resume(region: &'static Region, progress: &Progress) -> Token {
    table::resume(Some(region), progress.so_far)
}

impl TimedPoll<'_> {
    #[inline(always)]
    fn around<T>(mut self, poll: impl FnOnce() -> Poll<T>) -> Poll<T> {
        let result = match Bypass::taken() {
            Some(bypass) => bypass.value(),
            None => poll(),
        };
        match std::mem::take(&mut self.token) {
            0 => {}
            token if result.is_ready() => self.call.end_plain_poll(token, PollEnd::Ready),
            token if token & COUNTED_TOKEN != 0 => self.call.suspend_counted(token),
            token => self.call.suspend(token),
        }
        result
    }
}

impl Drop for TimedPoll<'_> {
    #[inline]
    fn drop(&mut self) {
        if self.token != 0 {
            self.call.end_plain_poll(self.token, PollEnd::Cancelled);
        }
    }
}

impl Drop for Call {
    #[inline]
    fn drop(&mut self) {
        if let Self::Begun { region, progress } = self
            && let token @ 1.. = resume(region, progress)
        {
            self.end_plain_poll(token, PollEnd::Cancelled);
        }
    }
}

//! Times a future poll by poll. Each poll is a frame on the thread that makes it; the call is
//! counted where it is first polled, and its length is noted where it ends.
#![allow(unsafe_code)]

use std::cell::UnsafeCell;
use std::panic::RefUnwindSafe;
use std::pin::Pin;
use std::task::{self, Poll};

use tau_model::PollOutcome;

use super::context::{Context, Task};
use super::fast::Token;
use super::mode::mode;
use super::ready::{self, Watch};
use super::site::{Describe, Probe};
use super::slow;
use crate::on::base::clock;
use crate::on::process::region::Region;
use crate::on::process::settings;
use crate::on::record::detour::Detour;
use crate::on::record::node::Span;
use crate::on::record::recorder::Opening;
use crate::on::record::thread::{self, Inside};

/// A timed future.
pub struct Timed<F> {
    /// The cell ends the compiler's search for interior mutability here. Without it, 26 nested
    /// async functions overflow the recursion limit.
    future: UnsafeCell<F>,
    call: Call,
    watch: Option<Box<Watch>>,
}

// SAFETY: the cell is reached only through `&mut self`, so sharing this shares nothing.
unsafe impl<F: Sync> Sync for Timed<F> {}
impl<F: RefUnwindSafe> RefUnwindSafe for Timed<F> {}

impl<F> Timed<F> {
    #[inline(always)]
    pub fn at(probe: Probe, future: F) -> Self {
        let call = if probe.is_selected() { Call::New(probe.describe) } else { Call::Untimed };
        Self { future: UnsafeCell::new(future), call, watch: None }
    }
}

impl<F: Future> Future for Timed<F> {
    type Output = F::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, context: &mut task::Context<'_>) -> Poll<F::Output> {
        // SAFETY: the future is pinned structurally: it is never moved out, this type has no `Drop`
        // of its own, and it is `Unpin` only if the future is.
        let (future, call, watch) = unsafe {
            let Self { future, call, watch } = self.get_unchecked_mut();
            (Pin::new_unchecked(future.get_mut()), call, watch)
        };
        let frame = call.begin_poll();
        match frame.call.watched() {
            Some(region) => frame.around(|| ready::poll(watch, region, future, context.waker())),
            None => frame.around(|| future.poll(context)),
        }
    }
}

/// A future that is polled under the timers that launched it.
struct Carried<F> {
    future: F,
    launcher: Context,
    call: Call,
}

pub fn carry_future<F: Future>(future: F) -> impl Future<Output = F::Output> {
    let launcher = Context::current();
    Carried { future, launcher, call: Call::Untimed }
}

impl<F: Future> Future for Carried<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, context: &mut task::Context<'_>) -> Poll<F::Output> {
        // SAFETY: the future is pinned structurally, for the same reasons as in `Timed`.
        let (future, launcher, call) = unsafe {
            let Self { future, launcher, call } = self.get_unchecked_mut();
            (Pin::new_unchecked(future), launcher, call)
        };
        let task = match *call {
            Call::Begun { region, so_far, .. } => launcher.open(region, Opening::Poll(so_far)),
            _ => launcher.task().and_then(|task| launcher.open(task, Opening::Call)),
        };
        let Some(task) = task.filter(|task| task.token != 0) else { return future.poll(context) };
        if !matches!(call, Call::Begun { .. }) {
            call.note_beginning();
        }
        let mut frame = TaskFrame { call, task, outcome: PollOutcome::Cancelled };
        let result = future.poll(context);
        frame.outcome =
            if result.is_ready() { PollOutcome::Ready } else { |_| PollOutcome::Pending };
        result
    }
}

/// One poll of a carried future, which ends when this is dropped.
struct TaskFrame<'a> {
    call: &'a mut Call,
    task: Task,
    outcome: fn(u64) -> PollOutcome,
}

impl Drop for TaskFrame<'_> {
    fn drop(&mut self) {
        let token = std::mem::take(&mut self.task.token);
        self.call.end_poll(token, self.outcome, self.task.detour.take());
    }
}

/// What is known of a call between its polls.
enum Call {
    Untimed,
    New(Describe),
    Begun { region: &'static Region, first_polled: u64, so_far: Span },
}

/// One poll's frame. Dropping it, as a panic does, cancels the call.
struct Frame<'a> {
    call: &'a mut Call,
    token: Token,
}

impl Call {
    #[inline]
    fn begin_poll(&mut self) -> Frame<'_> {
        let token = match *self {
            Self::Untimed => 0,
            Self::Begun { region, so_far, .. } => {
                thread::call(mode().resume, region).or_else(|| resume(region, so_far)).unwrap_or(0)
            }
            _ => self.begin(),
        };
        Frame { call: self, token }
    }

    /// Its timer, if its ready time is to be measured.
    #[inline]
    fn watched(&self) -> Option<&'static Region> {
        let Self::Begun { region, .. } = *self else { return None };
        settings::if_read()?.async_ready.then_some(region)
    }

    fn begin(&mut self) -> Token {
        let Self::New(describe) = *self else { return 0 };
        let site = describe().site;
        if !site.polled.get() {
            site.polled.set(true);
        }
        let token = site.begin(describe);
        if token == 0 {
            *self = Self::Untimed
        } else {
            self.note_beginning()
        }
        token
    }

    /// Makes this the call that the thread has just begun.
    fn note_beginning(&mut self) {
        let node = thread::top();
        *self = Self::Begun {
            region: node.region(),
            first_polled: node.start.get(),
            so_far: Span::ZERO,
        };
    }

    /// Ends the poll that `token` stands for, and at the same instant the detour that it was on.
    /// `outcome` takes the time since the first poll.
    fn end_poll(&mut self, token: Token, outcome: fn(u64) -> PollOutcome, detour: Option<Detour>) {
        let Self::Begun { first_polled, so_far, .. } = self else { return };
        let (recorder, now) = (Inside::enter(), clock::now());
        let outcome = outcome(now.saturating_sub(*first_polled));
        if let Some(recorder) = recorder {
            if slow::unwind_to(&recorder, token, now) {
                *so_far += recorder.end_poll(now, outcome, *so_far);
            }
            if let Some(detour) = detour {
                recorder.end_detour(detour, now);
            }
        }
        if outcome != PollOutcome::Pending {
            // Dropping the old state would cancel the call.
            std::mem::forget(std::mem::replace(self, Self::Untimed));
        }
    }
}

fn resume(region: &'static Region, so_far: Span) -> Option<Token> {
    Inside::enter()?.open_region(region, clock::now(), Opening::Poll(so_far))
}

impl Frame<'_> {
    #[inline(always)]
    fn around<T>(mut self, poll: impl FnOnce() -> Poll<T>) -> Poll<T> {
        let result = poll();
        match std::mem::take(&mut self.token) {
            0 => {}
            token if result.is_ready() => self.call.end_poll(token, PollOutcome::Ready, None),
            token => match (thread::call(mode().suspend, token), &mut *self.call) {
                (Some(span), Call::Begun { so_far, .. }) => *so_far += span,
                (_, call) => call.end_poll(token, |_| PollOutcome::Pending, None),
            },
        }
        result
    }
}

impl Drop for Frame<'_> {
    #[inline]
    fn drop(&mut self) {
        if self.token != 0 {
            self.call.end_poll(self.token, PollOutcome::Cancelled, None);
        }
    }
}

impl Drop for Call {
    #[inline]
    fn drop(&mut self) {
        if let Self::Begun { region, so_far, .. } = *self
            && let Some(token) = resume(region, so_far)
        {
            self.end_poll(token, PollOutcome::Cancelled, None);
        }
    }
}

//! Finds the `await` at which a timed future is suspended.
//!
//! A future that cannot go on clones the task's waker, to be woken later. So the native stack of the last
//! clone in a poll is noted.

use std::cell::Cell;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use super::ready::{self, ReadyTime};
use crate::on::recording::awaits::Await;
use crate::on::recording::local;
use crate::on::recording::thread::{self, RecorderGuard};
use crate::on::storage::region::Region;
use crate::on::storage::state;
use crate::on::system::wakers::{self, Observer};
use crate::on::system::{clock, os, settings};

/// What a call keeps between its polls.
#[derive(Default)]
pub struct Between {
    /// The `await` at which it is suspended, unless `since` is 0.
    at: Await,
    since: u64,
    ready: Option<Box<ReadyTime>>,
}

/// Whether this copy of the runtime records awaits.
#[inline]
pub fn are_watched() -> bool {
    state::WATCHES_AWAITS.get()
}

thread_local! {
    /// The place of the stack that has last cloned a waker in the innermost poll, 0, or one of the values below.
    static CLONED_AT: Cell<u32> = const { Cell::new(NO_POLL) };
}
const NO_POLL: u32 = u32::MAX;
/// A timed callee has been suspended. Only the innermost timed function is charged.
const IN_CALLEE: u32 = u32::MAX - 1;

/// One poll. It holds what [`CLONED_AT`] is to be afterwards.
struct Polling(u32);

impl Observer for Polling {
    #[inline]
    fn on_clone() {
        if CLONED_AT.get() != NO_POLL
            && let Some(recorder) = thread::recorder().filter(|_| local::top().is_real())
        {
            CLONED_AT.set(recorder.native_stack().place());
        }
    }
}

impl Drop for Polling {
    #[inline]
    fn drop(&mut self) {
        CLONED_AT.set(self.0);
    }
}

impl Between {
    /// Makes one poll of a call of `region`.
    #[inline(never)]
    pub fn poll<F: Future>(
        &mut self,
        region: &'static Region,
        mut future: Pin<&mut F>,
        task: &Waker,
    ) -> Poll<F::Output> {
        self.resume();
        let (mut polling, mut stack) = (Polling(CLONED_AT.replace(NO_POLL)), IN_CALLEE);
        let mut poll = |waker: &Waker| {
            if are_watched() {
                wakers::observe::<Polling>(waker);
                CLONED_AT.set(0);
            }
            let result = future.as_mut().poll(&mut Context::from_waker(waker));
            stack = CLONED_AT.replace(NO_POLL);
            result
        };
        let result = match settings::get().async_ready {
            true => ready::poll(&mut self.ready, region, task, poll),
            false => poll(task),
        };
        if result.is_pending() && stack != NO_POLL {
            self.suspend(region, stack);
            if polling.0 != NO_POLL {
                polling.0 = IN_CALLEE;
            }
        }
        result
    }

    fn suspend(&mut self, region: &Region, stack: u32) {
        if stack == IN_CALLEE {
            self.at = Await::default();
        } else if let Some(recorder) = RecorderGuard::enter() {
            // A future that is polled again while it waits finds its waker in place, and need not clone it.
            let stack = if stack == 0 { self.at.stack } else { stack };
            (self.at, self.since) = (Await { timer: region.id, stack }, clock::rough());
            recorder.suspended_at(self.at);
        }
    }

    #[inline]
    fn resume(&mut self) {
        if self.since != 0 {
            self.end_suspension();
        }
    }

    fn end_suspension(&mut self) {
        let (_errno, since) = (os::ErrnoGuard::new(), std::mem::take(&mut self.since));
        let waker = self.ready.as_ref().map_or(0, |ready| ready.woken_by());
        if let Some(recorder) = RecorderGuard::enter() {
            recorder.resumed_from(self.at, clock::rough().saturating_sub(since), waker);
        }
    }
}

impl Drop for Between {
    #[inline]
    fn drop(&mut self) {
        self.resume();
    }
}

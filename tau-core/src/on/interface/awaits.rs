//! Finds the `await` at which a timed future is suspended.
//!
//! A future that cannot go on clones the task's waker, to be woken later. So a poll is lent a waker that notes
//! the native stack when it is cloned. The clone is of the task's own waker, and nothing is allocated.
#![allow(unsafe_code)]

use std::mem::ManuallyDrop;
use std::pin::Pin;
use std::ptr;
use std::task::{Context, Poll, RawWaker, RawWakerVTable, Waker};

use super::ready::{self, ReadyTime};
use crate::on::recording::awaits::Await;
use crate::on::recording::local;
use crate::on::recording::thread::{self, RecorderGuard};
use crate::on::storage::region::Region;
use crate::on::storage::state;
use crate::on::system::cell::HalfWord;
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

/// What the waker that a poll gets points to.
struct Lent<'a> {
    task: &'a Waker,
    /// The place of the stack that last cloned it, or 0.
    cloned_at: HalfWord,
}

static VTABLE: RawWakerVTable = RawWakerVTable::new(clone, wake, wake, |_| ());

/// # Safety
/// `lent` is the data of a waker with [`VTABLE`].
unsafe fn clone(lent: *const ()) -> RawWaker {
    // SAFETY: such a waker is only borrowed during the poll, which its `Lent` outlives.
    let lent = unsafe { &*lent.cast::<Lent>() };
    if let Some(recorder) = thread::recorder().filter(|_| local::top().is_real()) {
        lent.cloned_at.set(recorder.native_stack().place());
    }
    let own = ManuallyDrop::new(lent.task.clone());
    RawWaker::new(own.data(), own.vtable())
}

/// # Safety
/// As for [`clone`].
unsafe fn wake(lent: *const ()) {
    // SAFETY: as above.
    unsafe { &*lent.cast::<Lent>() }.task.wake_by_ref();
}

/// The waker that a caller's poll has wrapped, so that only the innermost timed function is charged.
fn unwrapped(waker: &Waker) -> &Waker {
    match ptr::eq(waker.vtable(), &VTABLE) {
        // SAFETY: only `poll` makes wakers with this table, and their `Lent` outlives them.
        true => unsafe { (*waker.data().cast::<Lent>()).task },
        false => waker,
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
        let mut stack = 0;
        let mut poll = |task: &Waker| {
            if !are_watched() {
                return future.as_mut().poll(&mut Context::from_waker(task));
            }
            let lent = Lent { task, cloned_at: HalfWord::new(0) };
            // SAFETY: the functions of the table keep the contract, and the waker does not outlive `lent`.
            let waker =
                ManuallyDrop::new(unsafe { Waker::new(ptr::from_ref(&lent).cast(), &VTABLE) });
            let result = future.as_mut().poll(&mut Context::from_waker(&waker));
            stack = lent.cloned_at.get();
            result
        };
        let result = match settings::get().async_ready {
            true => ready::poll(&mut self.ready, region, unwrapped(task), poll),
            false => poll(unwrapped(task)),
        };
        if stack != 0 && result.is_pending() {
            self.suspend(region, stack);
        }
        result
    }

    fn suspend(&mut self, region: &Region, stack: u32) {
        if let Some(recorder) = RecorderGuard::enter() {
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

//! A call that several threads can enter and leave, such as a span of the `tracing` crate.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU8, AtomicU64};

use super::timer::Timer;
use super::{forwarding, table};
use crate::on::probes::mode::{self, mode};
use crate::on::recording::counted::COUNTED_TOKEN;
use crate::on::recording::local;
use crate::on::recording::node::Span;
use crate::on::storage::region::Region;
use crate::on::system::cell::{Flag, HalfWord, Link};

/// One call that is entered any number of times, on any threads, even at once. It is counted where
/// it is first entered, and its length is noted where it is finished.
#[derive(Default)]
pub struct SharedCall {
    region: Link<Region>,
    /// The token that its first frame got.
    token: HalfWord,
    state: AtomicU8,
    /// Whether it was ended early, because an outer timer was stopped.
    cut_short: Flag,
    inclusive: AtomicU64,
    exclusive: AtomicU64,
}

const NEW: u8 = 0;
const BEGINNING: u8 = 1;
const TIMED: u8 = 2;
const COUNTED: u8 = 3;
const UNRECORDED: u8 = 4;

impl SharedCall {
    /// Makes this a call of `timer` that has not begun.
    #[inline]
    pub fn reset(&self, timer: Timer) {
        self.region.set(timer.selected());
        self.cut_short.set(false);
        self.inclusive.store(0, Relaxed);
        self.exclusive.store(0, Relaxed);
        self.state.store(NEW, Release);
    }

    /// Opens a frame of the call on this thread.
    #[inline]
    pub fn enter(&self) {
        let Some(region) = self.region.get() else { return };
        while self.state.load(Acquire) != TIMED {
            match self.state.compare_exchange(NEW, BEGINNING, AcqRel, Acquire) {
                Ok(_) => {
                    self.token.set((mode().start)(region));
                    let state = match self.token.get() {
                        0 => UNRECORDED,
                        token if token & COUNTED_TOKEN != 0 => COUNTED,
                        _ => TIMED,
                    };
                    return self.state.store(state, Release);
                }
                // Another thread is finding out whether the timer is throttled.
                Err(BEGINNING) => std::thread::yield_now(),
                Err(TIMED) => break,
                Err(COUNTED) => {
                    table::resume_counted(forwarding::handle_of(region));
                    return;
                }
                Err(_) => return,
            }
        }
        if local::call(mode().resume, region).is_none() {
            table::resume(forwarding::handle_of(region), self.so_far());
        }
    }

    /// Closes this thread's frame of the call.
    #[inline]
    pub fn exit(&self) {
        if self.state.load(Acquire) == COUNTED {
            return mode::end(self.token.get());
        }
        let Some(token) = self.timed().map(|_| self.token.get()) else { return };
        let span = local::call(mode().pause, token).unwrap_or_else(|| {
            let mut span = Span::ZERO;
            if !table::pause(token, &mut span) {
                self.cut_short.set(true);
            }
            span
        });
        self.inclusive.fetch_add(span.inclusive, Relaxed);
        self.exclusive.fetch_add(span.exclusive, Relaxed);
    }

    /// Ends the call. No thread may be in it.
    #[inline]
    pub fn finish(&self) {
        if let Some(region) = self.timed().filter(|_| !self.cut_short.get()) {
            table::finish(forwarding::handle_of(region), self.so_far());
        }
    }

    #[inline]
    fn timed(&self) -> Option<&'static Region> {
        self.region.get().filter(|_| self.state.load(Acquire) == TIMED)
    }

    #[inline]
    fn so_far(&self) -> Span {
        Span { inclusive: self.inclusive.load(Relaxed), exclusive: self.exclusive.load(Relaxed) }
    }
}

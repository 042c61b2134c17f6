//! A call that several threads can enter and leave, such as a span of the `tracing` crate.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU8, AtomicU64};

use tau_model::runfile::latency_layout::slow_call::MOST_CALLEES;
use tau_model::secrets::hide;

use super::timer::Timer;
use super::{forwarding, table};
use crate::on::probes::mode::{self, mode};
use crate::on::probes::resumable::CUT_SHORT;
use crate::on::recording::callees::Callees;
use crate::on::recording::counted::COUNTED_TOKEN;
use crate::on::recording::latency::Progress;
use crate::on::recording::local;
use crate::on::recording::node::{Node, Span};
use crate::on::storage::region::{Region, Token};
use crate::on::system::cell::{Flag, HalfWord, Link, Word};

/// One call that is entered any number of times, on any threads, even at once. It is counted where
/// it is first entered, and its length is noted where it is finished.
#[derive(Default)]
#[repr(C)]
pub struct SharedCall {
    region: Link<Region>,
    /// The token that its first frame got.
    token: HalfWord,
    state: AtomicU8,
    /// Whether it was ended early, because an outer timer was stopped.
    cut_short: Flag,
    /// Whether `callees` are this call's. Most calls never need them.
    has_callees: Flag,
    inclusive: AtomicU64,
    exclusive: AtomicU64,
    /// The node of its first frame, when that was opened, and when its latest was closed.
    first: Link<Node>,
    began: Word,
    left: Word,
    callees: [Word; 2 * MOST_CALLEES],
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
        self.has_callees.set(false);
        self.left.set(0);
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
                        _ => {
                            let mut progress = Progress::default();
                            table::adopt_call(&mut progress);
                            self.began.set(progress.began);
                            self.first.set(progress.first);
                            TIMED
                        }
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
        let start = local::top().start.get();
        let paused = local::call(mode().pause, token);
        let (span, left) =
            paused.map_or_else(|| self.pause(token), |it| (it, start.wrapping_add(it.inclusive)));
        self.inclusive.fetch_add(span.inclusive, Relaxed);
        self.exclusive.fetch_add(span.exclusive, Relaxed);
        self.left.set(self.left.get().max(left));
    }

    /// Closes a frame on the slow path, and returns its time and its end. Of two threads that do so at
    /// once, the callees of one may be left out.
    #[cold]
    fn pause(&self, token: Token) -> (Span, u64) {
        let (mut span, mut callees) = (Span::ZERO, self.callees());
        let left = table::pause(token, &mut span, &mut callees);
        if left == CUT_SHORT {
            self.cut_short.set(true);
        }
        self.callees.iter().zip(callees.0.as_flattened()).for_each(|(to, &word)| to.set(word));
        self.has_callees.set(true);
        (span, left)
    }

    /// Ends the call. No thread may be in it. `fields` is called only if it is kept as a slow one.
    #[inline]
    pub fn finish<F: IntoIterator<Item = (&'static str, impl AsRef<str>)>>(
        &self,
        fields: impl FnOnce() -> F,
    ) {
        if let Some(region) = self.timed().filter(|_| !self.cut_short.get()) {
            let (began, first) = (self.began.get(), self.first.get());
            let call =
                &mut Progress { began, so_far: self.so_far(), first, callees: self.callees() };
            if let Some(slot) = table::finish(forwarding::handle_of(region), call, self.left.get())
            {
                table::keep_fields(slot, as_text(fields()).as_str().into());
            }
        }
    }

    #[inline]
    fn callees(&self) -> Callees {
        let mut callees = Callees::default();
        if self.has_callees.get() {
            let words = callees.0.as_flattened_mut().iter_mut();
            words.zip(&self.callees).for_each(|(to, word)| *to = word.get());
        }
        callees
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

/// Fields as the run file holds them, without their secrets.
#[cold]
fn as_text(fields: impl IntoIterator<Item = (&'static str, impl AsRef<str>)>) -> String {
    let parts = fields
        .into_iter()
        .map(|(name, value)| [name.to_owned(), hide(name, value.as_ref()).to_string()]);
    parts.flatten().map(|part| part.replace('\0', " ") + "\0").collect()
}

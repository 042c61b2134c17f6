//! What `tau-rayon` and `tau-layer` need beyond the public API. They are built with the runtime
//! and without it, so all of this has a twin in `off`.

use std::ptr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU8, AtomicU64};

pub use super::adapter::{define_timer, is_recording, value};
pub use super::context::is_tracing;
use super::context::{self, Context};
use super::mode::mode;
use super::site::Site;
use super::slow;
use crate::on::base::cell::{Flag, Link};
use crate::on::base::clock;
use crate::on::base::table::Key;
use crate::on::process::region::{self, Region};
use crate::on::record::node::Span;
use crate::on::record::recorder::{Closing, Opening};
use crate::on::record::thread::{self, Inside};

/// Launched work or idle time, which ends when this is dropped on the thread that began it.
pub struct Task(#[expect(dead_code, reason = "it is kept to be dropped")] Option<context::Task>);

/// Begins what [`Context::run`](crate::Context::run) does, for work that is no closure.
#[inline]
pub fn task(context: crate::Context) -> Task {
    Task(context.0.enter())
}

/// Has this thread's profile begin now, so that it has one even if it never gets work.
pub fn register_thread() {
    drop(Inside::enter());
}

/// Begins a wait for launched work. A thread that `steals` other work meanwhile leaves its timers,
/// so that they are not charged with it.
pub fn wait(steals: bool) -> Task {
    static SITE: Site = Site::new("", "", 5, "", 0);
    static REGION: Link<Region> = Link::none();
    let define = || region::named_at(&SITE, "[waiting for workers]");
    let region = REGION.get().or_else(|| define().inspect(|region| REGION.set(Some(region))));
    let region =
        region.filter(|region| is_recording() && !ptr::eq(*region, thread::top().region()));
    Task(region.and_then(|region| match steals {
        true => Context::root().open(region, Opening::Call),
        false => Some(context::Task { detour: None, token: (mode().start)(region) }),
    }))
}

/// Whether calls or values of `timer` are being recorded.
#[inline]
pub fn is_selected(timer: crate::Timer) -> bool {
    timer.0.selected().is_some()
}

/// One call that is entered any number of times, on any threads, even at once. It is counted where
/// it is first entered, and its length is noted where it is finished.
#[derive(Default)]
pub struct SharedCall {
    region: Link<Region>,
    state: AtomicU8,
    /// Whether an overlap has ended it already.
    cut_short: Flag,
    inclusive: AtomicU64,
    exclusive: AtomicU64,
}

const NEW: u8 = 0;
const BEGINNING: u8 = 1;
const TIMED: u8 = 2;
const UNTIMED: u8 = 3;

impl SharedCall {
    /// Makes this a call of `timer` that has not begun.
    #[inline]
    pub fn reset(&self, timer: crate::Timer) {
        self.region.set(timer.0.selected());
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
                    let timed = (mode().start)(region) != 0;
                    return self.state.store(if timed { TIMED } else { UNTIMED }, Release);
                }
                // Another thread is finding out whether the timer is throttled.
                Err(BEGINNING) => std::thread::yield_now(),
                Err(TIMED) => break,
                Err(_) => return,
            }
        }
        if thread::call(mode().resume, region).is_none() {
            let resume = Opening::Poll(self.so_far());
            Inside::enter().and_then(|recorder| recorder.open_region(region, clock::now(), resume));
        }
    }

    /// Closes this thread's frame of the call.
    #[inline]
    pub fn exit(&self) {
        let Some(token) = self.timed().map(Region::token) else { return };
        let close = || {
            let (recorder, now) = (Inside::enter()?, clock::now());
            let is_open = slow::unwind_to(&recorder, token, now);
            self.cut_short.set(self.cut_short.get() || !is_open);
            is_open.then(|| recorder.close(now, Closing::Suspend))
        };
        if let Some(span) = thread::call(mode().pause, token).or_else(close) {
            self.inclusive.fetch_add(span.inclusive, Relaxed);
            self.exclusive.fetch_add(span.exclusive, Relaxed);
        }
    }

    /// Ends the call, which no thread is in.
    #[inline]
    pub fn finish(&self) {
        let Some(region) = self.timed().filter(|_| !self.cut_short.get()) else { return };
        let Some(recorder) = Inside::enter() else { return };
        let whole = self.so_far();
        if recorder.is_tracing() {
            let now = clock::now();
            if recorder.open_region(region, now, Opening::Poll(whole)).is_some() {
                recorder.close(now, Closing::End(whole));
            }
        } else if let Some(node) = recorder.child(Key::of(region), region) {
            // This is all that a frame of no length would leave behind.
            node.carried_calls.add(1);
            node.carried_time.add(whole.exclusive);
            node.note_length(whole);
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

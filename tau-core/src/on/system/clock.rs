//! The clock: the cycle counter where it can be trusted, and otherwise the system's.

use std::sync::atomic::{AtomicU8, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use tau_system::{Once, cycles};

use super::cell::Word;
use super::rate::{Rate, Reading};

/// Which clock is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// The cycle counter, after earlier instructions have finished.
    Fenced,
    /// The cycle counter, with no wait.
    Fast,
    /// The system's monotonic clock, or a test's.
    System,
}

/// A clock that the hot path is compiled for.
pub trait Clock {
    fn now() -> u64;
}

pub struct Fenced;
/// Replaces `Fenced` on processors where [`cycles::ordered_is_cheaper`].
pub struct Ordered;
pub struct Fast;
pub struct System;

impl Clock for Fenced {
    #[inline(always)]
    fn now() -> u64 {
        cycles::fenced()
    }
}

impl Clock for Ordered {
    #[inline(always)]
    fn now() -> u64 {
        cycles::ordered()
    }
}

impl Clock for Fast {
    #[inline(always)]
    fn now() -> u64 {
        cycles::bare()
    }
}

impl Clock for System {
    #[inline(always)]
    fn now() -> u64 {
        SCRIPT.get().map_or_else(system_ticks, |read| read())
    }
}

static SOURCE: AtomicU8 = AtomicU8::new(Source::System as u8);
static SCRIPT: Once<fn() -> u64> = Once::new();
/// The moment at which the clock started, and its reading then.
static ORIGIN: Once<(Instant, u64)> = Once::new();
/// The system clock's reading at the origin. It is far from zero, so that a total from which the
/// clock has been subtracted is clearly negative (see `docs/run-file.md`).
static SYSTEM_ORIGIN: Word = Word::new(1 << 40);
static TICK_NS: Word = Word::new(1f64.to_bits());

/// Makes the runtime read `read`, in nanoseconds from 2⁴⁰ up, so that tests can expect exact times.
/// Call it before recording starts.
pub fn script_clock(read: fn() -> u64) {
    SCRIPT.get_or_init(|| read);
}

pub fn is_scripted() -> bool {
    SCRIPT.get().is_some()
}

fn system_ticks() -> u64 {
    let elapsed = ORIGIN.get().map_or(0, |origin| origin.0.elapsed().as_nanos() as u64);
    SYSTEM_ORIGIN.get().wrapping_add((elapsed as f64 / tick_ns()) as u64)
}

/// Chooses the clock. Its rate is known after the first [`calibrate`].
pub fn start(wanted: Source) {
    if wanted != Source::System && !is_scripted() && cycles::trusted() {
        SOURCE.store(wanted as u8, Ordering::Relaxed);
    }
    let (origin, tick, width) = together_within(Instant::now);
    ORIGIN.get_or_init(|| (origin, tick));
    *rate() = Rate::starting_at(Reading { nanoseconds: 0, tick, width });
}

pub fn source() -> Source {
    match SOURCE.load(Ordering::Relaxed) {
        0 => Source::Fenced,
        1 => Source::Fast,
        _ => Source::System,
    }
}

#[inline]
pub fn now() -> u64 {
    match source() {
        Source::Fenced => Fenced::now(),
        Source::Fast => Fast::now(),
        Source::System => System::now(),
    }
}

/// Like [`now`], without waiting for earlier instructions.
#[inline]
pub fn rough() -> u64 {
    if source() == Source::System { System::now() } else { Fast::now() }
}

/// Reads another clock and ours at the same moment. Of a few tries, it takes the one in which the
/// two reads were closest.
pub fn together<T>(read: impl Fn() -> T) -> (T, u64) {
    let (other, tick, _) = together_within(read);
    (other, tick)
}

/// Also returns how many ticks the two reads may be apart.
fn together_within<T>(read: impl Fn() -> T) -> (T, u64, u64) {
    pair(now, read)
}

/// Reads two clocks at the same moment, even if the thread is held up in one of the tries. Returns
/// the readings of `read` and of `now`, and how far apart they may be.
pub fn pair<T>(now: impl Fn() -> u64, read: impl Fn() -> T) -> (T, u64, u64) {
    let attempt = || {
        let (before, other, after) = (now(), read(), now());
        let width = after.wrapping_sub(before);
        (width, other, before.wrapping_add(width / 2))
    };
    let best = (0..3).fold(attempt(), |best, _| std::cmp::min_by_key(best, attempt(), |a| a.0));
    (best.1, best.2, best.0)
}

/// The length of a tick in nanoseconds.
#[inline]
pub fn tick_ns() -> f64 {
    TICK_NS.float()
}

/// Callers hold the process's lock, or start the recording, so this is never held across a fork.
fn rate() -> MutexGuard<'static, Rate> {
    static RATE: Mutex<Rate> =
        Mutex::new(Rate::starting_at(Reading { nanoseconds: 0, tick: 0, width: 0 }));
    RATE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Measures the counter's rate over all the time since the start.
pub fn calibrate() {
    if let Some(&(origin, _)) = ORIGIN.get().filter(|_| source() != Source::System) {
        let (instant, tick, width) = together_within(Instant::now);
        let nanoseconds = (instant - origin).as_nanos() as u64;
        rate().update(Reading { nanoseconds, tick, width }).inspect(|&it| TICK_NS.set_float(it));
    }
}

/// Gives up the cycle counter for the system's clock, which goes on from `tick` at the same rate.
pub fn fall_back(tick: u64) {
    if source() != Source::System {
        let elapsed = system_ticks().wrapping_sub(SYSTEM_ORIGIN.get());
        let expected = ORIGIN.get().map_or(0, |origin| origin.1).wrapping_add(elapsed);
        SYSTEM_ORIGIN.set(tick.max(expected).wrapping_sub(elapsed));
        SOURCE.store(Source::System as u8, Ordering::Release);
    }
}

/// Converts an instant to nanoseconds. Unlike a conversion to ticks, this gives the same number for
/// the same instant every time. The origin is in the middle of the range, so any instant fits.
#[inline]
pub fn nanoseconds_of(instant: Instant) -> u64 {
    static FIRST: Once<Instant> = Once::new();
    let first = *FIRST.get_or_init(|| instant);
    match instant.checked_duration_since(first) {
        Some(after) => (1u64 << 63).saturating_add(after.as_nanos() as u64),
        None => (1u64 << 63).saturating_sub((first - instant).as_nanos() as u64),
    }
}

#[test]
fn two_clocks_are_paired_though_the_thread_is_held_up_between_two_reads() {
    for held_up_at in 0..12 {
        let (time, reads) = (std::cell::Cell::new(0), std::cell::Cell::new(0));
        let read = || {
            let step = if reads.replace(reads.get() + 1) == held_up_at { 1_000_000 } else { 10 };
            time.replace(time.get() + step)
        };
        let (other, ours, width) = pair(read, || read() + 500);
        assert_eq!((other - ours, width), (500, 20));
    }
}

//! Chooses the allocations to record.
//!
//! Each thread samples each power of two of sizes by itself, so that a flood of small short-lived blocks does
//! not crowd out the others. A sample stands for itself and the allocations of its class up to the next sample.
//! At first every allocation is recorded. After that, the gaps follow what a sample costs.
//!
//! One gap between large blocks could hide a whole leak. So each large size has two classes: one for the blocks whose
//! address has just been in use, as in churn, and one for the others.

use std::cell::Cell;

use crate::on::system::cell::Word;
use crate::on::system::clock;

/// Blocks of `1 << LARGEST` bytes or more are always recorded, and no gap stands for more on average.
const LARGEST: u32 = 21;
/// Blocks of `1 << LARGE` bytes or more are told apart by their address.
const LARGE: u32 = 10;
/// The mean gap is at most two to this power.
const MAX_SHIFT: u32 = 15;
/// The nanoseconds that a process spends on recording every allocation before it begins to sample.
const ALLOWANCE_NS: f64 = 1.5e6;
/// A class takes a sample whenever its thread has run for this many times what a sample costs.
const PERIOD_IN_COSTS: u64 = 1500;
/// While the heap grows, it gets about this many samples each time that it doubles.
const SAMPLES_AT_PEAK: u64 = 2048;
/// Growth that begins within a gap is missed until its end. So even while the heap does not grow, a gap stands
/// for no more than this part of its peak, unless the mean gap is then less than two to the second figure.
const SAMPLES_IN_CHURN: u64 = 256;
const CHEAP_SHIFT: u32 = 8;

/// Where an allocation was seen. A wrapped allocator may call `malloc`, so each has its own countdowns.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    #[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "no call is redirected"))]
    Malloc,
    Wrapper,
}

struct Class {
    /// How many allocations are still to be passed over, and how many there were.
    left: Cell<u16>,
    gap: Cell<u16>,
    /// The mean gap is two to this power.
    shift: Cell<u8>,
    /// The time of its last sample, in units of 1,024 ticks.
    sampled_at: Cell<u32>,
    /// The address of its last sample, if that stands for others.
    last: Cell<usize>,
}

/// Those of all sizes, and then the second ones of the large sizes.
const CLASS_COUNT: usize = (2 * LARGEST - LARGE + 2) as usize;

/// The class of an allocation that is to be recorded.
#[derive(Clone, Copy)]
pub struct Due(Source, usize);

/// What each allocation uses. In a library, each thread-local takes a call to find.
struct Countdowns {
    classes: [[Class; CLASS_COUNT]; 2],
    /// Hashes of the addresses of recent large blocks.
    recent: [Cell<u16>; 256],
}

thread_local! {
    static COUNTDOWNS: Countdowns = const {
        let classes = [const { [const { Class::new() }; CLASS_COUNT] }; 2];
        Countdowns { classes, recent: [const { Cell::new(0) }; 256] }
    };
    static RANDOM: Cell<u64> = const { Cell::new(0) };
    /// A running mean of the ticks that a sample takes.
    static COST: Cell<u64> = const { Cell::new(0) };
}

/// The ticks that samples have taken, until they exceed the allowance.
static SPENT: Word = Word::new(0);

impl Class {
    const fn new() -> Self {
        let (left, gap, shift) = (Cell::new(0), Cell::new(0), Cell::new(0));
        Self { left, gap, shift, sampled_at: Cell::new(0), last: Cell::new(0) }
    }

    /// A fixed gap could keep step with a loop of the program's.
    fn draw_gap(&self) {
        let seed = if RANDOM.get() == 0 { clock::rough() } else { RANDOM.get() };
        RANDOM.set(seed.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(0x1405_7b7e_f767_814f));
        let choices = (2u64 << self.shift.get()) - 1;
        self.gap.set((((RANDOM.get() >> 32) * choices) >> 32) as u16);
        self.left.set(self.gap.get());
    }
}

#[inline(always)]
fn class_of(size: usize) -> u32 {
    (size | 1).ilog2().min(LARGEST)
}

#[inline(always)]
fn with_class<T>(Due(source, index): Due, work: impl FnOnce(&Class) -> T) -> T {
    COUNTDOWNS.with(|it| work(&it.classes[source as usize][index]))
}

#[inline(always)]
fn count_down(class: Due) -> bool {
    with_class(class, |it| it.left.get().checked_sub(1).map(|left| it.left.set(left)).is_none())
}

/// Counts a small allocation. Unless this returns false, call [`due`] once the address is known.
#[inline(always)]
pub fn may_be_due(source: Source, size: usize) -> bool {
    size >= 1 << LARGE || count_down(Due(source, class_of(size) as usize))
}

/// Counts a large allocation, and returns the class of any that is to be recorded.
#[inline(always)]
pub fn due(source: Source, address: usize, size: usize) -> Option<Due> {
    if size < 1 << LARGE {
        return Some(Due(source, class_of(size) as usize));
    }
    // An allocator under a wrapper gives the same address twice.
    let hash = ((address as u64) ^ source as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40;
    let is_reused =
        COUNTDOWNS.with(|it| it.recent[hash as usize >> 16].replace(hash as u16)) == hash as u16;
    let index = class_of(size) + if is_reused { LARGEST + 1 - LARGE } else { 0 };
    Some(Due(source, index as usize)).filter(|&class| count_down(class))
}

/// Passes over an allocation that is due, but that is not the program's or cannot be recorded.
pub fn skip(due: Due) {
    with_class(due, |class| {
        if class.shift.get() > 0 {
            class.draw_gap();
        }
    });
}

/// Takes the allocation that is due as a sample, and chooses the next. Returns how many allocations it stands
/// for, and the address of the sample before, or 0. `peak` is the heap's, with its time.
pub fn take(due: Due, (address, size): (usize, usize), now: u64, peak: (u64, u64)) -> (u64, usize) {
    if (SPENT.get() as f64) * clock::tick_ns() < ALLOWANCE_NS {
        return (1, 0);
    }
    with_class(due, |class| {
        let coarse = (now >> 10) as u32;
        let since = u64::from(coarse.wrapping_sub(class.sampled_at.replace(coarse))) << 10;
        // The time that the mean gap has taken, in halves of the period.
        let mean = (since << class.shift.get()) / (u64::from(class.gap.get()) + 1);
        let halves = 2 * mean / (COST.get() * PERIOD_IN_COSTS).max(1);
        let shift = u32::from(class.shift.get());
        let shift = halves
            .checked_ilog2()
            .map_or(shift + 1, |log| shift.saturating_sub(log.saturating_sub(1)));
        let is_growing = now.saturating_sub(peak.1) <= 4 * since;
        let most_bytes = match is_growing {
            true => (peak.0 / SAMPLES_AT_PEAK).max(2048).ilog2(),
            false => {
                (peak.0 / SAMPLES_IN_CHURN).max(65536).ilog2().max(class_of(size) + CHEAP_SHIFT)
            }
        };
        let most = most_bytes.min(LARGEST).saturating_sub(class_of(size));
        class.shift.set(shift.min(most).min(MAX_SHIFT) as u8);
        class.draw_gap();
        let others = u64::from(class.gap.get());
        (1 + others, class.last.replace(if others > 0 { address } else { 0 }))
    })
}

/// Notes the ticks that a sample has taken.
pub fn note_cost(ticks: u64) {
    // A longer one has been preempted.
    let ticks = ticks.min((5e4 / clock::tick_ns()) as u64);
    COST.set((COST.get() * 15 + ticks) / 16);
    if (SPENT.get() as f64) * clock::tick_ns() < ALLOWANCE_NS {
        SPENT.add(ticks);
    }
}

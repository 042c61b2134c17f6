//! Chooses the allocations to record.
//!
//! Each thread samples each power of two of sizes by itself, so that a flood of small short-lived blocks does
//! not crowd out the others. A sample stands for itself and the allocations of its class up to the next sample.
//! At first every allocation is recorded. After that, the gaps follow what a sample costs.

use std::cell::Cell;

use crate::on::system::cell::Word;
use crate::on::system::clock;

/// Blocks of `1 << LARGEST` bytes or more are always recorded, and no gap stands for more on average.
const LARGEST: u32 = 21;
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

type Classes = [Class; LARGEST as usize + 1];

thread_local! {
    static CLASSES: [Classes; 2] = const {
        [const { [const { Class::new() }; LARGEST as usize + 1] }; 2]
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
fn with_class<T>(source: Source, size: usize, work: impl FnOnce(&Class) -> T) -> T {
    CLASSES.with(|classes| work(&classes[source as usize][class_of(size) as usize]))
}

/// Counts an allocation, and returns whether it is to be recorded.
#[inline(always)]
pub fn is_due(source: Source, size: usize) -> bool {
    with_class(source, size, |class| {
        class.left.get().checked_sub(1).map(|it| class.left.set(it)).is_none()
    })
}

/// Passes over an allocation that is due, but that is not the program's or cannot be recorded.
pub fn skip(source: Source, size: usize) {
    with_class(source, size, |class| {
        if class.shift.get() > 0 {
            class.draw_gap();
        }
    });
}

/// Takes the allocation that is due as a sample, and chooses the next. Returns how many allocations it stands
/// for, and the address of the sample before, or 0. `peak` is the heap's, with its time.
pub fn take(
    source: Source,
    (address, size): (usize, usize),
    now: u64,
    peak: (u64, u64),
) -> (u64, usize) {
    if (SPENT.get() as f64) * clock::tick_ns() < ALLOWANCE_NS {
        return (1, 0);
    }
    with_class(source, size, |class| {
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

//! The heap's size and the resident size over time, in a fixed number of steps that double in length.
//!
//! The caller holds the ledger's lock, and passes the heap's block of the run file.

use tau_model::runfile::layout::{halves, heap, pair};

use crate::on::system::cell::Word;
use crate::on::system::clock;

const FIRST_STEP_NS: f64 = 2e6;
/// The resident size is read at least this often, so that a killed process's is recent.
const LONGEST_PERIOD_NS: f64 = 2e7;

pub fn start(words: &[Word], began: u64) {
    words[heap::BEGAN].set(began);
    words[heap::STEP].set(((FIRST_STEP_NS / clock::tick_ns()) as u64).max(1));
}

/// The ticks between two readings of the resident size.
pub fn period(words: &[Word]) -> u64 {
    words[heap::STEP].get().min((LONGEST_PERIOD_NS / clock::tick_ns()) as u64)
}

fn larger(a: u64, b: u64) -> u64 {
    let ((heap, resident), other) = (halves(a), halves(b));
    pair(heap.max(other.0), resident.max(other.1))
}

/// Raises the sizes of the step that `now` is in. `resident` is 0 if it was not read.
#[inline]
pub fn note(words: &[Word], now: u64, live: u64, resident: u64) {
    let kilobytes = |bytes: u64| bytes.div_ceil(1024).min(u32::MAX.into()) as u32;
    if resident > 0 {
        words[heap::RESIDENT].set(resident);
    }
    let sizes = pair(kilobytes(live), kilobytes(words[heap::RESIDENT].get()));
    let elapsed = (now.wrapping_sub(words[heap::BEGAN].get()) as i64).max(0) as u64;
    if elapsed >= words[heap::STEP].get().saturating_mul(words[heap::STEPS].get()) {
        advance(words, elapsed, sizes);
    }
    let last = &words[heap::HISTORY + words[heap::STEPS].get() as usize - 1];
    last.set(larger(last.get(), sizes));
}

/// Adds steps up to the one that holds `elapsed`. One in which nothing was noted gets the smaller of the sizes
/// on either side of it.
#[cold]
fn advance(words: &[Word], elapsed: u64, sizes: u64) {
    let (steps, count) = (&words[heap::HISTORY..], &words[heap::STEPS]);
    let before =
        count.get().checked_sub(1).map_or((0, 0), |last| halves(steps[last as usize].get()));
    let between = pair(before.0.min(halves(sizes).0), before.1.min(halves(sizes).1));
    while elapsed / words[heap::STEP].get() >= count.get() {
        if count.get() as usize == steps.len() {
            let merged = steps.chunks(2).map(|two| larger(two[0].get(), two[1].get()));
            steps.iter().zip(merged).for_each(|(step, sizes)| step.set(sizes));
            count.set(count.get() / 2);
            words[heap::STEP].add(words[heap::STEP].get());
        } else {
            steps[count.get() as usize].set(between);
            count.add(1);
        }
    }
}

//! Tells a free, without a lock, that its block is not a recorded one. It is wrong only in the other direction.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU64};

const ENTRIES: usize = 1 << 20;

/// How many recorded blocks each entry stands for. One that has reached the limit stays there.
static COUNTS: [AtomicU8; ENTRIES] = [const { AtomicU8::new(0) }; ENTRIES];
/// Whether each count is above 0. Frees read only these bits, which take an eighth of the room in the cache.
static BITS: [AtomicU64; ENTRIES / 64] = [const { AtomicU64::new(0) }; ENTRIES / 64];

/// Blocks that are close have entries that are close, so the filter adds few cache misses to the program's own.
#[inline(always)]
fn entry(address: usize) -> usize {
    ((address >> 4) ^ (address >> 24)) % ENTRIES
}

#[inline(always)]
pub fn may_hold(address: usize) -> bool {
    BITS[entry(address) / 64].load(Relaxed) >> (entry(address) % 64) & 1 != 0
}

/// The caller holds the ledger's lock.
pub fn change(address: usize, by: i8) {
    let (count, word, bit) =
        (&COUNTS[entry(address)], &BITS[entry(address) / 64], entry(address) % 64);
    if count.load(Relaxed) != u8::MAX {
        let new = count.load(Relaxed).saturating_add_signed(by);
        count.store(new, Relaxed);
        word.store(word.load(Relaxed) & !(1 << bit) | u64::from(new > 0) << bit, Relaxed);
    }
}

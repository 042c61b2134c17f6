//! Tells a free, without a lock, that its block is almost certainly not a recorded one.

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

/// How many recorded blocks each entry stands for. One that has reached the limit stays there.
static COUNTS: [AtomicU8; 1 << 20] = [const { AtomicU8::new(0) }; 1 << 20];

/// Blocks that are close have entries that are close, so the filter adds few cache misses to the program's own.
#[inline(always)]
fn entry(address: usize) -> &'static AtomicU8 {
    &COUNTS[((address >> 4) ^ (address >> 24)) % COUNTS.len()]
}

#[inline(always)]
pub fn may_hold(address: usize) -> bool {
    entry(address).load(Relaxed) != 0
}

/// The caller holds the ledger's lock.
pub fn change(address: usize, by: i8) {
    let entry = entry(address);
    if entry.load(Relaxed) != u8::MAX {
        entry.store(entry.load(Relaxed).saturating_add_signed(by), Relaxed);
    }
}

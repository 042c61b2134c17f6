//! Passes the notes of threads that wake others to those that waited, through fixed tables by address.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicU32, AtomicU64, fence};

use crate::on::recording::waits::Handover;

const COUNTERS: usize = 1 << 12;
const RINGS: usize = 1 << 7;
const RING_LENGTH: u64 = 64;

/// Idle workers wait for signals all the time. They are counted apart, so that they slow no unlock down.
#[derive(Clone, Copy)]
#[cfg_attr(not(target_env = "gnu"), allow(dead_code))]
pub enum Family {
    Locks,
    Signals,
    Futexes,
}

/// How many threads wait at the addresses that have each hash.
static WAITERS: [[AtomicU32; COUNTERS]; 3] = [const { [const { AtomicU32::new(0) }; COUNTERS] }; 3];

/// The latest notes for the addresses that have one hash.
struct Ring {
    count: AtomicU64,
    /// Each has its number from 1, or 0 while it is written; the address; and a [`Handover`].
    notes: [[AtomicU64; 6]; RING_LENGTH as usize],
}

static LATEST: [Ring; RINGS] = [const {
    let notes = [const { [const { AtomicU64::new(0) }; 6] }; RING_LENGTH as usize];
    Ring { count: AtomicU64::new(0), notes }
}; RINGS];

/// An index below `length`, which is a power of two.
#[inline(always)]
pub fn index_of(address: usize, length: usize) -> usize {
    ((address as u32).wrapping_mul(0x9e37_79b1) >> (32 - length.ilog2())) as usize
}

#[inline(always)]
fn counter(family: Family, address: usize) -> &'static AtomicU32 {
    &WAITERS[family as usize][index_of(address, COUNTERS)]
}

#[inline(always)]
pub fn may_have_waiters(family: Family, address: usize) -> bool {
    counter(family, address).load(Relaxed) != 0
}

pub fn add(address: usize, handover: Handover) {
    let ring = &LATEST[index_of(address, RINGS)];
    let number = ring.count.fetch_add(1, Relaxed) + 1;
    let [own_number, words @ ..] = &ring.notes[(number % RING_LENGTH) as usize];
    own_number.store(0, Relaxed);
    fence(Release);
    let Handover { at, flow, releaser, site } = handover;
    let values = [address as u64, at, flow, releaser, site];
    words.iter().zip(values).for_each(|(word, value)| word.store(value, Relaxed));
    own_number.store(number, Release);
}

/// A thread that is counted as waiting at an address until this is dropped.
pub struct Waiter {
    address: usize,
    counter: &'static AtomicU32,
}

impl Waiter {
    pub fn new(family: Family, address: usize) -> Self {
        let counter = counter(family, address);
        counter.fetch_add(1, SeqCst);
        Self { address, counter }
    }

    /// The releases at its address since a tick, newest first. If some have been overwritten, the
    /// last item has no releaser.
    pub fn releases_since(&self, began: u64) -> impl Iterator<Item = Handover> {
        let (ring, address) = (&LATEST[index_of(self.address, RINGS)], self.address as u64);
        let count = ring.count.load(Relaxed);
        let oldest = count.saturating_sub(RING_LENGTH) + 1;
        let read = move |number: u64| {
            let [own_number, words @ ..] = &ring.notes[(number % RING_LENGTH) as usize];
            let before = own_number.load(Acquire);
            let [of, at, flow, releaser, site] = words.each_ref().map(|word| word.load(Relaxed));
            fence(Acquire);
            let note = Handover { at, flow, releaser, site };
            let is_last_of_full_ring = number == oldest && oldest > 1;
            (before == number && own_number.load(Relaxed) == number).then_some(
                match is_last_of_full_ring {
                    true => (address, Handover { at, ..Handover::default() }),
                    false => (of, note),
                },
            )
        };
        let recent = (oldest..=count).rev().filter_map(read).take_while(move |it| it.1.at >= began);
        recent.filter(move |it| it.0 == address).map(|it| it.1)
    }
}

impl Drop for Waiter {
    fn drop(&mut self) {
        self.counter.fetch_sub(1, Relaxed);
    }
}

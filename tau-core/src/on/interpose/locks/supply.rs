//! Tells the two ends of a queue that is made of condition variables or semaphores.
//!
//! Each end waits for one signal, and gives the other at once. But a queue begins empty, so the end that fills it gives
//! the very first signal. That end waits for room.

use std::cell::Cell;

use super::releases::index_of;
use crate::on::system::cell::Word;
use crate::on::system::{clock, statics};

/// A signal that comes later than this after a wait follows some work, and not just a push or a pop. Those
/// can take 100 µs on a CPU that has just woken.
const PROMPT_NS: f64 = 4e5;

/// For an address, when it was first signalled and by which thread.
static FIRST: [[Word; 3]; 1024] = [const { [const { Word::new(0) }; 3] }; 1024];

/// A wait that has just ended.
#[derive(Clone, Copy)]
struct Ended {
    address: usize,
    stack: u32,
    at: u64,
    is_followed: bool,
}

thread_local! {
    static ENDED: Cell<Option<Ended>> = const { Cell::new(None) };
    static WAITS: Cell<u32> = const { Cell::new(0) };
}

/// Notes that a wait at `address` has ended. After a thread's first waits, a sample of them is enough.
pub fn woke(address: usize, stack: u32) {
    let count = WAITS.replace(WAITS.get().wrapping_add(1));
    let ended = || Ended { address, stack, at: clock::rough(), is_followed: false };
    ENDED.set((count < 64 || count.is_multiple_of(17)).then(ended));
}

/// Notes a signal, and returns whether it may follow a wait.
#[inline(always)]
pub fn signalled(address: usize) -> bool {
    let [known, at, thread] = &FIRST[index_of(address, FIRST.len())];
    if known.get() != address as u64 {
        at.set(clock::rough());
        thread.set(statics::thread_pointer() as u64);
        known.publish(address as u64);
    }
    ENDED.get().is_some()
}

/// The stack of the wait that a signal at `address` follows, and whether they are the filling end's.
pub fn wait_before(address: usize) -> Option<(u32, bool)> {
    let wait = ENDED.take()?;
    if clock::now().saturating_sub(wait.at) as f64 * clock::tick_ns() >= PROMPT_NS {
        return (!wait.is_followed).then_some((wait.stack, false));
    }
    ENDED.set(Some(Ended { is_followed: true, ..wait }));
    let first = |address: usize| {
        let [known, at, thread] = &FIRST[index_of(address, FIRST.len())];
        (known.acquire() == address as u64).then(|| (at.get(), thread.get()))
    };
    let (given, awaited) = (first(address)?, first(wait.address)?);
    let was_mine = given.1 == statics::thread_pointer() as u64;
    if wait.address == address {
        return Some((wait.stack, was_mine));
    }
    // A thread that has begun both signals hands out jobs. Of several threads that fill a queue, the first decides.
    let is_queue = given.0 < awaited.0 && given.1 != awaited.1;
    (was_mine || !is_queue).then_some((wait.stack, is_queue))
}

//! The blocks in which a thread keeps the lengths of one timer's calls.

use tau_model::runfile::latency_layout::{fields, histogram, slow_call};
use tau_model::{Histogram, SLOWEST_KEPT};

use crate::on::system::cell::{Link, Word};

/// For how many of the latest periods of some seconds a slow call is kept as well.
pub const RECENT_KEPT: usize = 4;

/// A block of the run file that holds only numbers.
#[repr(C, align(64))]
pub struct Block<const WORDS: usize>(pub [Word; WORDS]);

impl<const WORDS: usize> Block<WORDS> {
    pub const fn new() -> Self {
        Self([const { Word::new(0) }; WORDS])
    }
}

/// The buckets of a histogram that hold short calls.
pub type Counts = Block<{ histogram::WORDS }>;

/// The counts of a node that has none yet. The hot path never reaches them.
pub static NO_COUNTS: Counts = Block::new();

impl Counts {
    /// They hold the lengths below this.
    pub const LIMIT: u64 = histogram::LIMIT;

    /// Counts a call whose length is below [`LIMIT`](Self::LIMIT). That length itself counts as no call.
    #[inline(always)]
    pub fn add(&self, length: u64) {
        self.0[histogram::COUNTS + Histogram::bucket_of(length) % histogram::BUCKETS].add(1);
    }
}

/// The room for one slow call. Its blocks are made when they are first needed.
#[derive(Default)]
pub struct Slot {
    pub call: Link<Block<{ slow_call::WORDS }>>,
    pub fields: Link<Block<{ fields::WORDS }>>,
}

impl Slot {
    /// A word of its call, or 0 if it has none.
    pub fn word(&self, index: usize) -> u64 {
        self.call.get().map_or(0, |call| call.0[index].get())
    }
}

#[derive(Default)]
pub struct Slots {
    pub slowest: [Slot; SLOWEST_KEPT],
    pub recent: [Slot; RECENT_KEPT],
}

pub struct Latency {
    pub counts: Link<Counts>,
    /// How many short calls have ended while there were no such counts.
    pub short_calls: Word,
    pub slots: Link<Slots>,
    /// The length of the least of the slowest calls, or 0 while there is room for more.
    pub threshold: Word,
}

impl Latency {
    pub const fn new() -> Self {
        let (short_calls, threshold) = (Word::new(0), Word::new(0));
        Self { counts: Link::none(), short_calls, slots: Link::none(), threshold }
    }
}

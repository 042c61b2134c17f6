//! The blocks of a run file that hold the lengths of single calls. The constants are word indexes.

/// In each of these blocks: the thread's number, and the region.
pub const OWNER: usize = 1;

/// The first buckets of a timer's histogram, which the hot path counts in. They add to its
/// [`HISTOGRAM`](super::layout::row::HISTOGRAM) rows.
pub mod histogram {
    /// Where the count of bucket 0 is.
    pub const COUNTS: usize = 8;
    /// It counts the lengths below this, which is the start of its last bucket. That bucket is scratch space.
    pub const LIMIT: u64 = 15 << 14;
    /// How many buckets it has.
    pub const BUCKETS: usize = 128;
    /// Its length in words.
    pub const WORDS: usize = COUNTS + BUCKETS;
}

/// One of a timer's slowest calls. A slower or later call overwrites it.
pub mod slow_call {
    /// Its length in words.
    pub const WORDS: usize = 24;
    /// The [`checksum`](super::checksum) of the words after it. It is wrong while they are written.
    pub const CHECK: usize = 2;
    /// When the call ended.
    pub const ENDED: usize = 3;
    /// Its length.
    pub const LENGTH: usize = 4;
    /// Its inclusive time.
    pub const BUSY: usize = 5;
    /// Its exclusive time.
    pub const OWN: usize = 6;
    /// The bits below.
    pub const FLAGS: usize = 7;
    /// Two words for each callee: its time, and its region plus one paired with its calls.
    pub const CALLEES: usize = 8;
    /// The most callees.
    pub const MOST_CALLEES: usize = 4;
    /// Pairs of callers, innermost first. Each is a region plus one, or 0 after the last.
    pub const CALLERS: usize = CALLEES + 2 * MOST_CALLEES;
    /// It is an async call or a span, so the calls of its callees are not known.
    pub const RESUMABLE: u64 = 1;
    /// It was dropped before its end.
    pub const CANCELLED: u64 = 2;
}

/// The fields of a slow call.
pub mod fields {
    /// Its length in words.
    pub const WORDS: usize = 48;
    /// The [`checksum`](super::checksum) of the text, plus the check word of the call.
    pub const KEY: usize = 2;
    /// Names and values in turn, in UTF-8, each ended by a zero byte.
    pub const TEXT: usize = 3;
    /// The most bytes of text.
    pub const BYTES: usize = (WORDS - TEXT) * 8;
}

/// Lets a reader tell a block that was copied, or whose writer was killed, while it was rewritten.
pub fn checksum(words: impl IntoIterator<Item = u64>) -> u64 {
    let mix =
        |sum: u64, word: u64| (sum.rotate_left(29) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    words.into_iter().fold(1, mix)
}

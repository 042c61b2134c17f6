//! The result of reading a counter.

/// What a counter did between two readings. Only a PMU's counters supply the times.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Change {
    pub count: u64,
    /// For how many nanoseconds it was meant to count, and for how many it did.
    pub enabled: u64,
    pub running: u64,
}

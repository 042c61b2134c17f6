//! What a run says of the heap. Unless it is exact, the figures are estimates from a sample of the allocations.

use std::ops::AddAssign;

/// A block is short-lived if it is freed within this many nanoseconds.
pub const SHORT_LIVED_NS: f64 = 1e6;

/// The metadata key under which a process says why its heap is not recorded.
pub const NOT_SEEN_KEY: &str = "Heap Not Recorded";

/// Some memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Amount {
    /// Its size.
    pub bytes: u64,
    /// The number of its blocks.
    pub blocks: u64,
}

impl AddAssign for Amount {
    fn add_assign(&mut self, other: Self) {
        self.bytes = self.bytes.saturating_add(other.bytes);
        self.blocks = self.blocks.saturating_add(other.blocks);
    }
}

/// What was allocated at one site. Times are in nanoseconds since 1970.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Allocations {
    /// An index into [`LocationProfile::sites`](crate::LocationProfile::sites).
    pub site: usize,
    /// All of it. A reallocation counts as an allocation of the new size.
    pub allocated: Amount,
    /// The bytes that were freed within [`SHORT_LIVED_NS`].
    pub short_lived_bytes: u64,
    /// What was live at the peak of the process's heap.
    pub at_peak: Amount,
    /// What was live at the end, or when the process was last seen.
    pub at_end: Amount,
    /// The bytes that were live at the start, which is not 0 only in an interval.
    pub bytes_at_start: u64,
    /// The most bytes that were live at once.
    pub most_bytes: u64,
    /// When there were first that many.
    pub most_at: u64,
    /// When it first allocated.
    pub first_at: u64,
    /// The variance that sampling gives to each byte of these figures.
    pub variance_per_byte: f64,
}

/// One process's heap as a whole. Times are in nanoseconds since 1970.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Heap {
    /// Whether every allocation was recorded.
    pub is_exact: bool,
    /// The most bytes that were live at once.
    pub peak: u64,
    /// When that was.
    pub peak_at: u64,
    /// The bytes that were live at the end.
    pub at_end: u64,
    /// When the first step of the history began.
    pub began: u64,
    /// The length of a step.
    pub step: f64,
    /// For each step, the largest size in bytes of the heap, and the largest resident size.
    pub history: Vec<[u64; 2]>,
}

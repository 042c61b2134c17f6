//! Where a node keeps its metrics other than time.

use tau_model::runfile::layout::{measures, quantity};

use crate::on::system::cell::Word;

/// The words of one counter in a node's measures block.
pub type CounterWords = [Word; measures::STRIDE];

/// A node's measures block, with the words of each counter.
pub struct Measures(pub &'static [CounterWords]);

/// How much of one quantity was added to one node.
pub struct Amount {
    /// Its block in the run file.
    pub words: &'static [Word; quantity::WORDS],
    pub total: &'static Total,
    /// The node's next quantity.
    pub next: Option<&'static Amount>,
}

/// How much of one quantity was added to all of a thread's nodes.
pub struct Total {
    /// The quantity's number among the metrics.
    pub metric: u32,
    pub value: Word,
    /// The value that was last written to the trace.
    pub traced: Word,
    /// The thread's next quantity.
    pub next: Option<&'static Total>,
}

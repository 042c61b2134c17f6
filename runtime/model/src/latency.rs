//! How long single calls took, and the slowest of them.

use crate::{Histogram, RegionId};

/// A call is kept as one of the slowest only if it took at least this many nanoseconds.
pub const SHORTEST_KEPT_NS: u64 = 10_000;

/// How many of its slowest calls each thread keeps for each timer, besides a few recent ones.
pub const SLOWEST_KEPT: usize = 5;

/// The shares of calls that the reported percentiles stand for: the median, p90 and p99.
pub const PERCENTILES: [f64; 3] = [0.5, 0.9, 0.99];

/// The lengths of timed calls that have ended, in nanoseconds.
///
/// A call's length is its inclusive time. That of an async call or a span runs from its first poll
/// or entry to the end of its last, and so includes the time for which it was suspended.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Lengths {
    /// How they are distributed.
    pub histogram: Histogram,
    /// No call was shorter than this.
    pub floor: f64,
    /// The longest. Where it is not known exactly, this is the middle of the last bucket.
    pub longest: f64,
}

impl Lengths {
    /// `floor` is a lower bound. Each of `long_calls` may be the exact length of the longest call.
    pub fn new(histogram: Histogram, floor: f64, long_calls: impl Iterator<Item = f64>) -> Self {
        let last = histogram.buckets.last().map_or(0.0, |bucket| bucket.0);
        let in_last = long_calls.filter(|length| (length - last).abs() <= last / 16.0);
        let longest = in_last.reduce(f64::max).unwrap_or(last);
        Self { histogram, floor: floor.min(longest), longest }
    }

    /// Adds other calls.
    pub fn merge(&mut self, other: &Self) {
        let is_first = self.histogram.buckets.is_empty();
        if !other.histogram.buckets.is_empty() {
            self.floor = if is_first { other.floor } else { self.floor.min(other.floor) };
            self.longest = self.longest.max(other.longest);
            self.histogram.merge(&other.histogram);
        }
    }

    /// The length that the share `q` of the calls does not exceed, to within about 1/16.
    pub fn quantile(&self, q: f64) -> Option<f64> {
        self.histogram.quantile(q).map(|length| length.max(self.floor).min(self.longest))
    }
}

/// The calls of one timer that ended on one location.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Latency {
    /// The timer.
    pub region: RegionId,
    /// The lengths of those that were timed.
    pub lengths: Lengths,
    /// The slowest of them, and a few recent slow ones, by falling length. Only a run file has these.
    pub slowest: Vec<SlowCall>,
}

/// One call that was kept for being slow. Times are in nanoseconds.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SlowCall {
    /// When it ended, since 1970.
    pub ended: u64,
    /// Its [length](Lengths).
    pub length: f64,
    /// The time for which it ran, with its callees.
    pub busy: f64,
    /// The part of that in which no timed callee ran.
    pub own: f64,
    /// Whether its timer has callees that were only counted, whose time is part of `own`.
    pub has_counted_callees: bool,
    /// Whether it is the call of a future that was dropped before its end.
    pub is_cancelled: bool,
    /// The innermost of its callers, outermost first and without the root.
    pub callers: Vec<RegionId>,
    /// Its largest timed callees, by falling time. A call in a cycle of recursion has none.
    pub callees: Vec<CalleeTime>,
    /// The names and values of a span's fields.
    pub fields: Vec<(String, String)>,
}

/// The time that one call spent in one callee.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CalleeTime {
    /// The callee.
    pub region: RegionId,
    /// How often it was called. This is not known if the caller is an async call or a span.
    pub calls: Option<u64>,
    /// The callee's inclusive time, and the time for which the caller awaited it.
    pub time: f64,
}

//! The figures of some allocations, and what they say of how that memory is used.

use std::ops::AddAssign;

use serde::{Serialize, Serializer};
use tau_model::heap::Allocations;
use tau_model::{Process, ProcessState};

use crate::{share, uncertainty};

/// Sums over sites.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Figures {
    /// The bytes that were live at the heap's peak.
    pub peak_bytes: u64,
    /// The blocks that were.
    pub peak_blocks: u64,
    /// The variance of `peak_bytes`. JSON has half the width of its 95% interval.
    #[serde(rename = "peak_uncertainty", serialize_with = "as_uncertainty")]
    pub peak_variance: f64,
    /// The bytes that were live at the end.
    pub end_bytes: u64,
    /// The blocks that were.
    pub end_blocks: u64,
    /// The bytes that were live at the start of an interval.
    pub start_bytes: u64,
    /// The bytes that were allocated in all.
    pub allocated_bytes: u64,
    /// The number of allocations.
    pub allocations: u64,
    /// The bytes that were freed within a millisecond.
    pub short_lived_bytes: u64,
    /// The part of `end_bytes` in processes that were killed.
    #[serde(skip)]
    pub killed_bytes: u64,
    /// The part of `end_bytes` at sites that were still growing.
    #[serde(skip)]
    growing_bytes: u64,
}

fn as_uncertainty<S: Serializer>(variance: &f64, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_f64(uncertainty(*variance))
}

/// How some memory behaves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Trend {
    /// It has grown for much of the run, and was still growing at the end.
    Grows,
    /// Nearly all of it is freed at once.
    Churn,
}

/// What rows are ordered by, largest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    /// The bytes at the peak.
    Peak,
    /// The bytes at the end.
    End,
    /// Those less the bytes at the start.
    Growth,
    /// The bytes that were allocated.
    Allocated,
    /// The number of allocations.
    Allocations,
}

impl Order {
    /// The figure that it means, and one that settles ties.
    pub fn keys(self, figures: &Figures) -> (i128, u64) {
        let first = match self {
            Self::Peak => figures.peak_bytes.into(),
            Self::End => figures.end_bytes.into(),
            Self::Growth => figures.growth(),
            Self::Allocated => figures.allocated_bytes.into(),
            Self::Allocations => figures.allocations.into(),
        };
        (first, figures.allocated_bytes)
    }
}

impl Figures {
    pub(super) fn of(it: &Allocations, process: &Process) -> Self {
        let length = process.last_seen.saturating_sub(process.started) as f64;
        let before_end = |time: u64| share(process.last_seen.saturating_sub(time) as f64, length);
        let is_growing = before_end(it.most_at) < 0.2
            && before_end(it.first_at) > 0.5
            && share(
                it.at_end.bytes.saturating_sub(it.bytes_at_start) as f64,
                it.most_bytes as f64,
            ) > if it.bytes_at_start > 0 { 0.0 } else { 0.8 };
        Self {
            peak_bytes: it.at_peak.bytes,
            peak_blocks: it.at_peak.blocks,
            peak_variance: it.at_peak.bytes as f64 * it.variance_per_byte,
            end_bytes: it.at_end.bytes,
            end_blocks: it.at_end.blocks,
            start_bytes: it.bytes_at_start,
            allocated_bytes: it.allocated.bytes,
            allocations: it.allocated.blocks,
            short_lived_bytes: it.short_lived_bytes,
            killed_bytes: if process.state == ProcessState::Unfinished {
                it.at_end.bytes
            } else {
                0
            },
            growing_bytes: if is_growing { it.at_end.bytes } else { 0 },
        }
    }

    /// The bytes at the end, less those at the start.
    pub fn growth(&self) -> i128 {
        i128::from(self.end_bytes) - i128::from(self.start_bytes)
    }

    /// A trend is named only if it matters beside the `total`.
    pub(super) fn trend(&self, total: &Self) -> Option<Trend> {
        let part = |part: u64, whole: u64| share(part as f64, whole as f64);
        let is_large = part(self.allocated_bytes, total.allocated_bytes)
            .max(part(self.allocations, total.allocations));
        if part(self.growing_bytes, self.end_bytes) > 0.5
            && part(self.end_bytes, total.peak_bytes) > 0.01
        {
            return Some(Trend::Grows);
        }
        (part(self.short_lived_bytes, self.allocated_bytes) > 0.9
            && is_large > 0.01
            && self.allocations >= 1000)
            .then_some(Trend::Churn)
    }
}

impl AddAssign for Figures {
    fn add_assign(&mut self, other: Self) {
        for (sum, more) in [
            (&mut self.peak_bytes, other.peak_bytes),
            (&mut self.peak_blocks, other.peak_blocks),
            (&mut self.end_bytes, other.end_bytes),
            (&mut self.end_blocks, other.end_blocks),
            (&mut self.start_bytes, other.start_bytes),
            (&mut self.allocated_bytes, other.allocated_bytes),
            (&mut self.allocations, other.allocations),
            (&mut self.short_lived_bytes, other.short_lived_bytes),
            (&mut self.killed_bytes, other.killed_bytes),
            (&mut self.growing_bytes, other.growing_bytes),
        ] {
            *sum = sum.saturating_add(more);
        }
        self.peak_variance += other.peak_variance;
    }
}

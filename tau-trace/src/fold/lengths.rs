//! The histogram of the lengths of one timer's calls.

use tau_model::{Histogram, Latency, Lengths, RegionId};

#[derive(Default)]
pub(super) struct Counts {
    /// The count of each bucket, from that of the shortest call to that of the longest.
    counts: Vec<u64>,
    shortest: u64,
    longest: u64,
}

impl Counts {
    #[inline]
    pub fn add(&mut self, length: u64) {
        if self.counts.is_empty() || length < self.shortest || length > self.longest {
            self.widen(length);
        }
        self.counts[Histogram::bucket_of(length) - Histogram::bucket_of(self.shortest)] += 1;
    }

    #[cold]
    fn widen(&mut self, length: u64) {
        let old = if self.counts.is_empty() { length } else { self.shortest };
        (self.shortest, self.longest) = (old.min(length), self.longest.max(length));
        let [old, first, last] = [old, self.shortest, self.longest].map(Histogram::bucket_of);
        self.counts.splice(..0, std::iter::repeat_n(0, old - first));
        self.counts.resize(last - first + 1, 0);
    }

    pub fn latency(&self, region: RegionId) -> Option<Latency> {
        let counts = (Histogram::bucket_of(self.shortest)..).zip(&self.counts);
        let occupied = counts.filter(|(_, count)| **count > 0);
        let buckets = occupied.map(|(bucket, &count)| (Histogram::middle_of(bucket), count));
        let histogram = Histogram { buckets: buckets.collect() };
        let lengths =
            Lengths { histogram, floor: self.shortest as f64, longest: self.longest as f64 };
        (!self.counts.is_empty()).then(|| Latency { region, lengths, slowest: Vec::new() })
    }
}

//! How a figure varies over threads or ranks.

use serde::Serialize;
use tau_model::{LocationId, Measure};

/// A figure over the threads or ranks that have it.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Distribution {
    /// How many took part.
    pub count: u64,
    /// The smallest value among them.
    pub min: f64,
    /// Their mean.
    pub mean: f64,
    /// The mean over all, with zero for those that took no part.
    pub mean_of_all: f64,
    /// The largest value.
    pub max: f64,
    /// The first that has the largest value: `node.context.thread`, or a rank.
    pub max_at: String,
    /// The population standard deviation among those that took part.
    pub deviation: f64,
}

/// How an entry's values vary over threads or ranks. A thread that only ran tasks which the entry
/// launched does not count as taking part.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Across {
    /// Without callees.
    pub exclusive: Distribution,
    /// With callees.
    pub inclusive: Distribution,
}

/// Each key's statistics over threads, or over ranks. The current thread or rank is summed
/// separately, and is added to the statistics when the next one begins.
#[derive(Clone, Debug, Default)]
pub(super) struct Statistics {
    /// How many threads or ranks have begun.
    pub count: u64,
    pub at: LocationId,
    pub current: Vec<Current>,
    /// The keys that have a value on the current thread or rank.
    pub touched: Vec<usize>,
    /// Each key's statistics of exclusive and inclusive values. Empty until the first thread or
    /// rank ends.
    accumulators: Vec<[Accumulator; 2]>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Current {
    pub value: Measure,
    pub rows: u32,
    pub took_part: bool,
}

impl Current {
    fn add_to(self, [exclusive, inclusive]: &mut [Accumulator; 2], at: LocationId) {
        if self.took_part {
            exclusive.add(self.value.exclusive, at);
            inclusive.add(self.value.inclusive, at);
        }
    }
}

impl Statistics {
    /// Adds the current thread or rank to the statistics. A second call does nothing.
    pub fn close(&mut self) {
        if !self.touched.is_empty() {
            self.accumulators.resize(self.current.len(), Default::default());
        }
        for key in self.touched.drain(..) {
            std::mem::take(&mut self.current[key]).add_to(&mut self.accumulators[key], self.at);
        }
    }

    pub fn begin(&mut self, at: LocationId) {
        self.close();
        (self.count, self.at) = (self.count + 1, at);
    }

    #[inline]
    pub fn add(&mut self, key: usize, value: Measure, took_part: bool) {
        let current = &mut self.current[key];
        if current.rows == 0 {
            self.touched.push(key);
        }
        current.value += value;
        current.rows += 1;
        current.took_part |= took_part;
    }

    /// A key's distribution over all threads or ranks. `name` formats the id of the one with the
    /// maximum.
    pub fn across(&self, key: usize, name: fn(LocationId) -> String) -> Across {
        let mut accumulators = self.accumulators.get(key).copied().unwrap_or_default();
        self.current[key].add_to(&mut accumulators, self.at);
        let [exclusive, inclusive] = accumulators
            .map(|accumulator| accumulator.finish(self.count, name(accumulator.max_at)));
        Across { exclusive, inclusive }
    }
}

/// Builds a [`Distribution`]. This is the innermost loop of every report, so it divides only at the
/// end. Summing distances from the first value keeps the deviation about as precise as Welford's
/// method.
#[derive(Clone, Copy, Debug, Default)]
struct Accumulator {
    count: u64,
    first: f64,
    distances: f64,
    squares: f64,
    min: f64,
    max: f64,
    max_at: LocationId,
}

impl Accumulator {
    fn add(&mut self, value: f64, at: LocationId) {
        if self.count == 0 {
            *self = Self { first: value, min: value, max: value, max_at: at, ..Self::default() };
        } else if value > self.max {
            (self.max, self.max_at) = (value, at);
        } else if value < self.min {
            self.min = value;
        }
        let distance = value - self.first;
        self.count += 1;
        self.distances += distance;
        self.squares += distance * distance;
    }

    fn finish(&self, all: u64, max_at: String) -> Distribution {
        let Self { count, min, max, .. } = *self;
        let [distance, square] =
            [self.distances, self.squares].map(|sum| sum / count.max(1) as f64);
        let (mean, deviation) =
            (self.first + distance, (square - distance * distance).max(0.0).sqrt());
        let mean_of_all = mean * count as f64 / all.max(1) as f64;
        Distribution { count, min, mean, mean_of_all, max, max_at, deviation }
    }
}

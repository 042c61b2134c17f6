//! How a figure varies over threads or ranks.

use serde::Serialize;
use tau_model::LocationId;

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

/// Builds a [`Distribution`]. It is the innermost loop of every report, so it divides only at the
/// end; summing distances from the first value keeps the deviation as precise as Welford's method.
#[derive(Clone, Copy, Default)]
pub(crate) struct Gauge {
    count: u64,
    first: f64,
    distances: f64,
    squares: f64,
    min: f64,
    max: f64,
    max_at: LocationId,
}

impl Gauge {
    pub fn add(&mut self, value: f64, at: LocationId) {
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

    pub fn over_threads(&self, all: u64) -> Distribution {
        self.finish(all, self.max_at.to_string())
    }

    pub fn over_ranks(&self, all: u64) -> Distribution {
        self.finish(all, self.max_at.node.to_string())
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

//! How a figure varies over threads or ranks.

use serde::Serialize;
use tau_model::{LocationId, ValueStats};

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

/// Builds a [`Distribution`].
#[derive(Clone, Copy, Default)]
pub(crate) struct Gauge {
    pub stats: ValueStats,
    max_at: LocationId,
}

impl Gauge {
    pub fn add(&mut self, value: f64, at: LocationId) {
        if self.stats.count == 0 || value > self.stats.max {
            self.max_at = at;
        }
        self.stats.add(value);
    }

    pub fn over_threads(&self, all: u64) -> Distribution {
        self.finish(all, self.max_at.to_string())
    }

    pub fn over_ranks(&self, all: u64) -> Distribution {
        self.finish(all, self.max_at.node.to_string())
    }

    fn finish(&self, all: u64, max_at: String) -> Distribution {
        let ValueStats { count, min, max, mean, .. } = self.stats;
        let mean_of_all = mean * count as f64 / all.max(1) as f64;
        Distribution {
            count,
            min,
            mean,
            mean_of_all,
            max,
            max_at,
            deviation: self.stats.deviation(),
        }
    }
}

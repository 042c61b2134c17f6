//! Summaries of many numbers that merge without loss of precision.

/// Merges two (count, mean, sum of squared deviations) triples, after Chan, Golub and LeVeque.
fn merge_moments(a: (u64, f64, f64), b: (u64, f64, f64)) -> (u64, f64, f64) {
    let count = a.0.saturating_add(b.0);
    let share = b.0 as f64 / count as f64;
    let step = b.1 - a.1;
    (count, a.1 + step * share, a.2 + b.2 + step * step * a.0 as f64 * share)
}

/// Converts to a float, with a fast path for values that fit in 64 bits. A full 128-bit conversion
/// is a library call.
fn to_float(value: u128) -> f64 {
    #[cold]
    #[inline(never)]
    fn wide(value: u128) -> f64 {
        value as f64
    }
    i64::try_from(value).map_or_else(|_| wide(value), |narrow| narrow as f64)
}

/// How finished calls differ from each other. The deviation is of exclusive values, as in TAU;
/// the extremes are of inclusive ones: the shortest and the longest call.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Spread {
    /// The number of calls that were timed and ended here.
    pub count: u64,
    /// Their mean exclusive value.
    pub mean: f64,
    /// The sum of the squared distances of their exclusive values from that mean.
    pub squares: f64,
    /// The smallest and largest inclusive value of a timed call, or of a long counted call
    /// that looks have seen. TAU's files do not hold them.
    pub range: Option<(f64, f64)>,
}

impl Spread {
    /// Computes the spread from exact integer sums over `count` calls. In floating point,
    /// cancellation could show a deviation where there is none.
    #[inline]
    pub fn from_sums(count: u64, sum: u64, sum_of_squares: u128, min: u64, max: u64) -> Self {
        if count == 0 {
            return Self::default();
        }
        let square = u128::from(sum) * u128::from(sum);
        let narrow = u64::try_from(square).map(|square| (square / count).into());
        let quotient = narrow.unwrap_or_else(|_| square / u128::from(count));
        let fraction = (square - quotient * u128::from(count)) as u64 as f64 / count as f64;
        Self {
            count,
            mean: sum as f64 / count as f64,
            squares: (to_float(sum_of_squares.saturating_sub(quotient)) - fraction).max(0.0),
            range: (min <= max).then_some((min as f64, max as f64)),
        }
    }

    /// The same calls in a unit `factor` times smaller.
    pub fn scaled(self, factor: f64) -> Self {
        Self {
            count: self.count,
            mean: self.mean * factor,
            squares: self.squares * factor * factor,
            range: self.range.map(|(min, max)| (min * factor, max * factor)),
        }
    }

    /// Adds other calls.
    #[inline]
    pub fn merge(&mut self, other: &Self) {
        if other.count > 0 {
            (self.count, self.mean, self.squares) = merge_moments(
                (self.count, self.mean, self.squares),
                (other.count, other.mean, other.squares),
            );
        }
        self.range = match (self.range, other.range) {
            (Some(a), Some(b)) => Some((a.0.min(b.0), a.1.max(b.1))),
            (a, b) => a.or(b),
        };
    }

    /// The population standard deviation of the exclusive value, if any call is known.
    pub fn deviation(&self) -> Option<f64> {
        (self.count > 0).then(|| (self.squares / self.count as f64).sqrt())
    }
}

/// The values of one user event.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ValueStats {
    /// How many there were.
    pub count: u64,
    /// The smallest.
    pub min: f64,
    /// The largest.
    pub max: f64,
    /// Their mean.
    pub mean: f64,
    /// The sum of their squared distances from the mean.
    pub squares: f64,
}

impl ValueStats {
    /// Adds one value.
    #[inline]
    pub fn add(&mut self, value: f64) {
        let before = value - self.mean;
        self.count += 1;
        if self.count == 1 {
            (self.min, self.max, self.mean) = (value, value, value);
        } else if before != 0.0 {
            // Welford's update. A value that repeats, as sizes of messages do, needs no division.
            self.mean += before / self.count as f64;
            self.squares += before * (value - self.mean);
            (self.min, self.max) = (self.min.min(value), self.max.max(value));
        }
    }

    /// Adds other values.
    pub fn merge(&mut self, other: &Self) {
        if self.count == 0 {
            *self = *other;
        } else if other.count > 0 {
            (self.count, self.mean, self.squares) = merge_moments(
                (self.count, self.mean, self.squares),
                (other.count, other.mean, other.squares),
            );
            self.min = self.min.min(other.min);
            self.max = self.max.max(other.max);
        }
    }

    /// The population standard deviation.
    pub fn deviation(&self) -> f64 {
        (self.squares / self.count.max(1) as f64).sqrt()
    }
}

/// Counts of values in buckets that are at most 1/8 of their lower bound wide.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Histogram {
    /// The middle of each occupied bucket with its count, in rising order.
    pub buckets: Vec<(f64, u64)>,
}

impl Histogram {
    /// The number of buckets that cover every `u64`.
    pub const BUCKETS: usize = 496;

    /// The bucket that holds `value`.
    #[inline]
    pub fn bucket_of(value: u64) -> usize {
        let shift = (value | 8).ilog2() - 3;
        (shift as usize) * 8 + (value >> shift) as usize
    }

    /// The middle of a bucket.
    pub fn middle_of(bucket: usize) -> f64 {
        let shift = (bucket / 8).saturating_sub(1);
        let width = (1u64 << shift) as f64;
        (bucket - shift * 8) as f64 * width + (width - 1.0) / 2.0
    }

    /// Adds `count` values of about `middle`.
    pub fn add(&mut self, middle: f64, count: u64) {
        // Each process has its own clock rate, and so its own middles. Rounding them to within 1/256
        // keeps the sum of many processes small.
        const EXACT_BUCKETS: usize = 512;
        const DROPPED: u64 = (1 << 45) - 1;
        let rounded = f64::from_bits(middle.to_bits().saturating_add(DROPPED / 2) & !DROPPED);
        let middle = if self.buckets.len() < EXACT_BUCKETS { middle } else { rounded };
        match self.buckets.binary_search_by(|(known, _)| known.total_cmp(&middle)) {
            Ok(i) => self.buckets[i].1 = self.buckets[i].1.saturating_add(count),
            Err(i) => self.buckets.insert(i, (middle, count)),
        }
    }

    /// The number of values.
    pub fn count(&self) -> u64 {
        self.buckets.iter().fold(0, |sum, bucket| sum.saturating_add(bucket.1))
    }

    /// Adds other values.
    pub fn merge(&mut self, other: &Self) {
        for &(middle, count) in &other.buckets {
            self.add(middle, count);
        }
    }

    /// The value that the share `q` of all values does not exceed, to within 1/16.
    pub fn quantile(&self, q: f64) -> Option<f64> {
        let total: f64 = self.buckets.iter().map(|&(_, count)| count as f64).sum();
        let mut seen = 0.0;
        let reached = self.buckets.iter().find(|&&(_, count)| {
            seen += count as f64;
            seen >= q * total
        });
        reached.map(|&(middle, _)| middle)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_bucket_is_within_a_sixteenth_of_its_values(value: u64, shift in 0..64u32) {
            let value = value >> shift;
            let bucket = Histogram::bucket_of(value);
            prop_assert!(bucket < Histogram::BUCKETS);
            prop_assert!((Histogram::middle_of(bucket) - value as f64).abs() <= value as f64 / 16.0);
        }

        #[test]
        fn merged_parts_equal_the_whole(
            values in prop::collection::vec(0..1_000_000u64, 2..50),
            cut in 1..50usize,
        ) {
            let spread = |part: &[u64]| Spread::from_sums(
                part.len() as u64,
                part.iter().sum(),
                part.iter().map(|&v| u128::from(v * v)).sum(),
                *part.iter().min().unwrap(),
                *part.iter().max().unwrap(),
            );
            let (left, right) = values.split_at(cut.min(values.len() - 1));
            let mut merged = spread(left);
            merged.merge(&spread(right));
            let mean = values.iter().sum::<u64>() as f64 / values.len() as f64;
            let squares: f64 = values.iter().map(|&v| (v as f64 - mean).powi(2)).sum();
            prop_assert!((merged.squares - squares).abs() <= 1e-9 * squares + 1e-6);
            prop_assert_eq!(merged.range, spread(&values).range);
        }
    }

    #[test]
    fn a_large_constant_has_no_deviation() {
        let mut stats = ValueStats::default();
        (0..1000).for_each(|_| stats.add(123_456_789.123));
        assert_eq!(stats.deviation(), 0.0);
        let call = 3_000_000_000_001u64;
        let spread = Spread::from_sums(7, 7 * call, 7 * u128::from(call).pow(2), call, call);
        assert_eq!(spread.deviation(), Some(0.0));
    }
}

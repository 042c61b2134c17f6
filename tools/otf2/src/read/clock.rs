//! From a location's ticks to the model's nanoseconds.

const NS_PER_SECOND: u64 = 1_000_000_000;

/// The archive's clock.
#[derive(Clone, Copy)]
pub struct Clock {
    /// Nanoseconds in a tick, as a whole part and a fraction of 2^64.
    whole: u64,
    fraction: u64,
    first_tick: u64,
    first_ns: u64,
}

impl Clock {
    /// `date` is the wall time of `first_tick`, where the archive says.
    pub fn new(ticks_per_second: u64, first_tick: u64, date: Option<u64>) -> Option<Self> {
        let whole = NS_PER_SECOND.checked_div(ticks_per_second)?;
        let rest = u128::from(NS_PER_SECOND % ticks_per_second) << 64;
        let fraction = rest.div_ceil(ticks_per_second.into()) as u64;
        let clock = Self { whole, fraction, first_tick, first_ns: 0 };
        Some(Self { first_ns: date.unwrap_or(clock.length(first_tick)), ..clock })
    }

    #[inline]
    fn length(&self, ticks: u64) -> u64 {
        let part = (u128::from(ticks) * u128::from(self.fraction)) >> 64;
        ticks.saturating_mul(self.whole).saturating_add(part as u64)
    }

    #[inline]
    pub fn time(&self, tick: u64) -> u64 {
        match tick.checked_sub(self.first_tick) {
            Some(since) => self.first_ns.saturating_add(self.length(since)),
            None => self.first_ns.saturating_sub(self.length(self.first_tick - tick)),
        }
    }
}

/// The offsets of a location's clock, which were measured at a few moments. Like libotf2, we
/// interpolate between the two nearest measurements, and extrapolate before the first and after the
/// last.
#[derive(Default)]
pub struct Offsets(Vec<(u64, i64)>);

impl Offsets {
    pub fn add(&mut self, tick: u64, offset: i64) {
        if self.0.last().is_none_or(|&(last, _)| last < tick) {
            self.0.push((tick, offset));
        }
    }

    #[inline]
    pub fn correct(&self, tick: u64) -> u64 {
        let [_, inner @ .., _] = &self.0[..] else { return tick };
        let before = inner.partition_point(|&(at, _)| at < tick);
        let ((from, first), (to, second)) = (self.0[before], self.0[before + 1]);
        let slope = (second as f64 - first as f64) / (to - from) as f64;
        let drift = (slope * tick.wrapping_sub(from) as i64 as f64).round_ties_even();
        tick.saturating_add_signed(first.saturating_add(drift as i64))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_offset_cannot_push_time_below_zero() {
        let mut offsets = Offsets::default();
        offsets.add(100, -50);
        offsets.add(200, -40);
        offsets.add(300, -40);
        assert_eq!([10, 150, 250, 900].map(|tick| offsets.correct(tick)), [0, 105, 210, 860]);
    }

    #[test]
    fn ticks_of_any_length_become_nanoseconds() {
        assert_eq!(Clock::new(1_000_000, 5, Some(70)).unwrap().time(8), 3070);
        assert_eq!(Clock::new(3_000_000_000, 30, None).unwrap().time(3_000_000_000), NS_PER_SECOND);
        assert!(Clock::new(0, 0, None).is_none());
    }
}

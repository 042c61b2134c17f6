//! Measures the length of a tick against the system's clock.
//!
//! While the machine is suspended, that clock stands still and the cycle counter may go on. Such an
//! interval would rescale every time in the run, so one that disagrees with those before is left out.

/// The system's clock may be slewed by this share, and may be this many nanoseconds coarse.
const DRIFT: f64 = 0.001;
const RESOLUTION: f64 = 200.0;

/// Both clocks at one moment.
#[derive(Clone, Copy)]
pub struct Reading {
    pub nanoseconds: u64,
    pub tick: u64,
    /// How many ticks the two reads may be apart.
    pub width: u64,
}

pub struct Rate {
    latest: Reading,
    /// The sums of the intervals that count.
    nanoseconds: f64,
    ticks: f64,
    /// The error of those sums in ticks, apart from that of the latest reading.
    error: f64,
}

impl Rate {
    pub const fn starting_at(first: Reading) -> Self {
        Self { latest: first, nanoseconds: 0.0, ticks: 0.0, error: first.width as f64 }
    }

    /// Takes another reading, and returns the nanoseconds in a tick if they are known.
    pub fn update(&mut self, reading: Reading) -> Option<f64> {
        let before = std::mem::replace(&mut self.latest, reading);
        let ticks = reading.tick.wrapping_sub(before.tick) as i64 as f64;
        let nanoseconds = reading.nanoseconds.saturating_sub(before.nanoseconds) as f64;
        let widths = (before.width + reading.width + 2) as f64;
        let agrees = self.tick_ns().is_none_or(|tick_ns| {
            let of_rate =
                (self.error + widths) / self.ticks + RESOLUTION / self.nanoseconds + DRIFT;
            let allowed = nanoseconds * of_rate + widths * tick_ns + RESOLUTION;
            (ticks * tick_ns - nanoseconds).abs() <= allowed
        });
        if agrees && ticks >= 0.0 {
            (self.nanoseconds, self.ticks) = (self.nanoseconds + nanoseconds, self.ticks + ticks);
        } else {
            self.error += widths;
        }
        self.tick_ns()
    }

    fn tick_ns(&self) -> Option<f64> {
        (self.ticks > 0.0 && self.nanoseconds > 0.0).then(|| self.nanoseconds / self.ticks)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The rate after readings of microseconds and ticks.
    fn rate_after(readings: &[(u64, u64)]) -> f64 {
        let mut rate = Rate::starting_at(Reading { nanoseconds: 0, tick: 0, width: 100 });
        let reading =
            |&(time, tick): &(u64, u64)| Reading { nanoseconds: time * 1000, tick, width: 100 };
        readings.iter().filter_map(|it| rate.update(reading(it))).last().unwrap()
    }

    #[test]
    fn a_rough_first_rate_is_refined_and_a_suspend_changes_nothing() {
        // The counter runs at 2 GHz, and the first reading is 90 ticks late.
        const SECOND: u64 = 2_000_000_000;
        let (first, later) = ((20, 40_090), (1_000_000, SECOND));
        assert_eq!(rate_after(&[first, later]), 0.5);
        let suspended = [first, later, (2_000_000, 7 * SECOND), (3_000_000, 8 * SECOND)];
        assert_eq!(rate_after(&suspended), 0.5);
        assert!((rate_after(&[first, (500_000, 11 * SECOND / 2)]) - 0.5).abs() < 0.002);
        let reset = [first, later, (2_000_000, 1000), (3_000_000, SECOND + 1000)];
        assert_eq!(rate_after(&reset), 0.5);
    }
}

//! Converts the device's timestamps to the host's time.
//!
//! wgpu cannot read both clocks at once. But no pass begins before it is submitted, and each has ended
//! when its timestamps are read. The conversion is moved only as far as those two facts demand, so
//! the quickest start after a submission counts as immediate.

use std::time::{Duration, Instant};

pub struct Clock {
    nanoseconds_per_tick: f64,
    /// A timestamp, and the host's time then.
    anchor: Option<(u64, Instant)>,
}

impl Clock {
    pub fn new(nanoseconds_per_tick: f32) -> Self {
        Self { nanoseconds_per_tick: nanoseconds_per_tick.into(), anchor: None }
    }

    pub fn instant(&self, timestamp: u64) -> Option<Instant> {
        let (known, then) = self.anchor?;
        let ticks = timestamp.abs_diff(known) as f64;
        let apart = Duration::from_nanos((ticks * self.nanoseconds_per_tick) as u64);
        if timestamp < known { then.checked_sub(apart) } else { then.checked_add(apart) }
    }

    /// Learns from work that ran from `first` to `last`, after it was `submitted` and before `now`.
    pub fn learn(&mut self, (first, last): (u64, u64), submitted: Instant, now: Instant) {
        if self.instant(last).is_some_and(|end| end > now) {
            self.anchor = Some((last, now));
        }
        if self.instant(first).is_none_or(|start| start < submitted) {
            self.anchor = Some((first, submitted));
        }
    }
}

#[test]
fn the_conversion_follows_the_quickest_start_and_a_clock_that_runs_ahead() {
    let (origin, mut clock) = (Instant::now(), Clock::new(2.0));
    let at = |nanoseconds| origin + Duration::from_nanos(nanoseconds);
    clock.learn((500, 600), at(100), at(5000));
    assert_eq!(clock.instant(600), Some(at(300)));
    clock.learn((5000, 5100), at(9900), at(20_000));
    clock.learn((6000, 6100), at(11_000), at(20_000));
    assert_eq!(clock.instant(6000), Some(at(11_900)));
    clock.learn((20_000, 20_100), at(30_000), at(31_000));
    assert_eq!(clock.instant(20_000), Some(at(30_800)));
}

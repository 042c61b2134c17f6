//! The latest looks at a thread that launches work on a device.
//!
//! That a device was idle becomes known only when its next work has been reported. This history then
//! tells what the thread was running meanwhile.

use crate::on::system::cell::Word;
use crate::on::system::memory::Arena;

/// At the usual pace of the looks, this covers at least eight seconds.
const LENGTH: u64 = 8192;

/// Looks that found one region, with no launch between them.
#[derive(Default)]
struct Stretch {
    /// The ticks of the first and the last look.
    first: Word,
    last: Word,
    /// The ticks that the first look stands for.
    weight: Word,
    region: Word,
}

pub struct LookHistory {
    ring: &'static [Stretch],
    /// How many stretches there have been.
    count: Word,
    began: u64,
    /// The thread's launches, and how many of them the latest look had seen.
    launches: Word,
    launches_seen: Word,
}

impl LookHistory {
    pub fn new(now: u64, arena: &mut Arena) -> Option<&'static Self> {
        let ring = arena.slice(LENGTH as usize, Stretch::default)?;
        let (count, launches, launches_seen) = Default::default();
        arena.keep(Self { ring, count, began: now, launches, launches_seen })
    }

    /// Only the thread itself calls this.
    pub fn count_launch(&self) {
        self.launches.add(1);
    }

    fn at(&self, index: u64) -> &Stretch {
        &self.ring[(index % LENGTH) as usize]
    }

    /// Adds a look that stands for `weight` ticks. Only the thread that looks calls this.
    ///
    /// Between launches a device may become idle and busy many times, in step with what the thread
    /// runs. So only looks with no launch between them say anything about the time between them.
    pub fn add(&self, now: u64, weight: u64, region: u32) {
        let (count, launches) = (self.count.get(), self.launches.get());
        let (latest, region) = (self.at(count.wrapping_sub(1)), u64::from(region));
        if count > 0 && latest.region.get() == region && self.launches_seen.get() == launches {
            return latest.last.set(now);
        }
        let next = self.at(count);
        next.first.set(now);
        next.last.set(now);
        next.weight.set(weight);
        next.region.set(region);
        self.launches_seen.set(launches);
        self.count.publish(count + 1);
    }

    /// Gives each region that was found from `start` until `end`, with its ticks. Returns the ticks
    /// at the start that the history does not reach back to.
    pub fn during(&self, start: u64, end: u64, mut found: impl FnMut(u32, u64)) -> u64 {
        let count = self.count.acquire();
        // The oldest few are left out, because they may be overwritten while this reads them.
        let oldest = count.saturating_sub(LENGTH - 64);
        let (mut low, mut high) = (oldest, count);
        while low < high {
            let middle = low.midpoint(high);
            if self.at(middle).last.get() < start { low = middle + 1 } else { high = middle }
        }
        for stretch in (low..count).map(|at| self.at(at)).take_while(|it| it.first.get() < end) {
            let (first, last) = (stretch.first.get(), stretch.last.get());
            let weight = if first >= start { stretch.weight.get() } else { 0 };
            let between = last.min(end).saturating_sub(first.max(start));
            found(stretch.region.get() as u32, weight + between);
        }
        let reach = if oldest == 0 { self.began } else { self.at(oldest).first.get() };
        reach.min(end).saturating_sub(start)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn history() -> LookHistory {
        let ring = (0..LENGTH).map(|_| Stretch::default()).collect::<Vec<_>>().leak();
        let (count, launches, launches_seen) = Default::default();
        LookHistory { ring, count, began: 0, launches, launches_seen }
    }

    #[test]
    fn short_idle_times_go_to_what_ran_in_them_and_not_to_what_ran_most() {
        // In each round of 100 ticks, region 0 runs for 20 while the device is idle.
        let (history, mut sums) = (history(), [0; 2]);
        for now in (1..=5000).map(|look| look * 1007) {
            history.count_launch();
            history.add(now, 1007, u32::from(now % 100 >= 20));
        }
        for start in (0..50_350).map(|round| round * 100) {
            let add = |region, ticks| sums[region as usize] += ticks;
            assert_eq!(history.during(start, start + 20, add), 0);
        }
        assert_eq!(sums, [50_350 * 20 - 1007, 0]);
    }

    #[test]
    fn a_long_call_takes_one_entry_and_what_is_forgotten_is_told() {
        let (history, mut sum) = (history(), 0);
        (1..=100_000).for_each(|look| history.add(look * 10, 10, 7));
        assert_eq!((history.during(500, 900_500, |_, ticks| sum += ticks), sum), (0, 900_000));

        (100_001..=200_000).for_each(|look| history.add(look * 10, 10, look as u32 % 2));
        sum = 0;
        let forgotten = history.during(0, 2_000_010, |_, ticks| sum += ticks);
        assert_eq!((forgotten + sum, sum), (2_000_010, (LENGTH - 64) * 10));
    }
}

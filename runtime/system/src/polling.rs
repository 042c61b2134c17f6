//! Tells a loop that only asks whether something has arrived from one that works between its tests.
//!
//! The time between two tests is idle if it is very short, or if the thread used little CPU time in it.
//! An interrupt counts as CPU time too, so a long wait goes on through a few short gaps that are not idle.

use std::time::{Duration, Instant};

/// A gap of up to this length is the loop itself.
const SHORT_GAP: Duration = Duration::from_micros(10);
/// Going to sleep and waking up takes less CPU time than this.
const COST_OF_SLEEP: Duration = Duration::from_micros(200);
/// No interrupt takes longer than this.
const LONGEST_INTERRUPT: Duration = Duration::from_millis(5);
/// A wait is at least so many times as long as the interrupts in it.
const WAIT_PER_INTERRUPT: u32 = 10;

/// Tests in a row that have found nothing, with only idle time between them.
#[derive(Clone, Copy)]
pub struct Failures {
    count: u64,
    /// When the first one returned.
    began: Instant,
    /// The CPU time in gaps that were taken for interrupts.
    interrupted: Duration,
    /// When the last one returned.
    ended: Instant,
    /// The thread's CPU time, and when that was read.
    cpu_time: (Duration, Instant),
    was_gap_long: bool,
}

#[allow(unsafe_code)]
fn cpu_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a `timespec`.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &raw mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

impl Failures {
    /// Adds a test that has just returned to the earlier ones, if there are any.
    pub fn with_another(before: Option<Self>) -> Self {
        let known = before.filter(|it| !it.was_gap_long).map(|it| it.cpu_time);
        let cpu_time = known.unwrap_or_else(|| (cpu_time(), Instant::now()));
        let ended = Instant::now();
        let (count, began, interrupted) =
            before.map_or((0, ended, Duration::ZERO), |it| (it.count, it.began, it.interrupted));
        Self { count: count + 1, began, interrupted, ended, cpu_time, was_gap_long: false }
    }

    /// Returns `None` if the thread has worked since the last of them.
    pub fn if_still_idle(self) -> Option<Self> {
        let gap = self.ended.elapsed();
        if gap <= SHORT_GAP {
            return Some(self);
        }
        let (then, read_at) = self.cpu_time;
        self.after_long_gap(gap, cpu_time().saturating_sub(then + (self.ended - read_at)))
    }

    fn after_long_gap(mut self, gap: Duration, used: Duration) -> Option<Self> {
        self.was_gap_long = true;
        if used <= (gap / 2).min(COST_OF_SLEEP + gap / 10) {
            return Some(self);
        }
        self.interrupted += used;
        let is_rare = self.interrupted * WAIT_PER_INTERRUPT <= self.ended - self.began;
        (is_rare && used <= LONGEST_INTERRUPT).then_some(self)
    }

    /// Whether there are enough of them to make a wait.
    pub fn are_polling(self) -> bool {
        self.count >= 2
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_wait_goes_on_through_an_interrupt_and_ends_with_work() {
        let ms = Duration::from_millis;
        let goes_on = |waited, gaps: &[u64]| {
            let first = Failures::with_another(None);
            let polled = Failures { ended: first.began + ms(waited), ..first };
            gaps.iter().try_fold(polled, |it, &gap| it.after_long_gap(ms(gap), ms(gap))).is_some()
        };
        assert!(goes_on(100, &[1, 4, 5]));
        assert!(!goes_on(100, &[1, 5, 5]) && !goes_on(1000, &[6]) && !goes_on(0, &[1]));
    }
}

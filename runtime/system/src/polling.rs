//! Tells a loop that only asks whether something has arrived from one that works between its tests.
//!
//! The time between two tests is idle if it is very short, or if the thread used little CPU time in it.

use std::time::{Duration, Instant};

/// A gap of up to this length is the loop itself.
const SHORT_GAP: Duration = Duration::from_micros(10);
/// Going to sleep and waking up takes less CPU time than this.
const COST_OF_SLEEP: Duration = Duration::from_micros(200);

/// Tests in a row that have found nothing, with only idle time between them.
#[derive(Clone, Copy)]
pub struct Failures {
    count: u64,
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
        let count = before.map_or(0, |it| it.count) + 1;
        Self { count, ended: Instant::now(), cpu_time, was_gap_long: false }
    }

    /// Returns `None` if the thread has worked since the last of them.
    pub fn if_still_idle(self) -> Option<Self> {
        let gap = self.ended.elapsed();
        let was_gap_long = gap > SHORT_GAP;
        let has_worked = || {
            let (then, read_at) = self.cpu_time;
            let used = cpu_time().saturating_sub(then + (self.ended - read_at));
            used > (gap / 2).min(COST_OF_SLEEP + gap / 10)
        };
        (!was_gap_long || !has_worked()).then_some(Self { was_gap_long, ..self })
    }

    /// Whether there are enough of them to make a wait.
    pub fn are_polling(self) -> bool {
        self.count >= 2
    }
}

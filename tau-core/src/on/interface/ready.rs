//! Measures how long a timed future has been woken and not yet polled, under `TAU_ASYNC_READY`.
//!
//! That needs a waker of our own, which allocates. So it is off unless asked for. Each call's
//! total becomes one value of a user event.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};
use std::task::{Poll, Wake, Waker};

use super::table;
use crate::on::recording::local::{self, IgnoreProbes};
use crate::on::recording::thread;
use crate::on::storage::region::Region;

/// The ready time of one call, which is recorded when this is dropped.
pub struct ReadyTime {
    region: &'static Region,
    woken: Arc<Woken>,
    /// This is weak, because otherwise the task would own its own waker and would never be freed.
    waker: Weak<TimingWaker>,
    ticks: u64,
}

/// The first wake of a future since its last poll.
#[derive(Default)]
struct Woken {
    /// When it was, or 0.
    at: AtomicU64,
    /// The thread and the timer that it came from, as in a `Release`.
    by: AtomicU64,
}

/// Notes a wake, and passes it on.
struct TimingWaker {
    woken: Arc<Woken>,
    task: Waker,
}

impl Wake for TimingWaker {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        if self.woken.at.compare_exchange(0, table::now(), Relaxed, Relaxed).is_ok() {
            let recorder = thread::recorder().filter(|_| local::top().is_real());
            self.woken.by.store(recorder.map_or(0, |it| it.releaser(local::current())), Relaxed);
        }
        self.task.wake_by_ref();
    }
}

/// Makes one poll of a call of `region`. `ready` is what that call keeps between its polls.
#[cold]
pub fn poll<T>(
    ready: &mut Option<Box<ReadyTime>>,
    region: &'static Region,
    task: &Waker,
    poll: impl FnOnce(&Waker) -> Poll<T>,
) -> Poll<T> {
    let waker = ready.get_or_insert_with(|| ReadyTime::new(region)).begin_poll(task);
    let result = poll(&waker);
    match ready {
        Some(ready) if result.is_pending() => ready.end_poll(),
        // No poll follows the last one, so a wake during it starts no wait.
        _ => ready.take().into_iter().for_each(|ready| ready.woken.at.store(0, Relaxed)),
    }
    result
}

impl ReadyTime {
    fn new(region: &'static Region) -> Box<Self> {
        let _uncounted = IgnoreProbes::begin();
        Box::new(Self { region, woken: Arc::default(), waker: Weak::new(), ticks: 0 })
    }

    /// Who has woken the future since its last poll, or 0.
    pub fn woken_by(&self) -> u64 {
        self.woken.by.swap(0, Relaxed)
    }

    fn begin_poll(&mut self, task: &Waker) -> Waker {
        self.stop_waiting();
        let waker = self.waker.upgrade().filter(|waker| waker.task.will_wake(task));
        let waker = waker.unwrap_or_else(|| {
            let waker = TimingWaker { woken: Arc::clone(&self.woken), task: task.clone() };
            let _uncounted = IgnoreProbes::begin();
            Arc::new(waker)
        });
        self.waker = Arc::downgrade(&waker);
        waker.into()
    }

    /// A future that was woken during its poll is ready from the end of it.
    fn end_poll(&self) {
        if self.woken.at.load(Relaxed) != 0 {
            self.woken.at.store(table::now(), Relaxed);
        }
    }

    fn stop_waiting(&mut self) {
        if let woken @ 1.. = self.woken.at.swap(0, Relaxed) {
            self.ticks += table::now().saturating_sub(woken);
        }
    }
}

impl Drop for ReadyTime {
    fn drop(&mut self) {
        self.stop_waiting();
        table::ready_time(Some(self.region), self.ticks);
    }
}

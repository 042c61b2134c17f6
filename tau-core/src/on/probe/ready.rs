//! Measures how long a timed future has been woken and not yet polled, under `TAU_ASYNC_READY`.
//!
//! That takes a waker of our own, and so allocations, which is why it must be asked for. Each call's
//! total becomes one value of a user event.

use std::pin::Pin;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};
use std::task::{Context, Poll, Wake, Waker};

use super::adapter;
use crate::on::base::clock;
use crate::on::process::region::{self, Region};
use crate::on::record::thread::Quiet;

/// The ready time of one call, which is recorded when this is dropped.
pub struct Watch {
    region: &'static Region,
    /// When the future was first woken since its last poll, or 0.
    woken: Arc<AtomicU64>,
    /// Weak, or the task would own its own waker, and never be freed once all others are gone.
    alarm: Weak<Alarm>,
    ticks: u64,
}

/// Notes the time of a wake, and passes it on.
struct Alarm {
    woken: Arc<AtomicU64>,
    task: Waker,
}

impl Wake for Alarm {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        let _ = self.woken.compare_exchange(0, clock::now(), Relaxed, Relaxed);
        self.task.wake_by_ref();
    }
}

/// Makes one poll of a call of `region`. `watch` is what that call keeps between its polls.
#[cold]
pub fn poll<F: Future>(
    watch: &mut Option<Box<Watch>>,
    region: &'static Region,
    future: Pin<&mut F>,
    task: &Waker,
) -> Poll<F::Output> {
    let waker = watch.get_or_insert_with(|| Watch::new(region)).begin_poll(task);
    let result = future.poll(&mut Context::from_waker(&waker));
    match watch {
        Some(watch) if result.is_pending() => watch.end_poll(),
        // A wake during the last poll leads to no other.
        _ => watch.take().into_iter().for_each(|watch| watch.woken.store(0, Relaxed)),
    }
    result
}

impl Watch {
    fn new(region: &'static Region) -> Box<Self> {
        let _uncounted = Quiet::begin();
        Box::new(Self { region, woken: Arc::default(), alarm: Weak::new(), ticks: 0 })
    }

    fn begin_poll(&mut self, task: &Waker) -> Waker {
        self.skip_open_request();
        let alarm = self.alarm.upgrade().filter(|alarm| alarm.task.will_wake(task));
        let alarm = alarm.unwrap_or_else(|| {
            let alarm = Alarm { woken: Arc::clone(&self.woken), task: task.clone() };
            let _uncounted = Quiet::begin();
            Arc::new(alarm)
        });
        self.alarm = Arc::downgrade(&alarm);
        alarm.into()
    }

    /// A future that was woken during its poll is ready from the end of it.
    fn end_poll(&self) {
        if self.woken.load(Relaxed) != 0 {
            self.woken.store(clock::now(), Relaxed);
        }
    }

    fn skip_open_request(&mut self) {
        if let woken @ 1.. = self.woken.swap(0, Relaxed) {
            self.ticks += clock::now().saturating_sub(woken);
        }
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.skip_open_request();
        adapter::value_of(|| region::ready_of(self.region), self.ticks as f64 * clock::tick_ns());
    }
}

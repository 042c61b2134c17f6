//! Samples the threads that are blocked in a working function.
//!
//! The runtime knows how long a thread is blocked, and its innermost open call. But a function that has no probe, or
//! whose probe is off, opens no call. Only the native stack can say that it blocks, or that it called what does.

use std::time::Instant;

use tau_model::Unit;
use tau_model::samples::file::{BorrowedRecord, INNER_BLOCKING, Rate};

use super::blocked::SLOWEST_POLL;
use super::collector::Collector;
use super::inside::Runtime;
use super::task::{State, Task};

/// The pause between polls is at least this many times as long as a poll takes.
const MIN_PAUSE_FACTOR: u32 = 100;

pub struct Polls {
    last: Instant,
    /// `None` if the runtime takes no looks.
    pub due: Option<Instant>,
    has_source: bool,
}

impl Polls {
    pub fn new() -> Self {
        Self { last: Instant::now(), due: None, has_source: false }
    }

    pub fn poll_if_due(&mut self, collector: &mut Collector, runtime: &dyn Runtime) {
        let began = Instant::now();
        if self.due.is_some_and(|due| began < due) {
            return;
        }
        let weight = (began - std::mem::replace(&mut self.last, began)).as_nanos() as u64;
        let mut polled = 0;
        let pause = runtime.poll_blocked(&mut |tid, place| {
            polled += 1;
            self.poll(collector, tid, place, weight);
        });
        self.due = pause.map(|pause| {
            began + pause.max(MIN_PAUSE_FACTOR * began.elapsed().min(SLOWEST_POLL * polled))
        });
    }

    fn poll(
        &mut self,
        collector: &mut Collector,
        tid: u32,
        place: &dyn Fn() -> u32,
        weight: u64,
    ) -> Option<()> {
        let task = Task::of(std::process::id(), tid);
        let State::Blocked(line) = task.state() else { return None };
        let (place, (context, _)) = (place(), collector.find_blocked(tid, &task, &line)?);
        if !std::mem::replace(&mut self.has_source, true) {
            let (name, unit, rate) = (INNER_BLOCKING, Unit::Nanoseconds, Rate::Period(weight));
            collector.writer.add(&BorrowedRecord::Source { name, unit, rate, in_kernel: true });
        }
        let weight = weight.saturating_mul(collector.writer.keep_next()?);
        collector.keep(tid, collector.sources.len(), place, context, weight);
        Some(())
    }
}

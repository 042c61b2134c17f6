//! Reads all of one thread's counters.

use std::time::Instant;

use tau_perf::Family;
use tau_perf::metrics::Source;

use super::change::Change;
use super::cpu;
use super::perf::{self, Group};
use super::plan::Plan;
use crate::on::system::cell::{Link, Word};
use crate::on::system::clock;
use crate::on::system::memory::Arena;

/// The readings of one thread, and then of each thread that takes over its recorder.
pub struct CounterReader {
    /// One for each metric.
    pub counters: &'static [Counter],
    pub plan: &'static Plan,
    groups: &'static [Group],
    /// When the groups were last read.
    read_at: Word,
    /// After a pause of this many ticks, a read first checks that the descriptors are still ours.
    check_after: Word,
    origin: Instant,
    earlier: Option<&'static CounterReader>,
}

/// One metric of one thread.
#[derive(Default)]
pub struct Counter {
    /// What has been read and not yet taken.
    count: Word,
    enabled: Word,
    running: Word,
    /// For a metric that is not a perf event: the last reading.
    last: Word,
    /// For a tracepoint: the hits that one reading causes, without and with a check of descriptors.
    self_hits: [Word; 2],
    /// How much the thread's nodes have been charged.
    pub charged: Word,
}

/// Every reader of the process, newest first. The process's lock guards it.
static READERS: Link<CounterReader> = Link::none();

impl Counter {
    /// What was counted since the last call.
    #[inline(always)]
    pub fn take(&self) -> Change {
        let [count, enabled, running] = [&self.count, &self.enabled, &self.running].map(|word| {
            let value = word.get();
            word.set(0);
            value
        });
        Change { count, enabled, running }
    }

    /// Takes a new running total. One that is the difference of two clocks can fall slightly, which is
    /// counted as no change.
    #[inline(always)]
    fn advance_to(&self, total: u64) {
        let more = (total.wrapping_sub(self.last.get()) as i64).max(0) as u64;
        self.last.add(more);
        self.count.add(more);
    }
}

impl CounterReader {
    /// `arena` is the process's, so the caller holds the lock that guards the list of readers.
    pub fn new(plan: &'static Plan, arena: &mut Arena) -> Option<&'static Self> {
        let reader = Self {
            counters: arena.slice(plan.sources.len(), Counter::default)?,
            plan,
            groups: arena.slice(plan.groups.len(), Group::default)?,
            read_at: Word::new(0),
            check_after: Word::new(0),
            origin: Instant::now(),
            earlier: READERS.get(),
        };
        READERS.set(Some(arena.keep(reader)?));
        READERS.get()
    }

    /// Begins to count for the calling thread.
    pub fn start(&self) {
        for (group, members) in self.groups.iter().zip(&self.plan.groups) {
            group.start(members, &self.plan.sources);
        }
        self.check_after.set((perf::unchecked_ns() / clock::tick_ns()) as u64);
        self.plain_totals(|counter, total| counter.last.set(total));
        self.measure_self_hits();
    }

    /// Stops counting for the calling thread.
    pub fn stop(&self) {
        self.groups.iter().for_each(Group::close);
    }

    /// Closes a forked child's copies of the descriptors that count for its parent's threads.
    pub fn close_inherited() {
        let readers = std::iter::successors(READERS.get(), |reader| reader.earlier);
        readers.flat_map(|reader| reader.groups).for_each(Group::close_inherited);
        READERS.set(None);
    }

    /// Brings the counters up to date.
    #[inline(always)]
    pub fn read(&self, now: u64) {
        let check = now.wrapping_sub(self.read_at.get()) > self.check_after.get();
        self.read_at.set(now);
        self.read_checking(check);
    }

    #[inline(always)]
    fn read_checking(&self, check: bool) {
        self.plain_totals(Counter::advance_to);
        for (group, members) in self.groups.iter().zip(&self.plan.groups) {
            group.read(members, &self.plan.sources, check, |metric, change| {
                let counter = &self.counters[metric];
                counter
                    .count
                    .add(change.count.saturating_sub(counter.self_hits[usize::from(check)].get()));
                counter.enabled.add(change.enabled);
                counter.running.add(change.running);
            });
        }
    }

    /// Leaves the perf events that the runtime's own `work` causes out of the counts.
    pub fn leave_out<T>(&self, work: impl FnOnce() -> T) -> T {
        if self.groups.is_empty() {
            return work();
        }
        self.read_checking(true);
        let result = work();
        for (group, members) in self.groups.iter().zip(&self.plan.groups) {
            group.read(members, &self.plan.sources, true, |_, _| {});
        }
        result
    }

    /// Hands each metric that is not a perf event its running total.
    #[inline(always)]
    fn plain_totals(&self, each: impl Fn(&Counter, u64)) {
        let Plan { cpu_time, blocked_time, switches, .. } = *self.plan;
        if cpu_time.is_some() || blocked_time.is_some() {
            // The wall clock comes first. Asking for CPU time makes the kernel notice that the thread's
            // turn is over, and the wait that follows is after the probe's own reading of the time.
            let wall = blocked_time.map(|metric| (metric, self.origin.elapsed().as_nanos() as u64));
            let on_cpu = cpu::thread_time();
            if let Some(metric) = cpu_time {
                each(&self.counters[metric], on_cpu);
            }
            if let Some((metric, wall)) = wall {
                each(&self.counters[metric], wall.wrapping_sub(on_cpu));
            }
        }
        if let Some(metric) = switches {
            each(&self.counters[metric], perf::switches());
        }
    }

    /// Reading is done by system calls, which some tracepoints count. That number is always the
    /// same, so it is found here and taken off each reading.
    fn measure_self_hits(&self) {
        for (counter, source) in self.counters.iter().zip(&self.plan.sources) {
            if matches!(source, Source::Perf(event) if event.family == Family::Tracepoint) {
                for (own, check) in counter.self_hits.iter().zip([false, true]) {
                    own.set(0);
                    let hits = |_| (self.read_checking(check), counter.take().count).1;
                    own.set((0..4).map(hits).skip(1).min().unwrap_or(0));
                }
            }
        }
    }
}

//! Reads one thread's metrics other than time. `record::meter` charges them to its timers.

mod cpu;
#[cfg_attr(not(target_os = "linux"), path = "no_perf.rs")]
pub mod perf;
#[cfg(target_os = "linux")]
mod syscall;

use std::time::Instant;

use tau_perf::Family;
use tau_perf::metrics::Source;

use super::base::cell::{Link, Word};
use super::base::clock;
use super::base::memory::Arena;
use super::process::metrics::{self, Plan};
use perf::Group;

/// The readings of one thread, and then of each thread that takes over its recorder.
pub struct Gauge {
    /// One for each metric.
    pub dials: &'static [Dial],
    plan: &'static Plan,
    groups: &'static [Group],
    /// When the groups were last read, and after how many ticks they check their descriptors.
    read_at: Word,
    patience: Word,
    origin: Instant,
    earlier: Option<&'static Gauge>,
}

/// One metric of one thread.
#[derive(Default)]
pub struct Dial {
    /// What has been read and not yet taken.
    count: Word,
    enabled: Word,
    running: Word,
    /// Of a metric that is no perf event, the last reading.
    last: Word,
    /// Of a tracepoint, the hits that one reading causes: without and with a check of descriptors.
    own: [Word; 2],
    /// How much the thread's nodes have been charged.
    pub charged: Word,
}

/// What a counter did between two readings. Only a core's counters give the times.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Change {
    pub count: u64,
    /// For how many nanoseconds it was meant to count, and for how many it did.
    pub enabled: u64,
    pub running: u64,
}

/// Every gauge of the process, newest first. The process's lock guards it.
static GAUGES: Link<Gauge> = Link::none();

impl Dial {
    /// What was counted since the last call.
    #[inline(always)]
    pub fn take(&self) -> Change {
        let [count, enabled, running] = [&self.count, &self.enabled, &self.running].map(|word| {
            let value = word.own();
            word.set(0);
            value
        });
        Change { count, enabled, running }
    }

    /// Takes note of a running total. One that is worked out from two clocks can fall back a little.
    #[inline(always)]
    fn advance_to(&self, total: u64) {
        let more = (total.wrapping_sub(self.last.own()) as i64).max(0) as u64;
        self.last.add(more);
        self.count.add(more);
    }
}

impl Gauge {
    /// The caller holds the process's lock, as its arena shows.
    pub fn new(plan: &'static Plan, arena: &mut Arena) -> Option<&'static Self> {
        let gauge = Self {
            dials: arena.slice(plan.sources.len(), Dial::default)?,
            plan,
            groups: arena.slice(plan.groups.len(), Group::default)?,
            read_at: Word::new(0),
            patience: Word::new(0),
            origin: Instant::now(),
            earlier: GAUGES.get(),
        };
        GAUGES.set(Some(arena.keep(gauge)?));
        GAUGES.get()
    }

    /// Begins to count for the calling thread.
    pub fn start(&self) {
        for (group, members) in self.groups.iter().zip(&self.plan.groups) {
            group.start(members, self.plan);
        }
        self.patience.set((perf::patience_ns() / clock::tick_ns()) as u64);
        self.plain_totals(|dial, total| dial.last.set(total));
        self.find_own_hits();
    }

    /// Stops counting for the calling thread.
    pub fn stop(&self) {
        self.groups.iter().for_each(Group::close);
    }

    /// In a forked child, which has copies of the descriptors that count for its parent's threads.
    pub fn disown_all() {
        let gauges = std::iter::successors(GAUGES.get(), |gauge| gauge.earlier);
        gauges.flat_map(|gauge| gauge.groups).for_each(Group::disown);
        GAUGES.set(None);
    }

    /// Brings the dials up to date.
    #[inline(always)]
    pub fn read(&self, now: u64) {
        let check = now.wrapping_sub(self.read_at.own()) > self.patience.own();
        self.read_at.set(now);
        self.read_checking(check);
    }

    #[inline(always)]
    fn read_checking(&self, check: bool) {
        self.plain_totals(Dial::advance_to);
        for (group, members) in self.groups.iter().zip(&self.plan.groups) {
            group.read(members, self.plan, check, |metric, change| {
                let dial = &self.dials[metric];
                dial.count.add(change.count.saturating_sub(dial.own[usize::from(check)].own()));
                dial.enabled.add(change.enabled);
                dial.running.add(change.running);
            });
        }
    }

    /// Leaves the perf events that the runtime's own `work` causes out of the counts.
    pub fn aside<T>(&self, work: impl FnOnce() -> T) -> T {
        if self.groups.is_empty() {
            return work();
        }
        self.read_checking(true);
        let result = work();
        for (group, members) in self.groups.iter().zip(&self.plan.groups) {
            group.read(members, self.plan, true, |_, _| {});
        }
        result
    }

    /// Hands each metric that is no perf event its running total.
    #[inline(always)]
    fn plain_totals(&self, each: impl Fn(&Dial, u64)) {
        let Plan { cpu_time, blocked_time, allocated, switches, .. } = *self.plan;
        if cpu_time.is_some() || blocked_time.is_some() {
            // The wall clock comes first. Asking for CPU time makes the kernel notice that the thread's
            // turn is over, and the wait that follows is after the probe's own reading of the time.
            let wall = blocked_time.map(|metric| (metric, self.origin.elapsed().as_nanos() as u64));
            let on_cpu = cpu::thread_time();
            if let Some(metric) = cpu_time {
                each(&self.dials[metric], on_cpu);
            }
            if let Some((metric, wall)) = wall {
                each(&self.dials[metric], wall.wrapping_sub(on_cpu));
            }
        }
        if let Some(places) = allocated {
            let totals = places.into_iter().zip(metrics::allocated());
            totals.for_each(|(metric, total)| each(&self.dials[metric], total));
        }
        if let Some(metric) = switches {
            each(&self.dials[metric], perf::switches());
        }
    }

    /// Reading is done by system calls, which some tracepoints count. That number is always the
    /// same, so it is found here and taken off each reading.
    fn find_own_hits(&self) {
        for (dial, source) in self.dials.iter().zip(&self.plan.sources) {
            if matches!(source, Source::Perf(event) if event.family == Family::Tracepoint) {
                for (own, check) in dial.own.iter().zip([false, true]) {
                    own.set(0);
                    let hits = |_| (self.read_checking(check), dial.take().count).1;
                    own.set((0..4).map(hits).skip(1).min().unwrap_or(0));
                }
            }
        }
    }
}

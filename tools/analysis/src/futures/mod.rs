//! `tau async`: where the time of async functions goes, and what blocks the workers.

mod blockers;

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use tau_model::{
    FutureStats, LocationProfile, PERCENTILES, ProfileReader, READY_SUFFIX, RegionId, Run,
    SLOW_POLL_NS, ValueId,
};

pub use blockers::Blocker;
use blockers::SlowStack;

use crate::scope::accumulate;
use crate::{
    Entry, Error, Named, Partial, Result, Scope, Summarizer, Summary, SummaryOptions, keep_top,
    rank_by,
};

/// The answer. Times are in nanoseconds.
#[derive(Clone, Debug, Serialize)]
pub struct AsyncReport {
    /// The run's id.
    pub run: String,
    /// What the run lacks, if anything.
    pub partial: Option<Partial>,
    /// The async functions, by falling elapsed time.
    pub functions: Vec<AsyncFunction>,
    /// How many more there are.
    pub omitted: usize,
    /// A poll at least this long blocks its worker.
    pub slow_poll: f64,
    /// What ran during such polls, by falling longest call.
    pub blockers: Vec<Blocker>,
}

/// All instantiations of one async function, on all threads.
#[derive(Clone, Debug, Serialize)]
pub struct AsyncFunction {
    /// The function.
    #[serde(flatten)]
    pub function: Named,
    /// The calls that were polled at least once.
    pub calls: u64,
    /// Those that ran to their end.
    pub completed: u64,
    /// Those that were dropped before it.
    pub cancelled: u64,
    /// The number of polls.
    pub polls: u64,
    /// The time that ended calls spent being polled.
    pub busy: f64,
    /// The time that they spent between polls.
    pub suspended: f64,
    /// The part of that for which they had been woken; `None` unless it was measured.
    pub ready: Option<f64>,
    /// Busy and suspended time together.
    pub elapsed: f64,
    /// The median elapsed time of a call, to within 1/16; `None` if no call has ended, or some were only counted.
    pub p50: Option<f64>,
    /// The 90th percentile, to the same precision.
    pub p90: Option<f64>,
    /// The 99th percentile, to the same precision.
    pub p99: Option<f64>,
    /// The longest poll, including the futures that it polled in turn.
    pub longest_poll: f64,
    /// How many polls were slow.
    pub slow_polls: u64,
}

/// Builds an [`AsyncReport`], with the help of a [`Summary`].
#[derive(Default)]
pub struct Futures {
    scope: Scope,
    stats: BTreeMap<RegionId, FutureStats>,
    /// The sum of each user event.
    sums: BTreeMap<ValueId, f64>,
    slow_stacks: Vec<SlowStack>,
    in_slow_polls: BTreeSet<RegionId>,
}

/// Analyses all remaining profiles of `reader`, and lists the `top` functions. Only the ranks and
/// threads of `scope` are used.
pub fn futures(
    reader: &mut dyn ProfileReader,
    scope: &Scope,
    top: Option<usize>,
) -> Result<AsyncReport> {
    let (nodes, threads) = (scope.nodes.clone(), scope.threads.clone());
    let scope = Scope { nodes, threads, compensate: Some(false), ..Scope::of_time() };
    let options = SummaryOptions { scope: scope.clone(), paths: true, ..Default::default() };
    let new =
        |run: &Run| Ok((Summarizer::new(run, &options)?, Futures { scope, ..Futures::default() }));
    let (summarizer, futures) = accumulate(reader, new, |(summarizer, futures), run, profile| {
        summarizer.add(run, profile);
        futures.add(run, profile);
    })?;
    let mut report = futures.finish(reader.run(), &summarizer.finish(reader.run())?)?;
    report.omitted = keep_top(&mut report.functions, top);
    keep_top(&mut report.blockers, top);
    Ok(report)
}

impl Futures {
    /// Adds a location, if it is in scope.
    pub fn add(&mut self, run: &Run, profile: &LocationProfile) {
        if self.scope.admits(&run.locations[profile.location]) {
            profile.futures.iter().for_each(|f| merge(self.stats.entry(f.region).or_default(), f));
            for (name, values) in &profile.values {
                *self.sums.entry(*name).or_default() += values.mean * values.count as f64;
            }
            self.slow_stacks.extend(SlowStack::of(profile));
            self.in_slow_polls.extend(blockers::in_slow_polls(run, profile));
        }
    }

    /// `summary` must cover the same locations, in time and with call paths. Fails if no async
    /// function was polled.
    pub fn finish(self, run: &Run, summary: &Summary) -> Result<AsyncReport> {
        let mut by_entry: BTreeMap<usize, FutureStats> = BTreeMap::new();
        for (index, entry) in summary.ran() {
            for stats in entry.regions.iter().filter_map(|region| self.stats.get(region)) {
                merge(by_entry.entry(index).or_default(), stats);
            }
        }
        if by_entry.is_empty() {
            // Only our own run files have an overhead estimate, so its absence means an imported
            // profile.
            let advice = match summary.overview.overhead {
                Some(_) => "",
                None => "; TAU's text profiles do not hold polls, so name the run's own folder",
            };
            return Err(Error(format!("no timed async function was polled in this run{advice}")));
        }
        let timer_of = |name: ValueId| run.value_names[name as usize].strip_suffix(READY_SUFFIX);
        let ready: BTreeMap<_, _> =
            self.sums.iter().filter_map(|(&name, &sum)| Some((timer_of(name)?, sum))).collect();
        let function = |(&entry, stats): (&usize, _)| {
            let timers = summary.entries[entry].regions.iter().map(|&id| &*run.region(id).name);
            let ready = timers.filter_map(|name| ready.get(name).copied()).reduce(|a, b| a + b);
            function(summary, entry, stats, ready)
        };
        let mut functions: Vec<_> = by_entry.iter().map(function).collect();
        rank_by(&mut functions, |function| function.elapsed.max(function.longest_poll));
        let finished = blockers::finished(summary, &by_entry, &self.in_slow_polls);
        let stuck = self.slow_stacks.iter().filter_map(|stack| stack.blocker(run, &self.stats));
        let mut blockers: Vec<_> = stuck.chain(finished).collect();
        rank_by(&mut blockers, |blocker| blocker.longest);
        Ok(AsyncReport {
            run: summary.overview.run.clone(),
            partial: summary.overview.partial.clone(),
            functions,
            omitted: 0,
            slow_poll: SLOW_POLL_NS as f64,
            blockers,
        })
    }
}

fn merge(all: &mut FutureStats, part: &FutureStats) {
    all.polls = all.polls.saturating_add(part.polls);
    all.slow_polls = all.slow_polls.saturating_add(part.slow_polls);
    all.completed = all.completed.saturating_add(part.completed);
    all.cancelled = all.cancelled.saturating_add(part.cancelled);
    all.longest_poll = all.longest_poll.max(part.longest_poll);
    all.busy += part.busy;
    all.elapsed += part.elapsed;
}

fn function(
    summary: &Summary,
    entry: usize,
    stats: &FutureStats,
    ready: Option<f64>,
) -> AsyncFunction {
    let suspended = (stats.elapsed - stats.busy).max(0.0);
    let Entry { figures, lengths, .. } = &summary.entries[entry];
    // Calls are only counted while each ends in its first poll. Their time is an estimate.
    let counted = figures.untimed_calls;
    let busy = if counted > 0 { figures.inclusive } else { stats.busy };
    let [p50, p90, p99] = PERCENTILES.map(|q| lengths.quantile(q).filter(|_| counted == 0));
    AsyncFunction {
        function: summary.named(entry),
        calls: figures.calls,
        completed: stats.completed.saturating_add(counted).min(figures.calls.max(stats.completed)),
        cancelled: stats.cancelled,
        polls: stats.polls.saturating_add(counted),
        busy,
        suspended,
        ready: ready.map(|ready| ready.min(suspended)),
        elapsed: stats.elapsed + (busy - stats.busy),
        p50,
        p90,
        p99,
        longest_poll: stats.longest_poll,
        slow_polls: stats.slow_polls,
    }
}

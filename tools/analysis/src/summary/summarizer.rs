//! The accumulator behind a [`Summary`]. Its memory grows with the number of timers, but not with
//! timers times threads.

use std::collections::BTreeMap;

use tau_model::metrics::Plain;
use tau_model::{
    Count, LocationId, LocationProfile, Measure, Measures, Paradigm, Process, Region, Role, Run,
    TreeNode, ValueStats, call_tree,
};

use super::cost::{Costs, Measured};
use super::distribution::Statistics;
use super::entry::Sums;
use super::overlap::overlaps;
use super::rollup::{Key, Keys};
use super::tree::Merger;
use super::{
    Entry, Figures, Mark, Named, Overview, Partial, Rollup, Summary, SummaryOptions, ThreadTime,
    UserEvent,
};
use crate::scope::{ScopeFilter, ScopedProfile};
use crate::{Activity, MetricInfo, Result};

/// Adds up locations, which must come in the order of their ids.
pub struct Summarizer {
    scope: ScopeFilter,
    keys: Keys,
    regions: Vec<Sums>,
    /// For each key that has several timers, the inclusive values that were counted twice, and
    /// whether that is only an upper bound.
    overlaps: BTreeMap<usize, (Measures, bool)>,
    by_thread: Statistics,
    by_rank: Statistics,
    tree: Option<Merger>,
    threads: Vec<ThreadTime>,
    events: Vec<(ValueStats, u64)>,
    /// The time of each process's longest thread, by the process's index.
    longest_threads: BTreeMap<usize, f64>,
    /// The wall-clock time of all threads that is not idle.
    busy: f64,
    /// How many samples interrupted the threads.
    samples: u64,
    costs: Costs,
    looks: u64,
    compensated: bool,
    has_paths: bool,
    has_polls: bool,
    /// Whether any region stands for launched work.
    has_tasks: bool,
    unseen: crate::UnseenSums,
}

impl Summarizer {
    /// Fails if the run lacks the chosen metric.
    pub fn new(run: &Run, options: &SummaryOptions) -> Result<Self> {
        Ok(Self {
            scope: ScopeFilter::new(run, &options.scope)?,
            keys: Keys::new(options.rollup, options.filter.clone()),
            regions: Vec::new(),
            overlaps: BTreeMap::new(),
            by_thread: Statistics::default(),
            by_rank: Statistics::default(),
            tree: options.paths.then(Merger::default),
            threads: Vec::new(),
            events: Vec::new(),
            longest_threads: BTreeMap::new(),
            busy: 0.0,
            samples: 0,
            costs: Costs::default(),
            looks: 0,
            compensated: false,
            has_paths: false,
            has_polls: false,
            has_tasks: false,
            unseen: Default::default(),
        })
    }

    /// Adds a location, if it is in scope.
    pub fn add(&mut self, run: &Run, profile: &LocationProfile) {
        self.register_regions(run);
        self.by_thread.close();
        if self.scope.admits_only_events(&run.locations[profile.location]) {
            self.add_events(profile);
        }
        let Some(scoped) = self.scope.apply(run, profile, self.tree.is_some()) else { return };
        let id = run.locations[profile.location].id;
        if self.threads.is_empty() || id.node != self.by_rank.at.node {
            self.by_rank.begin(id);
        }
        self.by_thread.begin(id);
        self.unseen.add(run, profile);
        self.add_rows(&scoped, run);
        for latency in profile.latencies.iter().filter(|_| self.scope.is_whole_time()) {
            self.regions[latency.region as usize].lengths.merge(&latency.lengths);
        }
        if self.has_tasks {
            self.add_launched_work(&scoped.tree, run);
        }
        if run.sample_period.is_some() {
            self.add_library_time(&scoped.tree, run);
        }
        self.add_thread(&scoped, run, profile.location);
        if let Some(tree) = &mut self.tree {
            tree.add(&scoped, &self.keys, self.scope.metric);
        }
        self.add_events(profile);
        // Of a phase, only its share of the samples counts.
        let whole = profile.rows.first().map_or(0.0, |root| root.totals.measures[0].inclusive);
        let in_scope: f64 = scoped.by_activity(&self.scope.activities, 0).iter().sum();
        let samples = profile.samples as f64 * crate::share(in_scope, whole).min(1.0);
        self.samples = self.samples.saturating_add(samples.round() as u64);
        if id.thread == 0 && self.scope.is_whole_time() {
            self.costs.add(run.process_of(profile.location));
        }
        self.looks = self.looks.saturating_add(profile.looks);
        self.compensated |= scoped.compensated;
        self.has_paths |= !profile.tree.is_empty() || !profile.paths.is_empty();
        self.has_polls |= !profile.futures.is_empty();
    }

    /// The values of the location last added, each with its index in [`Summary::entries`]; none if
    /// it was out of scope.
    pub fn last_thread(&self) -> impl Iterator<Item = (usize, Measure)> {
        self.by_thread.touched.iter().map(|&key| (key, self.by_thread.current[key].value))
    }

    fn add_events(&mut self, profile: &LocationProfile) {
        for (event, stats) in &profile.values {
            let (all, threads) = &mut self.events[*event as usize];
            all.merge(stats);
            *threads += 1;
        }
    }

    fn register_regions(&mut self, run: &Run) {
        let new_regions = &run.regions[self.regions.len()..];
        self.has_tasks |= new_regions.iter().any(|region| region.role == Role::Task);
        self.scope.register_regions(run);
        self.keys.register_regions(run, &self.scope.activities);
        self.regions.resize_with(run.regions.len(), Sums::default);
        self.by_thread.current.resize(self.keys.keys.len(), Default::default());
        self.by_rank.current.resize(self.keys.keys.len(), Default::default());
        self.events.resize(run.value_names.len(), Default::default());
    }

    fn add_rows(&mut self, scoped: &ScopedProfile, run: &Run) {
        let (metric, metrics) = (self.scope.metric, run.metrics.len());
        for row in scoped.rows.iter() {
            let sums = &mut self.regions[row.region as usize];
            sums.totals += &row.totals;
            sums.partial |= row.partial;
            sums.seen = true;
            let value = row.totals.measures[metric];
            let was_sampled = || run.region(row.region).count == Count::Unknown;
            let took_part = row.totals.calls > 0 || value.exclusive > 0.0 || was_sampled();
            self.by_thread.add(self.keys.of(row.region), value, took_part);
        }
        self.costs.unplaced += scoped.unplaced_overhead;
        for (row, &overhead) in scoped.rows.iter().zip(&scoped.overhead) {
            let sums = &mut self.regions[row.region as usize];
            *sums.overhead.get_or_insert(0.0) += overhead;
            sums.subtracted += if scoped.compensated { overhead } else { 0.0 };
        }
        if self.by_thread.touched.len() < scoped.rows.len() {
            let is_shared = |key: usize| self.by_thread.current[key].rows > 1;
            for overlap in overlaps(scoped, &self.keys, metrics, is_shared) {
                let current = &mut self.by_thread.current[overlap.key];
                current.value.inclusive -= overlap.excess[metric].inclusive;
                let (excess, is_bound) = self.overlaps.entry(overlap.key).or_default();
                *excess += &overlap.excess;
                *is_bound |= overlap.is_bound;
            }
        }
        for &key in &self.by_thread.touched {
            let thread = self.by_thread.current[key];
            self.by_rank.add(key, thread.value, thread.took_part);
        }
    }

    /// A task is listed under the path that launched it, and counts in the inclusive values there,
    /// although it ran outside those calls.
    fn add_launched_work(&mut self, tree: &[TreeNode], run: &Run) {
        let mut launched = vec![0.0; tree.len()];
        for (index, node) in tree.iter().enumerate().rev() {
            // Few nodes have tasks below them, so this is cheaper than `call_tree::outermost`.
            let mut callers = call_tree::ancestry(tree, node).skip(1);
            if launched[index] > 0.0 && callers.all(|caller| caller.region != node.region) {
                self.regions[node.region as usize].outside_calls += launched[index];
            }
            if let Some(parent) = node.parent {
                launched[parent as usize] += match run.region(node.region).role {
                    Role::Task => node.totals.measures[self.scope.metric].inclusive,
                    _ => launched[index],
                };
            }
        }
    }

    /// Charges each function of a library, and each call on a file, to the nearest caller that is the program's own.
    fn add_library_time(&mut self, tree: &[TreeNode], run: &Run) {
        let mut callers: Vec<Option<u32>> = Vec::with_capacity(tree.len());
        let has_io = crate::io::is_recorded(run);
        for node in tree {
            let region = run.region(node.region);
            let is_io = has_io
                && matches!(
                    (region.paradigm, region.role),
                    (_, Role::Io) | (Paradigm::Io, Role::Transfer)
                );
            let is_library = is_io || region.is_library();
            let above = node.parent.and_then(|parent| callers[parent as usize]);
            callers.push(if is_library { above } else { Some(node.region) });
            if let Some(caller) = above.filter(|_| is_library) {
                let sums = &mut self.regions[caller as usize];
                *if is_io { &mut sums.in_io } else { &mut sums.in_libraries } +=
                    node.totals.measures[self.scope.metric].exclusive;
            }
        }
    }

    fn add_thread(&mut self, scoped: &ScopedProfile, run: &Run, location: usize) {
        let [work, waiting, idle] = scoped.by_activity(&self.scope.activities, self.scope.metric);
        let [work_time, waiting_time, idle_time] = match self.scope.metric {
            0 => [work, waiting, idle],
            _ => scoped.by_activity(&self.scope.activities, 0),
        };
        self.busy += work_time + waiting_time;
        let location = &run.locations[location];
        let longest = self.longest_threads.entry(location.process).or_default();
        *longest = longest.max(work_time + waiting_time + idle_time);
        let LocationId { node, context, thread } = location.id;
        let (name, affinity) = (location.name.clone(), location.affinity.clone());
        self.threads.push(ThreadTime {
            node,
            context,
            thread,
            name,
            affinity,
            work,
            waiting,
            idle,
        });
    }

    /// Fails if nothing was in scope.
    pub fn finish(mut self, run: &Run) -> Result<Summary> {
        self.register_regions(run);
        self.scope.check_found(run)?;
        let keys = std::mem::take(&mut self.keys.keys);
        let entries = keys.into_iter().enumerate().map(|(i, key)| self.entry(run, i, key));
        let events =
            self.events.iter().zip(&run.value_names).filter(|((stats, _), _)| stats.count > 0);
        let events = events.map(|(&(stats, threads), name)| UserEvent {
            name: name.trim_end().to_owned(),
            threads,
            count: stats.count,
            min: stats.min,
            mean: stats.mean,
            max: stats.max,
            deviation: stats.deviation(),
            sum: stats.mean * stats.count as f64,
        });
        let mut summary = Summary {
            overview: self.overview(run),
            rollup: self.keys.rollup,
            entries: entries.collect(),
            events: events.collect(),
            tree: self.tree.map(Merger::finish).unwrap_or_default(),
            threads: self.threads,
            problems: run.problems.clone(),
            by_thread: self.by_thread,
            by_rank: self.by_rank,
        };
        summary.widen_for_side_effects();
        Ok(summary)
    }

    fn entry(&self, run: &Run, index: usize, key: Key) -> Entry {
        let exclusive =
            |&id: &u32| self.regions[id as usize].totals.measures[self.scope.metric].exclusive;
        let Key { name, mut regions, activity, selected } = key;
        regions.retain(|&id| self.regions[id as usize].seen);
        regions.sort_by(|a, b| exclusive(b).total_cmp(&exclusive(a)));
        let timers: Vec<&Region> = regions.iter().map(|&id| run.region(id)).collect();
        let mut sums = Sums::default();
        regions.iter().for_each(|&id| sums.merge(&self.regions[id as usize]));
        let overlap = self.overlaps.get(&index);
        if let Some((excess, _)) = overlap {
            sums.remove_overlap(excess, run.metrics.len(), self.scope.metric);
        }
        let place = timers.first().filter(|_| self.keys.rollup.keeps_functions()).copied();
        let mut figures = sums.figures(Named::at(name, place), &timers, run, self.scope.metric);
        if let Some((_, true)) = overlap {
            figures.marks.push(Mark::InclusiveAtLeast);
        }
        let cost_of = |&id| run.processes.iter().find_map(|it| it.probe_cost_of(run.region(id)));
        Entry {
            probe_cost: regions.first().and_then(cost_of).unwrap_or_default(),
            figures,
            activity,
            instantiations: self.instantiations(run, &regions),
            regions,
            selected,
            is_automatic: timers.iter().any(|timer| timer.automatic),
            is_phase: timers.iter().any(|timer| timer.phase),
            is_interposed: timers.iter().any(|timer| timer.interposed),
            in_io: sums.in_io,
            in_libraries: sums.in_libraries,
            lengths: sums.lengths,
            index: index as u32,
        }
    }

    fn instantiations(&self, run: &Run, regions: &[u32]) -> Vec<Figures> {
        let is_generic =
            |&id: &u32| run.region(id).name.trim_end() != run.region(id).function.trim_end();
        if self.keys.rollup != Rollup::Function
            || (regions.len() < 2 && !regions.iter().any(is_generic))
        {
            return Vec::new();
        }
        let figures = |&id: &u32| {
            let timer = run.region(id);
            let of = Named::at(timer.name.trim_end().to_owned(), Some(timer));
            self.regions[id as usize].figures(of, &[timer], run, self.scope.metric)
        };
        regions.iter().map(figures).collect()
    }

    fn wall(&self, run: &Run) -> f64 {
        let lengths =
            self.longest_threads.iter().map(|(&index, &time)| (&run.processes[index], time));
        match self.scope.is_whole_time() {
            true => span_of(lengths),
            false => lengths.map(|(_, time)| time).fold(0.0, f64::max),
        }
    }

    fn overview(&self, run: &Run) -> Overview {
        let sum = |part: fn(&ThreadTime) -> f64| self.threads.iter().map(part).sum::<f64>();
        let timers = self.regions.iter().zip(&self.scope.activities);
        let counted =
            || timers.clone().filter(|(_, a)| **a != Activity::Idle).map(|(sums, _)| sums);
        let busy = self.busy + counted().map(|sums| sums.subtracted).sum::<f64>();
        let overhead = counted().filter_map(|sums| sums.overhead).reduce(|a, b| a + b);
        let wall =
            self.scope.has_wall_time.then(|| self.wall(run)).or_else(|| sampled_wall_time(run));
        Overview {
            run: run.id.clone(),
            metric: MetricInfo::of(run, self.scope.metric),
            metrics: (0..run.metrics.len()).map(|metric| MetricInfo::of(run, metric)).collect(),
            rank_count: self.by_rank.count,
            thread_count: self.by_thread.count,
            track_count: run.locations.iter().filter(|location| location.is_track).count() as u64,
            wall,
            total: sum(|thread| thread.work + thread.waiting),
            waiting: sum(|thread| thread.waiting),
            idle: sum(|thread| thread.idle),
            overhead: overhead.map(|probes| {
                let (samples, is_compensated) = (self.samples as f64, self.compensated);
                self.costs.overhead(Measured { probes, busy, wall, samples, is_compensated }, run)
            }),
            samples: self.samples,
            looks: self.looks,
            partial: Partial::of(run),
            unseen: self.unseen.finish(run),
            has_paths: self.has_paths,
            has_polls: self.has_polls,
            metadata: run.processes.iter().take(1).flat_map(|p| p.metadata.clone()).collect(),
        }
    }
}

/// For how long a run was sampled, if it has only samples and those are of CPU time.
fn sampled_wall_time(run: &Run) -> Option<f64> {
    let is_cpu_time = Plain::named(&run.metrics.first()?.name) == Some(Plain::CpuTime);
    let span = span_of_processes(run);
    (is_cpu_time && run.sample_period.is_some() && span > 0.0).then_some(span)
}

/// The wall time of a run, from its processes' starts and last records.
pub(crate) fn span_of_processes(run: &Run) -> f64 {
    span_of(run.processes.iter().map(|it| (it, it.last_seen.saturating_sub(it.started) as f64)))
}

/// The longest time from the start of a rank's first process to the end of its last, given how long each
/// process lasted. Only the starts of one host are compared, because clocks differ.
fn span_of<'a>(lengths: impl Iterator<Item = (&'a Process, f64)> + Clone) -> f64 {
    let mut first_starts = BTreeMap::new();
    for (process, _) in lengths.clone().filter(|(process, _)| process.started > 0) {
        let first = first_starts.entry((process.node, &process.host)).or_insert(process.started);
        *first = process.started.min(*first);
    }
    let end = |(process, length): (&Process, f64)| {
        let first = first_starts.get(&(process.node, &process.host));
        first.map_or(0, |&first| process.started.saturating_sub(first)) as f64 + length
    };
    lengths.map(end).fold(0.0, f64::max)
}

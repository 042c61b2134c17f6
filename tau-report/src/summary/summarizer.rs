//! The accumulator behind a [`Summary`]. Its memory follows the timers, not the rows.

use tau_model::{LocationId, LocationProfile, Measure, Measures, Region, Run, ValueStats};

use super::distribution::Gauge;
use super::entry::Sums;
use super::overlap::overlaps;
use super::rollup::{Key, Keys};
use super::tree::Merger;
use super::{
    Across, Entry, Figures, Mark, Overhead, Overview, Partial, Rollup, Summary, SummaryOptions,
    ThreadTime, UserEvent,
};
use crate::scope::{Slice, Slicer};
use crate::{Activity, MetricInfo, Result};

/// Adds up locations, which must come in the order of their ids.
pub struct Summarizer {
    slicer: Slicer,
    keys: Keys,
    regions: Vec<Sums>,
    overlaps: Vec<(Measures, bool)>,
    by_thread: Level,
    by_rank: Level,
    last_thread: Vec<(usize, Measure)>,
    tree: Option<Merger>,
    threads: Vec<ThreadTime>,
    events: Vec<(ValueStats, u64)>,
    wall: f64,
    /// The wall-clock time of all threads that is not idle.
    busy: f64,
    compensated: bool,
    has_paths: bool,
}

/// Each key's value on the current thread or rank, and over those before it.
#[derive(Default)]
struct Level {
    at: LocationId,
    current: Vec<Current>,
    touched: Vec<usize>,
    /// Of exclusive and inclusive values.
    gauges: Vec<[Gauge; 2]>,
    closed: u64,
}

#[derive(Clone, Copy, Default)]
struct Current {
    value: Measure,
    rows: u32,
    took_part: bool,
}

impl Level {
    fn grow(&mut self, keys: usize) {
        self.current.resize(keys, Current::default());
        self.gauges.resize(keys, Default::default());
    }

    fn add(&mut self, key: usize, value: Measure, took_part: bool) {
        let current = &mut self.current[key];
        if current.rows == 0 {
            self.touched.push(key);
        }
        current.value += value;
        current.rows += 1;
        current.took_part |= took_part;
    }

    /// Ends the current thread or rank, and hands its values to `each`.
    fn close(&mut self, mut each: impl FnMut(usize, Current)) {
        for key in self.touched.drain(..) {
            let current = std::mem::take(&mut self.current[key]);
            if current.took_part {
                self.gauges[key][0].add(current.value.exclusive, self.at);
                self.gauges[key][1].add(current.value.inclusive, self.at);
            }
            each(key, current);
        }
        self.closed += 1;
    }
}

impl Summarizer {
    /// Fails if the run lacks the chosen metric.
    pub fn new(run: &Run, options: &SummaryOptions) -> Result<Self> {
        Ok(Self {
            slicer: Slicer::new(run, &options.scope)?,
            keys: Keys::new(options.rollup, options.filter.clone()),
            regions: Vec::new(),
            overlaps: Vec::new(),
            by_thread: Level::default(),
            by_rank: Level::default(),
            last_thread: Vec::new(),
            tree: options.paths.then(Merger::default),
            threads: Vec::new(),
            events: Vec::new(),
            wall: 0.0,
            busy: 0.0,
            compensated: false,
            has_paths: false,
        })
    }

    /// Adds a location, if it is in scope.
    pub fn add(&mut self, run: &Run, profile: &LocationProfile) {
        self.learn(run);
        self.last_thread.clear();
        let Some(slice) = self.slicer.slice(run, profile, self.tree.is_some()) else { return };
        let id = run.locations[profile.location].id;
        if !self.threads.is_empty() && id.node != self.by_rank.at.node {
            self.by_rank.close(|_, _| {});
        }
        (self.by_thread.at, self.by_rank.at) = (id, id);
        self.add_rows(&slice, run.metrics.len());
        self.add_thread(&slice, run, profile.location);
        if let Some(tree) = &mut self.tree {
            tree.add(&slice, &self.keys, self.slicer.metric);
        }
        for (event, stats) in &profile.values {
            let (all, threads) = &mut self.events[*event as usize];
            all.merge(stats);
            *threads += 1;
        }
        self.compensated |= slice.compensated;
        self.has_paths |= !profile.tree.is_empty() || !profile.paths.is_empty();
    }

    /// The values of the location last added, each with its index in [`Summary::entries`]; none if
    /// it was out of scope.
    pub fn last_thread(&self) -> &[(usize, Measure)] {
        &self.last_thread
    }

    fn learn(&mut self, run: &Run) {
        self.slicer.learn(run);
        self.keys.learn(run, &self.slicer.activities);
        self.regions.resize_with(run.regions.len(), Sums::default);
        self.overlaps.resize_with(self.keys.keys.len(), Default::default);
        self.by_thread.grow(self.keys.keys.len());
        self.by_rank.grow(self.keys.keys.len());
        self.events.resize(run.value_names.len(), Default::default());
    }

    fn add_rows(&mut self, slice: &Slice, metrics: usize) {
        let metric = self.slicer.metric;
        for row in slice.rows.iter() {
            let sums = &mut self.regions[row.region as usize];
            sums.totals += &row.totals;
            sums.partial |= row.partial;
            sums.seen = true;
            let value = row.totals.measures[metric];
            let took_part = row.totals.calls > 0 || value.exclusive > 0.0;
            self.by_thread.add(self.keys.of(row.region), value, took_part);
        }
        for (row, &overhead) in slice.rows.iter().zip(&slice.overhead) {
            let sums = &mut self.regions[row.region as usize];
            *sums.overhead.get_or_insert(0.0) += overhead;
            sums.subtracted += if slice.compensated { overhead } else { 0.0 };
        }
        if self.by_thread.touched.len() < slice.rows.len() {
            let is_shared = |key: usize| self.by_thread.current[key].rows > 1;
            for overlap in overlaps(slice, &self.keys, metrics, is_shared) {
                let current = &mut self.by_thread.current[overlap.key];
                current.value.inclusive -= overlap.excess[metric].inclusive;
                self.overlaps[overlap.key].0 += &overlap.excess;
                self.overlaps[overlap.key].1 |= overlap.is_bound;
            }
        }
        self.by_thread.close(|key, thread| {
            self.by_rank.add(key, thread.value, thread.took_part);
            self.last_thread.push((key, thread.value));
        });
    }

    fn add_thread(&mut self, slice: &Slice, run: &Run, location: usize) {
        let [work, waiting, idle] = slice.by_activity(&self.slicer.activities, self.slicer.metric);
        let [work_time, waiting_time, idle_time] = match self.slicer.metric {
            0 => [work, waiting, idle],
            _ => slice.by_activity(&self.slicer.activities, 0),
        };
        self.wall = self.wall.max(work_time + waiting_time + idle_time);
        self.busy += work_time + waiting_time;
        let location = &run.locations[location];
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
        self.learn(run);
        self.slicer.check_found(run)?;
        self.by_rank.close(|_, _| {});
        let entries = self.keys.keys.iter().enumerate().map(|(i, key)| self.entry(run, i, key));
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
        Ok(Summary {
            overview: self.overview(run),
            rollup: self.keys.rollup,
            entries: entries.collect(),
            events: events.collect(),
            tree: self.tree.map(Merger::finish).unwrap_or_default(),
            threads: self.threads,
            problems: run.problems.clone(),
        })
    }

    fn entry(&self, run: &Run, index: usize, key: &Key) -> Entry {
        let exclusive =
            |&id: &u32| self.regions[id as usize].totals.measures[self.slicer.metric].exclusive;
        let mut regions = key.regions.clone();
        regions.retain(|&id| self.regions[id as usize].seen);
        regions.sort_by(|a, b| exclusive(b).total_cmp(&exclusive(a)));
        let timers: Vec<&Region> = regions.iter().map(|&id| run.region(id)).collect();
        let ([thread_excl, thread_incl], threads) =
            (self.by_thread.gauges[index], self.by_thread.closed);
        let ([rank_excl, rank_incl], ranks) = (self.by_rank.gauges[index], self.by_rank.closed);
        Entry {
            figures: self.figures(run, index, &regions, &timers),
            groups: timers.first().map(|timer| timer.groups.clone()).unwrap_or_default(),
            activity: key.activity,
            threads: Across {
                exclusive: thread_excl.over_threads(threads),
                inclusive: thread_incl.over_threads(threads),
            },
            ranks: Across {
                exclusive: rank_excl.over_ranks(ranks),
                inclusive: rank_incl.over_ranks(ranks),
            },
            instantiations: self.instantiations(run, &regions),
            selected: key.selected,
            is_phase: timers.iter().any(|timer| timer.phase),
            regions,
        }
    }

    fn figures(&self, run: &Run, key: usize, regions: &[u32], timers: &[&Region]) -> Figures {
        let (excess, is_bound) = &self.overlaps[key];
        let mut sums = Sums::default();
        regions.iter().for_each(|&id| sums.merge(&self.regions[id as usize]));
        sums.remove_overlap(excess, run.metrics.len());
        let mut figures = sums.figures(&self.keys.keys[key].name, timers, run, self.slicer.metric);
        figures.marks.extend(is_bound.then_some(Mark::InclusiveAtLeast));
        if !self.keys.rollup.keeps_functions() {
            (figures.of.file, figures.of.line) = (String::new(), 0);
        }
        figures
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
            self.regions[id as usize].figures(
                timer.name.trim_end(),
                &[timer],
                run,
                self.slicer.metric,
            )
        };
        regions.iter().map(figures).collect()
    }

    fn overview(&self, run: &Run) -> Overview {
        let sum = |part: fn(&ThreadTime) -> f64| self.threads.iter().map(part).sum::<f64>();
        let timers = self.regions.iter().zip(&self.slicer.activities);
        let counted =
            || timers.clone().filter(|(_, a)| **a != Activity::Idle).map(|(sums, _)| sums);
        let measured = self.busy + counted().map(|sums| sums.subtracted).sum::<f64>();
        let overhead = counted().filter_map(|sums| sums.overhead).reduce(|a, b| a + b);
        Overview {
            run: run.id.clone(),
            metric: MetricInfo::of(run, self.slicer.metric),
            metrics: (0..run.metrics.len()).map(|metric| MetricInfo::of(run, metric)).collect(),
            rank_count: self.by_rank.closed,
            thread_count: self.by_thread.closed,
            track_count: run.locations.iter().filter(|location| location.is_track).count() as u64,
            wall: self.slicer.has_wall_time.then_some(self.wall),
            total: sum(|thread| thread.work + thread.waiting),
            waiting: sum(|thread| thread.waiting),
            idle: sum(|thread| thread.idle),
            overhead: overhead.map(|time| Overhead {
                time,
                share: crate::share(time, measured),
                subtracted: self.compensated,
            }),
            partial: Partial::of(run),
            has_paths: self.has_paths,
            metadata: run.processes.iter().take(1).flat_map(|p| p.metadata.clone()).collect(),
        }
    }
}

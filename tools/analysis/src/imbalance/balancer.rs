//! The accumulator behind an [`Imbalance`].

use std::collections::BTreeMap;

use tau_model::{LocationId, LocationProfile, Run};

use super::diagnosis::{Evidence, diagnose};
use super::workers::{FunctionLoad, Load, Loads, Worker, WorkerSet};
use super::{Imbalance, Members, Options, Uneven, Workers};
use crate::scope::ScopeFilter;
use crate::summary::Keys;
use crate::{Activity, Error, Filter, Named, Partial, Result, Rollup, metrics, rank_by, share};
use tau_text::ranges;

/// The main thread counts as a worker if it does this share of a typical worker's work, in the same
/// functions.
const MAIN_TAKES_PART: f64 = 0.05;

/// A function counts as balanced if its excess is below this share of the busiest worker's work.
const NEGLIGIBLE: f64 = 0.005;

/// Compares the locations that it is given, which must come in the order of their ids.
pub struct Balancer {
    scope: ScopeFilter,
    keys: Keys,
    across: Option<Workers>,
    /// The index of the metric that counts instructions. It and `cpu_time` become `None` when a
    /// thread did not record them.
    instructions: Option<usize>,
    /// The metric of CPU time, if the run has it and figures are in wall-clock time.
    cpu_time: Option<usize>,
    /// The figures by thread. They are dropped when a second rank appears, unless threads were
    /// asked for.
    threads: Option<WorkerSet>,
    /// The first thread, held back until it is known whether it shares in the others' work.
    main: Option<(Worker, Loads)>,
    ranks: WorkerSet,
    rank: CurrentWorker,
    thread: CurrentWorker,
    wall: f64,
}

/// The worker being read.
#[derive(Default)]
struct CurrentWorker {
    worker: Worker,
    loads: Loads,
    /// Each key's index in `loads`. An index is valid only if the entry there has that key, so this
    /// never needs clearing.
    slots: Vec<usize>,
}

impl CurrentWorker {
    fn add(&mut self, key: usize, load: Load) {
        match self.loads.get_mut(self.slots[key]).filter(|(known, _)| *known == key) {
            Some((_, known)) => *known += load,
            None => {
                self.slots[key] = self.loads.len();
                self.loads.push((key, load));
            }
        }
    }

    fn close_into(&mut self, worker_set: &mut WorkerSet) {
        if self.worker.threads > 0 {
            worker_set.add(std::mem::take(&mut self.worker), &self.loads);
        }
        self.loads.clear();
    }
}

impl Balancer {
    /// Fails if the run lacks the chosen metric.
    pub fn new(run: &Run, options: &Options) -> Result<Self> {
        let names = run.metrics.iter().map(|metric| metric.name.as_str());
        let scope = ScopeFilter::new(run, &options.scope)?;
        let cpu_time = metrics::position(names.clone(), "CPU_TIME");
        Ok(Self {
            cpu_time: cpu_time.filter(|_| scope.measures_wall_time()),
            scope,
            keys: Keys::new(Rollup::Function, Filter::default()),
            across: options.across,
            instructions: metrics::position(names, "instructions"),
            threads: (options.across != Some(Workers::Ranks)).then(WorkerSet::default),
            main: None,
            ranks: WorkerSet::default(),
            rank: CurrentWorker::default(),
            thread: CurrentWorker::default(),
            wall: 0.0,
        })
    }

    /// Adds a location, if it is in scope.
    pub fn add(&mut self, run: &Run, profile: &LocationProfile) {
        self.scope.register_regions(run);
        self.keys.register_regions(run, &self.scope.activities);
        self.rank.slots.resize(self.keys.keys.len(), 0);
        self.thread.slots.resize(self.keys.keys.len(), 0);
        let Some(scoped) = self.scope.apply(run, profile, false) else { return };
        let location = &run.locations[profile.location];
        let is_absent = |&mut metric: &mut usize| {
            let has = |metric: usize| {
                profile.rows.iter().any(|row| row.totals.measures[metric].exclusive > 0.0)
            };
            has(0) && !has(metric)
        };
        self.instructions.take_if(is_absent);
        self.cpu_time.take_if(is_absent);
        let is_first = self.rank.worker.threads == 0;
        if !is_first && self.rank.worker.id.node != location.id.node {
            self.rank.close_into(&mut self.ranks);
            self.threads.take_if(|_| self.across.is_none());
        }
        let [work, waiting, idle] = scoped.by_activity(&self.scope.activities, self.scope.metric);
        self.wall = self.wall.max(work + waiting + idle);
        let thread = Worker { id: location.id, process: location.process, threads: 1, work };
        let Worker { threads, work: before, .. } = self.rank.worker;
        self.rank.worker = Worker { threads: threads + 1, work: before + work, ..thread };
        for row in scoped.rows.iter() {
            let measures = &row.totals.measures;
            let value = measures[self.scope.metric].exclusive;
            let load = Load {
                value,
                calls: row.totals.calls as f64,
                instructions: self.instructions.map_or(0.0, |metric| measures[metric].exclusive),
                off_cpu: self
                    .cpu_time
                    .map_or(0.0, |cpu| (value - measures[cpu].exclusive).max(0.0)),
            };
            if load.value > 0.0 || load.calls > 0.0 {
                self.rank.add(self.keys.of(row.region), load);
                if self.threads.is_some() {
                    self.thread.add(self.keys.of(row.region), load);
                }
            }
        }
        self.thread.worker = thread;
        match &mut self.threads {
            Some(_) if is_first && location.id.thread == 0 => {
                self.main = Some((thread, std::mem::take(&mut self.thread.loads)));
            }
            Some(threads) => self.thread.close_into(threads),
            None => {}
        }
    }

    /// Fails unless there are at least two workers.
    pub fn finish(mut self, run: &Run) -> Result<Imbalance> {
        self.scope.check_found(run)?;
        let only_one = |across: Workers| {
            Error(format!("there is only one {}, so nothing to balance", across.noun()))
        };
        if self.ranks.workers.is_empty() && self.rank.worker.threads == 1 {
            return Err(only_one(self.across.unwrap_or(Workers::Threads)));
        }
        self.rank.close_into(&mut self.ranks);
        let (across, worker_set, main_left_out) = self.choose_workers();
        let count = worker_set.workers.len();
        if count < 2 {
            return Err(only_one(across));
        }
        let work: f64 = worker_set.workers.iter().map(|worker| worker.work).sum();
        let threads: f64 = worker_set.workers.iter().map(|worker| f64::from(worker.threads)).sum();
        let max_work = worker_set.workers.iter().map(|worker| worker.work).fold(0.0, f64::max);
        let mean_work = work / count as f64;
        let load_balance = if max_work > 0.0 { mean_work / max_work } else { 1.0 };
        let wall = self.scope.measures_wall_time().then_some(self.wall);
        let parallel_efficiency = wall.map(|wall| share(work, threads * wall));

        let mut causes = self.functions(run, &worker_set, across, Activity::Work);
        causes.retain(|cause| cause.excess > NEGLIGIBLE * max_work);
        rank_by(&mut causes, |cause| cause.excess);
        let mut waiting = self.functions(run, &worker_set, across, Activity::Waiting);
        waiting.extend(self.functions(run, &worker_set, across, Activity::Idle));
        waiting.retain(|waiting| waiting.mean > NEGLIGIBLE * max_work);
        rank_by(&mut waiting, |waiting| waiting.mean);
        let is_work = |key: usize| self.keys.keys[key].activity == Activity::Work;
        let evidence = Evidence {
            metric: &run.metrics[self.scope.metric],
            has_cpu_time: self.cpu_time.is_some(),
            lacks_cpu_time: wall.is_some() && self.cpu_time.is_none(),
            has_instructions: self.instructions.is_some(),
        };
        Ok(Imbalance {
            run: run.id.clone(),
            metric: crate::MetricInfo::of(run, self.scope.metric),
            partial: Partial::of(run),
            across,
            count: count as u64,
            main_left_out,
            wall,
            mean_work,
            max_work,
            load_balance,
            communication_efficiency: parallel_efficiency.map(|e| (e / load_balance).min(1.0)),
            parallel_efficiency,
            slow: diagnose(run, &worker_set, across, (mean_work, max_work), evidence, is_work),
            causes,
            waiting,
            omitted: 0,
        })
    }

    /// Chooses ranks or threads, and also returns whether the main thread was left out. A main
    /// thread that only starts the workers and waits for them would otherwise always seem the
    /// slowest.
    fn choose_workers(&mut self) -> (Workers, WorkerSet, bool) {
        let Some(mut threads) = self.threads.take() else {
            return (Workers::Ranks, std::mem::take(&mut self.ranks), false);
        };
        let Some((main, loads)) = self.main.take() else {
            return (Workers::Threads, threads, false);
        };
        let others = threads.workers.len();
        let is_work = |&&(key, _): &&(usize, Load)| self.keys.keys[key].activity == Activity::Work;
        let typical =
            |key: usize| threads.functions.get(key).map_or(0.0, |f| f.sum.per(others).value);
        let common: f64 =
            loads.iter().filter(is_work).map(|&(key, load)| load.value.min(typical(key))).sum();
        let usual_work = threads.workers.iter().map(|w| w.work).sum::<f64>() / others as f64;
        let left_out =
            self.ranks.workers.len() == 1 && others >= 2 && common < MAIN_TAKES_PART * usual_work;
        if !left_out {
            threads.add(main, &loads);
        }
        (Workers::Threads, threads, left_out)
    }

    fn functions(
        &self,
        run: &Run,
        all: &WorkerSet,
        across: Workers,
        activity: Activity,
    ) -> Vec<Uneven> {
        let functions = all.functions.iter().zip(&self.keys.keys);
        let chosen = functions.filter(|(load, key)| key.activity == activity && load.ran_on > 0);
        let named = |key: &crate::summary::Key| Named::of_function(run.region(key.regions[0]));
        chosen.map(|(load, key)| uneven(named(key), load, &all.workers, across)).collect()
    }
}

fn uneven(function: Named, load: &FunctionLoad, workers: &[Worker], across: Workers) -> Uneven {
    let mean = load.sum.per(workers.len()).value;
    let (mut on_slowest, mut ids) = (Load::default(), Vec::new());
    let threshold = f64::midpoint(mean, load.max);
    for &(value, (worker, calls)) in load.slowest.above(threshold) {
        on_slowest += Load { value, calls, ..Load::default() };
        ids.push(workers[worker as usize].id);
    }
    let slow = on_slowest.per(ids.len());
    let others = (load.sum - on_slowest).per(workers.len() - ids.len());
    let ratio = |a: f64, b: f64| Some(a / b).filter(|ratio| ratio.is_finite() && !ids.is_empty());
    Uneven {
        function,
        ran_on: load.ran_on,
        min: if load.ran_on < workers.len() as u64 { 0.0 } else { load.min },
        mean,
        max: load.max,
        excess: (load.max - mean).max(0.0),
        calls_ratio: ratio(slow.calls, others.calls),
        per_call_ratio: ratio(slow.value / slow.calls, others.value / others.calls),
        slowest: Members {
            truncated: load.slowest.has_dropped_above(threshold),
            ..Members::new(&ids, workers, across)
        },
    }
}

impl Members {
    pub(super) fn new(ids: &[LocationId], all: &[Worker], across: Workers) -> Self {
        let one_process = all.iter().all(|worker| worker.process == all[0].process);
        let mut by_process: BTreeMap<_, Vec<u32>> = BTreeMap::new();
        for id in ids {
            let (process, number) = match across {
                Workers::Ranks => (None, id.node),
                Workers::Threads => ((!one_process).then_some((id.node, id.context)), id.thread),
            };
            by_process.entry(process).or_default().push(number);
        }
        let prefix = |(node, context)| format!("{node}.{context}.");
        let group = |(process, numbers): (Option<_>, _)| {
            (process.map(prefix).unwrap_or_default(), ranges(numbers))
        };
        let groups: Vec<_> = by_process.into_iter().map(group).collect();
        let list: Vec<_> =
            groups.iter().map(|(prefix, numbers)| format!("{prefix}{numbers}")).collect();
        Self { list: list.join(" "), count: ids.len() as u64, truncated: false, groups }
    }
}

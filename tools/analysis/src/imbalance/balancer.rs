//! The accumulator behind an [`Imbalance`].

use tau_model::{Count, LocationProfile, Paradigm, Region, RegionId, Run};

use super::diagnosis::{Evidence, diagnose};
use super::spread::{balances, uneven};
use super::workers::{Load, Loads, Worker, WorkerSet};
use super::{Imbalance, Options, Uneven, Workers};
use crate::occasional::{EarlierWorkers, Helpers};
use crate::routines::{counted_callers, is_blocked_time, is_counted, routines, starts_or_ends_mpi};
use crate::scope::{ScopeFilter, ScopedProfile};
use crate::summary::Keys;
use crate::{
    Activity, Error, Filter, Named, Partial, Result, Rollup, UnseenSums, metrics, rank_by, share,
};

/// The main thread counts as a worker if it does this share of a typical worker's work, in the same
/// functions.
const MAIN_TAKES_PART: f64 = 0.05;

/// A function counts as balanced if its excess is below this share of the busiest worker's work.
const NEGLIGIBLE: f64 = 0.005;

/// A difference in time is none if it is below this many nanoseconds, or this share of the wall time.
const LEAST_DIFFERENCE_NS: f64 = 1e6;
const LEAST_DIFFERENCE: f64 = 0.01;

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
    earlier_workers: EarlierWorkers,
    helpers: Helpers<(Worker, Loads)>,
    occasional_threads: u64,
    ranks: WorkerSet,
    rank: CurrentWorker,
    thread: CurrentWorker,
    wall: f64,
    /// The longest time of a thread that called MPI, without MPI's start and end, which no balance would shorten.
    between_init_and_finalize: Option<f64>,
    /// Whether the run has MPI or OpenMP. Its threads then wait for each other only in recorded calls, so the time
    /// for which a function is blocked in any other way is its own.
    owns_blocked_time: bool,
    /// Whether the run has functions whose calls were not all counted.
    has_uncounted: bool,
    /// Whether a thread other than a main one has run an OpenMP construct.
    has_openmp_workers: bool,
    /// The figures by thread are kept for as long as that may turn out to be so.
    has_openmp: bool,
    unseen: UnseenSums,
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
            earlier_workers: EarlierWorkers::default(),
            helpers: Helpers::default(),
            occasional_threads: 0,
            ranks: WorkerSet::default(),
            rank: CurrentWorker::default(),
            thread: CurrentWorker::default(),
            wall: 0.0,
            between_init_and_finalize: None,
            owns_blocked_time: run
                .regions
                .iter()
                .any(|it| matches!(it.paradigm, Paradigm::Mpi | Paradigm::OpenMp)),
            has_uncounted: false,
            has_openmp_workers: false,
            has_openmp: run.regions.iter().any(Region::is_construct),
            unseen: UnseenSums::default(),
        })
    }

    /// Adds a location, if it is in scope.
    pub fn add(&mut self, run: &Run, profile: &LocationProfile) {
        let known = self.scope.activities.len();
        self.scope.register_regions(run);
        for (activity, region) in
            self.scope.activities.iter_mut().zip(run.regions.iter()).skip(known)
        {
            self.has_uncounted |= region.count != Count::Exact;
            if self.owns_blocked_time && is_blocked_time(region) {
                *activity = Activity::Work;
            }
        }
        self.keys.register_regions(run, &self.scope.activities);
        self.rank.slots.resize(self.keys.keys.len(), 0);
        self.thread.slots.resize(self.keys.keys.len(), 0);
        let Some(scoped) = self.scope.apply(run, profile, false) else { return };
        let location = &run.locations[profile.location];
        self.unseen.add(run, profile);
        let has_construct = || profile.rows.iter().any(|row| run.region(row.region).is_construct());
        let is_openmp_worker = self.has_openmp && location.id.thread != 0 && has_construct();
        self.has_openmp_workers |= is_openmp_worker;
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
            self.add_held_threads();
            self.rank.close_into(&mut self.ranks);
            self.earlier_workers = EarlierWorkers::default();
            self.threads.take_if(|_| self.across.is_none() && !self.has_openmp);
        }
        let [work, waiting, idle] = scoped.by_activity(&self.scope.activities, self.scope.metric);
        let life = work + waiting + idle;
        if is_openmp_worker && self.earlier_workers.is_occasional(life, work) {
            self.occasional_threads += 1;
            return;
        }
        self.wall = self.wall.max(life);
        let starts_or_ends =
            scoped.rows.iter().filter(|row| starts_or_ends_mpi(run.region(row.region)));
        if let Some(time) =
            starts_or_ends.map(|row| row.totals.measures[0].inclusive).reduce(|a, b| a + b)
        {
            let longest = self.between_init_and_finalize.get_or_insert(0.0);
            *longest = longest.max(life - time);
        }
        let thread = Worker { id: location.id, process: location.process, threads: 1, work };
        let Worker { threads, work: before, .. } = self.rank.worker;
        self.rank.worker = Worker { threads: threads + 1, work: before + work, ..thread };
        self.add_loads(run, &scoped);
        let whole = (thread, std::mem::take(&mut self.thread.loads));
        let worker = match location.id.thread {
            0 if is_first && self.threads.is_some() => return self.main = Some(whole),
            1.. if !is_openmp_worker && self.scope.measures_wall_time() => {
                self.helpers.add(&location.name, work, self.wall, whole)
            }
            _ => Some(whole),
        };
        if let Some(((worker, loads), threads)) = worker.zip(self.threads.as_mut()) {
            threads.add(worker, &loads);
        }
    }

    /// Adds a thread's figures to those of its functions. As in the summary, a function's work includes what it
    /// runs in libraries.
    fn add_loads(&mut self, run: &Run, scoped: &ScopedProfile) {
        let by_routine = (self.owns_blocked_time || self.has_uncounted) && scoped.whole_tree;
        let (tree, rows) =
            if by_routine { (&*scoped.tree, &[][..]) } else { (&[][..], &*scoped.rows) };
        let of_nodes = tree.iter().zip(routines(tree, run)).zip(counted_callers(tree, run));
        let of_nodes =
            of_nodes.map(|((it, routine), caller)| (it.region, routine, caller, &it.totals));
        let of_rows = rows.iter().map(|it| (it.region, it.region, None, &it.totals));
        for (region, routine, counted_caller, totals) in of_nodes.chain(of_rows) {
            let is_work = self.scope.activities[region as usize] == Activity::Work;
            let (routine, measures) = (if is_work { routine } else { region }, &totals.measures);
            let value = measures[self.scope.metric].exclusive;
            let load = Load {
                value,
                calls: if is_counted(run, region) { totals.calls as f64 } else { 0.0 },
                instructions: self.instructions.map_or(0.0, |metric| measures[metric].exclusive),
                off_cpu: match self.cpu_time {
                    Some(cpu) => (value - measures[cpu].exclusive).max(0.0),
                    None if by_routine && is_blocked_time(run.region(region)) => value,
                    None => 0.0,
                },
                in_uncounted: 0.0,
            };
            if load.value > 0.0 || load.calls > 0.0 {
                self.add_load(routine, load);
            }
            if let Some(caller) = counted_caller.filter(|_| is_work && !is_counted(run, routine)) {
                self.add_load(caller, Load { in_uncounted: value, ..Load::default() });
            }
        }
    }

    fn add_load(&mut self, region: RegionId, load: Load) {
        self.rank.add(self.keys.of(region), load);
        if self.threads.is_some() {
            self.thread.add(self.keys.of(region), load);
        }
    }

    /// Adds those of the rank's threads with little work that are not helpers. A helper's work stays its rank's.
    fn add_held_threads(&mut self) {
        for ((worker, loads), is_helper) in std::mem::take(&mut self.helpers).finish() {
            if is_helper {
                self.occasional_threads += 1;
                self.rank.worker.threads -= 1;
            } else if let Some(threads) = &mut self.threads {
                threads.add(worker, &loads);
            }
        }
    }

    /// Fails unless there are at least two workers.
    pub fn finish(mut self, run: &Run) -> Result<Imbalance> {
        self.scope.check_found(run)?;
        self.add_held_threads();
        let only_one = |across: Workers| {
            Error(format!("there is only one {}, so nothing to balance", across.noun()))
        };
        if self.ranks.workers.is_empty() && self.rank.worker.threads == 1 {
            return Err(only_one(self.across.unwrap_or(Workers::Threads)));
        }
        self.rank.close_into(&mut self.ranks);
        let has_ranks = self.ranks.workers.len() > 1;
        self.threads.take_if(|_| has_ranks && self.across.is_none() && !self.has_openmp_workers);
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
        let span = |wall| self.between_init_and_finalize.unwrap_or(wall);
        let parallel_efficiency =
            wall.map(|wall| share(work, threads * span(wall)).min(load_balance));

        let least = wall.map_or(0.0, |wall| LEAST_DIFFERENCE_NS.max(LEAST_DIFFERENCE * wall));
        let mut causes = self.functions(run, &worker_set, across, Activity::Work);
        causes.retain(|cause| cause.excess > (NEGLIGIBLE * max_work).max(least / 2.0));
        rank_by(&mut causes, |cause| cause.excess);
        let mut waiting = self.functions(run, &worker_set, across, Activity::Waiting);
        waiting.extend(self.functions(run, &worker_set, across, Activity::Idle));
        waiting.retain(|waiting| waiting.mean > NEGLIGIBLE * max_work);
        rank_by(&mut waiting, |waiting| waiting.mean);
        let is_work = |key: usize| self.keys.keys[key].activity == Activity::Work;
        let evidence = Evidence {
            metric: &run.metrics[self.scope.metric],
            has_cpu_time: self.cpu_time.is_some() || self.owns_blocked_time,
            lacks_cpu_time: wall.is_some() && self.cpu_time.is_none(),
            has_instructions: self.instructions.is_some(),
        };
        let unseen = self.unseen.finish(run);
        let slow = diagnose(run, &worker_set, across, (mean_work, max_work), evidence, is_work);
        let parallel_efficiency = parallel_efficiency.filter(|_| unseen.is_none());
        let is_hybrid = across == Workers::Threads && has_ranks && unseen.is_none();
        let [between_ranks, within_ranks] =
            balances(&worker_set.workers).map(|it| is_hybrid.then_some(it));
        Ok(Imbalance {
            run: run.id.clone(),
            metric: crate::MetricInfo::of(run, self.scope.metric),
            partial: Partial::of(run),
            across,
            count: count as u64,
            main_left_out,
            occasional_threads: self.occasional_threads,
            wall,
            mean_work,
            max_work,
            load_balance: unseen.is_none().then_some(load_balance),
            between_ranks,
            within_ranks,
            communication_efficiency: parallel_efficiency.map(|e| (e / load_balance).min(1.0)),
            parallel_efficiency,
            slow: slow.filter(|_| unseen.is_none() && max_work - mean_work > least),
            unseen,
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
        let left_out = self.ranks.workers.len() == 1
            && !self.has_openmp_workers
            && others >= 2
            && common < MAIN_TAKES_PART * usual_work;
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

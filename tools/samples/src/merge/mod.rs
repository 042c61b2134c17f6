//! Merges a run's samples of CPU time into its profile.
//!
//! A sample is tied to the innermost timed call. Its native frames say which counted calls and which
//! functions without a probe were running inside that call, so the call's running time is divided
//! among those. What the samples do not cover is left to the looks.

mod callers;
mod kernel;
mod stack;
mod steps;
#[cfg(test)]
mod tests;
mod walk;

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use tau_model::division::Division;
use tau_model::runfile::{Ids, ProcessFile};
use tau_model::*;

use crate::assemble::Assembly;
use crate::batch::Batch;
use crate::frames::Frames;
use crate::function::Signature;
use crate::recorded::CPU_TIME;
use crate::resolved::Resolver;
use callers::UsualCallers;
use kernel::HiddenKernelTime;
use steps::Route;
pub(crate) use steps::{Router, Step};
use walk::Walker;

/// A sample may stand for at most this many sampling periods. It stands for more than one when its
/// thread had to wait for a CPU, or by chance when its timer has few samples.
const MAX_PERIODS_PER_SAMPLE: f64 = 10.0;

/// A timed node without samples is divided like the other nodes of its timer, using this many of
/// their samples. Otherwise a large tree would leave much time in the callers.
const BORROWED_SAMPLES: usize = 8;

/// That is not done for a node with less than this share of its thread's time.
const MIN_SHARE_TO_BORROW: f64 = 1e-4;

/// The profiles of a run that has timers and samples.
pub struct MergedReader {
    assembly: Assembly,
    ready: std::vec::IntoIter<LocationProfile>,
}

impl MergedReader {
    /// Opens the run in `folder`.
    pub fn open(folder: &Path) -> Result<Self> {
        Self::of(Assembly::open(folder)?)
    }

    /// The same for a caller that needs only the sites named, which is quicker.
    pub fn open_without_samples(folder: &Path) -> Result<Self> {
        Self::of(Assembly::open(folder)?.without_samples())
    }

    fn of(assembly: Assembly) -> Result<Self> {
        let mut reader = Self { assembly: assembly.with_sites(), ready: Default::default() };
        reader.read_batch();
        reader.assembly.processes.require_a_process()?;
        reader.assembly.processes.read_metrics_in_advance();
        Ok(reader)
    }

    fn read_batch(&mut self) -> bool {
        let Some(mut batch) = self.assembly.next_batch() else { return false };
        let Assembly { processes, frames, sources, signatures, .. } = &mut self.assembly;
        batch.samples.retain(|sample| !batch.threads[sample.thread].is_left_as_recorded);
        for sample in &batch.samples {
            // Blocked threads are only looked at, which does not interrupt them.
            if sources[sample.source].name != "BLOCKTIME" {
                batch.threads[sample.thread].count_samples(sample.count);
            }
        }
        let source = sources.iter().position(|source| source.name == CPU_TIME);
        batch.samples.retain(|sample| Some(sample.source) == source);
        let hides_kernel = source.is_some_and(|source| !sources[source].in_kernel);
        let run = processes.run_mut();
        let mut profiles = merge(batch, hides_kernel, frames, signatures, run);
        profiles.sort_by_key(|profile| run.locations[profile.location].id);
        self.ready = profiles.into_iter();
        true
    }
}

impl ProfileReader for MergedReader {
    fn run(&self) -> &Run {
        self.assembly.processes.run()
    }

    fn next_profile(&mut self) -> Option<LocationProfile> {
        while self.ready.len() == 0 && self.read_batch() {}
        self.ready.next()
    }
}

/// Names the sites of a running job. It keeps the binaries open from one reading to the next.
#[derive(Default)]
pub struct SiteNames(Resolver);

impl SiteNames {
    /// A function that gives the profiles of each process of one reading.
    pub fn reader(&mut self) -> impl FnMut(&ProcessFile, &Ids, &mut Run) -> Vec<LocationProfile> {
        let (mut frames, mut signatures) = (Frames::default(), Vec::new());
        move |file, ids, run| {
            let (stacks, mut ids) = (file.stacks(), ids.clone());
            let resolved = self.0.name_stacks(&stacks);
            crate::waits::rename(&stacks, &resolved, &mut ids, run, false);
            let mut batch = Batch { threads: file.divisions(&ids, run), ..Batch::default() };
            frames.add_timers(run, &mut signatures);
            crate::sites::name(&mut batch, &stacks, &resolved, (&mut frames, &signatures), run);
            merge(batch, false, &mut frames, &signatures, run)
        }
    }
}

/// Divides the time of a batch's threads. All its samples are of CPU time, and `hides_kernel` says
/// that none could be taken in the kernel.
fn merge(
    batch: Batch,
    hides_kernel: bool,
    frames: &mut Frames,
    signatures: &[Signature],
    run: &mut Run,
) -> Vec<LocationProfile> {
    let weight: f64 = batch.samples.iter().map(|sample| sample.weight).sum();
    let count: f64 = batch.samples.iter().map(|sample| sample.count as f64).sum();
    let period = if weight > 0.0 { weight / count.max(1.0) } else { 0.0 };
    run.sample_period = run.sample_period.or((period > 0.0).then_some(period));

    let mut router = Router::new(&batch.threads, frames, signatures, run);
    let route = |sample| router.route(sample, &batch);
    let routes: Vec<Route> = batch.samples.iter().map(route).collect();
    let mut sites = Vec::from_iter(batch.threads.iter().map(|_| Vec::new()));
    for (site, sample) in &batch.sites {
        sites[sample.thread].push((*site, router.route(sample, &batch)));
    }
    let mut blocked =
        Vec::from_iter(batch.threads.iter().map(|_| BTreeMap::<u32, Vec<Route>>::new()));
    for sample in &batch.blocked {
        blocked[sample.thread].entry(sample.node).or_default().push(router.route(sample, &batch));
    }
    let seen_timers = router.into_seen_timers();
    let sampled = batch.samples.iter().map(|it| &batch.threads[it.thread]).zip(&routes);
    let at_sites = batch
        .threads
        .iter()
        .zip(&sites)
        .flat_map(|(thread, sites)| sites.iter().map(move |it| (thread, &it.1)));
    let all = sampled.chain(at_sites);
    let lacks_callers = all.clone().any(|it| it.1.callers.is_cut_short);
    let unknown_callers = lacks_callers.then(|| frames.missing()).map(|it| frames.region(it, run));
    let usual_callers = UsualCallers::new(all);
    let mut of_node = vec![BTreeMap::<u32, Vec<&Route>>::new(); batch.threads.len()];
    let mut of_timer = HashMap::<RegionId, Vec<&Route>>::new();
    for (sample, route) in batch.samples.iter().zip(&routes) {
        of_node[sample.thread].entry(sample.node).or_default().push(route);
        let node = &batch.threads[sample.thread].profile().tree[sample.node as usize];
        if node.parent.is_some() && route.is_usable {
            of_timer.entry(node.region).or_default().push(route);
        }
    }

    // Time that samples miss is known to be running in user mode only if looks have taken out the
    // blocked time, and the kernel's is either sampled or accounted for.
    let has_looks = batch.threads.iter().any(|thread| !thread.looks().is_empty());
    let cpu_time = batch.cpu_time.filter(|_| hides_kernel && has_looks);
    let kernel =
        cpu_time.map(|times| HiddenKernelTime::new(times, period, &batch.threads, &of_node));
    let may_stretch = has_looks && (!hides_kernel || kernel.is_some());

    let divide =
        |(index, (mut thread, of_node)): (usize, (Division, BTreeMap<u32, Vec<&Route>>))| {
            let has_stacks =
                !(routes.is_empty() && sites[index].is_empty() && blocked[index].is_empty());
            if !has_stacks && kernel.is_none() && usual_callers.is_empty() {
                return thread.finish(run);
            }
            usual_callers.assume_in(&mut thread, run);
            let (walker, mut overhead_in_calls) =
                (Walker::new(&thread, &seen_timers, unknown_callers, run), Vec::new());
            let whole =
                thread.profile().tree.first().map_or(0.0, |it| it.totals.measures[0].inclusive);
            for timed in 0..thread.profile().tree.len() as u32 {
                let region = thread.profile().tree[timed as usize].region;
                // What a wait or an MPI call runs meanwhile is part of the waiting.
                // Likewise, what a call on a file runs is that call's own time.
                let timer = run.region(region);
                let own = of_node.get(&timed).map_or(&[][..], Vec::as_slice);
                if timer.is_waiting()
                    || timer.is_library_wait()
                    || timer.is_between_regions()
                    || timer.role == Role::Io
                    || timer.paradigm == Paradigm::Io
                {
                    let in_probes = steps::sums(own.iter().copied().filter(|it| it.is_overhead)).0;
                    overhead_in_calls.extend((in_probes > 0.0).then_some((region, in_probes)));
                    walker.add_stacks(&mut thread, timed, own, run);
                    continue;
                }
                let (weight, count) = steps::sums(own.iter().copied());
                if count > 0.0 && thread.running_time(timed) < weight * (1.0 - 2.0 / count.sqrt()) {
                    thread.raise_running_time(timed, weight);
                }
                if let Some(kernel) = &kernel {
                    kernel.assign(&mut thread, timed, own, &walker, run);
                }
                let time = thread.unassigned(timed);
                if !own.is_empty() {
                    let covered = match may_stretch {
                        true => time.min(MAX_PERIODS_PER_SAMPLE * weight),
                        false if time <= steps::by_chance(count) * weight => time,
                        false => weight,
                    };
                    walker.assign_own(&mut thread, timed, own, covered / weight, run);
                } else if (MIN_SHARE_TO_BORROW * whole..MAX_PERIODS_PER_SAMPLE * period)
                    .contains(&time)
                    && may_stretch
                    && let Some(others) = of_timer.get(&region)
                {
                    walker.assign_borrowed(&mut thread, timed, &evenly_spaced(others, timed), run);
                }
            }
            for (&node, routes) in &blocked[index] {
                walker.assign_blocked(&mut thread, node, routes, run);
            }
            sites[index]
                .iter()
                .for_each(|(site, route)| walker.place_site(&mut thread, *site, route, run));
            LocationProfile { overhead_in_calls, ..thread.finish(run) }
        };
    batch.threads.into_iter().zip(of_node).enumerate().map(divide).collect()
}

/// Picks [`BORROWED_SAMPLES`] routes at equal steps of weight. `seed` varies where the first is.
fn evenly_spaced<'a>(routes: &[&'a Route], seed: u32) -> Vec<&'a Route> {
    const GOLDEN_RATIO: f64 = 1.618_033_988_749_895;
    let step = steps::sums(routes.iter().copied()).0 / BORROWED_SAMPLES as f64;
    let (mut next, mut picked) = ((f64::from(seed) * GOLDEN_RATIO).fract() * step, Vec::new());
    for &route in routes {
        while next < route.weight && picked.len() < BORROWED_SAMPLES {
            picked.push(route);
            next += step;
        }
        next -= route.weight;
    }
    picked
}

//! Finds the [`Routines`] of a traced run.

use std::collections::HashMap;
use std::path::Path as FilePath;

use tau_model::division::Division;
use tau_model::runfile::{self, Ids, ProcessFile};
use tau_model::samples::{Path, Routines, SampledThread};
use tau_model::{Paradigm, Region, RegionId, Result, Run};

use crate::assemble::Assembly;
use crate::batch::{Batch, Sample};
use crate::frames::Known;
use crate::merge::{Router, Step};
use crate::recorded::CPU_TIME;
use crate::resolved::Resolver;
use crate::sites;

/// The most samples that are kept, over all processes. Beyond that they are thinned out evenly.
const MOST_SAMPLES: usize = 1 << 24;

/// Reads a run's samples, and is then shown each process of its trace.
pub struct RoutineFinder {
    assembly: Assembly,
    resolver: Resolver,
    routines: Routines,
    paths: HashMap<Path, u32>,
    /// The region for the calls of a function from one stack, by the numbers of the frames.
    by_stack: HashMap<(RegionId, Vec<u32>), RegionId>,
}

/// Whether a run has time that no timer of the program's covers, which is so if it has none or uses MPI or OpenMP.
pub fn needs_routines(run: &Run) -> bool {
    run.processes.iter().any(|process| process.is_preloaded)
        || run.regions.iter().any(|it| matches!(it.paradigm, Paradigm::Mpi | Paradigm::OpenMp))
}

/// Whether samples say how the exclusive time of this region divides.
fn is_computing(region: &Region) -> bool {
    !region.is_waiting()
        && !matches!(region.paradigm, Paradigm::Mpi | Paradigm::Io | Paradigm::Lock)
}

impl RoutineFinder {
    /// Reads the samples of the run in `folder`.
    pub fn open(folder: &FilePath) -> Result<Self> {
        let (resolver, routines, paths, by_stack) = Default::default();
        let assembly = Assembly::open(folder)?.with_times();
        let mut finder = Self { assembly, resolver, routines, paths, by_stack };
        let room = (MOST_SAMPLES / runfile::run_files(folder).len().max(1)).max(1);
        while let Some(batch) = finder.assembly.next_batch() {
            finder.add_samples(&batch, batch.times.len().div_ceil(room).max(1));
        }
        Ok(finder)
    }

    fn number(&mut self, path: Path) -> u32 {
        *self.paths.entry(path).or_insert_with_key(|path| {
            self.routines.paths.push(path.clone());
            self.routines.paths.len() as u32 - 1
        })
    }

    /// Keeps one sample in `stride`.
    fn add_samples(&mut self, batch: &Batch, stride: usize) {
        let Assembly { processes, frames, sources, signatures, .. } = &mut self.assembly;
        let mut router = Router::new(&batch.threads, frames, signatures, processes.run_mut());
        let is_wanted = |source: usize| !batch.times.is_empty() && sources[source].name == CPU_TIME;
        let route = |it: &Sample| is_wanted(it.source).then(|| router.route(it, batch));
        let routes = Vec::from_iter(batch.samples.iter().map(route));
        let mut paths = Vec::new();
        for (sample, route) in batch.samples.iter().zip(routes) {
            let run = self.assembly.processes.run();
            let timer = batch.threads[sample.thread].profile().tree[sample.node as usize].region;
            let path = route.filter(|_| is_computing(run.region(timer))).map(|route| {
                let function = |step: &Step| match step {
                    Step::Probed(timers) => timers[0],
                    Step::Sampled(region) => *region,
                };
                let inner = route.inner.iter().filter(|_| route.is_usable).map(function);
                let own = inner.clone().rfind(|&it| is_own(run.region(it)));
                Path { functions: route.outer.iter().map(function).chain(inner).collect(), own }
            });
            paths.push(path.map(|path| self.number(path)));
        }

        let mut threads = vec![(SampledThread::default(), 0); batch.threads.len()];
        for (&(time, index), path) in batch.times.iter().filter_map(|it| Some((it, paths[it.1]?))) {
            let sample = &batch.samples[index];
            let (thread, seen) = &mut threads[sample.thread];
            thread.period += sample.weight / sample.count.max(1) as f64;
            thread.samples.extend((*seen % stride == 0).then_some((time, path)));
            *seen += 1;
        }
        let run = self.assembly.processes.run();
        for ((mut thread, _), division) in
            threads.into_iter().zip(&batch.threads).filter(|it| it.0.1 > 0)
        {
            thread.samples.sort_unstable();
            thread.period /= thread.samples.len() as f64;
            thread.blocked = blocked_time(division, run);
            self.routines.threads.insert(run.locations[division.profile().location].id, thread);
        }
    }

    /// Notes the callers of a process's calls of libraries. The calls of MPI and of I/O get a region for each stack.
    pub fn name_callers(&mut self, file: &ProcessFile, ids: &mut Ids, run: &mut Run) {
        let stacks = file.stacks();
        let resolved = self.resolver.resolve_stacks(&stacks, &ids.path);
        let places = stacks.all.iter().map(|stack| stack.place);
        let indexes: HashMap<_, _> = places.zip(resolved.stacks.iter().map(|it| &it.0)).collect();
        for (local, mut region, place) in Vec::from_iter(ids.calls()) {
            let Assembly { frames, processes, .. } = &mut self.assembly;
            let indexes = indexes.get(&place).into_iter().copied().flatten();
            let mut stack =
                Vec::from_iter(indexes.map(|&it| frames.number(&resolved.frames[it as usize])));
            stack.truncate(sites::up_to_calling_function(&Vec::from_iter(
                stack.iter().map(|&id| frames.get(id)),
            )));
            let is_programs = |known: &Known| !known.is_system && !known.is_profiler;
            stack.retain(|&id| is_programs(frames.get(id)));
            let mut functions =
                Vec::from_iter(stack.iter().map(|&id| frames.region(id, processes.run_mut())));
            let mut own = None;
            if matches!(run.region(region).paradigm, Paradigm::Mpi | Paradigm::Io) {
                let (recorded, number) = (run.region(region).clone(), self.by_stack.len());
                let apart = Region { name: format!("{} {number}", recorded.name), ..recorded };
                region = *self
                    .by_stack
                    .entry((region, stack))
                    .or_insert_with(|| run.intern_region(apart));
                own = functions.last().copied();
                ids.rename(local, region);
            } else if let Some(&known) = self.routines.callers.get(&region) {
                functions.retain(|it| self.routines.paths[known as usize].functions.contains(it));
            }
            let path = self.number(Path { functions, own });
            self.routines.callers.insert(region, path);
        }
    }

    /// What has been found.
    pub fn finish(self) -> Routines {
        Routines { functions: self.assembly.processes.run().regions.to_vec(), ..self.routines }
    }
}

/// Whether a function is the program's own.
pub fn is_own(function: &Region) -> bool {
    !function.is_library() && !function.name.starts_with('[')
}

fn blocked_time(thread: &Division, run: &Run) -> f64 {
    let timer = |node: u32| run.region(thread.profile().tree[node as usize].region);
    let is_in_own_code =
        |node: u32| is_computing(timer(node)) && timer(node).role != tau_model::Role::Idle;
    thread.looks().iter().filter(|it| is_in_own_code(it.timed)).map(|it| it.blocked.weight).sum()
}

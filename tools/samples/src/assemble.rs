//! Puts the samples of all of a run's files under the run's threads and timers.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use tau_model::runfile::{self, Place};
use tau_model::samples::{Frame, FrameKind, Samples, Stack};
use tau_model::*;

use crate::advice;
use crate::first_frame::first_frame;
use crate::recorded::{Recorded, Thread};
use crate::resolved::{Resolved, Resolver, intern};

/// A location, a source, a path and frames.
type Key = (usize, usize, usize, Vec<u32>);

#[derive(Default)]
struct Assembly {
    samples: Samples,
    /// Each process's nodes.
    places: Vec<HashMap<u32, Place>>,
    frames: HashMap<Frame, u32>,
    /// The source files of the timers.
    files: HashSet<String>,
    paths: HashMap<Vec<RegionId>, usize>,
    /// The count and the weight of the samples with each key.
    stacks: HashMap<Key, (u64, f64)>,
    /// The processes that sampled themselves, by host and id.
    self_sampled: Vec<(String, u32)>,
}

pub fn samples(folder: &Path) -> Result<Samples> {
    let mut all = Assembly::default();
    all.samples.run = if runfile::run_files(folder).is_empty() {
        let whole = folder.canonicalize().map_err(Error::io(folder))?;
        Run::new(whole.file_name().unwrap_or_default().to_string_lossy(), Vec::new())
    } else {
        runfile::each_process(folder, false, |file, ids, _| all.places.push(file.places(&ids)))?
    };
    all.files = all.samples.run.regions.iter().map(|region| region.file.clone()).collect();
    let (mut resolver, mut from_outside) = (Resolver::default(), Vec::new());
    let mut coverage = advice::Coverage::default();
    for path in runfile::sample_files(folder) {
        let mut damaged = |why: String| {
            all.samples
                .run
                .report(Problem::new(ProblemKind::Damaged, Error::new(&path, why).to_string()));
        };
        let Ok(file) = Recorded::read(&path).map_err(&mut damaged) else { continue };
        if file.is_damaged {
            damaged(format!("damaged at byte {}; the rest is left out", file.length));
        }
        coverage.add(&file);
        let resolved = resolver.resolve(&file, &path);
        match file.start.pid {
            0 => from_outside.push((file, resolved)),
            pid => {
                all.self_sampled.push((file.start.host.clone(), pid));
                all.add(&file, &resolved);
            }
        }
    }
    from_outside.sort_by_key(|(file, _)| (file.start.node, file.start.started));
    from_outside.iter().for_each(|(file, resolved)| all.add(file, resolved));
    let mut samples = all.finish();
    advice::add_notes(&mut samples, &coverage);
    Ok(samples)
}

impl Assembly {
    fn add(&mut self, file: &Recorded, resolved: &Resolved) {
        self.report(file, resolved);
        let source = |source: &samples::Source| {
            let known = &mut self.samples.sources;
            known.iter().position(|known| known.name == source.name).unwrap_or_else(|| {
                known.push(source.clone());
                known.len() - 1
            })
        };
        let sources: Vec<_> = file.sources.iter().map(source).collect();
        let ids: Vec<_> = resolved.frames.iter().map(|frame| self.frame(frame)).collect();
        let (function, module) = ("[unknown callers]".to_owned(), "[unknown]".to_owned());
        let missing =
            self.frame(&Frame { function, module, kind: FrameKind::Missing, ..Frame::default() });

        let own = (file.start.pid != 0).then(|| self.recorded_process(file)).flatten();
        let places =
            own.map(|process| std::mem::take(&mut self.places[process])).unwrap_or_default();
        // Each thread takes its latest name. If it has timers, it also takes their location.
        let threads: HashMap<_, _> =
            file.threads.iter().map(|thread| (thread.tid, thread)).collect();
        let timed = file
            .samples
            .iter()
            .filter_map(|s| Some((file.threads[s.thread].tid, places.get(&s.place)?.location)));
        let mut locations: HashMap<_, _> = timed.collect();
        let (mut processes, mut paths) =
            (HashMap::from_iter(own.map(|own| (file.start.pid, own))), HashMap::new());
        for sampled in &file.samples {
            let thread = threads[&file.threads[sampled.thread].tid];
            let is_same =
                |known: &(String, u32)| known.1 == thread.pid && known.0 == file.start.host;
            if file.start.pid == 0 && self.self_sampled.iter().any(is_same) {
                continue;
            }
            let location = match places.get(&sampled.place) {
                Some(place) => place.location,
                None => *locations
                    .entry(thread.tid)
                    .or_insert_with(|| self.location(file, thread, &mut processes)),
            };
            let path =
                *paths.entry(sampled.place).or_insert_with(|| self.path(&places, sampled.place));
            let (stack, is_whole) = &resolved.stacks[sampled.context];
            let frames: Vec<_> = stack.iter().map(|&id| &resolved.frames[id as usize]).collect();
            let timers =
                self.samples.paths[path][1..].iter().map(|&id| self.samples.run.region(id));
            let first = first_frame(&frames, timers);
            let below = stack[first.unwrap_or(0)..].iter().map(|&id| ids[id as usize]);
            let frames = (first.is_none() && !is_whole).then_some(missing).into_iter().chain(below);
            let sums = self
                .stacks
                .entry((location, sources[sampled.source], path, frames.collect()))
                .or_default();
            *sums = (sums.0.saturating_add(sampled.count), sums.1 + sampled.weight as f64);
        }
    }

    fn report(&mut self, file: &Recorded, resolved: &Resolved) {
        self.samples.lost = self.samples.lost.saturating_add(file.lost);
        let run = &mut self.samples.run;
        for text in file.notes.iter().chain(&resolved.losses) {
            if !run.problems.iter().any(|known| known.text == *text) {
                run.report(Problem::new(ProblemKind::Note, text));
            }
        }
        if file.cpu_time.is_none() && file.start.pid == 0 && run.processes.is_empty() {
            let text =
                "sampling has not ended, or was killed: the last tenth of a second is missing";
            run.report(Problem::new(ProblemKind::Partial, text));
        }
    }

    /// The index of a frame. If its source file also has timers, their spelling of the file's path
    /// replaces the compiler's.
    fn frame(&mut self, frame: &Frame) -> u32 {
        let mut frame = frame.clone();
        let endings = frame.file.match_indices('/').map(|(at, _)| &frame.file[at + 1..]);
        let known =
            endings.filter(|_| !frame.is_system()).find_map(|ending| self.files.get(ending));
        frame.file = known.unwrap_or(&frame.file).clone();
        intern(&frame, &mut self.samples.frames, &mut self.frames)
    }

    /// The recorded process that a sample file belongs to. After an `exec` several have the same
    /// pid, so the start time decides.
    fn recorded_process(&self, file: &Recorded) -> Option<usize> {
        let (start, recorded) = (&file.start, &self.samples.run.processes[..self.places.len()]);
        let same = recorded
            .iter()
            .enumerate()
            .filter(|(_, it)| it.pid == start.pid && it.host == start.host);
        same.min_by_key(|(_, it)| (it.started > start.started, it.started.abs_diff(start.started)))
            .map(|found| found.0)
    }

    /// The path of timers down to a node. A node that the run file does not hold yet is treated as
    /// the root.
    fn path(&mut self, places: &HashMap<u32, Place>, place: u32) -> usize {
        let upwards = std::iter::successors(places.get(&place), |place| places.get(&place.parent?));
        let mut path: Vec<_> = upwards.map(|place| place.region).collect();
        if path.is_empty() {
            let run = &mut self.samples.run;
            let known = run.regions.iter().position(|region| region.name == ROOT_NAME);
            path.push(
                known.map_or_else(
                    || run.intern_region(Region::named(ROOT_NAME)),
                    |id| id as RegionId,
                ),
            );
        }
        path.reverse();
        *self.paths.entry(path).or_insert_with_key(|path| {
            self.samples.paths.push(path.clone());
            self.samples.paths.len() - 1
        })
    }

    /// The location of a thread that has no timers, which is numbered after those that have.
    fn location(
        &mut self,
        file: &Recorded,
        thread: &Thread,
        processes: &mut HashMap<u32, usize>,
    ) -> usize {
        let (run, start) = (&mut self.samples.run, &file.start);
        let process = *processes.entry(thread.pid).or_insert_with(|| {
            let of_node = run.processes.iter().filter(|process| process.node == start.node);
            let context =
                of_node.map(|process| process.context.saturating_add(1)).max().unwrap_or(0);
            let (node, host, started) = (start.node, start.host.clone(), start.started);
            run.processes.push(Process {
                node,
                context,
                host,
                pid: thread.pid,
                started,
                ..Process::default()
            });
            run.processes.len() - 1
        });
        let siblings =
            || run.locations.iter().enumerate().filter(|(_, location)| location.process == process);
        let is_main = thread.tid == thread.pid;
        if let Some((main, _)) = siblings().find(|(_, location)| is_main && location.id.thread == 0)
        {
            return main;
        }
        let next =
            siblings().map(|(_, location)| location.id.thread).max().unwrap_or(0).saturating_add(1);
        let Process { node, context, .. } = run.processes[process];
        let id = LocationId { node, context, thread: if is_main { 0 } else { next } };
        run.locations.push(Location {
            id,
            process,
            name: thread.name.clone(),
            ..Location::default()
        });
        run.locations.len() - 1
    }

    fn finish(self) -> Samples {
        let mut samples = self.samples;
        let mut order: Vec<_> =
            std::mem::take(&mut samples.run.locations).into_iter().enumerate().collect();
        order.sort_by_key(|(_, location)| location.id);
        let mut moved_to = vec![0; order.len()];
        for (old, location) in order {
            moved_to[old] = samples.run.locations.len();
            samples.run.locations.push(location);
        }
        let stack =
            |((location, source, path, frames), (count, estimate)): ((usize, _, _, _), _)| Stack {
                location: moved_to[location],
                source,
                path,
                frames,
                count,
                estimate,
            };
        samples.stacks = self.stacks.into_iter().map(stack).collect();
        samples.stacks.sort_by(|a, b| {
            (a.location, a.source, a.path, &a.frames)
                .cmp(&(b.location, b.source, b.path, &b.frames))
        });
        samples
    }
}

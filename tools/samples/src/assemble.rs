//! Reads a run one process at a time, and puts each process's samples at its threads and timers.

use std::collections::{HashMap, HashSet, VecDeque};
use std::path::{Path, PathBuf};

use tau_model::division::Division;
use tau_model::runfile::{self, ProcessReader};
use tau_model::samples::Source;
use tau_model::samples::file::{INNER_BLOCKING, Start};
use tau_model::sites::Stacks;
use tau_model::*;

use crate::advice::Advice;
use crate::batch::{Batch, Sample};
use crate::frames::Frames;
use crate::function::Signature;
use crate::recorded::{CPU_TIME, Recorded, Thread};
use crate::resolved::{Resolved, Resolver};
use crate::{sites, waits};

/// A run that is being read.
pub struct Assembly {
    pub processes: ProcessReader,
    pub frames: Frames,
    pub sources: Vec<Source>,
    /// The signature of each region, up to the timers of the process that was read last.
    pub signatures: Vec<Signature>,
    /// How many samples were lost. It is known once all has been read.
    pub lost: u64,
    /// The unread files of processes that sampled themselves, by host and process id.
    own_files: HashMap<(String, u32), Vec<(u64, PathBuf)>>,
    self_sampled: HashSet<(String, u32)>,
    /// The unread files that were sampled from outside, in the order of their nodes.
    outside_files: VecDeque<(u32, PathBuf)>,
    /// The start time of each recorded process, by node and process id. After an `exec` several
    /// have the same id.
    start_times: HashMap<(u32, u32), Vec<u64>>,
    resolver: Resolver,
    /// Whether to name the frames of sites too.
    names_sites: bool,
    keeps_times: bool,
    /// `None` once the run has ended.
    advice: Option<Advice>,
}

impl Assembly {
    pub fn open(folder: &Path) -> Result<Self> {
        let with_start = |path: PathBuf| (Recorded::start_of(&path), path);
        let mut files: Vec<_> = runfile::sample_files(folder).into_iter().map(with_start).collect();
        files.sort_by_key(|(start, _)| (start.node, start.started));
        let (mut own_files, mut outside_files) = (HashMap::<_, Vec<_>>::new(), VecDeque::new());
        for (Start { pid, host, node, started, .. }, path) in files {
            match pid {
                0 => outside_files.push_back((node, path)),
                _ => own_files.entry((host, pid)).or_default().push((started, path)),
            }
        }
        let mut start_times = HashMap::<_, Vec<_>>::new();
        for ((node, _), path) in runfile::run_files(folder) {
            if let Some((pid, started)) = runfile::process_in(&path) {
                start_times.entry((node, pid)).or_default().push(started);
            }
        }
        Ok(Self {
            processes: ProcessReader::open(folder, false)?,
            frames: Frames::default(),
            sources: Vec::new(),
            signatures: Vec::new(),
            lost: 0,
            self_sampled: own_files.keys().cloned().collect(),
            own_files,
            outside_files,
            start_times,
            resolver: Resolver::default(),
            names_sites: false,
            keeps_times: false,
            advice: Some(Advice::default()),
        })
    }

    /// Makes it name the frames of sites, and add their metrics to the run.
    pub fn with_sites(mut self) -> Self {
        self.processes.add_site_metrics();
        Self { names_sites: true, ..self }
    }

    /// Makes it give the times of the samples that have one.
    pub fn with_times(self) -> Self {
        Self { keeps_times: true, ..self }
    }

    /// Makes it leave the sample files unread.
    pub fn without_samples(self) -> Self {
        Self { own_files: HashMap::new(), outside_files: VecDeque::new(), ..self }
    }

    /// The next threads, in the order of their nodes. At the end, the run gets its notes.
    pub fn next_batch(&mut self) -> Option<Batch> {
        let (next_node, mut batch) = (self.processes.next_node(), Batch::default());
        let (mut stacks, mut resolved) = (Stacks::default(), Resolved::default());
        let is_due = |file: &(u32, PathBuf)| next_node.is_none_or(|next| file.0 < next);
        let (process, files) = if self.outside_files.front().is_some_and(is_due) {
            (None, Vec::from_iter(self.outside_files.pop_front().map(|file| file.1)))
        } else if let Some((process, threads)) = self.processes.visit_next(|file, mut ids, run| {
            let is_wanted = self.names_sites || crate::openmp::is_used(&ids, run);
            stacks = if is_wanted { file.stacks() } else { Stacks::default() };
            if !stacks.all.is_empty() {
                resolved = self.resolver.resolve_stacks(&stacks, &ids.path);
            }
            waits::rename(&stacks, &resolved, &mut ids, run, false);
            (ids.process, file.divisions(&ids, run))
        }) {
            batch.threads = threads;
            (Some(process), self.take_files_of(process))
        } else if let Some(file) = self.outside_files.pop_front() {
            (None, vec![file.1])
        } else if let Some(key) = self.own_files.keys().min().cloned() {
            // The run file of this process is missing or damaged.
            (None, self.own_files.remove(&key).into_iter().flatten().map(|it| it.1).collect())
        } else {
            let advice = self.advice.take()?;
            self.lost = advice.lost;
            advice.add_notes(self.processes.run_mut());
            return None;
        };
        self.frames.add_timers(self.processes.run(), &mut self.signatures);
        files.iter().for_each(|path| self.add_file(path, process, &mut batch));
        if !stacks.all.is_empty() {
            let run = self.processes.run_mut();
            add_notes(resolved.losses.iter(), run);
            sites::name(&mut batch, &stacks, &resolved, (&mut self.frames, &self.signatures), run);
        }
        Some(batch)
    }

    /// The sample files of a recorded process: those with its id that began before it ran `exec`.
    fn take_files_of(&mut self, process: usize) -> Vec<PathBuf> {
        let Process { node, ref host, pid, started, .. } = self.processes.run().processes[process];
        let later = self.start_times.get(&(node, pid)).into_iter().flatten();
        let end = later.copied().filter(|&other| other > started).min().unwrap_or(u64::MAX);
        let Some(files) = self.own_files.get_mut(&(host.clone(), pid)) else { return Vec::new() };
        files.extract_if(.., |file| file.0 < end).map(|file| file.1).collect()
    }

    fn add_file(&mut self, path: &Path, process: Option<usize>, batch: &mut Batch) {
        let run = self.processes.run_mut();
        let mut damaged = |why: String| {
            run.report(Problem::new(ProblemKind::Damaged, Error::new(path, why).to_string()));
        };
        let Ok(mut file) = Recorded::read(path).map_err(&mut damaged) else { return };
        if file.is_damaged {
            damaged(format!("damaged at byte {}; the rest is left out", file.length));
        }
        let resolved = self.resolver.resolve(&file, path);
        add_notes(file.notes.iter().chain(&resolved.losses), run);
        if file.cpu_time.is_none() && file.start.pid == 0 && run.processes.is_empty() {
            let text =
                "sampling has not ended, or was killed: the last tenth of a second is missing";
            run.report(Problem::new(ProblemKind::Partial, text));
        }
        let advice = self.advice.get_or_insert_default();
        advice.add_file(&file);
        if file.start.pid == 0 {
            // A process that sampled itself must not be counted twice.
            let key = |thread: &Thread| (file.start.host.clone(), thread.pid);
            let is_new: Vec<_> =
                file.threads.iter().map(|it| !self.self_sampled.contains(&key(it))).collect();
            file.samples.retain(|sampled| is_new[sampled.thread]);
        }
        batch.cpu_time = file.cpu_time.map(|times| times.map(|time| time as f64));

        let source = |source: &Source| {
            let known = self.sources.iter().position(|known| known.name == source.name);
            (source.name != INNER_BLOCKING).then(|| {
                known.unwrap_or_else(|| {
                    self.sources.push(source.clone());
                    self.sources.len() - 1
                })
            })
        };
        let sources: Vec<_> = file.sources.iter().map(source).collect();
        let ids: Vec<_> = resolved.frames.iter().map(|frame| self.frames.number(frame)).collect();
        let first_stack = batch.stacks.len();
        let numbered =
            |(stack, _): &(Vec<u32>, _)| stack.iter().map(|&id| ids[id as usize]).collect();
        batch.stacks.extend(resolved.stacks.iter().map(numbered));

        let mut indexes = Vec::new();
        let nodes = nodes_of_samples(&file, process, &mut batch.threads, run);
        for (sampled, (thread, node)) in file.samples.iter().zip(nodes) {
            let stack = first_stack + sampled.context;
            let frames: Vec<_> =
                batch.stacks[stack].iter().map(|&id| self.frames.get(id)).collect();
            let is_whole = resolved.stacks[sampled.context].1;
            let sample = Sample {
                source: sources[sampled.source].unwrap_or(0),
                count: sampled.count,
                weight: sampled.weight as f64,
                ..batch.sample_at((thread, node), (stack, is_whole), &frames, &self.signatures, run)
            };
            indexes.push(sources[sampled.source].map(|_| batch.samples.len()));
            if sources[sampled.source].is_none() {
                batch.blocked.push(sample);
                continue;
            }
            // Nobody needs the lines of a runtime that spins.
            let timer = batch.threads[thread].profile().tree[node as usize].region;
            let is_waiting = run.region(timer).is_waiting();
            let shown = if is_waiting { &[] } else { &frames[sample.first_frame()..] };
            advice.add_samples(shown, sample.is_cut_short && !is_waiting, sample.count as f64);
            batch.samples.push(sample);
        }
        if self.keeps_times && process.is_some() {
            batch.times.extend(file.times.iter().filter_map(|it| Some((it.0, indexes[it.1]?))));
        }
    }
}

fn add_notes<'a>(texts: impl Iterator<Item = &'a String>, run: &mut Run) {
    for text in texts {
        if !run.problems.iter().any(|known| known.text == *text) {
            run.report(Problem::new(ProblemKind::Note, text));
        }
    }
}

/// The thread and the node of each of a file's samples. A sample outside all timers is at its
/// thread's root, and so is one whose node the run file does not hold yet. Threads that have no
/// timers are added to `threads` and to the run.
fn nodes_of_samples(
    file: &Recorded,
    process: Option<usize>,
    threads: &mut Vec<Division>,
    run: &mut Run,
) -> Vec<(usize, u32)> {
    let tid_of = |thread: usize| file.threads[thread].tid;
    let (mut nodes, mut thread_of) = (HashMap::new(), HashMap::new());
    for sampled in &file.samples {
        let find =
            |(index, thread): (usize, &Division)| Some((index, thread.node_at(sampled.place)?));
        let found =
            nodes.entry(sampled.place).or_insert_with(|| threads.iter().enumerate().find_map(find));
        thread_of.extend(found.map(|(thread, _)| (tid_of(sampled.thread), thread)));
    }

    // The threads without timers, each with its latest name and its CPU time, by their first sample.
    let latest: HashMap<_, _> = file.threads.iter().map(|thread| (thread.tid, thread)).collect();
    let (mut untimed, mut cpu_times, mut pids) = (Vec::new(), HashMap::new(), HashMap::new());
    for sampled in file.samples.iter().filter(|it| !thread_of.contains_key(&tid_of(it.thread))) {
        let (thread, known_pids) = (latest[&tid_of(sampled.thread)], pids.len());
        pids.entry(thread.pid).or_insert(known_pids);
        let time = cpu_times.entry(thread.tid).or_insert_with(|| {
            untimed.push(thread);
            0.0
        });
        *time +=
            if file.sources[sampled.source].name == CPU_TIME { sampled.weight as f64 } else { 0.0 };
    }
    untimed.sort_by_key(|thread| (pids[&thread.pid], thread.tid != thread.pid));
    for of_process in untimed.chunk_by(|a, b| a.pid == b.pid) {
        let process = process.unwrap_or_else(|| add_process(file, of_process[0].pid, run));
        let id = |run: &Run, thread: &Division| run.locations[thread.profile().location].id;
        let Process { node, context, .. } = run.processes[process];
        let ids = || threads.iter().map(|thread| id(run, thread));
        let main = LocationId { node, context, thread: 0 };
        let timed_main = ids().position(|id| id == main);
        let own = ids().filter(|id| (id.node, id.context) == (node, context));
        let mut last = own
            .map(|id| id.thread)
            .filter(|&it| it < runfile::layout::thread::FIRST_SERVICE)
            .max()
            .unwrap_or(0);
        for thread in of_process {
            let is_main = thread.tid == thread.pid;
            let index = timed_main.filter(|_| is_main).unwrap_or_else(|| {
                last = last.saturating_add((!is_main).into());
                let id = LocationId { thread: if is_main { 0 } else { last }, ..main };
                run.locations.push(Location {
                    id,
                    process,
                    name: thread.name.clone(),
                    ..Location::default()
                });
                threads.push(only_a_root(cpu_times[&thread.tid], run));
                threads.len() - 1
            });
            thread_of.insert(thread.tid, index);
        }
    }
    file.samples
        .iter()
        .map(|it| nodes[&it.place].unwrap_or_else(|| (thread_of[&tid_of(it.thread)], 0)))
        .collect()
}

/// Adds a process that has no timers, which is numbered after those of its node that have.
fn add_process(file: &Recorded, pid: u32, run: &mut Run) -> usize {
    let (start, last_seen) = (&file.start, file.ended);
    let of_node = run.processes.iter().filter(|process| process.node == start.node);
    let context = of_node.map(|process| process.context.saturating_add(1)).max().unwrap_or(0);
    let (node, host, started) = (start.node, start.host.clone(), start.started);
    run.processes.push(Process {
        node,
        context,
        host,
        pid,
        started,
        last_seen,
        ..Process::default()
    });
    run.processes.len() - 1
}

/// The profile of the run's last location, which spent `time` outside all timers.
fn only_a_root(time: f64, run: &mut Run) -> Division {
    let known = run.regions.iter().position(|region| region.name == ROOT_NAME);
    let region = known.map_or_else(|| run.intern_region(Region::named(ROOT_NAME)), |id| id as u32);
    let measures = Measure { inclusive: time, exclusive: time }.into();
    let totals = Totals { calls: 1, measures, ..Totals::default() };
    let profile = LocationProfile {
        location: run.locations.len() - 1,
        rows: vec![Row { region, totals: totals.clone(), partial: false }],
        tree: vec![TreeNode { region, totals, ..TreeNode::default() }],
        ..LocationProfile::default()
    };
    Division::new(profile, Vec::new())
}

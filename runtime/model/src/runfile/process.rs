//! Reads one process's run file into the model.

use std::collections::BTreeMap;
use std::time::SystemTime;

use super::blocks::{Block, each_block};
use super::definitions::{Definitions, Ids};
use super::layout::{
    FIRST_PRELOADED_CONTEXT, flag, halves, header, kind, measures, node, row, thread,
};
use super::time::TimeScale;
use super::{heap, io, latencies, latency_layout, paths, rows, sites, tree, waits};
use crate::division::Division;
use crate::sites::Stacks;
use crate::*;
use tau_system::host::{Identity, boot_id};

/// The metadata that is kept for every process, however many there are.
const OWN_KEYS: [&str; 3] = ["Executable", "Hostname", super::TRACE_FILE_KEY];

/// One process's run file, split into blocks.
pub struct ProcessFile<'a> {
    header: Block<'a>,
    /// The blocks that belong to no thread.
    definitions: Vec<Block<'a>>,
    heap: Option<Block<'a>>,
    /// The blocks of the other memory spaces.
    spaces: Vec<Block<'a>>,
    threads: BTreeMap<u32, Thread<'a>>,
    /// Where the blocks end, if that is before the length that the header promises.
    cut_at: Option<usize>,
    pub(super) state: ProcessState,
    /// The tick that open timers are counted up to.
    pub now: u64,
    /// How its ticks become nanoseconds.
    pub scale: TimeScale,
}

#[derive(Default)]
struct Thread<'a> {
    definition: Option<Block<'a>>,
    nodes: Vec<Block<'a>>,
    /// Its measures and quantity blocks.
    measures: Vec<Block<'a>>,
    rows: Vec<Block<'a>>,
    /// Its histograms of short calls, its slowest calls and their fields.
    latencies: Vec<Block<'a>>,
}

impl<'a> ProcessFile<'a> {
    /// Splits a run file into blocks, or says why it cannot be read at all.
    pub fn parse(bytes: &'a [u8]) -> std::result::Result<Self, String> {
        let header = Block::header(bytes)?;
        let mut definitions = Vec::new();
        let mut threads = BTreeMap::<u32, Thread>::new();
        let end = each_block(bytes, |block| {
            let owner = |word| halves(block.word(word)).0;
            match block.kind() {
                kind::NODE => threads.entry(owner(node::OWNER)).or_default().nodes.push(block),
                kind::MEASURES | kind::QUANTITY => {
                    threads.entry(owner(measures::OWNER)).or_default().measures.push(block);
                }
                kind::ROW => threads.entry(owner(row::OWNER)).or_default().rows.push(block),
                kind::HISTOGRAM | kind::SLOW_CALL | kind::FIELDS => {
                    threads.entry(owner(latency_layout::OWNER)).or_default().latencies.push(block);
                }
                kind::THREAD => {
                    let number = owner(thread::NUMBER_AND_FLAGS);
                    threads.entry(number).or_default().definition = Some(block);
                }
                _ => definitions.push(block),
            }
        });
        threads.retain(|_, thread| thread.definition.is_some() && !thread.nodes.is_empty());
        let [started, started_tick] =
            [header::STARTED, header::STARTED_TICK].map(|i| header.word(i));
        let scale = TimeScale::new(started, started_tick, header.float(header::TICK_NS));
        let cut_at = ((end as u64) < header.word(header::LENGTH)).then_some(end);
        let state = state_of(header);
        let heap = definitions.iter().copied().find(|block| block.kind() == kind::HEAP);
        let spaces = definitions.iter().copied().filter(|it| it.kind() == kind::SPACE).collect();
        let mut file =
            Self { header, definitions, heap, spaces, threads, cut_at, state, now: 0, scale };
        file.now = file.last_tick();
        Ok(file)
    }

    pub(crate) fn has(&self, bit: u64) -> bool {
        self.header.word(header::FLAGS) & bit != 0
    }

    /// The present time if the process is still running, and otherwise the time of its last record.
    fn last_tick(&self) -> u64 {
        let nodes = self.threads.values().map(|thread| tree::last_event(&thread.nodes, self.scale));
        let recorded = nodes.fold(self.header.word(header::LAST_SEEN), u64::max);
        match self.state {
            ProcessState::Running if self.has(flag::MAPPED) => {
                recorded.max(self.tick_at(SystemTime::now(), tau_system::cycles::fenced()))
            }
            _ => recorded.max(self.last_sign_of_life().unwrap_or(0)),
        }
    }

    /// When a process that has no final record was last known to be alive with these timers open.
    fn last_sign_of_life(&self) -> Option<u64> {
        let is_killed = self.state == ProcessState::Unfinished && self.has(flag::MAPPED);
        Some(self.header.word(header::ALIVE)).filter(|&tick| is_killed && tick != 0)
    }

    /// The reading of its clock at a moment that both clocks of this host give.
    pub(super) fn tick_at(&self, time: SystemTime, cycles: u64) -> u64 {
        if self.has(flag::CYCLES) {
            return cycles;
        }
        let now = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_nanos() as u64;
        let ticks = now.saturating_sub(self.scale.started) as f64 / self.scale.tick_ns;
        self.scale.started_tick.saturating_add(ticks as u64)
    }

    /// Leaves all times in the clock's own ticks, so that no rounding enters them.
    pub fn keep_ticks(&mut self) {
        self.scale = TimeScale::new(self.scale.started, self.scale.started_tick, 1.0);
    }

    /// How many innermost regions had to repeat for recursion to fold.
    pub fn fold_depth(&self) -> u32 {
        (self.header.word(header::FOLD_DEPTH) as u32).max(1)
    }

    /// Adds this process, its threads and what it defines to a run. `name` is the file's.
    pub fn define(&self, name: impl std::fmt::Display, definitions: &mut Definitions) -> Ids {
        let mut process = self.process();
        let mut ids = definitions.next_process(self.header.word(header::VERSION));
        let keeps_metadata = ids.process < PROCESSES_WITH_METADATA;
        for &block in &self.definitions {
            match block.kind() {
                kind::METADATA
                    if keeps_metadata || OWN_KEYS.iter().any(|key| block.starts_with(key)) =>
                {
                    let [key, value] = block.strings();
                    process.metadata.push((key, value));
                }
                _ => definitions.add(block, &mut ids),
            }
        }
        ids.site_metrics = definitions.site_metrics(self.header);
        ids.site_metrics.retain(|(_, index)| !ids.metrics.contains(index));
        if process.context >= super::layout::SHARED_CONTEXT {
            let before = definitions.run.processes.last().filter(|it| it.node == process.node);
            process.context = before.map_or(0, |it| it.context.saturating_add(1));
        }
        keep_latest_values(&mut process.metadata);
        process.hide_secrets();
        process.host = process.metadata("Hostname").unwrap_or_default().to_owned();

        let run = &mut definitions.run;
        self.report_losses(name, run);
        for (&metric, first) in
            ids.counters.iter().zip((measures::FIGURES..).step_by(measures::STRIDE))
        {
            let mut coverage = metrics::Coverage::default();
            let blocks = self.threads.values().flat_map(|thread| &thread.measures);
            let blocks = blocks.filter(|block| block.kind() == kind::MEASURES);
            blocks.for_each(|&block| coverage += tree::coverage(block, first));
            run.add_coverage(metric, coverage);
        }
        let ranks = halves(self.header.word(header::PID_AND_RANKS)).1;
        run.expected_nodes = run.expected_nodes.max((ranks > 0).then_some(ranks));
        let first = run.locations.len();
        let threads = self.threads.values().filter_map(|thread| thread.definition);
        run.locations.extend(threads.map(|block| location(block, &process, ids.process)));
        ids.locations = first..run.locations.len();
        run.processes.push(process);
        ids
    }

    fn process(&self) -> Process {
        let (node, context) = halves(self.header.word(header::PLACE));
        let cost_at = |first: usize| {
            let [inside, outside, throttled] =
                [0, 1, 2].map(|i| self.header.float(first + i) * self.scale.tick_ns);
            (inside > 0.0).then_some(ProbeCost { inside, outside, throttled })
        };
        let memory = ["Peak", "Shared", "Private"].into_iter().zip(header::MEMORY..);
        let memory = memory.filter(|&(_, i)| self.header.word(i) != 0);
        Process {
            node,
            context,
            host: String::new(),
            pid: halves(self.header.word(header::PID_AND_RANKS)).0,
            started: self.scale.started,
            last_seen: self.scale.instant(self.now),
            state: self.state,
            is_end_known: self.last_sign_of_life().is_some(),
            is_preloaded: context >= FIRST_PRELOADED_CONTEXT,
            probe_cost: cost_at(header::PROBE_COST),
            automatic_probe_cost: cost_at(header::AUTOMATIC_PROBE_COST),
            start_and_exit: self.scale.span(self.header.word(header::START_AND_EXIT)),
            taken_by_threads: self.header.word(header::TAKEN_BY_THREADS) as f64,
            metadata: memory
                .map(|(name, i)| (format!("{name} Memory (kB)"), self.header.word(i).to_string()))
                .collect(),
        }
    }

    fn report_losses(&self, name: impl std::fmt::Display, run: &mut Run) {
        if let Some(offset) = self.cut_at {
            let text = format!("{name}: cut or damaged at byte {offset}; the rest is left out");
            run.report(Problem::new(ProblemKind::Damaged, text));
        }
        for (text, count) in losses(|index| self.header.word(index)) {
            run.report(Problem { kind: ProblemKind::Lost, text: text.to_owned(), count });
        }
    }

    /// The profile of each thread, after [`define`](Self::define) gave `ids`.
    pub fn profiles(&self, ids: &Ids, run: &mut Run) -> Vec<LocationProfile> {
        self.divisions(ids, run).into_iter().map(|division| division.finish(run)).collect()
    }

    /// The same without the call trees, which TAU's text files do not hold.
    pub fn flat_profiles(&self, ids: &Ids, run: &mut Run) -> Vec<LocationProfile> {
        let profile = |(thread, location)| {
            let profile = self.read(thread, location, ids, run, false).finish(run);
            let (tree, waits, sites, allocations, io, blocked) = Default::default();
            LocationProfile { tree, waits, sites, allocations, io, blocked, ..profile }
        };
        self.threads.values().zip(ids.locations.clone()).map(profile).collect()
    }

    /// Each thread's profile with all its time still in the timed calls, for a caller that has
    /// samples to divide it by.
    pub fn divisions(&self, ids: &Ids, run: &mut Run) -> Vec<Division> {
        let read = |(thread, location)| self.read(thread, location, ids, run, true);
        self.threads.values().zip(ids.locations.clone()).map(read).collect()
    }

    /// The native stacks that its sites refer to.
    pub fn stacks(&self) -> Stacks {
        sites::stacks(
            &self.definitions,
            self.threads.values().map(|it| (&it.nodes[..], &it.rows[..])),
            self.header.word(header::BOOT),
        )
    }

    /// The tick up to which a thread's open calls count. An idle OpenMP worker has yet to close its last region.
    fn now_of(&self, thread: &Thread) -> u64 {
        use super::layout::row;
        let own = thread.rows.iter().find(|it| halves(it.word(row::OWNER)).1 == row::WORKER);
        let ended = own.map(|it| it.word(row::FIGURES + row::worker::ENDED));
        let is_open = |&ended: &u64| ended > tree::last_event(&thread.nodes, self.scale);
        ended.filter(is_open).map_or(self.now, |ended| ended.min(self.now))
    }

    fn read(
        &self,
        thread: &Thread,
        location: usize,
        ids: &Ids,
        run: &mut Run,
        wants_tree: bool,
    ) -> Division {
        let partial = self.state != ProcessState::Finished;
        let path_depth = self.has(flag::CALL_PATHS).then(|| self.fold_depth());
        let mut tree = tree::Tree::read(&thread.nodes, ids, self.scale, self.now_of(thread));
        tree.add_metrics(&thread.measures, ids);
        let looks: Vec<_> =
            thread.rows.iter().filter_map(|&block| rows::looks(block, self.scale, &tree)).collect();
        let has_counted_calls = thread.nodes.iter().any(|block| block.word(node::UNTIMED) > 0);
        let with_tree = wants_tree || has_counted_calls || !looks.is_empty();
        let mut profile = tree.profile(partial, with_tree);
        profile.location = location;
        if self.now_of(thread) != self.now {
            profile.stack.clear();
        }
        profile.paths = paths::rows(&tree, run, path_depth);
        rows::read(&thread.rows, ids, self.scale, &mut profile);
        if wants_tree {
            let blocks = thread.rows.iter().chain(&thread.latencies).chain(&thread.nodes);
            profile.latencies = latencies::read(blocks, ids, self.scale, &profile);
        }
        if with_tree {
            profile.sites = sites::of_calls(&tree, ids);
            waits::Reader { ids, scale: self.scale, tree: &tree, run }
                .read(&thread.rows, &mut profile);
            io::read_rows(&thread.rows, &ids.files, (self.scale, self.now), &tree, &mut profile);
            let whole = self.heap;
            heap::read_rows(&thread.rows, (whole, None), self.scale, &tree, &mut profile);
            profile.heap = whole
                .filter(|_| location == ids.locations.start)
                .map(|it| heap::whole(it, self.scale));
            for &block in &self.spaces {
                let name = halves(block.word(super::layout::heap::FLAGS)).1;
                let Some(name) = ids.value(name.into()) else { continue };
                heap::read_rows(
                    &thread.rows,
                    (Some(block), Some(name)),
                    self.scale,
                    &tree,
                    &mut profile,
                );
                let is_first = location == ids.locations.start;
                profile.spaces.extend(is_first.then(|| (name, heap::whole(block, self.scale))));
            }
            for &block in &thread.rows {
                rows::add_long_call(block, self.scale, &tree, &mut profile.tree);
            }
        }
        let is_version_1 = ids.version == 1;
        for row in profile.rows.iter().filter(|row| is_version_1 && row.totals.untimed_calls > 0) {
            run.region_mut(row.region).throttled = true;
        }
        let mut division = Division::new(profile, looks);
        (division.counters, division.path_depth) = (ids.counters.clone(), path_depth);
        division.site_metrics.clone_from(&ids.site_metrics);
        division.quantities = ids.quantities().map(|index| index as usize).collect();
        division.places = tree.nodes.iter().map(tree::Node::place).collect();
        division.is_left_as_recorded = is_version_1;
        division
    }
}

/// What a header says was not recorded, and how often. `word` reads one of its words.
pub fn losses(word: impl Fn(usize) -> u64) -> impl Iterator<Item = (&'static str, u64)> {
    let texts = [
        (
            header::OUT_OF_MEMORY,
            "memory ran out, so some timers, calls or events were not recorded",
        ),
        (
            header::MISSED,
            "a call or event was left out: its signal handler interrupted a probe, or memory ran out",
        ),
    ];
    texts.into_iter().map(move |(index, text)| (text, word(index))).filter(|loss| loss.1 > 0)
}

fn state_of(header: Block) -> ProcessState {
    let alive = || {
        let identity = Identity::of(halves(header.word(header::PID_AND_RANKS)).0);
        identity.is_some_and(|identity| identity.born == header.word(header::BORN))
    };
    if header.word(header::FLAGS) & flag::FINISHED != 0 {
        ProcessState::Finished
    } else if header.word(header::BOOT) == boot_id() && alive() {
        ProcessState::Running
    } else {
        ProcessState::Unfinished
    }
}

fn location(block: Block, process: &Process, index: usize) -> Location {
    let (number, flags) = halves(block.word(thread::NUMBER_AND_FLAGS));
    let [mut name, affinity] = block.strings();
    if flags & thread::SHARED != 0 {
        name.push_str(" and others");
    }
    Location {
        id: LocationId { node: process.node, context: process.context, thread: number },
        process: index,
        name,
        is_track: flags & thread::TRACK != 0,
        affinity,
    }
}

/// Sorts metadata by key, and keeps the last value of each.
fn keep_latest_values(metadata: &mut Vec<(String, String)>) {
    metadata.reverse();
    metadata.sort_by(|a, b| a.0.cmp(&b.0));
    metadata.dedup_by(|later, earlier| later.0 == earlier.0);
}

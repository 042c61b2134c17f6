//! `tau memory`: who allocates, and who holds the heap.

mod figures;

use std::collections::BTreeMap;

use serde::Serialize;
use tau_model::call_tree::preorder;
use tau_model::heap::{Allocations, Heap, NOT_SEEN_KEY};
use tau_model::sites::SiteMetric;
use tau_model::{CallTree, LocationProfile, ProcessState, ProfileReader, RegionId, Run, ValueId};

pub use figures::{Figures, Order, Trend};

use crate::scope::accumulate;
use crate::{Error, Named, Partial, Result, Scope, keep_top, metrics, rank_by, share};

/// Only this many processes are listed, since each has a history.
const MAX_PROCESSES: usize = 1024;

/// What to list.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The ranks and threads that count, and the timer inside which they have allocated.
    pub scope: Scope,
    /// The order of the rows. By default it is the peak, and for an interval the growth.
    pub order: Option<Order>,
    /// Whether each line of a function has a row.
    pub by_line: bool,
    /// If the call tree is wanted, the share below which its paths are left out.
    pub tree: Option<f64>,
    /// The most rows.
    pub top: Option<usize>,
}

/// The answer. Sizes are in bytes, and times in nanoseconds.
#[derive(Clone, Debug, Serialize)]
pub struct Memory {
    /// The run's id.
    pub run: String,
    /// What the run lacks, if anything.
    pub partial: Option<Partial>,
    /// Whether every allocation was recorded.
    pub exact: bool,
    /// Whether the run is an interval of a longer one.
    pub interval: bool,
    /// What the rows are ordered by.
    pub order: Order,
    /// The sum over all functions. Each process adds what it held at its own peak.
    pub total: Figures,
    /// The functions or lines that allocate. What a dependency or the standard library allocates counts for
    /// the program's own function that called it.
    pub functions: Vec<Function>,
    /// How many more there are.
    pub omitted: usize,
    /// The call paths, each before those below it, if they were asked for.
    pub tree: Vec<Path>,
    /// The processes, by falling peak.
    pub processes: Vec<Process>,
    /// How many there are, with those that are not listed.
    pub process_count: usize,
    /// Why the heap of some process is not recorded.
    pub not_seen: Option<String>,
    /// The name of the memory space that this is about, unless that is the heap.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub space: Option<String>,
    /// The same answer for each other space, such as a GPU's memory.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub spaces: Vec<Memory>,
}

/// One row.
#[derive(Clone, Debug, Serialize)]
pub struct Function {
    /// The function. Its place is the line that allocates the most, where that is known.
    #[serde(flatten)]
    pub function: Named,
    /// What it allocated.
    #[serde(flatten)]
    pub figures: Figures,
    /// How its memory behaves, if that stands out.
    pub trend: Option<Trend>,
    /// The line that allocates most often, or 0.
    #[serde(skip)]
    pub busiest_line: u32,
}

/// One node of the call tree.
#[derive(Clone, Debug, Serialize)]
pub struct Path {
    /// The innermost function.
    #[serde(flatten)]
    pub function: Named,
    /// The number of nodes above it.
    pub depth: usize,
    /// What it and all below it allocated.
    #[serde(flatten)]
    pub figures: Figures,
}

/// One process's heap as a whole.
#[derive(Clone, Debug, Serialize)]
pub struct Process {
    /// Its rank.
    pub node: u32,
    /// Its number within the rank.
    pub context: u32,
    /// The file name of its executable.
    pub program: String,
    /// Whether it has died without a final record.
    pub killed: bool,
    /// The most that its heap held.
    pub peak: u64,
    /// When that was, from the start of its history.
    pub peak_at: f64,
    /// What it held at the end.
    pub at_end: u64,
    /// Its largest resident size, or 0 if that is unknown.
    pub peak_resident: u64,
    /// The length of a step of its history.
    pub step: f64,
    /// For each step, the largest size of the heap and the largest resident size.
    pub history: Vec<[u64; 2]>,
}

/// Builds a [`Memory`], one location at a time.
#[derive(Default)]
pub struct Holders {
    options: Options,
    /// The figures of each function and line, or line 0.
    lines: BTreeMap<(RegionId, u32), Figures>,
    tree: CallTree<RegionId, Figures>,
    processes: Vec<Process>,
    process_count: usize,
    is_sampled: bool,
    /// The bytes and blocks that `tau::Allocator` has counted.
    counted: [f64; 2],
    /// The space that this is about, unless that is the heap.
    space: Option<ValueId>,
    spaces: BTreeMap<ValueId, Holders>,
}

/// Analyses all remaining profiles of `reader`.
pub fn memory(reader: &mut dyn ProfileReader, options: &Options) -> Result<Memory> {
    accumulate(reader, |_| Ok(Holders::new(options.clone())), Holders::add)?.finish(reader.run())
}

impl Holders {
    /// It has no location yet.
    pub fn new(options: Options) -> Self {
        Self { options, ..Self::default() }
    }

    /// Adds a location, if it is in scope.
    pub fn add(&mut self, run: &Run, profile: &LocationProfile) {
        self.add_space(run, profile, profile.heap.as_ref(), &profile.allocations);
        for &(name, _) in &profile.spaces {
            let (options, space) = (self.options.clone(), Some(name));
            self.spaces.entry(name).or_insert_with(|| Self { options, space, ..Self::default() });
        }
        for (name, holders) in &mut self.spaces {
            let whole = profile.spaces.iter().find(|it| it.0 == *name).map(|it| &it.1);
            let own = profile.space_allocations.iter().filter(|it| it.0 == *name);
            holders.add_space(run, profile, whole, &Vec::from_iter(own.map(|it| it.1)));
        }
    }

    fn add_space(
        &mut self,
        run: &Run,
        profile: &LocationProfile,
        whole: Option<&Heap>,
        all: &[Allocations],
    ) {
        let (location, process) =
            (&run.locations[profile.location], run.process_of(profile.location));
        let scope = &self.options.scope;
        let is_of_rank = scope.nodes.as_ref().is_none_or(|nodes| nodes.contains(process.node));
        if let Some(heap) = whole.filter(|_| is_of_rank) {
            let kilobytes =
                process.metadata("Peak Memory (kB)").and_then(|it| it.parse::<u64>().ok());
            let resident =
                heap.history.iter().map(|sizes| sizes[1]).chain(kilobytes.map(|it| it << 10));
            let path = process.metadata("Executable").unwrap_or_default();
            self.processes.push(Process {
                node: process.node,
                context: process.context,
                program: path.rsplit(['/', '\\']).next().unwrap_or_default().to_owned(),
                killed: process.state == ProcessState::Unfinished,
                peak: heap.peak,
                peak_at: heap.peak_at.saturating_sub(heap.began) as f64,
                at_end: heap.at_end,
                peak_resident: resident.max().filter(|_| self.space.is_none()).unwrap_or(0),
                step: heap.step,
                history: heap.history.clone(),
            });
            self.process_count += 1;
            self.is_sampled |= !heap.is_exact;
            if self.processes.len() == 2 * MAX_PROCESSES {
                keep_largest(&mut self.processes);
            }
        }
        if !scope.admits(location) || all.is_empty() {
            return;
        }
        let is_in_phase = |node: u32| {
            let mut path =
                tau_model::call_tree::ancestry(&profile.tree, &profile.tree[node as usize]);
            scope
                .phase
                .as_ref()
                .is_none_or(|phase| path.any(|it| phase.names_region(run.region(it.region))))
        };
        let nodes =
            self.options.tree.map(|_| self.tree.merge(&profile.tree, |node| Some(node.region)));
        for allocations in all {
            let site = &profile.sites[allocations.site];
            if is_in_phase(site.caller) {
                let (figures, caller) =
                    (Figures::of(allocations, process), site.own_caller(&profile.tree, run));
                let line = site.line_in(caller, run).map_or(0, |(_, line)| line);
                *self.lines.entry((caller, line)).or_default() += figures;
                nodes.iter().for_each(|nodes| {
                    self.tree[nodes[site.caller as usize] as usize].totals += figures
                });
            }
        }
        for (sum, metric) in
            self.counted.iter_mut().zip([SiteMetric::ALLOCATED_BYTES, SiteMetric::ALLOCATIONS])
        {
            let index =
                metrics::position(run.metrics.iter().map(|it| it.name.as_str()), metric.name);
            if let Some(index) = index.filter(|it| {
                !run.site_metrics.contains(it) && scope.phase.is_none() && self.space.is_none()
            }) {
                *sum += profile
                    .rows
                    .iter()
                    .map(|row| row.totals.measures[index].exclusive)
                    .sum::<f64>();
            }
        }
    }

    /// Fails if the run has no record of a heap.
    pub fn finish(mut self, run: &Run) -> Result<Memory> {
        let not_seen = run.processes.iter().find_map(|process| process.metadata(NOT_SEEN_KEY));
        let not_seen = not_seen.filter(|_| self.lines.is_empty() || run.processes.len() > 1);
        let not_seen = not_seen.filter(|_| self.space.is_none());
        let spaces = std::mem::take(&mut self.spaces).into_values();
        let spaces = Vec::from_iter(spaces.filter_map(|space| space.finish(run).ok()));
        if self.processes.is_empty() && self.lines.is_empty() && spaces.is_empty() {
            let how = "record it with `tau run`, with the group `memory` or with all groups";
            return Err(Error(format!("the heap was not recorded: {}", not_seen.unwrap_or(how))));
        }
        let mut total = Figures::default();
        self.lines.values().for_each(|&figures| total += figures);
        if self.counted[1] > 0.0 {
            (total.allocated_bytes, total.allocations) =
                (self.counted[0] as u64, self.counted[1] as u64);
        }
        let interval = total.start_bytes > 0;
        let order =
            self.options.order.unwrap_or(if interval { Order::Growth } else { Order::Peak });
        let mut functions = self.functions(run, order, &total);
        keep_largest(&mut self.processes);
        Ok(Memory {
            run: run.id.clone(),
            partial: Partial::of(run),
            exact: !self.is_sampled,
            interval,
            order,
            omitted: keep_top(&mut functions, self.options.top),
            functions,
            tree: self.paths(run, order, &total),
            total,
            processes: self.processes,
            process_count: self.process_count,
            not_seen: not_seen.map(str::to_owned),
            space: self.space.map(|name| run.value_names[name as usize].clone()),
            spaces,
        })
    }

    fn functions(&self, run: &Run, order: Order, total: &Figures) -> Vec<Function> {
        // For each row, its figures, those of its largest line, and the most allocations of a line.
        let mut rows = BTreeMap::<_, (Named, Figures, Figures, (u64, u32))>::new();
        for (&(region, line), &figures) in &self.lines {
            let region = run.region(region);
            let key = (&region.function, &region.file, if self.options.by_line { line } else { 0 });
            let (named, sum, largest, busiest) = rows.entry(key).or_insert_with(|| {
                (Named::of_function(region), Figures::default(), Figures::default(), (0, 0))
            });
            *sum += figures;
            *busiest = (figures.allocations, line).max(*busiest);
            if line > 0 && order.keys(&figures) > order.keys(largest) {
                (named.line, *largest) = (line, figures);
            }
        }
        let row = |(function, figures, _, (_, busiest_line)): (_, Figures, _, _)| Function {
            function,
            busiest_line,
            trend: figures.trend(total),
            figures,
        };
        let mut rows: Vec<_> = rows.into_values().map(row).collect();
        rows.sort_by_key(|row| std::cmp::Reverse(order.keys(&row.figures)));
        rows
    }

    fn paths(&mut self, run: &Run, order: Order, total: &Figures) -> Vec<Path> {
        let tree = &mut self.tree;
        for node in (0..tree.len()).rev() {
            let figures = tree[node].totals;
            tree[node].parent.inspect(|&parent| tree[parent as usize].totals += figures);
        }
        let size = |figures: &Figures| order.keys(figures).0.unsigned_abs() as f64;
        let is_shown = |figures: &Figures| {
            figures.allocations + figures.end_blocks > 0
                && share(size(figures), size(total)) >= self.options.tree.unwrap_or(0.0)
        };
        let mut shown =
            Vec::from_iter((0..tree.len()).filter(|&node| is_shown(&tree[node].totals)));
        rank_by(&mut shown, |&node| size(&tree[node].totals));
        let path = |(node, depth): (usize, usize)| Path {
            function: Named::of_function(run.region(tree[node].region)),
            depth,
            figures: tree[node].totals,
        };
        preorder(tree, shown.into_iter()).into_iter().map(path).collect()
    }
}

fn keep_largest(processes: &mut Vec<Process>) {
    rank_by(processes, |process| process.peak as f64);
    processes.truncate(MAX_PROCESSES);
}

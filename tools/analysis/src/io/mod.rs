//! `tau io`: which files, functions and ranks do the reading and writing, and what is wrong with it.

mod faults;
mod figures;
mod unseen;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::Serialize;
use tau_model::call_tree::ancestry;
use tau_model::io::{self, FileKind, IoInterface, IoOperation, SIZE_BINS};
use tau_model::sites::SiteMetric;
use tau_model::{LocationProfile, ProfileReader, RegionId, Run};

pub use faults::{Fault, FaultKind};
pub use figures::{Calls, Figures, Order};
pub use unseen::NotSeen;

use crate::scope::accumulate;
use crate::{Error, Named, Partial, Pattern, Result, Scope, keep_top, rank_by};

/// The row of the descriptors whose kind the runtime never had a reason to ask for.
const UNUSED: &str = "[unused descriptors]";

/// What to list.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The ranks and threads that count, and the timer inside which they have made the calls.
    pub scope: Scope,
    /// Only the files in whose names this occurs.
    pub file: Option<Pattern>,
    /// The order of the rows.
    pub order: Order,
    /// Whether each line of a function has a row.
    pub by_line: bool,
    /// The most rows of each list.
    pub top: Option<usize>,
}

/// The answer. Sizes are in bytes, and times in nanoseconds.
#[derive(Clone, Debug, Serialize)]
pub struct Io {
    /// The run's id.
    pub run: String,
    /// What the run lacks, if anything.
    pub partial: Option<Partial>,
    /// The length of its longest process.
    pub wall: f64,
    /// What the rows are ordered by.
    pub order: Order,
    /// The smallest size in each bin of the histograms.
    pub size_bins: [u64; SIZE_BINS.len()],
    /// The sums over files and devices.
    pub on_files: Figures,
    /// The sums over sockets, pipes, terminals and other streams.
    pub on_streams: Figures,
    /// The sums over descriptors that were closed without having been used, or were not open.
    pub on_unused: Figures,
    /// The usual faults, the most costly first.
    pub faults: Vec<Fault>,
    /// The files, and the kinds of socket and pipe. One that is used through several interfaces has a row for each.
    pub files: Vec<File>,
    /// How many more there are.
    pub omitted_files: usize,
    /// The functions or lines that make the calls. What a dependency or the standard library does counts for the
    /// program's own function that called it.
    pub functions: Vec<Function>,
    /// How many more there are.
    pub omitted_functions: usize,
    /// Each rank's calls on files and devices.
    pub ranks: Vec<Rank>,
    /// How many more there are.
    pub omitted_ranks: usize,
    /// The I/O that is known to be missing from these figures.
    pub not_seen: NotSeen,
}

/// The calls on one file, or on several that are counted together.
#[derive(Clone, Debug, Serialize)]
pub struct File {
    /// Its path, or a description such as `TCP socket`.
    pub name: String,
    /// What it is.
    pub kind: &'static str,
    /// How it was used. Only MPI-IO is told apart from `posix` here.
    pub interface: &'static str,
    /// The ranks that used it, as `0-3,8`.
    pub nodes: String,
    /// The function that comes first in the order of the rows, among those that used it.
    pub function: Named,
    /// The calls.
    #[serde(flatten)]
    pub figures: Figures,
}

/// The calls of one function or line.
#[derive(Clone, Debug, Serialize)]
pub struct Function {
    /// The function. Its place is the line that comes first in the order of the rows, where that is known.
    #[serde(flatten)]
    pub function: Named,
    /// The file that comes first among those that it used.
    pub uses: String,
    /// The calls.
    #[serde(flatten)]
    pub figures: Figures,
}

/// The calls of one rank.
#[derive(Clone, Debug, Serialize)]
pub struct Rank {
    /// The rank.
    pub node: u32,
    /// The calls.
    #[serde(flatten)]
    pub figures: Figures,
}

/// What tells some calls from all others.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    file: Arc<io::File>,
    caller: RegionId,
    /// The line in the caller, or 0.
    line: u32,
    operation: IoOperation,
    interface: IoInterface,
}

impl Key {
    fn place(&self, run: &Run) -> Named {
        let named = Named::of_function(run.region(self.caller));
        Named { line: if self.line > 0 { self.line } else { named.line }, ..named }
    }

    fn add_to(&self, figures: &mut Figures, calls: Calls) {
        figures.add(self.operation, self.file.kind.is_stream(), calls);
    }
}

/// Streams are a way to make the same system calls, so they get no rows of their own.
fn shown(interface: IoInterface) -> IoInterface {
    if interface == IoInterface::Stdio { IoInterface::Posix } else { interface }
}

/// Builds an [`Io`], one location at a time.
#[derive(Default)]
pub struct Users {
    options: Options,
    calls: BTreeMap<Key, Calls>,
    ranks_of_file: BTreeMap<(Arc<io::File>, IoInterface), BTreeSet<u32>>,
    ranks: BTreeMap<u32, Figures>,
    /// For the bytes that are read and written on files: each rank's largest source, with its bytes.
    largest: BTreeMap<(u32, IoOperation), (u64, Key)>,
    seen: unseen::Seen,
}

/// Whether a run has been recorded with its I/O.
pub fn is_recorded(run: &Run) -> bool {
    run.metrics.iter().any(|metric| metric.name == SiteMetric::IO_CALLS.name)
}

/// Analyses all remaining profiles of `reader`.
pub fn io(reader: &mut dyn ProfileReader, options: &Options) -> Result<Io> {
    accumulate(reader, |_| Ok(Users::new(options.clone())), Users::add)?.finish(reader.run())
}

impl Users {
    /// It has no location yet.
    pub fn new(options: Options) -> Self {
        Self { options, ..Self::default() }
    }

    /// Adds a location, if it is in scope.
    pub fn add(&mut self, run: &Run, profile: &LocationProfile) {
        let (location, Options { scope, file: wanted, .. }) =
            (&run.locations[profile.location], &self.options);
        self.seen.add(location.process, profile);
        if !scope.admits(location) {
            return;
        }
        let (node, tree) = (location.id.node, &profile.tree);
        let rank = self.ranks.entry(node).or_default();
        for it in &profile.io {
            let site = &profile.sites[it.site];
            let mut path = ancestry(tree, &tree[site.caller as usize]);
            let is_in = |phase: &Pattern| path.any(|it| phase.names_region(run.region(it.region)));
            if !scope.phase.as_ref().is_none_or(is_in)
                || wanted.as_ref().is_some_and(|wanted| !wanted.occurs_in(&it.file.name))
                || (it.figures.calls == 0 && it.figures.time == 0.0)
            {
                continue;
            }
            let caller = site.own_caller(tree, run);
            let line = site.line_in(caller, run).map_or(0, |(_, line)| line);
            let (operation, interface, calls) = (it.operation, it.interface, it.figures.into());
            let key = Key { file: it.file.clone(), caller, line, operation, interface };
            if !it.file.kind.is_stream() {
                key.add_to(rank, calls);
            }
            if it.file.kind == FileKind::File {
                let largest = self.largest.entry((node, operation)).or_insert((0, key.clone()));
                if calls.bytes > largest.0 {
                    *largest = (calls.bytes, key.clone());
                }
            }
            self.ranks_of_file.entry((it.file.clone(), shown(interface))).or_default().insert(node);
            *self.calls.entry(key).or_default() += calls;
        }
    }

    /// Fails if the run has no record of I/O.
    pub fn finish(self, run: &Run) -> Result<Io> {
        let not_seen = self.seen.finish(run);
        if self.calls.is_empty() && (not_seen.reason.is_some() || !is_recorded(run)) {
            let how = "record it with `tau run`, with the group `io` or with all groups";
            let why = not_seen.reason.as_deref().unwrap_or(how);
            return Err(Error(format!("I/O was not recorded: {why}")));
        }
        let Options { order, top, .. } = self.options;
        let (wall, mut totals) = (crate::summary::span_of_processes(run), [Figures::default(); 3]);
        for (key, &calls) in &self.calls {
            let is_unused = key.file.kind == FileKind::Other && key.file.name == UNUSED;
            let index = if is_unused { 2 } else { usize::from(key.file.kind.is_stream()) };
            key.add_to(&mut totals[index], calls);
        }
        let (mut files, mut functions) = (self.files(run), self.functions(run));
        let rank = |(&node, &figures)| Rank { node, figures };
        let mut ranks = Vec::from_iter(self.ranks.iter().map(rank));
        rank_by(&mut ranks, |rank| order.key(&rank.figures));
        Ok(Io {
            run: run.id.clone(),
            partial: Partial::of(run),
            wall,
            order,
            size_bins: SIZE_BINS,
            on_files: totals[0],
            on_streams: totals[1],
            on_unused: totals[2],
            faults: faults::find(&self, run, wall),
            omitted_files: keep_top(&mut files, top),
            files,
            omitted_functions: keep_top(&mut functions, top),
            functions,
            omitted_ranks: keep_top(&mut ranks, top),
            ranks,
            not_seen,
        })
    }

    /// Sums the calls by `row_of`, in the order of the rows. Each row has a key of its largest part, as `part_of`
    /// divides it.
    fn rows<'a, R: Ord, P: Ord>(
        &'a self,
        row_of: impl Fn(&'a Key) -> R,
        part_of: impl Fn(&'a Key) -> P,
    ) -> Vec<(Figures, &'a Key)> {
        let size = |figures: &Figures| (self.options.order.key(figures), figures.input_time);
        let mut groups = BTreeMap::<R, Vec<(&Key, Calls)>>::new();
        self.calls
            .iter()
            .for_each(|(key, &calls)| groups.entry(row_of(key)).or_default().push((key, calls)));
        let row = |group: Vec<(&'a Key, Calls)>| {
            let (mut whole, mut parts) = (Figures::default(), BTreeMap::new());
            for (key, calls) in group {
                key.add_to(&mut whole, calls);
                key.add_to(
                    &mut parts.entry(part_of(key)).or_insert((Figures::default(), key)).0,
                    calls,
                );
            }
            let largest =
                parts.into_values().reduce(|a, b| if size(&b.0) > size(&a.0) { b } else { a });
            largest.map(|(_, key)| (whole, key))
        };
        let mut rows = Vec::from_iter(groups.into_values().filter_map(row));
        rank_by(&mut rows, |row| size(&row.0).1);
        rank_by(&mut rows, |row| size(&row.0).0);
        rows
    }

    fn files(&self, run: &Run) -> Vec<File> {
        let rows = self.rows(|key| (&key.file, shown(key.interface)), |key| (key.caller, key.line));
        let file = |(figures, key): (Figures, &Key)| {
            let nodes = &self.ranks_of_file[&(key.file.clone(), shown(key.interface))];
            File {
                name: key.file.name.clone(),
                kind: key.file.kind.name(),
                interface: shown(key.interface).name(),
                nodes: tau_text::ranges(nodes.iter().copied()).to_string(),
                function: key.place(run),
                figures,
            }
        };
        rows.into_iter().map(file).collect()
    }

    fn functions(&self, run: &Run) -> Vec<Function> {
        let row_of = |key: &Key| {
            let region = run.region(key.caller);
            (&region.function, &region.file, if self.options.by_line { key.line } else { 0 })
        };
        let (lines, files) =
            (self.rows(row_of, |key| key.line), self.rows(row_of, |key| &key.file));
        let function = |((figures, line), (_, file)): ((Figures, &Key), (Figures, &Key))| {
            Function { function: line.place(run), uses: file.file.name.clone(), figures }
        };
        lines.into_iter().zip(files).map(function).collect()
    }
}

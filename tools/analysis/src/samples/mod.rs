//! Where the samples fell: the lines that make up each timer's exclusive time.

mod tree;

use std::collections::BTreeMap;

use serde::Serialize;
use tau_model::division::OVERHEAD;
use tau_model::samples::file::Rate;
use tau_model::samples::{Frame, FrameKind, Samples, Stack};

pub use tree::{Node, tree};

use crate::{Error, Pattern, Result, keep_top, rank_by};
use tau_text::Ranges;

/// Which samples count, and how they are given.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Only the source of this name.
    pub source: Option<String>,
    /// Only what ran inside this timer.
    pub timer: Option<Pattern>,
    /// Only these ranks.
    pub nodes: Option<Ranges>,
    /// Only these threads of each process.
    pub threads: Option<Ranges>,
    /// What the rows are.
    pub form: Form,
    /// The most rows of each source.
    pub top: Option<usize>,
}

/// What the rows are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Form {
    /// The lines under each timer.
    #[default]
    Lines,
    /// The functions under each timer.
    Functions,
    /// The paths of timers and frames.
    Tree,
}

/// The answer. All its figures are estimates.
#[derive(Debug, Serialize)]
pub struct Answer {
    /// The run's id.
    pub run: String,
    /// The samples that the whole run lost.
    pub lost: u64,
    /// What was sampled.
    pub sources: Vec<Source>,
}

/// Some samples, and what they stand for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Amount {
    /// Their number.
    pub samples: u64,
    /// How much of the source, in its unit.
    pub estimate: f64,
}

/// The samples of one source.
#[derive(Debug, Serialize)]
pub struct Source {
    /// Its name.
    pub name: String,
    /// What its estimates are in.
    #[serde(serialize_with = "crate::metrics::unit_name")]
    pub unit: tau_model::Unit,
    /// Samples a second, if it was sampled so.
    pub frequency: Option<u64>,
    /// Otherwise, how much of it each sample stands for.
    pub period: Option<u64>,
    /// Whether it was sampled in kernel mode too.
    pub kernel: bool,
    /// All samples that the options select.
    #[serde(flatten)]
    pub amount: Amount,
    /// The innermost timers, the largest first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timers: Option<Vec<Timer>>,
    /// The tree in depth-first order, if that was asked for instead of `timers`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tree: Option<Vec<Node>>,
    /// How many rows are left out.
    pub omitted: usize,
}

/// The samples that were taken while a timer was the innermost.
#[derive(Debug, Serialize)]
pub struct Timer {
    /// Its name.
    pub name: String,
    /// Its source file, or empty.
    pub file: String,
    /// Its line, or 0.
    pub line: u32,
    /// All of them.
    #[serde(flatten)]
    pub amount: Amount,
    /// Where they fell, the largest first.
    pub rows: Vec<Row>,
}

/// A line or a function of the program's own.
#[derive(Debug, Serialize)]
pub struct Row {
    /// The function.
    pub name: String,
    /// Its source file, or empty.
    pub file: String,
    /// The line, or 0.
    pub line: u32,
    /// The function of a system library that was running on its behalf, if any.
    pub inside: Option<String>,
    /// Whether the kernel was running on its behalf.
    pub kernel: bool,
    /// Its samples.
    #[serde(flatten)]
    pub amount: Amount,
}

impl Amount {
    fn add(&mut self, stack: &Stack) {
        self.samples = self.samples.saturating_add(stack.count);
        self.estimate += stack.estimate;
    }
}

/// Sums up a run's samples.
pub fn answer(samples: &Samples, options: &Options) -> Result<Answer> {
    let run = &samples.run;
    let in_timer = |path: &Vec<_>| {
        options
            .timer
            .as_ref()
            .is_none_or(|timer| path.iter().any(|&id| timer.names_region(run.region(id))))
    };
    let paths: Vec<bool> = samples.paths.iter().map(in_timer).collect();
    if let Some(timer) = options.timer.as_ref().filter(|_| !paths.contains(&true)) {
        let hint = timer.hint_in(run);
        return Err(Error(format!("no sample was taken inside a timer named {timer}{hint}")));
    }
    let counts = |stack: &&Stack| {
        let id = run.locations[stack.location].id;
        let is_among =
            |ranges: &Option<Ranges>, n| ranges.as_ref().is_none_or(|ranges| ranges.contains(n));
        paths[stack.path]
            && is_among(&options.nodes, id.node)
            && is_among(&options.threads, id.thread)
    };
    let mut sources = Vec::new();
    for index in chosen(samples, options.source.as_deref())? {
        let stacks: Vec<_> =
            samples.stacks.iter().filter(|stack| stack.source == index).filter(counts).collect();
        sources.push(source(samples, index, &stacks, options));
    }
    Ok(Answer { run: run.id.clone(), lost: samples.lost, sources })
}

fn chosen(samples: &Samples, wanted: Option<&str>) -> Result<Vec<usize>> {
    let names: Vec<_> = samples.sources.iter().map(|source| source.name.as_str()).collect();
    let Some(wanted) = wanted else { return Ok((0..names.len()).collect()) };
    let found = names.iter().position(|name| name.eq_ignore_ascii_case(wanted));
    let missing = || Error(format!("{wanted:?} was not sampled, only {}", names.join(", ")));
    Ok(vec![found.ok_or_else(missing)?])
}

fn source(samples: &Samples, index: usize, stacks: &[&Stack], options: &Options) -> Source {
    let (of, mut amount) = (&samples.sources[index], Amount::default());
    stacks.iter().for_each(|stack| amount.add(stack));
    let (frequency, period) = match of.rate {
        Rate::Frequency(frequency) => (Some(frequency), None),
        Rate::Period(period) => (None, Some(period)),
    };
    let (timers, tree, omitted) = if options.form == Form::Tree {
        let (nodes, omitted) = tree(samples, stacks, options.top);
        (None, Some(nodes), omitted)
    } else {
        let (timers, omitted) = timers(samples, stacks, options);
        (Some(timers), None, omitted)
    };
    let (name, unit, kernel) = (of.name.clone(), of.unit, of.in_kernel);
    Source { name, unit, frequency, period, kernel, amount, timers, tree, omitted }
}

/// The timers that the largest rows are in, and how many rows that leaves out.
fn timers(samples: &Samples, stacks: &[&Stack], options: &Options) -> (Vec<Timer>, usize) {
    let (mut totals, mut rows) = (BTreeMap::<_, Amount>::new(), BTreeMap::<_, Amount>::new());
    for stack in stacks {
        let timer = samples.paths[stack.path].last().copied().unwrap_or(0);
        let frames: Vec<_> = stack.frames.iter().map(|&id| &samples.frames[id as usize]).collect();
        let Some((own, inside)) = blame(&frames) else { continue };
        let kernel = is_in_kernel(&frames);
        let detail = (options.form == Form::Lines).then_some((own.line, inside, kernel));
        totals.entry(timer).or_default().add(stack);
        rows.entry((timer, &own.function, &own.file, detail.unwrap_or_default()))
            .or_default()
            .add(stack);
    }
    let mut rows: Vec<_> = rows.into_iter().collect();
    rank_by(&mut rows, |row| row.1.estimate);
    let (omitted, mut timers) = (keep_top(&mut rows, options.top), BTreeMap::new());
    for ((timer, name, file, (line, inside, kernel)), amount) in rows {
        let timer = timers.entry(timer).or_insert_with(|| {
            let tau_model::Region { name, file, line, .. } = samples.run.region(timer).clone();
            Timer { name, file, line, amount: totals[&timer], rows: Vec::new() }
        });
        let (name, file, inside) = (name.clone(), file.clone(), inside.map(str::to_owned));
        timer.rows.push(Row { name, file, line, inside, kernel, amount });
    }
    let mut timers: Vec<_> = timers.into_values().collect();
    rank_by(&mut timers, |timer| timer.amount.estimate);
    (timers, omitted)
}

/// Whether the thread had entered the kernel by a system call or a fault. Interrupts do not count:
/// the thread did not cause them, and they would only split the rows.
fn is_in_kernel(frames: &[&Frame]) -> bool {
    let entry = frames.iter().find(|frame| frame.kind == FrameKind::Kernel);
    entry.is_some_and(|entry| {
        !["sysvec", "interrupt", "irq"].iter().any(|word| entry.function.contains(word))
    })
}

/// The innermost frame that the program's author can change, and the innermost function that it had
/// called. Where all frames are the system's, it is the innermost function in user mode.
fn blame<'a>(frames: &[&'a Frame]) -> Option<(&'a Frame, Option<&'a str>)> {
    let is_called = |frame: &&Frame| frame.kind == FrameKind::Native;
    let own = frames.iter().rposition(|frame| !frame.is_system() && !is_in_runtime(frame));
    let own = own.or_else(|| frames.iter().rposition(is_called)).or(frames.len().checked_sub(1))?;
    // A stand-in only passes a call on to the library.
    let library =
        frames.iter().rposition(|frame| !frame.function.starts_with('[') && is_in_runtime(frame));
    let from =
        library.filter(|&at| at > own && !is_in_runtime(frames[frames.len() - 1])).unwrap_or(own);
    let called = || frames[from + 1..].iter().copied().rev().filter(is_called);
    let inside =
        called().find(|frame| !frame.function.starts_with('[')).or_else(|| called().next());
    let name = |frame: &'a Frame| if is_in_runtime(frame) { OVERHEAD } else { &*frame.function };
    Some((frames[own], inside.map(name)))
}

/// Whether a frame is of the profiler's runtime, or of the copy of the standard library in its shared library.
fn is_in_runtime(frame: &Frame) -> bool {
    frame.module.rsplit('/').next().is_some_and(|name| name.starts_with("libtau"))
        || frame.function.trim_start_matches('<').starts_with("tau::on::")
}

#[test]
fn the_runtimes_copy_of_the_standard_library_is_overhead() {
    let frame = |function: &str, module: &str| Frame {
        function: function.to_owned(),
        module: module.to_owned(),
        kind: FrameKind::Native,
        ..Frame::default()
    };
    let (own, write) = (frame("main", "/a/app"), frame("write", "/lib/libc.so.6"));
    let runtime = ["write", "core::fmt::write"].map(|name| frame(name, "/a/libtau.so"));
    assert_eq!(blame(&[&own, &runtime[0], &runtime[1]]), Some((&own, Some(OVERHEAD))));
    assert_eq!(blame(&[&own, &runtime[0], &write]), Some((&own, Some("write"))));
}

//! `tau report`: a [`Summary`] seen as a ranking, a tree, or one function's neighbours.

mod calls;
mod derive;
mod flat_text;
mod phases;
mod text;
mod trees;

use serde::Serialize;
use tau_model::{ProfileReader, groups};

pub use calls::{Calls, Neighbour};
pub use derive::Formula;
pub use phases::{Phase, PhasePart};
pub use trees::TreeRow;

use crate::error::{Error, Result, choices};
use crate::{
    Activity, Entry, Finding, Overview, Pattern, Rollup, Summary, SummaryOptions, ThreadTime,
    UserEvent, keep_top, metrics, rank_by, share, summarize,
};

/// What to report.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// What to add up. Call paths are read whenever the view needs them.
    pub summary: SummaryOptions,
    /// The way to look at it.
    pub view: View,
    /// `exclusive` (the default), `inclusive`, `calls`, `per-call`, `name`, a metric or a derived one.
    pub sort: Option<String>,
    /// What the text gives min, mean, max and deviation over; by default ranks, if there are some.
    pub across: Option<Over>,
    /// Further derived metrics.
    pub formulas: Vec<Formula>,
    /// The most rows to give.
    pub top: Option<usize>,
    /// Trees leave out paths below this share of the total.
    pub min_share: f64,
    /// The path that the user gave for the run, which suggested commands repeat.
    pub path: Option<String>,
}

/// The ways to look at a run.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum View {
    /// A ranking.
    #[default]
    Flat,
    /// The call tree from its root.
    Tree,
    /// Each function's exclusive value, split by its callers, and theirs.
    BottomUp,
    /// One function's callers and callees.
    Calls(Pattern),
    /// Each phase, with what ran directly in it.
    Phases,
    /// The user events.
    Events,
    /// Each thread's work, waiting and idle time.
    Threads,
}

/// What a figure varies over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Over {
    /// Single calls.
    Calls,
    /// Threads.
    Threads,
    /// Ranks.
    Ranks,
}

/// The answer.
#[derive(Clone, Debug, Serialize)]
pub struct Report {
    /// The run's totals.
    #[serde(flatten)]
    pub overview: Overview,
    /// What timers were added up by.
    pub by: Rollup,
    /// The view that was asked for.
    #[serde(flatten)]
    pub body: Body,
    /// How many rows were left out for being small.
    pub omitted: usize,
    /// What stands out.
    pub findings: Vec<Finding>,
    #[serde(skip)]
    hints: text::Hints,
}

/// The rows of a [`View`].
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "view", content = "rows", rename_all = "snake_case")]
pub enum Body {
    /// Timers first, then idle time.
    Flat(Vec<Row>),
    /// Each path before those that continue it.
    Tree(Vec<TreeRow>),
    /// Each function before its callers.
    BottomUp(Vec<TreeRow>),
    /// The one function that was asked for.
    Calls(Vec<Calls>),
    /// In order of first appearance.
    Phases(Vec<Phase>),
    /// Likewise.
    Events(Vec<UserEvent>),
    /// In the order of their ids.
    Threads(Vec<ThreadTime>),
}

/// A row of the ranking.
#[derive(Clone, Debug, Serialize)]
pub struct Row {
    /// The figures.
    #[serde(flatten)]
    pub entry: Entry,
    /// The exclusive value's share of the total, unless it is idle time.
    pub share: Option<f64>,
}

/// Reads all that is left in `reader`.
pub fn report(reader: &mut dyn ProfileReader, options: &Options) -> Result<Report> {
    let paths = !matches!(options.view, View::Flat | View::Events | View::Threads);
    let summary = summarize(reader, &SummaryOptions { paths, ..options.summary.clone() })?;
    let known = || reader.run().regions.iter().flat_map(|region| &region.groups);
    let is_known = |group: &&String| {
        groups::same(group, groups::DEFAULT) || known().any(|own| groups::same(own, group))
    };
    if let Some(unknown) = options.summary.filter.groups.iter().find(|group| !is_known(group)) {
        let known = choices(known().map(|group| groups::canonical(group)));
        return Err(Error(format!("no timer is in group {unknown}; the run's groups are {known}")));
    }
    if paths {
        summary.require_paths()?;
    }
    Report::new(summary, options)
}

impl Report {
    fn new(mut summary: Summary, options: &Options) -> Result<Self> {
        let all = &summary.overview.metrics;
        let measured = if options.summary.scope.tracks { &all[..1] } else { all };
        let derived = derive::compile_all(&options.formulas, measured)?;
        for entry in &mut summary.entries {
            for figures in entry.instantiations.iter_mut().chain([&mut entry.figures]) {
                let values = derived.iter().filter_map(|d| Some((d.name.clone(), d.of(figures)?)));
                figures.derived = values.collect();
            }
        }
        let names: Vec<_> = derived.iter().map(|derived| derived.name.clone()).collect();
        let (body, omitted) = match &options.view {
            View::Flat => cut(Body::Flat, ranking(&summary, options, &names)?, options.top),
            View::Tree => {
                let (rows, omitted) = trees::top_down(&summary, options.min_share, options.top);
                (Body::Tree(rows), omitted)
            }
            View::BottomUp => {
                let (rows, omitted) = trees::bottom_up(&summary, options.min_share, options.top);
                (Body::BottomUp(rows), omitted)
            }
            View::Calls(function) => {
                let (calls, omitted) = Calls::of(&summary, summary.find(function)?, options.top);
                (Body::Calls(vec![calls]), omitted)
            }
            View::Phases => cut(Body::Phases, phases::phases(&summary)?, options.top),
            View::Events => {
                let names = &options.summary.filter.names;
                let wanted =
                    |e: &&UserEvent| names.is_empty() || names.iter().any(|p| p.occurs_in(&e.name));
                cut(
                    Body::Events,
                    summary.events.iter().filter(wanted).cloned().collect(),
                    options.top,
                )
            }
            View::Threads => cut(Body::Threads, summary.threads.clone(), options.top),
        };
        let (findings, hints) = (summary.findings(), text::Hints::new(&summary, options, derived));
        Ok(Self { overview: summary.overview, by: summary.rollup, body, omitted, findings, hints })
    }
}

fn cut<T>(body: fn(Vec<T>) -> Body, mut rows: Vec<T>, top: Option<usize>) -> (Body, usize) {
    let omitted = keep_top(&mut rows, top);
    (body(rows), omitted)
}

fn ranking(summary: &Summary, options: &Options, derived: &[String]) -> Result<Vec<Row>> {
    let row = |(_, entry): (usize, &Entry)| Row {
        entry: entry.clone(),
        share: (entry.activity != Activity::Idle)
            .then(|| share(entry.figures.exclusive, summary.overview.total)),
    };
    let mut rows: Vec<_> = summary.ran().filter(|(_, entry)| entry.selected).map(row).collect();
    rows.sort_by(|a, b| a.entry.figures.of.name.cmp(&b.entry.figures.of.name));
    match options.sort.as_deref().unwrap_or("exclusive") {
        "name" => {}
        "exclusive" => rank_by(&mut rows, |row| row.entry.figures.exclusive),
        "inclusive" => rank_by(&mut rows, |row| row.entry.figures.inclusive),
        "calls" => rank_by(&mut rows, |row| row.entry.figures.calls as f64),
        "per-call" => rank_by(&mut rows, |row| row.entry.figures.per_call.unwrap_or(f64::MIN)),
        other => {
            let measured: Vec<_> =
                summary.overview.metrics.iter().map(|m| m.name.as_str()).collect();
            if let Some(name) = derived.iter().find(|name| name.eq_ignore_ascii_case(other)) {
                rank_by(&mut rows, |row| *row.entry.figures.derived.get(name).unwrap_or(&f64::MIN));
            } else if let Some(metric) = metrics::position(measured.iter().copied(), other) {
                rank_by(&mut rows, |row| row.entry.figures.metrics[measured[metric]].exclusive);
            } else {
                let plain = ["exclusive", "inclusive", "calls", "per-call", "name"];
                let named = measured.into_iter().chain(derived.iter().map(String::as_str));
                let known = choices(plain.into_iter().chain(named));
                return Err(Error(format!("cannot sort by {other}; choose from {known}")));
            }
        }
    }
    rows.sort_by_key(|row| row.share.is_none());
    Ok(rows)
}

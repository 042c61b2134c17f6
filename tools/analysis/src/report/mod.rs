//! `tau report`: a [`Summary`] seen as a ranking, a tree, or one function's neighbours.

mod calls;
mod context;
mod derive;
mod devices;
mod phases;
mod trees;

use serde::Serialize;
use tau_model::{Problem, ProblemKind, ProfileReader, Role, Run, groups};

pub use calls::{Calls, Neighbour};
pub use context::Context;
pub use derive::{Derived, Formula};
pub use devices::{Collector as DeviceCollector, Device, Devices, Launched, WhileIdle};
pub use phases::{Phase, PhasePart};
pub use trees::TreeRow;

use crate::error::{Error, Result, choices};
use crate::{
    Across, Activity, Entry, Figures, Finding, Overview, Pattern, Rollup, Summary, SummaryOptions,
    ThreadTime, UserEvent, did_you_mean, keep_top, metrics, share, summarize,
};

/// What to report.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// What to add up. Call paths are read whenever the view needs them.
    pub summary: SummaryOptions,
    /// Which view to produce.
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

/// The views of a report.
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
    /// Beside a ranking, how the run's devices were used, if it had any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub devices: Option<Devices>,
    /// What stands out.
    pub findings: Vec<Finding>,
    /// What only the text needs.
    #[serde(skip)]
    pub context: Context,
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
    /// In order of first appearance.
    Events(Vec<UserEvent>),
    /// In the order of their ids.
    Threads(Vec<ThreadTime>),
}

/// A row of the ranking.
#[derive(Clone, Debug, Serialize)]
pub struct Row {
    /// Its name and its sums.
    #[serde(flatten)]
    pub figures: Figures,
    /// Its primary timer's groups.
    pub groups: Vec<String>,
    /// Whether its exclusive time is work, waiting or idle.
    pub activity: Activity,
    /// Whether it stands for work that another function launched.
    #[serde(skip)]
    pub is_task: bool,
    /// Its value on each thread.
    pub over_threads: Across,
    /// Its value on each rank, summed over the rank's threads.
    pub over_ranks: Across,
    /// A generic function's instantiations, largest first; empty for all else.
    pub instantiations: Vec<Figures>,
    /// The exclusive value's share of the total, unless it is idle time.
    pub share: Option<f64>,
}

/// Builds the report from all remaining profiles of `reader`.
pub fn report(reader: &mut dyn ProfileReader, options: &Options) -> Result<Report> {
    let paths = !matches!(options.view, View::Flat | View::Events | View::Threads);
    let mut collector = devices::Collector::new(reader, &options.summary.scope);
    let summary = summarize(&mut collector, &SummaryOptions { paths, ..options.summary.clone() })?;
    let devices = collector.finish(options.top).filter(|_| options.view == View::Flat);
    let known = || reader.run().regions.iter().flat_map(|region| &region.groups);
    let is_known = |group: &&String| {
        groups::same(group, groups::DEFAULT) || known().any(|own| groups::same(own, group))
    };
    if let Some(unknown) = options.summary.filter.groups.iter().find(|group| !is_known(group)) {
        let known = || known().map(|group| groups::canonical(group));
        let (hint, known) = (did_you_mean(unknown, known()), choices(known()));
        let text = format!("no timer is in group {unknown}{hint}; the run's groups are {known}");
        return Err(Error(text));
    }
    if paths {
        summary.require_paths()?;
    }
    Ok(Report { devices, ..Report::new(reader.run(), summary, options)? })
}

impl Options {
    /// A note for each name in the options that matches nothing in the run.
    pub fn notes(&self, run: &Run) -> Vec<Problem> {
        let names: Vec<&str> = match self.view {
            View::Events => run.value_names.iter().map(String::as_str).collect(),
            _ => run.regions.iter().flat_map(|it| [&*it.name, &it.function]).collect(),
        };
        let is_absent = |text: &&Pattern| !names.iter().any(|name| text.occurs_in(name));
        let note = |text: &Pattern| {
            let hint = did_you_mean(text, names.iter().copied());
            Problem::new(ProblemKind::Note, format!("--name: no name contains {text}{hint}"))
        };
        let notes = self.summary.filter.names.iter().filter(is_absent).map(note);
        notes.chain(self.summary.scope.notes(run)).collect()
    }
}

impl Report {
    fn new(run: &Run, mut summary: Summary, options: &Options) -> Result<Self> {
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
            View::Flat => {
                let (entries, omitted) = ranking(&summary, options, &names)?;
                let rows = entries.into_iter().map(|entry| Row::new(run, &summary, entry));
                (Body::Flat(rows.collect()), omitted)
            }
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
        let (findings, context) = (summary.findings(), Context::new(&summary, options, derived));
        Ok(Self {
            overview: summary.overview,
            by: summary.rollup,
            body,
            omitted,
            devices: None,
            findings,
            context,
        })
    }
}

fn cut<T>(body: fn(Vec<T>) -> Body, mut rows: Vec<T>, top: Option<usize>) -> (Body, usize) {
    let omitted = keep_top(&mut rows, top);
    (body(rows), omitted)
}

impl Row {
    fn new(run: &Run, summary: &Summary, entry: &Entry) -> Self {
        Self {
            figures: entry.figures.clone(),
            groups: entry.groups(run).to_vec(),
            activity: entry.activity,
            is_task: entry.regions.iter().all(|&id| run.region(id).role == Role::Task),
            over_threads: summary.over_threads(entry),
            over_ranks: summary.over_ranks(entry),
            instantiations: entry.instantiations.clone(),
            share: (entry.activity != Activity::Idle)
                .then(|| share(entry.figures.exclusive, summary.overview.total)),
        }
    }
}

/// The entries to show, and how many others there are.
fn ranking<'a>(
    summary: &'a Summary,
    options: &Options,
    derived: &[String],
) -> Result<(Vec<&'a Entry>, usize)> {
    let measured: Vec<_> = summary.overview.metrics.iter().map(|m| m.name.as_str()).collect();
    let value: &dyn Fn(&Figures) -> f64 = match options.sort.as_deref().unwrap_or("exclusive") {
        "name" => &|_| 0.0,
        "exclusive" => &|figures| figures.exclusive,
        "inclusive" => &|figures| figures.inclusive,
        "calls" => &|figures| figures.calls as f64,
        "per-call" => &|figures| figures.per_call.unwrap_or(f64::MIN),
        other => {
            if let Some(name) = derived.iter().find(|name| name.eq_ignore_ascii_case(other)) {
                &move |figures| *figures.derived.get(name).unwrap_or(&f64::MIN)
            } else if let Some(metric) = metrics::position(measured.iter().copied(), other) {
                let name = measured[metric];
                &move |figures| figures.metrics[name].exclusive
            } else {
                let plain = ["exclusive", "inclusive", "calls", "per-call", "name"];
                let named = measured.into_iter().chain(derived.iter().map(String::as_str));
                let known = plain.into_iter().chain(named);
                let (hint, known) = (did_you_mean(other, known.clone()), choices(known));
                return Err(Error(format!("cannot sort by {other}{hint}; choose from {known}")));
            }
        }
    };
    let key =
        |(i, entry): (usize, &Entry)| (entry.activity == Activity::Idle, value(&entry.figures), i);
    let mut keys: Vec<_> = summary.ran().filter(|(_, entry)| entry.selected).map(key).collect();
    let order = |a: &(bool, f64, usize), b: &(bool, f64, usize)| {
        let by_name = || (summary.name(a.2), a.2).cmp(&(summary.name(b.2), b.2));
        a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)).then_with(by_name)
    };
    if let Some(top) = options.top.filter(|&top| top < keys.len()) {
        keys.select_nth_unstable_by(top, order);
    }
    let omitted = keep_top(&mut keys, options.top);
    keys.sort_unstable_by(order);
    Ok((keys.iter().map(|key| &summary.entries[key.2]).collect(), omitted))
}

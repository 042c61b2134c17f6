//! The `profile` parts: the figures of `tau report` for the whole run, or for one thread.

use serde::Serialize;
use tau_analysis::{Distribution, Figures, Scope, Summarizer, Summary, SummaryOptions};
use tau_model::{LocationProfile, Run};

use crate::parts::Cost;

/// A summarizer for each of the run's metrics, over its threads or else over its logical tracks.
/// The metrics of the heap, I/O and locks, which nearly every run has, have views of their own instead.
pub fn summarizers(run: &Run, tracks: bool) -> tau_analysis::Result<Vec<Summarizer>> {
    summarizers_in(run, &Scope { tracks, ..Scope::default() })
}

fn summarizers_in(run: &Run, scope: &Scope) -> tau_analysis::Result<Vec<Summarizer>> {
    let summarizer = |(_, metric): (_, &tau_model::Metric)| {
        let scope = Scope { metric: Some(metric.name.clone()), ..scope.clone() };
        Summarizer::new(run, &SummaryOptions { scope, paths: true, ..SummaryOptions::default() })
    };
    let metrics = run.metrics.iter().enumerate();
    metrics.filter(|(index, _)| !run.site_metrics.contains(index)).map(summarizer).collect()
}

/// Each summary lists only the metrics that have a summarizer, which one that the first rank lacks has not.
pub fn finish(summarizers: Vec<Summarizer>, run: &Run) -> tau_analysis::Result<Vec<Summary>> {
    let finished = summarizers.into_iter().map(|summarizer| summarizer.finish(run));
    let mut summaries = finished.collect::<Result<Vec<_>, _>>()?;
    let metrics = Vec::from_iter(summaries.iter().map(|one| one.overview.metric.clone()));
    summaries.iter_mut().for_each(|summary| summary.overview.metrics.clone_from(&metrics));
    Ok(summaries)
}

/// The summaries of one location.
pub fn alone(run: &Run, profile: &LocationProfile) -> tau_analysis::Result<Vec<Summary>> {
    let location = &run.locations[profile.location];
    // A library's own thread counts only if it is named.
    let threads = Some(tau_text::ranges([location.id.thread]));
    let mut all =
        summarizers_in(run, &Scope { tracks: location.is_track, threads, ..Scope::default() })?;
    all.iter_mut().for_each(|summarizer| summarizer.add(run, profile));
    finish(all, run)
}

/// Some threads' figures in one metric. A function is an index into the run's list of them.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Profile<'a> {
    /// What shares refer to.
    total: f64,
    rows: Vec<Row<'a>>,
    /// Parents come before their children.
    tree: Vec<TreeNode>,
    edges: Vec<Edge>,
    events: Vec<UserEvent<'a>>,
}

/// A function, or one of its instantiations.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct Row<'a> {
    function: usize,
    /// For an instantiation, its name.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    name: Option<&'a str>,
    #[serde(flatten)]
    cost: Cost,
    /// Half the width of the 95% interval of the exclusive value, or 0 if that was measured.
    uncertainty: f64,
    per_call: Option<f64>,
    /// These three leave out the work that the calls launched.
    shortest_call: Option<f64>,
    mean_call: Option<f64>,
    longest_call: Option<f64>,
    marks: Vec<Mark>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    spread: Option<Spread>,
    children: Vec<Row<'a>>,
}

/// A reason why a row's figures are not plain measurements.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
enum Mark {
    Partial,
    Throttled,
    Estimated,
    Overhead,
    InclusiveAtLeast,
    NoCall,
}

/// A function's exclusive value over the threads that ran it.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct Spread {
    count: u64,
    min: f64,
    mean: f64,
    /// The mean over all threads, including those that did not run it.
    mean_of_all: f64,
    max: f64,
    deviation: f64,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct TreeNode {
    parent: Option<u32>,
    function: usize,
    kind: NodeKind,
    /// If the calls on this path are an estimate, the most that they can be, and otherwise 0.
    most_calls: u64,
    #[serde(flatten)]
    cost: Cost,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
enum NodeKind {
    Timer,
    Recursive,
    Cut,
}

/// All calls from one function to another.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct Edge {
    caller: usize,
    callee: usize,
    /// As for a node.
    most_calls: u64,
    #[serde(flatten)]
    cost: Cost,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct UserEvent<'a> {
    name: &'a str,
    count: u64,
    min: f64,
    mean: f64,
    max: f64,
    deviation: f64,
}

impl<'a> Row<'a> {
    fn new(function: usize, figures: &'a Figures) -> Self {
        let Figures { calls, exclusive, inclusive, per_call, .. } = *figures;
        let marks = figures.marks.iter().map(|mark| match mark {
            tau_analysis::Mark::Partial => Mark::Partial,
            tau_analysis::Mark::Throttled => Mark::Throttled,
            tau_analysis::Mark::Estimated => Mark::Estimated,
            tau_analysis::Mark::Overhead => Mark::Overhead,
            tau_analysis::Mark::InclusiveAtLeast => Mark::InclusiveAtLeast,
            tau_analysis::Mark::NoCall => Mark::NoCall,
        });
        Self {
            function,
            name: None,
            cost: Cost { calls, exclusive, inclusive },
            uncertainty: figures.uncertainty,
            per_call,
            shortest_call: figures.shortest_call,
            mean_call: figures.mean_call,
            longest_call: figures.longest_call,
            marks: marks.collect(),
            spread: None,
            children: Vec::new(),
        }
    }
}

impl From<Distribution> for Spread {
    fn from(
        Distribution { count, min, mean, mean_of_all, max, deviation, .. }: Distribution,
    ) -> Self {
        Self { count, min, mean, mean_of_all, max, deviation }
    }
}

impl<'a> Profile<'a> {
    pub fn of(summary: &'a Summary) -> Self {
        let rows = summary.ran().map(|(function, entry)| Row {
            spread: (summary.threads.len() > 1)
                .then(|| summary.over_threads(entry).exclusive.into()),
            children: (entry.instantiations.iter())
                .map(|one| Row { name: Some(&one.of.name), ..Row::new(function, one) })
                .collect(),
            ..Row::new(function, &entry.figures)
        });
        let tree = summary.tree.iter().map(|node| TreeNode {
            parent: node.parent,
            function: node.region.entry(),
            kind: match (node.region.recursive, node.region.cut_short) {
                (true, _) => NodeKind::Recursive,
                (_, true) => NodeKind::Cut,
                _ => NodeKind::Timer,
            },
            most_calls: node
                .totals
                .most_calls
                .min(summary.entries[node.region.entry()].figures.calls),
            cost: Cost {
                calls: node.totals.calls,
                exclusive: node.totals.exclusive,
                inclusive: node.totals.inclusive,
            },
        });
        let edges = summary.edges().into_iter().map(|edge| Edge {
            caller: edge.caller,
            callee: edge.callee,
            most_calls: edge.most_calls,
            cost: Cost { calls: edge.calls, exclusive: edge.exclusive, inclusive: edge.inclusive },
        });
        let events = summary.events.iter().map(|event| {
            let tau_analysis::UserEvent { ref name, count, min, mean, max, deviation, .. } = *event;
            UserEvent { name, count, min, mean, max, deviation }
        });
        Self {
            total: summary.overview.total,
            rows: rows.collect(),
            tree: tree.collect(),
            edges: edges.collect(),
            events: events.collect(),
        }
    }
}

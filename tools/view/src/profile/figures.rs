//! The `profile` parts: what `tau-report` makes of the whole run, or of one thread.

use serde::{Serialize, Serializer};
use tau_analysis::{
    Distribution, Edge, Figures, Mark, PathNode, Scope, Summarizer, Summary, SummaryOptions,
    UserEvent,
};
use tau_model::{LocationProfile, Run};

/// A summarizer for each of the run's metrics, over its threads or else over its logical tracks.
pub fn summarizers(run: &Run, tracks: bool) -> tau_analysis::Result<Vec<Summarizer>> {
    let summarizer = |metric: &tau_model::Metric| {
        let scope = Scope { metric: Some(metric.name.clone()), tracks, ..Scope::default() };
        Summarizer::new(run, &SummaryOptions { scope, paths: true, ..SummaryOptions::default() })
    };
    run.metrics.iter().map(summarizer).collect()
}

/// A metric that only later ranks have got no summarizer, and is left out.
pub fn finish(summarizers: Vec<Summarizer>, run: &Run) -> tau_analysis::Result<Vec<Summary>> {
    let metrics = summarizers.len();
    let finish = |summarizer: Summarizer| {
        let mut summary = summarizer.finish(run)?;
        summary.overview.metrics.truncate(metrics);
        Ok(summary)
    };
    summarizers.into_iter().map(finish).collect()
}

/// The summaries of one location.
pub fn alone(run: &Run, profile: &LocationProfile) -> tau_analysis::Result<Vec<Summary>> {
    let mut all = summarizers(run, run.locations[profile.location].is_track)?;
    all.iter_mut().for_each(|summarizer| summarizer.add(run, profile));
    finish(all, run)
}

/// Some threads' figures in one metric. A function is an index into the run's list of them.
#[derive(Serialize)]
pub struct Profile<'a> {
    /// What shares refer to.
    total: f64,
    #[serde(serialize_with = "rows")]
    rows: &'a Summary,
    #[serde(serialize_with = "tree")]
    tree: &'a [PathNode],
    edges: Vec<Edge>,
    events: &'a [UserEvent],
}

#[derive(Serialize)]
struct Row<'a> {
    function: usize,
    /// For an instantiation, its name.
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<&'a str>,
    calls: u64,
    exclusive: f64,
    inclusive: f64,
    per_call: Option<f64>,
    range: Option<(f64, f64)>,
    marks: &'a [Mark],
    #[serde(skip_serializing_if = "Option::is_none")]
    spread: Option<Distribution>,
    children: Vec<Row<'a>>,
}

impl<'a> Row<'a> {
    fn new(function: usize, figures: &'a Figures) -> Self {
        Self {
            function,
            name: None,
            calls: figures.calls,
            exclusive: figures.exclusive,
            inclusive: figures.inclusive,
            per_call: figures.per_call,
            range: figures.shortest_call.zip(figures.longest_call),
            marks: &figures.marks,
            spread: None,
            children: Vec::new(),
        }
    }
}

#[derive(Serialize)]
struct Node {
    parent: Option<u32>,
    function: usize,
    kind: &'static str,
    calls: u64,
    exclusive: f64,
    inclusive: f64,
}

fn rows<S: Serializer>(summary: &Summary, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(summary.ran().map(|(function, entry)| {
        let instantiations = entry.instantiations.iter();
        Row {
            spread: (summary.threads.len() > 1).then(|| summary.over_threads(entry).exclusive),
            children: instantiations
                .map(|of| Row { name: Some(&of.of.name), ..Row::new(function, of) })
                .collect(),
            ..Row::new(function, &entry.figures)
        }
    }))
}

fn tree<S: Serializer>(nodes: &[PathNode], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(nodes.iter().map(|node| Node {
        parent: node.parent,
        function: node.region.entry(),
        kind: match (node.region.recursive, node.region.cut_short) {
            (true, _) => "recursive",
            (_, true) => "cut",
            _ => "timer",
        },
        calls: node.totals.calls,
        exclusive: node.totals.exclusive,
        inclusive: node.totals.inclusive,
    }))
}

impl<'a> Profile<'a> {
    pub fn of(summary: &'a Summary) -> Self {
        Self {
            total: summary.overview.total,
            rows: summary,
            tree: &summary.tree,
            edges: summary.edges(),
            events: &summary.events,
        }
    }
}

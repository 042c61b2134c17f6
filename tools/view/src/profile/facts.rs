//! The `run` part: what the run was, and the lists that the other parts refer to.

use std::collections::BTreeSet;

use serde::{Serialize, Serializer};
use tau_analysis::{Activity, MetricInfo, Named, Summary};
use tau_model::{ROOT_NAME, Run, groups};

use crate::parts::{Finding, Thread};

/// The metadata that the overview shows unasked, with its titles.
const FACTS: [(&str, &str); 7] = [
    ("Command Line", "Command"),
    ("Local Time", "Started"),
    ("CWD", "Folder"),
    ("CPU Type", "Processor"),
    ("Compiler", "Compiler"),
    ("Clock", "Clock"),
    ("Groups", "Groups"),
];

#[derive(Serialize)]
pub struct Facts<'a> {
    id: &'a str,
    program: &'a str,
    wall: Option<f64>,
    overhead: Option<f64>,
    processes: usize,
    nodes: u64,
    thread_count: u64,
    location_count: usize,
    facts: Vec<(&'a str, String)>,
    metadata: &'a [(String, String)],
    metrics: &'a [MetricInfo],
    default_metric: usize,
    functions: Functions<'a>,
    threads: Vec<Thread>,
    findings: Vec<Finding>,
}

struct Functions<'a>(&'a Run, &'a [&'a Summary]);

impl Serialize for Functions<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(run, summaries) = *self;
        serializer.collect_seq((0..summaries[0].entries.len()).map(|i| function(run, summaries, i)))
    }
}

#[derive(Serialize)]
struct Function<'a> {
    #[serde(flatten)]
    named: &'a Named,
    group: &'a str,
    activity: Activity,
    root: bool,
    /// Its exclusive value in the first metric, by which colours are given out.
    cost: f64,
}

impl<'a> Facts<'a> {
    /// `summaries` are in the first metric: that of the threads, then that of any tracks.
    pub fn new(
        run: &'a Run,
        summaries: &'a [&'a Summary],
        locations: impl Iterator<Item = usize>,
        findings: Vec<Finding>,
    ) -> Self {
        let (overview, first) = (&summaries[0].overview, run.processes.first());
        let known = |key: &str| first.and_then(|process| process.metadata(key));
        let facts = FACTS.iter().filter_map(|&(key, title)| Some((title, known(key)?.to_owned())));
        let last_node = run.processes.iter().map(|process| process.node).max().unwrap_or(0);
        Self {
            id: &run.id,
            program: known("Executable").and_then(|path| path.rsplit('/').next()).unwrap_or(""),
            wall: overview.wall,
            overhead: overview.overhead.map(|overhead| overhead.share),
            processes: run.processes.len(),
            nodes: u64::from(last_node) + 1,
            thread_count: overview.thread_count,
            location_count: run.locations.len(),
            facts: facts.chain(hosts(run)).filter(|(_, value)| !value.is_empty()).collect(),
            metadata: first.map_or(&[], |process| &process.metadata),
            metrics: &overview.metrics,
            default_metric: run.default_metric,
            functions: Functions(run, summaries),
            threads: locations.map(|location| Thread::of(run, location)).collect(),
            findings,
        }
    }
}

fn function<'a>(run: &'a Run, summaries: &[&'a Summary], index: usize) -> Function<'a> {
    let mut entries = summaries.iter().map(|summary| &summary.entries[index]);
    let entry = entries.find(|e| !e.regions.is_empty()).unwrap_or(&summaries[0].entries[index]);
    let group = entry.groups(run).first().map_or(groups::DEFAULT, |group| groups::canonical(group));
    Function {
        named: &entry.figures.of,
        group,
        activity: entry.activity,
        root: entry.figures.of.name == ROOT_NAME,
        cost: entry.figures.exclusive,
    }
}

fn hosts(run: &Run) -> Option<(&'static str, String)> {
    let hosts: BTreeSet<_> = run.processes.iter().map(|process| process.host.as_str()).collect();
    let first = hosts.first()?;
    Some(match hosts.len() as u64 - 1 {
        0 => ("Host", (*first).to_owned()),
        more => ("Hosts", format!("{first} and {}", tau_text::plural(more, "other"))),
    })
}

//! The `run` part: what the run was, and the lists that the other parts refer to.

use std::collections::BTreeSet;

use serde::Serialize;
use tau_analysis::{Activity, Summary};
use tau_model::{Count, ROOT_NAME, Run, groups};

use crate::names::Names;
use crate::parts::{Thread, Unit};

/// The keys of the metadata that the overview always shows, each with its title.
const FACTS: [(&str, &str); 7] = [
    ("Command Line", "Command"),
    ("Local Time", "Started"),
    ("CWD", "Folder"),
    ("CPU Type", "Processor"),
    ("Compiler", "Compiler"),
    ("Clock", "Clock"),
    ("Groups", "Groups"),
];

/// What the run was, and the lists that the other parts refer to.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(rename = "Run"))]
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
    metrics: Vec<Metric<'a>>,
    default_metric: usize,
    functions: Vec<Function<'a>>,
    threads: Vec<Thread>,
    names: Names,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct Metric<'a> {
    name: &'a str,
    unit: Unit,
    /// If its values are estimates, the share of the time for which it was counted.
    counted: Option<f64>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(rename = "RunFunction"))]
struct Function<'a> {
    name: &'a str,
    file: &'a str,
    line: u32,
    group: &'a str,
    /// Whether its time is left out of the total.
    idle: bool,
    root: bool,
    /// How well the number of its calls is known.
    #[cfg_attr(test, ts(type = r#""exact" | "at_least" | "unknown""#))]
    count: &'static str,
    /// Whether its time comes from looks or samples.
    estimated: bool,
    /// Its exclusive value in the first metric. The costliest functions get the clearest colours.
    cost: f64,
    instantiations: Vec<&'a str>,
}

impl<'a> Facts<'a> {
    /// `summaries` are in the first metric: that of the threads, then that of any tracks.
    pub fn new(
        run: &'a Run,
        summaries: &'a [&'a Summary],
        locations: impl Iterator<Item = usize>,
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
            metrics: (overview.metrics.iter())
                .map(|m| Metric { name: &m.name, unit: m.unit.into(), counted: m.counted })
                .collect(),
            default_metric: (overview.metrics.iter())
                .position(|metric| metric.name == run.metrics[run.default_metric].name)
                .unwrap_or(0),
            functions: (0..summaries[0].entries.len())
                .map(|i| function(run, summaries, i))
                .collect(),
            names: Names::of(
                run.regions.iter().flat_map(|r| [r.name.trim_end(), r.function.trim_end()]),
            ),
            threads: locations.map(|location| Thread::of(run, location)).collect(),
        }
    }
}

fn function<'a>(run: &'a Run, summaries: &[&'a Summary], index: usize) -> Function<'a> {
    let mut entries = summaries.iter().map(|summary| &summary.entries[index]);
    let entry = entries.find(|e| !e.regions.is_empty()).unwrap_or(&summaries[0].entries[index]);
    let group = entry.groups(run).first().map_or(groups::DEFAULT, |group| groups::canonical(group));
    Function {
        name: &entry.figures.of.name,
        file: &entry.figures.of.file,
        line: entry.figures.of.line,
        group,
        idle: entry.activity == Activity::Idle,
        root: entry.figures.of.name == ROOT_NAME,
        count: entry.figures.count.name(),
        estimated: entry.figures.uncertainty > 0.0 || entry.figures.count == Count::Unknown,
        cost: entry.figures.exclusive,
        instantiations: entry.instantiations.iter().map(|one| one.of.name.as_str()).collect(),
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

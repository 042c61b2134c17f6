//! The `samples` parts: the call tree continued into native frames, for all threads and for each.

use serde::Serialize;
use tau_analysis::samples::{Node, tree};
use tau_model::samples::{Samples, Source, Stack};

use crate::names::Names;
use crate::parts::{Parts, Unit};

/// The most nodes in the tree of all threads, and in the trees of single threads together.
const MAX_NODES: usize = 20_000;
/// However many threads there are, each one's tree may have this many nodes.
const MIN_NODES_PER_THREAD: usize = 100;

/// The samples of some threads.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Sampled<'a> {
    sources: Vec<SampleSource<'a>>,
    names: Names,
}

/// The samples of one event, such as CPU time.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct SampleSource<'a> {
    name: &'a str,
    unit: Unit,
    /// Parents come before their children.
    tree: Vec<SampledNode<'a>>,
}

/// A timer, or a line of a native function, on one call path.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct SampledNode<'a> {
    parent: Option<usize>,
    #[cfg_attr(test, ts(type = r#""timer" | "native" | "inlined" | "kernel" | "missing""#))]
    kind: &'static str,
    /// The name of a native function ends with its line, where that is known.
    name: String,
    /// The function of the timer that it is, or that it ran in.
    function: &'a str,
    file: String,
    line: u32,
    module: Option<String>,
    samples: u64,
    /// The inclusive value that the samples stand for.
    estimate: f64,
    exclusive: f64,
}

/// Adds the parts of all threads and of each.
pub fn add(samples: &Samples, parts: &mut Parts) {
    parts.json("samples", &sampled(samples, &samples.stacks, MAX_NODES));
    let threads = samples.stacks.chunk_by(|a, b| a.location == b.location);
    let max_nodes = (MAX_NODES / threads.clone().count().max(1)).max(MIN_NODES_PER_THREAD);
    for stacks in threads {
        let id = samples.run.locations[stacks[0].location].id;
        parts.json(format!("samples/{id}"), &sampled(samples, stacks, max_nodes));
    }
}

fn sampled<'a>(samples: &'a Samples, stacks: &[Stack], max_nodes: usize) -> Sampled<'a> {
    let node =
        |Node { parent, kind, name, file, line, timer, module, amount, exclusive }| SampledNode {
            name: if kind != "timer" && line > 0 { format!("{name}:{line}") } else { name },
            function: samples.run.region(timer).function.trim_end(),
            samples: amount.samples,
            estimate: amount.estimate,
            parent,
            kind,
            file,
            line,
            module,
            exclusive,
        };
    let source = |(index, source): (usize, &'a Source)| {
        let stacks: Vec<_> = stacks.iter().filter(|stack| stack.source == index).collect();
        let tree = tree(samples, &stacks, Some(max_nodes)).0.into_iter().map(node).collect();
        SampleSource { name: &source.name, unit: source.unit.into(), tree }
    };
    let sources: Vec<_> = samples.sources.iter().enumerate().map(source).collect();
    let nodes = sources.iter().flat_map(|source| &source.tree);
    Sampled { names: Names::of(nodes.map(|node| node.name.as_str())), sources }
}

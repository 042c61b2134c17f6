//! The `samples` parts: the call tree going on into native frames, of all threads and of each.

use std::path::Path;

use serde::Serialize;
use tau_analysis::samples::{Node, tree};
use tau_model::Problem;
use tau_model::samples::{Samples, Stack};

use crate::parts::Parts;

/// The most nodes in a tree of all threads, and in the trees of single threads together.
const MOST_NODES: usize = 20_000;
/// However many threads there are, each has at least this many.
const FEWEST_NODES: usize = 100;

/// One source's samples.
#[derive(Serialize)]
struct Sampled<'a> {
    name: &'a str,
    #[serde(serialize_with = "tau_analysis::unit_name")]
    unit: tau_model::Unit,
    tree: Vec<Owned<'a>>,
}

#[derive(Serialize)]
struct Owned<'a> {
    #[serde(flatten)]
    node: Node,
    /// The function of the timer that it is, or is below.
    function: &'a str,
}

/// Adds the parts if the run at `path` has samples, and returns that run's problems then.
pub fn read(path: &Path, parts: &mut Parts) -> tau_model::Result<Vec<Problem>> {
    if tau_samples::find(path).is_none() {
        return Ok(Vec::new());
    }
    let samples = tau_samples::open(path)?;
    parts.json("samples", &by_source(&samples, &samples.stacks, MOST_NODES));
    let threads = samples.stacks.chunk_by(|a, b| a.location == b.location);
    let most = (MOST_NODES / threads.clone().count().max(1)).max(FEWEST_NODES);
    for stacks in threads {
        let id = samples.run.locations[stacks[0].location].id;
        parts.json(format!("samples/{id}"), &by_source(&samples, stacks, most));
    }
    Ok(samples.run.problems)
}

fn by_source<'a>(samples: &'a Samples, stacks: &[Stack], most: usize) -> Vec<Sampled<'a>> {
    let sampled = |(index, source): (usize, &'a tau_model::samples::Source)| {
        let stacks: Vec<_> = stacks.iter().filter(|stack| stack.source == index).collect();
        let owned = |node: Node| Owned { function: &samples.run.region(node.timer).function, node };
        let tree = tree(samples, &stacks, Some(most)).0.into_iter().map(owned).collect();
        Sampled { name: &source.name, unit: source.unit, tree }
    };
    samples.sources.iter().enumerate().map(sampled).collect()
}

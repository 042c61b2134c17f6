//! Derives TAU's `a => b` rows from a call tree.

use std::collections::HashMap;

use super::tree::{Node, Outermost, Sums, Tree};
use crate::{PathRow, RegionId, Run};

/// Makes the rows of call paths up to `depth` regions long, if a depth is given. If any phase ran,
/// it also makes a `phase => timer` row for each timer, and the root counts as a phase, as in TAU.
pub fn rows(tree: &Tree, run: &Run, depth: Option<u32>) -> Vec<PathRow> {
    let is_phase = |node: &&Node| node.parent.is_none() || run.region(node.region).phase;
    let upwards = |node| {
        std::iter::successors(Some(node), |node: &&Node| Some(&tree.nodes[node.parent? as usize]))
    };
    let below_root = tree.nodes.get(1..).unwrap_or_default();
    let mut rows = Vec::new();
    if let Some(depth) = depth.filter(|&depth| depth > 1) {
        rows = grouped(tree, below_root, Outermost::OfPath, |node| {
            let mut path: Vec<_> = upwards(node).take(depth as usize).map(|n| n.region).collect();
            path.reverse();
            path
        });
    }
    if below_root.iter().any(|node| is_phase(&node)) {
        let mut phases = grouped(tree, below_root, Outermost::OfRegion, |node| {
            let phase = upwards(node).skip(1).find(is_phase).unwrap_or(node);
            vec![phase.region, node.region]
        });
        let taken: std::collections::HashSet<_> = rows.iter().map(|row| &row.regions).collect();
        phases.retain(|row| !taken.contains(&row.regions));
        rows.append(&mut phases);
    }
    rows
}

/// Adds up the nodes that have the same path, in the order of first appearance.
fn grouped<'a, 'b>(
    tree: &Tree,
    nodes: &'a [Node<'b>],
    outermost: Outermost,
    path_of: impl Fn(&'a Node<'b>) -> Vec<RegionId>,
) -> Vec<PathRow> {
    let mut places = HashMap::new();
    let mut rows: Vec<(Vec<RegionId>, Sums)> = Vec::new();
    for node in nodes {
        let (path, sums) = (path_of(node), tree.sums(node, outermost));
        let place = *places.entry(path.clone()).or_insert(rows.len());
        match rows.get_mut(place) {
            Some(row) => row.1.add(&sums),
            None => rows.push((path, sums)),
        }
    }
    rows.into_iter()
        .map(|(regions, sums)| PathRow { regions, totals: tree.totals(&sums) })
        .collect()
}

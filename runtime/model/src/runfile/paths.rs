//! Derives TAU's `a => b` rows from a call tree.

use std::collections::{HashMap, HashSet};

use super::tree::{Outermost, Sums, Tree};
use crate::{PathRow, RegionId, Run, TreeNode, call_tree};

/// Makes the rows of call paths up to `depth` regions long, if a depth is given. If any phase ran,
/// it also makes a `phase => timer` row for each timer, and the root counts as a phase, as in TAU.
pub(super) fn rows(tree: &Tree, run: &Run, depth: Option<u32>) -> Vec<PathRow> {
    let link = |node: usize| (tree.nodes[node].parent, tree.nodes[node].region);
    grouped_by(tree.nodes.len(), link, run, depth, |groups, outermost| {
        let mut sums: Vec<Sums> = Vec::new();
        for (node, &group) in tree.nodes.iter().skip(1).zip(&groups.of_node) {
            let own = tree.sums(node, outermost);
            match sums.get_mut(group as usize) {
                Some(sums) => sums.add(&own),
                None => sums.push(own),
            }
        }
        let row = |(regions, sums)| PathRow { regions, totals: tree.totals(&sums) };
        groups.paths.into_iter().zip(sums).map(row).collect()
    })
}

/// The same rows from a finished tree, which understates inclusive values under recursion. As in TAU, the
/// path of one of the program's timers has only timers.
pub fn of_tree(tree: &[TreeNode], run: &Run, depth: Option<u32>) -> Vec<PathRow> {
    let callers = depth.map(|_| call_tree::recorded_callers(tree, run));
    let link = |node: usize| {
        (callers.as_ref().map_or(tree[node].parent, |it| it[node]), tree[node].region)
    };
    grouped_by(tree.len(), link, run, depth, |groups, _| {
        // Each group takes the place of a region, and the root is the region after the last.
        let regions = [groups.paths.len() as u32].into_iter().chain(groups.of_node);
        let node = |(node, region): (&TreeNode, _)| TreeNode { region, ..node.clone() };
        let nodes: Vec<_> = tree.iter().zip(regions).map(node).collect();
        let rows = call_tree::flat_rows(&nodes, run.metrics.len()).into_iter().skip(1);
        groups
            .paths
            .into_iter()
            .zip(rows)
            .map(|(regions, row)| PathRow { regions, totals: row.totals })
            .collect()
    })
}

/// The nodes below the root, grouped by a path.
struct Groups {
    /// Each group's path, in the order of first appearance.
    paths: Vec<Vec<RegionId>>,
    of_node: Vec<u32>,
}

impl Groups {
    fn new(paths_of_nodes: impl Iterator<Item = Vec<RegionId>>) -> Self {
        let (mut paths, mut known) = (Vec::new(), HashMap::new());
        let group = |path| {
            *known.entry(path).or_insert_with_key(|path: &Vec<_>| {
                paths.push(path.clone());
                paths.len() as u32 - 1
            })
        };
        let of_node = paths_of_nodes.map(group).collect();
        Self { paths, of_node }
    }
}

/// `link` gives the parent and region of each of `count` nodes, and `add_up` makes rows of groups.
fn grouped_by(
    count: usize,
    link: impl Fn(usize) -> (Option<u32>, RegionId),
    run: &Run,
    depth: Option<u32>,
    add_up: impl Fn(Groups, Outermost) -> Vec<PathRow>,
) -> Vec<PathRow> {
    let is_phase = |&node: &usize| link(node).0.is_none() || run.region(link(node).1).phase;
    let upwards = |node| std::iter::successors(Some(node), |&node| Some(link(node).0? as usize));
    let mut rows = Vec::new();
    if let Some(depth) = depth.filter(|&depth| depth > 1) {
        let path = |node| {
            let mut path: Vec<_> = upwards(node).take(depth as usize).map(|n| link(n).1).collect();
            path.reverse();
            path
        };
        rows = add_up(Groups::new((1..count).map(path)), Outermost::OfPath);
    }
    if (1..count).any(|node| is_phase(&node)) {
        let path = |node| {
            let phase = upwards(node).skip(1).find(is_phase).unwrap_or(node);
            vec![link(phase).1, link(node).1]
        };
        let mut phases = add_up(Groups::new((1..count).map(path)), Outermost::OfRegion);
        let taken: HashSet<_> = rows.iter().map(|row| &row.regions).collect();
        phases.retain(|row| !taken.contains(&row.regions));
        rows.append(&mut phases);
    }
    rows
}

//! The call stacks that most formats are made of.

use std::borrow::Cow;
use std::io;

use tau_model::{LocationProfile, RegionId, Run, TreeNode, call_tree};

/// A location's call paths. A flat profile does not say who called whom, so there every timer is a
/// leaf under the root, with its exclusive values.
pub(crate) fn tree_of<'a>(profile: &'a LocationProfile, run: &Run) -> Cow<'a, [TreeNode]> {
    let paths = tau_analysis::call_paths(run, profile);
    if !paths.is_empty() {
        return paths;
    }
    let node = |(index, row): (usize, &tau_model::Row)| {
        let (parent, mut totals) = ((index > 0).then_some(0), row.totals.clone());
        for metric in (0..run.metrics.len()).filter(|_| index > 0) {
            totals.measures[metric].inclusive = totals.measures[metric].exclusive;
        }
        TreeNode { parent, region: row.region, folds_to: None, totals }
    };
    profile.rows.iter().enumerate().map(node).collect()
}

/// Refuses a tree that is too deep for a format that spells out the whole stack of every node.
///
/// The size of such a format grows with the square of the depth: a chain of 30,000 calls has 450
/// million frames. A tree passes if its stacks are short on average, however many it has.
pub(crate) fn check_depth(tree: &[TreeNode]) -> io::Result<()> {
    const MOST_FRAMES: u64 = 100_000_000;
    const HARMLESS_MEAN_DEPTH: u64 = 1000;
    let mut depths = Vec::<u64>::with_capacity(tree.len());
    for node in tree {
        depths.push(node.parent.map_or(1, |parent| depths[parent as usize] + 1));
    }
    let frames: u64 = depths.iter().sum();
    if frames <= MOST_FRAMES.max(HARMLESS_MEAN_DEPTH * tree.len() as u64) {
        return Ok(());
    }
    Err(io::Error::other(format!(
        "the call tree is {} calls deep, and this format repeats the whole stack for each path, \
         which makes {} frames. Use callgrind, parquet or csv",
        tau_text::count(depths.into_iter().max().unwrap_or(0)),
        tau_text::count(frames),
    )))
}

/// The regions from `node` up to the root.
pub(crate) fn upwards<'a>(
    tree: &'a [TreeNode],
    node: &'a TreeNode,
) -> impl Iterator<Item = RegionId> {
    call_tree::ancestry(tree, node).map(|node| node.region)
}

/// The regions from the root down to `node`.
pub(crate) fn downwards(tree: &[TreeNode], node: &TreeNode) -> Vec<RegionId> {
    let mut path: Vec<_> = upwards(tree, node).collect();
    path.reverse();
    path
}

/// Whether a location is a thread. The time of a logical track must not be added to that of
/// threads.
pub(crate) fn is_thread(profile: &LocationProfile, run: &Run) -> bool {
    !run.locations[profile.location].is_track
}

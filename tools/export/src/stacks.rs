//! The call stacks that most formats are made of.

use std::borrow::Cow;
use std::collections::HashMap;

use tau_model::{LocationProfile, RegionId, Run, TreeNode};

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

/// The regions from `node` up to the root.
pub(crate) fn upwards<'a>(
    tree: &'a [TreeNode],
    node: &'a TreeNode,
) -> impl Iterator<Item = RegionId> {
    let parent = |node: &&TreeNode| node.parent.map(|parent| &tree[parent as usize]);
    std::iter::successors(Some(node), parent).map(|node| node.region)
}

/// The regions from the root down to `node`.
pub(crate) fn downwards(tree: &[TreeNode], node: &TreeNode) -> Vec<RegionId> {
    let mut path: Vec<_> = upwards(tree, node).collect();
    path.reverse();
    path
}

/// The sum of many trees.
#[derive(Default)]
pub(crate) struct MergedTree {
    pub nodes: Vec<TreeNode>,
    children: HashMap<(Option<u32>, RegionId), u32>,
}

impl MergedTree {
    pub fn add(&mut self, tree: &[TreeNode]) {
        let mut merged_as = Vec::<u32>::with_capacity(tree.len());
        for node in tree {
            let (parent, region) = (node.parent.map(|at| merged_as[at as usize]), node.region);
            let index = *self.children.entry((parent, region)).or_insert_with(|| {
                self.nodes.push(TreeNode { parent, region, ..TreeNode::default() });
                (self.nodes.len() - 1) as u32
            });
            self.nodes[index as usize].totals += &node.totals;
            merged_as.push(index);
        }
    }
}

/// Whether a location's time can be added to that of the threads. A logical track's is not theirs.
pub(crate) fn is_thread(profile: &LocationProfile, run: &Run) -> bool {
    !run.locations[profile.location].is_track
}

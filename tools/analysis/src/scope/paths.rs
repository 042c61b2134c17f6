//! Builds a partial call tree from TAU's `a => b => c` rows where they do not determine a whole
//! one.

use std::borrow::Cow;
use std::collections::HashMap;

use tau_model::{CallTree, LocationProfile, PathRow, RegionId, Run, Totals, TreeNode};

/// The location's call tree, or else a forest with a node for each of its `a => b` rows; empty if
/// it has neither. Exclusive values add up either way.
///
/// TAU keeps only the last few frames of a path. A row whose callers could be reached in several
/// ways goes under a further root, behind nodes for those callers that have no figures at all.
pub fn call_paths<'a>(run: &Run, profile: &'a LocationProfile) -> Cow<'a, [TreeNode]> {
    if !profile.tree.is_empty() || profile.paths.is_empty() {
        return Cow::Borrowed(&profile.tree);
    }
    let paths: Vec<&PathRow> = profile.paths.iter().filter(|path| path.regions.len() > 1).collect();
    let roots = roots(run, profile, &paths);
    Cow::Owned(link(&roots.iter().chain(paths).collect::<Vec<_>>()))
}

/// The calls that have no recorded caller: the flat rows minus what the paths account for.
fn roots(run: &Run, profile: &LocationProfile, paths: &[&PathRow]) -> Vec<PathRow> {
    let mut called: HashMap<RegionId, Totals> = HashMap::new();
    for path in paths {
        *called.entry(path.regions[path.regions.len() - 1]).or_default() += &path.totals;
    }
    let remainders = profile.rows.iter().filter_map(|row| {
        let mut totals = row.totals.clone();
        if let Some(called) = called.get(&row.region) {
            totals.calls = totals.calls.checked_sub(called.calls).filter(|&calls| calls > 0)?;
            totals.subrs = totals.subrs.saturating_sub(called.subrs);
            for metric in 0..run.metrics.len() {
                let (left, taken) = (&mut totals.measures[metric], called.measures[metric]);
                left.exclusive = (left.exclusive - taken.exclusive).max(0.0);
                left.inclusive = (left.inclusive - taken.inclusive).max(left.exclusive);
            }
        }
        Some(PathRow { regions: vec![row.region], totals })
    });
    remainders.collect()
}

fn callers(path: &PathRow) -> &[RegionId] {
    &path.regions[..path.regions.len() - 1]
}

/// Makes each path a child of the path that ends in its callers, if there is exactly one.
fn link(paths: &[&PathRow]) -> Vec<TreeNode> {
    let mut ending_in: HashMap<&[RegionId], Option<usize>> = HashMap::new();
    for (index, path) in paths.iter().enumerate() {
        for ending in [&path.regions[..], &path.regions[1..]].into_iter().filter(|e| !e.is_empty())
        {
            ending_in.entry(ending).and_modify(|only| *only = None).or_insert(Some(index));
        }
    }
    let (mut children, mut loose) = (vec![Vec::new(); paths.len()], Vec::new());
    for (index, path) in paths.iter().enumerate() {
        match ending_in.get(callers(path)) {
            Some(&Some(parent)) => children[parent].push(index),
            _ => loose.push(index),
        }
    }
    let mut forest = Forest::default();
    let mut placed = vec![false; paths.len()];
    // Paths that form a cycle cannot be reached from the loose ones, so every path is tried once
    // more at the end.
    for start in loose.into_iter().chain(0..paths.len()) {
        if placed[start] {
            continue;
        }
        let mut pending = vec![(start, forest.bare_path(callers(paths[start])))];
        while let Some((index, parent)) = pending.pop() {
            if !std::mem::replace(&mut placed[index], true) {
                let PathRow { regions, totals } = paths[index];
                let node = forest.push(parent, regions[regions.len() - 1], totals.clone());
                pending.extend(children[index].iter().rev().map(|&child| (child, Some(node))));
            }
        }
    }
    forest.nodes
}

#[derive(Default)]
struct Forest {
    nodes: Vec<TreeNode>,
    /// The paths of callers without figures, each with its index in `nodes`.
    callers: CallTree<RegionId, Option<u32>>,
}

impl Forest {
    fn push(&mut self, parent: Option<u32>, region: RegionId, totals: Totals) -> u32 {
        self.nodes.push(TreeNode { parent, region, folds_to: None, totals });
        self.nodes.len() as u32 - 1
    }

    /// Finds or adds a chain of nodes without figures, under a root of its own, and returns its
    /// last node.
    fn bare_path(&mut self, regions: &[RegionId]) -> Option<u32> {
        let (mut caller, mut node) = (None, None);
        for &region in regions {
            let index = self.callers.child(caller, region);
            let known = self.callers[index as usize].totals;
            node = known.or_else(|| Some(self.push(node, region, Totals::default())));
            (caller, self.callers[index as usize].totals) = (Some(index), node);
        }
        node
    }
}

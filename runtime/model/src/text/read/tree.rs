//! Rebuilds the call tree from `a => b => c` rows, where they determine one.
//!
//! In the row `a => b => c`, the caller is identified by `a => b`, which we call its *context*. The
//! rows determine the tree if, apart from recursion, each context that makes calls is reached by
//! only one path.

use std::collections::{HashMap, HashSet};

use crate::call_tree::nearest_ancestors;
use crate::{PathRow, RegionId, Row, TreeNode};

/// Builds the call tree. The first of `rows` is the root. The result is empty if `paths` are
/// ambiguous or incomplete, or if they skip frames as the rows of phases do. Each of `sampled` is
/// one of `paths` or the root, followed by a function that samples found there.
pub(super) fn from_paths(
    rows: &[Row],
    paths: &[PathRow],
    sampled: &[PathRow],
    metrics: usize,
) -> Vec<TreeNode> {
    let tree = rows.first().and_then(|root| unfold(root, paths, sampled));
    let mut tree = tree.unwrap_or_default();
    // A function that only samples have seen has no `subrs`: the timers below it count for the one above.
    let counted = rows.iter().filter(|row| (row.totals.calls, row.totals.subrs) != (0, 0));
    let counted = HashSet::<_>::from_iter(counted.map(|row| row.region));
    let callers = nearest_ancestors(&tree, |region| counted.contains(region));
    if !agrees(&tree, &callers, rows) {
        return Vec::new();
    }
    add_up(&mut tree, &callers, metrics);
    tree
}

/// The rows that start with one context.
#[derive(Default)]
struct Context<'a> {
    calls: Vec<&'a PathRow>,
    /// The node that reached it.
    node: Option<u32>,
    /// Whether that node is on the path that is being walked.
    is_open: bool,
}

enum Step<'a> {
    Enter { parent: Option<u32>, path: &'a PathRow },
    Leave(&'a [RegionId]),
}

/// Walks the rows depth first from the root, using each once.
fn unfold(root: &Row, paths: &[PathRow], sampled: &[PathRow]) -> Option<Vec<TreeNode>> {
    let lengths = paths.iter().map(|path| path.regions.len() - 1);
    let length = lengths.chain(sampled.first().map(|_| 1)).max()?;
    let mut nodes_of_paths = HashMap::new();
    let mut contexts = HashMap::<&[RegionId], Context>::new();
    for path in paths {
        contexts.entry(path.regions.split_last()?.1).or_default().calls.push(path);
    }
    let root = PathRow { regions: vec![root.region], totals: root.totals.clone() };
    let (mut tree, mut steps) = (Vec::new(), vec![Step::Enter { parent: None, path: &root }]);
    while let Some(step) = steps.pop() {
        let (parent, path) = match step {
            Step::Enter { parent, path } => (parent, path),
            Step::Leave(key) => {
                contexts.get_mut(key)?.is_open = false;
                continue;
            }
        };
        let key = &path.regions[path.regions.len().saturating_sub(length)..];
        let node = Some(tree.len() as u32);
        let mut folds_to = None;
        // Rows of samples are callees that `subrs` does not count.
        let has_sampled_callees = contexts.get(key).is_some_and(|context| {
            context.node.is_none()
                && (path.totals.calls == 0
                    || context.calls.iter().all(|call| call.totals.calls == 0))
        });
        match contexts.get_mut(key) {
            Some(context) if context.is_open => folds_to = context.node,
            _ if path.totals.subrs == 0 && !has_sampled_callees => {}
            Some(context) if context.node.is_none() => {
                (context.node, context.is_open) = (node, true);
                steps.push(Step::Leave(key));
                steps.extend(
                    context.calls.iter().rev().map(|path| Step::Enter { parent: node, path }),
                );
            }
            _ => return None,
        }
        let (region, totals) = (*path.regions.last()?, path.totals.clone());
        tree.push(TreeNode { parent, region, folds_to, totals });
        if !sampled.is_empty() {
            nodes_of_paths.insert(&path.regions[..], folds_to.or(node));
        }
    }
    if tree.len() != paths.len() + 1 {
        return None;
    }
    let mut leaves = HashMap::new();
    for path in sampled {
        let (&region, timers) = path.regions.split_last()?;
        let parent = *nodes_of_paths.get(timers)?;
        let leaf = *leaves.entry((parent, region)).or_insert_with(|| {
            tree.push(TreeNode { parent, region, ..TreeNode::default() });
            tree.len() - 1
        });
        tree[leaf].totals += &path.totals;
    }
    Some(tree)
}

/// Whether the tree has the same numbers of calls and subroutine calls as the flat rows.
fn agrees(tree: &[TreeNode], callers: &[Option<u32>], rows: &[Row]) -> bool {
    let mut counts = HashMap::<RegionId, (u128, u128)>::new();
    for (node, &caller) in tree.iter().zip(callers) {
        let calls = u128::from(node.totals.calls);
        counts.entry(node.region).or_default().0 += calls;
        if let Some(caller) = caller {
            counts.entry(tree[caller as usize].region).or_default().1 += calls;
        }
    }
    let of = |row: &Row| (u128::from(row.totals.calls), u128::from(row.totals.subrs));
    // A function that samples found only inside a cycle of recursion has a row and no node.
    let is_only_inclusive =
        |row: &Row| of(row) == (0, 0) && row.totals.measures[0].exclusive == 0.0;
    let fits =
        |row: &Row| counts.remove(&row.region).map_or(is_only_inclusive(row), |it| it == of(row));
    rows.iter().all(fits) && counts.is_empty()
}

/// Makes each node's inclusive values and `subrs` those of its subtree, as [`TreeNode`] promises.
fn add_up(tree: &mut [TreeNode], callers: &[Option<u32>], metrics: usize) {
    for TreeNode { totals, .. } in tree.iter_mut() {
        totals.subrs = 0;
        (0..metrics).for_each(|m| totals.measures[m].inclusive = totals.measures[m].exclusive);
    }
    for child in (1..tree.len()).rev() {
        let (before, [TreeNode { parent: Some(parent), totals, .. }, ..]) =
            tree.split_at_mut(child)
        else {
            continue;
        };
        let caller = &mut before[callers[child].unwrap_or(*parent) as usize].totals;
        caller.subrs = caller.subrs.saturating_add(totals.calls);
        let parent = &mut before[*parent as usize].totals;
        (0..metrics).for_each(|m| parent.measures[m].inclusive += totals.measures[m].inclusive);
    }
}

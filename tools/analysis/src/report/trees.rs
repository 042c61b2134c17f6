//! The call tree from the top down, and turned on its head.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::{Activity, Mark, Named, PathNode, Summary, keep_top, rank_by, share, walk};

/// One line of a tree.
#[derive(Clone, Debug, Serialize)]
pub struct TreeRow {
    /// The number of rows above it in the tree.
    pub depth: usize,
    /// The function.
    #[serde(flatten)]
    pub function: Named,
    /// Top-down, the calls along this path; bottom-up, those of the row at depth 0 that came so.
    pub calls: u64,
    /// The exclusive value of those calls.
    pub exclusive: f64,
    /// Their inclusive value; top-down only.
    pub inclusive: Option<f64>,
    /// The share of the total: of the inclusive value top-down, of the exclusive one bottom-up.
    pub share: f64,
    /// Whether these are recursive calls, whose callees are listed under an ancestor.
    pub recursive: bool,
    /// Whether the callers above this one were not recorded.
    pub cut_short: bool,
    /// The function's marks.
    pub marks: Vec<Mark>,
}

impl TreeRow {
    fn new(summary: &Summary, entry: usize, depth: usize) -> Self {
        let mut marks = summary.entries[entry].figures.marks.clone();
        marks.retain(|&mark| mark != Mark::InclusiveAtLeast);
        Self {
            depth,
            function: summary.named(entry),
            calls: 0,
            exclusive: 0.0,
            inclusive: None,
            share: 0.0,
            recursive: false,
            cut_short: false,
            marks,
        }
    }
}

/// The paths that hold `min_share` of the total and lead to a selected entry, largest first, and
/// how many smaller ones there are.
pub(super) fn top_down(
    summary: &Summary,
    min_share: f64,
    top: Option<usize>,
) -> (Vec<TreeRow>, usize) {
    let nodes = &summary.tree.nodes;
    let total: f64 = nodes.iter().map(|node| node.exclusive).sum();
    let mut wanted: Vec<_> =
        nodes.iter().map(|node| summary.entries[node.entry].selected).collect();
    // A throttled function has no time of its own to show, and may be why its caller is slow.
    let large = |node: &PathNode| {
        let throttled = summary.entries[node.entry].figures.untimed_calls > 0;
        let parent = node.parent.filter(|_| throttled).map(|parent| &nodes[parent as usize]);
        share(parent.unwrap_or(node).inclusive, total) >= min_share
    };
    let mut shown: Vec<_> = nodes.iter().zip(&wanted).map(|(node, &w)| w && large(node)).collect();
    for (index, node) in nodes.iter().enumerate().rev() {
        if let Some(parent) = node.parent {
            wanted[parent as usize] |= wanted[index];
            shown[parent as usize] |= shown[index];
        }
    }
    let mut order: Vec<_> = (0..nodes.len()).collect();
    rank_by(&mut order, |&index| nodes[index].inclusive);
    // No path is larger than its beginning, which also comes first among equals: so the rest is a tree.
    let beyond_top = order.iter().filter(|&&index| shown[index]).skip(top.unwrap_or(usize::MAX));
    Vec::from_iter(beyond_top).into_iter().for_each(|&index| shown[index] = false);
    order.sort_by_key(|&index| nodes[index].cut_short);
    let row = |(index, depth): (usize, usize)| {
        let node = &nodes[index];
        TreeRow {
            calls: node.calls,
            exclusive: node.exclusive,
            inclusive: Some(node.inclusive),
            share: share(node.inclusive, total),
            recursive: node.recursive,
            cut_short: node.cut_short,
            ..TreeRow::new(summary, node.entry, depth)
        }
    };
    let walked = walk::preorder(order.into_iter(), |index| nodes[index].parent);
    let rows: Vec<_> = walked.into_iter().filter(|&(index, _)| shown[index]).map(row).collect();
    let omitted = wanted.iter().filter(|&&wanted| wanted).count() - rows.len();
    (rows, omitted)
}

/// Calls of one function, followed up their paths as far as one entry.
struct Climb<'a> {
    entry: usize,
    /// The calls, each with the ancestor that has been reached.
    from: Vec<(&'a PathNode, &'a PathNode)>,
    exclusive: f64,
}

/// `from` by the entry reached, largest first.
fn grouped<'a>(from: impl Iterator<Item = (&'a PathNode, &'a PathNode)>) -> Vec<Climb<'a>> {
    let mut by_entry = BTreeMap::new();
    for (calls, reached) in from {
        let entry = reached.entry;
        let climb =
            by_entry.entry(entry).or_insert(Climb { entry, from: Vec::new(), exclusive: 0.0 });
        climb.from.push((calls, reached));
        climb.exclusive += calls.exclusive;
    }
    let mut climbs: Vec<_> = by_entry.into_values().collect();
    rank_by(&mut climbs, |climb| climb.exclusive);
    climbs
}

/// The `top` selected entries, each with the chains of callers that hold `min_share` of the total,
/// and how many other entries there are.
pub(super) fn bottom_up(
    summary: &Summary,
    min_share: f64,
    top: Option<usize>,
) -> (Vec<TreeRow>, usize) {
    let nodes = &summary.tree.nodes;
    let share_of = |climb: &Climb| share(climb.exclusive, summary.overview.total);
    let counts = |node: &&PathNode| {
        let entry = &summary.entries[node.entry];
        entry.selected && entry.activity != Activity::Idle && !node.cut_short
    };
    let mut starts = grouped(nodes.iter().filter(counts).map(|node| (node, node)));
    let all = starts.len();
    starts.retain(|climb| share_of(climb) >= min_share);
    keep_top(&mut starts, top);
    let omitted = all - starts.len();

    let mut rows = Vec::new();
    let mut pending: Vec<_> = starts.into_iter().rev().map(|climb| (climb, 0)).collect();
    while let Some((climb, depth)) = pending.pop() {
        rows.push(TreeRow {
            calls: climb.from.iter().fold(0, |sum, (calls, _)| calls.calls.saturating_add(sum)),
            exclusive: climb.exclusive,
            share: share_of(&climb),
            ..TreeRow::new(summary, climb.entry, depth)
        });
        let higher = climb.from.iter().filter_map(|&(calls, reached)| {
            let caller = &nodes[reached.parent? as usize];
            (summary.name(caller.entry) != tau_model::ROOT_NAME).then_some((calls, caller))
        });
        let callers = grouped(higher).into_iter().filter(|caller| share_of(caller) >= min_share);
        pending.extend(callers.rev().map(|caller| (caller, depth + 1)));
    }
    (rows, omitted)
}

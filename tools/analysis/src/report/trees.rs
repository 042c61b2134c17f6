//! The call tree, top-down and bottom-up.

use std::collections::BTreeMap;

use serde::Serialize;
use tau_model::{Count, call_tree, most_calls};

use crate::{Activity, Mark, Named, PathNode, Summary, keep_top, rank_by, share, uncertainty};

/// One line of a tree.
#[derive(Clone, Debug, Serialize)]
pub struct TreeRow {
    /// Its depth in the tree; 0 for a root.
    pub depth: usize,
    /// The function.
    #[serde(flatten)]
    pub function: Named,
    /// Top-down, the calls along this path. Bottom-up, the calls of the function at depth 0 that
    /// came through this chain of callers.
    pub calls: u64,
    /// How well that number is known.
    #[serde(serialize_with = "crate::count_name")]
    pub count: Count,
    /// The exclusive value of those calls.
    pub exclusive: f64,
    /// Its [uncertainty](crate::Figures::uncertainty).
    pub uncertainty: f64,
    /// Their inclusive value; top-down only.
    pub inclusive: Option<f64>,
    /// The share of the total: of the inclusive value top-down, of the exclusive one bottom-up.
    /// Neither includes idle time.
    pub share: f64,
    /// How much of the inclusive value is idle time.
    pub idle: f64,
    /// Whether these are recursive calls, whose callees are listed under an ancestor.
    pub recursive: bool,
    /// Whether the function has more inclusive value in the ranking, because it leads to recursive calls whose
    /// callees are listed under an ancestor; top-down only.
    pub in_cycle: bool,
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
            count: summary.entries[entry].figures.count,
            exclusive: 0.0,
            uncertainty: 0.0,
            inclusive: None,
            share: 0.0,
            idle: 0.0,
            recursive: false,
            in_cycle: false,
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
    let (nodes, total) = (&summary.tree, summary.overview.total);
    let entry = |index: usize| &summary.entries[nodes[index].region.entry()];
    let is_idle = |index: usize| entry(index).activity == Activity::Idle;
    // Shares leave idle time out, as they do in the ranking.
    let idle =
        call_tree::subtree_sums(
            nodes,
            |i| if is_idle(i) { nodes[i].totals.exclusive } else { 0.0 },
        );
    let busy = |index: usize| (nodes[index].totals.inclusive - idle[index]).max(0.0);
    let is_large = |value: f64| share(value, total) >= min_share;
    // An idle timer has no share, so it is shown if it is long and its caller is shown anyway.
    let is_long_idle = |index: usize| {
        is_idle(index)
            && is_large(nodes[index].totals.inclusive)
            && nodes[index].parent.is_none_or(|parent| is_large(busy(parent as usize)))
    };

    let all = 0..nodes.len();
    let mut wanted: Vec<_> = all.clone().map(|i| entry(i).selected).collect();
    let mut shown: Vec<_> =
        all.clone().map(|i| wanted[i] && (is_large(busy(i)) || is_long_idle(i))).collect();
    let mut size: Vec<_> = all.clone().map(busy).collect();
    for (index, node) in nodes.iter().enumerate().rev() {
        if let Some(parent) = node.parent.map(|parent| parent as usize) {
            wanted[parent] |= wanted[index];
            shown[parent] |= shown[index];
            size[parent] = size[parent].max(size[index]);
        }
    }
    // A parent is at least as large as its children and comes first among equals, so the nodes that
    // are kept still form a tree.
    let mut order: Vec<_> = all.filter(|&index| shown[index]).collect();
    rank_by(&mut order, |&index| size[index]);
    keep_top(&mut order, top);
    order.sort_by_key(|&index| nodes[index].region.cut_short);
    let in_cycles = summary.in_cycles();
    let row = |(index, depth): (usize, usize)| {
        let PathNode { region, totals, .. } = nodes[index];
        let (calls, count) = summary.shown_calls(region.entry(), totals.calls, totals.most_calls);
        let mut row = TreeRow {
            calls,
            count,
            exclusive: totals.exclusive,
            uncertainty: uncertainty(totals.variance),
            inclusive: Some(totals.inclusive),
            share: share(busy(index), total),
            idle: idle[index],
            recursive: region.recursive,
            in_cycle: in_cycles[region.entry()] && !region.recursive,
            cut_short: region.cut_short,
            ..TreeRow::new(summary, region.entry(), depth)
        };
        if totals.most_calls > 0 && !row.marks.contains(&Mark::Estimated) {
            row.marks.push(Mark::Estimated);
        }
        row
    };
    let rows: Vec<_> = call_tree::preorder(nodes, order.into_iter()).into_iter().map(row).collect();
    let omitted = wanted.iter().filter(|&&wanted| wanted).count() - rows.len();
    (rows, omitted)
}

/// Calls of one function whose chains of callers have been followed upwards to the same entry.
struct CallerChain<'a> {
    entry: usize,
    /// The calls, each with the ancestor that has been reached.
    from: Vec<(&'a PathNode, &'a PathNode)>,
    exclusive: f64,
}

impl CallerChain<'_> {
    /// The sums of the `calls` and the `most_calls`.
    fn calls(&self) -> (u64, u64) {
        let all = self.from.iter().map(|(node, _)| (node.totals.calls, node.totals.most_calls));
        all.fold((0, 0), |sum, it| (it.0.saturating_add(sum.0), most_calls(sum, it)))
    }
}

/// Groups `from` by the entry that was reached, largest group first.
fn grouped<'a>(from: impl Iterator<Item = (&'a PathNode, &'a PathNode)>) -> Vec<CallerChain<'a>> {
    let mut by_entry = BTreeMap::new();
    for (calls, reached) in from {
        let entry = reached.region.entry();
        let chain = by_entry.entry(entry).or_insert(CallerChain {
            entry,
            from: Vec::new(),
            exclusive: 0.0,
        });
        chain.from.push((calls, reached));
        chain.exclusive += calls.totals.exclusive;
    }
    let mut chains: Vec<_> = by_entry.into_values().collect();
    rank_by(&mut chains, |chain| chain.exclusive);
    chains
}

/// The `top` selected entries, each with the chains of callers that hold `min_share` of the total,
/// and how many other entries there are.
pub(super) fn bottom_up(
    summary: &Summary,
    min_share: f64,
    top: Option<usize>,
) -> (Vec<TreeRow>, usize) {
    let nodes = &summary.tree;
    let share_of = |chain: &CallerChain| share(chain.exclusive, summary.overview.total);
    let counts = |node: &&PathNode| {
        let entry = &summary.entries[node.region.entry()];
        entry.selected && entry.activity != Activity::Idle && !node.region.cut_short
    };
    let mut starts = grouped(nodes.iter().filter(counts).map(|node| (node, node)));
    let all = starts.len();
    starts.retain(|chain| share_of(chain) >= min_share);
    keep_top(&mut starts, top);
    let omitted = all - starts.len();

    let mut rows = Vec::new();
    let mut pending: Vec<_> = starts.into_iter().rev().map(|chain| (chain, 0, false)).collect();
    while let Some((chain, depth, is_divided)) = pending.pop() {
        let (calls, most) = chain.calls();
        let (calls, count) = summary.shown_calls(
            chain.from[0].0.region.entry(),
            calls,
            if is_divided { most } else { 0 },
        );
        rows.push(TreeRow {
            calls,
            exclusive: chain.exclusive,
            count,
            uncertainty: uncertainty(
                chain.from.iter().map(|(calls, _)| calls.totals.variance).sum(),
            ),
            share: share_of(&chain),
            ..TreeRow::new(summary, chain.entry, depth)
        });
        let higher = chain.from.iter().filter_map(|&(calls, reached)| {
            let caller = &nodes[reached.parent? as usize];
            (summary.name(caller.region.entry()) != tau_model::ROOT_NAME).then_some((calls, caller))
        });
        // Estimated calls add up to an exact number up to a caller that was not counted.
        let by_samples = |(calls, reached): &(&PathNode, &PathNode)| {
            let caller = reached.parent.map(|it| nodes[it as usize].region.entry());
            calls.totals.most_calls > 0 && caller.is_some_and(|it| !summary.is_counted(it))
        };
        let is_divided = is_divided || chain.from.iter().any(by_samples);
        let callers = grouped(higher).into_iter().filter(|caller| share_of(caller) >= min_share);
        pending.extend(callers.rev().map(|caller| (caller, depth + 1, is_divided)));
    }
    (rows, omitted)
}

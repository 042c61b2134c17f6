//! Turns one thread's node blocks into its call tree, flat rows and open stack.
//!
//! The file holds exclusive times, and inclusive times are sums of those. So they add up wherever
//! the writer was stopped. Only a recursive region needs a recorded inclusive time.

use std::collections::BTreeMap;

use super::blocks::Block;
use super::definitions::Ids;
use super::hidden_callers;
use super::layout::{halves, kind, measures, node};
use super::time::TimeScale;
use crate::metrics::Coverage;
use crate::*;

/// A node, with times in ticks.
pub struct Node<'a> {
    block: Block<'a>,
    pub parent: Option<u32>,
    folds_to: Option<u32>,
    pub region: RegionId,
    /// Whether a call is open here, on the folded path of the running node.
    open: bool,
    subrs: u64,
    exclusive: u64,
    subtree: u64,
    others: Option<Box<Others<'a>>>,
}

/// A node's metrics other than time.
#[derive(Default)]
struct Others<'a> {
    /// The inclusive values here are the sums over its subtree.
    measures: Measures,
    /// For a cyclic node: each metric's index in the run, its block, and where its words begin.
    stored: Vec<(usize, Block<'a>, usize)>,
}

impl Node<'_> {
    /// Whether its region recurses, so that its inclusive values are not those of its subtree.
    fn is_cyclic(&self) -> bool {
        self.block.word(node::LINKS) & node::CYCLIC != 0 && self.parent.is_some()
    }

    /// Whether it has a timed call open. A node can be on the running path without one, if its call
    /// is only counted or if it is above a folded pair.
    fn has_open_call(&self) -> bool {
        self.open && may_be_open(self.block)
    }

    fn other_measures(&self) -> Measures {
        self.others.as_ref().map(|others| others.measures.clone()).unwrap_or_default()
    }

    /// Whether it is on the path of the running node.
    pub fn is_open(&self) -> bool {
        self.open
    }

    /// The number of its region in its process.
    pub fn local_region(&self) -> u32 {
        halves(self.block.word(node::OWNER)).1
    }

    /// The place of its block in the file.
    pub fn place(&self) -> u32 {
        self.block.place
    }
}

/// One thread's nodes, parents first.
pub struct Tree<'a> {
    pub nodes: Vec<Node<'a>>,
    scale: TimeScale,
    now: u64,
    last_event: u64,
    /// For each metric other than time, its index in the run and the thread's total.
    metrics: Vec<(usize, u64)>,
}

/// Exact sums over nodes, in ticks.
pub struct Sums {
    others: Measures,
    calls: u64,
    untimed: u64,
    subrs: u64,
    inclusive: u64,
    exclusive: u64,
    ended: u64,
    ended_exclusive: u64,
    squares: u128,
    min: u64,
    max: u64,
}

impl Sums {
    pub fn add(&mut self, other: &Self) {
        for (sum, more) in [
            (&mut self.calls, other.calls),
            (&mut self.untimed, other.untimed),
            (&mut self.subrs, other.subrs),
            (&mut self.inclusive, other.inclusive),
            (&mut self.exclusive, other.exclusive),
            (&mut self.ended, other.ended),
            (&mut self.ended_exclusive, other.ended_exclusive),
        ] {
            *sum = sum.saturating_add(more);
        }
        self.others += &other.others;
        self.squares = self.squares.saturating_add(other.squares);
        self.min = self.min.min(other.min);
        self.max = self.max.max(other.max);
    }
}

/// Which activations of a recursive region count as inclusive time.
#[derive(Clone, Copy)]
pub enum Outermost {
    /// Those that no other activation of the region encloses.
    OfRegion,
    /// Those that no other activation of the same call-path row encloses.
    OfPath,
}

/// A lower bound for the time at which a timer last started or stopped. Probes store only when a
/// call starts, and it ends at least its own exclusive time after that.
pub fn last_event(nodes: &[Block], scale: TimeScale) -> u64 {
    let event = |block: &Block| {
        let (start, exclusive) = (start_of(*block), block.word(node::EXCLUSIVE));
        let own = exclusive.wrapping_sub(block.word(node::BASE));
        if scale.is_open(exclusive) {
            // The call is open, so the word is its exclusive time so far minus the tick at which it
            // last began to run.
            start.max(own.wrapping_neg())
        } else {
            start.saturating_add((own as i64).max(0) as u64)
        }
    };
    nodes.iter().map(event).max().unwrap_or(0)
}

/// When a node's latest timed call began.
fn start_of(block: Block) -> u64 {
    block.word(node::START) & !node::NOT_OPEN
}

/// Whether a node has a timed call open, provided that it is on the running path.
pub fn may_be_open(block: Block) -> bool {
    block.word(node::CALLS).wrapping_add(block.word(node::CARRIED_CALLS)) as i64 > 0
        && block.word(node::START) & node::NOT_OPEN == 0
}

/// For how long the counter whose words begin at `first` was counted.
pub fn coverage(block: Block, first: usize) -> Coverage {
    let [enabled, running] =
        [measures::ENABLED, measures::RUNNING].map(|word| block.word(first + word) as f64);
    // The second is the larger only if the writer was stopped between storing the two.
    Coverage { enabled, running: running.min(enabled) }
}

/// Marks the node that is running, if the thread has not ended.
///
/// If the writer was stopped between two stores, or kept writing while the file was read, no node
/// or several may seem to be running. The one that began last is then marked. The times of those
/// that seem to run are corrected so that all times add up to the thread's time, which the root
/// records.
fn find_running(nodes: &mut [Node], scale: TimeScale, now: u64) {
    let whole = nodes.first().map(|root| root.block.word(node::INCLUSIVE));
    let Some(whole) = whole.filter(|&word| scale.is_open(word)) else { return };
    let sum = nodes.iter().fold(0u64, |sum, node| sum.saturating_add(node.exclusive));
    let mut missing = i128::from(scale.total(whole, now)) - i128::from(sum);
    let seems_to_run = |node: &Node| scale.is_open(node.block.word(node::EXCLUSIVE));
    let any_runs = nodes.iter().any(seems_to_run);
    let mut running: Vec<_> = nodes.iter_mut().filter(|n| !any_runs || seems_to_run(n)).collect();
    running.sort_by_key(|node| start_of(node.block));
    for (i, node) in running.into_iter().rev().enumerate() {
        let corrected = (i128::from(node.exclusive) + missing).max(0);
        missing -= corrected - i128::from(node.exclusive);
        (node.open, node.exclusive, node.subtree) = (i == 0, corrected as u64, corrected as u64);
    }
}

impl<'a> Tree<'a> {
    /// Reads the nodes that are connected to the root, counting open timers up to `now`.
    pub fn read(blocks: &[Block<'a>], ids: &Ids, scale: TimeScale, now: u64) -> Self {
        let mut nodes: Vec<Node> = Vec::with_capacity(blocks.len());
        for &block in blocks {
            let find = |place| nodes.binary_search_by_key(&place, |n| n.block.place).ok();
            let (parent, target) = halves(block.word(node::LINKS) & !node::CYCLIC);
            let parent = find(parent).map(|i| i as u32);
            let folds_to = if target == 0 { None } else { find(target).map(|i| i as u32) };
            let region = ids.region(halves(block.word(node::OWNER)).1.into());
            if let Some(region) = region.filter(|_| parent.is_some() || nodes.is_empty()) {
                let exclusive = scale.total(block.word(node::EXCLUSIVE), now);
                let (open, subrs, subtree) = (false, 0, exclusive);
                nodes.push(Node {
                    block,
                    parent,
                    folds_to,
                    region,
                    open,
                    subrs,
                    exclusive,
                    subtree,
                    others: None,
                });
            }
        }
        if !ids.switched_off.is_empty() {
            let mut links =
                Vec::from_iter(nodes.iter().map(|it| (it.parent, it.region, it.place())));
            hidden_callers::restore(&mut links, &ids.switched_off);
            nodes.iter_mut().zip(links).for_each(|(node, link)| node.parent = link.0);
        }
        find_running(&mut nodes, scale, now);
        for i in (1..nodes.len()).rev() {
            let Node { block, parent, subtree, open, .. } = nodes[i];
            let parent = &mut nodes[parent.unwrap_or(0) as usize];
            let calls = block.word(node::CALLS).saturating_add(block.word(node::UNTIMED));
            parent.subrs = parent.subrs.saturating_add(calls);
            parent.subtree = parent.subtree.saturating_add(subtree);
            parent.open |= open;
        }
        Self { nodes, scale, now, last_event: last_event(blocks, scale), metrics: Vec::new() }
    }

    /// The index of the node whose block is at `place`.
    pub fn index_of(&self, place: u32) -> Option<usize> {
        self.nodes.binary_search_by_key(&place, |node| node.block.place).ok()
    }

    /// Adds the metrics other than time, from the thread's measures and quantity blocks.
    pub fn add_metrics(&mut self, blocks: &[Block<'a>], ids: &Ids) {
        let mut totals: BTreeMap<usize, u64> =
            ids.metrics.iter().map(|&metric| (metric, 0)).collect();
        for &block in blocks {
            let Some(i) = self.index_of(halves(block.word(measures::OWNER)).1) else { continue };
            let is_cyclic = self.nodes[i].is_cyclic();
            let others = self.nodes[i].others.get_or_insert_default();
            for (metric, first) in block.metric_words(&ids.counters, &ids.metrics) {
                let value = block.word(first + measures::EXCLUSIVE);
                totals.entry(metric).and_modify(|total| *total = total.wrapping_add(value));
                let value = Measure { inclusive: value as f64, exclusive: value as f64 };
                let counted = (block.kind() == kind::MEASURES).then(|| coverage(block, first));
                others.measures.set(metric, value, counted.unwrap_or_default());
                others.stored.extend(is_cyclic.then_some((metric, block, first)));
            }
        }
        self.metrics = totals.into_iter().collect();
        for &(metric, _) in &self.metrics {
            // A node with no block for a quantity gets an explicit zero, like one with a counter.
            for node in &mut self.nodes {
                node.others.get_or_insert_default().measures[metric] += Measure::default();
            }
            for i in (1..self.nodes.len()).rev() {
                let Node { parent, ref others, .. } = self.nodes[i];
                let below = others.as_ref().map_or(0.0, |others| others.measures[metric].inclusive);
                let above = self.nodes[parent.unwrap_or(0) as usize].others.get_or_insert_default();
                above.measures[metric].inclusive += below;
            }
        }
    }

    /// A node's figures, with an open call taken to end now.
    #[inline(always)]
    pub fn sums(&self, node: &Node, outermost: Outermost) -> Sums {
        let word = |index| node.block.word(index);
        let not_negative = |value: u64| (value as i64).max(0) as u64;
        let (recorded, other_recorded) = match outermost {
            Outermost::OfRegion => (word(node::INCLUSIVE), measures::INCLUSIVE),
            Outermost::OfPath => (word(node::PATH_INCLUSIVE), measures::PATH_INCLUSIVE),
        };
        let cyclic = node.is_cyclic();
        let mut sums = Sums {
            others: node.other_measures(),
            calls: word(node::CALLS).saturating_add(word(node::UNTIMED)),
            untimed: word(node::UNTIMED),
            subrs: node.subrs,
            inclusive: if cyclic { self.scale.total(recorded, self.now) } else { node.subtree },
            exclusive: node.exclusive,
            ended: not_negative(word(node::CALLS).wrapping_add(word(node::CARRIED_CALLS))),
            ended_exclusive: not_negative(node.exclusive.wrapping_add(word(node::CARRIED_TIME))),
            squares: u128::from(word(node::SQUARES_HIGH)) << 64
                | u128::from(word(node::SQUARES_LOW)),
            min: word(node::MIN),
            max: word(node::MAX),
        };
        if cyclic {
            let stored = node.others.as_ref().map_or(&[][..], |others| &others.stored);
            for &(metric, total) in &self.metrics {
                let words = stored.iter().find(|words| words.0 == metric);
                let value =
                    words.map_or(0, |&(_, block, first)| block.word(first + other_recorded));
                let open = if self.scale.is_open(recorded) { total } else { 0 };
                sums.others[metric].inclusive =
                    not_negative(value.wrapping_add(open)).min(total) as f64;
            }
        }
        if node.has_open_call() {
            let own = u128::from(not_negative(node.exclusive.wrapping_sub(word(node::BASE))));
            let length = self.now.saturating_sub(word(node::START));
            sums.squares = sums.squares.saturating_add(own * own);
            (sums.min, sums.max) = (sums.min.min(length), sums.max.max(length));
        }
        sums
    }

    /// Sums in nanoseconds.
    #[inline(always)]
    pub fn totals(&self, sums: &Sums) -> Totals {
        let [inclusive, exclusive] = [sums.inclusive, sums.exclusive].map(|t| self.scale.span(t));
        let spread =
            Spread::from_sums(sums.ended, sums.ended_exclusive, sums.squares, sums.min, sums.max);
        let mut measures = sums.others.clone();
        measures[0] = Measure { inclusive, exclusive };
        Totals {
            calls: sums.calls,
            untimed_calls: sums.untimed,
            most_calls: 0,
            subrs: sums.subrs,
            measures,
            spread: spread.scaled(self.scale.tick_ns),
        }
    }

    /// The parts of a profile that come from the nodes, except for the call-path rows.
    pub fn profile(&self, unfinished: bool, with_tree: bool) -> LocationProfile {
        let tree_node = |node: &Node| {
            let mut sums = self.sums(node, Outermost::OfRegion);
            if node.is_cyclic() {
                (sums.inclusive, sums.others) = (node.subtree, node.other_measures());
            }
            let Node { parent, region, folds_to, .. } = *node;
            TreeNode { parent, region, folds_to, totals: self.totals(&sums) }
        };
        let frame = |node: &Node| {
            let start = node.has_open_call().then(|| node.block.word(node::START));
            let ticks = self.now.saturating_sub(start.unwrap_or(self.last_event));
            OpenFrame { region: node.region, open_for: self.scale.span(ticks) }
        };
        let tree = if with_tree { self.nodes.iter().map(tree_node).collect() } else { Vec::new() };
        LocationProfile {
            rows: self.rows(&tree, unfinished),
            tree,
            futures: self.polls(),
            stack: self.nodes.iter().filter(|node| node.open).map(frame).collect(),
            began: self.nodes.first().map_or(0, |root| self.scale.instant(start_of(root.block))),
            last_event: self.scale.instant(self.last_event),
            ..LocationProfile::default()
        }
    }

    /// The flat rows, in the order in which their regions first ran. `tree` may be empty.
    fn rows(&self, tree: &[TreeNode], unfinished: bool) -> Vec<Row> {
        let node = |&index: &u32| &self.nodes[index as usize];
        let mut order: Vec<u32> = (0..self.nodes.len() as u32).collect();
        order.sort_by_key(|index| node(index).region);
        let mut by_region: Vec<_> =
            order.chunk_by(|a, b| node(a).region == node(b).region).collect();
        by_region.sort_unstable_by_key(|indices| indices[0]);
        let row = |indices: &[u32]| {
            let (first, others) = (node(&indices[0]), indices[1..].iter().map(node));
            let totals = match tree.get(indices[0] as usize) {
                Some(in_tree) if indices.len() == 1 && !first.is_cyclic() => in_tree.totals.clone(),
                _ => {
                    let mut sums = self.sums(first, Outermost::OfRegion);
                    others.for_each(|node| sums.add(&self.sums(node, Outermost::OfRegion)));
                    self.totals(&sums)
                }
            };
            let is_open =
                |node: &Node| node.open || self.scale.is_open(node.block.word(node::INCLUSIVE));
            let partial = unfinished && indices.iter().map(node).any(is_open);
            Row { region: first.region, totals, partial }
        };
        by_region.into_iter().map(row).collect()
    }

    fn polls(&self) -> Vec<FutureStats> {
        let mut futures = BTreeMap::<RegionId, FutureStats>::new();
        for node in self.nodes.iter().filter(|node| node.block.word(node::POLLS) > 0) {
            let stats = futures.entry(node.region).or_default();
            let longest = self.scale.span(node.block.word(node::LONGEST_POLL));
            stats.region = node.region;
            stats.polls = stats.polls.saturating_add(node.block.word(node::POLLS));
            stats.longest_poll = stats.longest_poll.max(longest);
        }
        futures.into_values().collect()
    }
}

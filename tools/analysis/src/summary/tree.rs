//! The call trees of all threads as one.

use serde::Serialize;
use tau_model::Lookup;

use super::rollup::Keys;
use crate::scope::Slice;
use crate::walk;

/// The calls of one entry along one path, on all threads, in the chosen metric.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct PathNode {
    /// An index into [`CallTree::nodes`].
    pub parent: Option<u32>,
    /// An index into [`Summary::entries`](super::Summary::entries).
    pub entry: usize,
    /// Whether these are recursive calls, whose own callees are listed under an ancestor.
    pub recursive: bool,
    /// Whether this only names a caller on a path whose beginning was not recorded.
    pub cut_short: bool,
    /// The number of calls.
    pub calls: u64,
    /// Their value without callees.
    pub exclusive: f64,
    /// Their value with callees.
    pub inclusive: f64,
    /// The largest exclusive value on one thread.
    pub most_on_a_thread: f64,
    /// The longest finished call in the run's first metric, where that is known.
    pub longest_call: Option<f64>,
}

/// All calls from one entry to another.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Edge {
    /// An index into [`Summary::entries`](super::Summary::entries).
    pub caller: usize,
    /// Likewise.
    pub callee: usize,
    /// The number of calls.
    pub calls: u64,
    /// The callee's exclusive value in them.
    pub exclusive: f64,
    /// Its inclusive value in those that are not inside another call of it.
    pub inclusive: f64,
}

/// The merged call tree, parents before children.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct CallTree {
    /// Empty if call paths were not asked for or not recorded.
    pub nodes: Vec<PathNode>,
}

impl CallTree {
    /// The call graph, in the order in which its edges first occur.
    pub fn edges(&self) -> Vec<Edge> {
        let nodes = &self.nodes;
        let outermost = walk::outermost(nodes.len(), |i| nodes[i].parent, |i| nodes[i].entry);
        let (mut edges, mut known) = (Vec::<Edge>::new(), Lookup::default());
        for (node, is_outermost) in nodes.iter().zip(outermost) {
            let Some(parent) = node.parent.filter(|_| !node.cut_short) else { continue };
            let (caller, callee) = (nodes[parent as usize].entry, node.entry);
            let ends = (caller, callee);
            let index = known.number(ends, |i| (edges[i].caller, edges[i].callee) == ends);
            if index == edges.len() {
                edges.push(Edge { caller, callee, ..Edge::default() });
            }
            let edge = &mut edges[index];
            edge.calls = edge.calls.saturating_add(node.calls);
            edge.exclusive += node.exclusive;
            edge.inclusive += if is_outermost { node.inclusive } else { 0.0 };
        }
        edges
    }

    /// A node and its ancestors, innermost first.
    pub fn ancestry(&self, node: usize) -> impl Iterator<Item = &PathNode> {
        let parent = |node: &&PathNode| node.parent.map(|parent| &self.nodes[parent as usize]);
        std::iter::successors(Some(&self.nodes[node]), parent)
    }
}

/// Builds a [`CallTree`].
#[derive(Default)]
pub(super) struct Merger {
    nodes: Vec<PathNode>,
    ids: Lookup,
    /// Each node's exclusive value on the thread being added; zero between threads.
    on_thread: Vec<f64>,
}

impl Merger {
    /// Above the level of functions, a call within one entry is no step on the path.
    pub fn add(&mut self, slice: &Slice, keys: &Keys, metric: usize) {
        let mut merged: Vec<u32> = Vec::with_capacity(slice.tree.len());
        for node in slice.tree.iter() {
            let (entry, value) = (keys.of(node.region), node.totals.measures[metric]);
            let parent = node.parent.map(|parent| merged[parent as usize]);
            let within = parent.filter(|&p| {
                !keys.rollup.keeps_functions() && self.nodes[p as usize].entry == entry
            });
            let cut_short = !slice.whole_tree && node.totals == Default::default();
            let id = within
                .unwrap_or_else(|| self.node(parent, entry, node.folds_to.is_some(), cut_short));
            let target = &mut self.nodes[id as usize];
            target.calls = target.calls.saturating_add(node.totals.calls);
            target.exclusive += value.exclusive;
            self.on_thread[id as usize] += value.exclusive;
            if within.is_none() {
                target.inclusive += value.inclusive;
            }
            if let Some((_, longest)) = node.totals.spread.range {
                target.longest_call = Some(longest.max(target.longest_call.unwrap_or(0.0)));
            }
            merged.push(id);
        }
        for id in merged {
            let most = &mut self.nodes[id as usize].most_on_a_thread;
            *most = most.max(std::mem::take(&mut self.on_thread[id as usize]));
        }
    }

    fn node(&mut self, parent: Option<u32>, entry: usize, recursive: bool, cut_short: bool) -> u32 {
        let node = PathNode { parent, entry, recursive, cut_short, ..PathNode::default() };
        let key = |node: &PathNode| (node.parent, node.entry, node.recursive, node.cut_short);
        let id = self.ids.number((parent, entry), |id| key(&self.nodes[id]) == key(&node));
        if id == self.nodes.len() {
            self.nodes.push(node);
            self.on_thread.push(0.0);
        }
        id as u32
    }

    pub fn finish(mut self) -> CallTree {
        for index in (0..self.nodes.len()).rev() {
            let PathNode { parent, inclusive, .. } = self.nodes[index];
            let parent = parent.map(|parent| &mut self.nodes[parent as usize]);
            if let Some(caller) = parent.filter(|caller| caller.cut_short) {
                caller.inclusive += inclusive;
            }
        }
        CallTree { nodes: self.nodes }
    }
}

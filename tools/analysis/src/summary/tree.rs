//! The call trees of all threads, merged into one.

use rustc_hash::FxBuildHasher;
use serde::Serialize;
use tau_model::call_tree::{self, CallTree};
use tau_model::{Count, Lookup, TreeNode, most_calls};

use super::rollup::Keys;
use super::{Entry, Summary};
use crate::scope::ScopedProfile;

/// The calls of one entry along one path, on all threads.
pub type PathNode = TreeNode<Callee, PathTotals>;

/// What a node of the merged tree stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Callee {
    entry: u32,
    /// Whether these are recursive calls, whose own callees are listed under an ancestor.
    pub recursive: bool,
    /// Whether the node only names a caller on a path whose beginning was not recorded.
    pub cut_short: bool,
}

impl Callee {
    /// Its index in [`Summary::entries`].
    pub fn entry(self) -> usize {
        self.entry as usize
    }
}

/// The figures of a node of the merged tree, in the chosen metric.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct PathTotals {
    /// The number of calls.
    pub calls: u64,
    /// If that is an estimate, [the most that it can be](tau_model::Totals::most_calls), and otherwise 0.
    pub most_calls: u64,
    /// Their value without callees.
    pub exclusive: f64,
    /// Their value with callees.
    pub inclusive: f64,
    /// The variance of the exclusive value, if it is an estimate.
    pub variance: f64,
    /// The largest exclusive value on one thread.
    pub most_on_a_thread: f64,
    /// The longest finished call in the run's first metric, or 0 where that is unknown.
    pub longest_call: f64,
}

/// All calls from one entry to another.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Edge {
    /// The caller's index in [`Summary::entries`].
    pub caller: usize,
    /// The callee's index.
    pub callee: usize,
    /// The number of calls.
    pub calls: u64,
    /// If that is an estimate, the most that it can be, and otherwise 0.
    pub most_calls: u64,
    /// The callee's exclusive value in those calls.
    pub exclusive: f64,
    /// The callee's inclusive value, in which recursion counts once.
    pub inclusive: f64,
}

impl Summary {
    /// The call graph, in the order in which its edges first occur.
    pub fn edges(&self) -> Vec<Edge> {
        let mut edges = self.edges_from(|node| self.tree[node].parent);
        // Estimated calls add up to an exact number unless samples have given some to a caller that was not counted.
        let mut is_divided = vec![false; self.entries.len()];
        for edge in &edges {
            is_divided[edge.callee] |= edge.most_calls > 0 && !self.is_counted(edge.caller);
        }
        for edge in &mut edges {
            let all =
                if is_divided[edge.callee] { self.entries[edge.callee].figures.calls } else { 0 };
            edge.most_calls = edge.most_calls.min(all);
        }
        edges
    }

    /// The call graph as the probes counted it. A function with a probe is called by the nearest one that has one.
    pub fn counted_edges(&self) -> Vec<Edge> {
        let probed = self.probed_parents();
        let is_timer = |entry: usize| self.has_probe(entry) && !self.entries[entry].is_interposed;
        let edges = self.edges_from(|node| match is_timer(self.tree[node].region.entry()) {
            true => probed[node],
            false => self.tree[node].parent,
        });
        edges.into_iter().map(|edge| Edge { most_calls: 0, ..edge }).collect()
    }

    /// For each entry, whether it is in a cycle of recursion and has less inclusive value in the tree for that. The
    /// tree lists the callees of a recursive call under the earlier call, and not under the functions between the two.
    pub(crate) fn in_cycles(&self) -> Vec<bool> {
        let mut listed = vec![0.0; self.entries.len()];
        let outermost = call_tree::outermost(&self.tree, |callee| callee.entry());
        for (node, _) in self.tree.iter().zip(outermost).filter(|it| it.1) {
            listed[node.region.entry()] += node.totals.inclusive;
        }
        let lacks = |(entry, listed): (&Entry, f64)| listed < 0.99 * entry.figures.inclusive;
        self.entries.iter().zip(listed).map(lacks).collect()
    }

    /// For each node of the tree, the nearest ancestor that is a root or has a probe.
    pub(crate) fn probed_parents(&self) -> Vec<Option<u32>> {
        call_tree::nearest_ancestors(&self.tree, |callee| self.has_probe(callee.entry()))
    }

    fn has_probe(&self, entry: usize) -> bool {
        self.entries[entry].figures.count != Count::Unknown
    }

    /// Whether all calls of an entry were counted.
    pub(crate) fn is_counted(&self, entry: usize) -> bool {
        self.entries[entry].figures.count == Count::Exact
    }

    /// The number to show for some of an entry's calls, and how well it is known.
    pub(crate) fn shown_calls(&self, entry: usize, calls: u64, most_calls: u64) -> (u64, Count) {
        let figures = &self.entries[entry].figures;
        match figures.count {
            Count::AtLeast if calls == 0 => (0, Count::Unknown),
            count if most_calls == 0 => (calls, count),
            Count::Exact => (most_calls.min(figures.calls), Count::AtMost),
            _ => (0, Count::Unknown),
        }
    }

    fn edges_from(&self, caller_of: impl Fn(usize) -> Option<u32>) -> Vec<Edge> {
        let outermost = call_tree::outermost(&self.tree, |callee| callee.entry());
        let (mut edges, mut known) = (Vec::<Edge>::new(), Lookup::default());
        for (at, (node, is_outermost)) in self.tree.iter().zip(outermost).enumerate() {
            let Some(parent) = caller_of(at).filter(|_| !node.region.cut_short) else { continue };
            let (caller, callee) = (self.tree[parent as usize].region.entry(), node.region.entry());
            let ends = (caller, callee);
            let index = known.number(ends, |i| (edges[i].caller, edges[i].callee) == ends);
            if index == edges.len() {
                edges.push(Edge { caller, callee, ..Edge::default() });
            }
            let edge = &mut edges[index];
            edge.most_calls = most_calls(
                (edge.calls, edge.most_calls),
                (node.totals.calls, node.totals.most_calls),
            );
            edge.calls = edge.calls.saturating_add(node.totals.calls);
            edge.exclusive += node.totals.exclusive;
            edge.inclusive += if is_outermost { node.totals.inclusive } else { 0.0 };
        }
        edges
    }
}

/// Builds [`Summary::tree`].
#[derive(Default)]
pub(super) struct Merger {
    tree: CallTree<Callee, PathTotals, FxBuildHasher>,
    /// Each node's exclusive value on the thread that is being added; zero between threads.
    on_thread: Vec<f64>,
}

impl Merger {
    /// Adds one thread.
    pub fn add(&mut self, scoped: &ScopedProfile, keys: &Keys, metric: usize) {
        // Where an entry is a whole type or module, a call within it adds no node to the path.
        let stays_in_entry = |node: &TreeNode| {
            let entry_of = |parent: u32| keys.of(scoped.tree[parent as usize].region);
            !keys.rollup.keeps_functions()
                && node.parent.map(entry_of) == Some(keys.of(node.region))
        };
        let merged = self.tree.merge(&scoped.tree, |node| {
            (!stays_in_entry(node)).then(|| Callee {
                entry: keys.of(node.region) as u32,
                recursive: node.folds_to.is_some(),
                cut_short: !scoped.whole_tree && node.totals == Default::default(),
            })
        });
        self.on_thread.resize(self.tree.len(), 0.0);
        for (node, &index) in scoped.tree.iter().zip(&merged) {
            let (sums, value) =
                (&mut self.tree[index as usize].totals, node.totals.measures[metric]);
            sums.most_calls = most_calls(
                (sums.calls, sums.most_calls),
                (node.totals.calls, node.totals.most_calls),
            );
            sums.calls = sums.calls.saturating_add(node.totals.calls);
            sums.exclusive += value.exclusive;
            sums.variance += node.totals.measures.variance(metric);
            self.on_thread[index as usize] += value.exclusive;
            if !stays_in_entry(node) {
                sums.inclusive += value.inclusive;
            }
            if let Some((_, longest)) = node.totals.spread.range {
                sums.longest_call = sums.longest_call.max(longest);
            }
        }
        for index in merged {
            let most = &mut self.tree[index as usize].totals.most_on_a_thread;
            *most = most.max(std::mem::take(&mut self.on_thread[index as usize]));
        }
    }

    /// The tree. A caller that has no figures of its own gets the inclusive value of its callees.
    pub fn finish(self) -> Vec<PathNode> {
        let mut nodes = self.tree.into_nodes();
        for index in (0..nodes.len()).rev() {
            let PathNode { parent, totals, .. } = nodes[index];
            let parent = parent.map(|parent| &mut nodes[parent as usize]);
            if let Some(caller) = parent.filter(|caller| caller.region.cut_short) {
                caller.totals.inclusive += totals.inclusive;
            }
        }
        nodes
    }
}

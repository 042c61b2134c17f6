//! Makes one location's call tree from its values at each of Cube's call paths.

use std::collections::{BTreeSet, HashSet};

use tau_model::call_tree::{flat_rows, subtree_sums};
use tau_model::{CallTree, Count, LocationProfile, ROOT_NAME, Region, RegionId, Run, Totals};

use super::anchor::Anchor;

/// A negative exclusive value within this share of the inclusive one is a rounding error.
const ROUNDING: f64 = 1e-6;

/// What a metric of the file is used for.
#[derive(Clone, Copy, PartialEq)]
pub enum Use {
    /// It is the run's metric with this index.
    Metric(usize),
    Calls,
    ShortestCall,
    LongestCall,
    /// Cube's remapper adds to a worker's time what the main thread did while the worker was idle.
    IdleTime,
}

/// One metric's values for one location, by node.
pub struct Series<'a> {
    pub used_for: Use,
    pub is_inclusive: bool,
    pub values: &'a [f64],
}

/// The call paths that all locations share.
pub struct Paths {
    root: RegionId,
    nodes: Vec<Node>,
}

struct Node {
    parent: Option<usize>,
    region: RegionId,
    /// Whether it holds Score-P's trees of tasks. Its parent's inclusive values leave those out.
    holds_tasks: bool,
    /// Whether it stands for a task in the place where that ran, and so repeats the task's own tree.
    repeats_task: bool,
}

impl Paths {
    /// Adds the regions that were called to the run.
    pub fn new(anchor: &Anchor, run: &mut Run) -> Self {
        let root = run.intern_region(Region::named(ROOT_NAME));
        let mut nodes: Vec<Node> = Vec::new();
        let (mut tasks, mut is_in_tasks) = (HashSet::new(), Vec::new());
        for node in &anchor.nodes {
            let region = run.intern_region(anchor.regions[node.region].clone());
            let parent = node.parent.map(|parent| parent as usize);
            let holds_tasks = Some(node.region) == anchor.tasks;
            tasks.extend(parent.filter(|&parent| nodes[parent].holds_tasks).map(|_| region));
            is_in_tasks.push(parent.is_some_and(|parent| nodes[parent].holds_tasks));
            nodes.push(Node { parent, region, holds_tasks, repeats_task: false });
        }
        for (node, is_in_tasks) in nodes.iter_mut().zip(is_in_tasks) {
            node.repeats_task = !is_in_tasks && tasks.contains(&node.region);
        }
        Self { root, nodes }
    }

    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    /// The profile of a location that lived for at least `lifetime`, in the first metric. The indexes of
    /// the metrics that had impossible values are added to `impossible`.
    pub fn profile(
        &self,
        run: &Run,
        series: &[Series],
        lifetime: f64,
        impossible: &mut BTreeSet<usize>,
    ) -> LocationProfile {
        let totals = self.totals(run, series, impossible);
        let mut is_used = vec![false; self.nodes.len()];
        for (index, node) in self.nodes.iter().enumerate().rev() {
            let own = &totals[index];
            let has_values = (0..run.metrics.len()).any(|it| own.measures[it].exclusive > 0.0);
            is_used[index] |= !node.repeats_task && (own.calls > 0 || has_values);
            if let Some(parent) = node.parent {
                is_used[parent] |= is_used[index];
            }
        }
        // Paths that differ only in a call site or a parameter become one.
        let mut tree: CallTree = CallTree::default();
        let root = tree.child(None, self.root);
        tree[0].totals.calls = 1;
        let mut merged = vec![root; self.nodes.len()];
        for (index, node) in self.nodes.iter().enumerate().filter(|&(index, _)| is_used[index]) {
            let parent = node.parent.map_or(root, |parent| merged[parent]);
            merged[index] = tree.child(Some(parent), node.region);
            tree[merged[index] as usize].totals += &totals[index];
            let subrs = &mut tree[parent as usize].totals.subrs;
            *subrs = subrs.saturating_add(totals[index].calls);
        }
        let mut tree = tree.into_nodes();
        let busy: f64 = tree.iter().map(|node| node.totals.measures[0].exclusive).sum();
        tree[0].totals.measures[0].exclusive = (lifetime - busy).max(0.0);
        for metric in 0..run.metrics.len() {
            let sums = subtree_sums(&tree, |node| tree[node].totals.measures[metric].exclusive);
            for (node, sum) in tree.iter_mut().zip(sums) {
                node.totals.measures[metric].inclusive = sum;
            }
        }
        LocationProfile { rows: flat_rows(&tree, run.metrics.len()), tree, ..Default::default() }
    }

    /// Each node's calls and exclusive values.
    fn totals(
        &self,
        run: &Run,
        series: &[Series],
        impossible: &mut BTreeSet<usize>,
    ) -> Vec<Totals> {
        let mut totals = vec![Totals::default(); self.nodes.len()];
        let find = |wanted| series.iter().find(|series| series.used_for == wanted);
        let idle = find(Use::IdleTime).map(|series| self.exclusive(series));
        for series in series {
            let Use::Metric(metric) = series.used_for else { continue };
            for (node, value) in self.exclusive(series).into_iter().enumerate() {
                let value =
                    value - idle.as_ref().filter(|_| metric == 0).map_or(0.0, |it| it[node]);
                let rounding = ROUNDING * series.values[node].abs();
                if !value.is_finite() || value < -rounding {
                    impossible.insert(metric);
                } else if value > rounding * ROUNDING {
                    totals[node].measures[metric].exclusive = value;
                }
            }
        }
        let calls = find(Use::Calls).map(|series| self.exclusive(series)).unwrap_or_default();
        let extremes = find(Use::ShortestCall).zip(find(Use::LongestCall));
        for (node, calls) in calls.into_iter().enumerate() {
            if calls >= 0.5 && run.region(self.nodes[node].region).count == Count::Exact {
                totals[node].calls = calls.round() as u64;
                let range = extremes.map(|(min, max)| (min.values[node], max.values[node]));
                totals[node].spread.range =
                    range.filter(|&(min, max)| 0.0 <= min && min <= max && max.is_finite());
            }
        }
        totals
    }

    fn exclusive(&self, series: &Series) -> Vec<f64> {
        let mut values = series.values.to_vec();
        for (node, value) in self.nodes.iter().zip(series.values).filter(|_| series.is_inclusive) {
            // Only Cube's remapper writes inclusive visits, and it sums all children.
            let is_apart = node.holds_tasks && series.used_for != Use::Calls;
            if let Some(parent) = node.parent.filter(|_| !is_apart) {
                values[parent] -= value;
            }
        }
        values
    }
}

//! The call tree: its one type of node, how trees are built and merged, and walks over them.
//!
//! A tree is a slice of nodes in which each parent comes before its children. It may have several
//! roots. Nothing here recurses, since the measured program decides how deep a tree is.

use std::collections::HashMap;
use std::hash::{BuildHasher, Hash, RandomState};
use std::ops::{Deref, DerefMut};

use crate::{Count, Lookup, Region, RegionId, Row, Run, Totals};

/// The name of the root's child that holds the calls for which a thread's tree had no room.
pub const FOLDED_NAME: &str = "[folded paths]";

/// How many nodes the tree of a thread that has run this many timers may have before new paths fold.
pub fn path_budget(timers: usize) -> usize {
    (16_384 + 32 * timers).min(131_072)
}

/// The calls of one region along one path.
///
/// Recursion is folded. A call to a region that is already on the path is a leaf with
/// [`folds_to`](Self::folds_to) set: it holds those calls and their exclusive values, and the calls
/// that they make appear under the ancestor. A node's inclusive value is always its exclusive value
/// plus its children's inclusive values, and its `subrs` are the calls of the nodes whose
/// [probed parent](probed_parents) it is, so the tree adds up; [`Row`] has a recursive region's true inclusive value.
///
/// With `TAU_CALLPATH_DEPTH=k` a call folds only to an ancestor whose last `k` regions equal its
/// own, so a region can occur more than once on a path.
///
/// A recorded tree has a [budget](path_budget). Once a call finds no room below a node, that and all
/// further new calls from the node are at the path `root > [folded paths] > caller > callee`, and so is
/// everything that they call. The two middle nodes have no calls or exclusive values. A child of the
/// root and a timer's first node always have room. A [`Row`] is exact all the same.
///
/// A profile uses the default type parameters. A tool may identify regions in another way (`R`),
/// such as by name or as native frames, and may keep other figures (`T`).
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TreeNode<R = RegionId, T = Totals> {
    /// An index into the tree; `None` for a root.
    pub parent: Option<u32>,
    /// What was called.
    pub region: R,
    /// For a recursive call, the index of the ancestor that it continues in.
    pub folds_to: Option<u32>,
    /// Its figures.
    pub totals: T,
}

/// A tree that is being built, with one node for each path. It dereferences to its nodes, whose
/// `parent` and `region` must not be changed. `S` hashes the paths.
#[derive(Clone, Debug)]
pub struct CallTree<R = RegionId, T = Totals, S = RandomState> {
    nodes: Vec<TreeNode<R, T>>,
    index: Lookup,
    hasher: S,
}

impl<R, T, S: Default> Default for CallTree<R, T, S> {
    fn default() -> Self {
        Self { nodes: Vec::new(), index: Lookup::default(), hasher: S::default() }
    }
}

impl<R: Eq + Hash, T: Default, S: BuildHasher> CallTree<R, T, S> {
    /// The index of the node for `region` under `parent`, which is added if it is new.
    #[inline]
    pub fn child(&mut self, parent: Option<u32>, region: R) -> u32 {
        let hash = self.hasher.hash_one((parent.unwrap_or(u32::MAX), &region));
        let is_it = |at: usize| self.nodes[at].parent == parent && self.nodes[at].region == region;
        let index = self.index.number_by_hash(hash, is_it);
        if index == self.nodes.len() {
            self.nodes.push(TreeNode { parent, region, folds_to: None, totals: T::default() });
        }
        index as u32
    }

    /// Whether `parent` has a node for `region`.
    pub fn has_child(&self, parent: u32, region: &R) -> bool {
        let is_it =
            |at: usize| self.nodes[at].parent == Some(parent) && self.nodes[at].region == *region;
        self.index.find_by_hash(self.hasher.hash_one((parent, region)), is_it).is_some()
    }

    /// Calls `add` on the figures of each node along `path`, which begins at a root, and returns the
    /// last node. This is how a sampled stack enters the tree.
    pub fn add_path(
        &mut self,
        path: impl IntoIterator<Item = R>,
        mut add: impl FnMut(&mut T),
    ) -> Option<u32> {
        path.into_iter().fold(None, |parent, region| {
            let node = self.child(parent, region);
            add(&mut self.nodes[node as usize].totals);
            Some(node)
        })
    }

    /// Adds the paths of `other`, and returns the node that each of its nodes has become.
    ///
    /// `region_of` gives a node's region in this tree, or `None` if the node is to become part of its
    /// parent; a root is then an error. The caller adds the figures, since only it knows how.
    pub fn merge<Q, U>(
        &mut self,
        other: &[TreeNode<Q, U>],
        region_of: impl Fn(&TreeNode<Q, U>) -> Option<R>,
    ) -> Vec<u32> {
        let mut merged: Vec<u32> = Vec::with_capacity(other.len());
        for node in other {
            let parent = node.parent.map(|parent| merged[parent as usize]);
            let Some(region) = region_of(node) else {
                merged.push(parent.expect("a root has a region"));
                continue;
            };
            // The threads of a run often have equal trees, so the next node is tried before hashing.
            let next = merged.last().map_or(0, |last| last + 1);
            let index = match self.nodes.get(next as usize) {
                Some(known) if known.parent == parent && known.region == region => next,
                _ => self.child(parent, region),
            };
            if let Some(&ancestor) = node.folds_to.and_then(|at| merged.get(at as usize)) {
                self.nodes[index as usize].folds_to.get_or_insert(ancestor);
            }
            merged.push(index);
        }
        merged
    }

    /// The finished tree, without the memory of its index.
    pub fn into_nodes(self) -> Vec<TreeNode<R, T>> {
        self.nodes
    }
}

impl CallTree {
    /// Adds the paths and the figures of a thread's tree.
    pub fn add_tree(&mut self, other: &[TreeNode]) {
        for (index, node) in self.merge(other, |node| Some(node.region)).into_iter().zip(other) {
            self.nodes[index as usize].totals += &node.totals;
        }
    }
}

impl<R, T, S> Deref for CallTree<R, T, S> {
    type Target = [TreeNode<R, T>];

    fn deref(&self) -> &Self::Target {
        &self.nodes
    }
}

impl<R, T, S> DerefMut for CallTree<R, T, S> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.nodes
    }
}

/// `node` and its ancestors, innermost first.
pub fn ancestry<'a, R, T>(
    tree: &'a [TreeNode<R, T>],
    node: &'a TreeNode<R, T>,
) -> impl Iterator<Item = &'a TreeNode<R, T>> {
    std::iter::successors(Some(node), |node| Some(&tree[node.parent? as usize]))
}

/// The index and the depth of each node, depth first. `order` lists the nodes to visit, and siblings
/// are visited in that order. A node that is not listed is left out with all that is below it.
pub fn preorder<R, T>(
    tree: &[TreeNode<R, T>],
    order: impl DoubleEndedIterator<Item = usize>,
) -> Vec<(usize, usize)> {
    let (mut first_child, mut next_sibling) = (vec![None; tree.len()], vec![None; tree.len()]);
    let (mut first_root, mut count) = (None, 0);
    for node in order.rev() {
        let first = tree[node].parent.map_or(&mut first_root, |p| &mut first_child[p as usize]);
        next_sibling[node] = first.replace(node as u32);
        count += 1;
    }
    let mut visited = Vec::with_capacity(count);
    let mut pending = Vec::from_iter(first_root.map(|root| (root as usize, 0)));
    while let Some((node, depth)) = pending.pop() {
        visited.push((node, depth));
        pending.extend(next_sibling[node].map(|sibling| (sibling as usize, depth)));
        pending.extend(first_child[node].map(|child| (child as usize, depth + 1)));
    }
    visited
}

/// For each node, whether no ancestor has the same `key`, which is a small number. Only such nodes
/// add to the key's inclusive value; the others would count the same time again.
pub fn outermost<R, T>(tree: &[TreeNode<R, T>], key: impl Fn(&R) -> usize) -> Vec<bool> {
    let keys = tree.iter().map(|node| key(&node.region) + 1).max().unwrap_or(0);
    let (mut is_outermost, mut open) = (vec![false; tree.len()], vec![0u32; keys]);
    let mut path = Vec::new();
    for (node, depth) in preorder(tree, 0..tree.len()) {
        let key = key(&tree[node].region);
        path.drain(depth..).for_each(|left: usize| open[left] -= 1);
        is_outermost[node] = open[key] == 0;
        open[key] += 1;
        path.push(key);
    }
    is_outermost
}

/// For each node, the sum of `value` over it and all nodes below it. `value` is given an index.
pub fn subtree_sums<R, T>(tree: &[TreeNode<R, T>], value: impl Fn(usize) -> f64) -> Vec<f64> {
    let mut sums: Vec<_> = (0..tree.len()).map(value).collect();
    for (index, node) in tree.iter().enumerate().rev() {
        if let Some(parent) = node.parent {
            sums[parent as usize] += sums[index];
        }
    }
    sums
}

/// For each node, the nearest ancestor that is a root or has a probe. The probes saw that as the caller.
pub fn probed_parents<T>(tree: &[TreeNode<RegionId, T>], run: &Run) -> Vec<Option<u32>> {
    nearest_ancestors(tree, |&region| run.region(region).count != Count::Unknown)
}

/// For each node, the nearest caller from which its calls are known exactly. For one of the program's timers that
/// is its [probed parent](probed_parents), and otherwise its parent.
pub fn recorded_callers<T>(tree: &[TreeNode<RegionId, T>], run: &Run) -> Vec<Option<u32>> {
    let is_timer = |region: &Region| region.count != Count::Unknown && !region.interposed;
    let caller = |(node, probed): (&TreeNode<_, _>, _)| match is_timer(run.region(node.region)) {
        true => probed,
        false => node.parent,
    };
    tree.iter().zip(probed_parents(tree, run)).map(caller).collect()
}

/// For each node, the nearest ancestor that is a root or is wanted.
pub fn nearest_ancestors<R, T>(
    tree: &[TreeNode<R, T>],
    is_wanted: impl Fn(&R) -> bool,
) -> Vec<Option<u32>> {
    let mut nearest = Vec::<Option<u32>>::with_capacity(tree.len());
    for node in tree {
        let passed = node.parent.filter(|&parent| !is_wanted(&tree[parent as usize].region));
        nearest.push(passed.and_then(|parent| nearest[parent as usize]).or(node.parent));
    }
    nearest
}

/// Works out each node's `subrs`.
pub fn count_subrs(tree: &mut [TreeNode], run: &Run) {
    tree.iter_mut().for_each(|node| node.totals.subrs = 0);
    for (node, parent) in probed_parents(tree, run).into_iter().enumerate() {
        let calls = tree[node].totals.calls;
        if let Some(Totals { subrs, .. }) = parent.map(|it| &mut tree[it as usize].totals) {
            *subrs = subrs.saturating_add(calls);
        }
    }
}

/// One row for each region of `tree`, in the order of first appearance.
pub fn flat_rows(tree: &[TreeNode], metrics: usize) -> Vec<Row> {
    let (mut rows, mut row_of) = (Vec::new(), HashMap::new());
    for (node, is_outermost) in tree.iter().zip(outermost(tree, |&region| region as usize)) {
        let row = *row_of.entry(node.region).or_insert_with(|| {
            rows.push(Row { region: node.region, ..Row::default() });
            rows.len() - 1
        });
        let mut totals = Totals { most_calls: 0, ..node.totals.clone() };
        if !is_outermost {
            (0..metrics).for_each(|metric| totals.measures[metric].inclusive = 0.0);
        }
        rows[row].totals += &totals;
    }
    rows
}

#[cfg(test)]
mod tests;

//! Inclusive values of several timers together, in which time inside two of them counts once.

use std::collections::{HashMap, HashSet};

use tau_model::{Measures, Row, TreeNode, call_tree};

use super::rollup::Keys;
use crate::scope::ScopedProfile;

/// The time that is counted twice if the inclusive values of a key's rows are simply added.
pub(super) struct Overlap {
    pub key: usize,
    /// Only the inclusive values are used.
    pub excess: Measures,
    /// Whether the profile does not determine the excess. The largest possible excess is then
    /// given.
    pub is_bound: bool,
}

/// The overlap of each key for which `is_shared` says that it has several rows in the profile.
pub(super) fn overlaps(
    scoped: &ScopedProfile,
    keys: &Keys,
    metrics: usize,
    is_shared: impl Fn(usize) -> bool,
) -> Vec<Overlap> {
    let mut rows: Vec<_> =
        scoped.rows.iter().filter(|row| is_shared(keys.of(row.region))).collect();
    if rows.is_empty() {
        return Vec::new();
    }
    rows.sort_by_key(|row| keys.of(row.region));
    let tree = if scoped.whole_tree { &scoped.tree[..] } else { &[] };
    let outermost = call_tree::outermost(tree, |&region| keys.of(region));
    let mut in_tree: HashMap<usize, Measures> = HashMap::new();
    for (node, _) in tree.iter().zip(&outermost).filter(|(_, is_outermost)| **is_outermost) {
        if is_shared(keys.of(node.region)) {
            *in_tree.entry(keys.of(node.region)).or_default() += &node.totals.measures;
        }
    }
    let hidden = hidden_by_recursion(tree, &outermost, keys);
    let of_key = |rows: &[&Row]| {
        let key = keys.of(rows[0].region);
        let is_certain = scoped.whole_tree && !scoped.has_folded_paths && !hidden.contains(&key);
        overlap(key, rows, in_tree.get(&key), is_certain, metrics)
    };
    rows.chunk_by(|a, b| keys.of(a.region) == keys.of(b.region)).map(of_key).collect()
}

fn overlap(
    key: usize,
    rows: &[&Row],
    in_tree: Option<&Measures>,
    is_certain: bool,
    metrics: usize,
) -> Overlap {
    let mut overlap = Overlap { key, excess: Measures::default(), is_bound: false };
    for metric in 0..metrics {
        let values = || rows.iter().map(|row| row.totals.measures[metric]);
        let added: f64 = values().map(|value| value.inclusive).sum();
        let at_least = values()
            .map(|value| value.inclusive)
            .chain([values().map(|value| value.exclusive).sum()])
            .chain(in_tree.map(|measures| measures[metric].inclusive))
            .fold(0.0, f64::max);
        overlap.excess[metric].inclusive = (added - at_least).max(0.0);
        overlap.is_bound |= !is_certain && at_least < added * (1.0 - 1e-9);
    }
    overlap
}

/// The keys on the path from an ancestor down to a recursive call of it. The callees of that call
/// run inside these keys too, but the tree lists them under the ancestor, so it understates these
/// keys' inclusive values.
fn hidden_by_recursion(tree: &[TreeNode], outermost: &[bool], keys: &Keys) -> HashSet<usize> {
    let mut hidden = HashSet::new();
    // The highest ancestor that any call at or below each node folds to.
    let mut reach: Vec<u32> = tree.iter().map(|node| node.folds_to.unwrap_or(u32::MAX)).collect();
    for (index, node) in tree.iter().enumerate().rev() {
        if outermost[index] && (reach[index] as usize) < index {
            hidden.insert(keys.of(node.region));
        }
        if let Some(parent) = node.parent {
            reach[parent as usize] = reach[parent as usize].min(reach[index]);
        }
    }
    hidden
}

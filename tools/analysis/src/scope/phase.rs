//! Cutting a thread's profile down to what ran inside a phase.

use std::borrow::Cow;

use tau_model::{TreeNode, call_tree};

use super::ScopedProfile;

/// Keeps the subtrees of the regions marked in `is_phase`, and rebuilds the rows from them.
pub(super) fn keep_inside(scoped: &mut ScopedProfile, is_phase: &[bool], metrics: usize) {
    let mut kept: Vec<TreeNode> = Vec::new();
    let mut moved_to: Vec<Option<u32>> = Vec::with_capacity(scoped.tree.len());
    for node in scoped.tree.iter() {
        let moved = |index: Option<u32>| index.and_then(|index| moved_to[index as usize]);
        let (parent, folds_to) = (moved(node.parent), moved(node.folds_to));
        let inside = parent.is_some() || is_phase[node.region as usize];
        moved_to.push(inside.then_some(kept.len() as u32));
        if inside {
            kept.push(TreeNode { parent, folds_to, ..node.clone() });
        }
    }
    let mut rows = call_tree::flat_rows(&kept, metrics);
    let open: Vec<_> = scoped.rows.iter().filter(|row| row.partial).map(|row| row.region).collect();
    rows.iter_mut().for_each(|row| row.partial = open.contains(&row.region));
    (scoped.rows, scoped.tree) = (Cow::Owned(rows), Cow::Owned(kept));
}

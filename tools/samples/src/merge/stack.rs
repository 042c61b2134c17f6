//! Spells out a sample's whole path: the nodes of the tree, with the functions that its stack has between them.

use std::iter::successors;

use tau_model::call_tree::ancestry;
use tau_model::division::{Division, Link, Stack};
use tau_model::{Count, RegionId, Run, TreeNode};

use super::callers::{Caller, push_folded};
use super::steps::{Route, Step};
use super::walk::{Followed, Walker};

impl Walker {
    /// The region that a function gets where it has no node.
    fn function(&self, step: &Step, run: &Run) -> Option<RegionId> {
        match step {
            Step::Sampled(region) => Some(*region),
            Step::Probed(timers) => self.counted_among(timers, run),
        }
    }

    /// The functions above the outermost call of a node's own.
    fn chain_above(&self, caller: &Caller, region: RegionId, run: &Run) -> Vec<RegionId> {
        let is_own = |step: &Step| matches!(step, Step::Probed(timers) if timers.contains(&region));
        let (above, mut chain) = (caller.above.iter().take_while(|step| !is_own(step)), Vec::new());
        above
            .filter_map(|step| self.function(step, run))
            .for_each(|it| push_folded(&mut chain, it));
        chain
    }

    /// The nodes that lead to `leaf`, with the functions that a route has between them.
    pub(super) fn stack(
        &self,
        thread: &Division,
        leaf: u32,
        route: &Route,
        followed: &Followed,
        run: &Run,
    ) -> Stack {
        let (tree, callers) = (&thread.profile().tree, &route.callers.nodes);
        let (mut stack, mut unmet) = (Stack::default(), &callers[..]);
        for node in successors(Some(leaf), |&node| tree[node as usize].parent) {
            let TreeNode { parent, region, .. } = tree[node as usize];
            // Recursion may have led from the timed node back to one of its ancestors.
            unmet = &unmet[unmet.iter().take_while(|it| it.node > node).count()..];
            let caller = unmet.first().filter(|it| it.node == node);
            let passed = followed.passed.iter().find(|it| it.0 == node).map(|it| it.1.clone());
            let above =
                caller.map(|it| self.chain_above(it, region, run)).or(passed).unwrap_or_default();
            let is_last = unmet.len() <= usize::from(caller.is_some());
            if parent.is_none() || is_last || caller.is_none() && followed.after_gap.contains(&node)
            {
                let unknown = route.callers.is_cut_short && caller.is_some() && !above.is_empty();
                stack.above = unknown
                    .then_some(self.unknown_callers)
                    .flatten()
                    .into_iter()
                    .chain(above)
                    .collect();
                stack.first = node;
                break;
            }
            // While its probe was off, its callees were only taken to be its own.
            let is_absent = caller.is_some_and(|it| !it.has_frame)
                && run.region(region).count == Count::AtLeast
                && !self.is_frameless[node as usize]
                && node != callers[0].node
                && node != leaf;
            stack.links.extend((!is_absent).then_some(Link::Node(node)));
            stack.links.extend(above.into_iter().rev().map(Link::Function));
        }
        stack.links.reverse();
        let steps = callers.iter().flat_map(|it| &it.above).chain(&route.inner);
        let has_node = |step: &&Step| match step {
            Step::Probed(timers) => {
                ancestry(tree, &tree[leaf as usize]).any(|it| timers.contains(&it.region))
            }
            Step::Sampled(_) => false,
        };
        stack.functions =
            steps.filter(|it| !has_node(it)).filter_map(|it| self.function(it, run)).collect();
        stack
    }
}

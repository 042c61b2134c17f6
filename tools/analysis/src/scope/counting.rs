//! What counting does to the times of a thread that has no samples.
//!
//! Its automatic probes all stay on, and looks cannot tell them from the functions that they are in.

use tau_model::{LocationProfile, Run, TreeNode};

/// Among a program's own code, a probe can take up to this many times as long as in the loop that measures it.
const WORST_COST: f64 = 10.0;

/// The nanoseconds of a node's exclusive time that are those of probes.
#[derive(Clone, Copy, Default)]
pub struct Counting {
    /// As estimated: half of each count is in the call, and half in its caller.
    pub likely: f64,
    /// The most that its own counts may have taken.
    pub most: f64,
}

/// That of each node, or nothing if samples have told the probes apart.
pub fn of_nodes(tree: &[TreeNode], run: &Run, profile: &LocationProfile) -> Vec<Counting> {
    let cost = run.process_of(profile.location).automatic_probe_cost;
    let Some(cost) = cost.filter(|_| profile.samples == 0 && profile.looks > 0) else {
        return Vec::new();
    };
    let mut all = vec![Counting::default(); tree.len()];
    for (index, node) in tree.iter().enumerate().filter(|it| run.region(it.1.region).automatic) {
        let counts = node.totals.untimed_calls as f64 * cost.throttled.max(0.0);
        all[index].likely += counts / 2.0;
        all[index].most = WORST_COST * counts;
        node.parent.inspect(|&parent| all[parent as usize].likely += counts / 2.0);
    }
    for (counting, node) in all.iter_mut().zip(tree) {
        let time = node.totals.measures[0].exclusive.max(0.0);
        *counting = Counting { likely: counting.likely.min(time), most: counting.most.min(time) };
    }
    all
}

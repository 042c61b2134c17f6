//! How far counting may have changed the times of a thread that has no samples.
//!
//! Its automatic probes all stay on. Looks find most of their time, but not the jumps to them and back,
//! nor whether a cache miss was the program's or a probe's.

use tau_model::{LocationProfile, Run, TreeNode, call_tree};

/// What that may add to a function or take from it, in the costs of its counts and of its callees'.
const IN_CALL: f64 = 2.0;
const IN_CALLER: f64 = 1.0;

/// The nanoseconds by which each node's exclusive time may be off, or nothing if the thread has samples.
pub fn doubts(tree: &[TreeNode], run: &Run, profile: &LocationProfile) -> Vec<f64> {
    let cost = run.process_of(profile.location).automatic_probe_cost;
    let Some(cost) = cost.filter(|_| profile.samples == 0 && profile.looks > 0) else {
        return Vec::new();
    };
    let mut all = vec![0.0; tree.len()];
    let callers = call_tree::recorded_callers(tree, run);
    for (index, node) in tree.iter().enumerate().filter(|it| run.region(it.1.region).automatic) {
        let counts = node.totals.untimed_calls as f64 * cost.throttled.max(0.0);
        all[index] += IN_CALL * counts;
        callers[index].inspect(|&parent| all[parent as usize] += IN_CALLER * counts);
    }
    all
}

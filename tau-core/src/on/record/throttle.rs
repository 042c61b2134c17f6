//! Stops timing calls that are tiny and frequent. They are still counted.
//!
//! Each thread decides for itself. The hot path only compares a node's calls with `review_at`;
//! a review adds up all the timer's nodes, and says when to look again.

use tau_model::runfile::layout::header;

use super::node::{Node, Tally};
use super::recorder::Recorder;
use crate::on::base::clock;
use crate::on::probe::site::Kind;
use crate::on::process::{HEADER, settings};

impl Recorder {
    /// The `review_at` of a new node.
    pub(super) fn first_review(&self, tally: &Tally) -> u64 {
        match settings::get().throttle {
            _ if tally.throttled.get() => 0,
            Some(_) if tally.region.site.kind == Kind::Timer => 1,
            _ => u64::MAX,
        }
    }

    /// Whether the call that is about to begin at `node` is only to be counted.
    #[inline]
    pub fn throttles(&self, node: &Node) -> bool {
        if !node.is_throttled() && node.calls.get() >= node.review_at.get() {
            review(node);
        }
        node.is_throttled()
    }
}

#[cold]
fn review(node: &Node) {
    let tally = node.detail().tally;
    let site = tally.region.site;
    let Some(limits) = settings::get().throttle.filter(|_| !site.polled.get()) else {
        return node.review_at.set(u64::MAX);
    };
    let (mut nodes, mut calls, mut inclusive) = (0, 0, 0u64);
    for node in tally.nodes() {
        nodes += 1;
        calls += node.calls.get();
        inclusive = inclusive.wrapping_add(node.inclusive.get());
    }
    let open = tally.open.get() > 0;
    let inclusive = if open { inclusive.wrapping_add(clock::now()) } else { inclusive };
    // Where metrics need system calls, the probe alone can take longer than the limit.
    let probe = HEADER.get().map_or(0.0, |words| words[header::PROBE_COST].float());
    let tiny = (inclusive as f64 / calls as f64 - probe) * clock::tick_ns() < limits.per_call_ns;
    // With calls open, `stop` could not tell those that were timed from those that were not.
    if calls > limits.calls && tiny && !(open && site.by_hand.get()) {
        tally.throttled.set(true);
        tally.region.throttled.set(true);
        tally.nodes().for_each(Node::throttle);
        return;
    }
    let to_go = limits.calls.checked_sub(calls).map_or(limits.calls / 8, |left| left + 1);
    // A review visits every node, so it waits for at least that many calls.
    node.review_at.set(node.calls.get().saturating_add((to_go / nodes).max(nodes)));
}

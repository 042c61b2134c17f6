//! Stops timing calls that are tiny and frequent. They are still counted.
//!
//! Each thread decides for itself. The hot path only compares a node's calls with `review_at`;
//! when they reach it, a review adds up all the timer's nodes and sets the next `review_at`.

use tau_model::runfile::layout::header;

use super::node::{Node, TimerState};
use super::recorder::Recorder;
use crate::definition::Kind;
use crate::on::storage::process::HEADER;
use crate::on::system::{clock, settings};

impl Recorder {
    /// The `review_at` of a new node.
    pub(super) fn first_review(&self, timer: &TimerState) -> u64 {
        match settings::get().throttle {
            _ if timer.throttled.get() => 0,
            Some(_) if timer.region.site.kind == Kind::Timer && timer.region.site.times_calls() => {
                1
            }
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
    let timer = node.detail().timer;
    let site = timer.region.site;
    let Some(limits) = settings::get().throttle.filter(|_| !site.polled.get()) else {
        return node.review_at.set(u64::MAX);
    };
    let (mut nodes, mut calls, mut inclusive) = (0, 0, 0u64);
    for node in timer.nodes() {
        nodes += 1;
        calls += node.calls.get();
        inclusive = inclusive.wrapping_add(node.inclusive.get());
    }
    let open = timer.open.get() > 0;
    let inclusive = if open { inclusive.wrapping_add(clock::now()) } else { inclusive };
    // Where metrics need system calls, the probe alone can take longer than the limit.
    let probe = HEADER.get().map_or(0.0, |words| words[header::PROBE_COST].float());
    let tiny = (inclusive as f64 / calls as f64 - probe) * clock::tick_ns() < limits.per_call_ns;
    // With calls open, `stop` could not tell those that were timed from those that were not.
    if calls > limits.calls && tiny && !(open && site.by_hand.get()) {
        timer.throttled.set(true);
        timer.region.throttled.set(true);
        timer.nodes().for_each(Node::throttle);
        return;
    }
    let to_go = limits.calls.checked_sub(calls).map_or(limits.calls / 8, |left| left + 1);
    // A review visits every node, so it waits for at least that many calls.
    node.review_at.set(node.calls.get().saturating_add((to_go / nodes).max(nodes)));
}

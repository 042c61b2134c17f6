//! Folds recursion into the call tree.
//!
//! A call to a timer that is already on the path becomes a leaf that *folds to* that ancestor.
//! What it calls appears under the ancestor, so the tree stays small however deep the recursion.
//! Every timer between the two can then be open more than once. Such timers are *cyclic*. They count
//! their open calls, so as to add inclusive time only for the outermost, and stay on the slow path.

use std::ptr;

use tau_model::runfile::layout::node::CYCLIC;

use super::node::{Node, TimerState};
use super::recorder::Recorder;
use crate::on::system::cell::Word;
use crate::on::system::settings;

impl Recorder {
    /// Prepares for a new child of `parent`. If its timer is already on the path, this makes the
    /// timers in between cyclic. Returns the ancestor that the child folds to, which is the one whose
    /// last few regions equal the child's.
    pub(super) fn close_cycle(
        &self,
        parent: &'static Node,
        timer: &TimerState,
    ) -> Option<&'static Node> {
        timer.latest.get()?;
        let same_timer = parent.path().filter(|node| ptr::eq(node.detail().timer, timer));
        let nearest = same_timer.clone().next()?;
        let callers = settings::get().fold_depth - 1;
        let folds_to =
            { same_timer }.find(|node| same_regions(node.detail().parent, Some(parent), callers));
        let depth = folds_to.unwrap_or(nearest).detail().depth;
        let cycle = parent.path().take_while(move |node| node.detail().depth >= depth);
        cycle.for_each(|open| self.make_cyclic(open));
        folds_to
    }

    /// Makes the timer of a node cyclic, unless it is. A timer that is not yet cyclic must have its
    /// one open call at that node.
    pub(super) fn make_cyclic(&self, open: &'static Node) {
        let timer = open.detail().timer;
        if timer.cyclic.get() {
            return;
        }
        self.begin_inclusive_amounts(timer);
        timer.cyclic.set(true);
        for node in timer.nodes() {
            node.fast_token.set(0);
            node.path_inclusive.set(node.inclusive.get());
            node.detail().reviewed.iter().for_each(|word| word.set(0));
        }
        if open.has_timed_call() {
            self.update_inclusive_amounts(open, [true; 2], true);
            open_cyclic(open, open.start.get());
        }
        timer.nodes().for_each(|node| node.links.add(CYCLIC));
    }
}

/// Whether two paths end in the same `count` regions.
fn same_regions(a: Option<&'static Node>, b: Option<&'static Node>, count: u32) -> bool {
    let ends = |node: Option<&'static Node>| {
        node.into_iter().flat_map(Node::path).take(count as usize).map(|node| node.region().id)
    };
    ends(a).eq(ends(b))
}

/// Counts a new call of a cyclic timer. If it is a row's outermost call, starts that row's inclusive time.
#[inline]
pub fn open_cyclic(node: &'static Node, now: u64) {
    let timer = node.detail().timer;
    timer.calls.add(1);
    if timer.open.get() == 0 {
        timer.time.sub(now);
    }
    node.detail().open.set(true);
    for (open_calls, inclusive) in counters(node) {
        if open_calls.get() == 0 {
            inclusive.sub(now);
        }
        open_calls.add(1);
    }
}

/// Ends what [`open_cyclic`] started.
#[inline]
pub fn close_cyclic(node: &'static Node, now: u64, still_open: bool) {
    node.detail().open.set(still_open);
    for (open_calls, inclusive) in counters(node) {
        open_calls.sub(1);
        if open_calls.get() == 0 {
            inclusive.add(now);
        }
    }
    let timer = node.detail().timer;
    if timer.open.get() == 0 {
        timer.time.add(now);
    }
}

/// Whether the call that was just opened or closed at `node` is the outermost of its flat row, and
/// whether it is that of its call-path row.
#[inline]
pub fn is_outermost(node: &'static Node, opened: bool) -> [bool; 2] {
    if node.detail().timer.cyclic.get() {
        counters(node).map(|(open_calls, _)| open_calls.get() == u64::from(opened))
    } else {
        [true; 2]
    }
}

/// Returns a pair of words for the node's flat row, and another for its call-path row. Each pair is
/// the row's count of open calls, and this node's part of the row's inclusive time.
#[inline]
fn counters(node: &'static Node) -> [(&'static Word, &'static Word); 2] {
    let first = node.detail().first_of_row.get().unwrap_or_else(|| find_first_of_row(node));
    [(&node.detail().timer.open, &node.inclusive), (&first.detail().row_open, &node.path_inclusive)]
}

/// The oldest node of the same call-path row.
#[cold]
fn find_first_of_row(node: &'static Node) -> &'static Node {
    let depth = settings::get().fold_depth;
    let same_row = |other: &&'static Node| same_regions(Some(other), Some(node), depth);
    let earlier = std::iter::successors(node.detail().earlier, |node| node.detail().earlier);
    let candidates = earlier.take(if depth > 1 { usize::MAX } else { 0 });
    let mut first = node;
    for other in candidates.filter(same_row) {
        first = other.detail().first_of_row.get().unwrap_or(other);
        if other.detail().first_of_row.get().is_some() {
            break;
        }
    }
    node.detail().first_of_row.set(Some(first));
    first
}

//! Grows a thread's call tree, and folds recursion into it.
//!
//! A call to a timer that is already on the path becomes a leaf that *folds to* that ancestor:
//! what it calls appears under the ancestor, so the tree stays small however deep the recursion.
//! Every timer between the two can then be open more than once. Those are *cyclic*: they count
//! their open calls, to add inclusive time only once, and so they leave the hot path.

use std::ptr;

use tau_model::runfile::layout::{kind, node::CYCLIC, pair};
use tau_model::tracefile::layout::short_enter;

use super::node::{Detail, Node, Tally};
use super::recorder::Recorder;
use crate::on::base::cell::Word;
use crate::on::base::table::Key;
use crate::on::process::region::Region;
use crate::on::process::{self, Process, settings};

impl Recorder {
    /// The innermost node's child for `region`, which `key` finds from now on.
    #[inline]
    pub fn child(&self, key: Key, region: &'static Region) -> Option<&'static Node> {
        self.top().children.get(key).or_else(|| self.link_child(key, region))
    }

    #[cold]
    fn link_child(&self, key: Key, region: &'static Region) -> Option<&'static Node> {
        self.meter.aside(|| self.find_or_add_child(key, region))
    }

    fn find_or_add_child(&self, key: Key, region: &'static Region) -> Option<&'static Node> {
        let (top, tally) = (self.top(), self.tally(region)?);
        let parent = top.home();
        let edge = Key::new(pair(parent.detail().number, region.token()));
        let known = self.nodes.get(edge);
        let folds_to = known.map_or_else(|| close_cycle(parent, tally), |_| None);
        let mut process = process::lock();
        let child = match known {
            Some(child) => child,
            None if region.excluded => self.excluded,
            None => self.new_node(parent, tally, folds_to, &mut process)?,
        };
        if known.is_none() {
            self.nodes.insert(edge, child, &mut process.arena)?;
        }
        top.children.insert(key, child, &mut process.arena)?;
        process.refresh_calibration();
        Some(child)
    }

    pub fn tally(&self, region: &'static Region) -> Option<&'static Tally> {
        self.tallies.get(Key::of(region)).or_else(|| {
            let arena = &mut process::lock().arena;
            let tally = arena.keep(Tally::new(region))?;
            self.tallies.insert(Key::of(region), tally, arena).map(|()| tally)
        })
    }

    fn new_node(
        &self,
        parent: &'static Node,
        tally: &'static Tally,
        folds_to: Option<&'static Node>,
        process: &mut Process,
    ) -> Option<&'static Node> {
        let (region, above) = (tally.region, parent.detail());
        let store = self.number.and(process.store.as_mut());
        let detail = process.arena.keep(Detail {
            place: store.map_or(Some(0), |store| store.next_place(size_of::<Node>()))?,
            number: self.nodes.length() + 1,
            depth: if parent.is_real() { above.depth + 1 } else { 0 },
            path_hash: (above.path_hash.rotate_left(26) ^ u64::from(region.token()))
                .wrapping_mul(0x9e37_79b9_7f4a_7c15),
            earlier: tally.latest.get(),
            ..Detail::new(tally, Some(parent).filter(|parent| parent.is_real()), folds_to)
        })?;
        let node = Node::new(detail);
        node.owner.set(pair(self.number.unwrap_or(0), region.id));
        node.links.set(pair(above.place, folds_to.map_or(0, |target| target.detail().place)));
        node.trace_code.set(short_enter(region.id));
        node.review_at.set(self.first_review(tally));
        // The root's inclusive time is kept *running* too, so that readers see whether it is open.
        tally.cyclic.set(tally.cyclic.get() || !parent.is_real());
        if tally.cyclic.get() {
            node.links.add(CYCLIC);
        } else if !self.meter.is_on() && (node.trace_code.get() != 0 || !self.is_tracing()) {
            node.gate.set(region.token());
        }
        let node = match self.number.and(process.store.as_mut()) {
            Some(store) => store.add(kind::NODE, node, |node| &node.header)?,
            None => process.arena.keep(node)?,
        };
        detail.measures.set(self.new_measures(detail.place, process));
        tally.latest.set(Some(node));
        Some(node)
    }
}

/// For a new child of `parent`: marks the timers that it makes cyclic, and returns the ancestor
/// that it folds to, which is the one whose last few regions equal its own.
fn close_cycle(parent: &'static Node, tally: &Tally) -> Option<&'static Node> {
    tally.latest.get()?;
    let same_timer = parent.path().filter(|node| ptr::eq(node.detail().tally, tally));
    let nearest = same_timer.clone().next()?;
    let callers = settings::get().fold_depth - 1;
    let folds_to =
        { same_timer }.find(|node| same_regions(node.detail().parent, Some(parent), callers));
    for node in parent.path() {
        make_cyclic(node);
        if ptr::eq(node, folds_to.unwrap_or(nearest)) {
            break;
        }
    }
    folds_to
}

/// Whether two paths end in the same `count` regions.
fn same_regions(a: Option<&'static Node>, b: Option<&'static Node>, count: u32) -> bool {
    let ends = |node: Option<&'static Node>| {
        node.into_iter().flat_map(Node::path).take(count as usize).map(|node| node.region().id)
    };
    ends(a).eq(ends(b))
}

/// Makes a timer cyclic. Until now it had one open call at most, and that is at `open`.
fn make_cyclic(open: &'static Node) {
    let tally = open.detail().tally;
    if tally.cyclic.get() {
        return;
    }
    tally.cyclic.set(true);
    for node in tally.nodes() {
        node.gate.set(0);
        node.path_inclusive.set(node.inclusive.get());
    }
    open_cyclic(open, open.start.get());
    tally.nodes().for_each(|node| node.links.add(CYCLIC));
}

/// Starts the inclusive times that a call of a cyclic timer is the outermost of.
#[inline]
pub fn open_cyclic(node: &'static Node, now: u64) {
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
}

/// The open calls of a node's flat row and of its call-path row, if its timer is cyclic.
pub fn open_calls(node: &'static Node) -> [Option<u64>; 2] {
    if node.detail().tally.cyclic.get() {
        counters(node).map(|c| Some(c.0.get()))
    } else {
        [None; 2]
    }
}

/// For a node's flat row and its call-path row: the count of open calls, and its share of the time.
#[inline]
fn counters(node: &'static Node) -> [(&'static Word, &'static Word); 2] {
    let keeper = node.detail().row_keeper.get().unwrap_or_else(|| find_row_keeper(node));
    [
        (&node.detail().tally.open, &node.inclusive),
        (&keeper.detail().row_open, &node.path_inclusive),
    ]
}

/// The oldest node of the same call-path row.
#[cold]
fn find_row_keeper(node: &'static Node) -> &'static Node {
    let depth = settings::get().fold_depth;
    let same_row = |other: &&'static Node| same_regions(Some(other), Some(node), depth);
    let earlier = std::iter::successors(node.detail().earlier, |node| node.detail().earlier);
    let candidates = earlier.take(if depth > 1 { usize::MAX } else { 0 });
    let mut keeper = node;
    for other in candidates.filter(same_row) {
        keeper = other.detail().row_keeper.get().unwrap_or(other);
        if other.detail().row_keeper.get().is_some() {
            break;
        }
    }
    node.detail().row_keeper.set(Some(keeper));
    keeper
}

//! The rows and the call tree of one location, in exact integers until the end.

use rustc_hash::{FxBuildHasher, FxHashMap};
use tau_model::call_tree::path_budget;
use tau_model::{
    CallTree, Event, EventKind, LocationProfile, Measure, Measures, OpenFrame, PollOutcome,
    RegionId, Row, Spread, Totals, TreeNode,
};

use super::lengths::Counts;
use crate::{CallStack, Frame};

const ROOT: usize = 0;

/// The calls that ended in a node or row.
#[derive(Clone, Copy, Default)]
struct Ended {
    count: u64,
    exclusive: u64,
    exclusive_squares: u128,
    shortest: u64,
    longest: u64,
}

impl Ended {
    fn call(inclusive: u64, exclusive: u64) -> Self {
        let exclusive_squares = u128::from(exclusive).pow(2);
        Self { count: 1, exclusive, exclusive_squares, shortest: inclusive, longest: inclusive }
    }

    fn add(&mut self, other: Self) {
        if self.count == 0 {
            *self = other;
        } else if other.count > 0 {
            self.count += other.count;
            self.exclusive = self.exclusive.saturating_add(other.exclusive);
            self.exclusive_squares = self.exclusive_squares.saturating_add(other.exclusive_squares);
            self.shortest = self.shortest.min(other.shortest);
            self.longest = self.longest.max(other.longest);
        }
    }

    fn spread(self) -> Spread {
        let Self { count, exclusive, exclusive_squares, shortest, longest } = self;
        Spread::from_sums(count, exclusive, exclusive_squares, shortest, longest)
    }
}

/// What nodes and rows both have; the vectors hold a value for each metric.
#[derive(Clone, Default)]
struct Sums {
    calls: u64,
    subrs: u64,
    exclusive: Vec<u64>,
    inclusive: Vec<u64>,
    ended: Ended,
}

impl Sums {
    fn new(metrics: usize) -> Self {
        let (exclusive, inclusive) = (vec![0; metrics], vec![0; metrics]);
        Self { calls: 0, subrs: 0, exclusive, inclusive, ended: Ended::default() }
    }

    fn totals(&self) -> Totals {
        let mut measures = Measures::default();
        for (i, (&inclusive, &exclusive)) in self.inclusive.iter().zip(&self.exclusive).enumerate()
        {
            measures[i] = Measure { inclusive: inclusive as f64, exclusive: exclusive as f64 };
        }
        let (calls, subrs, spread) = (self.calls, self.subrs, self.ended.spread());
        Totals { calls, subrs, measures, spread, ..Totals::default() }
    }
}

fn add_each(sums: &mut [u64], values: &[u64]) {
    sums.iter_mut().zip(values).for_each(|(sum, &value)| *sum = sum.wrapping_add(value));
}

/// What a node of the tree holds while the trace is folded.
#[derive(Default)]
struct NodeState {
    /// The index of its region's row.
    row: usize,
    /// The child that was entered last. Trying it first avoids most hash look-ups.
    last_child: Option<usize>,
    /// How many levels it is below the root's child `[folded paths]`, if it is in that subtree.
    folded_level: Option<u8>,
    /// Whether one of its calls has found no room in the tree.
    folds_callees: bool,
    sums: Sums,
}

struct FlatRow {
    region: RegionId,
    /// How many frames of the region are open.
    open: u64,
    sums: Sums,
    lengths: Counts,
}

/// The inclusive time of a frame that was just closed.
#[derive(Clone, Copy)]
pub(super) struct Closed {
    pub frame: u64,
    /// The inclusive time of the whole call, including its earlier frames.
    pub call: u64,
}

pub(super) struct Calls {
    fold_depth: usize,
    /// The region `[folded paths]`, if the recording kept a tree within its budget.
    folded_paths: Option<RegionId>,
    nodes: CallTree<RegionId, NodeState, FxBuildHasher>,
    rows: Vec<FlatRow>,
    row_of: FxHashMap<RegionId, usize>,
    /// The node of each open frame.
    stack: CallStack<usize>,
    /// Each metric's latest reading.
    readings: Vec<u64>,
    /// Its reading at the last push or pop.
    previous: Vec<u64>,
    /// How much of it has been added to nodes so far.
    charged: Vec<u64>,
    /// The frames that the latest `Suspend` events closed, all at one time, innermost first. If the
    /// trace ends with them, they are the calls that were still open.
    suspended: Vec<Frame<usize>>,
    /// The time of the last push or pop before those `Suspend` events.
    before_suspended: u64,
}

impl Calls {
    pub fn new(
        root: RegionId,
        folded_paths: Option<RegionId>,
        metrics: usize,
        fold_depth: u32,
    ) -> Self {
        let zeros = vec![0; metrics.max(1)];
        let mut calls = Self {
            fold_depth: fold_depth.max(1) as usize,
            folded_paths,
            nodes: CallTree::default(),
            rows: Vec::new(),
            row_of: FxHashMap::default(),
            stack: CallStack::default(),
            readings: zeros.clone(),
            previous: zeros.clone(),
            charged: zeros,
            suspended: Vec::new(),
            before_suspended: 0,
        };
        calls.node(None, root);
        calls
    }

    pub fn read_metric(&mut self, metric: u32, value: u64) {
        self.readings[metric as usize] = value;
    }

    #[inline]
    pub fn push(&mut self, region: RegionId, event: &Event) {
        self.suspended.clear();
        self.charge(event.time);
        let caller = self.stack.innermost().map(|frame| frame.data);
        let node = caller.map_or(ROOT, |caller| self.child(self.continued(caller), region));
        if let EventKind::Enter(_) = event.kind {
            self.nodes[node].totals.sums.calls += 1;
            if let Some(caller) = caller {
                self.rows[self.nodes[caller].totals.row].sums.subrs += 1;
            }
        }
        let row = &mut self.rows[self.nodes[node].totals.row];
        if row.open == 0 {
            // A row's inclusive value grows by what is charged while its outermost frame is open.
            // So subtract the total now, and add it again when that frame closes.
            let sums = row.sums.inclusive.iter_mut().zip(&self.charged);
            sums.for_each(|(sum, &charged)| *sum = sum.wrapping_sub(charged));
        }
        row.open += 1;
        self.stack.push(region, event, node);
    }

    /// `poll` is the outcome of the poll that this ends, if it ends one.
    #[inline]
    pub fn pop(&mut self, event: &Event, poll: Option<PollOutcome>) -> Option<Closed> {
        let ends_call = matches!(event.kind, EventKind::Exit(_));
        if ends_call || event.time != self.previous[0] {
            self.suspended.clear();
        }
        if self.suspended.is_empty() {
            self.before_suspended = self.previous[0];
        }
        self.charge(event.time);
        let frame = self.stack.pop(event.time)?;
        let call = frame.call_times(event.time);
        let closed = Closed { frame: event.time - frame.began, call: call.inclusive };
        let node = &mut self.nodes[frame.data].totals;
        if ends_call {
            node.sums.ended.add(Ended::call(call.inclusive, call.exclusive));
            self.rows[node.row].lengths.add(match poll {
                Some(PollOutcome::Ready(elapsed) | PollOutcome::Cancelled(elapsed)) => elapsed,
                _ => call.inclusive,
            });
        } else {
            self.suspended.push(frame);
        }
        let row = &mut self.rows[node.row];
        row.open -= 1;
        if row.open == 0 {
            add_each(&mut row.sums.inclusive, &self.charged);
        }
        Some(closed)
    }

    /// Gives the innermost frame all that was measured since the last push or pop.
    #[inline]
    fn charge(&mut self, time: u64) {
        self.readings[0] = time;
        let Some(frame) = self.stack.innermost() else {
            return self.previous.copy_from_slice(&self.readings);
        };
        for (i, exclusive) in self.nodes[frame.data].totals.sums.exclusive.iter_mut().enumerate() {
            let step = self.readings[i].saturating_sub(self.previous[i]);
            self.previous[i] = self.readings[i];
            self.charged[i] = self.charged[i].wrapping_add(step);
            *exclusive = exclusive.wrapping_add(step);
        }
    }

    /// The node that holds the calls made from `node`.
    fn continued(&self, node: usize) -> usize {
        self.nodes[node].folds_to.map_or(node, |ancestor| ancestor as usize)
    }

    #[inline]
    fn child(&mut self, parent: usize, region: RegionId) -> usize {
        let last = self.nodes[parent].totals.last_child;
        let last = last.filter(|&last| self.nodes[last].region == region);
        let child = last.unwrap_or_else(|| {
            let parent = self.folded_caller(parent, region).unwrap_or(parent);
            self.node(Some(parent as u32), region)
        });
        self.nodes[parent].totals.last_child = Some(child);
        child
    }

    /// The node that stands for `parent` as a caller, if a call of `region` has no room below `parent`.
    fn folded_caller(&mut self, parent: usize, region: RegionId) -> Option<usize> {
        let (folded_paths, state) = (self.folded_paths?, &self.nodes[parent].totals);
        let has_room = match state.folded_level {
            Some(level) => level < 2,
            None => {
                let is_small = self.nodes.len() < path_budget(self.rows.len());
                (is_small && !state.folds_callees)
                    || parent == ROOT
                    || !self.row_of.contains_key(&region)
                    || self.nodes.has_child(parent as u32, &region)
            }
        };
        if has_room {
            return None;
        }
        self.nodes[parent].totals.folds_callees = true;
        let folded_paths = self.node(Some(ROOT as u32), folded_paths);
        Some(self.node(Some(folded_paths as u32), self.nodes[parent].region))
    }

    #[inline]
    fn node(&mut self, parent: Option<u32>, region: RegionId) -> usize {
        let count = self.nodes.len();
        let node = self.nodes.child(parent, region) as usize;
        if node == count {
            self.set_up(node, region);
        }
        node
    }

    /// Gives a new node its row, and folds it if it is a recursive call.
    #[cold]
    fn set_up(&mut self, node: usize, region: RegionId) {
        let sums = Sums::new(self.readings.len());
        let row = *self.row_of.entry(region).or_insert_with(|| {
            self.rows.push(FlatRow {
                region,
                open: 0,
                sums: sums.clone(),
                lengths: Counts::default(),
            });
            self.rows.len() - 1
        });
        let folded_level = match self.nodes[node].parent {
            Some(0) if Some(region) == self.folded_paths => Some(0),
            Some(parent) => self.nodes[parent as usize].totals.folded_level.map(|level| level + 1),
            None => None,
        };
        self.nodes[node].totals = NodeState { row, folded_level, sums, ..NodeState::default() };
        if self.rows[row].open > 0 && folded_level.is_none() {
            let tail = |of| self.path(of).take(self.fold_depth).map(|n| self.nodes[n].region);
            let ancestor = self.path(node).skip(1).find(|&above| tail(above).eq(tail(node)));
            self.nodes[node].folds_to = ancestor.map(|ancestor| ancestor as u32);
        }
    }

    /// A node and its ancestors, up to the root.
    fn path(&self, node: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(node), |&node| Some(self.nodes[node].parent? as usize))
    }

    /// Sets the rows, the tree and what was open at `last_seen`.
    pub fn write(mut self, last_seen: u64, unfinished: bool, profile: &mut LocationProfile) {
        self.sum_up();
        profile.tree.extend(self.nodes.iter().map(|node| TreeNode {
            parent: node.parent,
            region: node.region,
            folds_to: node.folds_to,
            totals: node.totals.sums.totals(),
        }));
        let row =
            |row: &FlatRow| Row { region: row.region, totals: row.sums.totals(), partial: false };
        profile.rows.extend(self.rows.iter().map(row));
        profile
            .latencies
            .extend(self.rows[1..].iter().filter_map(|it| it.lengths.latency(it.region)));
        profile.latencies.sort_by_key(|latency| latency.region);
        profile.last_event = self.previous[0];
        if !self.suspended.is_empty() && self.previous[0] >= last_seen {
            profile.last_event = self.before_suspended;
            profile.stack = self.open_frames();
            for frame in &self.suspended {
                profile.rows[self.nodes[frame.data].totals.row].partial = unfinished;
            }
        }
    }

    /// Adds each node to its parent and its row, children first.
    fn sum_up(&mut self) {
        for index in (0..self.nodes.len()).rev() {
            let (above, below) = self.nodes.split_at_mut(index);
            let TreeNode { parent, totals: NodeState { row, sums, folded_level, .. }, .. } =
                &mut below[0];
            add_each(&mut sums.inclusive, &sums.exclusive);
            if let Some(parent) = *parent {
                let parent = &mut above[parent as usize].totals;
                add_each(&mut parent.sums.inclusive, &sums.inclusive);
                parent.sums.subrs += sums.calls;
            }
            let row = &mut self.rows[*row].sums;
            if *folded_level == Some(0) {
                row.inclusive.clone_from(&sums.inclusive);
            }
            row.calls += sums.calls;
            row.ended.add(sums.ended);
            add_each(&mut row.exclusive, &sums.exclusive);
        }
    }

    /// The stack that the last `Suspend`s closed, with recursion folded.
    fn open_frames(&self) -> Vec<OpenFrame> {
        // The outermost frame of a node comes last, and so stays in the map.
        let began: FxHashMap<_, _> = self.suspended.iter().map(|f| (f.data, f.began)).collect();
        let path = self.path(self.continued(self.suspended[0].data));
        let open = path.filter_map(|node| {
            let open_for = (self.previous[0] - began.get(&node)?) as f64;
            Some(OpenFrame { region: self.nodes[node].region, open_for })
        });
        let mut frames: Vec<_> = open.collect();
        frames.reverse();
        frames
    }
}

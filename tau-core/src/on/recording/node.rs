//! A node of a thread's call tree, and what the thread keeps about each timer.

use std::mem::offset_of;
use std::ops::AddAssign;

use tau_model::runfile::layout::node as layout;

use super::node_latency::{Counts, Latency, NO_COUNTS};
use super::node_metrics::{Amount, Measures};
use crate::on::storage::process::SHORTEST_KEPT;
use crate::on::storage::region::{NO_REGION, Region};
use crate::on::system::cell::{Flag, HalfWord, Link, Ref, Word};
use crate::on::system::table::Table;

/// The calls of one timer along one path. It lives in the run file: `layout` says what the words
/// that readers use mean. The hot path touches only its first two cache lines and its last.
#[repr(C, align(64))]
pub struct Node {
    pub header: Word,
    pub calls: Word,
    pub exclusive: Word,
    pub base: Word,
    pub start: Word,
    /// Where its outermost open call returns to. Under recursion that is not always the parent.
    pub caller: Ref<Node>,
    /// Its children, under the keys of the probes that reached them.
    pub children: Table<Node>,

    /// Its timer's token if the hot path may handle it, and otherwise 0.
    pub fast_token: HalfWord,
    /// The trace record of an entry.
    pub trace_code: HalfWord,
    pub inclusive: Word,
    pub squares_low: Word,
    pub min: Word,
    pub max: Word,
    /// The number of timed calls at which to consider throttling it, or one of the two constants below.
    pub review_at: Word,
    pub untimed: Word,
    pub carried_time: Word,

    pub owner: Word,
    pub links: Word,
    pub squares_high: Word,
    pub carried_calls: Word,
    pub polls: Word,
    pub longest_poll: Word,
    pub path_inclusive: Word,
    detail: Ref<Detail>,

    /// A call may end on the hot path only if it is shorter than this. It is then counted in `counts`.
    pub limit: Word,
    pub(super) counts: Ref<Counts>,
    uncounted: Word,
    /// The start of the caller's frame that it was last called from, and its totals before that frame.
    pub(super) frame: Word,
    pub(super) time_before: Word,
    pub(super) calls_before: Word,
    /// All ones if a callee that had been suspended has ended in its open frame, and otherwise 0.
    pub(super) has_awaited: Word,
    /// That callee, if there was only one.
    pub(super) only_awaited: Link<Node>,
}

macro_rules! assert_layout {
    ($($field:ident = $word:ident),*) => {
        const _: () = { $(assert!(offset_of!(Node, $field) == layout::$word * 8);)* };
    };
}

assert_layout!(
    calls = CALLS,
    exclusive = EXCLUSIVE,
    base = BASE,
    start = START,
    inclusive = INCLUSIVE,
    squares_low = SQUARES_LOW,
    min = MIN,
    max = MAX,
    untimed = UNTIMED,
    carried_time = CARRIED_TIME,
    owner = OWNER,
    links = LINKS,
    squares_high = SQUARES_HIGH,
    carried_calls = CARRIED_CALLS,
    polls = POLLS,
    longest_poll = LONGEST_POLL,
    path_inclusive = PATH_INCLUSIVE,
    uncounted = UNCOUNTED
);
const _: () = assert!(size_of::<Node>() == layout::WORDS * 8);

/// The part of a node that only the slow path needs.
pub struct Detail {
    pub timer: &'static TimerState,
    /// `None` for the root.
    pub parent: Option<&'static Node>,
    /// For a recursive call, the ancestor that it continues in.
    pub folds_to: Option<&'static Node>,
    pub position: Position,
    /// Whether one of its calls has found no room in the tree. Its new callees are then folded too.
    pub folds_callees: Flag,
    /// Its newest child, and the child of its parent that was made before it.
    pub(super) latest_child: Link<Node>,
    pub(super) earlier_sibling: Option<&'static Node>,
    /// Its place in the run file.
    pub place: u32,
    /// Its number in its recorder, from 1.
    pub number: u32,
    /// The number of nodes above it.
    pub depth: u32,
    /// A hash of the regions on its path. Equal paths have equal hashes on all threads.
    pub path_hash: u64,
    /// The previous node that was made for the same timer on this thread.
    pub earlier: Option<&'static Node>,
    /// Its counters, if the run has any, and the first of its quantities.
    pub(super) measures: Link<Measures>,
    pub(super) amounts: Link<Amount>,
    /// Whether it has an open call. This and the next two are kept only if its timer is cyclic.
    pub open: Flag,
    /// The oldest node of its call-path row, which holds the row's count of open calls.
    pub first_of_row: Link<Node>,
    pub row_open: Word,
    /// Its timed calls at its last review, and the calls and time by which it was judged then.
    pub(super) reviewed_calls: Word,
    pub(super) reviewed: [Word; 2],
    pub(super) seen: Seen,
    /// The `start` of its latest call that was suspended for other work and then resumed.
    pub(super) resumed_as: Word,
    /// The start of the caller's frame in which its calls last ended after they had been suspended,
    /// and for how long they had been.
    pub(super) suspended: [Word; 2],
    /// The start of a frame above counted calls, and the calls and time that it has set aside for that.
    pub(super) set_aside: [Word; 3],
}

/// Where a node is in a tree that may have outgrown its budget. See [`tau_model::TreeNode`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Position {
    /// It is on a whole path from the root.
    OnPath,
    /// It is `[folded paths]` itself.
    FoldedPaths,
    /// It is a child of that, and stands for a caller.
    FoldedCaller,
    /// It is a child of such a caller, and holds the calls of one pair of caller and callee.
    FoldedCallee,
}

/// What a thread knows of one timer over all its paths.
pub struct TimerState {
    pub region: &'static Region,
    /// Its latest node; the others follow through [`Detail::earlier`].
    pub latest: Link<Node>,
    /// Whether its inclusive time is not that of its subtrees, because it takes part in recursion or
    /// has callees that were folded. Only the slow path can account for that.
    pub cyclic: Flag,
    /// The number of its open timed calls, of all of them, and their inclusive time, from which the
    /// clock is subtracted while one is open. These are kept only while the timer is cyclic.
    pub open: Word,
    pub calls: Word,
    pub time: Word,
    /// The timed calls that reviews of its nodes have seen.
    pub reviewed_calls: Word,
    /// Whether one of its nodes has been throttled. New ones then start out so.
    pub throttled: Flag,
    /// The number of calls that were ended early because an outer timer was stopped, and whose own
    /// stops are still to come. `cut_at` is when the last one was ended.
    late_stops: Word,
    cut_at: Word,
    iterations: Word,
    pub(super) latency: Latency,
}

/// The time of a call or a part of one, in ticks.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Span {
    pub inclusive: u64,
    pub exclusive: u64,
}

impl Span {
    pub const ZERO: Self = Self { inclusive: 0, exclusive: 0 };
}

impl AddAssign for Span {
    #[inline]
    fn add_assign(&mut self, more: Self) {
        self.inclusive = self.inclusive.wrapping_add(more.inclusive);
        self.exclusive = self.exclusive.wrapping_add(more.exclusive);
    }
}

static NO_TIMER: TimerState = TimerState::new(&NO_REGION);
static NO_DETAIL: Detail = Detail::new(&NO_TIMER, None, None);
static NO_CALLER: Node = Node::placeholder();

impl Node {
    /// The `review_at` of a node whose calls are only counted.
    pub const COUNTED: u64 = 0;
    /// The `review_at` of the placeholder for timers that a selection file excludes.
    pub const EXCLUDED: u64 = u64::MAX - 1;

    /// A node that is in no tree. It has no children and no `fast_token`, so a probe that
    /// finds it takes the slow path.
    pub const fn placeholder() -> Self {
        Self::new(&NO_DETAIL)
    }

    pub const fn new(detail: &'static Detail) -> Self {
        Self {
            header: Word::new(0),
            calls: Word::new(0),
            exclusive: Word::new(0),
            base: Word::new(0),
            start: Word::new(0),
            caller: Ref::new(&NO_CALLER),
            children: Table::new(),
            fast_token: HalfWord::new(0),
            trace_code: HalfWord::new(0),
            inclusive: Word::new(0),
            squares_low: Word::new(0),
            min: Word::new(u64::MAX),
            max: Word::new(0),
            review_at: Word::new(u64::MAX),
            untimed: Word::new(0),
            carried_time: Word::new(0),
            owner: Word::new(0),
            links: Word::new(0),
            squares_high: Word::new(0),
            carried_calls: Word::new(0),
            polls: Word::new(0),
            longest_poll: Word::new(0),
            path_inclusive: Word::new(0),
            detail: Ref::new(detail),
            limit: Word::new(0),
            counts: Ref::new(&NO_COUNTS),
            uncounted: Word::new(Counts::LIMIT),
            frame: Word::new(0),
            time_before: Word::new(0),
            calls_before: Word::new(0),
            has_awaited: Word::new(0),
            only_awaited: Link::none(),
        }
    }

    #[inline]
    pub fn detail(&self) -> &'static Detail {
        self.detail.get()
    }

    #[inline]
    pub fn region(&self) -> &'static Region {
        self.detail().timer.region
    }

    #[inline]
    pub fn is_real(&self) -> bool {
        !std::ptr::eq(self.detail(), &NO_DETAIL)
    }

    /// The node that the calls made from here appear under: itself, or for a recursive call the
    /// ancestor that it continues in.
    pub fn fold_target(&'static self) -> &'static Node {
        self.detail().folds_to.unwrap_or(self)
    }

    /// This node, its parent, and so on to the root.
    pub fn path(&'static self) -> impl Iterator<Item = &'static Node> + Clone {
        std::iter::successors(Some(self), |node| node.detail().parent)
    }

    /// This node and all that are below it.
    pub fn subtree(&'static self) -> impl Iterator<Item = &'static Node> + Clone {
        std::iter::successors(Some(self), move |node| {
            let above = node.path().take_while(|above| !std::ptr::eq(*above, self));
            let next_sibling = || { above }.find_map(|above| above.detail().earlier_sibling);
            node.detail().latest_child.get().or_else(next_sibling)
        })
    }

    /// The time of its open call, while that is the innermost.
    #[inline(always)]
    pub fn span_until(&self, now: u64) -> Span {
        Span {
            inclusive: now.wrapping_sub(self.start.get()),
            exclusive: self.exclusive.get().wrapping_sub(self.base.get()).wrapping_add(now),
        }
    }

    /// When its latest timed call began.
    #[inline]
    pub fn latest_start(&self) -> u64 {
        self.start.get() & !layout::NOT_OPEN
    }

    /// Notes its totals, if it is about to be called for the first time from the open frame of `caller`.
    #[inline(always)]
    pub fn join_frame_of(&self, caller: &Node) {
        let frame = caller.start.get();
        if self.frame.get() != frame {
            self.frame.set(frame);
            self.time_before.set(self.inclusive.get());
            self.calls_before.set(self.calls.get());
        }
    }

    /// Counts the length of the call before this one, and keeps this one's for the next time. That work
    /// does not depend on the clock, so the processor does it while it waits for the read.
    #[inline(always)]
    pub fn count_later(&self, length: u64) {
        self.counts.get().add(self.uncounted.get());
        self.uncounted.set(length);
    }

    /// Whether a frame with this time spent too little in callees for them to be worth finding.
    #[inline(always)]
    pub fn has_little_in_callees(&self, frame: Span) -> bool {
        frame.inclusive.wrapping_sub(frame.exclusive) | self.has_awaited.get() < SHORTEST_KEPT.get()
    }

    /// Adds an ended call to the extremes and the deviation.
    pub fn note_length(&self, span: Span) {
        let squares =
            u128::from(self.squares_high.get()) << 64 | u128::from(self.squares_low.get());
        let squares = squares.wrapping_add(u128::from(span.exclusive).pow(2));
        self.squares_low.set(squares as u64);
        self.squares_high.set((squares >> 64) as u64);
        self.min.set(self.min.get().min(span.inclusive));
        self.max.set(self.max.get().max(span.inclusive));
    }

    /// Whether its calls are only counted at present.
    #[inline(always)]
    pub fn is_counted(&self) -> bool {
        self.review_at.get() == Self::COUNTED
    }

    /// Whether it has a timed call open. Only a thread with a cursor keeps track of that. On any other,
    /// this is true of every node, and is asked only of those on the open path.
    #[inline(always)]
    pub fn has_timed_call(&self) -> bool {
        self.start.get() & layout::NOT_OPEN == 0
    }

    #[inline(always)]
    pub fn mark_closed(&self) {
        self.start.set(self.start.get() | layout::NOT_OPEN);
    }
}

impl Detail {
    pub const fn new(
        timer: &'static TimerState,
        parent: Option<&'static Node>,
        folds_to: Option<&'static Node>,
    ) -> Self {
        Self {
            timer,
            parent,
            folds_to,
            position: Position::OnPath,
            folds_callees: Flag::new(),
            latest_child: Link::none(),
            earlier_sibling: None,
            place: 0,
            number: 0,
            depth: 0,
            path_hash: 0,
            earlier: None,
            measures: Link::none(),
            amounts: Link::none(),
            open: Flag::new(),
            first_of_row: Link::none(),
            row_open: Word::new(0),
            reviewed_calls: Word::new(0),
            reviewed: [const { Word::new(0) }; 2],
            seen: Seen::new(),
            resumed_as: Word::new(0),
            suspended: [const { Word::new(0) }; 2],
            set_aside: [const { Word::new(0) }; 3],
        }
    }
}

impl TimerState {
    pub const fn new(region: &'static Region) -> Self {
        Self {
            region,
            latest: Link::none(),
            cyclic: Flag::new(),
            open: Word::new(0),
            calls: Word::new(0),
            time: Word::new(0),
            reviewed_calls: Word::new(0),
            throttled: Flag::new(),
            late_stops: Word::new(0),
            cut_at: Word::new(0),
            iterations: Word::new(0),
            latency: Latency::new(),
        }
    }

    pub fn nodes(&self) -> impl Iterator<Item = &'static Node> + Clone + use<> {
        std::iter::successors(self.latest.get(), |node| node.detail().earlier)
    }

    pub fn expect_late_stop(&self, now: u64) {
        self.cut_at.set(now);
        self.late_stops.add(1);
    }

    /// Returns whether a stop belongs to a call that was already ended early, and counts it off.
    ///
    /// If a newer call is open, the stop belongs to that one. The late stop may never come, as when
    /// its scope was leaked.
    pub fn take_late_stop(&self, open_since: Option<u64>) -> bool {
        if open_since.is_some_and(|start| start >= self.cut_at.get()) {
            return false;
        }
        let expected = self.late_stops.get();
        self.late_stops.set(expected.saturating_sub(1));
        expected > 0
    }

    pub fn next_iteration(&self) -> u64 {
        self.iterations.add(1);
        self.iterations.get() - 1
    }
}

/// What the looks remember of a node. Only the thread that takes them uses it.
pub struct Seen {
    /// The node's counted calls when they were last read.
    pub(super) calls: Word,
    /// The time of the last look that found a counted call open, and of the last before that call.
    pub(super) at: Word,
    pub(super) before_call: Word,
}

impl Seen {
    pub const fn new() -> Self {
        Self { calls: Word::new(0), at: Word::new(0), before_call: Word::new(0) }
    }
}

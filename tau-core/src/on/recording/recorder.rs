//! All that one thread or one lane of a track records, and its stack of open calls.
//!
//! Exactly one node of a thread runs at any time, and is charged that time as exclusive. A node
//! holds the state of its innermost open call. Only when it is entered again while it is open does
//! a [`SavedFrame`] keep the state of the outer call.

use tau_model::runfile::layout::row;
use tau_model::runfile::layout::thread::FIRST_SERVICE;

use super::counters::plan;
use super::counters::reader::CounterReader;
use super::cpu_time::CpuTime;
use super::cursor::Cursor;
use super::known_stacks::KnownStack;
use super::last_look::LastLook;
use super::look_history::LookHistory;
use super::node::{Node, TimerState};
use super::node_metrics::Total;
use super::row::Row;
use super::trace_writer::TraceWriter;
use crate::on::storage::process::{self, Process};
use crate::on::system::cell::{Flag, Link, Ref, Word};
use crate::on::system::os;
use crate::on::system::table::Table;

/// When its thread ends, a recorder may pass to a new thread.
#[repr(align(128))]
pub struct Recorder {
    pub trace_writer: TraceWriter,
    /// The thread's counters. A lane has none, and nor has a run that records only time.
    pub(super) counters: Link<CounterReader>,
    /// The first of the quantities that have been added on this thread.
    pub(super) totals: Link<Total>,
    /// The thread's number, or `None` for a recorder that is not in the run file.
    pub number: Option<u32>,
    /// Its cursor and its entry for the looks, if the run has those. A lane has neither.
    pub(super) cursor: Link<Cursor>,
    pub(super) watched: Link<Watched>,
    pub(super) cpu_time: Link<CpuTime>,
    /// When its thread began, and the ticks that its timed calls have cost since.
    pub(super) began: Word,
    pub(super) spent_on_timing: Word,
    /// The node of the innermost timed call. While the thread is outside the runtime, `local` holds it instead.
    pub(super) top: Ref<Node>,
    /// The placeholder that is the root's caller.
    pub(super) outside: &'static Node,
    /// The placeholder child for every timer that a selection file excludes.
    pub(super) excluded: &'static Node,
    /// Every node, by its parent's number and its region.
    pub(super) nodes: Table<Node>,
    /// The node `[folded paths]`, once the tree has outgrown its budget.
    pub(super) folded_paths: Link<Node>,
    /// How many entries in the nodes' tables of children lead to another node's child.
    pub(super) cross_links: Word,
    pub(super) timers: Table<TimerState>,
    /// One table for each kind of row, so that rows of different kinds can never share a key.
    pub(super) rows: [Table<Row>; row::KINDS],
    /// The native stacks that its threads have had, by the stack pointer.
    pub(super) stacks: Table<KnownStack>,
    /// The row of the pending communication, once there has been one.
    pub pending: Link<Row>,
    /// The rows of the sizes of the messages that were received and sent, once they have a value.
    pub message_sizes: [Link<Row>; 2],
    /// The calls that entered a node that was already open, innermost first.
    pub(super) reentries: Link<SavedFrame>,
    spare_frames: Link<SavedFrame>,
    /// The first node of the future that was last dropped outside its caller's frame, with when that
    /// call began and for how long it was suspended.
    pub(super) cancelled: Link<Node>,
    pub(super) cancelled_times: [Word; 2],
}

/// An entry in a list of calls that will continue later.
pub struct SavedFrame {
    pub node: Ref<Node>,
    pub caller: Ref<Node>,
    /// The start of a call that was re-entered, or the inclusive time so far of a suspended one.
    pub time: Word,
    /// Its exclusive time so far.
    pub exclusive: Word,
    /// The kind of a suspended call, as the cursor tags it.
    pub kind: Word,
    pub next: Link<SavedFrame>,
}

impl Recorder {
    pub fn new(number: Option<u32>, process: &mut Process) -> Option<&'static Self> {
        let outside = process.arena.keep(Node::placeholder())?;
        let excluded = process.arena.keep(Node::placeholder())?;
        excluded.review_at.set(Node::EXCLUDED);
        let trace_writer = TraceWriter::new(number, plan::get().is_some(), process);
        process.arena.keep(Self {
            trace_writer,
            counters: Link::none(),
            totals: Link::none(),
            number,
            cursor: Link::none(),
            watched: Link::none(),
            cpu_time: Link::none(),
            began: Word::new(0),
            spent_on_timing: Word::new(0),
            top: Ref::new(outside),
            outside,
            excluded,
            nodes: Table::new(),
            folded_paths: Link::none(),
            cross_links: Word::new(0),
            timers: Table::new(),
            rows: Default::default(),
            stacks: Table::new(),
            pending: Link::none(),
            message_sizes: [const { Link::none() }; 2],
            reentries: Link::none(),
            spare_frames: Link::none(),
            cancelled: Link::none(),
            cancelled_times: Default::default(),
        })
    }

    #[inline]
    pub fn top(&self) -> &'static Node {
        self.top.get()
    }

    /// Whether its thread is a library's own.
    #[inline]
    pub fn is_service(&self) -> bool {
        self.number >= Some(FIRST_SERVICE)
    }

    /// Does work of the runtime's own, and leaves the page faults and other events that it causes
    /// out of the counters.
    #[inline]
    pub fn uncounted<T>(&self, work: impl FnOnce() -> T) -> T {
        match self.counters.get() {
            Some(counters) => counters.leave_out(work),
            None => work(),
        }
    }

    /// The open timed calls, innermost first and the root last.
    pub fn stack(&self) -> impl Iterator<Item = &'static Node> + use<> {
        let mut reentry = self.reentries.get();
        let callers = std::iter::successors(Some(self.top()), move |node| {
            let Some(frame) = reentry.filter(|frame| std::ptr::eq(frame.node.get(), *node)) else {
                return Some(node.caller.get());
            };
            reentry = frame.next.get();
            Some(frame.caller.get())
        });
        callers.take_while(|node| node.is_real())
    }

    /// Returns an unused frame for `node`. It fails only when memory runs out.
    pub fn new_frame(&self, node: &'static Node) -> Option<&'static SavedFrame> {
        let frame = self.spare_frames.get().or_else(|| self.add_spare_frames())?;
        self.spare_frames.set(frame.next.get());
        frame.node.set(node);
        Some(frame)
    }

    /// Makes several frames at once, because taking the lock costs two system calls.
    #[cold]
    fn add_spare_frames(&self) -> Option<&'static SavedFrame> {
        let unused = || {
            let (time, exclusive, kind, next) = Default::default();
            let (node, caller) = (Ref::new(self.outside), Ref::new(self.outside));
            SavedFrame { node, caller, time, exclusive, kind, next }
        };
        let frames = self.uncounted(|| process::lock().arena.slice(32, unused));
        let frames: &'static [_] = frames.or_else(|| process::count_missed(None))?;
        frames.iter().for_each(|frame| self.free_frame(frame));
        self.spare_frames.get()
    }

    pub fn free_frame(&self, frame: &'static SavedFrame) {
        frame.next.set(self.spare_frames.get());
        self.spare_frames.set(Some(frame));
    }
}

/// A recorder that gets looks. It stays in the list when its thread ends, and passes to the next.
pub struct Watched {
    pub(super) recorder: &'static Recorder,
    pub(super) cursor: Cursor,
    /// The system's id of its thread, or 0 while it has none.
    pub thread: Word,
    pub state: os::ThreadState,
    /// Whether the looks have seen it on a CPU since they last saw it blocked outside a recorded call.
    pub(super) has_run: Flag,
    pub(super) last: LastLook,
    /// When a look last found it blocked, other than in a recorded wait or call on a file.
    pub(super) blocked_in_work: Word,
    /// Its latest looks, once it has launched work on a device.
    pub history: Link<LookHistory>,
    pub(super) next: Option<&'static Watched>,
}

//! One thread's stack of open calls, in full generality: recursion, suspension and a bad clock.
//!
//! Exactly one node of a thread runs at any time, and is charged that time as exclusive. A node
//! holds the state of its innermost open call; only when it is entered again while open does a
//! [`Frame`] keep that of the outer one.

use tau_model::EventKind;

use super::figures::Row;
use super::meter::Meter;
use super::node::{Node, Span, Tally};
use super::pen::Pen;
use crate::on::base::cell::{Link, Ref, Word};
use crate::on::base::table::{Key, Table};
use crate::on::probe::fast::Token;
use crate::on::process::region::Region;
use crate::on::process::{self, problems};

/// All that one thread or logical track records. It passes to a new thread when its own ends.
#[repr(align(128))]
pub struct Recorder {
    pub pen: Pen,
    pub(super) meter: Meter,
    /// The thread's number, or `None` for a recorder that is not in the run file.
    pub number: Option<u32>,
    /// The innermost open node. While a thread is outside the runtime, `thread` holds it instead.
    pub(super) top: Ref<Node>,
    /// The root's caller.
    outside: &'static Node,
    /// The child for every timer that a selection file excludes.
    pub(super) excluded: &'static Node,
    /// Every node, by its parent's number and its region.
    pub(super) nodes: Table<Node>,
    pub(super) tallies: Table<Tally>,
    pub(super) rows: Table<Row>,
    /// The row of the pending call, once there has been one.
    pub pending: Link<Row>,
    /// The number of rows of messages by tag.
    pub(super) tags: Word,
    /// The calls that re-entered an open node, innermost first.
    reentries: Link<Frame>,
    spare_frames: Link<Frame>,
}

/// A link in a list of calls that wait to go on.
pub struct Frame {
    pub node: Ref<Node>,
    pub caller: Ref<Node>,
    /// The waiting call's start or its inclusive time so far, and its exclusive time so far.
    pub time: Word,
    pub exclusive: Word,
    pub next: Link<Frame>,
}

/// Why a frame is opened.
#[derive(Clone, Copy)]
pub enum Opening {
    /// A call begins.
    Call,
    /// A paused call goes on, with the time that it has had.
    Resume(Span),
    /// A future is polled again. It keeps the time that it has had itself.
    Poll(Span),
}

/// Why a frame is closed.
#[derive(Clone, Copy)]
pub enum Closing {
    /// The call ends, having had this much time in earlier polls.
    End(Span),
    /// It will go on later, or elsewhere.
    Suspend,
}

impl Recorder {
    pub fn new(number: Option<u32>, process: &mut process::Process) -> Option<&'static Self> {
        let outside = process.arena.keep(Node::placeholder())?;
        let excluded = process.arena.keep(Node::placeholder())?;
        excluded.throttle();
        let pen = Pen::new(number, process);
        process.arena.keep(Self {
            pen,
            meter: Meter::default(),
            number,
            top: Ref::new(outside),
            outside,
            excluded,
            nodes: Table::new(),
            tallies: Table::new(),
            rows: Table::new(),
            pending: Link::none(),
            tags: Word::new(0),
            reentries: Link::none(),
            spare_frames: Link::none(),
        })
    }

    #[inline]
    pub fn top(&self) -> &'static Node {
        self.top.get()
    }

    /// The open calls, innermost first and the root last.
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

    /// Opens the innermost node's child for `region`.
    pub fn open_region(&self, region: &'static Region, now: u64, why: Opening) -> Option<Token> {
        let node = self.child(Key::of(region), region).filter(|node| node.is_real())?;
        self.open(node, now, why).map(|()| region.token())
    }

    /// Opens a child of the innermost node. It fails only when memory runs out.
    #[inline(always)]
    pub fn open(&self, node: &'static Node, now: u64, why: Opening) -> Option<()> {
        if self.meter.is_on() {
            self.open_with::<true>(node, now, why)
        } else {
            self.open_with::<false>(node, now, why)
        }
    }

    /// The meter is read inline, as a return after a system call is dear. Time alone has a copy of
    /// its own, so that it does not pay for that.
    #[inline(never)]
    fn open_with<const METER: bool>(
        &self,
        node: &'static Node,
        now: u64,
        why: Opening,
    ) -> Option<()> {
        let (caller, detail) = (self.top(), node.detail());
        let reentry = if detail.open.get() { Some(self.new_frame(node)?) } else { None };
        let region = node.region().id;
        let resume =
            |Span { inclusive, exclusive }| EventKind::Resume { region, inclusive, exclusive };
        let (event, carried, count) = match why {
            Opening::Call => (EventKind::Enter(region), Span::ZERO, &node.calls),
            Opening::Resume(so_far) => (resume(so_far), so_far, &node.carried_calls),
            Opening::Poll(so_far) => (resume(so_far), Span::ZERO, &node.carried_calls),
        };
        if METER {
            self.read_meter(now);
        }
        let now = self.trace(now, &event);
        count.add(1);
        caller.exclusive.add(now);
        match reentry {
            None => node.caller.set(caller),
            Some(frame) => {
                frame.caller.set(caller);
                frame.time.set(node.start.get());
                frame.exclusive.set(node.exclusive.get().wrapping_sub(node.base.get()));
                frame.next.set(self.reentries.get());
                self.reentries.set(Some(frame));
            }
        }
        if detail.tally.cyclic.get() {
            super::tree::open_cyclic(node, now);
        } else {
            node.inclusive.sub(carried.inclusive);
        }
        if METER {
            self.meter_inclusive(node, true);
        }
        node.carried_time.add(carried.exclusive);
        node.base.set(node.exclusive.get().wrapping_sub(carried.exclusive));
        node.start.set(now.wrapping_sub(carried.inclusive));
        node.exclusive.sub(now);
        self.top.set(node);
        Some(())
    }

    /// Closes the innermost frame, and returns its time.
    #[inline(always)]
    pub fn close(&self, now: u64, why: Closing) -> Span {
        if self.meter.is_on() {
            self.close_with::<true>(now, why)
        } else {
            self.close_with::<false>(now, why)
        }
    }

    #[inline(never)]
    fn close_with<const METER: bool>(&self, now: u64, why: Closing) -> Span {
        let node = self.top();
        let region = node.region().id;
        let now = self.steady(now);
        if METER {
            self.read_meter(now);
        }
        match why {
            Closing::End(_) => self.trace(now, &EventKind::Exit(region)),
            Closing::Suspend => self.trace(now, &EventKind::Suspend(region)),
        };
        let span = node.span_until(now);
        node.exclusive.add(now);
        match why {
            Closing::End(mut whole) => {
                node.carried_time.add(whole.exclusive);
                whole += span;
                node.note_length(whole);
            }
            Closing::Suspend => {
                node.carried_calls.sub(1);
                node.carried_time.sub(span.exclusive);
            }
        }
        let reentry = self.reentries.get().filter(|frame| std::ptr::eq(frame.node.get(), node));
        if node.detail().tally.cyclic.get() {
            super::tree::close_cyclic(node, now, reentry.is_some());
        } else {
            node.inclusive.add(span.inclusive);
        }
        if METER {
            self.meter_inclusive(node, false);
        }
        let caller = reentry.map_or(node.caller.get(), |frame| frame.caller.get());
        if let Some(frame) = reentry {
            node.start.set(frame.time.get());
            node.base.set(node.exclusive.get().wrapping_sub(frame.exclusive.get()));
            self.reentries.set(frame.next.get());
            self.free_frame(frame);
        }
        caller.exclusive.sub(now);
        self.top.set(caller);
        span
    }

    /// Ends every open call, the root included.
    pub fn close_all(&self, now: u64) {
        while !std::ptr::eq(self.top(), self.outside) {
            self.close(now, Closing::End(Span::ZERO));
        }
    }

    /// The earliest time from `now` on at which the innermost call can end with no time negative.
    pub fn steady(&self, now: u64) -> u64 {
        let span = self.top().span_until(now);
        let since_traced = now.wrapping_sub(self.pen.last());
        let least = (span.inclusive as i64).min(span.exclusive as i64).min(since_traced as i64);
        if least >= 0 {
            return now;
        }
        let repaired = now.wrapping_add(least.unsigned_abs());
        problems::clock_stepped_back(repaired);
        repaired
    }

    /// A frame for `node` that is in no list.
    pub fn new_frame(&self, node: &'static Node) -> Option<&'static Frame> {
        let Some(frame) = self.spare_frames.get() else {
            let (node, caller) = (Ref::new(node), Ref::new(node));
            let (time, exclusive, next) = Default::default();
            let frame = Frame { node, caller, time, exclusive, next };
            return process::lock().arena.keep(frame).or_else(|| process::miss(None));
        };
        self.spare_frames.set(frame.next.get());
        frame.node.set(node);
        Some(frame)
    }

    pub fn free_frame(&self, frame: &'static Frame) {
        frame.next.set(self.spare_frames.get());
        self.spare_frames.set(Some(frame));
    }
}

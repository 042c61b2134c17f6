//! Opens and closes calls in every case: with recursion, suspension, other metrics, overlapping
//! timers and a clock that steps back. The hot path handles only the plain case.

use tau_model::EventKind;

use super::cursor::{INLINE, TIMED};
use super::node::{Node, Span};
use super::recorder::Recorder;
use super::{local, problems, recursion};
use crate::on::storage::process;
use crate::on::storage::region::{self, Region, Token};
use crate::on::system::table::Key;

/// Why a frame is opened.
#[derive(Clone, Copy)]
pub enum Opening {
    /// A call begins.
    Call,
    /// A suspended call continues, with the time that it has had so far.
    Resume(Span),
    /// A future is polled again. Its time so far is only traced: the future itself keeps the sum.
    Poll(Span),
}

/// Why a frame is closed.
#[derive(Clone, Copy)]
pub enum Closing {
    /// The call ends.
    End,
    /// An async call or a span ends, having had this much time in earlier frames. Its length is not
    /// that of its frames, and is noted apart.
    Finish(Span),
    /// The call will continue later, perhaps on another thread.
    Suspend,
}

impl Recorder {
    /// Opens a timed call at the current node's child for `region`.
    pub fn open_region(&self, region: &'static Region, now: u64, why: Opening) -> Option<Token> {
        let node = self.child(Key::of(region), region).filter(|node| node.is_real())?;
        self.open(node, now, why).map(|()| region.token())
    }

    /// Opens a timed call at a child of the current node. It fails only when memory runs out.
    #[inline(always)]
    pub fn open(&self, node: &'static Node, now: u64, why: Opening) -> Option<()> {
        if self.has_counters() {
            self.open_with::<true>(node, now, why)
        } else {
            self.open_with::<false>(node, now, why)
        }
    }

    /// Counters are read inline, because a function return after a system call is usually
    /// mispredicted. That makes this function large, so runs without counters get their own copy.
    #[inline(never)]
    fn open_with<const COUNTERS: bool>(
        &self,
        node: &'static Node,
        now: u64,
        why: Opening,
    ) -> Option<()> {
        let (caller, detail) = (self.top(), node.detail());
        let cursor = self.cursor.get();
        if let Some(cursor) = cursor {
            if node.has_timed_call() && !detail.timer.cyclic.get() {
                // Inline calls that were not nested have led the cursor astray.
                cursor.leave_chain();
                return process::count_missed(None);
            }
            cursor.reserve()?;
        }
        let reentry = if detail.open.get() { Some(self.new_frame(node)?) } else { None };
        let region = node.region().id;
        let resume =
            |Span { inclusive, exclusive }| EventKind::Resume { region, inclusive, exclusive };
        let (event, carried, count) = match why {
            Opening::Call => (EventKind::Enter(region), Span::ZERO, &node.calls),
            Opening::Resume(so_far) => (resume(so_far), so_far, &node.carried_calls),
            Opening::Poll(so_far) => (resume(so_far), Span::ZERO, &node.carried_calls),
        };
        if COUNTERS {
            self.charge_counters(now);
        }
        let has_quantities = self.has_quantities();
        if has_quantities {
            self.trace_quantities(now);
        }
        let now = self.trace(now, &event);
        node.join_frame_of(caller);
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
        if detail.timer.cyclic.get() {
            recursion::open_cyclic(node, now);
            if has_quantities {
                self.update_inclusive_amounts(node, recursion::is_outermost(node, true), true);
            }
        } else {
            node.inclusive.sub(carried.inclusive);
        }
        if COUNTERS {
            self.update_inclusive_counters(node, true);
        }
        node.carried_time.add(carried.exclusive);
        node.base.set(node.exclusive.get().wrapping_sub(carried.exclusive));
        node.start.set(now.wrapping_sub(carried.inclusive));
        if carried.inclusive != 0 {
            detail.resumed_as.set(node.start.get());
        }
        node.exclusive.sub(now);
        self.top.set(node);
        if let Some(cursor) = cursor {
            cursor.push(node, TIMED);
            cursor.timed.set(node);
        }
        Some(())
    }

    /// Closes the innermost timed frame, with any counted calls inside it, and returns its time.
    #[inline(always)]
    pub fn close(&self, now: u64, why: Closing) -> Span {
        if self.has_counters() {
            self.close_with::<true>(now, why)
        } else {
            self.close_with::<false>(now, why)
        }
    }

    #[inline(never)]
    fn close_with<const COUNTERS: bool>(&self, now: u64, why: Closing) -> Span {
        let node = self.top();
        let region = node.region().id;
        let now = self.not_backwards(now);
        if COUNTERS {
            self.charge_counters(now);
        }
        let has_quantities = self.has_quantities();
        if has_quantities {
            self.trace_quantities(now);
        }
        match why {
            Closing::End | Closing::Finish(_) => self.trace(now, &EventKind::Exit(region)),
            Closing::Suspend => self.trace(now, &EventKind::Suspend(region)),
        };
        let span = node.span_until(now);
        node.exclusive.add(now);
        match why {
            Closing::End => node.note_length(span),
            Closing::Finish(mut whole) => {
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
        if node.detail().timer.cyclic.get() {
            recursion::close_cyclic(node, now, reentry.is_some());
            if has_quantities {
                self.update_inclusive_amounts(node, recursion::is_outermost(node, false), false);
            }
        } else {
            node.inclusive.add(span.inclusive);
        }
        if COUNTERS {
            self.update_inclusive_counters(node, false);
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
        if let Some(cursor) = self.cursor.get() {
            while !self.is_timing() {
                cursor.cut_chain();
                if !self.is_timing() {
                    cursor.pop();
                }
            }
            if reentry.is_none() {
                node.mark_closed();
            }
            cursor.timed.set(caller);
            cursor.pop();
        }
        if matches!(why, Closing::End) {
            self.note_call(node, span, now);
        }
        span
    }

    /// Ends every open call, the root included.
    pub fn close_all(&self, now: u64) {
        while !std::ptr::eq(self.top(), self.outside) {
            self.close(now, Closing::End);
        }
    }

    /// Returns `now`, unless the clock has stepped back. It then returns the earliest time at which the
    /// innermost call can end without any time being negative.
    pub fn not_backwards(&self, now: u64) -> u64 {
        let span = self.top().span_until(now);
        let since_traced = now.wrapping_sub(self.trace_writer.last());
        let least = (span.inclusive as i64).min(span.exclusive as i64).min(since_traced as i64);
        if least >= 0 {
            return now;
        }
        let repaired = now.wrapping_add(least.unsigned_abs());
        problems::clock_stepped_back(repaired);
        repaired
    }

    /// Makes the timer of `token` the innermost, by ending the calls that were left open inside it.
    /// Returns false if it is not open at all.
    #[inline]
    pub fn unwind_to(&self, token: Token, now: u64) -> bool {
        self.is_innermost(token) || self.repair_overlap(token, now)
    }

    /// Whether the innermost call has a frame, and is of the timer of `token`.
    #[inline]
    fn is_innermost(&self, token: Token) -> bool {
        let is_inline = self.cursor.get().is_some_and(|cursor| cursor.innermost().tag() == INLINE);
        !is_inline && self.current().region().token() == token
    }

    #[cold]
    fn repair_overlap(&self, token: Token, now: u64) -> bool {
        let stopped = local::with_process(|process| region::of_token(token, process));
        let Some(stopped) = stopped.flatten() else { return false };
        let is_stopped = |node: &&Node| node.region().token() == token;
        let open = match self.cursor.get() {
            Some(cursor) => cursor.framed_calls().map(|call| call.get()).find(is_stopped),
            None => self.stack().find(is_stopped),
        };
        // A counted call has no start, and is taken to be the newer one.
        let open_since =
            open.map(|node| if node.has_timed_call() { node.start.get() } else { u64::MAX });
        if self.timer(stopped).is_some_and(|timer| timer.take_late_stop(open_since)) {
            return false;
        }
        if open.is_none() {
            problems::stopped_while_not_running(stopped);
            return false;
        }
        while !self.is_innermost(token) {
            self.cut_innermost(stopped, now);
        }
        true
    }
}

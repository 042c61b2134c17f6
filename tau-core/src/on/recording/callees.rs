//! Finds what one call spent its time in.
//!
//! A node's totals cover all its calls. When it is first called from a frame, it notes its totals so
//! far ([`Node::join_frame_of`]). What it has gained when that frame closes was spent inside it.

use tau_model::runfile::latency_layout::slow_call::MOST_CALLEES;
use tau_model::runfile::layout::{halves, pair};

use super::node::{Node, Span};
use crate::on::storage::process::SHORTEST_KEPT;
use crate::on::system::cell::Word;

/// A search visits this many nodes, and so many more for each [`SHORTEST_KEPT`] of the frame's time
/// in callees. That bounds its share of the time.
const VISITS: u64 = 64;
const FURTHER_VISITS: u64 = 20;

/// The largest callees of a call, as in the run file: the time, and the region plus one with the calls.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Callees(pub [[u64; 2]; MOST_CALLEES]);

impl Callees {
    /// Adds to a callee. If there is no room for it, the smallest is left out.
    pub(super) fn add(&mut self, callee: &Node, calls: u64, time: u64) {
        let (number, calls) = (callee.region().id + 1, calls.try_into().unwrap_or(u32::MAX));
        if let Some([sum, who]) = self.0.iter_mut().find(|[_, who]| halves(*who).0 == number) {
            *sum = sum.saturating_add(time);
            *who = pair(number, halves(*who).1.saturating_add(calls));
        } else if let Some(least) = self.0.iter_mut().min_by_key(|[time, _]| *time)
            && time > least[0]
        {
            *least = [time, pair(number, calls)];
        }
    }

    /// Adds the callees of the frame of `node` that has just been closed, and had the time `frame`.
    /// With `awaited`, that includes the time for which those that ended in it had been suspended.
    pub(super) fn add_frame(&mut self, node: &'static Node, frame: Span, awaited: bool) {
        let (detail, start) = (node.detail(), node.latest_start());
        // The calls of a recursion share their callees' nodes, and so do a call that was suspended
        // and the work that its thread did meanwhile.
        if detail.timer.cyclic.get() || detail.resumed_as.get() == start {
            return;
        }
        let mut left = frame.inclusive.saturating_sub(frame.exclusive);
        // Most polls of a server end one awaited call and do little else. They need no search.
        if let Some(callee) = node.only_awaited.get()
            && awaited
            && left < SHORTEST_KEPT.get()
        {
            return self.add_part(callee, start, &mut left, awaited);
        }
        let visits = VISITS + left / SHORTEST_KEPT.get() * FURTHER_VISITS;
        for callee in timed_from(node).take(visits as usize) {
            self.add_part(callee, start, &mut left, awaited);
            if left == 0 && !awaited {
                break;
            }
        }
    }

    /// Adds what `callee` has gained in the frame that began at `start`, and takes that from the time that is `left`.
    #[inline(always)]
    fn add_part(&mut self, callee: &Node, start: u64, left: &mut u64, awaited: bool) {
        if callee.frame.get() == start {
            let time = callee.inclusive.get().wrapping_sub(callee.time_before.get()).min(*left);
            *left -= time;
            self.add(callee, callee.calls.get().wrapping_sub(callee.calls_before.get()), time);
        }
        if let [frame, calls, time] = callee.detail().set_aside.each_ref().map(Word::get)
            && frame == start
        {
            self.add(callee, calls, time.min(*left));
            *left = left.saturating_sub(time);
        }
        let [ended_in, suspended] = &callee.detail().suspended;
        if awaited && ended_in.get() == start {
            self.add(callee, 0, suspended.get());
            suspended.set(0);
        }
    }

    /// Like [`add_frame`](Self::add_frame), for a poll or an entry into a span. It leaves out the
    /// frames that the hot path may close, which have next to no time in callees.
    pub fn add_poll(&mut self, node: &'static Node, frame: Span) {
        if !node.has_little_in_callees(frame) {
            self.add_frame(node, frame, node.has_awaited.get() != 0);
            node.has_awaited.set(0);
        }
    }
}

/// The nodes whose timed calls may return to `node`: its children, and what counted calls lead to.
fn timed_from(node: &'static Node) -> impl Iterator<Item = &'static Node> {
    std::iter::successors(node.detail().latest_child.get(), move |callee| {
        let below = callee.detail().latest_child.get().filter(|_| callee.untimed.get() > 0);
        let mut above = callee.path().take_while(|above| !std::ptr::eq(*above, node));
        below.or_else(|| above.find_map(|above| above.detail().earlier_sibling))
    })
}

/// Keeps what `callee` has gained in the open frame of `caller`, if counted calls lie between the two.
/// After a long call those are timed again, and `callee` then joins their frames instead.
pub(super) fn set_aside(caller: &Node, callee: &Node) {
    let (detail, start) = (callee.detail(), caller.start.get());
    let is_direct = detail.parent.is_some_and(|parent| std::ptr::eq(parent, caller));
    if is_direct || detail.timer.cyclic.get() || callee.frame.get() != start {
        return;
    }
    let [frame, calls, time] = &detail.set_aside;
    for (sum, total, before) in [
        (calls, &callee.calls, &callee.calls_before),
        (time, &callee.inclusive, &callee.time_before),
    ] {
        let earlier = if frame.get() == start { sum.get() } else { 0 };
        sum.set(earlier.wrapping_add(total.get().wrapping_sub(before.get())));
        before.set(total.get());
    }
    frame.set(start);
}

/// Notes that a call has ended at `callee` inside the open frame of `caller`, after it had been
/// suspended for `ticks`.
pub(super) fn note_awaited(caller: &Node, callee: &'static Node, ticks: u64) {
    let [ended_in, suspended] = &callee.detail().suspended;
    let earlier = if ended_in.get() == caller.start.get() { suspended.get() } else { 0 };
    ended_in.set(caller.start.get());
    suspended.set(earlier.saturating_add(ticks));
    let is_only = caller.has_awaited.get() == 0
        || caller.only_awaited.get().is_some_and(|only| std::ptr::eq(only, callee));
    caller.only_awaited.set(is_only.then_some(callee));
    caller.has_awaited.set(u64::MAX);
}

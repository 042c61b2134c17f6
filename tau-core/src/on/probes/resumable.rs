//! The slow path of calls that are suspended and resumed: futures, and the spans of `tracing`.
//!
//! Each time such a call runs, it is a frame on the thread that runs it. The call is counted in its
//! first frame, and its total length is recorded in its last.

use std::mem;

use tau_model::PollOutcome;

use super::context::TaskFrame;
use crate::on::recording::callees::Callees;
use crate::on::recording::calls::{Closing, Opening};
use crate::on::recording::counted::COUNTED_TOKEN;
use crate::on::recording::latency::Progress;
use crate::on::recording::node::Span;
use crate::on::recording::node_latency::Slot;
use crate::on::recording::thread::RecorderGuard;
use crate::on::storage::region::{Region, Token};
use crate::on::system::clock;
use crate::on::system::table::Key;

/// How a poll ended.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum PollEnd {
    Pending,
    Ready,
    /// The future panicked or was dropped.
    Cancelled,
}

/// Opens another frame of a suspended call. `so_far` is the time of its earlier frames.
pub fn resume(region: &'static Region, so_far: Span) -> Option<Token> {
    RecorderGuard::enter()?.open_region(region, clock::now(), Opening::Poll(so_far))
}

/// Opens another frame of a call that was only counted.
pub fn resume_counted(region: &'static Region) -> Option<Token> {
    let recorder = RecorderGuard::enter()?;
    recorder.open_counted(recorder.child(Key::of(region), region).filter(|node| node.is_real())?)
}

/// Has the rest of the innermost call timed, which is a counted one with `token`, and all later calls there.
pub fn adopt_counted(token: Token, progress: &mut Progress) -> Option<&'static Region> {
    let node = RecorderGuard::enter()?.current();
    let region = Some(node.region()).filter(|region| region.token() | COUNTED_TOKEN == token)?;
    region.site.polled.set(true);
    node.review_at.set(u64::MAX);
    (progress.began, progress.first) = (clock::now(), Some(node));
    Some(region)
}

/// Closes the frame of a poll, and at the same instant returns the thread to its own path.
pub fn end_poll(frame: &mut TaskFrame, end: PollEnd, progress: &mut Progress) {
    let TaskFrame { switch, token } = mem::take(frame);
    let Some(recorder) = RecorderGuard::enter() else { return };
    let now = clock::now();
    let elapsed = now.saturating_sub(progress.began);
    let outcome = match end {
        PollEnd::Pending => PollOutcome::Pending,
        PollEnd::Ready => PollOutcome::Ready(elapsed),
        PollEnd::Cancelled => PollOutcome::Cancelled(elapsed),
    };
    if recorder.unwind_to(token, now) {
        let node = recorder.top();
        let span = recorder.end_poll(now, outcome, progress.so_far);
        progress.so_far += span;
        progress.callees.add_poll(node, span);
        if end != PollEnd::Pending {
            recorder.note_resumable(node, progress, now, end == PollEnd::Cancelled);
        }
    }
    if switch.is_active() {
        recorder.restore_path(switch, now);
    }
    recorder.spent_on_slow_path(now);
}

/// Closes a frame that is not a poll. Puts its time in `span`, adds to `callees`, and returns when it
/// was closed. Returns 0 if there was no frame, and `CUT_SHORT` if an outer timer has ended the call.
pub fn pause(token: Token, span: &mut Span, callees: &mut Callees) -> u64 {
    let Some(recorder) = RecorderGuard::enter() else { return 0 };
    let now = clock::now();
    if !recorder.unwind_to(token, now) {
        return CUT_SHORT;
    }
    let node = recorder.top();
    *span = recorder.close(now, Closing::Suspend);
    callees.add_poll(node, *span);
    now
}

pub const CUT_SHORT: u64 = u64::MAX;

/// Ends a call whose last frame was closed at `left`. Returns its slot if it is kept as a slow one.
#[inline]
pub fn finish(region: &'static Region, call: &mut Progress, left: u64) -> Option<&'static Slot> {
    let (recorder, whole) = (RecorderGuard::enter()?, call.so_far);
    let node = recorder.child(Key::of(region), region).filter(|node| node.is_real())?;
    if recorder.is_tracing() {
        let now = clock::now();
        recorder.open(node, now, Opening::Poll(whole))?;
        recorder.close(now, Closing::Finish(whole));
    } else {
        // This has the same effect as opening and closing a frame that takes no time.
        node.carried_calls.add(1);
        node.carried_time.add(whole.exclusive);
        node.note_length(whole);
    }
    recorder.note_resumable(node, call, left, false)
}

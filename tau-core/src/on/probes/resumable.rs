//! The slow path of calls that are suspended and resumed: futures, and the spans of `tracing`.
//!
//! Each time such a call runs, it is a frame on the thread that runs it. The call is counted in its
//! first frame, and its total length is recorded in its last.

use std::mem;

use tau_model::PollOutcome;

use super::context::TaskFrame;
use crate::on::recording::calls::{Closing, Opening};
use crate::on::recording::node::Span;
use crate::on::recording::thread::RecorderGuard;
use crate::on::storage::region::{Region, Token};
use crate::on::system::clock;
use crate::on::system::table::Key;

/// The times that a future's call keeps between its polls, in ticks.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Progress {
    pub first_polled: u64,
    pub so_far: Span,
}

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

/// Closes the frame of a poll, and at the same instant returns the thread to its own path.
pub fn end_poll(frame: &mut TaskFrame, end: PollEnd, progress: &mut Progress) {
    let TaskFrame { switch, token } = mem::take(frame);
    let Some(recorder) = RecorderGuard::enter() else { return };
    let now = clock::now();
    let elapsed = now.saturating_sub(progress.first_polled);
    let outcome = match end {
        PollEnd::Pending => PollOutcome::Pending,
        PollEnd::Ready => PollOutcome::Ready(elapsed),
        PollEnd::Cancelled => PollOutcome::Cancelled(elapsed),
    };
    if recorder.unwind_to(token, now) {
        progress.so_far += recorder.end_poll(now, outcome, progress.so_far);
    }
    if switch.is_active() {
        recorder.restore_path(switch, now);
    }
}

/// Closes a frame that is not a poll, and puts its time in `span`. Returns false if the call has
/// ended already, because an outer timer was stopped.
pub fn pause(token: Token, span: &mut Span) -> bool {
    let Some(recorder) = RecorderGuard::enter() else { return true };
    let now = clock::now();
    let is_open = recorder.unwind_to(token, now);
    if is_open {
        *span = recorder.close(now, Closing::Suspend);
    }
    is_open
}

/// Ends a call that has no open frame. `whole` is the time of all its frames.
#[inline]
pub fn finish(region: &'static Region, whole: Span) {
    let Some(recorder) = RecorderGuard::enter() else { return };
    if recorder.is_tracing() {
        let now = clock::now();
        if recorder.open_region(region, now, Opening::Poll(whole)).is_some() {
            recorder.close(now, Closing::End(whole));
        }
    } else if let Some(node) = recorder.child(Key::of(region), region) {
        // This has the same effect as opening and closing a frame that takes no time.
        node.carried_calls.add(1);
        node.carried_time.add(whole.exclusive);
        node.note_length(whole);
    }
}

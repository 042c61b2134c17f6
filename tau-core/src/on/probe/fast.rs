//! The hot path: entering and leaving a timer that this thread has used here before.
//!
//! A thread's call stack is its path through its call tree, and each node holds the state of its
//! open call, so there is no stack to push. Anything unusual fails one of a few comparisons and
//! goes to `slow`, which can do everything that is done here.
//!
//! Each function reads the clock as early as it can: the lookups then run while the processor
//! waits for the read. Between `take` and `put` a signal handler's probes are ignored.

use super::mode::{EXIT, Features};
use super::slow::{self, Subject};
use crate::on::base::clock::Clock;
use crate::on::record::figures::SLOW_POLL;
use crate::on::record::node::{Node, Span};
use crate::on::record::thread::{self, put, take};

/// Names the timer of a call that must be ended, or is 0 if the call is not being timed.
pub type Token = u32;

/// Ends a call. This and the test of the site are all that is inlined into the program.
#[inline(always)]
pub fn end(token: Token) {
    if token != 0
        && let Some(exit) = EXIT.get()
    {
        exit(token);
    }
}

/// Begins a call.
pub fn enter<C: Clock, F: Features, S: Subject>(subject: S) -> Token {
    if F::THROTTLE
        && let Some(node) = thread::top().children.get(subject.key())
        && node.is_throttled()
    {
        node.untimed.add(1);
        return 0;
    }
    let caller = take();
    let now = C::now();
    if let Some(node) = caller.children.get(subject.key())
        && let token @ 1.. = node.gate.get()
        && (!F::THROTTLE || node.calls.get() < node.review_at.get())
        && (!F::TRACE || thread::pen().enter(node.trace_code.get(), now))
    {
        node.calls.add(1);
        open(caller, node, now);
        return token;
    }
    slow::enter(subject, caller, now)
}

/// Ends a call.
pub fn exit<C: Clock, F: Features>(token: Token) {
    let node = take();
    let now = C::now();
    let span = node.span_until(now);
    // New extremes are rare, and so is a sum of squares beyond 64 bits. A clock that stepped back
    // gives a huge span, and so ends up in the slow path too.
    let square = u128::from(span.exclusive) * u128::from(span.exclusive);
    if node.gate.get() == token
        && span.inclusive >= node.min.get()
        && span.inclusive <= node.max.get()
        && let Ok(square) = u64::try_from(square)
        && let Some(squares) = node.squares_low.get().checked_add(square)
        && (!F::TRACE || thread::pen().exit(now))
    {
        node.squares_low.set(squares);
        close(node, span, now);
        return;
    }
    slow::exit(token, node, now);
}

/// Begins a poll of a call that was counted earlier.
pub fn resume<C: Clock, S: Subject>(subject: S) -> Option<Token> {
    let caller = take();
    let now = C::now();
    if let Some(node) = caller.children.get(subject.key())
        && let token @ 1.. = node.gate.get()
    {
        node.carried_calls.add(1);
        open(caller, node, now);
        return Some(token);
    }
    put(caller);
    None
}

/// Ends a poll that leaves its call unfinished.
pub fn suspend<C: Clock>(token: Token) -> Option<Span> {
    let node = take();
    let now = C::now();
    let span = node.span_until(now);
    if node.gate.get() == token
        && span.inclusive <= node.longest_poll.get().min(SLOW_POLL.get())
        && span.exclusive <= span.inclusive
    {
        node.polls.add(1);
        node.carried_calls.sub(1);
        node.carried_time.sub(span.exclusive);
        close(node, span, now);
        return Some(span);
    }
    put(node);
    None
}

#[inline(always)]
fn open(caller: &'static Node, node: &'static Node, now: u64) {
    let exclusive = node.exclusive.get();
    node.caller.set(caller);
    node.base.set(exclusive);
    node.start.set(now);
    caller.exclusive.add(now);
    node.exclusive.set(exclusive.wrapping_sub(now));
    put(node);
}

#[inline(always)]
fn close(node: &'static Node, span: Span, now: u64) {
    let caller = node.caller.get();
    node.inclusive.add(span.inclusive);
    node.exclusive.add(now);
    caller.exclusive.sub(now);
    put(caller);
}

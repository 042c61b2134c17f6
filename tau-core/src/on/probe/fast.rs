//! The hot path: entering and leaving a timer that this thread has used here before.
//!
//! A thread's call stack is its path through its call tree, and each node holds the state of its
//! open call, so there is no stack to push. Anything unusual fails one of a few comparisons and
//! goes to `slow`, which can do everything that is done here.
//!
//! Each function reads the clock as early as it can: the lookups then run while the processor
//! waits for the read. Between `take` and `put` a signal handler's probes are ignored.

use crate::on::base::cold_path;

use super::mode::{Features, mode};
use super::slow::{self, Subject};
use crate::on::base::clock::Clock;
use crate::on::record::figures::SLOW_POLL;
use crate::on::record::node::{Node, Span};
use crate::on::record::thread::{self, Here};

/// Names the timer of a call that must be ended, or is 0 if the call is not being timed.
pub type Token = u32;

/// Ends a call. This and the test of the site are all that is inlined into the program.
#[inline(always)]
pub fn end(token: Token) {
    if token != 0 {
        thread::call(mode().exit, token);
    }
}

/// Counts a call if its timer is throttled, and returns whether it is.
#[inline(always)]
pub fn count(caller: &Node, subject: impl Subject) -> bool {
    let node = caller.children.get(subject.key()).filter(|node| node.is_throttled());
    node.inspect(|node| node.untimed.add(1)).is_some()
}

/// Counts a call of a throttled timer, or begins any other.
pub fn count_or_enter<C: Clock, F: Features, S: Subject>(here: &Here, subject: S) -> Token {
    if count(here.top(), subject) {
        return 0;
    }
    enter_uncounted::<C, F, S>(here, subject)
}

/// It is not rare, but a jump is nothing beside two reads of the clock.
#[cold]
#[inline(never)]
fn enter_uncounted<C: Clock, F: Features, S: Subject>(here: &Here, subject: S) -> Token {
    enter::<C, F, S>(here, subject)
}

/// Begins a call.
#[inline(never)]
pub fn enter<C: Clock, F: Features, S: Subject>(here: &Here, subject: S) -> Token {
    let caller = here.take();
    // Among thousands of timers, this overlaps the cache miss at the site, which the fence awaits.
    caller.children.prefetch(subject.key());
    let now = C::now();
    if let Some(node) = caller.children.get(subject.key())
        && let token @ 1.. = node.gate.get()
        && (!F::THROTTLE || node.calls.own() < node.review_at.own())
        && (!F::SAMPLE || here.watch().moves_to(node))
        && (!F::TRACE || here.pen().enter(node.trace_code.get(), now))
    {
        node.calls.add(1);
        here.put(open(caller, node, now));
        return token;
    }
    cold_path();
    slow::enter(caller, subject, now)
}

/// Ends a call.
pub fn exit<C: Clock, F: Features>(here: &Here, token: Token) {
    let node = here.take();
    let now = C::now();
    let (span, exclusive) = (node.span_until(now), node.exclusive.own().wrapping_add(now));
    // New extremes are rare, and so is a sum of squares beyond 64 bits. A clock that stepped back
    // gives a huge span, and so ends up in the slow path too.
    if node.gate.get() == token
        && span.inclusive >= node.min.own()
        && span.inclusive <= node.max.own()
        && let Some(square) = span.exclusive.checked_mul(span.exclusive)
        && let Some(squares) = node.squares_low.own().checked_add(square)
        && (!F::SAMPLE || here.watch().moves_to(node.caller.get()))
        && (!F::TRACE || here.pen().exit(now))
    {
        node.squares_low.set(squares);
        return here.put(close(node, span, exclusive, now));
    }
    cold_path();
    slow::exit(here, token, node, now);
}

/// Begins a poll of a call that was counted earlier.
pub fn resume<C: Clock, F: Features, S: Subject>(here: &Here, subject: S) -> Option<Token> {
    let caller = here.take();
    let now = C::now();
    if let Some(node) = caller.children.get(subject.key())
        && let token @ 1.. = node.gate.get()
        && (!F::SAMPLE || here.watch().moves_to(node))
    {
        node.carried_calls.add(1);
        here.put(open(caller, node, now));
        return Some(token);
    }
    cold_path();
    here.put(caller);
    None
}

/// Leaves a frame whose call is unfinished: a poll of a future, or an entry into a span.
pub fn suspend<C: Clock, F: Features, const POLL: bool>(here: &Here, token: Token) -> Option<Span> {
    let node = here.take();
    let now = C::now();
    let (span, exclusive) = (node.span_until(now), node.exclusive.own().wrapping_add(now));
    let longest = if POLL { node.longest_poll.own().min(SLOW_POLL.get()) } else { u64::MAX / 2 };
    if node.gate.get() == token
        && span.inclusive <= longest
        && span.exclusive <= span.inclusive
        && (!F::SAMPLE || here.watch().moves_to(node.caller.get()))
    {
        node.polls.add(POLL.into());
        node.carried_calls.sub(1);
        node.carried_time.sub(span.exclusive);
        here.put(close(node, span, exclusive, now));
        return Some(span);
    }
    cold_path();
    here.put(node);
    None
}

/// Makes `node` run in place of `caller`, and returns it.
#[inline(always)]
fn open(caller: &'static Node, node: &'static Node, now: u64) -> &'static Node {
    let exclusive = node.exclusive.own();
    node.caller.set(caller);
    node.base.set(exclusive);
    node.start.set(now);
    caller.exclusive.add(now);
    node.exclusive.set(exclusive.wrapping_sub(now));
    node
}

/// Stops `node` with `exclusive` as its new total, makes its caller run again, and returns that.
#[inline(always)]
fn close(node: &'static Node, span: Span, exclusive: u64, now: u64) -> &'static Node {
    node.exclusive.set(exclusive);
    node.inclusive.add(span.inclusive);
    let caller = node.caller.get();
    caller.exclusive.sub(now);
    caller
}

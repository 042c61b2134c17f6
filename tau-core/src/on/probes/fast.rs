//! The hot path: entering and leaving a timer that this thread has used here before.
//!
//! A thread's call stack is its path through its call tree, and each node holds the state of its
//! open call, so there is no stack to push unless the thread has a cursor. Anything unusual fails one of a few comparisons and
//! goes to `slow`, which can do everything that is done here.
//!
//! Each function reads the clock as early as it can: the lookups then run while the processor
//! waits for the read. Between `take` and `put` a signal handler's probes are ignored.
//!
//! In a forked child the nodes are still the parent's, which goes on changing them. So each function
//! checks `fork_page` before it writes to a node or follows a pointer in one.

use super::slow::{self, Callee};
use crate::on::recording::counted::COUNTED_TOKEN;
use crate::on::recording::cursor::{COUNTED, Call, TIMED};
use crate::on::recording::local::Local;
use crate::on::recording::node::{Node, Span};
use crate::on::storage::process::SLOW_POLL;
use crate::on::storage::region::Token;
use crate::on::system::clock::Clock;
use crate::on::system::fork_page;
use crate::on::system::hint::cold_path;

/// What a copy of the hot path does besides timing.
pub trait Features {
    const TRACE: bool;
    /// Whether the thread has a cursor, and so may have calls that are only counted.
    const COUNT: bool;
    const SAMPLE: bool;
}

/// Begins a counted call, passes over an excluded one, or begins any other.
pub fn count_or_enter<C: Clock, F: Features, S: Callee>(local: &Local, callee: S) -> Token {
    let (top, cursor) = (local.take(), local.cursor());
    cursor.is_in_probe.set(true);
    let leave = || (cursor.is_in_probe.set(false), local.put(top));
    if fork_page::is_settled()
        && top.is_real()
        && let Some(node) = cursor.node().children.get(callee.key())
    {
        let review_at = node.review_at.get();
        if review_at == Node::COUNTED && cursor.push(node, COUNTED) {
            node.untimed.add(1);
            leave();
            return node.region().token() | COUNTED_TOKEN;
        } else if review_at == Node::EXCLUDED {
            leave();
            return 0;
        }
    }
    leave();
    enter_uncounted::<C, F, S>(local, callee)
}

/// Ends a counted call, or any other.
pub fn leave_or_exit<C: Clock, F: Features>(local: &Local, token: Token) {
    let (top, cursor) = (local.take(), local.cursor());
    let node = cursor.node();
    if cursor.can_pop(Call::new(node, COUNTED))
        && node.region().token() == token & !COUNTED_TOKEN
        && top.is_real()
    {
        cursor.pop_plainly();
        return local.put(top);
    }
    local.put(top);
    exit::<C, F>(local, token);
}

/// This case is not rare. It is marked cold so that a counted call falls straight through, and the
/// extra jump costs a timed call little beside its two reads of the clock.
#[cold]
#[inline(never)]
fn enter_uncounted<C: Clock, F: Features, S: Callee>(local: &Local, callee: S) -> Token {
    enter::<C, F, S>(local, callee)
}

/// Begins a call.
#[inline(never)]
pub fn enter<C: Clock, F: Features, S: Callee>(local: &Local, callee: S) -> Token {
    let caller = local.take();
    let current = if F::COUNT { local.cursor().node() } else { caller };
    // With thousands of timers, both the site and this entry miss the cache. The clock's fence waits
    // for the site's miss anyway, so starting this one now hides it.
    let search = current.children.begin_search(callee.key());
    let now = C::now();
    if fork_page::is_settled()
        && let Some(node) = search.finish()
        && let token @ 1.. = node.fast_token.get()
        && (!F::COUNT || node.calls.get() < node.review_at.get())
        && (!F::COUNT || may_open(local, caller, node))
        && (!F::SAMPLE || local.sample_tracker().moves_to(node))
        && (!F::TRACE || local.trace_writer().enter(node.trace_code.get(), now))
    {
        node.join_frame_of(caller);
        node.calls.add(1);
        local.put(open::<F>(local, caller, node, now));
        return token;
    }
    cold_path();
    slow::enter(caller, callee, now)
}

/// Ends a call.
pub fn exit<C: Clock, F: Features>(local: &Local, token: Token) {
    let node = local.take();
    let now = C::now();
    let (span, exclusive) = (node.span_until(now), node.exclusive.get().wrapping_add(now));
    // New extremes are rare, and so is a sum of squares beyond 64 bits. The limit also sends long calls
    // to the slow path, which may keep them, and the huge span of a clock that stepped back.
    if node.fast_token.get() & fork_page::mask() == token
        && (!F::COUNT || local.cursor().can_pop(Call::new(node, TIMED)))
        && span.inclusive >= node.min.get()
        && span.inclusive < node.limit.get()
        && let Some(square) = span.exclusive.checked_mul(span.exclusive)
        && let Some(squares) = node.squares_low.get().checked_add(square)
        && (!F::SAMPLE || local.sample_tracker().moves_to(node.caller.get()))
        && (!F::TRACE || local.trace_writer().exit(now))
    {
        node.squares_low.set(squares);
        node.count_later(span.inclusive);
        return local.put(close::<F>(local, node, span, exclusive, now));
    }
    cold_path();
    slow::exit(local, token, node, now);
}

/// Begins a poll of a call that was counted earlier.
pub fn resume<C: Clock, F: Features, S: Callee>(local: &Local, callee: S) -> Option<Token> {
    let caller = local.take();
    let current = if F::COUNT { local.cursor().node() } else { caller };
    let now = C::now();
    if fork_page::is_settled()
        && let Some(node) = current.children.get(callee.key())
        && let token @ 1.. = node.fast_token.get()
        && (!F::COUNT || may_open(local, caller, node))
        && (!F::SAMPLE || local.sample_tracker().moves_to(node))
    {
        node.join_frame_of(caller);
        node.carried_calls.add(1);
        local.put(open::<F>(local, caller, node, now));
        return Some(token);
    }
    cold_path();
    local.put(caller);
    None
}

/// Leaves a frame whose call is unfinished: a poll of a future, or an entry into a span.
pub fn suspend<C: Clock, F: Features, const POLL: bool>(
    local: &Local,
    token: Token,
) -> Option<Span> {
    let node = local.take();
    let now = C::now();
    let (span, exclusive) = (node.span_until(now), node.exclusive.get().wrapping_add(now));
    let longest = if POLL { node.longest_poll.get().min(SLOW_POLL.get()) } else { u64::MAX / 2 };
    if node.fast_token.get() & fork_page::mask() == token
        && (!F::COUNT || local.cursor().can_pop(Call::new(node, TIMED)))
        && span.inclusive <= longest
        && node.has_little_in_callees(span)
        && (!F::SAMPLE || local.sample_tracker().moves_to(node.caller.get()))
    {
        node.polls.add(POLL.into());
        node.carried_calls.sub(1);
        node.carried_time.sub(span.exclusive);
        local.put(close::<F>(local, node, span, exclusive, now));
        return Some(span);
    }
    cold_path();
    local.put(node);
    None
}

/// Whether a thread with a cursor may open a timed call at `node`, which it found through the cursor.
#[inline(always)]
fn may_open(local: &Local, caller: &Node, node: &Node) -> bool {
    let cursor = local.cursor();
    caller.is_real() && cursor.has_room() && cursor.owns(node) && !node.has_timed_call()
}

/// Makes `node` run in place of `caller`, and returns it.
#[inline(always)]
fn open<F: Features>(
    local: &Local,
    caller: &'static Node,
    node: &'static Node,
    now: u64,
) -> &'static Node {
    if F::COUNT {
        local.cursor().push(node, TIMED);
        local.cursor().timed.set(node);
    }
    let exclusive = node.exclusive.get();
    node.caller.set(caller);
    node.base.set(exclusive);
    node.start.set(now);
    caller.exclusive.add(now);
    node.exclusive.set(exclusive.wrapping_sub(now));
    node
}

/// Stops `node` with `exclusive` as its new total, makes its caller run again, and returns that.
#[inline(always)]
fn close<F: Features>(
    local: &Local,
    node: &'static Node,
    span: Span,
    exclusive: u64,
    now: u64,
) -> &'static Node {
    node.exclusive.set(exclusive);
    node.inclusive.add(span.inclusive);
    let caller = node.caller.get();
    caller.exclusive.sub(now);
    if F::COUNT {
        node.mark_closed();
        local.cursor().timed.set(caller);
        local.cursor().pop_plainly();
    }
    caller
}

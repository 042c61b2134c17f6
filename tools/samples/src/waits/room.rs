//! Tells whether a wait on a condition variable or a semaphore is for room in a queue, or for those who empty it.

use tau_model::sites::{Signal, Stack};

use super::up_to_caller;
use crate::frames::Known;

/// A stack with its frames, outermost first.
pub type Named<'a> = (&'a Stack, Vec<Known>);

/// What the thread that hands out items waits for.
pub enum Supplier {
    /// Its function goes on to give the signal that fills the queue.
    Room,
    /// The signal comes from another call, or the stacks do not say. A function that signals first and then waits for a
    /// pool to finish comes to that signal again too, but only in its next call.
    Workers,
}

/// It is `None` if the wait is not that of the end which fills a queue.
pub fn supplier<'a>(wait: &Named, named: impl Fn(u32) -> Option<Named<'a>>) -> Option<Supplier> {
    let usually_fills = |counts: &dyn Fn(&Signal) -> bool| {
        let signals = wait.0.followed_by.iter().filter(|it| counts(it));
        // An unlock may look like a signal too, but is not there after every wait.
        let usual = signals.max_by_key(|it| (it.count, it.count - it.filling));
        usual.is_some_and(|it| it.filling > it.count / 2)
    };
    let follows = |signal: &Signal| named(signal.stack).is_some_and(|it| comes_after(&it, wait));
    let for_room = usually_fills(&follows).then_some(Supplier::Room);
    for_room.or_else(|| usually_fills(&|_| true).then_some(Supplier::Workers))
}

/// Whether two calls are in one function of the program's, in this order.
fn comes_after(later: &Named, earlier: &Named) -> bool {
    let caller = |(_, frames): &Named| {
        let frames = Vec::from_iter(frames);
        let found = frames[..up_to_caller(&frames)].last();
        found.map(|it| ((!it.is_unnamed()).then(|| it.frame.function.clone()), it.frame.line))
    };
    let returns = later.0.returns.iter().rev().zip(earlier.0.returns.iter().rev());
    let apart = returns.enumerate().find(|(_, (a, b))| a.to_word() != b.to_word());
    let (Some((function, line)), Some((other, other_line)), Some((shared, (at, other_at)))) =
        (caller(later), caller(earlier), apart)
    else {
        return false;
    };
    let is_last_act = at.module != other_at.module && later.0.returns[0].module == at.module;
    // Code without names is one function if neither call goes through another function of its binary.
    let is_direct = |(stack, _): &Named| {
        stack.returns.iter().rev().skip(shared + 1).all(|it| it.module != other_at.module)
    };
    function == other
        && (function.is_some() || is_direct(later) && is_direct(earlier))
        && (is_last_act
            || if line.min(other_line) > 0 && line != other_line {
                line > other_line
            } else {
                at.offset > other_at.offset
            })
}

//! Calls that begin before `TAU_PROFILE_INIT` has seen `--profile`, as that of `main` usually does.
//!
//! A thread remembers a timer's first call if it was not selected. If that thread then applies the
//! flag, the calls that are still open are timed from then on.

use std::cell::Cell;

use tau::__private::adapter::{self, Token};

const CAPACITY: usize = 8;
/// Tokens from here on name an entry of `OPEN`. The runtime gives none of them to a named timer.
const FIRST_TOKEN: Token = Token::MAX - CAPACITY as Token;

#[derive(Clone, Copy)]
enum Call {
    Scope(tau::Timer),
    ByHand(tau::Timer),
    /// A scope that is being timed now.
    Timed(Token),
}

thread_local! {
    static OPEN: [Cell<Option<Call>>; CAPACITY] = const { [const { Cell::new(None) }; CAPACITY] };
    /// How many of them were started by hand.
    static BY_HAND: Cell<u8> = const { Cell::new(0) };
}

#[cold]
pub fn remember(timer: tau::Timer, by_hand: bool) -> Token {
    OPEN.with(|open| {
        let next = open.iter().rposition(|call| call.get().is_some()).map_or(0, |last| last + 1);
        let Some(call) = open.get(next) else { return 0 };
        call.set(Some(if by_hand { Call::ByHand(timer) } else { Call::Scope(timer) }));
        BY_HAND.set(BY_HAND.get() + u8::from(by_hand));
        FIRST_TOKEN + next as Token
    })
}

#[inline]
pub fn end(token: Token) {
    if token < FIRST_TOKEN { adapter::end(token) } else { end_remembered(token) }
}

#[cold]
fn end_remembered(token: Token) {
    let call = OPEN.with(|open| open.get((token - FIRST_TOKEN) as usize)?.take());
    if let Some(Call::Timed(token)) = call {
        adapter::end(token);
    }
}

#[inline]
pub fn stop(timer: tau::Timer) {
    if BY_HAND.get() > 0 {
        forget(timer);
    }
    timer.stop();
}

#[cold]
fn forget(timer: tau::Timer) {
    OPEN.with(|open| {
        for call in open {
            if matches!(call.get(), Some(Call::ByHand(open)) if adapter::is_same(open, timer)) {
                call.set(None);
                BY_HAND.set(BY_HAND.get() - 1);
            }
        }
    });
}

/// Begins this thread's remembered calls whose timers are now selected.
pub fn wake() {
    BY_HAND.set(0);
    OPEN.with(|open| {
        for call in open {
            call.set(match call.get() {
                Some(Call::Scope(timer)) => Some(Call::Timed(adapter::begin(timer))),
                Some(Call::ByHand(timer)) => {
                    timer.start();
                    None
                }
                other => other,
            });
        }
    });
}

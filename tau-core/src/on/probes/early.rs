//! Remembers calls that begin before `--profile` is seen, such as that of a timed `main` that goes
//! on to call `init`.
//!
//! A thread remembers the first call of each unselected timer for as long as that call is open. If
//! the thread then changes the selection, the calls that are now selected are timed from then on.
//! Rust's probes and the C library share this buffer.

use std::cell::Cell;
use std::ptr;

use super::site::Describe;
use crate::on::storage::region::{Region, Token};

const CAPACITY: usize = 8;
/// Tokens from this one up stand for entries of `OPEN`. No region has such a token.
const FIRST_TOKEN: Token = Token::MAX - CAPACITY as Token;

#[derive(Clone, Copy)]
pub enum Call {
    /// A scope at a call site.
    AtSite(Describe),
    /// A scope of a timer that was defined at run time.
    Scope(&'static Region),
    /// A call of such a timer that was started by hand.
    ByHand(&'static Region),
    /// A scope that is being timed now, with its real token.
    Timed(Token),
}

thread_local! {
    /// The open calls, outermost first.
    static OPEN: [Cell<Option<Call>>; CAPACITY] = const { [const { Cell::new(None) }; CAPACITY] };
    /// How many of them were started by hand.
    static BY_HAND: Cell<u8> = const { Cell::new(0) };
}

/// Returns the token that ends the call, or 0 if there is no room to remember it.
#[cold]
pub fn remember(call: Call) -> Token {
    OPEN.with(|open| {
        let next = open.iter().rposition(|entry| entry.get().is_some()).map_or(0, |last| last + 1);
        let Some(entry) = open.get(next) else { return 0 };
        entry.set(Some(call));
        BY_HAND.set(BY_HAND.get() + u8::from(matches!(call, Call::ByHand(_))));
        FIRST_TOKEN + next as Token
    })
}

/// Translates the token of a call that is ending. A remembered call is forgotten, and gives its real
/// token, or `None` if it was never timed. Any other token is returned unchanged.
#[inline]
pub fn take_token(token: Token) -> Option<Token> {
    if token < FIRST_TOKEN {
        return Some(token);
    }
    match OPEN.with(|open| open.get((token - FIRST_TOKEN) as usize)?.take()) {
        Some(Call::Timed(token)) => Some(token),
        _ => None,
    }
}

/// Forgets the calls of `region` that were started by hand.
#[inline]
pub fn forget_by_hand(region: &Region) {
    if BY_HAND.get() > 0 {
        replace_each(|call| match call {
            Call::ByHand(open) if ptr::eq(open, region) => None,
            other => Some(other),
        });
    }
}

/// Replaces each remembered call, outermost first, with what `change` returns for it.
#[cold]
pub fn replace_each(change: impl Fn(Call) -> Option<Call>) {
    OPEN.with(|open| {
        open.iter().for_each(|entry| entry.set(entry.get().and_then(&change)));
        let by_hand = open.iter().filter(|entry| matches!(entry.get(), Some(Call::ByHand(_))));
        BY_HAND.set(by_hand.count() as u8);
    });
}

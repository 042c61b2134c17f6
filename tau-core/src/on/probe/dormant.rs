//! Scopes that begin before `--profile` is seen, such as that of a timed `main` that calls `init`.
//!
//! While the runtime sleeps, a thread remembers the first call of each site for as long as it is
//! open. If that thread then wakes the runtime, those calls are timed from then on.

use std::cell::Cell;

use super::fast::{self, Token};
use super::site::Describe;
use crate::on::process;

const CAPACITY: usize = 8;
/// Tokens from here up name an entry of `OPEN`.
const FIRST_TOKEN: Token = Token::MAX - CAPACITY as Token;

thread_local! {
    /// Each open scope, with its real token once it is timed.
    static OPEN: [Cell<Option<(Describe, Token)>>; CAPACITY] =
        const { [const { Cell::new(None) }; CAPACITY] };
}

pub fn begin(describe: Describe) -> Token {
    if !process::is_asleep() {
        return 0;
    }
    OPEN.with(|open| {
        let next = open.iter().rposition(|entry| entry.get().is_some()).map_or(0, |last| last + 1);
        let Some(entry) = open.get(next) else { return 0 };
        entry.set(Some((describe, 0)));
        FIRST_TOKEN + next as Token
    })
}

pub fn owns(token: Token) -> bool {
    token >= FIRST_TOKEN
}

pub fn end(token: Token) {
    if let Some((_, token)) = OPEN.with(|open| open[(token - FIRST_TOKEN) as usize].take()) {
        fast::end(token);
    }
}

/// Begins this thread's remembered calls whose sites are now selected.
pub fn wake() {
    OPEN.with(|open| {
        for entry in open {
            if let Some((describe, 0)) = entry.get() {
                entry.set(Some((describe, describe().site.begin(describe))));
            }
        }
    });
}

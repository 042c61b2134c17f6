//! Entering and leaving timers in every case that the hot path declines.

use super::dormant;
use super::fast::Token;
use super::site::Describe;
use crate::on::base::clock;
use crate::on::base::table::Key;
use crate::on::process;
use crate::on::process::region::{self, Region};
use crate::on::record::node::{Node, Span};
use crate::on::record::recorder::{Closing, Opening, Recorder};
use crate::on::record::thread::{Here, Inside};

/// What a probe names its timer by.
pub trait Subject: Copy {
    /// The key under which a node keeps its child for this timer.
    fn key(self) -> Key;

    fn region(self) -> Option<&'static Region>;
}

impl Subject for Describe {
    #[inline(always)]
    fn key(self) -> Key {
        Key::new(self as usize as u64)
    }

    fn region(self) -> Option<&'static Region> {
        region::described_by(self)
    }
}

impl Subject for &'static Region {
    #[inline(always)]
    fn key(self) -> Key {
        Key::of(self)
    }

    fn region(self) -> Option<&'static Region> {
        Some(self)
    }
}

/// Begins a call. The hot path has taken `caller` and read `now`.
#[inline(never)]
pub fn enter<S: Subject>(caller: &'static Node, subject: S, now: u64) -> Token {
    let Some(recorder) = Inside::taken(caller) else { return 0 };
    let (node, now) = match caller.children.get(subject.key()) {
        Some(node) => (node, now),
        None => match subject.region().and_then(|region| recorder.child(subject.key(), region)) {
            Some(node) => (node, clock::now()),
            None => return process::miss(0),
        },
    };
    if recorder.throttles(node) {
        node.untimed.add(1);
        return 0;
    }
    recorder.open(node, now, Opening::Call).map_or(0, |()| node.region().token())
}

/// Begins a call of the next iteration of a numbered phase.
pub fn enter_numbered(_: &Here, describe: Describe) -> Token {
    let Some(recorder) = Inside::enter() else { return 0 };
    let begin = || {
        let phase = describe.region().filter(|phase| !phase.excluded)?;
        let iteration = region::numbered(phase, recorder.tally(phase)?.next_iteration())?;
        recorder.open_region(iteration, clock::now(), Opening::Call)
    };
    begin().unwrap_or(0)
}

/// Ends a call. The hot path has taken `top` and read `now`.
#[inline(never)]
pub fn exit(here: &Here, token: Token, top: &'static Node, now: u64) {
    if dormant::owns(token) {
        here.put(top);
        return dormant::end(token);
    }
    if let Some(recorder) = Inside::taken(top)
        && unwind_to(&recorder, token, now)
    {
        recorder.close(now, Closing::End(Span::ZERO));
    }
}

/// Makes the timer of `token` the innermost, by ending the calls that were left open inside it.
/// Returns false if it is not open at all.
#[inline]
pub fn unwind_to(recorder: &Recorder, token: Token, now: u64) -> bool {
    recorder.top().region().token() == token || repair_overlap(recorder, token, now)
}

#[cold]
fn repair_overlap(recorder: &Recorder, token: Token, now: u64) -> bool {
    let Some(stopped) = region::of_token(token) else { return false };
    let open = recorder.stack().find(|node| node.region().token() == token);
    let open_since = open.map(|node| node.start.get());
    if recorder.tally(stopped).is_some_and(|tally| tally.settle_late_stop(open_since)) {
        return false;
    }
    if open.is_none() {
        process::problems::stopped_while_not_running(stopped);
        return false;
    }
    while recorder.top().region().token() != token {
        let inner = recorder.top();
        process::problems::overlap(stopped, inner.region());
        inner.detail().tally.expect_late_stop(now);
        recorder.close(now, Closing::End(Span::ZERO));
    }
    true
}

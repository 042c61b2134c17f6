//! Enters and leaves timers in every case that the hot path does not handle.

use super::site::Describe;
use super::{early, instantiation};
use crate::on::recording::calls::Opening;
use crate::on::recording::counted::COUNTED_TOKEN;
use crate::on::recording::local::{self, Local};
use crate::on::recording::node::Node;
use crate::on::recording::thread::{self, RecorderGuard};
use crate::on::storage::process;
use crate::on::storage::region::{self, Region, Token};
use crate::on::system::clock;
use crate::on::system::table::Key;

/// How a probe identifies its timer: by its call site, or by a region.
pub trait Callee: Copy {
    /// The key under which a node keeps its child for this timer.
    fn key(self) -> Key;

    fn region(self) -> Option<&'static Region>;
}

impl Callee for Describe {
    #[inline(always)]
    fn key(self) -> Key {
        Key::new(self as usize as u64)
    }

    fn region(self) -> Option<&'static Region> {
        instantiation::region_of(self)
    }
}

impl Callee for &'static Region {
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
pub fn enter<S: Callee>(caller: &'static Node, callee: S, now: u64) -> Token {
    let (caller, now) = thread::past_any_fork(caller, now);
    let Some(recorder) = RecorderGuard::taken(caller) else { return 0 };
    let (node, now) = match recorder.current().children.get(callee.key()) {
        Some(node) if caller.is_real() => (node, now),
        // The thread has just taken over the tree of one that has ended, and its root began after `now`.
        Some(node) => (node, clock::now()),
        None => match (recorder.uncounted(|| callee.region()))
            .and_then(|region| recorder.child(callee.key(), region))
        {
            Some(node) => {
                let made = clock::now();
                if caller.is_real() {
                    recorder.spent_on_new_path(now, made);
                }
                (node, made)
            }
            None => return process::count_missed(0),
        },
    };
    if !node.is_real() {
        return 0;
    }
    let token = if recorder.throttles(node, now) {
        node.untimed.add(1);
        recorder.open_counted(node).unwrap_or(0)
    } else {
        recorder.open(node, now, Opening::Call).map_or(0, |()| node.region().token())
    };
    recorder.spent_on_slow_path(now);
    token
}

/// Begins a call of the next iteration of a numbered phase.
pub fn enter_numbered<S: Callee>(_: &Local, callee: S) -> Token {
    let Some(recorder) = RecorderGuard::enter() else { return 0 };
    let begin = || {
        let phase = callee.region().filter(|phase| !phase.excluded)?;
        let number = recorder.timer(phase)?.next_iteration();
        let name = tau_model::display_with(|f| write!(f, "{} [{number}]", phase.name));
        let site = phase.site;
        let define =
            |name| local::with_process(|it| region::intern(it, name, &phase.function, site))?;
        let iteration = region::find_bounded(&name, site.kind, site.file, site.line)
            .map_or_else(define, Some)?;
        recorder.open_region(iteration, clock::now(), Opening::Call)
    };
    begin().unwrap_or(0)
}

/// Ends a call. The hot path has taken `top` and read `now`.
#[inline(never)]
pub fn exit(local: &Local, token: Token, top: &'static Node, now: u64) {
    let Some(token) = early::take_token(token) else { return local.put(top) };
    let (top, now) = thread::past_any_fork(top, now);
    if let Some(recorder) = RecorderGuard::taken(top)
        && recorder.unwind_to(token & !COUNTED_TOKEN, now)
    {
        recorder.end_innermost(now);
        recorder.spent_on_slow_path(now);
    }
}

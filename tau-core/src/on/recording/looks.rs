//! Looks at where each thread is, from another thread.
//!
//! Counted calls read no clock, so their time is part of the innermost timed call's. Readers divide
//! that time by where the looks found the thread, and by whether it was running or blocked. Looks also
//! find the counted calls that have become long, and have those timed again.

use std::iter::successors;
use std::ptr;

use tau_model::Role;
use tau_model::runfile::layout::row::{self, looks};

use super::cursor::{Cursor, TIMED};
use super::last_look::LastLook;
use super::look_history::LookHistory;
use super::node::Node;
use super::recorder::{Recorder, Watched};
use super::{local, throttle};
use crate::on::storage::process::{self, Process};
use crate::on::storage::region::{ROOT, SiteInfo};
use crate::on::system::cell::{Flag, Link, Word};
use crate::on::system::{clock, os, settings};

/// A look goes through at most this many of the open calls, innermost first.
const MAX_PATH: usize = 128;
/// Besides those, it reads the counts of at most this many of their callees.
const MAX_CALLEES: usize = 48;
/// A node that is timed again is reviewed after this many calls.
const CALLS_UNTIL_REVIEW: u64 = 16;

/// The times of a look and of the one before it, in ticks.
#[derive(Clone, Copy)]
pub struct Look {
    pub previous: u64,
    pub now: u64,
}

static LATEST: Link<Watched> = Link::none();

/// The recorders that have a thread now.
pub fn watched() -> impl Iterator<Item = &'static Watched> {
    successors(LATEST.get(), |watched| watched.next).filter(|watched| watched.thread.get() != 0)
}

/// Makes a forked child forget its parent's threads.
pub fn forget_all() {
    LATEST.set(None);
}

impl Recorder {
    /// Gives it a cursor unless it has one, and has the looks follow the calling thread.
    pub(super) fn watch(&'static self) -> Option<()> {
        if self.watched.get().is_none() {
            let arena = &mut process::lock().arena;
            let cursor = Cursor::new(self.outside, self.number.unwrap_or(0));
            let (thread, state, next) = (Word::new(0), os::ThreadState::new(), LATEST.get());
            let (recorder, history) = (self, Link::none());
            let watched = arena.keep(Watched {
                recorder,
                cursor,
                thread,
                state,
                has_run: Flag::new(),
                last: LastLook::new(),
                blocked_in_work: Word::new(0),
                history,
                next,
            })?;
            LATEST.set(Some(watched));
            self.watched.set(Some(watched));
            self.cursor.set(Some(&watched.cursor));
        }
        let thread = self.number.map_or(0, |_| os::thread_id());
        self.watched.get().map(|watched| watched.thread.set(thread))
    }

    /// Notes that its thread launches work on a device, and returns its entry if it gets looks.
    pub fn count_launch(&self) -> Option<&'static Watched> {
        let watched = self.watched.get().filter(|_| settings::get().takes_looks())?;
        if watched.history.get().is_none() {
            let create = |process: &mut Process| LookHistory::new(clock::now(), &mut process.arena);
            watched.history.set(local::with_process(create).flatten());
        }
        watched.history.get()?.count_launch();
        Some(watched)
    }

    pub(super) fn stop_watching(&self) {
        self.watched.get().inspect(|watched| watched.thread.set(0));
    }
}

impl Watched {
    /// Takes one look, and returns whether the thread was blocked. `counted` learns of the calls that
    /// have been counted at a site since that was last seen.
    pub fn look(
        &self,
        look: Look,
        is_blocked: impl FnOnce() -> bool,
        mut counted: impl FnMut(&'static SiteInfo, u64),
    ) -> bool {
        let ((timed, node), is_in_probe) = (self.position(), self.cursor.is_in_probe.get());
        if is_in_probe {
            // A signal handler may have jumped out of the probe, which then never clears this.
            self.cursor.is_in_probe.set(false);
        }
        if let Some(history) = self.history.get().filter(|_| node.is_real()) {
            history.add(clock::now(), look.now.saturating_sub(look.previous), node.region().id);
        }
        let thread = self.thread.get();
        // A thread that moves on while its state is read was running.
        let is_blocked = is_blocked() && ptr::eq(self.cursor.node(), node);
        if let Some((account, time)) = self.recorder.cpu_time.get().zip(self.state.cpu_time()) {
            account.set_clock(thread, time);
        }
        if !node.is_real() || !timed.is_real() {
            return is_blocked;
        }
        let site = node.region().site;
        if is_blocked && !site.interposed && matches!(site.role, Role::Work | Role::Task) {
            self.blocked_in_work.set(look.now);
        }
        let found = Some(node).filter(|_| is_blocked || !is_in_probe);
        self.add_look((timed, found), look.now.saturating_sub(look.previous), is_blocked);
        let mut new_calls = |node: &'static Node| {
            let (seen, calls) = (&node.detail().seen.calls, node.untimed.get());
            let new = calls.wrapping_sub(seen.get());
            seen.set(calls);
            if new > 0 {
                counted(node.region().site, new);
            }
            new
        };
        let path = node.path().take(MAX_PATH);
        for open in path.clone().filter(|open| !open.has_timed_call()) {
            self.follow_call(open, new_calls(open), look);
        }
        let callees = |caller: &'static Node| {
            successors(caller.detail().latest_child.get(), |callee| callee.detail().earlier_sibling)
        };
        path.flat_map(callees).take(MAX_CALLEES).for_each(|callee| _ = new_calls(callee));
        is_blocked
    }

    /// Adds a look, which stands for `period` ticks, to the row of where it has found the thread. No node means a probe.
    fn add_look(
        &self,
        (timed, node): (&'static Node, Option<&'static Node>),
        period: u64,
        is_blocked: bool,
    ) {
        let place = node.map_or(looks::IN_PROBE, |node| node.detail().place);
        let Some(figures) = self.recorder.figures(row::LOOKS, timed.detail().place, place) else {
            return;
        };
        let ran =
            self.state.ran_for().map(|ran| period.min((ran as f64 / clock::tick_ns()) as u64));
        // An idle thread that has been woken does no work until it gets a CPU.
        let is_idle = !is_blocked && !self.state.was_on_cpu() && self.is_idle_at(timed);
        // A recorded wait ends only once the thread runs.
        let has_run = !is_blocked && (self.has_run.get() || ran > Some(0));
        self.has_run.set(has_run || node.is_some_and(|it| it.region().site.interposed));
        let weight = ran.filter(|_| is_idle).unwrap_or(period);
        let first = if is_blocked { looks::BLOCKED } else { looks::RUNNING };
        figures[first + 1].add(weight);
        figures[looks::BLOCKED + 1].add(period - weight);
        figures[looks::CPU_TIME].add(self.last.cpu_time_in(timed, ran.unwrap_or(0)));
        figures[first].add(1);
    }

    /// Whether a look has found it blocked in a working function since this tick.
    #[cfg(target_os = "linux")]
    pub fn has_blocked_since(&self, tick: u64) -> bool {
        self.blocked_in_work.get() > tick
    }

    #[cfg(target_os = "linux")]
    pub fn is_in_a_timer(&self) -> bool {
        let node = self.position().1;
        node.is_real() && !ptr::eq(node.region(), &ROOT)
    }

    /// The place of its innermost node in the run file, if it has one.
    #[cfg(target_os = "linux")]
    pub fn innermost_place(&self) -> Option<u32> {
        Some(self.position().1).filter(|node| node.is_real()).map(|node| node.detail().place)
    }

    /// Whether the thread is in a pool's idle timer, or is a worker outside all timers that has just been woken.
    fn is_idle_at(&self, timed: &Node) -> bool {
        let is_worker = self.recorder.number != Some(0);
        timed.region().site.role == Role::Idle
            || is_worker && !self.has_run.get() && ptr::eq(timed.region(), &ROOT)
    }

    /// The innermost timed node and the innermost node, as they were at one instant.
    fn position(&self) -> (&'static Node, &'static Node) {
        let (before, call) = (self.cursor.timed.get(), self.cursor.innermost());
        let has_stayed = ptr::eq(before, self.cursor.timed.get());
        match (call.tag(), self.cursor.owns(call.get())) {
            (TIMED, true) => (call.get(), call.get()),
            (_, true) if has_stayed => (before, call.get()),
            _ => (before, before),
        }
    }

    /// Notes that a counted call is open at `node`, which has had `new_calls` since it was last read.
    fn follow_call(&self, node: &Node, new_calls: u64, look: Look) {
        let seen = &node.detail().seen;
        let was_open = seen.at.get() == look.previous;
        seen.at.set(look.now);
        if !was_open || new_calls > 0 {
            seen.before_call.set(look.previous);
        } else if let Some(figures) = self.recorder.figures(row::LONG_CALL, node.detail().place, 0)
        {
            // On average the call began half a period before its first look, and ends half a period
            // after its last.
            figures[0].set(figures[0].get().max(look.now.saturating_sub(seen.before_call.get())));
        }
        let period = look.now.saturating_sub(look.previous) as f64;
        let are_long = new_calls as f64 * throttle::long_call(node.region().site) < period;
        if was_open && are_long && node.is_counted() {
            // The node's thread stores to this word only while the node is timed.
            node.review_at.set(node.calls.get() + CALLS_UNTIL_REVIEW);
        }
    }
}

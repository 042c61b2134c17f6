//! What our own adapters for MPI, C and `tracing` need beyond the public API.
//!
//! In a copy of the runtime that follows another, each of these passes its call on.

use tau_model::runfile::layout::{header, kind, pair, row};
pub use tau_model::{Collective, EventKind, Message, Operation, Pending};
use tau_model::{CommunicatorId, ranges};

pub use super::fast::{Token, end};
use super::site::{Description, Probe, Site};
use super::timer::Timer;
use crate::on::base::cell::Word;
use crate::on::base::clock;
pub use crate::on::base::sys::Undisturbed;
use crate::on::meeting::services::{Wait, Words};
use crate::on::meeting::{follower, leader, mpi_hint};
use crate::on::process::region::{self, Region};
use crate::on::process::{self, HEADER, settings};
use crate::on::record::figures::Row;
use crate::on::record::thread::{self, Inside};

/// The timer with all these particulars. `function` is the name that its instantiations share, and
/// `kind` is as for [`Site::new`]. It works while the runtime sleeps; keep the result.
pub fn define_timer(
    name: &str,
    function: &str,
    groups: &str,
    (file, line): (&str, u32),
    kind: u8,
) -> crate::Timer {
    crate::Timer(Timer::named(region::define(name, function, groups, (file, line), kind)))
}

/// Begins a call, as a scope does. It is ended by giving the result to [`end`].
#[inline]
pub fn begin(timer: crate::Timer) -> Token {
    timer.0.scope()
}

/// Whether a timer that [`define_timer`] made is selected.
#[inline]
pub fn is_selected(timer: crate::Timer) -> bool {
    matches!(timer.0, Timer::Named(region) if region.site.is_selected())
}

/// Whether two results of [`define_timer`] are one timer.
pub fn is_same(a: crate::Timer, b: crate::Timer) -> bool {
    matches!((a.0, b.0), (Timer::Named(a), Timer::Named(b)) if a.id == b.id)
}

/// Whether this thread is in the runtime, which ignores its probes meanwhile.
#[inline]
pub fn is_inside() -> bool {
    thread::is_inside()
}

/// Whether a probe is known not to be selected. This is one load.
#[inline(always)]
pub fn is_off(probe: Probe) -> bool {
    probe.site.enter.get().is_none()
}

/// Records a value under a name that [`define_timer`] made with kind 3.
pub fn value(name: crate::Timer, value: f64) {
    if let Timer::Named(name) = name.0
        && name.site.is_selected()
    {
        value_of(|| Some(name), value);
    }
}

/// Records a value under a name that is looked up only if this thread can record.
#[inline]
pub(super) fn value_of(name: impl FnOnce() -> Option<&'static Region>, value: f64) {
    if let Some(recorder) = Inside::enter() {
        name().and_then(|name| recorder.value(name, value));
    } else if let Some(name) = leader().and_then(|_| name()) {
        follower::value(name, value);
    }
}

/// Whether a recording is under way in this copy of the runtime.
#[inline]
pub fn is_recording() -> bool {
    process::is_recording()
}

/// Notes in the profile, and warns at exit, that something could not be recorded.
pub fn warn(text: impl std::fmt::Display) {
    match leader() {
        Some(leader) => (leader.warn)(text.to_string().as_str().into()),
        None => process::problems::report(tau_model::ProblemKind::Note, text),
    }
}

/// Takes this process's place from MPI itself, which beats the launcher. `ranks` is 0 if unknown.
pub fn mpi_started(library: &str, rank: u32, ranks: u32) {
    if let Some(leader) = leader() {
        return (leader.mpi_started)(library.into(), rank, ranks);
    }
    mpi_hint::WRAPPED.set(true);
    process::metadata("MPI Library", &library);
    if ranks > 0 {
        process::set_node(rank);
        let place = pair(std::process::id(), ranks);
        HEADER.get().inspect(|words| words[header::PID_AND_RANKS].set(place));
    }
}

/// Defines an MPI communicator. All of its members must give the same `key`, and no others.
pub fn define_communicator(key: u64, name: &str, world_ranks: &[u32]) -> CommunicatorId {
    static COUNT: Word = Word::new(0);
    if let Some(leader) = leader() {
        return (leader.define_communicator)(key, name.into(), world_ranks.into());
    }
    let id = COUNT.count_shared() - 1;
    let members = ranges::list(world_ranks.iter().copied());
    process::with(|process| process.define(kind::COMMUNICATOR, [key, id], &[&name, &members]));
    id as CommunicatorId
}

/// Counts a collective that this thread is entering.
pub fn count_collective(communicator: CommunicatorId) {
    match leader() {
        Some(leader) => (leader.count_collective)(communicator),
        None => _ = Inside::enter().and_then(|recorder| recorder.collective(communicator)),
    }
}

/// Says what communication this thread is blocked in, for `tau stacks`.
#[inline(always)]
pub fn set_pending(pending: Option<Pending>) {
    match leader() {
        Some(leader) => (leader.set_pending)(Wait::new(pending)),
        None => set_pending_here(row::figures_of(pending)),
    }
}

#[inline(always)]
pub(in crate::on) fn set_pending_here(figures: [u64; 3]) {
    let known = thread::recorder().and_then(|recorder| recorder.pending.get());
    known.or_else(first_pending).inspect(|row| row.set_pending(figures));
}

#[cold]
fn first_pending() -> Option<&'static Row> {
    Inside::enter()?.add_pending_row()
}

/// The time to give [`record_at`] for something that begins now and is recorded once it has
/// succeeded. It is 0 if there is no trace.
#[inline]
pub fn stamp() -> u64 {
    match leader() {
        Some(leader) => (leader.stamp)(),
        None => settings::if_read().and_then(|s| s.trace.as_ref()).map_or(0, |_| clock::now()),
    }
}

/// Records that a send begins.
pub fn sent(message: Message) {
    record_at(0, EventKind::Send(message));
}

/// Records that a receive is complete.
#[inline]
pub fn received(message: Message) {
    record_at(0, EventKind::Recv(message));
}

/// Adds an event that neither opens nor closes a frame to the trace, if there is one.
pub fn trace(event: EventKind) {
    record_at(0, event);
}

/// Records such an event at a [`stamp`], or now if that is 0. A message goes in the profile too.
#[inline(always)]
pub fn record_at(stamp: u64, event: EventKind) {
    match leader() {
        Some(leader) => (leader.event)(stamp, &Words::of_event(event)),
        None => record_here(stamp, event),
    }
}

#[inline]
pub(in crate::on) fn record_here(stamp: u64, event: EventKind) {
    static SENT: Site = Site::new("", "Message size sent to all nodes", 3, "", 0);
    static RECEIVED: Site = Site::new("", "Message size received from all nodes", 3, "", 0);
    let Some(recorder) = Inside::enter() else { return };
    if recorder.is_tracing() {
        recorder.trace(if stamp == 0 { clock::now() } else { stamp }, &event);
    }
    let (message, size): (_, fn() -> _) = match &event {
        EventKind::Send(sent) => (sent, || described(&SENT)),
        EventKind::Recv(received) => (received, || described(&RECEIVED)),
        _ => return,
    };
    recorder.message(message, &event);
    region::described_by(size).and_then(|name| recorder.value(name, message.bytes as f64));
}

fn described(site: &'static Site) -> Description {
    Description { site, closure: "", compute_name: None }
}

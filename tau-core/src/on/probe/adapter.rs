//! What our own adapters for MPI, C and `tracing` need beyond the public API.

use tau_model::runfile::layout::kind;
pub use tau_model::{Collective, EventKind, Message, Operation, Pending};
use tau_model::{CommunicatorId, Ranges};

use super::site::{Description, Probe, Site};
use super::timer::Timer;
use crate::on::base::cell::Word;
use crate::on::base::clock;
use crate::on::process::{self, region};
use crate::on::record::thread::Inside;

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

/// Records a value under a name that [`define_timer`] made with kind 3.
pub fn value(name: crate::Timer, value: f64) {
    if let Timer::Named(name) = name.0
        && name.site.is_selected()
        && let Some(recorder) = Inside::enter()
    {
        recorder.value(name, value);
    }
}

/// Whether a recording is under way.
#[inline]
pub fn is_recording() -> bool {
    process::is_recording()
}

/// Notes in the profile, and warns at exit, that something could not be recorded.
pub fn warn(text: impl std::fmt::Display) {
    process::problems::report(tau_model::ProblemKind::Note, text);
}

/// Defines an MPI communicator. All of its members must give the same `key`, and no others.
pub fn define_communicator(key: u64, name: &str, world_ranks: &[u32]) -> CommunicatorId {
    static COUNT: Word = Word::new(0);
    let id = COUNT.count_shared() - 1;
    let members = Ranges(world_ranks.iter().copied());
    process::with(|process| process.define(kind::COMMUNICATOR, [key, id], &[&name, &members]));
    id as CommunicatorId
}

/// Records that a send begins.
pub fn sent(message: Message) {
    static SIZE: Site = Site::new("", "Message size sent to all nodes", 3, "", 0);
    let describe = || Description { site: &SIZE, closure: "", compute_name: None };
    self::message(Probe::new(&SIZE, describe), message, EventKind::Send);
}

/// Records that a receive is complete.
pub fn received(message: Message) {
    static SIZE: Site = Site::new("", "Message size received from all nodes", 3, "", 0);
    let describe = || Description { site: &SIZE, closure: "", compute_name: None };
    self::message(Probe::new(&SIZE, describe), message, EventKind::Recv);
}

fn message(size: Probe, message: Message, event: fn(Message) -> EventKind) {
    if let Some(recorder) = Inside::enter() {
        recorder.message(&message, event(message));
        region::described_by(size.describe).and_then(|n| recorder.value(n, message.bytes as f64));
    }
}

/// Counts a collective that this thread is entering.
pub fn count_collective(communicator: CommunicatorId) {
    Inside::enter().and_then(|recorder| recorder.collective(communicator));
}

/// Says what communication this thread is blocked in, for `tau stacks`.
pub fn set_pending(pending: Option<Pending>) {
    Inside::enter().and_then(|recorder| recorder.pending(pending));
}

/// Adds an event that neither opens nor closes a frame to the trace, if there is one.
pub fn trace(event: EventKind) {
    if let Some(recorder) = Inside::enter().filter(|recorder| recorder.is_tracing()) {
        recorder.trace(clock::now(), &event);
    }
}

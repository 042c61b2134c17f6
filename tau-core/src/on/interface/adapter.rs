//! The operations that only adapters use, and that exist only when the runtime is compiled in.

use tau_model::CommunicatorId;
pub use tau_model::{Collective, EventKind, Message, Operation, Pending, Unit, WaitKind};

use super::abi::{RawEvent, RawPending};
pub use super::quantity::Quantity;
use super::timer::Timer;
use super::{forwarding, table};
use crate::on::probes::overhead;
use crate::on::recording::local;
use crate::on::recording::thread;
pub use crate::on::recording::waits::Release;
use crate::on::storage::region::CALIBRATION;
pub use crate::on::system::os::NoCancelGuard;
pub use crate::on::system::text::with_text;

/// Whether this thread is inside the runtime, which ignores its probes meanwhile.
#[inline]
pub fn is_inside() -> bool {
    local::is_inside()
}

/// Notes in the profile, and warns at the exit, that something could not be recorded.
pub fn warn(text: &str) {
    table::warn(text.into());
}

pub(crate) fn measure_probe<F: Fn()>(make_call: impl FnOnce(Timer) -> F) {
    if table::is_primary() && table::is_recording() {
        overhead::record_for_adapter(make_call(Timer::Named(&CALIBRATION)));
    }
}

/// Sets this process's rank to the one that MPI reports. `ranks` is 0 if it is unknown.
pub fn mpi_started(library: &str, rank: u32, ranks: u32) {
    table::mpi_started(library.into(), rank, ranks);
}

/// Defines an MPI communicator. All of its members must give the same `key`, and no others may.
pub fn define_communicator(key: u64, name: &str, world_ranks: &[u32]) -> CommunicatorId {
    table::define_communicator(key, name.into(), world_ranks.into())
}

/// Counts a collective that this thread is entering.
pub fn count_collective(communicator: CommunicatorId) {
    table::count_collective(communicator);
}

/// Says what communication this thread is blocked in, for `tau stacks`.
#[inline(always)]
pub fn set_pending(pending: Option<Pending>) {
    table::set_pending(RawPending::new(pending));
}

/// The time to give [`record_at`] for something that begins now but is recorded only once it has
/// succeeded. It is 0 if there is no trace.
#[inline]
pub fn stamp() -> u64 {
    table::stamp()
}

/// Records an event of communication now. A message goes into the profile as well as the trace.
#[inline(always)]
pub fn record(event: EventKind) {
    record_at(0, event);
}

/// Like [`record`], at the time of a [`stamp`].
#[inline(always)]
pub fn record_at(stamp: u64, event: EventKind) {
    table::event(stamp, &RawEvent::of_event(event));
}

/// Marks that this thread lets a waiting one go on, by an unlock, a send or the like. Pass the result
/// to that thread.
pub fn release() -> Release {
    table::release()
}

/// The time at which a wait began.
#[derive(Clone, Copy)]
pub struct WaitStart(u64);

/// Marks that this thread is about to wait. Nothing is recorded until the wait is ended.
#[inline]
pub fn begin_wait() -> WaitStart {
    WaitStart(if table::is_recording() { table::now() } else { 0 })
}

pub(crate) fn end_wait(
    start: WaitStart,
    kind: WaitKind,
    object: Option<Timer>,
    by: Option<Release>,
) {
    if start.0 != 0 {
        let object = object.and_then(Timer::region).and_then(forwarding::handle_of);
        table::waited(start.0, kind.code(), object, by.unwrap_or_default());
    }
}

/// Keeps a value for good without the allocator, which may be out of memory or interrupted by a signal.
pub fn keep<T>(value: T) -> Option<&'static T> {
    thread::define(|process| process.arena.keep(value))?
}

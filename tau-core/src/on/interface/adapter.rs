//! The operations that only adapters use, and that exist only when the runtime is compiled in.

use tau_model::CommunicatorId;
pub use tau_model::io::{IoInterface, IoOperation};
use tau_model::runfile::layout::row;
pub use tau_model::{Collective, EventKind, Message, Operation, Pending, Unit, WaitKind};
use tau_system::Once;

use super::abi::{RawDefinition, RawEvent, RawPending};
pub use super::functions::*;
pub use super::inspect::*;
pub use super::quantity::Quantity;
use super::timer::Timer;
use super::{forwarding, table};
use crate::definition::{Definition, Kind};
use crate::on::probes::messages::Callee;
use crate::on::recording::local;
use crate::on::recording::node::Span;
use crate::on::recording::thread;
pub use crate::on::recording::waits::Release;
use crate::on::storage::region::{SiteInfo, Token};
use crate::on::storage::used_files::UsedFile;
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
pub use crate::on::system::mpi_bindings::{MpiWrapper, bind_mpi};
use crate::on::system::os;
pub use crate::on::system::os::NoCancelGuard;
#[cfg(unix)]
pub use crate::on::system::os::SignalsHeld;
pub use crate::on::system::text::with_text;

/// Whether this thread is inside the runtime, which ignores its probes meanwhile.
#[inline]
pub fn is_inside() -> bool {
    local::is_inside()
}

/// Opens a further frame of a call that has been counted already.
pub fn reopen(timer: Timer) -> Token {
    timer.selected().map_or(0, |region| table::resume(forwarding::handle_of(region), Span::ZERO))
}

/// Notes in the profile, and warns at the exit, that something could not be recorded.
pub fn warn(text: &str) {
    table::warn(text.into());
}

/// Starts the one thread that an adapter may have, and returns whether that worked. The thread gets
/// none of the program's signals and is left out of the recording, but it can record on tracks.
pub fn spawn(body: fn()) -> bool {
    static BODY: Once<fn()> = Once::new();
    BODY.get_or_init(|| body);
    table::expect_thread();
    let has_started = os::spawn(|| {
        table::adopt_thread();
        BODY.get().inspect(|body| body());
    });
    table::created_thread(has_started);
    has_started
}

/// Renames the thread that has this id in the system, or with `None` the calling one. Another thread
/// is found only if it has a profile and gets looks.
pub fn name_thread(id: Option<u64>, name: &str) {
    with_text(tau_model::secrets::hide("", name), |name| {
        table::name_thread(id.unwrap_or(0), name.into());
    });
}

/// A function of a library. Its calls are recorded with their native stacks, so that readers can put
/// them under callers that have no timer.
#[derive(Clone, Copy)]
pub struct LibraryFunction(Option<&'static SiteInfo>);

impl LibraryFunction {
    /// Each call of this defines another, so keep the result.
    pub fn define(definition: &Definition) -> Self {
        Self(table::define_library_call(&RawDefinition::new(definition)))
    }

    /// Begins a call. Give the result to `end`. It is 0 if the call is not timed.
    #[inline]
    pub fn begin(self) -> Token {
        self.0.map_or(0, table::begin_library_call)
    }
}

/// A function of MPI. It is like a [`LibraryFunction`] in a run that records the C library's calls too, and
/// otherwise an ordinary timer.
#[derive(Clone, Copy)]
pub struct MpiFunction(&'static Callee);

/// A call of one, which ends when this is dropped.
pub struct MpiCall(Token);

impl MpiFunction {
    /// Each call of this defines another, so keep the result.
    pub fn define(definition: &Definition) -> Option<Self> {
        table::define_callee(&RawDefinition::new(definition)).map(Self)
    }

    /// Begins a call.
    #[inline(always)]
    pub fn begin(self) -> MpiCall {
        MpiCall(table::begin_callee(self.0))
    }

    /// Begins a call, and makes a send the pending one. There is no trace.
    #[inline(always)]
    pub fn begin_send(self, peer: u32, tag: i32) -> MpiCall {
        MpiCall(table::begin_send(self.0, peer, tag))
    }
}

impl MpiCall {
    /// Ends such a call, and counts its message.
    #[inline(always)]
    pub fn end_send(self, peer: u32, tag: i32, bytes: u64) {
        table::end_send(std::mem::ManuallyDrop::new(self).0, peer, tag, bytes);
    }
}

impl Drop for MpiCall {
    #[inline(always)]
    fn drop(&mut self) {
        table::end(self.0);
    }
}

/// Says that the MPI wrappers are loaded. `bind` is called when the program has loaded more libraries.
pub fn register_mpi_wrappers(bind: extern "C" fn()) {
    table::register_mpi_wrappers(bind);
}

/// Memory other than the heap, such as a GPU's. `tau memory` shows each space apart.
#[derive(Clone, Copy)]
pub struct MemorySpace(Timer);

impl MemorySpace {
    /// Equal names give the same space. It is recorded while one of `groups` is selected.
    pub fn new(groups: &str, name: &str) -> Self {
        Self(Timer::define(&Definition { groups, ..Definition::new(Kind::Value, name) }))
    }

    /// Records a block under the innermost timer, and with `has_stack` under the native stack too.
    pub fn allocated(self, address: usize, size: u64, has_stack: bool) {
        let space = self.0.selected().and_then(forwarding::handle_of);
        table::allocated_in(space, address, size, has_stack);
    }

    /// Records that a block is about to be freed. Returns whether it was one of this space.
    pub fn freed(self, address: usize) -> bool {
        table::freed_in(self.0.region().and_then(forwarding::handle_of), address)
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

/// Defines a communicator by this process's own rank in it. Readers put the members together.
pub fn join_communicator(key: u64, name: &str, rank: u32, world_rank: u32) -> CommunicatorId {
    table::join_communicator(key, name.into(), rank, world_rank)
}

/// Lists the requests that this thread is about to wait for together, or none once it has.
#[inline]
pub fn set_awaited_requests(requests: impl Iterator<Item = Pending>) {
    const AT_ONCE: usize = 16;
    let mut words = requests.map(row::word_of).take(row::MOST_REQUESTS);
    let (mut few, mut count) = ([0; AT_ONCE], 0);
    few.iter_mut()
        .zip(words.by_ref())
        .for_each(|(place, word)| (*place, count) = (word, count + 1));
    match count {
        AT_ONCE => {
            table::set_awaited_requests(Vec::from_iter(few.into_iter().chain(words))[..].into())
        }
        _ => table::set_awaited_requests(few[..count].into()),
    }
}

/// What [`record`] does for one end of a message if there is no trace, but sooner. It also ends the pending call.
#[inline(always)]
pub fn count_message(is_sent: bool, message: &Message) {
    table::count_message(is_sent, message.peer, message.tag, message.bytes);
}

/// Makes [`unloaded_libraries`] count from now on. Call it once, from code that is never unloaded.
pub fn watch_unloading() {
    crate::on::interpose::watch_unloading();
}

/// Has `before_jump` called with the stack pointer that each `longjmp` is about to restore. Call it once, from code
/// that is never unloaded.
pub fn watch_jumps(before_jump: fn(usize)) {
    crate::on::interpose::watch_jumps(before_jump);
}

/// Whether the executable has what it takes to leave a signal handler by `siglongjmp`.
pub fn may_jump_from_handlers() -> bool {
    crate::on::interpose::may_jump_from_handlers()
}

/// A number that changes when a library is unloaded, whose addresses another may then get.
#[inline(always)]
pub fn unloaded_libraries() -> u64 {
    crate::on::storage::stacks::UNLOADED.get()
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

/// A file on which a library does I/O for the program, inside the adapter's timers.
#[derive(Clone, Copy)]
pub struct File(&'static UsedFile);

impl File {
    /// The file with this absolute path, if I/O is being recorded.
    pub fn named(path: &str) -> Option<Self> {
        table::define_file(path.into()).map(Self)
    }

    /// Records a call that ends now. `bytes` is `None` if it failed.
    pub fn record(self, start: WaitStart, how: (IoOperation, IoInterface), bytes: Option<u64>) {
        let bytes = bytes.map_or(-1, u64::cast_signed);
        table::file_call(self.0, how.0.code(), how.1.code(), start.0, bytes);
    }
}

/// Keeps a value for good without the allocator, which may be out of memory or interrupted by a signal.
pub fn keep<T>(value: T) -> Option<&'static T> {
    thread::define(|process| process.arena.keep(value))?
}

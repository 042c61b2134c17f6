//! The one interface to the recording, for the API and for linked and preloaded adapters alike.
//!
//! Each entry below becomes a field of a table of C functions, and a Rust function of the same name.
//! That function runs the entry's body in the primary copy of the runtime. In any other copy it calls
//! the primary's table, which it finds through an ELF note, because the copies share no symbols.
//!
//! The table begins with its size, so it can grow: **add new entries only at the end**. An entry that
//! an older primary lacks returns its type's default, and the run says that something was left out.
#![allow(unsafe_code)]

use std::ptr;

use tau_model::runfile::layout::{UNITS, kind};
use tau_model::{EventKind, Pending, ProblemKind, Unit, WaitKind};
use tau_system::Once;

use super::abi::{Addition, Handle, Items, RawDefinition, RawEvent, RawPending, Text};
use crate::definition::{Definition, Kind};
use crate::on::lifecycle::{exit, mpi, mpi_wrappers, own_threads, start};
use crate::on::probes::context::{self, Launch, TaskFrame};
use crate::on::probes::devices::{self, Finished, Idle, Sent};
use crate::on::probes::messages::Callee;
use crate::on::probes::resumable::{self, PollEnd};
use crate::on::probes::tracks::{self, Track};
use crate::on::probes::{functions, messages, mode, named, selection, slow};
use crate::on::recording::callees::Callees;
use crate::on::recording::calls::Opening;
use crate::on::recording::heap::spaces;
use crate::on::recording::lane::{LaneCall, Moment};
use crate::on::recording::latency::Progress;
use crate::on::recording::node::Span;
use crate::on::recording::node_latency::Slot;
use crate::on::recording::thread::{self, RecorderGuard};
use crate::on::recording::waits::Release;
use crate::on::recording::{io, local, problems};
use crate::on::storage::region::{Derived, ROOT, Region, SiteInfo, Token};
use crate::on::storage::used_files::UsedFile;
use crate::on::storage::{metrics, state};
use crate::on::system::{clock, loader};

macro_rules! entries {
    ($($(#[$doc:meta])* fn $name:ident($($parameter:ident: $type:ty),*) $(-> $result:ty)? $body:block)*) => {
        /// All-zero bytes are a valid table, with no entries.
        #[repr(C)]
        struct Table {
            /// Its length in bytes.
            size: usize,
            /// The only entry that the primary calls in the others: it tells them the selection.
            selected: Option<extern "C" fn(groups: Text)>,
            $($name: Option<extern "C" fn($($type),*) $(-> $result)?>,)*
        }

        static TABLE: Table = Table {
            size: size_of::<Table>(),
            selected: Some(selected),
            $($name: {
                extern "C" fn entry($($parameter: $type),*) $(-> $result)? $body
                Some(entry)
            },)*
        };

        $($(#[$doc])*
        #[inline(always)]
        pub fn $name($($parameter: $type),*) $(-> $result)? {
            match primary() {
                None => $body,
                Some(Table { $name: Some(entry), .. }) => entry($($parameter),*),
                Some(_) => missing(),
            }
        })*
    };
}

entries! {
    // The process.

    /// Starts recording if the environment asks, and tells the other copies what is selected.
    fn join() {
        start::start_if_asked();
        announce_selection();
    }
    fn select(groups: Text) {
        if local::may_lock() && !local::is_inside() {
            start::start_if_asked();
            start::select(groups.text());
            announce_selection();
            named::begin_early_calls();
        }
    }
    fn is_recording() -> bool { state::is_recording() }
    fn is_tracing() -> bool { context::is_tracing() }
    fn set_node(node: u32) { mpi::set_node(node) }
    fn metadata(key: Text, value: Text) {
        local::with_process(|process| process.metadata(key.text(), &value.text()));
    }
    fn dump() { exit::dump() }
    fn warn(text: Text) { problems::report(ProblemKind::Note, text.text()) }
    /// Gives this thread a profile, if it has none.
    fn register_thread() { drop(RecorderGuard::enter()) }
    /// The present time, in ticks.
    fn now() -> u64 { clock::now() }

    // Regions.

    fn define(definition: &RawDefinition) -> Handle { named::define(&definition.get()) }
    /// Begins a call. The flags are those of the caller's site.
    fn begin(timer: Handle, automatic: bool, polled: bool) -> Token {
        let Some(timer) = timer else { return 0 };
        for (flag, is_set) in [(&timer.site.automatic, automatic), (&timer.site.polled, polled)] {
            if is_set && !flag.get() {
                flag.set(true);
            }
        }
        match timer.site.kind {
            Kind::NumberedPhase => local::call(slow::enter_numbered, timer),
            _ => named::begin(timer),
        }
    }
    fn end(token: Token) { mode::end(token) }
    /// Ends a call that was started by hand.
    fn stop(timer: Handle) { timer.into_iter().for_each(named::stop) }
    /// Records one value of a user event.
    fn value(name: Handle, value: f64) {
        name.and_then(|name| RecorderGuard::enter()?.value(name, value));
    }

    // Calls that are suspended and resumed. See `probes::resumable`.

    /// Returns the timer of the call that this thread has just begun, and starts its new `progress`.
    fn adopt_call(progress: &mut Progress) -> Handle {
        (progress.began, progress.first) = (local::top().start.get(), Some(local::top()));
        Some(local::top().region())
    }
    fn resume(timer: Handle, so_far: Span) -> Token {
        timer.and_then(|timer| resumable::resume(timer, so_far)).unwrap_or(0)
    }
    fn end_poll(frame: &mut TaskFrame, end: PollEnd, progress: &mut Progress) {
        resumable::end_poll(frame, end, progress);
    }
    fn pause(token: Token, span: &mut Span, callees: &mut Callees) -> u64 {
        resumable::pause(token, span, callees)
    }
    fn finish(timer: Handle, call: &mut Progress, left: u64) -> Option<&'static Slot> {
        resumable::finish(timer?, call, left)
    }
    /// Gives fields to a call that `finish` has just kept: names and values, each ended by a zero byte.
    fn keep_fields(slot: &'static Slot, text: Text) {
        RecorderGuard::enter().and_then(|recorder| recorder.keep_fields(slot, text.text()));
    }
    /// Records for how many ticks one call of an async timer was ready to be polled.
    fn ready_time(timer: Handle, ticks: u64) {
        if let Some((timer, recorder)) = timer.zip(RecorderGuard::enter()) {
            let name = named::derived(timer, Derived::Ready);
            name.and_then(|name| recorder.value(name, ticks as f64 * clock::tick_ns()));
        }
    }

    // Contexts and flows. See `probes::context`.

    fn launch_here() -> Launch { Launch::here() }
    /// Begins launched work. Unless `always`, it opens no frame where the launcher itself is running.
    fn begin_task(launch: &mut Launch, always: bool) -> TaskFrame {
        let is_needed = always || !launch.is_running_here();
        is_needed.then(|| launch.begin_task()).flatten().unwrap_or_default()
    }
    /// Opens another poll of a launched future.
    fn resume_task(launch: &mut Launch, task: Handle, so_far: Span) -> TaskFrame {
        task.and_then(|task| launch.open(task, Opening::Poll(so_far))).unwrap_or_default()
    }
    fn begin_idle(timer: Handle, leaves_timers: bool) -> TaskFrame {
        timer.and_then(|timer| TaskFrame::begin_idle(timer, leaves_timers)).unwrap_or_default()
    }
    fn end_task(frame: &mut TaskFrame) { frame.end() }
    fn flow_out() -> u64 { context::flow_out() }
    fn flow_in(id: u64) { context::flow_in(id) }

    // Tracks. See `probes::tracks`.

    fn track(name: Text) -> Option<&'static Track> { Track::named(name.text()) }
    fn moment_now() -> Moment { Moment::now() }
    fn past_moments(nanoseconds: &[u64; 2], moments: &mut [Moment; 2]) {
        *moments = Moment::past(*nanoseconds);
    }
    fn open_on_track(track: &'static Track, launch: Launch, timer: Handle, queued: bool, at: Moment) -> LaneCall {
        timer.and_then(|timer| track.open(launch, timer, queued, at)).unwrap_or_default()
    }
    fn flow_into_track(call: &LaneCall, id: u64, at: Moment) { call.trace(at, EventKind::FlowIn(id)) }
    fn close_on_track(call: &mut LaneCall, at: Moment, begins_flow: bool) -> u64 {
        tracks::close(call, at, begins_flow)
    }
    fn is_inherited(call: &LaneCall) -> bool { call.is_inherited() }

    // Messages. See `probes::messages`.

    fn mpi_started(library: Text, rank: u32, ranks: u32) { mpi::started(library.text(), rank, ranks) }
    fn define_communicator(key: u64, name: Text, world_ranks: Items<u32>) -> u32 {
        messages::define_communicator(key, name.text(), world_ranks.get())
    }
    fn count_collective(communicator: u32) {
        RecorderGuard::enter().and_then(|recorder| recorder.collective(communicator));
    }
    fn set_pending(pending: RawPending) { messages::set_pending(pending.figures()) }
    fn stamp() -> u64 { messages::stamp() }
    fn event(stamp: u64, event: &RawEvent) {
        if let Some(event) = event.event() {
            messages::record(stamp, event);
        }
    }

    // Quantities. See `recording::quantities`.

    /// Returns the quantity's number plus one, or 0 if it cannot be defined. `unit` indexes `UNITS`.
    fn define_quantity(name: Text, unit: u32) -> u32 {
        let (name, unit) = (name.text(), UNITS.get(unit as usize).copied().unwrap_or(Unit::Count));
        let number = local::with_process(|process| metrics::define_quantity(process, name, unit, 0));
        number.flatten().map_or(0, |number| number + 1)
    }
    /// Adds to the running timer. Unless `registers_thread`, a thread with no profile is left out.
    fn add(additions: Items<Addition>, registers_thread: bool) {
        if (registers_thread || local::top().is_real())
            && let Some(recorder) = RecorderGuard::enter()
        {
            additions.get().iter().for_each(|add| recorder.add_quantity(add.metric, add.amount));
        }
    }

    // Waits. See `recording::waits`.

    fn release() -> Release { context::release() }
    /// Records a wait that began at the tick `began` and ends now. `kind` is a `WaitKind`'s code.
    fn waited(began: u64, kind: u8, object: Handle, release: Release) {
        let kind = WaitKind::from_code(kind).unwrap_or_default();
        if let Some(recorder) = RecorderGuard::enter() {
            recorder.waited((began, clock::now()), kind, object, release);
        }
    }

    /// Tells the primary of a call site in another copy, so that its hints at the exit know the groups.
    fn site_reached(groups: Text, times_calls: bool) {
        let kind = if times_calls { Kind::Timer } else { Kind::Value };
        let definition = Definition { groups: groups.text(), ..Definition::new(kind, "") };
        local::with_process(|process| named::add_site(&definition, process));
    }

    fn resume_counted(timer: Handle) -> Token { timer.and_then(resumable::resume_counted).unwrap_or(0) }

    // Devices. See `probes::devices`.

    fn send_to_device(sent: &mut Sent) { sent.mark() }
    fn new_flow_id() -> u64 { context::new_flow_id() }
    fn finished_on_device(track: &'static Track, finished: &Finished, after: Items<u64>, idle: Items<Idle>) {
        devices::record(track, finished, after.get(), idle.get());
    }
    fn waited_for_device(began: u64, flows: Items<u64>) { devices::waited(began, flows.get()); }
    fn lost(text: Text, count: u64) {
        local::with_process(|process| process.report_many(ProblemKind::Lost, &text.text(), count));
    }
    fn expect_thread() { own_threads::expect_adapter() }
    fn created_thread(has_started: bool) { own_threads::created_adapter(has_started) }
    fn adopt_thread() { own_threads::adopt_adapter() }
    /// Names the thread that has this id in the system, or with 0 the calling one.
    fn name_thread(id: u64, name: Text) { thread::rename(id, name.text()); }
    fn define_library_call(definition: &RawDefinition) -> Option<&'static SiteInfo> {
        thread::define(|process| named::add_library_site(&definition.get(), process))?
    }
    fn begin_library_call(site: &'static SiteInfo) -> Token { named::begin_library_call(site).unwrap_or(0) }
    fn allocated_in(space: Handle, address: usize, size: u64, has_stack: bool) {
        space.and_then(|space| spaces::allocated(space, address, size, has_stack));
    }
    fn freed_in(space: Handle, address: usize) -> bool { space.is_some_and(|it| spaces::freed(it, address)) }

    // Calls on files. See `recording::io`.

    fn define_file(path: Text) -> Option<&'static UsedFile> { io::define_for_adapter(path.text()) }
    /// Records a call that began at the tick `began` and ends now. It gives the codes of its operation
    /// and interface, and `bytes` is negative if it failed.
    fn file_call(file: &'static UsedFile, operation: u8, interface: u8, began: u64, bytes: i64) {
        io::add_for_adapter(file, (operation, interface), began, bytes.try_into().ok());
    }

    /// Like `adopt_call`, for a call that was only counted.
    fn adopt_counted_call(token: Token, progress: &mut Progress) -> Handle {
        resumable::adopt_counted(token, progress)
    }

    // Functions that a compiler has put hooks into. See `probes::functions`.

    fn define_function(definition: &RawDefinition, automatic: bool, is_partly_counted: bool) -> Handle {
        functions::define(&definition.get(), automatic, is_partly_counted)
    }
    fn is_excluded(timer: &'static Region) -> bool { timer.excluded || !timer.site.was_selected.get() }
    fn measure_hooks(automatic: bool, calls: extern "C" fn(timer: &'static Region, count: u64)) -> bool {
        functions::measure(automatic, |timer, count| calls(timer, count))
    }
    /// Fills in where this thread counts inline, if this copy has the same layout as the caller's.
    #[allow(dead_code, reason = "only x86-64 Linux has such hooks")]
    fn inline_counting(layout: Items<u64>, addresses: &mut [usize; 2]) {
        *addresses = functions::inline_counting(layout.get()).unwrap_or_default();
    }
    fn end_inline(before: usize) { functions::end_inline(before) }

    // What a program asks about its own recording.

    /// Sets `name` to that of an open call of this thread's, counted from the innermost, if there is one.
    fn open_timer(depth: usize, name: &mut Text<'static>) {
        let node = RecorderGuard::enter().and_then(|recorder| recorder.current().path().nth(depth));
        if let Some(region) = node.map(|node| node.region()).filter(|region| region.id != ROOT.id) {
            *name = region.name.into();
        }
    }
    fn number_of(timer: &'static Region) -> u32 { timer.id }
    fn rename(timer: &'static Region, name: Text, groups: Text) {
        local::with_process(|it| it.define(kind::RENAMED, [timer.id.into(), 0], &[&name.text(), &groups.text()]));
    }
    /// Gives `take` a copy of the run file as of now, and this thread's number.
    fn copy_recording(take: extern "C" fn(usize, Items<u8>, u32), argument: usize) {
        exit::with_copy(|bytes, thread| take(argument, bytes.into(), thread));
    }

    // More of MPI. See `probes::messages`.

    /// Unlike the other entries, this may be called before the primary's constructors have run.
    fn register_mpi_wrappers(bind: extern "C" fn()) { mpi_wrappers::register(bind) }
    fn define_callee(definition: &RawDefinition) -> Option<&'static Callee> { Callee::define(&definition.get()) }
    fn begin_callee(callee: &'static Callee) -> Token { callee.begin() }
    fn join_communicator(key: u64, name: Text, rank: u32, world_rank: u32) -> u32 {
        messages::join_communicator(key, name.text(), (rank, world_rank))
    }
    fn count_message(is_sent: bool, peer: u32, tag: i32, bytes: u64) { messages::count(is_sent, (peer, tag), bytes) }
    /// This and the next are all that a blocking send needs if there is no trace.
    fn begin_send(callee: &'static Callee, peer: u32, tag: i32) -> Token {
        messages::set_pending(RawPending::new(Some(Pending::Send { peer, tag })).figures());
        callee.begin()
    }
    fn end_send(token: Token, peer: u32, tag: i32, bytes: u64) {
        messages::count(true, (peer, tag), bytes);
        mode::end(token);
    }
    fn set_awaited_requests(words: Items<u64>) { messages::set_awaited_requests(words.get()); }
}

/// A copy of the primary's table, or `None` if this is the primary.
static PRIMARY: Once<Option<Table>> = Once::new();

#[inline(always)]
fn primary() -> Option<&'static Table> {
    PRIMARY.get_or_init(find_primary).as_ref()
}

#[cold]
fn find_primary() -> Option<Table> {
    // The search allocates. An instrumented allocator must not come back here meanwhile.
    let _ignore = local::IgnoreProbes::begin();
    // SAFETY: the loader found the address in a note of our version, and has pinned its library.
    loader::first_table_unless(own_address()).map(|address| unsafe { read_table(address) })
}

/// Whether this copy records, and does not forward its calls.
#[inline(always)]
pub fn is_primary() -> bool {
    primary().is_none()
}

/// Whether the search for the primary has been made. Until then, any entry may allocate.
#[inline]
pub fn is_connected() -> bool {
    PRIMARY.get().is_some()
}

/// Whether this copy is in a library, and not in the executable.
pub fn is_in_library() -> bool {
    loader::is_in_library(own_address())
}

/// The note is emitted here, so that it is linked whenever this code is.
#[inline(never)]
fn own_address() -> usize {
    loader::emit_note!(TABLE);
    ptr::from_ref(&TABLE).expose_provenance()
}

/// Copies a table of any size. Entries that it lacks become `None`, and further ones are left out.
///
/// # Safety
/// `address` is that of a table of this `TABLE_VERSION`, in an object that is loaded.
unsafe fn read_table(address: usize) -> Table {
    let source = ptr::with_exposed_provenance::<usize>(address);
    // SAFETY: a table is valid as zeros, begins with its size, and never changes. Tables of one version
    // agree on all the entries that both have.
    unsafe {
        let mut table: Table = std::mem::zeroed();
        let words = source.read().min(size_of::<Table>()) / size_of::<usize>();
        ptr::copy_nonoverlapping(source, (&raw mut table).cast(), words);
        table
    }
}

#[cold]
fn missing<T: Default>() -> T {
    let text =
        "some calls of a library were left out: the copy of the runtime that records is older";
    primary().and_then(|table| table.warn).inspect(|warn| warn(text.into()));
    T::default()
}

/// Tells the other copies what is selected, if anything is.
pub fn announce_selection() {
    let Some(groups) = local::with_process(|process| process.selected_groups).flatten() else {
        return;
    };
    loader::for_each_table(|address| {
        // SAFETY: the loader found the address in a note of our version, and keeps its object loaded.
        let table = unsafe { read_table(address) };
        table.selected.inspect(|selected| selected(groups.into()));
    });
}

extern "C" fn selected(groups: Text) {
    if selection::FOLLOWS_PRIMARY.get() {
        local::with_process(|process| selection::select(Some(groups.text()), process));
    }
}

#[cfg(test)]
mod tests {
    use std::mem::offset_of;

    use super::*;

    #[test]
    fn tables_of_older_and_newer_copies_are_read_up_to_their_size() {
        const WORD: usize = size_of::<usize>();
        let read = |size: usize| {
            let mut words = vec![own_address(); size_of::<Table>() / WORD + 3];
            words[0] = size;
            // SAFETY: the words begin with a size that they cover, and no entry is called.
            unsafe { read_table(words.as_ptr().expose_provenance()) }
        };
        let older = read(offset_of!(Table, release));
        assert!(older.add.is_some() && older.release.is_none() && older.waited.is_none());
        assert!(read(size_of::<Table>() + 3 * WORD).waited.is_some());
    }
}

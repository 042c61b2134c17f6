//! Times one call on a descriptor, and adds it to the row of its site and file.

use std::cell::Cell;
use std::ffi::c_int;
use std::mem::ManuallyDrop;
use std::ptr;

use tau_model::io::{FileKind, IoInterface, IoOperation};

use super::paths::Given;
use super::{names, unseen};
use crate::definition::Paradigm;
use crate::on::interpose::call::{self, Call, Timer};
use crate::on::probes::mode;
use crate::on::recording::io::{FileRow, How};
use crate::on::recording::local::{self, IgnoreProbes};
use crate::on::recording::node::Node;
use crate::on::recording::recorder::Recorder;
use crate::on::recording::{fresh_child, thread};
use crate::on::storage::region::Token;
use crate::on::storage::used_files::UsedFile;
use crate::on::system::cell::Flag;
use crate::on::system::{clock, descriptors, fork_page, loader, os, unwind};

/// A function's timers: for files, and for sockets, pipes, terminals and all else.
pub struct Timers(pub [Timer; 5]);

impl Timers {
    #[inline(always)]
    fn of(&'static self, file: &UsedFile) -> &'static Timer {
        &self.0[match file.kind {
            FileKind::File | FileKind::Device => 0,
            FileKind::Socket => 1,
            FileKind::Pipe => 2,
            FileKind::Terminal => 3,
            FileKind::Other => 4,
        }]
    }
}

/// What is needed to end a call that the program has jumped out of.
#[derive(Clone, Copy)]
struct OpenCall {
    stack_pointer: usize,
    token: Token,
    row: Option<FileRow>,
    recorder: usize,
}

/// Whether the process has an MPI library, or a launcher has started it.
pub static MAY_USE_MPI: Flag = Flag::new();

thread_local! {
    /// The thread's innermost call that has not returned.
    static OPEN: Cell<Option<OpenCall>> = const { Cell::new(None) };
    static CALLS: Cell<u8> = const { Cell::new(0) };
    static IS_OF_MPI: Cell<Option<bool>> = const { Cell::new(None) };
}

/// A call that is being timed. It also ends if the thread is cancelled.
struct Timed {
    call: ManuallyDrop<Call>,
    row: Option<FileRow>,
    start: u64,
    outer: Option<OpenCall>,
}

impl Timed {
    /// With `file`, that file's row has the time of the call from now on.
    #[inline(always)]
    fn begin(timer: &'static Timer, file: Option<&UsedFile>, how: How) -> Option<Self> {
        let stack_pointer = unwind::stack_pointer();
        let outer = OPEN.get().and_then(|open| unless_abandoned(open, stack_pointer));
        CALLS.set(CALLS.get().wrapping_add(1));
        let measured_from = (CALLS.get() == 0).then(clock::now);
        let call = timer.begin()?;
        let row = file.and_then(|file| call.recorder.file_row(call.node, 0, file, how));
        let (start, recorder) = (call.node.start.get(), ptr::from_ref(call.recorder).addr());
        row.inspect(|row| row.begin(start));
        // Finding the stack costs more than a probe does, so that is measured now and then.
        measured_from
            .inspect(|&from| call.recorder.spent_on_io(start.saturating_sub(from) << u8::BITS));
        OPEN.set(Some(OpenCall { stack_pointer, token: call.token, row, recorder }));
        Some(Self { call: ManuallyDrop::new(call), row, start, outer })
    }

    /// Ends the call, and returns its length. It returns `None` in a child that a signal handler has forked
    /// meanwhile, since the rows are its parent's.
    #[inline(always)]
    fn stop(&mut self) -> Option<u64> {
        let length = self.call.stop();
        OPEN.set(self.outer);
        thread::recorder().filter(|recorder| ptr::eq(*recorder, self.call.recorder))?;
        self.row.inspect(|row| row.add_time(self.start.wrapping_add(length)));
        Some(length)
    }

    #[inline(always)]
    fn end(self) -> Option<u64> {
        ManuallyDrop::new(self).stop()
    }
}

impl Drop for Timed {
    fn drop(&mut self) {
        self.stop();
    }
}

/// Ends a call that a signal handler has left with `longjmp`. A call that is still under way is higher on the stack.
#[cold]
fn unless_abandoned(open: OpenCall, stack_pointer: usize) -> Option<OpenCall> {
    let _errno = os::ErrnoGuard::new();
    if stack_pointer < open.stack_pointer || os::is_on_signal_stack() {
        return Some(open);
    }
    OPEN.set(None);
    thread::recorder().filter(|recorder| ptr::from_ref(*recorder).addr() == open.recorder)?;
    open.row.inspect(|row| row.add_time(clock::now()));
    if local::top().region().token() == open.token {
        mode::end(open.token);
    }
    None
}

/// Whether a call on this descriptor is the program's, and is to be recorded. What an MPI call does with the
/// library's own sockets and files, and with those of MPI-IO, is part of that call.
#[inline(always)]
fn is_wanted(descriptor: c_int) -> bool {
    let is_ready = || fork_page::is_settled() && IS_OF_MPI.get() == Some(false);
    let node = local::current();
    let node = if node.is_real() && is_ready() { Some(node) } else { first_node(descriptor) };
    node.is_some_and(|node| node.region().site.paradigm != Paradigm::Mpi)
}

/// The current node of a thread that has recorded no call yet, if it is to record this one.
#[cold]
#[inline(never)]
fn first_node(descriptor: c_int) -> Option<&'static Node> {
    if local::is_inside() || IS_OF_MPI.get() == Some(true) {
        return None;
    }
    let _errno = os::ErrnoGuard::new();
    local::notice_fork();
    if !fork_page::is_own_memory() || is_thread_of_mpi() {
        return None;
    }
    // A child that prepares for `exec` opens and closes descriptors, and uses pipes to talk to its parent.
    thread::before_library_call(|| {
        descriptor >= 0 && descriptors::kind_of(descriptor) == Some(FileKind::File)
    });
    if fresh_child::is_fresh() {
        check_next_call();
    }
    call::recorder().map(|_| local::current())
}

/// Makes this thread's next call take the same way as its first.
pub fn check_next_call() {
    IS_OF_MPI.set(None);
}

/// Whether the MPI library has started this thread, to talk to its launcher or to other ranks.
fn is_thread_of_mpi() -> bool {
    const LIBRARIES: [&str; 6] =
        ["libpmix.", "libopen-pal.", "libopen-rte.", "libucs.", "libmpi.", "libmpich."];
    let search = || {
        let (_ignore, mut found) = (IgnoreProbes::as_missed(), false);
        unwind::return_addresses(unwind::stack_pointer(), |_, address| {
            found = LIBRARIES.iter().any(|library| loader::is_in(library, address));
            !found
        });
        found
    };
    let may_search = || MAY_USE_MPI.get() && !os::is_main_thread() && !os::is_on_signal_stack();
    let is_of_mpi = IS_OF_MPI.get().unwrap_or_else(|| may_search() && search());
    IS_OF_MPI.set(Some(is_of_mpi));
    is_of_mpi
}

#[inline(always)]
fn file_of(descriptor: c_int) -> Option<&'static UsedFile> {
    is_wanted(descriptor)
        .then(|| names::known(descriptor).or_else(|| names::look_up(descriptor)))?
}

/// Makes a call on a file. `bytes` tells from its result how much it has moved, or that it has failed.
#[inline(always)]
fn on_file<T: Copy>(
    (timers, how): (&'static Timers, How),
    file: Option<&'static UsedFile>,
    call: impl FnOnce() -> T,
    bytes: impl FnOnce(T) -> Option<u64>,
) -> T {
    let timed = file.and_then(|file| Timed::begin(timers.of(file), Some(file), how));
    let (row, result) = (timed.as_ref().and_then(|timed| timed.row), call());
    match timed.and_then(Timed::end).and(row) {
        Some(row) => row.count(bytes(result)),
        None => unseen::leave_out(how.0, bytes(result)),
    }
    result
}

/// Makes a call on a descriptor that stays open.
#[inline(always)]
pub fn using<T: Copy>(
    what: (&'static Timers, How),
    descriptor: c_int,
    call: impl FnOnce() -> T,
    bytes: impl FnOnce(T) -> Option<u64>,
) -> T {
    on_file(what, file_of(descriptor), call, bytes)
}

/// Makes a call that moves bytes from one descriptor to another. It counts as a read and a write, each with half
/// of the time.
#[inline(always)]
pub fn copying(
    timers: &'static Timers,
    from: c_int,
    to: c_int,
    call: impl FnOnce() -> isize,
) -> isize {
    let ends = [(file_of(from), IoOperation::Read), (file_of(to), IoOperation::Write)];
    let files = || ends.iter().filter_map(|end| end.0);
    let slower = files().find(|file| file.kind.is_stream()).or_else(|| files().next());
    let timed = slower.and_then(|file| Timed::begin(timers.of(file), None, How::default()));
    let (site, result) = (timed.as_ref().map(|it| (it.call.recorder, it.call.node)), call());
    let (ended, bytes) = (timed.and_then(Timed::end).zip(site), result.try_into().ok());
    for (file, operation) in ends {
        let add = |((length, (recorder, node)), file): ((u64, (&Recorder, _)), _)| {
            let row = recorder.file_row(node, 0, file, (operation, IoInterface::Posix))?;
            row.add_time(length / 2);
            row.count(bytes);
            Some(())
        };
        ended.zip(file).and_then(add).unwrap_or_else(|| unseen::leave_out(operation, bytes));
    }
    result
}

/// Makes a call that opens a file. `descriptor` finds the new descriptor in its result, or -1.
#[inline(always)]
pub fn opening<T: Copy>(
    (timers, interface): (&'static Timers, IoInterface),
    path: Option<Given>,
    call: impl FnOnce() -> T,
    descriptor: impl FnOnce(T) -> c_int,
) -> T {
    let (how, is_ours) =
        ((IoOperation::Open, interface), is_wanted(-1) && fork_page::is_own_memory());
    let timed = if is_ours { Timed::begin(&timers.0[0], None, how) } else { None };
    let site = timed.as_ref().map(|it| (it.call.recorder, it.call.node, it.start));
    let result = call();
    let (ended, new) = (timed.and_then(Timed::end).zip(site), descriptor(result));
    names::forget(new);
    if let Some((length, (recorder, node, start))) = ended
        && let Some(file) =
            if new < 0 { names::not_opened() } else { names::look_up_own(new, path) }
        && let Some(row) = recorder.file_row(node, 0, file, how)
    {
        row.add_time(length);
        row.count((new >= 0).then_some(0));
        recorder.spent_on_io(clock::rough().saturating_sub(start.wrapping_add(length)));
    }
    result
}

/// Makes a call that closes a descriptor.
#[inline(always)]
pub fn closing(
    (timers, interface): (&'static Timers, IoInterface),
    descriptor: c_int,
    call: impl FnOnce() -> c_int,
) -> c_int {
    let is_ours = is_wanted(-1) && fork_page::is_own_memory();
    let file = is_ours.then(|| names::known(descriptor).or_else(names::unused)).flatten();
    // Another thread may get the number before this call returns, or use it until then.
    names::forget(descriptor);
    let result =
        on_file((timers, (IoOperation::Close, interface)), file, call, |it| it.try_into().ok());
    names::forget(descriptor);
    result
}

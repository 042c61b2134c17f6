//! Makes a forked child a new context, which never writes to its parent's files.
//!
//! The child shares the parent's mapped files. They stay mapped, because a `Context` from before the fork
//! still points at the parts of their nodes that never change. There are three cases:
//!
//! - After an ordinary `fork`, the handlers do everything.
//! - If a signal handler calls `fork` in the middle of a probe, the child still has to finish that probe.
//!   So it gets a private copy of the mappings, and its next probe does the rest.
//! - `_Fork` and a bare `clone` run no handlers. The child's first probe finds `fork_page` zeroed, and
//!   does everything.

use std::cell::Cell;
use std::mem::{ManuallyDrop, forget};

use super::{looks, own_threads, sampling};
use crate::on::recording::counters::reader::CounterReader;
use crate::on::recording::local::{self, IgnoreProbes};
use crate::on::recording::thread::CallsAtFork;
use crate::on::recording::upcalls::{AFTER_FORK, WAIT_DURING_FORK};
use crate::on::recording::{cpu_time, fresh_child, heap, thread_pool};
use crate::on::storage::process::{self, FilesLocked, Locked, Process};
use crate::on::storage::{files, state};
use crate::on::system::memory::Buffer;
use crate::on::system::{clock, fork_page, os};

/// What the forking thread holds from just before the fork until just after it.
struct Forking {
    /// It is `None` only while another library's handler waits for a lock.
    process: Option<Locked>,
    files: FilesLocked,
    thread: Thread,
    ignore: IgnoreProbes,
    signals: os::SignalsHeld,
}

enum Thread {
    /// It is in the program's code, with these calls open.
    Outside(CallsAtFork),
    /// It may be in a signal handler that has interrupted the runtime or an inline probe. This is a copy
    /// of the run file, if that is mapped and there was memory for one.
    Interrupted(Option<Buffer<u8>>),
}

thread_local! {
    static FORKING: Cell<Option<ManuallyDrop<Forking>>> = const { Cell::new(None) };
}

pub fn install_handlers() {
    AFTER_FORK.get_or_init(|| catch_up);
    WAIT_DURING_FORK.get_or_init(|| let_others_record);
    fork_page::watch();
    os::at_fork(prepare, in_parent, in_child);
}

extern "C" fn prepare() {
    if state::IS_CONFINED.get() {
        return;
    }
    let signals = os::SignalsHeld::begin();
    if !local::may_lock() {
        return;
    }
    // An inline probe does not mark the thread as inside, and any other reads its node just before it does.
    // But a handler runs with its signal blocked.
    let may_be_inside = local::is_inside() || signals.were_any_held();
    let calls = (!may_be_inside).then(CallsAtFork::copy);
    let (ignore, files, process) = (IgnoreProbes::begin(), process::lock_files(), process::lock());
    let thread = calls.map_or_else(|| Thread::Interrupted(copy_mapped(&process)), Thread::Outside);
    FORKING.set(Some(ManuallyDrop::new(Forking {
        process: Some(process),
        files,
        thread,
        ignore,
        signals,
    })));
}

/// The handler of a library such as jemalloc runs after ours, and takes that library's locks. A thread that holds
/// one of those may need the process's lock to record something, before it can let go.
fn let_others_record() -> Option<fn()> {
    let mut forking = FORKING.take()?;
    let is_outside = matches!(forking.thread, Thread::Outside(_));
    let was_held = forking.process.take_if(|_| is_outside).is_some();
    FORKING.set(Some(forking));
    was_held.then_some(|| {
        let (process, mut forking) = (process::lock(), FORKING.take());
        forking.as_mut().map(|forking| forking.process.insert(process));
        FORKING.set(forking);
    })
}

fn copy_mapped(process: &Process) -> Option<Buffer<u8>> {
    process.store.as_ref().filter(|store| store.mapped_bytes > 0)?.contents().copy().ok()
}

extern "C" fn in_parent() {
    // A failed fork has set `errno`, which releasing the lock would put back.
    let _errno = os::ErrnoGuard::new();
    let Some(forking) = FORKING.take().map(ManuallyDrop::into_inner) else { return };
    let Forking { process, files, thread, ignore, signals } = forking;
    drop((process, files));
    if let Thread::Outside(calls) = thread {
        calls.discard();
    }
    drop((ignore, signals));
}

extern "C" fn in_child() {
    if state::IS_CONFINED.get() {
        return;
    }
    fork_page::zero();
    let Some(forking) = FORKING.take().map(ManuallyDrop::into_inner) else { return };
    let Forking { process, files, thread, ignore, signals } = forking;
    let mut process = process.unwrap_or_else(process::lock);
    if let Thread::Interrupted(copy) = &thread {
        unshare_mappings(&process, copy.as_deref());
    }
    let now = adopt(&mut process);
    fork_page::set_adopted(true);
    drop((process, files));
    match thread {
        Thread::Outside(calls) => settle(calls, ignore, now),
        Thread::Interrupted(_) => drop(ignore),
    }
    drop(signals);
}

/// Replaces the mapped files with private memory. Without a `copy` from before the fork, the run file is
/// copied now, a chunk at a time, although the parent may have changed it since.
#[allow(unsafe_code)]
fn unshare_mappings(process: &Process, copy: Option<&[u8]>) {
    let windows = process.trace.iter().flat_map(|trace| trace.mapped_windows());
    // SAFETY: a child that has just been forked has one thread, and a window holds plain bytes.
    windows.for_each(|window| _ = unsafe { window.view().unshare(&[]) });
    let Some(store) = process.store.as_ref().filter(|store| store.mapped_bytes > 0) else { return };
    let mut rest = copy;
    for view in store.views() {
        let late_copy = || view.copy().ok();
        // SAFETY: there is one thread, and the contents are this chunk's.
        unsafe {
            match rest {
                Some(contents) => rest = Some(view.unshare(contents)),
                None => _ = late_copy().map(|contents| view.unshare(&contents).len()),
            }
        }
    }
}

/// Forgets the parent's files and threads, and returns the tick at which this process's recording begins.
fn adopt(process: &mut Process) -> u64 {
    let now = clock::now();
    own_threads::forget();
    fresh_child::begin(now);
    looks::forget();
    cpu_time::forget_all();
    heap::forget();
    crate::on::interpose::after_fork();
    sampling::forget();
    files::close_inherited();
    process.forget_files(now);
    thread_pool::forget_all(process);
    CounterReader::close_inherited();
    now
}

/// Makes the forking thread leave its parent's call tree.
fn settle(calls: CallsAtFork, ignore: IgnoreProbes, now: u64) {
    calls.inherit(ignore, now);
    fork_page::settle();
}

/// Does what the handlers have not done. Any thread may come here first, but only the main one, which
/// is the one that forked, has nodes of the parent's.
fn catch_up() {
    if process::holds_either_lock() || state::IS_CONFINED.get() {
        return;
    }
    let _uninterrupted = (os::SignalsHeld::begin(), os::NoCancelGuard::begin());
    let (top, is_inside, ignore) = (local::top(), local::is_inside(), IgnoreProbes::begin());
    fork_page::adopt_once(|| {
        os::forbid_threads();
        if !process::locks_are_free() {
            if state::stop_recording() {
                files::note_unrecorded(
                    "it was forked without fork handlers while another thread was in the runtime",
                );
            }
            return false;
        }
        adopt(&mut process::lock());
        true
    });
    if is_inside || !os::is_main_thread() {
        return;
    }
    if !fork_page::is_adopted() {
        settle(CallsAtFork::default(), ignore, 0);
        // This thread ignores probes from now on.
        return forget(IgnoreProbes::begin());
    }
    let calls = CallsAtFork::on_path(top);
    let mut process = process::lock();
    process.has_unseen_starts = true;
    settle(calls, ignore, process.began);
}

//! The end of a recording, and `dump`. Both may be reached from a signal handler, or with no memory left.

use tau_model::runfile::layout::{flag, header};

use super::write_out::{Allocator, keep_child_if_busy, withdraw_child, write_all};
use super::{hints, looks, own_time, preloaded, process_calls, sampling, snapshot, warnings};
use crate::on::probes::{overhead, selection};
use crate::on::recording::local::{self, IgnoreProbes};
use crate::on::recording::thread::{self, RecorderGuard};
use crate::on::recording::thread_pool;
use crate::on::storage::process::{self, HEADER};
use crate::on::storage::state;
use crate::on::storage::store::Header;
use crate::on::system::{clock, fork_page, os, variables};

pub extern "C" fn at_exit() {
    if state::IS_CONFINED.get() {
        return;
    }
    let (_no_cancel, may_lock) = (os::NoCancelGuard::begin(), local::may_lock());
    if state::is_asleep() && !local::is_inside() {
        // A misspelt setting may be why nothing was recorded.
        let _ignore = IgnoreProbes::begin();
        return variables::misspellings().for_each(warnings::warn);
    }
    if !fork_page::is_own_memory() {
        return;
    }
    let allocator = Allocator::at_exit();
    // In a child that the C library did not prepare, the loader may be locked for good.
    if os::may_spawn() {
        process_calls::stop_watching();
    }
    if may_lock {
        keep_child_if_busy();
    }
    let Some(words) = HEADER.get() else { return };
    if !may_lock {
        // The handler of a fault has interrupted the holder of a lock. A mapped run file is whole anyway.
        return mark_finished(words);
    }
    if allocator == Allocator::Usable {
        crate::on::interpose::at_exit();
    }
    own_time::note_threads();
    looks::stop();
    sampling::finish();
    if withdraw_child(false) {
        state::stop_recording();
        return;
    }
    if !local::is_inside() {
        thread::end_thread();
    }
    let ended = clock::now();
    if !local::is_inside() {
        overhead::check_at_exit();
    }
    // This thread records nothing more; others finish the calls that they are in.
    std::mem::forget(IgnoreProbes::begin());
    let files = process::lock_files();
    if !state::stop_recording() {
        return;
    }
    crate::on::interpose::end_last_barriers();
    preloaded::join_timed_processes();
    let allocator = allocator.with_room();
    if allocator == Allocator::Usable && os::may_spawn() {
        hints::note_unrecorded_runtimes();
    }
    if allocator == Allocator::Usable && !state::IS_PRELOADED.get() {
        hints::report_selection();
    }
    {
        let mut process = process::lock();
        selection::select(None, &mut process);
        thread_pool::stop(&process);
    }
    write_all(files, true, allocator);
    own_time::add_outside_timers(ended);
}

/// Handles an exit that has already ended the other threads, as Windows does. They may have held a lock
/// of ours or the allocator's, so this completes the run's own files if it can, and writes no text.
pub fn after_other_threads() {
    let Some(words) = HEADER.get().filter(|_| state::is_recording()) else { return };
    if local::is_inside() || !process::locks_are_free() {
        return mark_finished(words);
    }
    thread::end_thread();
    std::mem::forget(IgnoreProbes::begin());
    state::stop_recording();
    let _ = snapshot::write(true);
}

fn mark_finished(words: &Header) {
    words[header::LAST_SEEN].set(clock::now());
    words[header::FLAGS].set(words[header::FLAGS].get() | flag::FINISHED);
}

pub fn dump() {
    if local::may_lock() && state::is_recording() {
        let (_no_cancel, allocator) = (os::NoCancelGuard::begin(), Allocator::here());
        if !local::is_inside() {
            drop(RecorderGuard::enter());
        }
        let (_ignore, files) = (IgnoreProbes::begin(), process::lock_files());
        preloaded::join_timed_processes();
        write_all(files, false, allocator.with_room());
    }
}

/// Passes a copy of the run file, in which the open calls last until now, and this thread's number.
pub fn with_copy(take: impl FnOnce(&[u8], u32)) {
    let Some(thread) = RecorderGuard::enter().and_then(|recorder| recorder.number) else { return };
    let contents = local::with_process(|it| it.store.as_ref().map(|store| store.contents()));
    if let Some(Ok(mut bytes)) = contents.flatten().map(|contents| contents.copy()) {
        bytes[8 * header::LAST_SEEN..][..8].copy_from_slice(&clock::now().to_le_bytes());
        take(&bytes, thread);
    }
}

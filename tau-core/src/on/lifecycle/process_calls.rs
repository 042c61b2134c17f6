//! Prepares for the calls by which a program ends without its exit handlers, gives up its rights, or
//! changes its namespaces.

use tau_model::runfile::layout::{flag, header};

use super::write_out::{self, Allocator};
use super::{alone, children, sampling, snapshot};
use crate::on::recording::local::{self, IgnoreProbes};
use crate::on::recording::upcalls::AROUND_NAMESPACES;
use crate::on::storage::process::{self, HEADER};
use crate::on::storage::{files, state};
use crate::on::system::bindings::Lifetime;
use crate::on::system::redirect::{self, ProcessCall};
use crate::on::system::{fork_page, loader, os, settings};

/// Makes the program's calls come here.
pub fn watch() {
    AROUND_NAMESPACES.get_or_init(|| |call| around(ProcessCall::Unshare, call));
    let stays = settings::get().interposes || !loader::is_in_library(watch as *const () as usize);
    redirect::install(around, if stays { Lifetime::ForGood } else { Lifetime::UntilUndone });
}

pub fn stop_watching() {
    redirect::undo();
}

/// Makes one of the program's calls. Any of them may come from a signal handler.
fn around(kind: ProcessCall, call: &dyn Fn() -> i32) -> i32 {
    let is_ours = || local::may_lock() && state::is_recording() && fork_page::is_own_memory();
    match kind {
        _ if state::IS_CONFINED.get() => call(),
        // A handler that ends the program from a stack of its own is reporting a crash.
        ProcessCall::End | ProcessCall::Exec if os::is_on_signal_stack() => call(),
        _ if local::is_runtime_thread() || !is_ours() => call(),
        ProcessCall::End | ProcessCall::Exec => as_ending(kind == ProcessCall::Exec, call),
        ProcessCall::SetUser => (keep_files_open(), call(), os::hidden_threads::user_changed()).1,
        ProcessCall::SetRoot => with_new_root(call),
        ProcessCall::Unshare => alone::if_needed(call),
        ProcessCall::Enter => with_new_root(&|| alone::if_needed(call)),
    }
}

/// Writes the final record, but leaves the timers running, because the call may fail.
fn as_ending(is_exec: bool, call: &dyn Fn() -> i32) -> i32 {
    write_out::keep_child_if_busy();
    let pid = std::process::id();
    let call = || {
        let result = call();
        // The child of `daemon` returns from it.
        if std::process::id() != pid {
            children::begin();
        }
        result
    };
    // A forked child that has recorded nothing may have no files, and then leaves none.
    if HEADER.get().is_none() {
        return call();
    }
    let no_cancel = os::NoCancelGuard::begin();
    let is_withdrawn = write_out::withdraw_child(is_exec);
    if !is_withdrawn {
        sampling::save();
        // These calls are allowed where the allocator is not, such as inside it.
        let allocator = if os::CAN_ISOLATE { Allocator::Doubtful } else { Allocator::here() };
        let _ignore = IgnoreProbes::begin();
        write_out::write_all(process::lock_files(), true, allocator.with_room());
    }
    drop(no_cancel);
    let result = call();
    // Either the call has failed, or this is the child of `daemon`.
    if let Some(words) = HEADER.get().filter(|_| std::process::id() == pid) {
        let (_ignore, _files) = (IgnoreProbes::begin(), process::lock_files());
        if is_withdrawn {
            files::restore_trace();
        }
        if state::is_recording() {
            words[header::FLAGS].set(words[header::FLAGS].get() & !flag::FINISHED);
            let _ = snapshot::write(false);
        }
    }
    result
}

fn with_new_root(call: &dyn Fn() -> i32) -> i32 {
    keep_files_open();
    let result = call();
    if result == 0 {
        let _no_cancel = os::NoCancelGuard::begin();
        files::after_root_change();
    }
    result
}

fn keep_files_open() {
    let (_ignore, _files) = (IgnoreProbes::begin(), process::lock_files());
    // A forked worker must create its files while it still may.
    if HEADER.get().is_none() {
        files::open_in_child();
        let _ = snapshot::write(false);
    }
    files::keep_open();
}

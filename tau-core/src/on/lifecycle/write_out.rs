//! Writes all of a process's files, at its end or for a dump.
//!
//! TAU's text profiles are derived from the run file, with the same reader that the tools use. That reader
//! allocates. Where the allocator could hang or abort, the work is done in a copy of the process.

use std::cell::Cell;
use std::io;

use tau_model::Run;
use tau_model::runfile::layout::node;
use tau_model::runfile::{Definitions, ProcessFile};

use super::warnings::{self, Failure};
use super::{sampling, snapshot};
use crate::on::recording::local::IgnoreProbes;
use crate::on::recording::thread::RecorderGuard;
use crate::on::recording::{cpu_time, fresh_child, heap, local};
use crate::on::storage::files::{self, run_files, run_id};
use crate::on::storage::process::{self, FilesLocked};
use crate::on::storage::store::Contents;
use crate::on::storage::{shared_file, state, text_profiles};
use crate::on::system::file_path::PATHS_ARE_LOST;
use crate::on::system::{clock, os, settings};

/// The memory to leave for the program's other threads, which may be allocating meanwhile.
const SPARE_BYTES: usize = 16 << 20;

/// Whether the calling thread may use the allocator.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Allocator {
    Usable,
    /// It may be locked, half changed or out of memory.
    Doubtful,
}

impl Allocator {
    /// Call this before taking a lock or ignoring probes.
    pub fn here() -> Self {
        Self::unless(os::may_be_in_signal_handler)
    }

    /// The same for the exit handler. Where the only other choice is to write no text, it trusts a program
    /// that calls `exit` in a signal handler, since the C library's own part of that may allocate too.
    pub fn at_exit() -> Self {
        Self::unless(|| os::CAN_ISOLATE && os::may_be_in_signal_handler())
    }

    fn unless(is_in_handler: fn() -> bool) -> Self {
        let is_interrupted = || local::is_inside() || is_in_handler();
        if !os::may_spawn() || (!local::is_runtime_thread() && is_interrupted()) {
            return Self::Doubtful;
        }
        Self::Usable
    }

    /// Becomes doubtful unless there is memory to spare for the text profiles.
    pub fn with_room(self) -> Self {
        let has_room = || state::IS_PRELOADED.get() || tau_system::can_allocate(most_needed());
        if self == Self::Usable && has_room() { self } else { Self::Doubtful }
    }
}

/// A generous estimate of the memory that reading the run file and writing its profiles takes.
fn most_needed() -> usize {
    let process = process::lock();
    let length = process.store.as_ref().map_or(0, |store| store.contents().length());
    let per_node =
        256 * process.metrics as usize + 16 * settings::get().fold_depth.min(1000) as usize;
    SPARE_BYTES + 10 * length + per_node * (length / (node::WORDS * 8))
}

/// Makes an ordinary process of a fresh child that is about to end, if it has been sampled or has run for a while.
pub fn keep_child_if_busy() {
    let is_busy =
        || sampling::has_begun() || settings::get().interposes && fresh_child::has_lasted();
    if fresh_child::is_fresh() && state::is_recording() && !local::is_inside() && is_busy() {
        drop(RecorderGuard::enter());
        fresh_child::note_work();
    }
}

/// Removes the files of a fresh child that is about to end, and returns whether it did. The calls of one that is to
/// run another program have only prepared for that.
pub fn withdraw_child(is_exec: bool) -> bool {
    let is_empty = fresh_child::is_fresh() && (is_exec || !fresh_child::has_made_calls());
    is_empty && {
        let (_ignore, _files) = (IgnoreProbes::begin(), process::lock_files());
        files::withdraw()
    }
}

/// Brings the run file up to date, derives the text profiles from it, and warns of what went wrong.
pub fn write_all(files: FilesLocked, finished: bool, allocator: Allocator) {
    let Some(contents) = process::lock().store.as_ref().map(|store| store.contents()) else {
        return;
    };
    heap::note_sizes(clock::now());
    cpu_time::note_all();
    crate::on::interpose::note_unseen_io();
    let mut saved = snapshot::write(finished);
    if finished && let Some(run_files) = &*run_files() {
        if let Err(error) = &saved {
            files::note_unrecorded(os::cause(error));
        }
        saved = saved.and(run_files.copy_beside_trace(contents));
    }
    // A program that has never heard of us gets no further files, and no output.
    if state::IS_PRELOADED.get() {
        return;
    }
    let read = Cell::new(None);
    let text = write_text(contents, allocator, &read);
    // Standard error may block, and signals must not wait for that.
    drop(files);
    let failure = saved.map_err(Failure::Recording).and(text.map_err(Failure::TextProfiles));
    failure.unwrap_or_else(warnings::of_failure);
    if finished {
        warnings::of_problems();
        read.take().iter().flat_map(Run::estimates).for_each(warnings::warn);
    }
}

/// Writes the text profiles, if they are wanted. It leaves in `read` what it has read in this process.
fn write_text(
    contents: Contents,
    allocator: Allocator,
    read: &Cell<Option<Run>>,
) -> io::Result<()> {
    let is_wanted = settings::get().text_profiles;
    // Only the reader finds out which counters are estimates.
    if !is_wanted && (allocator == Allocator::Doubtful || process::lock().metrics == 0) {
        return Ok(());
    }
    if is_wanted && (PATHS_ARE_LOST.get() || shared_file::is_used()) {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    let bytes = contents.copy()?;
    let write = || {
        let file = ProcessFile::parse(&bytes).or(Err(io::ErrorKind::InvalidData))?;
        let mut definitions = Definitions::new(run_id());
        let ids = file.define("the run file", &mut definitions);
        let profiles = is_wanted.then(|| file.flat_profiles(&ids, &mut definitions.run));
        drop(file);
        let written = profiles.map_or(Ok(()), |it| text_profiles::replace(&definitions.run, &it));
        read.set(Some(definitions.run));
        written
    };
    match allocator {
        Allocator::Usable => write(),
        Allocator::Doubtful => os::run_isolated(&write),
    }
}

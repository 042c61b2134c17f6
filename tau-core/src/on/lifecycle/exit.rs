//! The end of a recording, and `dump`.

use tau_model::runfile::layout::{flag, header};
use tau_model::runfile::{Definitions, ProcessFile};
use tau_model::{LocationProfile, ProblemKind, Run};

use super::{hints, looks, sampling, snapshot};
use crate::on::probes::selection;
use crate::on::recording::local::{self, IgnoreProbes};
use crate::on::recording::thread::{self, RecorderGuard};
use crate::on::recording::thread_pool;
use crate::on::storage::files::{run_files, run_id};
use crate::on::storage::process::{self, HEADER};
use crate::on::storage::store::Header;
use crate::on::storage::{state, text_profiles};
use crate::on::system::cell::Flag;
use crate::on::system::{clock, os, settings, variables};

/// At most this many of a run's problems are printed; readers show them all.
const MAX_WARNINGS: usize = 10;

pub extern "C" fn at_exit() {
    let _no_cancel = os::NoCancelGuard::begin();
    local::notice_fork();
    if state::is_asleep() && !local::is_inside() {
        // A misspelt setting may be why nothing was recorded.
        let _ignore = IgnoreProbes::begin();
        return variables::misspellings().for_each(warn);
    }
    let Some(words) = HEADER.get() else { return };
    // The C library runs the exit on the last thread to end, which may be one of the runtime's.
    if local::is_inside() && !local::is_runtime_thread() {
        // A signal handler has interrupted the runtime and exits. Its locks may be held, and a
        // mapped run file is whole anyway.
        return mark_finished(words);
    }
    looks::stop();
    sampling::finish();
    thread::end_thread();
    // This thread records nothing more; others finish the calls that they are in.
    std::mem::forget(IgnoreProbes::begin());
    let _files = process::lock_files();
    if !state::stop_recording() {
        return;
    }
    hints::report_selection();
    {
        let mut process = process::lock();
        selection::select(None, &mut process);
        thread_pool::stop(&process);
    }
    if let Some(run) = write_all(true) {
        let problems = run.problems.iter().filter(|problem| problem.kind != ProblemKind::Partial);
        let problems = problems.filter(|problem| !sampling::is_unasked(&problem.text));
        problems.take(MAX_WARNINGS).for_each(warn);
    }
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
    if local::may_lock() && state::is_recording() && !local::is_inside() {
        drop(RecorderGuard::enter());
        let (_no_cancel, _ignore, _files) =
            (os::NoCancelGuard::begin(), IgnoreProbes::begin(), process::lock_files());
        write_all(false);
    }
}

/// Brings the run file up to date and derives the text profiles from it.
fn write_all(finished: bool) -> Option<Run> {
    static WARNED: Flag = Flag::new();
    let saved = snapshot::write(finished);
    let contents = process::lock().store.as_ref()?.contents();
    let bytes = contents.copy().ok()?;
    let (run, profiles) = decode(&bytes)?;
    let settings = settings::get();
    let copied =
        run_files().as_ref().filter(|_| finished).map_or(Ok(()), |it| it.copy_beside_trace(&bytes));
    drop(bytes);
    let text =
        if settings.text_profiles { text_profiles::replace(&run, &profiles) } else { Ok(()) };
    if let Err(error) = saved.and(text).and(copied)
        && !WARNED.get()
    {
        WARNED.set(true);
        let folders = match settings.trace.as_ref().filter(|trace| trace.folder != settings.folder)
        {
            Some(trace) => format!("{} or {}", settings.folder.display(), trace.folder.display()),
            None => settings.folder.display().to_string(),
        };
        warn(format_args!("cannot write the recording to {folders}: {error}"));
    }
    Some(run)
}

fn decode(bytes: &[u8]) -> Option<(Run, Vec<LocationProfile>)> {
    let file = ProcessFile::parse(bytes).ok()?;
    let mut definitions = Definitions::new(run_id());
    let ids = file.define("the run file", &mut definitions);
    let profiles = file.flat_profiles(&ids, &mut definitions.run);
    Some((definitions.run, profiles))
}

/// Prints one line. Names are the program's text, so control characters are escaped.
fn warn(text: impl std::fmt::Display) {
    let mut line = "tau: ".to_owned();
    for c in text.to_string().chars() {
        if tau_model::names::disturbs_terminal(c) {
            line.extend(c.escape_default())
        } else {
            line.push(c)
        }
    }
    os::write_error(&(line + "\n"));
}

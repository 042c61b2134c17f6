//! Brings the files on disk up to date: at exit, on request, and from time to time where they are
//! not mapped. Nothing here allocates.

use std::io;
use std::time::Duration;

use tau_model::ProblemKind;
use tau_model::runfile::layout::{flag, header};

use super::own_threads;
use crate::on::recording::{local, tracing};
use crate::on::storage::files::run_files;
use crate::on::storage::process::{self, HEADER};
use crate::on::storage::state;
use crate::on::system::settings::{self, Snapshots};
use crate::on::system::{clock, os};

/// Writes a snapshot and starts the thread that writes the others, if any are needed.
pub fn start() {
    if period().is_some() {
        let _ = write(false);
        if !own_threads::spawn::<1>(|| (write_periodically(), own_threads::ended(1)).0) {
            let text = "no thread could be started, so the files are written only at the exit";
            process::lock().report(ProblemKind::Note, &text);
        }
    }
}

/// How often the files are written, if they are not mapped.
pub fn period() -> Option<Duration> {
    run_files().as_ref()?.snapshot_period
}

fn write_periodically() {
    local::mark_as_runtime_thread();
    // This thread takes other locks only while it holds the lock on files. A fork takes that one, so
    // the child never inherits a lock that this thread holds.
    let period = (process::lock_files(), period()).1;
    // The first ones come sooner, so that a job that is killed early has lost at most half of its time.
    let is_default = !matches!(settings::get().snapshots, Snapshots::Every(_));
    let mut most = if is_default { Duration::from_secs(1) } else { Duration::MAX };
    while period.is_some_and(|period| own_threads::sleep(period.min(most))) {
        most = most.saturating_mul(2);
        let _files = process::lock_files();
        if !state::is_recording() {
            return;
        }
        let _ = write(false);
    }
}

/// Stamps the run file with the time and the memory in use, and writes whatever is not mapped.
/// The caller holds the lock on files.
pub fn write(finished: bool) -> io::Result<()> {
    let (now, words) = (clock::now(), HEADER.get().ok_or(io::ErrorKind::OutOfMemory)?);
    os::memory().into_iter().zip(&words[header::MEMORY..]).for_each(|(size, word)| word.set(size));
    let mut process = process::lock();
    process.calibrate();
    let store = process.store.as_ref().ok_or(io::ErrorKind::OutOfMemory)?;
    let contents = store.contents();
    let lacks_a_thread = process.trace.as_ref().is_some_and(|trace| trace.lacks_a_thread);
    if finished && lacks_a_thread {
        let text = match process.trace.as_ref().is_some_and(|trace| trace.is_short_of_space) {
            true => "some threads were not traced: the trace's disk is nearly full",
            false => "some threads were not traced: the trace file could not take them",
        };
        process.report(ProblemKind::Lost, &text);
    }
    let write_windows = process.trace.as_ref().map(|trace| trace.window_writer());
    drop(process);
    // A failure is reported only at the exit. Until then, the next snapshot tries again.
    match write_windows.map(|write| write()).filter(|_| finished) {
        Some(Err(error)) => tracing::report_failure(&error),
        Some(Ok(())) if !lacks_a_thread => {
            words[header::FLAGS].set(words[header::FLAGS].get() | flag::ALL_WINDOWS);
        }
        _ => {}
    }

    let mapped_from = process::lock().store.as_ref().and_then(|store| store.mapped_from);
    // The folder may have been removed while the program ran.
    let is_mapped = mapped_from.is_some_and(|path| path.exists());
    let flags = &words[header::FLAGS];
    words[header::LAST_SEEN].set(now);
    flags.set(flags.get() & !if is_mapped { 0 } else { flag::MAPPED });
    flags.publish(flags.get() | if finished { flag::FINISHED } else { 0 });
    if let Some(files) = run_files().as_mut().filter(|_| !is_mapped) {
        process::lock().store.iter_mut().for_each(|store| store.mapped_from = None);
        files.write_whole(contents)?;
    }
    Ok(())
}

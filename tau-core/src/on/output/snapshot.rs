//! Brings the files on disk up to date: at exit, on request, and from time to time where they are
//! not mapped. Nothing here allocates.

use std::io;
use std::time::Duration;

use tau_model::ProblemKind;
use tau_model::runfile::layout::{flag, header};

use super::files::home;
use super::trace_file;
use crate::on::base::{clock, sys};
use crate::on::process::{self, HEADER};
use crate::on::record::thread;
use crate::on::sampling;

/// Writes the first snapshot and starts the thread that writes the others, if any are needed.
pub fn start() {
    if period().is_some() {
        let _ = write(false);
        if !sys::spawn(write_for_ever) {
            let text = "no thread could be started, so the files are written only at the exit";
            process::lock().report(ProblemKind::Note, &text);
        }
    }
}

/// How often the files are written, if they are not mapped.
pub fn period() -> Option<Duration> {
    home().as_ref()?.snapshot_period
}

fn write_for_ever() {
    thread::hide();
    // A fork takes the lock on files, and so never finds this thread with another lock.
    let period = (process::lock_files(), period()).1;
    while period.is_some_and(program_outlasts) {
        let _files = process::lock_files();
        if !process::is_recording() {
            return;
        }
        let _ = write(false);
    }
}

/// Sleeps for `time`, unless the program's threads all end. If its main one has called
/// `pthread_exit`, the process ends only once the runtime's have too.
fn program_outlasts(mut time: Duration) -> bool {
    while !time.is_zero() {
        let step = time.min(Duration::from_secs(1));
        std::thread::sleep(step);
        if sys::is_abandoned(1 + sampling::threads()) {
            return false;
        }
        time -= step;
    }
    true
}

/// Stamps the run file with the time and the memory in use, and writes whatever is not mapped.
/// The caller holds the lock on files.
pub fn write(finished: bool) -> io::Result<()> {
    let (now, words) = (clock::now(), HEADER.get().ok_or(io::ErrorKind::OutOfMemory)?);
    sys::memory().into_iter().zip(&words[header::MEMORY..]).for_each(|(size, word)| word.set(size));
    let mut process = process::lock();
    process.calibrate();
    let store = process.store.as_ref().ok_or(io::ErrorKind::OutOfMemory)?;
    let contents = store.contents();
    let lacks_a_thread = process.trace.as_ref().is_some_and(|trace| trace.lacks_a_thread);
    if finished && lacks_a_thread {
        let text = "some threads were not traced: the trace file could not take them";
        process.report(ProblemKind::Lost, &text);
    }
    let write_windows = process.trace.as_ref().map(|trace| trace.window_writer());
    drop(process);
    // Before the exit, the next snapshot tries again.
    if let Some(Err(error)) = write_windows.map(|write| write()).filter(|_| finished) {
        trace_file::report_failure(&error);
    }

    let mapped_from = process::lock().store.as_ref().and_then(|store| store.mapped_from);
    // The folder may have been removed while the program ran.
    let is_mapped = mapped_from.is_some_and(|path| path.exists());
    let flags = &words[header::FLAGS];
    words[header::LAST_SEEN].set(now);
    flags.set(flags.get() & !if is_mapped { 0 } else { flag::MAPPED });
    flags.publish(flags.get() | if finished { flag::FINISHED } else { 0 });
    if let Some(home) = home().as_mut().filter(|_| !is_mapped) {
        process::lock().store.iter_mut().for_each(|store| store.mapped_from = None);
        home.write_whole(contents)?;
    }
    Ok(())
}

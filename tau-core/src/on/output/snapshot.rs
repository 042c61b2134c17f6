//! Brings the files on disk up to date: at exit, on request, and from time to time where they are
//! not mapped.

use std::io;

use tau_model::runfile::layout::{flag, header};

use super::files::home;
use crate::on::base::{clock, sys};
use crate::on::process::{self, HEADER, facts};
use crate::on::record::thread::Quiet;

/// Writes the first snapshot and starts the thread that writes the others, if any are needed.
pub fn start() {
    let Some(period) = home().as_ref().and_then(|home| home.snapshot_period) else { return };
    let _ = write(false);
    let writer = move || {
        std::mem::forget(Quiet::begin());
        loop {
            std::thread::sleep(period);
            let _files = process::lock_files();
            if !process::is_recording() {
                return;
            }
            let _ = write(false);
        }
    };
    // The program's signals must go to its own threads.
    let _ = sys::without_signals(|| std::thread::Builder::new().name("tau".into()).spawn(writer));
}

/// Stamps the run file with the time and the memory in use, and writes whatever is not mapped.
/// The caller holds the lock on files.
pub fn write(finished: bool) -> io::Result<()> {
    let (now, words) = (clock::now(), HEADER.get().ok_or(io::ErrorKind::OutOfMemory)?);
    facts::memory()
        .into_iter()
        .zip(&words[header::MEMORY..])
        .for_each(|(size, word)| word.set(size));
    let mut process = process::lock();
    process.calibrate();
    let store = process.store.as_ref().ok_or(io::ErrorKind::OutOfMemory)?;
    let (contents, mapped_from) = (store.contents(), store.mapped_from);
    let write_windows = process.trace.as_ref().map(|trace| trace.window_writer());
    drop(process);

    // The folder may have been removed while the program ran.
    let is_mapped = mapped_from.is_some_and(|path| path.exists());
    let flags = &words[header::FLAGS];
    words[header::LAST_SEEN].set(now);
    flags.set(flags.get() & !if is_mapped { 0 } else { flag::MAPPED });
    flags.publish(flags.get() | if finished { flag::FINISHED } else { 0 });
    let windows = write_windows.map_or(Ok(()), |write| write());
    if let Some(home) = home().as_mut().filter(|_| !is_mapped) {
        process::lock().store.iter_mut().for_each(|store| store.mapped_from = None);
        home.write_whole(|| contents.copy())?;
    }
    windows
}

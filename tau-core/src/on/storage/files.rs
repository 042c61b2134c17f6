//! Where this process's files are: creating them, and claiming a context within its node.
//!
//! A context is claimed by being the first to give a file its name, which needs no communication.
//! Everything here runs under the lock on files, and outside the process's lock. Only the first
//! [`open`] allocates: a forked child's may happen inside the allocator.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use tau_model::runfile::TRACE_FILE_KEY;
use tau_model::runfile::layout::{self, RUNS_FOLDER, flag, halves, header, pair};
use tau_system::Once;
use tau_system::host::{Identity, boot_id};

use super::process::{self, HEADER};
use super::store::{Contents, Header, Store};
use super::trace_file::TraceFile;
use crate::on::system::clock::{self, Source};
use crate::on::system::file_path::FilePath;
use crate::on::system::mpi_library;
use crate::on::system::{os, settings};

/// Where this process's files are.
pub struct RunFiles {
    /// The run's folder.
    folder: &'static Path,
    /// The run file, once a context has been claimed.
    file: Option<FilePath>,
    /// The run's folder under `TRACEDIR`, if that is another.
    trace_folder: Option<&'static Path>,
    /// How often the run file is written, if it is not mapped.
    pub snapshot_period: Option<Duration>,
}

static RUN_FILES: Mutex<Option<RunFiles>> = Mutex::new(None);

pub fn run_files() -> MutexGuard<'static, Option<RunFiles>> {
    RUN_FILES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The id of this run, which forked children keep.
pub fn run_id() -> &'static str {
    static ID: Once<String> = Once::new();
    let runs = || settings::get().folder.join(RUNS_FOLDER);
    ID.get_or_init(|| {
        tau_system::launcher::run_id(settings::text, &runs(), mpi_library().is_some())
    })
}

/// The run's folder, and its folder under `TRACEDIR` if there is a trace.
pub fn folders() -> (&'static Path, Option<&'static Path>) {
    static FOLDERS: Once<(PathBuf, Option<PathBuf>)> = Once::new();
    let (own, of_trace) = FOLDERS.get_or_init(|| {
        let settings = settings::get();
        let in_folder = |folder: &Path| folder.join(RUNS_FOLDER).join(run_id());
        (in_folder(&settings.folder), settings.trace.as_ref().map(|trace| in_folder(&trace.folder)))
    });
    (own, of_trace.as_deref())
}

/// Creates this process's files. If it cannot, it records in memory, and the exit tries again.
///
pub fn open() {
    let (folder, trace_folder) = folders();
    let mut files = run_files();
    let files = files.insert(RunFiles {
        trace_folder: trace_folder.filter(|&other| other != folder),
        folder,
        file: None,
        snapshot_period: None,
    });
    let Ok(store) = files.create_store().or_else(|_| Store::new(None)) else { return };
    fill_header(&store);
    let trace = trace_folder.map(|folder| TraceFile::create(folder, store.header));
    let draft = store.mapped_from;
    {
        let mut process = process::lock();
        process.install(store);
        process.metadata("Run ID", &run_id());
        if let Some(trace) = &trace {
            process.metadata(TRACE_FILE_KEY, &trace.path);
        }
        process.trace = trace;
    }
    if let Some(draft) = draft {
        let claimed = files.claim(draft).ok();
        process::lock().store.iter_mut().for_each(|store| store.mapped_from = claimed);
    }
}

impl RunFiles {
    fn create_store(&mut self) -> io::Result<Store> {
        let (file, draft) = draft_in(self.folder)?;
        self.snapshot_period = settings::get().snapshots.period_for(&file);
        let store = Store::new(Some((&file, draft)).filter(|_| self.snapshot_period.is_none()));
        if !store.as_ref().is_ok_and(|store| store.mapped_from.is_some()) {
            draft.remove();
        }
        store
    }

    /// Moves the file at `from` to the first free context of the header's node.
    fn claim(&mut self, from: FilePath) -> io::Result<FilePath> {
        let words = HEADER.get().ok_or(io::ErrorKind::NotFound)?;
        let node = halves(words[header::PLACE].get()).0;
        for context in 0.. {
            let path = FilePath::new(self.folder, layout::display_file_name(node, context));
            words[header::PLACE].set(pair(node, context));
            match from.rename_if_free(&path) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => continue,
                Err(error) => return Err(error).inspect_err(|_| from.remove()),
                Ok(()) => self.use_path(path),
            }
            break;
        }
        self.file.ok_or(io::ErrorKind::NotFound.into())
    }

    /// Makes `path` the run file's path. If the trace is in another folder, it also puts a link to
    /// the run file there.
    fn use_path(&mut self, path: FilePath) {
        self.beside_trace().inspect(FilePath::remove);
        self.file = Some(path);
        if let Some(link) = self.beside_trace() {
            let _ = path.link_from(&link);
        }
    }

    /// The path of the link to the run file, or of its copy, in the trace's folder.
    fn beside_trace(&self) -> Option<FilePath> {
        Some(self.file?.moved_to(self.trace_folder?))
    }

    /// Replaces the link to the run file in `TRACEDIR` with a copy, so that each folder stands alone.
    pub fn copy_beside_trace(&self, bytes: &[u8]) -> io::Result<()> {
        let Some((folder, copy)) = self.trace_folder.zip(self.beside_trace()) else {
            return Ok(());
        };
        write_draft(folder, bytes)?.replace(&copy)
    }

    /// Replaces the run file with a copy of `contents`, all at once.
    pub fn write_whole(&mut self, contents: Contents) -> io::Result<()> {
        let file = match self.file {
            Some(file) => file,
            None => self.claim(write_draft(self.folder, &contents.copy()?)?)?,
        };
        // The file is written again after a claim, because the claim changes the context in the header.
        let draft = write_draft(self.folder, &contents.copy()?)?;
        draft.replace(&file).inspect_err(|_| draft.remove())
    }
}

/// Creates a temporary file that readers ignore. Once it is complete, it is renamed to the run file.
fn draft_in(folder: &'static Path) -> io::Result<(File, FilePath)> {
    let draft =
        FilePath::new(folder, format_args!(".{:x}-{}.draft", boot_id(), std::process::id()));
    draft.remove();
    Ok((draft.create()?, draft))
}

fn write_draft(folder: &'static Path, bytes: &[u8]) -> io::Result<FilePath> {
    os::check_file_size(bytes.len() as u64)?;
    let (mut file, draft) = draft_in(folder)?;
    file.write_all(bytes).inspect_err(|_| draft.remove()).map(|()| draft)
}

fn fill_header(store: &Store) {
    let (words, settings): (&Header, _) = (store.header, settings::get());
    let (set_node, began) = {
        let process = process::lock();
        (process.node, process.began)
    };
    let (rank, ranks) = settings::launcher_rank().unwrap_or_default();
    let (now, tick) = clock::together(SystemTime::now);
    let now = now.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_nanos() as u64;
    clock::calibrate();
    let since_began = (tick.saturating_sub(began) as f64 * clock::tick_ns()) as u64;
    let bit = |is_set: bool, bit: u64| if is_set { bit } else { 0 };
    let flags = bit(store.mapped_from.is_some(), flag::MAPPED)
        | bit(clock::source() != Source::System, flag::CYCLES)
        | bit(settings.call_paths, flag::CALL_PATHS);
    let pid = std::process::id();
    for (index, value) in [
        (header::VERSION, layout::VERSION),
        (header::PLACE, pair(set_node.unwrap_or(rank), 0)),
        (header::PID_AND_RANKS, pair(pid, ranks)),
        (header::FLAGS, flags),
        (header::STARTED, now.saturating_sub(since_began)),
        (header::STARTED_TICK, began),
        (header::FOLD_DEPTH, settings.fold_depth.into()),
        (header::BOOT, boot_id()),
        (header::BORN, Identity::of(pid).map_or(0, |identity| identity.born)),
        (header::MAGIC, u64::from_le_bytes(layout::MAGIC)),
    ] {
        words[index].set(value);
    }
}

/// Renames the run file for another node.
pub fn move_to(node: u32) {
    let mut files = run_files();
    let Some((files, words)) = files.as_mut().zip(HEADER.get()) else { return };
    if halves(words[header::PLACE].get()).0 == node {
        return;
    }
    words[header::PLACE].set(pair(node, 0));
    let moved = files.file.and_then(|file| files.claim(file).ok());
    let mut process = process::lock();
    let Some(store) = &mut process.store else { return };
    store.mapped_from = store.mapped_from.and(moved);
    if store.mapped_from.is_none() {
        let contents = store.contents();
        drop(process);
        let _ = files.write_whole(contents);
    }
}

//! Where this process's files are: creating them, and claiming a context within its node.
//!
//! A context is claimed by being the first to give a file its name, which needs no communication.
//! Everything here runs under the lock on files. Only the first
//! [`open`] allocates: a forked child's may happen inside the allocator.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use tau_model::runfile::TRACE_FILE_KEY;
use tau_model::runfile::layout::{
    self, FIRST_PRELOADED_CONTEXT, RUNS_FOLDER, SHARED_CONTEXT, UNRECORDED_FILE, flag, halves,
    header, pair,
};
use tau_system::Once;
use tau_system::host::{Identity, boot_id};
use tau_system::shared_file::Member;

use super::process::{self, HEADER};
use super::store::{Contents, Header, Store};
use super::trace_file::TraceFile;
use super::{shared_file, state};
use crate::on::system::cell::Word;
use crate::on::system::clock::{self, Source};
use crate::on::system::file_path::{FilePath, PATHS_ARE_LOST};
use crate::on::system::text::with_text;
use crate::on::system::{mpi_library, os, settings};

pub const NO_MEMORY: &str = "tau: nothing is recorded: memory has run out\n";

/// The bits of the header's flags that say which of the program's calls are recorded.
pub static WATCHED: Word = Word::new(0);

/// Where this process's files are.
pub struct RunFiles {
    /// The run's folder.
    folder: &'static Path,
    /// The run file, once a context has been claimed.
    file: Option<FilePath>,
    /// The run file, if it is in the [`shared_file`].
    member: Option<Member>,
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
pub fn open() {
    let (folder, trace_folder) = folders();
    let mut files = run_files();
    let files = files.insert(RunFiles {
        trace_folder: trace_folder.filter(|&other| other != folder),
        folder,
        file: None,
        member: None,
        snapshot_period: None,
    });
    let created = files.create_store().inspect_err(|error| note_unrecorded(os::cause(error)));
    let Ok(store) = created.or_else(|_| Store::new(None)) else {
        return os::write_error(NO_MEMORY);
    };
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
        // Another thread must not grow the file while that has neither name.
        let mut process = process::lock();
        let claimed = files.claim(draft).inspect_err(|error| note_unrecorded(os::cause(error)));
        process
            .store
            .iter_mut()
            .for_each(|store| store.mapped_from = claimed.as_ref().ok().copied());
        draft.remove();
    }
}

/// Gives a forked child files of its own.
pub fn open_in_child() {
    process::lock().metadata("pid", &std::process::id());
    open();
}

/// Removes this process's files from the run, and returns false if it may not. The next snapshot puts the run file back.
pub fn withdraw() -> bool {
    let mut files = run_files();
    let Some(files) = files.as_mut() else { return false };
    if let Some(member) = &files.member {
        return shared_file::if_inherited().is_some_and(|file| member.commit(&file, "").is_ok());
    }
    let mut process = process::lock();
    let has_segments = process.trace.as_ref().is_some_and(TraceFile::has_segments);
    let Some(file) = files.file.filter(|it| it.kept().is_none() && !has_segments) else {
        return false;
    };
    files.beside_trace().inspect(FilePath::remove);
    file.remove();
    files.file = None;
    files.snapshot_period = files.snapshot_period.or(Some(shared_file::PERIOD));
    process.store.iter_mut().for_each(|store| store.mapped_from = None);
    process.trace.iter_mut().for_each(TraceFile::remove);
    true
}

/// Puts back an empty trace file after [`withdraw`]. The next snapshot fills it.
#[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "no call is redirected"))]
pub fn restore_trace() {
    process::lock().trace.as_ref().map(|trace| trace.path.create());
}

fn list_of_unrecorded() -> FilePath {
    FilePath::new(folders().0, UNRECORDED_FILE)
}

/// Tells the run's readers that this process has no run file, and why.
pub fn note_unrecorded(cause: impl Display) {
    let append = |line: &str| {
        let mut file = list_of_unrecorded().open_to_append()?;
        os::check_file_size(file.metadata()?.len() + line.len() as u64)?;
        file.write_all(line.as_bytes())
    };
    // If this fails too, the warning at the exit is all that is left.
    let _ = with_text(format_args!("{} {cause}\n", std::process::id()), append);
}

/// Keeps this process's files open, because it is about to lose the right to open them.
#[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "no call is redirected"))]
pub fn keep_open() {
    let trace = process::lock().trace.as_ref().map(|trace| trace.path);
    let run = run_files().as_ref().and_then(|files| files.file);
    [run, trace].iter().flatten().for_each(|path| path.keep(FilePath::open));
    list_of_unrecorded().keep(FilePath::open_to_append);
    shared_file::create(folders().0);
}

/// Stops using paths if the program's new root folder does not hold the run.
#[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "no call is redirected"))]
pub fn after_root_change() {
    PATHS_ARE_LOST.set(!list_of_unrecorded().exists_by_name());
}

/// Closes the files that a forked child's parent has kept open, but for those that all processes share.
pub fn close_inherited() {
    if run_files().is_some() {
        FilePath::keep_only(&[Some(list_of_unrecorded()), shared_file::path()]);
    }
}

impl RunFiles {
    fn create_store(&mut self) -> io::Result<Store> {
        let draft = draft_in(self.folder);
        if shared_file::use_if(draft.is_err()) {
            (self.member, self.snapshot_period) =
                (Some(Member::default()), Some(shared_file::PERIOD));
            return Store::new(None);
        }
        let (file, draft) = draft?;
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
        let path_of =
            |context| FilePath::new(self.folder, layout::display_file_name(node, context));
        let first = first_context();
        let mut context = first + first_free(|offset| path_of(first + offset).exists_by_name());
        let path = loop {
            words[header::PLACE].set(pair(node, context));
            match from.rename_if_free(&path_of(context)) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => context += 1,
                result => break result.map(|()| path_of(context))?,
            }
        };
        self.use_path(path);
        Ok(path)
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
    pub fn copy_beside_trace(&self, contents: Contents) -> io::Result<()> {
        match self.trace_folder.zip(self.beside_trace()) {
            Some((folder, copy)) => replace_with(contents, folder, copy),
            None => Ok(()),
        }
    }

    /// Replaces the run file with a copy of `contents`. If that fails, the old file stays.
    pub fn write_whole(&mut self, contents: Contents) -> io::Result<()> {
        if let Some(member) = &mut self.member {
            return write_member(member, contents);
        }
        let file = match self.file {
            Some(file) => file,
            None => {
                let draft = write_draft(self.folder, contents)?;
                self.claim(draft).inspect_err(|_| draft.remove())?
            }
        };
        // The file is written again after a claim, because the claim changes the context in the header.
        match file.kept() {
            // No draft can be made any more. Blocks never move, so the file stays readable meanwhile.
            Some(kept) => write_contents(kept, contents),
            None => replace_with(contents, self.folder, file),
        }
    }
}

fn first_context() -> u32 {
    if state::IS_PRELOADED.get() { FIRST_PRELOADED_CONTEXT } else { 0 }
}

/// A number that is not taken and that follows one that is. Contexts are taken in order, so this search
/// needs few steps however many processes a run has.
fn first_free(is_taken: impl Fn(u32) -> bool) -> u32 {
    let (mut low, mut high) = (0, 0);
    while high < 1 << 30 && is_taken(high) {
        (low, high) = (high + 1, 2 * high + 1);
    }
    while low < high {
        let middle = low + (high - low) / 2;
        (low, high) = if is_taken(middle) { (middle + 1, high) } else { (low, middle) };
    }
    high
}

/// Creates a temporary file that readers ignore. Once it is complete, it is renamed to the run file.
fn draft_in(folder: &'static Path) -> io::Result<(File, FilePath)> {
    // Processes in different containers may have the same id.
    let (unique, pid) = (boot_id() ^ clock::now(), std::process::id());
    let draft = FilePath::new(folder, format_args!(".{unique:x}-{pid}.draft"));
    draft.remove();
    Ok((draft.create()?, draft))
}

fn write_draft(folder: &'static Path, contents: Contents) -> io::Result<FilePath> {
    let (file, draft) = draft_in(folder)?;
    write_contents(file, contents).inspect_err(|_| draft.remove()).map(|()| draft)
}

fn replace_with(contents: Contents, folder: &'static Path, old: FilePath) -> io::Result<()> {
    let draft = write_draft(folder, contents)?;
    draft.replace(&old).inspect_err(|_| draft.remove())
}

/// Writes what is not mapped from `file`, and closes it. This needs no new memory.
fn write_contents(file: File, contents: Contents) -> io::Result<()> {
    write_from(contents.mapped_in(&file), contents, |bytes, at| os::write_at(&file, bytes, at))?;
    os::close(file)
}

fn write_member(member: &mut Member, contents: Contents) -> io::Result<()> {
    let (file, place) = (shared_file::if_inherited(), &contents.header[header::PLACE]);
    let (node, context) = (halves(place.get()).0, first_context() + SHARED_CONTEXT);
    let file = file.ok_or(io::ErrorKind::PermissionDenied)?;
    place.set(pair(node, context));
    write_from(0, contents, |bytes, at| member.write_at(&file, bytes, at))?;
    member.commit(&file, layout::display_file_name(node, context))?;
    os::close(file)
}

/// Passes the contents after the first `mapped` bytes to `write`, each piece with its offset.
fn write_from(
    mapped: usize,
    contents: Contents,
    mut write: impl FnMut(&[u8], u64) -> io::Result<()>,
) -> io::Result<()> {
    const PART: usize = 64 << 10;
    static BUFFER: Mutex<[u8; PART]> = Mutex::new([0; PART]);
    let buffer = &mut *BUFFER.lock().unwrap_or_else(PoisonError::into_inner);
    let length = contents.length();
    let mut head = contents.header.each_ref().map(|word| word.get().to_le_bytes());
    head[header::LENGTH] = (length as u64).to_le_bytes();
    let mut offset = 0;
    for part in contents.views().flat_map(|view| view.parts(PART)) {
        let (start, end) =
            (offset.max(mapped).max(size_of::<Header>()), length.min(offset + part.length()));
        if start < end {
            part.copy_to(&mut buffer[..end - offset]);
            write(&buffer[start - offset..end - offset], start as u64)?;
        }
        offset += part.length();
    }
    // The header goes last, because it promises the length.
    if mapped == 0 { write(head.as_flattened(), 0) } else { Ok(()) }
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
    process::lock().calibrate();
    let since_began = (tick.saturating_sub(began) as f64 * clock::tick_ns()) as u64;
    let bit = |is_set: bool, bit: u64| if is_set { bit } else { 0 };
    let flags = bit(store.mapped_from.is_some(), flag::MAPPED)
        | bit(clock::source() != Source::System, flag::CYCLES)
        | bit(settings.call_paths, flag::CALL_PATHS)
        | WATCHED.get();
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

/// Renames the run file for another node. A preloaded copy gets an ordinary context then.
pub fn move_to(node: u32) {
    let mut files = run_files();
    let Some((files, words)) = files.as_mut().zip(HEADER.get()) else { return };
    state::IS_PRELOADED.set(false);
    let (old, context) = halves(words[header::PLACE].get());
    if old == node && context < FIRST_PRELOADED_CONTEXT {
        return;
    }
    words[header::PLACE].set(pair(node, 0));
    // Another thread must not grow the file while it is renamed.
    let mut process = process::lock();
    let _ = files.file.map(|file| files.claim(file));
    let Some(store) = &mut process.store else { return };
    store.mapped_from = store.mapped_from.and(files.file);
    if store.mapped_from.is_none() {
        let contents = store.contents();
        drop(process);
        let _ = files.write_whole(contents);
    }
}

//! Finds runs and their files.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use tau_system::shared_file;

use super::blocks::Block;
use super::layout::{RUNS_FOLDER, file_name, flag, halves, header};
use crate::samples::file::{self as samples, Record};
use crate::text::TextFiles;

/// The folder of one run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RunFolder {
    /// The run id, which is the folder's name.
    pub id: String,
    /// The folder.
    pub path: PathBuf,
    /// When its first process began, in nanoseconds since 1970.
    pub started: u64,
}

/// The folder of the run that `path` means. That is `path` itself or the newest run in it, unless
/// another tool has since written its own profile there.
pub fn find_run(path: &Path) -> Option<PathBuf> {
    match first_file(path) {
        Some(_) => Some(path.to_owned()),
        None => list_runs(path).pop().map(|run| run.path).filter(|run| !is_superseded(run, path)),
    }
}

/// Whether another tool wrote a profile in `folder` after `run` began. Our own text profiles do not
/// count, because they are only a copy of a run.
fn is_superseded(run: &Path, folder: &Path) -> bool {
    let Ok(Some(files)) = TextFiles::in_folder(folder) else { return false };
    let began = run.metadata().and_then(|about| about.modified());
    files.run_id().is_none() && began.is_ok_and(|began| files.modified() > began)
}

/// The runs in an output folder or in its `tau-runs`, oldest first.
pub fn list_runs(path: &Path) -> Vec<RunFolder> {
    let named = path.file_name().is_some_and(|name| name == RUNS_FOLDER);
    let folder = if named { path.to_owned() } else { path.join(RUNS_FOLDER) };
    let run = |entry: fs::DirEntry| {
        let started = start_time(&first_file(&entry.path())?);
        let id = entry.file_name().to_string_lossy().into_owned();
        Some(RunFolder { id, path: entry.path(), started })
    };
    let mut runs: Vec<_> = entries(&folder).filter_map(run).collect();
    runs.sort_by(|a, b| (a.started, &a.id).cmp(&(b.started, &b.id)));
    runs
}

/// The run files in a run's folder, by node and context.
pub fn run_files(folder: &Path) -> Vec<((u32, u32), PathBuf)> {
    let mut files: Vec<_> = files_in(folder).filter_map(run_file).collect();
    files.sort_unstable();
    files
}

/// The sample files in a run's folder, by name.
pub fn sample_files(folder: &Path) -> Vec<PathBuf> {
    let is_samples = |path: &PathBuf| path.extension().is_some_and(|end| end == samples::EXTENSION);
    let mut files: Vec<_> = files_in(folder).filter(is_samples).collect();
    files.sort_unstable();
    files
}

fn entries(folder: &Path) -> impl Iterator<Item = fs::DirEntry> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}

/// The files in a run's folder, with the members of each [`shared_file`] in its place.
fn files_in(folder: &Path) -> impl Iterator<Item = PathBuf> {
    entries(folder).map(|entry| entry.path()).flat_map(|path| {
        let is_shared = path.extension().is_some_and(|end| end == shared_file::EXTENSION);
        if is_shared { shared_file::members(&path) } else { vec![path] }
    })
}

fn run_file(path: PathBuf) -> Option<((u32, u32), PathBuf)> {
    let (node, context) = shared_file::name_of(&path)?.strip_suffix(".run")?.split_once('.')?;
    Some(((node.parse().ok()?, context.parse().ok()?), path))
}

fn head_of(path: &Path) -> Option<[u8; header::WORDS * 8]> {
    let mut bytes = [0; header::WORDS * 8];
    shared_file::open(path).and_then(|mut file| file.read_exact(&mut bytes)).ok().map(|()| bytes)
}

fn first_file(folder: &Path) -> Option<PathBuf> {
    let usual = folder.join(file_name(0, 0));
    let other = || files_in(folder).find_map(run_file).map(|file| file.1);
    // A program with no timers leaves only samples.
    usual.exists().then_some(usual).or_else(other).or_else(|| sample_files(folder).pop())
}

/// Whether the first of these run files may have [sites](crate::sites).
pub fn has_sites(files: &[((u32, u32), PathBuf)]) -> bool {
    let flags = || Some(Block::header(&head_of(&files.first()?.1)?).ok()?.word(header::FLAGS));
    flags().unwrap_or(0) & (flag::HEAP | flag::IO | flag::LOCKS | flag::OPENMP) != 0
}

/// The id and the start time of the process that a run file is of.
pub fn process_in(path: &Path) -> Option<(u32, u64)> {
    let bytes = head_of(path)?;
    let block = Block::header(&bytes).ok()?;
    Some((halves(block.word(header::PID_AND_RANKS)).0, block.word(header::STARTED)))
}

/// The start time in a file's header. If that cannot be read, it is the time of the file's last
/// change, so that an unreadable run is reported and not passed over for an older one.
fn start_time(path: &Path) -> u64 {
    let mut bytes = [0; header::WORDS * 8];
    let read = shared_file::open(path).and_then(|mut file| file.read_exact(&mut bytes));
    let recorded = read.ok().and_then(|()| Block::header(&bytes).ok());
    let sampled = || match Record::read(&mut bytes.strip_prefix(&samples::MAGIC)?)? {
        Record::Start(start) => Some(start.started),
        _ => None,
    };
    recorded.map(|block| block.word(header::STARTED)).or_else(sampled).unwrap_or_else(|| {
        let changed = fs::metadata(path).and_then(|metadata| metadata.modified()).ok();
        let since = changed.and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
        since.unwrap_or_default().as_nanos() as u64
    })
}

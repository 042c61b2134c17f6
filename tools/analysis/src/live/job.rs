//! Finds a job's run files, and reads them repeatedly to see what has changed.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use tau_input::default_folder;
use tau_model::runfile::{Capture, Definitions, Ids, ProcessFile, find_run, list_runs, run_files};
use tau_model::*;
use tau_system::host::Identity;

/// A run, or one process of it.
#[derive(Clone, Debug)]
pub struct Job {
    /// The run's folder.
    pub folder: PathBuf,
    /// The one process that is meant, if not all are.
    pub pid: Option<u32>,
}

impl Job {
    /// The run that `path` names, or the newest in the default folder.
    pub fn in_folder(path: Option<&Path>) -> Result<Self> {
        let path = path.map_or_else(default_folder, Path::to_owned);
        fs::metadata(&path).map_err(Error::io(&path))?;
        let cause = "it holds no run; start the program with --profile or TAU_GROUPS=all";
        // `find_run` gives up if another tool has written newer files here, but our job may still
        // be running.
        let folder = find_run(&path).or_else(|| Some(list_runs(&path).pop()?.path));
        Ok(Self { folder: folder.ok_or_else(|| Error::new(&path, cause))?, pid: None })
    }

    /// A process that runs on this host or, if it records nothing itself, what it has started, as
    /// `cargo tau run` and `mpirun` do. A run file that is not mapped is looked for in `path`, or
    /// else in the process's own folders and the default one.
    pub fn of_process(pid: u32, path: Option<&Path>) -> Result<Self> {
        let name = format!("process {pid}");
        Identity::of(pid).ok_or_else(|| Error::new(&name, "it does not run on this host"))?;
        let job = Self::of_any(&[pid], path).or_else(|| Self::of_any(&descendants(pid), path));
        let cause = "no run file of it was found; was it started with --profile or TAU_GROUPS?";
        job.ok_or_else(|| Error::new(&name, cause))
    }

    /// The first run in which one of these processes is running. If several of them are, the whole
    /// run is meant; otherwise only that process.
    fn of_any(pids: &[u32], path: Option<&Path>) -> Option<Self> {
        let mut places: Vec<_> = match path {
            Some(path) => vec![path.to_owned()],
            None => pids.iter().filter_map(output_folder).chain([default_folder()]).collect(),
        };
        places.dedup();
        let listed = places.into_iter().flat_map(|place| {
            list_runs(&place).into_iter().rev().map(|run| run.path).chain([place])
        });
        pids.iter().flat_map(mapped_runs).chain(listed).find_map(|folder| {
            let captures = run_files(&folder).into_iter().flat_map(|(_, f)| Capture::read(&f));
            let running = captures.filter(|capture| capture.state == ProcessState::Running);
            let mut found = running.map(|capture| capture.pid()).filter(|pid| pids.contains(pid));
            let first = found.next()?;
            let has_more = pids.len() > 1 && found.next().is_some();
            Some(Self { folder, pid: (!has_more).then_some(first) })
        })
    }

    /// Whether a process of the run is one of those meant.
    fn has(&self, pid: u32) -> bool {
        self.pid.is_none_or(|wanted| wanted == pid)
    }

    fn id(&self) -> String {
        let folder = self.folder.canonicalize().unwrap_or_else(|_| self.folder.clone());
        folder.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }
}

/// The folders of the run files that a process has mapped. `/proc` may still list such a file under
/// the temporary name that it was created with.
fn mapped_runs(pid: &u32) -> Vec<PathBuf> {
    let maps = fs::read(format!("/proc/{pid}/maps")).unwrap_or_default();
    let is_ours = |line: &&str| {
        let line = line.trim_end_matches(" (deleted)");
        line.ends_with(".run") || line.ends_with(".draft")
    };
    let folder = |line: &str| Some(Path::new(&line[line.find('/')?..]).parent()?.to_owned());
    let maps = String::from_utf8_lossy(&maps);
    let mut folders: Vec<_> = maps.lines().filter(is_ours).filter_map(folder).collect();
    folders.dedup();
    folders
}

/// A process's `PROFILEDIR`, or its current folder.
fn output_folder(pid: &u32) -> Option<PathBuf> {
    let current = fs::read_link(format!("/proc/{pid}/cwd")).ok()?;
    let variables = fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
    let named = variables.split(|&byte| byte == 0).find_map(|it| it.strip_prefix(b"PROFILEDIR="));
    Some(current.join(named.and_then(|named| str::from_utf8(named).ok()).unwrap_or_default()))
}

/// The children of a process, and theirs, where the system lists its processes.
fn descendants(pid: u32) -> Vec<u32> {
    let all = fs::read_dir("/proc").into_iter().flatten().flatten();
    let all = all.filter_map(|entry| Identity::of(entry.file_name().to_str()?.parse().ok()?));
    all.filter(|process| process.lineage().any(|it| it.parent == pid)).map(|it| it.pid).collect()
}

/// Follows a job.
pub struct Watch {
    job: Job,
    /// For each run file, its contents at the last poll and the interval that ended then.
    seen: HashMap<PathBuf, Seen>,
}

struct Seen {
    capture: Capture,
    interval: Vec<u8>,
}

/// What a job did between two polls.
pub struct Interval<'a> {
    run_id: String,
    /// One for each process, in order.
    pub(crate) files: Vec<IntervalFile<'a>>,
    /// The files that could not be read.
    pub(crate) problems: Vec<Problem>,
}

pub(crate) struct IntervalFile<'a> {
    pub path: PathBuf,
    pub bytes: &'a [u8],
    pub state: ProcessState,
    /// Whether the process has recorded nothing new. `bytes` then holds its previous interval.
    pub is_old: bool,
}

impl Watch {
    /// Starts to watch `job`. Nothing is read until the first poll.
    pub fn new(job: Job) -> Self {
        Self { job, seen: HashMap::new() }
    }

    /// What happened since the previous poll, or since the job's start if this is the first.
    pub fn poll(&mut self) -> Interval<'_> {
        let (mut found, mut problems) = (Vec::new(), Vec::new());
        for (_, path) in run_files(&self.job.folder) {
            match Capture::read(&path) {
                Ok(capture) if self.job.has(capture.pid()) => {
                    found.push((capture.state, self.update(&path, capture), path));
                }
                Ok(_) => {}
                Err(error) => problems.push(Problem::new(ProblemKind::Damaged, error.to_string())),
            }
        }
        let file = |(state, is_new, path): (_, bool, PathBuf)| IntervalFile {
            bytes: &self.seen[&path].interval,
            path,
            state,
            is_old: !is_new,
        };
        Interval { run_id: self.job.id(), files: found.into_iter().map(file).collect(), problems }
    }

    /// Returns whether there is anything new.
    fn update(&mut self, path: &Path, capture: Capture) -> bool {
        let earlier = self.seen.get(path).map(|seen| &seen.capture);
        let is_new = !earlier.is_some_and(|earlier| capture.stands_still(earlier));
        if is_new {
            let interval = capture.since(earlier);
            self.seen.insert(path.to_owned(), Seen { capture, interval });
        }
        is_new
    }
}

impl Interval<'_> {
    /// The interval's profile. A process that has recorded nothing new appears with its previous
    /// interval, unless it has exited while others still run.
    pub fn profile(&self) -> Profile {
        self.profile_by(|file, ids, run| file.profiles(ids, run))
    }

    /// The same, where `read` gives the profiles of one process.
    pub fn profile_by(
        &self,
        mut read: impl FnMut(&ProcessFile, &Ids, &mut Run) -> Vec<LocationProfile>,
    ) -> Profile {
        let has_exited = |file: &&IntervalFile| file.is_old && file.state == ProcessState::Finished;
        let all_exited = self.files.iter().all(|file| has_exited(&file));
        let mut definitions = Definitions::new(&self.run_id);
        definitions.run.problems.clone_from(&self.problems);
        let mut locations = Vec::new();
        for file in self.files.iter().filter(|file| all_exited || !has_exited(file)) {
            let Ok(parsed) = ProcessFile::parse(file.bytes) else { continue };
            let ids = parsed.define(file.path.display(), &mut definitions);
            locations.extend(read(&parsed, &ids, &mut definitions.run));
            definitions.run.processes[ids.process].state = file.state;
        }
        Profile { run: definitions.run, locations }
    }
}

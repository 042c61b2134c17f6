//! Reads all the run files of one run, a process at a time.

use std::io::Read;
use std::path::{Path, PathBuf};

use super::definitions::{Definitions, Ids};
use super::folder::run_files;
use super::process::ProcessFile;
use crate::*;
use tau_system::read_ahead::{Loaded, ReadAhead};
use tau_system::shared_file;

/// A buffer up to this size is reused for the next file. A larger one is freed, so that it does not
/// take up memory while the caller works on the profiles.
const KEPT_BYTES: usize = 16 << 20;

/// Enough of a run file for its metrics, which come before its metadata.
const HEAD_BYTES: u64 = 16 << 10;

/// Opens the profile of the run in `folder`.
pub fn open_profile(folder: &Path) -> Result<RunReader> {
    RunReader::open(folder, false)
}

/// Like [`open_profile`], with times in the clock's own ticks, for exact comparisons.
pub fn open_profile_in_ticks(folder: &Path) -> Result<RunReader> {
    RunReader::open(folder, true)
}

/// The profiles of one of our runs.
pub struct RunReader {
    files: ProcessReader,
    ready: std::vec::IntoIter<LocationProfile>,
}

impl RunReader {
    fn open(folder: &Path, in_ticks: bool) -> Result<Self> {
        let mut reader =
            Self { files: ProcessReader::open(folder, in_ticks)?, ready: Default::default() };
        reader.read_process();
        reader.files.require_a_process()?;
        reader.files.read_metrics_in_advance();
        Ok(reader)
    }

    fn read_process(&mut self) -> bool {
        let profiles = self.files.visit_next(|file, ids, run| file.profiles(&ids, run));
        profiles.map(|profiles| self.ready = profiles.into_iter()).is_some()
    }
}

impl ProfileReader for RunReader {
    fn run(&self) -> &Run {
        &self.files.definitions.run
    }

    fn next_profile(&mut self) -> Option<LocationProfile> {
        while self.ready.len() == 0 && self.read_process() {}
        self.ready.next()
    }
}

/// Visits each process of a run, and returns the run's definitions.
pub fn each_process(
    folder: &Path,
    in_ticks: bool,
    mut visit: impl FnMut(&ProcessFile, Ids, &mut Run),
) -> Result<Run> {
    let mut files = ProcessReader::open(folder, in_ticks)?;
    while files.visit_next(&mut visit).is_some() {}
    files.require_a_process()?;
    Ok(files.definitions.run)
}

/// The run files of one run, for a caller that takes them one at a time.
pub struct ProcessReader {
    /// The node of each file that is yet to be read.
    nodes: std::vec::IntoIter<u32>,
    folder: PathBuf,
    files: ReadAhead,
    /// The files, other than the first, whose metrics `read_metrics_in_advance` reads in advance.
    foreseen: Vec<PathBuf>,
    definitions: Definitions,
    in_ticks: bool,
    ended: bool,
}

impl ProcessReader {
    /// Lists the run files in `folder`. With `in_ticks`, times stay in the clock's own ticks.
    pub fn open(folder: &Path, in_ticks: bool) -> Result<Self> {
        let whole = folder.canonicalize().map_err(Error::io(folder))?;
        let load =
            |path: &Path, bytes: &mut _| shared_file::open(path)?.read_to_end(bytes).map(drop);
        let files = run_files(folder);
        Ok(Self {
            nodes: Vec::from_iter(files.iter().map(|file| file.0.0)).into_iter(),
            folder: folder.to_owned(),
            foreseen: files
                .iter()
                .take(PROCESSES_WITH_METADATA)
                .skip(1)
                .map(|f| f.1.clone())
                .collect(),
            files: ReadAhead::new(files.into_iter().map(|file| file.1), load),
            definitions: Definitions::new(whole.file_name().unwrap_or_default().to_string_lossy()),
            in_ticks,
            ended: false,
        })
    }

    /// Makes it add the metrics that are worked out from [sites](crate::sites).
    pub fn add_site_metrics(&mut self) {
        self.definitions.has_site_metrics = true;
    }

    /// The definitions read so far.
    pub fn run(&self) -> &Run {
        &self.definitions.run
    }

    /// The same, to add to.
    pub fn run_mut(&mut self) -> &mut Run {
        &mut self.definitions.run
    }

    /// The node of the next file, if there is one.
    pub fn next_node(&self) -> Option<u32> {
        self.nodes.as_slice().first().copied()
    }

    /// Reads the metrics of the first few processes in advance. Commands choose their metric before
    /// they read any further, and the first process may lack it. Only a few files are read, because
    /// opening every file twice would slow down the largest jobs.
    pub fn read_metrics_in_advance(&mut self) {
        let mut head = Vec::new();
        for path in std::mem::take(&mut self.foreseen) {
            head.clear();
            // An error is reported later, when the whole file is read.
            let _ = shared_file::open(&path)
                .and_then(|file| file.take(HEAD_BYTES).read_to_end(&mut head));
            self.definitions.read_metrics_in_advance(&head);
        }
    }

    /// Finds the next process whose file can be read, adds its definitions to the run, and visits
    /// it.
    pub fn visit_next<T>(
        &mut self,
        visit: impl FnOnce(&ProcessFile, Ids, &mut Run) -> T,
    ) -> Option<T> {
        while let Some(Loaded { path, bytes, error }) = self.files.next() {
            self.nodes.next();
            match error.as_ref().map_or_else(|| ProcessFile::parse(bytes), |e| Err(e.to_string())) {
                Ok(mut file) => {
                    if self.in_ticks {
                        file.keep_ticks();
                    }
                    let mut ids = file.define(path.display(), &mut self.definitions);
                    ids.path.clone_from(path);
                    let result = visit(&file, ids, &mut self.definitions.run);
                    if bytes.len() > KEPT_BYTES {
                        *bytes = Vec::new();
                    }
                    return Some(result);
                }
                Err(cause) => {
                    let text = Error::new(&*path, cause).to_string();
                    self.definitions.run.report(Problem::new(ProblemKind::Damaged, text));
                }
            }
        }
        if !std::mem::replace(&mut self.ended, true) {
            report_absences(&mut self.definitions.run);
            super::endings::report_unrecorded(&self.folder, &mut self.definitions.run);
            self.definitions.run.script_time = super::endings::read_script_time(&self.folder);
            self.definitions.report_uneven_metrics();
        }
        None
    }

    /// Fails, saying why, if no process has been read.
    pub fn require_a_process(&self) -> Result<()> {
        let run = &self.definitions.run;
        match (run.processes.first(), run.problems.first()) {
            (Some(_), _) => Ok(()),
            (None, Some(problem)) => Err(Error::new(&self.folder, problem)),
            (None, None) => Err(Error::new(&self.folder, "it holds no run file")),
        }
    }
}

/// Reports the ranks that left no file, and those that have no final record.
fn report_absences(run: &mut Run) {
    let nodes = |wanted: &dyn Fn(ProcessState) -> bool| {
        let processes = run.processes.iter().filter(|process| wanted(process.state));
        let mut nodes: Vec<u32> = processes.map(|process| process.node).collect();
        nodes.sort_unstable();
        nodes.dedup();
        nodes
    };
    let present = nodes(&|_| true);
    let expected = 0..run.expected_nodes.unwrap_or(0).min(1 << 24);
    let missing = expected.filter(|node| present.binary_search(node).is_err()).collect();
    let absences = [
        (
            nodes(&|state| state == ProcessState::Running),
            "still running; open timers count until now",
        ),
        (
            nodes(&|state| state == ProcessState::Unfinished),
            "no final record; open timers count until the last record",
        ),
        (missing, "nothing was recorded"),
    ];
    for (nodes, what) in absences.into_iter().filter(|absence| !absence.0.is_empty()) {
        let noun = if nodes.len() == 1 { "node" } else { "nodes" };
        let text = format!("{noun} {}: {what}", ranges::list(nodes.iter().copied()));
        run.report(Problem::new(ProblemKind::Partial, text));
    }
}

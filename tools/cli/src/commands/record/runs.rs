//! `tau runs`: lists a folder's runs, and removes old ones.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use chrono::{DateTime, Local};
use serde::Serialize;
use tau_model::runfile::{self, RunFolder, TRACE_FILE_KEY};
use tau_model::{Error, Problem, ProblemKind, Process, ProcessState};
use tau_system::host;
use tau_text::{Column, Table, plural};

use crate::common::{Output, duration};

/// A process on another host cannot be asked whether it still runs. It is taken to have died once
/// it has been silent for this long.
const MAX_SILENCE: Duration = Duration::from_secs(24 * 3600);

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("old").multiple(true))]
pub struct Runs {
    /// The folder that holds tau-runs [default: $PROFILEDIR or .]
    folder: Option<PathBuf>,
    /// Take all runs but the newest N to be old
    #[arg(long, value_name = "N", group = "old")]
    keep: Option<usize>,
    /// Take runs that began this long ago to be old, such as 7d or 12h; with --keep, both must hold
    #[arg(long, value_name = "AGE", group = "old", value_parser = duration)]
    older_than: Option<u64>,
    /// Remove the old runs, which are otherwise only marked. A run that may be running is kept
    #[arg(long, requires = "old")]
    remove: bool,
    #[command(flatten)]
    output: Output,
}

#[derive(Serialize)]
struct Listing {
    folder: String,
    runs: Vec<Entry>,
}

#[derive(Serialize)]
struct Entry {
    id: String,
    path: String,
    started: u64,
    bytes: u64,
    #[serde(rename = "process_count")]
    processes: u64,
    state: State,
    traced: bool,
    command: Option<String>,
    old: bool,
    removed: bool,
    #[serde(skip)]
    may_be_running: bool,
    /// The trace's folder, if `TRACEDIR` put it elsewhere.
    #[serde(skip)]
    trace_elsewhere: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum State {
    Finished,
    Running,
    Partial,
    Damaged,
}

impl Runs {
    pub fn run(self) -> Result<ExitCode> {
        let folder = self.folder.clone().unwrap_or_else(tau_input::default_folder);
        folder.read_dir().map_err(Error::io(&folder))?;
        let found = runfile::list_runs(&folder);
        let (mut runs, mut problems) = (Vec::new(), Vec::new());
        for (index, run) in found.iter().enumerate() {
            let mut entry = Entry::of(run);
            entry.old = self.is_old(run, found.len() - 1 - index);
            if entry.old && self.remove {
                problems.extend(entry.remove(&run.path));
            }
            runs.push(entry);
        }
        let listing = Listing { folder: folder.display().to_string(), runs };
        self.output.print("runs", &listing, &problems, |out, width| listing.write_text(out, width))
    }

    fn is_old(&self, run: &RunFolder, newer_runs: usize) -> bool {
        (self.keep.is_some() || self.older_than.is_some())
            && self.keep.is_none_or(|keep| newer_runs >= keep)
            && self.older_than.is_none_or(|limit| age(run.started) > Duration::from_nanos(limit))
    }
}

/// The time since an instant in nanoseconds since 1970.
fn age(instant: u64) -> Duration {
    (SystemTime::UNIX_EPOCH + Duration::from_nanos(instant)).elapsed().unwrap_or_default()
}

/// The size of the files in a folder. A run has no subfolders.
fn size(folder: &Path) -> u64 {
    let files = folder.read_dir().into_iter().flatten().flatten();
    files.filter_map(|file| file.metadata().ok()).map(|about| about.len()).sum()
}

fn may_be_running(process: &Process) -> bool {
    let is_here = || process.host == host::name();
    match process.state {
        ProcessState::Finished => false,
        ProcessState::Running => true,
        ProcessState::Unfinished => !is_here() && age(process.last_seen) < MAX_SILENCE,
    }
}

impl Entry {
    fn of(folder: &RunFolder) -> Self {
        let mut reader = match runfile::run_files(&folder.path).is_empty() {
            // A program with no timers leaves only samples.
            true => tau_input::open(Some(&folder.path)).ok(),
            false => runfile::open_profile(&folder.path).ok().map(|it| Box::new(it) as _),
        };
        while reader.as_mut().and_then(|reader| reader.next_profile()).is_some() {}
        let run = reader.as_ref().map(|reader| reader.run());
        let processes = run.map_or(&[][..], |run| &run.processes);
        let has =
            |kind| run.is_none_or(|run| run.problems.iter().any(|problem| problem.kind == kind));
        let state = match () {
            () if processes.iter().any(|p| p.state == ProcessState::Running) => State::Running,
            () if has(ProblemKind::Damaged) => State::Damaged,
            () if has(ProblemKind::Partial) => State::Partial,
            () => State::Finished,
        };
        let metadata = |key| processes.iter().find_map(|process| process.metadata(key));
        let trace = metadata(TRACE_FILE_KEY).map(Path::new);
        let is_beside =
            |trace: &Path| trace.file_name().is_some_and(|name| folder.path.join(name).exists());
        let trace_elsewhere =
            trace.filter(|trace| !is_beside(trace) && trace.exists()).and_then(Path::parent);
        Self {
            id: folder.id.clone(),
            path: folder.path.display().to_string(),
            started: folder.started,
            bytes: size(&folder.path) + trace_elsewhere.map_or(0, size),
            processes: processes.len() as u64,
            state,
            traced: trace.is_some(),
            command: metadata("Command Line").map(str::to_owned),
            old: false,
            removed: false,
            may_be_running: processes.iter().any(may_be_running),
            trace_elsewhere: trace_elsewhere.map(Path::to_owned),
        }
    }

    /// Removes the run's own folder and nothing else: a path read from a file, such as that of a
    /// trace, may belong to the original of a copied run.
    fn remove(&mut self, folder: &Path) -> Option<Problem> {
        let note = |text| Some(Problem::new(ProblemKind::Note, text));
        if self.may_be_running {
            return note(format!("{} is kept: it may still be running", self.id));
        }
        if let Err(error) = std::fs::remove_dir_all(folder) {
            return Some(Problem::new(
                ProblemKind::Damaged,
                format!("cannot remove {}: {error}", self.path),
            ));
        }
        self.removed = true;
        let trace = self.trace_elsewhere.as_ref()?;
        self.bytes = self.bytes.saturating_sub(size(trace));
        note(format!("the trace of {} is left in {}", self.id, trace.display()))
    }

    fn cells(&self) -> [String; 8] {
        let started =
            DateTime::from_timestamp_nanos(self.started.cast_signed()).with_timezone(&Local);
        let state = match self.state {
            State::Finished => "finished",
            State::Running => "running",
            State::Partial => "partial",
            State::Damaged => "damaged",
        };
        [
            self.id.clone(),
            started.format("%Y-%m-%d %H:%M:%S").to_string(),
            tau_text::bytes(self.bytes as f64),
            tau_text::count(self.processes),
            state.to_owned(),
            if self.traced { "yes" } else { "" }.to_owned(),
            if self.removed {
                "removed"
            } else if self.old {
                "yes"
            } else {
                ""
            }
            .to_owned(),
            self.command.clone().unwrap_or_default(),
        ]
    }
}

impl Listing {
    fn write_text(&self, out: &mut dyn Write, width: Option<usize>) -> io::Result<()> {
        let folder = tau_text::safe(&self.folder);
        if self.runs.is_empty() {
            return writeln!(out, "No runs in {folder}. Record one with `tau run -- PROGRAM`.");
        }
        let mut table = Table::new([
            Column::text("run"),
            Column::text("started"),
            Column::figure("size"),
            Column::figure("processes"),
            Column::text("state"),
            Column::text("trace"),
            Column::text("old"),
            Column::name("command"),
        ]);
        self.runs.iter().for_each(|run| table.row(run.cells()));
        table.write(out, width)?;
        let total = |counts: fn(&&Entry) -> bool| {
            let sizes: Vec<_> =
                self.runs.iter().filter(counts).map(|run| run.bytes as f64).collect();
            let size = tau_text::bytes(sizes.iter().sum());
            (!sizes.is_empty()).then(|| format!("{}, {size}", plural(sizes.len() as u64, "run")))
        };
        writeln!(out)?;
        if let Some(left) = total(|run| !run.removed) {
            writeln!(out, "In {folder}: {left}.")?;
        }
        match (total(|run| run.removed), total(|run| run.old && !run.may_be_running)) {
            (Some(removed), _) => writeln!(out, "Removed {removed}."),
            (None, Some(old)) => writeln!(out, "--remove would remove {old}."),
            (None, None) => Ok(()),
        }
    }
}

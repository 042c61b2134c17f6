//! What processes cannot record themselves: the moment of their death, that they had no file, and the time of the
//! script that started them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::time::{Duration, SystemTime};

use tau_system::host::boot_id;

use super::blocks::Block;
use super::layout::{SCRIPT_TIME_FILE, UNRECORDED_FILE, flag, halves, header};
use super::{ProcessFile, list_runs, run_files};
use crate::{Problem, ProblemKind, Run, ranges};

const UNRECORDED: &str = " could not record: ";

/// At most this much of the list of processes that could not record is read.
const MAX_LIST_BYTES: u64 = 1 << 20;

/// Notes that the process `pid` of this host was killed just now, in the newest run in `folder` that has it.
/// Its open timers then count up to this moment.
pub fn note_death(folder: &Path, pid: u32) {
    // Jobs that share the folder may have begun later.
    const RUNS_SEARCHED: usize = 16;
    let (now, cycles) = (SystemTime::now(), tau_system::cycles::fenced());
    let runs = list_runs(folder).into_iter().rev().take(RUNS_SEARCHED);
    let mut files = runs.flat_map(|run| run_files(&run.path));
    // A file that cannot be changed keeps its last sign of life.
    files.any(|(_, path)| stamp_if_of(&path, pid, now, cycles).unwrap_or(false));
}

fn stamp_if_of(path: &Path, pid: u32, now: SystemTime, cycles: u64) -> io::Result<bool> {
    let mut bytes = [0; header::WORDS * 8];
    File::open(path)?.read_exact(&mut bytes)?;
    let word = |index| Block { place: 0, bytes: &bytes }.word(index);
    let is_it = word(header::FLAGS) & flag::FINISHED == 0
        && (halves(word(header::PID_AND_RANKS)).0, word(header::BOOT)) == (pid, boot_id());
    if is_it && let Ok(process) = ProcessFile::parse(&bytes) {
        let mut file = File::options().write(true).open(path)?;
        file.seek(SeekFrom::Start(header::ALIVE as u64 * 8))?;
        file.write_all(&process.tick_at(now, cycles).to_le_bytes())?;
    }
    Ok(is_it)
}

/// Notes how long the script took that has made the run in `folder`.
pub fn note_script_time(folder: &Path, took: Duration) {
    // Without the file, the run is as long as its processes.
    let _ = std::fs::write(folder.join(SCRIPT_TIME_FILE), format!("{}\n", took.as_nanos()));
}

pub(super) fn read_script_time(folder: &Path) -> Option<u64> {
    let file = File::open(folder.join(SCRIPT_TIME_FILE)).ok()?;
    io::read_to_string(file.take(64)).ok()?.trim().parse().ok()
}

/// Names the processes that could not record, apart from those that got a run file at their exit.
pub(super) fn report_unrecorded(folder: &Path, run: &mut Run) {
    let Ok(file) = File::open(folder.join(UNRECORDED_FILE)) else { return };
    let recorded: BTreeSet<u32> = run.processes.iter().map(|process| process.pid).collect();
    let mut by_cause = BTreeMap::<String, BTreeSet<u32>>::new();
    for line in BufReader::new(file.take(MAX_LIST_BYTES)).lines().map_while(Result::ok) {
        let (pid, cause) = line.split_once(' ').unwrap_or_default();
        if let Some(pid) = pid.parse().ok().filter(|pid| !recorded.contains(pid)) {
            by_cause.entry(cause.to_owned()).or_default().insert(pid);
        }
    }
    for (cause, pids) in by_cause {
        let noun = if pids.len() == 1 { "process" } else { "processes" };
        let text = format!("{noun} {}{UNRECORDED}{cause}", ranges::list(pids.iter().copied()));
        run.report(Problem::new(ProblemKind::Partial, text));
    }
}

/// The sentences that name the processes of a run that could not record.
pub fn unrecorded(run: &Run) -> impl Iterator<Item = &str> {
    let problems = run.problems.iter().filter(|problem| problem.kind == ProblemKind::Partial);
    problems.map(|problem| &*problem.text).filter(|text| text.contains(UNRECORDED))
}

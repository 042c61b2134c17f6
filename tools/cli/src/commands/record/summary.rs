//! The summary that `tau run` prints when the program has ended. It goes to standard error, since
//! standard output belongs to the program.

use std::ffi::OsStr;
use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitStatus;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Result, bail};
use tau_model::runfile::{self, RunFolder};
use tau_model::{ProcessState, Run};
use tau_system::launcher::steps::is_step_of;

use super::closing;
use super::program::Program;
use crate::commands::samples;
use crate::common::print_problems;

/// A larger job gets no summary, because its nodes would be idle while one rank read their files.
const MAX_RANKS: u32 = 256;
/// How long rank 0 waits for the other ranks to end.
const WAIT_FOR_RANKS: Duration = Duration::from_secs(3);

/// A command that has ended.
pub struct Launch<'a> {
    pub program: &'a OsStr,
    pub is_script: bool,
    pub folder: PathBuf,
    /// The run's id, unless the runtime chose it.
    pub id: Option<String>,
    /// Under an MPI launcher, the number of ranks, or 0 if it does not say.
    pub ranks: Option<u32>,
    pub began: SystemTime,
    pub status: ExitStatus,
    /// Whether samples were asked for, so that their lines follow the summary.
    pub shows_lines: bool,
}

impl Launch<'_> {
    pub fn summarize(&self) -> Result<()> {
        let took = self.began.elapsed().unwrap_or_default();
        let mut paths = self.find_runs();
        let mut err = io::stderr().lock();
        let here = std::env::current_dir().unwrap_or_default();
        for path in &paths {
            let shown = path.strip_prefix(&here).unwrap_or(path).to_string_lossy();
            writeln!(err, "tau: recorded {}", tau_text::safe(&shown))?;
        }
        let Some(path) = paths.pop() else { bail!("nothing was recorded: {}", self.reason()) };
        if self.ranks.is_some_and(|ranks| ranks > MAX_RANKS) {
            return Ok(());
        }
        let size = err.is_terminal().then(terminal_size::terminal_size).flatten();
        let width = size.map(|(width, _)| width.0.into());
        // A failed rank exits at once, so that the launcher can end the job.
        let (waits, since) = (self.ranks.is_some() && self.status.success(), Instant::now());
        let is_running = || {
            runfile::each_process(&path, false, |_, _, _| ()).is_ok_and(|run| !is_complete(&run))
        };
        while waits && since.elapsed() < WAIT_FOR_RANKS && is_running() {
            std::thread::sleep(
                since.elapsed().clamp(Duration::from_millis(2), Duration::from_millis(100)),
            );
        }
        if self.is_script && paths.is_empty() {
            runfile::note_script_time(&path, took);
        }
        let (_, problems) = closing::write_summary(&path, &mut err, width)?;
        if self.shows_lines {
            samples::summarize(&path, &mut err, width)?;
        }
        print_problems(&problems);
        Ok(())
    }

    /// The command's runs, oldest first. It has several if it started several MPI jobs.
    fn find_runs(&self) -> Vec<PathBuf> {
        let began = self.began.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        let runs = runfile::list_runs(&self.folder);
        let new = || runs.iter().filter(|run| u128::from(run.started) >= began.as_nanos());
        let is_named =
            |run: &&RunFolder| self.id.as_ref().is_some_and(|id| is_step_of(&run.id, id));
        let mut found: Vec<_> = new().filter(is_named).collect();
        if found.is_empty() {
            // The runtime chooses a job's id, and changes an id that is not a plain folder name.
            let is_plain = |id: &String| id.chars().all(|c| c.is_alphanumeric() || c == '-');
            let may_differ = !self.id.as_ref().is_some_and(is_plain);
            found.extend(runs.iter().rfind(is_named).or_else(|| new().find(|_| may_differ)));
        }
        found.into_iter().map(|run| run.path.clone()).collect()
    }

    fn reason(&self) -> String {
        let (program, folder) = (self.program.display(), self.folder.display());
        match Program::of(self.program) {
            Program::WithRuntime => format!(
                "{program} has the profiler in it, but reached no timer or could not write to {folder}"
            ),
            Program::Closed => format!("{program} has no profiler in it, and cannot load one"),
            Program::Plain if cfg!(target_os = "linux") => format!(
                "{program} ran only shells, their helpers and static programs, which need --sample; or it \
                 cleared the environment, as `env -i` and `sudo` do; or it could not write to {folder}"
            ),
            Program::Plain => format!(
                "{program} has no profiler in it, and started no program that has. Link it with \
                 `tau config --libs`, or if it is in Rust, use `cargo tau run`"
            ),
        }
    }
}

fn is_complete(run: &Run) -> bool {
    let nodes = run.processes.chunk_by(|a, b| a.node == b.node).count();
    let has_ended = run.processes.iter().all(|process| process.state == ProcessState::Finished);
    has_ended && nodes >= run.expected_nodes.unwrap_or(0) as usize
}

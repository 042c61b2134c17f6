//! `tau run`: starts any program with recording switched on.

use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::SystemTime;

use anyhow::{Context, Result};
use tau_model::runfile::layout::RUNS_FOLDER;
use tau_model::setting;

use super::injection;
use super::program::{Program, script_in};
use super::summary::Launch;
use crate::commands::native;
use crate::commands::samples::{Outside, SampleFlag};
use crate::environment::{profile_folder, variable};
use crate::launch;

#[derive(clap::Args)]
pub struct Run {
    /// The groups to record, such as io+field [default: $TAU_GROUPS, or all]
    #[arg(long, visible_alias = "groups", value_name = "GROUPS")]
    profile: Option<Option<String>>,
    /// Record a trace as well
    #[arg(long)]
    trace: bool,
    /// What to measure, as in TIME,CPU_TIME,instructions; `tau events` lists the names
    #[arg(long, value_name = "LIST")]
    metrics: Vec<String>,
    #[command(flatten)]
    sample: SampleFlag,
    /// Preload the MPI wrappers, for an MPI that is not found by itself
    #[arg(long)]
    mpi: bool,
    /// Record every allocation, and not a sample of them
    #[arg(long)]
    exact_memory: bool,
    /// The folder to record into [default: $PROFILEDIR or .]
    #[arg(short, long, value_name = "FOLDER")]
    output: Option<PathBuf>,
    /// Print no summary
    #[arg(short, long)]
    quiet: bool,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

impl Run {
    pub fn run(self) -> Result<ExitCode> {
        let folder = self.folder()?;
        let kind = Program::of(&self.command[0]);
        let script = script_in(&self.command);
        let mut program = self.program(&folder, kind, script.as_deref())?;

        // Each rank has its own `tau run`, so only the runtime can find an id that they share.
        let rank = tau_system::launcher::rank(variable);
        let mut id = variable("TAU_RUN_ID").or_else(|| rank.is_none().then(launch::run_id));
        let outside =
            self.sample_from_outside(kind, &folder, &mut id, rank.map_or(0, |(rank, _)| rank))?;
        let is_quiet = self.quiet || rank.is_some_and(|(rank, _)| rank > 0);
        program.envs(id.iter().map(|id| ("TAU_RUN_ID", id)));
        #[cfg(unix)]
        if is_quiet && outside.is_none() {
            let error = std::os::unix::process::CommandExt::exec(&mut program);
            let context = format!("cannot start {}", self.command[0].display());
            return Ok(not_started(&anyhow::Error::new(error).context(context)));
        }

        let began = SystemTime::now();
        let ended = launch::run(program, &folder);
        let notes = outside.map(|outside| outside.finish(ended.is_ok())).unwrap_or_default();
        let status = match ended {
            Ok(status) => status,
            Err(error) => return Ok(not_started(&error)),
        };
        if is_quiet {
            notes.into_iter().for_each(|note| say(&anyhow::Error::msg(note)));
            return Ok(launch::end_as(status));
        }
        let ranks = rank.map(|(_, ranks)| ranks);
        let (program, shows_lines) = (&self.command[0], self.sample.is_set());
        let is_script = script.is_some();
        let launch = Launch { program, is_script, folder, id, ranks, began, status, shows_lines };
        // We exit with the program's status, even if the summary fails.
        if let Err(error) = launch.summarize() {
            say(&error);
        }
        Ok(launch::end_as(status))
    }

    /// The command, with the environment that makes it record what was asked for.
    fn program(&self, folder: &Path, kind: Program, script: Option<&OsStr>) -> Result<Command> {
        let mut program = Command::new(&self.command[0]);
        program.args(&self.command[1..]).env("PROFILEDIR", folder).env("TAU_PROFILE", "1");
        match &self.profile {
            Some(Some(groups)) => program.env("TAU_GROUPS", groups),
            Some(None) => program.env_remove("TAU_GROUPS"),
            None => &mut program,
        };
        match script {
            Some(script) => program.env(tau_system::launcher::SCRIPT, script),
            None => program.env_remove(tau_system::launcher::SCRIPT),
        };
        program.envs(self.trace.then_some(("TAU_TRACE", "1")));
        program.envs((!self.metrics.is_empty()).then(|| ("TAU_METRICS", self.metrics.join(","))));
        program.envs(self.sample.settings());
        program.envs(self.exact_memory.then_some(("TAU_EXACT_MEMORY", "1")));
        let interposes = !self.is_sampled_from_outside(kind)
            && variable("TAU_INTERPOSE").is_none_or(|value| setting::switch(&value) != Some(false));
        program.envs(interposes.then_some(("TAU_INTERPOSE", "1")));
        if interposes {
            injection::inject(&mut program, self.command.iter().map(OsString::as_os_str));
            native::offer_mpi_wrappers(&mut program);
        }
        if self.mpi {
            native::preload(&mut program, true)?;
        } else if interposes && kind == Program::Plain && cfg!(target_os = "linux") {
            // The program may still start others that have the runtime in them.
            let preloaded = native::preload(&mut program, false);
            preloaded.unwrap_or_else(|error| {
                say(&error.context("only programs with timers are recorded"))
            });
        }
        Ok(program)
    }

    /// Whether the command is a rank of an MPI job, or starts some.
    fn is_mpi_job(&self) -> bool {
        let is_launcher = |word: &OsString| tau_system::launcher::starts_ranks(Path::new(word));
        self.mpi
            || tau_system::launcher::rank(variable).is_some()
            || self.command.iter().any(is_launcher)
    }

    fn is_sampled_from_outside(&self, kind: Program) -> bool {
        match kind {
            Program::WithRuntime => false,
            Program::Plain => self.sample.is_set() && !self.is_mpi_job() && !self.exact_memory,
            Program::Closed => self.sample.is_set() || cfg!(target_os = "linux"),
        }
    }

    /// Begins to sample the command, if that is asked for and it cannot do so itself. The run's id
    /// is then chosen here.
    fn sample_from_outside(
        &self,
        kind: Program,
        folder: &Path,
        id: &mut Option<String>,
        node: u32,
    ) -> Result<Option<Outside>> {
        if !self.is_sampled_from_outside(kind) {
            return Ok(None);
        }
        let runs = folder.join(RUNS_FOLDER);
        if id.is_none() || variable("TAU_RUN_ID").is_some() {
            *id = Some(tau_system::launcher::run_id(variable, &runs, false));
        }
        let given = |name: &str| self.sample.settings().find(|setting| setting.0 == name);
        let setting = |name: &str| given(name).map(|setting| setting.1).or_else(|| variable(name));
        match Outside::begin(setting, &runs.join(id.as_deref().unwrap_or_default()), node) {
            Err(error) if !self.sample.is_set() => Ok((say(&error), None).1),
            outside => outside.map(Some),
        }
    }

    /// The folder to record into. It is absolute, since the command may change directory. It is
    /// created now, so that a bad path is reported before the run and not after it.
    fn folder(&self) -> Result<PathBuf> {
        let folder = self.output.clone().or_else(profile_folder);
        let folder = std::path::absolute(folder.unwrap_or_else(|| ".".into()))?;
        std::fs::create_dir_all(&folder)
            .with_context(|| format!("cannot create {}", folder.display()))?;
        // Git would otherwise offer to commit the runs, and `git add` fails on the files of its own run.
        let runs = folder.join(RUNS_FOLDER);
        if folder.ancestors().any(|it| it.join(".git").exists())
            && std::fs::create_dir(&runs).is_ok()
        {
            let _ = std::fs::write(runs.join(".gitignore"), "*\n");
        }
        Ok(folder)
    }
}

fn say(error: &anyhow::Error) {
    let _ = writeln!(io::stderr(), "tau: {}", tau_text::safe(&format!("{error:#}")));
}

/// Reports a program that could not be started, with the exit status that a shell would give.
fn not_started(error: &anyhow::Error) -> ExitCode {
    say(error);
    let is_missing =
        error.downcast_ref().is_some_and(|e: &io::Error| e.kind() == io::ErrorKind::NotFound);
    ExitCode::from(if is_missing { 127 } else { 126 })
}

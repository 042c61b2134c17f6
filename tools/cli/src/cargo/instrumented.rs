//! `cargo tau run`, `build`, `test` and `bench`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use tau_analysis::report;
use tau_instrument::{Build, Built, Options, Project, Workspace};
use tau_model::runfile;

use super::arguments::{CargoArguments, Verb};
use super::{Selection, list, say};
use crate::commands::samples::{self, SampleFlag};
use crate::environment::{profile_folder, variable};
use crate::{common, launch};

/// How many functions the closing report shows.
const REPORTED: usize = 12;
/// Its width in a log, where whole generic names would make it unreadable.
const LOG_WIDTH: usize = 160;

/// The share of overhead above which the report suggests `--refine`.
const WORTH_REFINING: f64 = 0.01;

/// What every instrumented program does unless its environment says otherwise. TAU's own limits
/// for throttling, 100,000 calls and 10 µs, would let a short run drown in timers before they act,
/// and would then take the rows of functions that are well worth one. Calls that stay timed are
/// then too long for the clock's fence to matter.
const DEFAULTS: [(&str, &str); 5] = [
    ("TAU_CLOCK", "fast"),
    ("TAU_PROFILE", "1"),
    ("TAU_THROTTLE", "1"),
    ("TAU_THROTTLE_NUMCALLS", "2000"),
    ("TAU_THROTTLE_PERCALL", "1"),
];

#[derive(clap::Args)]
pub struct Flags {
    /// Time only these groups, as in `solver+io`; each crate and module is a group
    #[arg(long, value_name = "LIST")]
    groups: Option<String>,
    /// Record a trace as well
    #[arg(long)]
    trace: bool,
    /// What to measure, as in TIME,CPU_TIME,instructions; `tau events` lists the names
    #[arg(long, value_name = "LIST")]
    metrics: Vec<String>,
    #[command(flatten)]
    sample: SampleFlag,
    /// Time MPI calls and record their messages
    #[arg(long)]
    mpi: bool,
    /// Time the outermost loops of the functions that this picks, as in `Stencil::apply`
    #[arg(long, value_name = "PATTERN")]
    loops: Vec<String>,
    /// Leave out what the last run showed to cost more to time than it tells
    #[arg(long)]
    pub refine: bool,
    #[command(flatten)]
    selection: Selection,
}

impl Flags {
    /// The runtime's settings that the flags stand for.
    fn settings(&self) -> Vec<(&'static str, String)> {
        let settings = [
            ("TAU_GROUPS", self.groups.clone()),
            ("TAU_TRACE", self.trace.then(|| "1".to_owned())),
            ("TAU_METRICS", (!self.metrics.is_empty()).then(|| self.metrics.join(","))),
        ];
        let given = settings.into_iter().filter_map(|(name, value)| Some((name, value?)));
        given.chain(self.sample.settings()).collect()
    }
}

/// A Cargo command, and the shadow copy that has been built for it.
pub struct Job<'a> {
    verb: Verb,
    flags: &'a Flags,
    cargo: &'a CargoArguments,
    project: Project,
    build: Build,
    pub built: Built,
}

pub fn run(verb: Verb, flags: &Flags, cargo: &CargoArguments) -> Result<ExitCode> {
    let project = read(flags, cargo, workspace_in(".".as_ref(), cargo)?)?;
    let job = Job::build(verb, flags, cargo, project)?;
    if job.built.has_shown_its_error() {
        return Ok(launch::end_as(job.built.status));
    }
    let folder = runs_folder(&job.project.workspace)?;
    let id = launch::run_id();
    let mut command = job.command(&folder, &id);
    // Under a launcher each rank has its own `cargo tau`, and only the runtime finds a shared id.
    let rank = tau_system::launcher::rank(variable).map(|(rank, _)| rank);
    if rank.is_some() && variable("TAU_RUN_ID").is_none() {
        command.env_remove("TAU_RUN_ID");
    }
    let status = launch::run(command)?;
    if !job.built.status.success() || cargo.is_no_run() || rank.is_some_and(|rank| rank > 0) {
        // Cargo has said all that there is to say.
    } else if verb == Verb::Build {
        job.say_how_to_run();
    } else if rank.is_some() {
        say("next: `tau report` or `tau imbalance`, once every rank has ended");
    } else if let Err(error) = report(&folder, &id, flags) {
        say(&format!("{error:#}"));
    }
    Ok(launch::end_as(status))
}

/// The workspace that Cargo would use in `folder`.
pub fn workspace_in(folder: &Path, cargo: &CargoArguments) -> Result<Workspace> {
    let mut workspace = Workspace::find(folder, cargo.path("--manifest-path").as_deref())?;
    if let Some(target) = cargo.path("--target-dir") {
        workspace.output = std::path::absolute(target)?.join("tau");
    }
    Ok(workspace)
}

/// Reads the source, and decides what to time.
pub fn read(flags: &Flags, cargo: &CargoArguments, workspace: Workspace) -> Result<Project> {
    let resolving = cargo.for_resolving();
    if cargo.is_locked() {
        workspace.check_lock_file(&resolving)?;
    }
    let options = Options { loops: flags.loops.clone(), resolving, ..flags.selection.options() };
    let mut project = Project::read(workspace, &options)?;
    if flags.refine {
        let run = latest_run(&project.workspace)
            .context("--refine needs a run to learn from: run once without it")?;
        project.refine(&mut *tau_input::open(Some(&run))?);
    } else {
        project.unrefine();
    }
    Ok(project)
}

impl<'a> Job<'a> {
    pub fn build(
        verb: Verb,
        flags: &'a Flags,
        cargo: &'a CargoArguments,
        mut project: Project,
    ) -> Result<Self> {
        // For a single run the environment carries the flags, since building them in costs a rebuild.
        let mut built_in = DEFAULTS.map(|(name, value)| (name, value.to_owned())).to_vec();
        built_in.extend(flags.settings().into_iter().filter(|_| verb == Verb::Build));
        let default_run = project.workspace.default_run(cargo.package().as_deref());
        let (subcommand, arguments) = cargo.for_building(verb, default_run);
        let build =
            Build { subcommand, arguments, built_in, mpi: flags.mpi, lines: flags.sample.is_set() };
        let built = project.compile(&build, say)?;
        let job = Self { verb, flags, cargo, project, build, built };
        if job.built.status.success() {
            job.project.notes().iter().for_each(|note| say(note));
            job.say_what_is_timed();
        } else if job.built.was_refused() {
            job.say_whose_options_are_whose();
        }
        Ok(job)
    }

    /// The command that the user asked for, recording as the run `id` in `folder`.
    pub fn command(&self, folder: &Path, id: &str) -> Command {
        let mut command = self.project.cargo(self.verb.name(), &self.build);
        command.args(self.cargo.for_running()).envs(self.flags.settings());
        command.env("PROFILEDIR", folder).env("TAU_RUN_ID", id);
        command
    }

    fn say_what_is_timed(&self) {
        if self.cargo.is_quiet() {
            return;
        }
        let census = self.project.census(&self.built);
        let (functions, crates) =
            (tau_text::plural(census.timed, "function"), tau_text::plural(census.crates, "crate"));
        let output = near(&self.project.workspace.output);
        say(&format!("{functions} in {crates} timed (sources untouched; built in {output})"));
        if !census.skipped.is_empty() {
            say(&format!(
                "skipped {}; see `cargo tau list --skipped{}`",
                list::reasons(&census.skipped),
                self.flags.selection.as_arguments()
            ));
        }
    }

    fn say_whose_options_are_whose(&self) {
        /// Cargo's status for a command line that it cannot parse.
        const USAGE: i32 = 1;
        let is_standard = |name: &Path| ["dev", "release"].map(Path::new).contains(&name);
        if self.cargo.path("--profile").is_some_and(|name| !is_standard(&name)) {
            say("here --profile names one of Cargo's profiles; --groups chooses what is timed");
        } else if self.built.status.code() == Some(USAGE) {
            let ours = <Flags as clap::Args>::augment_args(clap::Command::new("tau"));
            let names: Vec<_> = ours.get_arguments().filter_map(|flag| flag.get_long()).collect();
            say(&format!(
                "besides Cargo's options there are --{}; the program's own go after `--`",
                names.join(", --")
            ));
        }
    }

    fn say_how_to_run(&self) {
        if let Some(program) = self.built.executables.first().filter(|_| !self.cargo.is_quiet()) {
            let (launcher, report) = if self.flags.mpi {
                (" under mpirun or srun", "imbalance")
            } else {
                ("", "report")
            };
            say(&format!(
                "next: run {}{launcher}; it records where it is run or in PROFILEDIR; then `tau {report}`",
                near(program)
            ));
        }
    }
}

/// A path from the current folder, if it is inside it.
fn near(path: &Path) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    path.strip_prefix(here).unwrap_or(path).display().to_string()
}

/// It is absolute, because tests run in the folders of their packages.
fn runs_folder(workspace: &Workspace) -> io::Result<PathBuf> {
    std::path::absolute(profile_folder().unwrap_or_else(|| workspace.output.clone()))
}

/// The newest run that `cargo tau`, or a program that it built, has recorded.
pub fn latest_run(workspace: &Workspace) -> Option<PathBuf> {
    let folders = profile_folder()
        .map_or_else(|| vec![workspace.output.clone(), ".".into()], |folder| vec![folder]);
    let runs = folders.iter().flat_map(|folder| runfile::list_runs(folder));
    runs.max_by_key(|run| run.started).map(|run| run.path)
}

/// The folder of the run `id`.
pub fn recorded_run(folder: &Path, id: &str) -> Result<PathBuf> {
    let run = runfile::list_runs(folder).into_iter().find(|run| run.id == id);
    Ok(run.context("nothing was recorded: no timed function ran")?.path)
}

/// Prints on standard error, since standard output is the program's.
fn report(folder: &Path, id: &str, flags: &Flags) -> Result<()> {
    let run = recorded_run(folder, id)?;
    let mut reader = tau_input::open(Some(&run))?;
    let report = report::report(
        &mut *reader,
        &report::Options { top: Some(REPORTED), ..Default::default() },
    )?;
    let mut err = io::stderr().lock();
    writeln!(err)?;
    let width = Some(terminal_size::terminal_size().map_or(LOG_WIDTH, |(width, _)| width.0.into()));
    tau_render::report::write_text(&report, &mut err, width)?;
    let with_samples = samples::summarize(&run, &mut err, width)?;
    if !flags.refine
        && report.overview.overhead.is_some_and(|overhead| overhead.share > WORTH_REFINING)
    {
        writeln!(err, "For less overhead, run the same command with --refine.")?;
    }
    let selection = flags.selection.as_arguments();
    writeln!(err, "More: tau view  |  cargo tau browse calls{selection}  |  --loops FUNCTION")?;
    let run = reader.run();
    common::print_closing_problems(run, with_samples.as_ref().unwrap_or(&run.problems));
    Ok(())
}

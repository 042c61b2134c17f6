//! `cargo tau run`, `build`, `test`, `bench` and `nextest run`.

use std::collections::BTreeSet;
use std::io::{self, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus, Stdio};

use anyhow::{Context, Result};
use cargo_metadata::Message;
use tau_instrument::FunctionCounts;
use tau_model::runfile;

use super::arguments::{CargoArguments, Verb};
use super::flags::Flags;
use super::job::{Job, workspace_in};
use super::runs::{recorded_run, runs_folder};
use super::{list, say};
use crate::commands::record::closing;
use crate::commands::samples;
use crate::environment::variable;
use crate::{common, launch};

/// The summary's width when there is no terminal. Without a limit, long generic names would make it
/// unreadable.
const LOG_WIDTH: usize = 160;

/// The share of overhead above which the summary suggests `--refine`. Samples alone cost about 1%.
const WORTH_REFINING: f64 = 0.03;

pub fn run(verb: Verb, flags: &Flags, cargo: &CargoArguments) -> Result<ExitCode> {
    #[cfg(target_os = "linux")]
    if verb != Verb::Build {
        tau_perf::collect::warm_up();
    }
    let job = Job::new(verb, flags, cargo, || workspace_in(".".as_ref(), cargo))?;
    let (folder, id) = (runs_folder(&job.workspace)?, launch::run_id());
    let mut command = job.command(&folder, &id)?;
    // Under an MPI launcher, each rank runs its own `cargo tau`, and each would make up a different
    // id. Leave it to the runtime, which finds an id that all ranks share.
    let rank = tau_system::launcher::rank(variable).map(|(rank, _)| rank);
    if rank.is_some() && variable("TAU_RUN_ID").is_none() {
        command.env_remove("TAU_RUN_ID");
    }
    let (status, mut built) = match verb == Verb::Build && !cargo.has(&["--message-format"]) {
        true => build(command)?,
        false => (launch::run(command, &folder)?, Built::default()),
    };
    if job.needs_retry() {
        drop(job);
        return run(verb, flags, cargo);
    }
    let run = recorded_run(&folder, &id);
    if !status.success() && run.is_err() {
        say_whose_options_are_whose(cargo, status);
    } else if rank.is_none_or(|rank| rank == 0) {
        built.files.extend(run.iter().flat_map(|run| programs_of(run)));
        say_what_is_timed(&job, &built.files);
        if verb == Verb::Build {
            built.first_program.inspect(|program| say_how_to_run(&job, program));
        } else if cargo.has(&["--no-run"]) {
            // Nothing ran, and Cargo has already printed the programs' paths.
        } else if rank.is_some() {
            say("next: `tau summary`, once every rank has ended");
        } else if let Err(error) = run.and_then(|run| report(&run, flags)) {
            say(&format!("{error:#}"));
        }
    }
    drop(job);
    Ok(launch::end_as(status))
}

/// What a command built for the user.
#[derive(Default)]
struct Built {
    /// The programs and libraries.
    files: BTreeSet<PathBuf>,
    first_program: Option<PathBuf>,
}

/// Runs `cargo build`.
fn build(mut cargo: Command) -> Result<(ExitStatus, Built)> {
    cargo.arg("--message-format=json-render-diagnostics").stdout(Stdio::piped());
    let mut child = cargo.spawn().context("cannot start cargo")?;
    let mut built = Built::default();
    for message in Message::parse_stream(BufReader::new(child.stdout.take().expect("it was piped")))
    {
        match message {
            Ok(Message::CompilerArtifact(artifact)) if !artifact.target.is_custom_build() => {
                // Cargo leaves what the user did not ask for in `deps`.
                let is_asked_for =
                    |file: &Path| !file.parent().is_some_and(|it| it.ends_with("deps"));
                let files = artifact.filenames.into_iter().map(PathBuf::from);
                let program = artifact.executable.map(PathBuf::from);
                built.files.extend(files.filter(|file| is_asked_for(file)).chain(program.clone()));
                built.first_program = built.first_program.or(program);
            }
            Ok(Message::TextLine(line)) => _ = writeln!(io::stdout(), "{line}"),
            _ => {}
        }
    }
    Ok((child.wait()?, built))
}

/// The programs that took part in a run.
fn programs_of(run: &Path) -> Vec<PathBuf> {
    let processes = runfile::each_process(run, false, |_, _, _| {}).map(|run| run.processes);
    let programs = processes.iter().flatten().filter_map(|it| it.metadata("Executable"));
    programs.map(PathBuf::from).collect()
}

fn say_what_is_timed(job: &Job, programs: &BTreeSet<PathBuf>) {
    let Some(build) = &job.build else { return };
    let counts = FunctionCounts::of(programs);
    build.notes(counts.as_ref()).iter().for_each(|note| say(note));
    let Some(counts) = counts.filter(|_| !job.cargo.is_quiet()) else { return };
    let functions = tau_text::plural(counts.timed, "function");
    let (crates, output) =
        (tau_text::plural(counts.crates, "crate"), from_here(&job.workspace.output));
    say(&format!("{functions} in {crates} timed (sources untouched; built in {output})"));
    if !counts.skipped.is_empty() {
        let (reasons, selection) =
            (list::reasons(&counts.skipped), job.flags.selection.as_arguments());
        say(&format!("skipped {reasons}; see `cargo tau list --skipped{selection}`"));
    }
}

/// Prints a hint about options, in case Cargo failed on one that the user meant for `cargo tau`.
fn say_whose_options_are_whose(cargo: &CargoArguments, status: ExitStatus) {
    /// Cargo's status for a command line that it cannot parse.
    const USAGE: i32 = 1;
    let is_standard = |name: &Path| ["dev", "release"].map(Path::new).contains(&name);
    if cargo.path("--profile").is_some_and(|name| !is_standard(&name)) {
        say("here --profile names one of Cargo's profiles; --groups chooses what is timed");
    } else if status.code() == Some(USAGE) {
        let ours = <Flags as clap::Args>::augment_args(clap::Command::new("tau"));
        let names: Vec<_> = ours.get_arguments().filter_map(|flag| flag.get_long()).collect();
        say(&format!(
            "besides Cargo's options there are --{}; the program's own go after `--`",
            names.join(", --")
        ));
    }
}

fn say_how_to_run(job: &Job, program: &Path) {
    if job.cargo.is_quiet() {
        return;
    }
    let program = from_here(program);
    let records = "it records where it is run or in PROFILEDIR";
    say(&match (&job.build, job.flags.mpi) {
        (None, _) => format!("next: `tau run --sample -- {program}`"),
        (_, true) => {
            format!("next: run {program} under mpirun or srun; {records}; then `tau summary`")
        }
        (_, false) => format!("next: run {program}; {records}; then `tau summary`"),
    });
}

/// Shows a path relative to the current folder, if it is inside that folder.
fn from_here(path: &Path) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    path.strip_prefix(here).unwrap_or(path).display().to_string()
}

/// Prints the summary. It goes to standard error, since standard output is the program's.
fn report(run: &Path, flags: &Flags) -> Result<()> {
    let mut err = io::stderr().lock();
    let width = Some(terminal_size::terminal_size().map_or(LOG_WIDTH, |(width, _)| width.0.into()));
    writeln!(err)?;
    let (verdict, problems) = closing::write_summary(run, &mut err, width)?;
    if flags.sample.is_set() {
        samples::summarize(run, &mut err, width)?;
    }
    let has_remedy = verdict.notes.iter().any(|note| note.starts_with("Overhead"));
    if !flags.refine
        && !has_remedy
        && verdict.overhead.is_some_and(|overhead| overhead.distortion > WORTH_REFINING)
    {
        writeln!(err, "For less overhead, run the same command with --refine.")?;
    }
    common::print_problems(&problems);
    Ok(())
}

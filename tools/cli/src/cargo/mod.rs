//! `cargo tau`: the commands that need a Cargo project.

mod arguments;
mod browse;
mod compare;
mod flags;
mod instrumented;
mod job;
mod list;
mod revision;
mod runs;
mod sampler;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use tau_instrument::{Options, Project, Workspace, wrapper};

use self::arguments::{CargoArguments, Verb};
use self::flags::Flags;

/// Profiles a Cargo workspace without editing it.
#[derive(Parser)]
#[command(name = "cargo-tau", bin_name = "cargo tau", version)]
#[command(after_help = "Example:\n  cargo tau run --release -p sim -- case.toml")]
enum Command {
    /// Run a program with its functions timed, and report where the time went
    #[command(override_usage = "cargo tau run [OPTIONS] [CARGO OPTIONS] [-- ARGUMENTS]")]
    #[command(after_help = "Example:\n  cargo tau run --release --groups solver -- case.toml")]
    Run(Flags),
    /// Build programs that record whenever they are run
    #[command(override_usage = "cargo tau build [OPTIONS] [CARGO OPTIONS]")]
    #[command(after_help = "Example:\n  cargo tau build --release --mpi")]
    Build(Flags),
    /// Run the tests as one recorded run
    #[command(override_usage = "cargo tau test [OPTIONS] [CARGO OPTIONS] [-- ARGUMENTS]")]
    #[command(after_help = "Example:\n  cargo tau test -p parser --lib")]
    Test(Flags),
    /// Run the benchmarks as one recorded run
    #[command(override_usage = "cargo tau bench [OPTIONS] [CARGO OPTIONS] [-- ARGUMENTS]")]
    #[command(after_help = "Example:\n  cargo tau bench --bench search --also memchr")]
    Bench(Flags),
    /// Run the tests with cargo-nextest, as one recorded run
    #[command(subcommand, after_help = "Example:\n  cargo tau nextest run -p parser")]
    Nextest(Nextest),
    /// Build two commits, run them in turns, and report what changed
    Compare(compare::Compare),
    /// Show each function as timed or skipped, with the reason
    List(list::List),
    /// Browse the source: calls, types, files or generics
    Browse(browse::Browse),
}

#[derive(clap::Subcommand)]
enum Nextest {
    /// Run the tests, as one recorded run
    #[command(override_usage = "cargo tau nextest run [OPTIONS] [NEXTEST OPTIONS] [-- ARGUMENTS]")]
    #[command(after_help = "Example:\n  cargo tau nextest run -p parser")]
    Run(Flags),
}

/// The command line as it is defined.
pub fn definition() -> clap::Command {
    <Command as clap::CommandFactory>::command()
}

/// Our part of the arguments that follow `cargo tau`.
#[cfg(test)]
pub fn own_arguments(arguments: &[OsString]) -> Vec<OsString> {
    arguments::split(arguments).0
}

/// `arguments` start with `tau` when Cargo calls this program as its subcommand. Cargo also calls it
/// around the compiler and around programs that are sampled.
pub fn run(program: &Path, arguments: Vec<OsString>) -> Result<ExitCode> {
    if program.ends_with(wrapper::NAME) {
        return wrapper::run(arguments).map(crate::launch::end_as);
    }
    if let Some(command) = arguments.strip_prefix(&[sampler::ARGUMENT.into()]) {
        return sampler::run(command);
    }
    let arguments = arguments.strip_prefix(&["tau".into()]).unwrap_or(&arguments);
    let (command, cargo) = parse(arguments);
    match command {
        Command::Run(flags) => instrumented::run(Verb::Run, &flags, &cargo),
        Command::Build(flags) => instrumented::run(Verb::Build, &flags, &cargo),
        Command::Test(flags) => instrumented::run(Verb::Test, &flags, &cargo),
        Command::Bench(flags) => instrumented::run(Verb::Bench, &flags, &cargo),
        Command::Nextest(Nextest::Run(flags)) => instrumented::run(Verb::Nextest, &flags, &cargo),
        Command::Compare(compare) => compare.run(),
        Command::List(list) => list.run(),
        Command::Browse(browse) => browse.run(),
    }
}

/// Parses a subcommand with our arguments, and sets Cargo's aside.
fn parse(arguments: &[OsString]) -> (Command, CargoArguments) {
    let (ours, cargo) = arguments::split(arguments);
    let command = Command::try_parse_from([OsString::from("cargo-tau")].into_iter().chain(ours));
    (command.unwrap_or_else(|error| crate::refuse(error, &crate::definition())), cargo)
}

/// Which code is instrumented, beyond what `tau.toml` says.
#[derive(clap::Args)]
struct Selection {
    /// Instrument this dependency too, given as NAME or NAME@VERSION
    #[arg(long, value_name = "CRATE", value_delimiter = ',')]
    also: Vec<String>,
    /// Follow one of TAU's selection files
    #[arg(long, value_name = "FILE")]
    select: Option<PathBuf>,
}

impl Selection {
    /// These options as text for a suggested command, each with a space before it.
    fn as_arguments(&self) -> String {
        let also = (!self.also.is_empty()).then(|| format!(" --also {}", self.also.join(",")));
        let select = self.select.as_ref().map(|file| format!(" --select {file:?}"));
        also.into_iter().chain(select).collect()
    }

    fn options(&self) -> Options {
        Options { also: self.also.clone(), select_file: self.select.clone(), ..Options::default() }
    }
}

/// The project that a command only reads.
#[derive(clap::Args)]
struct ProjectArgs {
    #[command(flatten)]
    selection: Selection,
    /// The path of Cargo.toml
    #[arg(long, value_name = "PATH")]
    manifest_path: Option<PathBuf>,
}

impl ProjectArgs {
    fn read(&self) -> Result<Project> {
        let workspace = Workspace::find(".".as_ref(), self.manifest_path.as_deref(), &[])?;
        let project = Project::read(workspace, &self.selection.options())?;
        project.notes().iter().for_each(|note| say(note));
        Ok(project)
    }
}

/// Tells the user something on standard error, which is never part of the program's own output.
fn say(text: &str) {
    use std::io::Write;
    let _ = writeln!(std::io::stderr(), "tau: {}", tau_text::safe(text));
}

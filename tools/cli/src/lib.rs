//! The `tau` and `cargo-tau` commands of TAU for Rust. This crate promises no Rust API.

mod cargo;
mod commands;
pub mod common;
mod environment;
mod launch;

use std::io::Write;
use std::process::ExitCode;

use clap::Parser;
use clap::error::ContextKind;

/// Records, reports on and converts the runs of TAU for Rust.
#[derive(Parser)]
#[command(name = "tau", version)]
#[command(after_help = "Examples:
  tau run --profile io+field -- ./app    # a program that has the profiler in it
  cargo tau run --release                # any Cargo workspace, with no edits
  tau report")]
struct Tau {
    #[command(subcommand)]
    command: commands::Command,
}

fn definition() -> clap::Command {
    <Tau as clap::CommandFactory>::command()
}

/// The entry point of `tau`.
pub fn tau_main() -> ExitCode {
    #[cfg(target_os = "linux")]
    if let Some(error) = tau_compile::run_step(std::env::args_os()) {
        return exit_status(Err(error));
    }
    let tau = Tau::try_parse().unwrap_or_else(|error| refuse(error, &cargo::definition()));
    exit_status(tau.command.run())
}

/// The entry point of `cargo tau`.
pub fn cargo_tau_main() -> ExitCode {
    let mut arguments = std::env::args_os();
    let program = arguments.next().unwrap_or_default();
    exit_status(cargo::run(program.as_ref(), arguments.collect()))
}

/// Exits with clap's error, or with a hint if the subcommand belongs to the `other` program.
fn refuse(error: clap::Error, other: &clap::Command) -> ! {
    let word = error.get(ContextKind::InvalidSubcommand).map(ToString::to_string);
    let Some(word) = word.filter(|word| other.find_subcommand(word).is_some()) else {
        error.exit()
    };
    let program = other.get_bin_name().unwrap_or(other.get_name());
    eprintln!("tau: that command is `{program} {word}`");
    std::process::exit(2)
}

/// Reports an error with status 2. A closed pipe is no error: `tau report | head` ends quietly.
fn exit_status(result: anyhow::Result<ExitCode>) -> ExitCode {
    result.unwrap_or_else(|error| {
        let mut causes = error.chain().filter_map(|cause| cause.downcast_ref::<std::io::Error>());
        if causes.any(|cause| cause.kind() == std::io::ErrorKind::BrokenPipe) {
            return ExitCode::SUCCESS;
        }
        // The message may hold names from the run. If it cannot be written, the status still tells.
        let _ = writeln!(tau_text::Escaping::new(std::io::stderr()), "tau: {error:#}");
        ExitCode::from(2)
    })
}

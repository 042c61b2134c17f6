//! The `tau` and `cargo-tau` commands of TAU for Rust. This crate promises no Rust API.

mod cargo;
mod commands;
pub mod common;
mod launch;

use std::process::ExitCode;

use clap::Parser;

/// Records, reports on and converts the runs of TAU for Rust.
#[derive(Parser)]
#[command(name = "tau", version, after_help = "Example:\n  tau run --profile io+field -- ./app")]
struct Tau {
    #[command(subcommand)]
    command: commands::Command,
}

fn definition() -> clap::Command {
    <Tau as clap::CommandFactory>::command()
}

/// The whole of the `tau` command.
pub fn tau_main() -> ExitCode {
    exit_status(Tau::parse().command.run())
}

/// The whole of the `cargo tau` command.
pub fn cargo_tau_main() -> ExitCode {
    exit_status(cargo::run(std::env::args_os().skip(1).collect()))
}

/// Reports an error with status 2. A closed pipe is no error: `tau report | head` ends quietly.
fn exit_status(result: anyhow::Result<ExitCode>) -> ExitCode {
    result.unwrap_or_else(|error| {
        let mut causes = error.chain().filter_map(|cause| cause.downcast_ref::<std::io::Error>());
        if causes.any(|cause| cause.kind() == std::io::ErrorKind::BrokenPipe) {
            return ExitCode::SUCCESS;
        }
        eprintln!("tau: {error:#}");
        ExitCode::from(2)
    })
}

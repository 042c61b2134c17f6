//! The commands that record and manage runs.

pub mod closing;
pub mod injection;
mod program;
mod run;
mod runs;
mod summary;

use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run a program with recording switched on, and print a short summary
    #[command(after_help = "Examples:\n  tau run --profile io+field -- ./app case.toml\n  \
                            mpirun -np 4 tau run --trace -o results -- ./app")]
    Run(run::Run),
    /// List a folder's runs with their sizes, or remove old ones
    #[command(after_help = "Examples:\n  tau runs\n  tau runs --keep 5 --remove")]
    Runs(runs::Runs),
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Run(command) => command.run(),
            Self::Runs(command) => command.run(),
        }
    }
}

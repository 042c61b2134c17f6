//! The commands for hardware counters and samples.

mod events;

use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the metrics and events, and say which can be recorded here
    #[command(after_help = "Examples:
  tau events
  tau events cache
  tau events cycles,page-faults,syscalls:sys_enter_read")]
    Events(events::Events),
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Events(events) => events.run(),
        }
    }
}

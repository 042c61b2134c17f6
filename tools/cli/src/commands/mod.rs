//! The subcommands of `tau`, in families. Each parses arguments and prints; libraries do the work.

mod compile;
mod convert;
mod counters;
mod help;
mod live;
mod native;
pub mod record;
pub mod reports;
pub mod samples;
mod timeline;
mod view;

use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Command {
    #[command(flatten)]
    Record(record::Command),
    #[command(flatten)]
    Reports(Box<reports::Command>),
    /// Show the lines that samples found running under each timer
    Samples(samples::Args),
    #[command(flatten)]
    Timeline(timeline::Command),
    #[command(flatten)]
    Live(live::Command),
    #[command(flatten)]
    View(view::Command),
    #[command(flatten)]
    Convert(convert::Command),
    #[command(flatten)]
    Counters(counters::Command),
    #[command(flatten)]
    Compile(compile::Command),
    #[command(flatten)]
    Native(native::Command),
    #[command(flatten)]
    Help(help::Command),
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Record(command) => command.run(),
            Self::Reports(command) => command.run(),
            Self::Samples(args) => args.run(),
            Self::Timeline(command) => command.run(),
            Self::Live(command) => command.run(),
            Self::View(command) => command.run(),
            Self::Convert(command) => command.run(),
            Self::Counters(command) => command.run(),
            Self::Compile(command) => command.run(),
            Self::Native(command) => command.run(),
            Self::Help(command) => command.run(),
        }
    }
}

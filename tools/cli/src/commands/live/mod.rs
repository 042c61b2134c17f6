//! The commands that look into running, hung and killed jobs.

mod screen;
mod snapshot;
mod stacks;
mod top;

use std::process::ExitCode;
use std::time::Duration;

use tau_analysis::live::Job;

use crate::common::RunArg;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Watch a running job: its hottest timers now, and each thread's stack
    Top(top::Args),
    /// Show where every thread of a running, hung or killed job is
    Stacks(stacks::Args),
    /// Save the profile of an interval of a running job
    Snapshot(snapshot::Args),
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Top(args) => args.run(),
            Self::Stacks(args) => args.run(),
            Self::Snapshot(args) => args.run(),
        }
    }
}

/// The job to look into.
#[derive(clap::Args)]
struct JobArg {
    #[command(flatten)]
    run: RunArg,
    /// Only this process, or what it has started, wherever its run is
    #[arg(long)]
    pid: Option<u32>,
}

impl JobArg {
    fn find(&self) -> tau_model::Result<Job> {
        let path = self.run.path();
        self.pid.map_or_else(|| Job::in_folder(path), |pid| Job::of_process(pid, path))
    }
}

/// Parses `30s`, `500ms`, `5min` or `1h`.
fn duration(text: &str) -> Result<Duration, &'static str> {
    let sensible = Duration::from_millis(1)..=Duration::from_secs(366 * 24 * 3600);
    let duration = crate::common::duration(text).ok().map(Duration::from_nanos);
    let duration = duration.filter(|time| sensible.contains(time));
    duration.ok_or("give a time from 1ms to a year, such as 30s, 500ms or 5min")
}

//! `tau snapshot`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use super::{JobArg, duration};
use crate::common::print_problems;

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  tau snapshot --pid 4242 --for 30s -o slow.tau\n  tau async slow.tau"
)]
pub struct Args {
    #[command(flatten)]
    job: JobArg,
    /// How long the interval is, as in 30s or 5min
    #[arg(long = "for", value_name = "TIME", value_parser = duration)]
    length: Duration,
    /// The folder to make, which other commands then take as a run
    #[arg(short, long, value_name = "FOLDER", default_value = "snapshot.tau")]
    output: PathBuf,
}

impl Args {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let job = self.job.find()?;
        let problems =
            tau_analysis::live::snapshot(&job, &self.output, || std::thread::sleep(self.length))?;
        let (run, saved) = (job.folder.display(), self.output.display());
        let mut out = io::stdout().lock();
        tau_text::line(&mut out, &format!("Saved an interval of {run}. Next: tau report {saved}"))?;
        out.flush()?;
        Ok(print_problems(&problems))
    }
}

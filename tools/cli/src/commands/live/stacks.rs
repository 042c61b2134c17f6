//! `tau stacks`.

use std::process::ExitCode;

use super::JobArg;
use crate::common::Output;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  tau stacks tau-runs/job-88123")]
pub struct Args {
    #[command(flatten)]
    job: JobArg,
    #[command(flatten)]
    output: Output,
}

impl Args {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let job = self.job.find()?;
        let mut reader = tau_input::open_sites(&job.folder)?;
        let stacks = tau_analysis::live::stacks::stacks(&mut *reader, job.pid);
        let problems = &reader.run().problems;
        self.output.print_headed("stacks", &stacks, problems, |out, width| {
            tau_render::stacks::write_text(&stacks, out, width)
        })
    }
}

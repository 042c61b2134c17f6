//! `tau async`.

use std::process::ExitCode;

use tau_report::Scope;
use tau_report::futures::futures;
use tau_report::show::Ranges;

use crate::common::{Limit, Output, RunArg};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  tau async tau-runs/service")]
pub struct Args {
    #[command(flatten)]
    run: RunArg,
    /// Only these ranks, as in 0-3,8
    #[arg(long, visible_alias = "ranks", value_name = "RANGES")]
    nodes: Option<Ranges>,
    #[command(flatten)]
    limit: Limit,
    #[command(flatten)]
    output: Output,
}

impl Args {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let scope = Scope { nodes: self.nodes, ..Scope::default() };
        let top = self.limit.top(self.output.json);
        let (answer, problems) = super::read(self.run.path(), |run| futures(run, &scope, top))?;
        self.output
            .print_headed("async", &answer, &problems, |out, width| answer.write_text(out, width))
    }
}

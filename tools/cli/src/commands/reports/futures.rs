//! `tau async`.

use std::process::ExitCode;

use tau_analysis::Scope;
use tau_analysis::futures::futures;

use crate::common::{Limit, NodesArg, Output, RunArg};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  tau async tau-runs/service")]
pub struct Args {
    #[command(flatten)]
    run: RunArg,
    #[command(flatten)]
    ranks: NodesArg,
    #[command(flatten)]
    limit: Limit,
    #[command(flatten)]
    output: Output,
}

impl Args {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let scope = Scope { nodes: self.ranks.nodes, ..Scope::default() };
        let top = self.limit.top(self.output.json);
        let (answer, problems) = super::read(self.run.path(), |run| futures(run, &scope, top))?;
        self.output.print_headed("async", &answer, &problems, |out, width| {
            tau_render::futures::write_text(&answer, out, width)
        })
    }
}

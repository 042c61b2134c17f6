//! `tau summary`.

use std::process::ExitCode;

use tau_analysis::verdict::{Traced, verdict};

use super::args::MetricArg;
use crate::common::{Output, RunArg};

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tau summary\n  tau summary --markdown > summary.md")]
pub struct Args {
    #[command(flatten)]
    run: RunArg,
    /// Print Markdown to pass on, which holds none of the program's arguments
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    metric: MetricArg,
}

impl Args {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let traced = || Traced::at(&tau_input::or_default(self.run.path()));
        let (verdict, problems) =
            super::read(self.run.path(), |reader| verdict(reader, self.metric.metric, traced))?;
        let run = self.run.path().map(|path| path.to_string_lossy());
        self.output.print_headed("summary", &verdict, &problems, |out, width| match self.markdown {
            true => tau_render::verdict::write_markdown(&verdict, out),
            false => tau_render::verdict::write_text(&verdict, run.as_deref(), out, width),
        })
    }
}

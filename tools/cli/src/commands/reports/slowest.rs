//! `tau slowest`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use tau_analysis::Scope;
use tau_analysis::slowest::{Options, Sort, slowest};
use tau_text::Ranges;

use super::args::one_of;
use crate::common::{Limit, NodesArg, Output, RunArg, SCOPE};

const SORTS: [(&str, Sort); 6] = [
    ("excess", Sort::Excess),
    ("calls", Sort::Calls),
    ("p50", Sort::P50),
    ("p90", Sort::P90),
    ("p99", Sort::P99),
    ("max", Sort::Max),
];

#[derive(clap::Args)]
#[command(after_help = "Examples:
  tau slowest
  tau slowest get_order tau-runs/service
  tau slowest --sort p99 --threads 1-4")]
pub struct Args {
    /// Only this function, with all its slowest calls; * stands for any text
    #[arg(value_name = "FUNCTION")]
    function: Option<PathBuf>,
    #[command(flatten)]
    run: RunArg,
    /// Rank by this; excess is how much longer the longest call took than the median
    #[arg(long, value_name = "COLUMN", default_value = "excess", value_parser = one_of(&SORTS))]
    sort: Sort,
    #[command(flatten)]
    limit: Limit,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    ranks: NodesArg,
    /// Only these threads of each process
    #[arg(long, value_name = "RANGES", help_heading = SCOPE)]
    threads: Option<Ranges>,
    /// Report on logical tracks in place of threads
    #[arg(long, help_heading = SCOPE)]
    tracks: bool,
}

impl Args {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        // Other commands take the run first, so a first word that is a path means the run here too.
        let is_run = |word: &Path| word.exists();
        let (function, run) = match (self.function.as_deref(), self.run.path()) {
            (Some(first), second) if is_run(first) && !second.is_some_and(is_run) => {
                (second, Some(first))
            }
            words => words,
        };
        let Self { threads, tracks, sort, .. } = self;
        let options = Options {
            scope: Scope { nodes: self.ranks.nodes, threads, tracks, ..Scope::default() },
            function: function.map(|name| name.to_string_lossy().as_ref().into()),
            sort,
            top: self.limit.top(self.output.json),
        };
        let (answer, problems) = super::read(run, |run| slowest(run, &options))?;
        self.output.print_headed("slowest", &answer, &problems, |out, width| {
            tau_render::slowest::write_text(&answer, out, width)
        })
    }
}

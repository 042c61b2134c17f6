//! `tau imbalance`, `tau scaling` and `tau matrix`.

use std::path::PathBuf;
use std::process::ExitCode;

use tau_analysis::imbalance::{self, Workers};
use tau_analysis::matrix;
use tau_analysis::{Pattern, Scope, scaling};
use tau_render::matrix::Quantity;
use tau_text::Ranges;

use super::args::{MetricArg, Ranking, WaitingArg, one_of};
use crate::common::{Output, RunArg};

const WORKERS: [(&str, Workers); 2] = [("ranks", Workers::Ranks), ("threads", Workers::Threads)];

#[derive(clap::Args)]
#[command(after_help = "Examples:
  tau imbalance
  tau imbalance --across threads --nodes 0 --waiting Queue::pop")]
pub struct Imbalance {
    #[command(flatten)]
    run: RunArg,
    /// What to compare [default: ranks, if there are several]
    #[arg(long, value_name = "WHAT", value_parser = one_of(&WORKERS))]
    across: Option<Workers>,
    #[command(flatten)]
    ranking: Ranking,
    #[command(flatten)]
    metric: MetricArg,
    #[command(flatten)]
    waiting: WaitingArg,
}

impl Imbalance {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let Self { run, across, ranking, metric, waiting } = self;
        let scope = Scope { metric: metric.metric, waiting: waiting.waiting, ..ranking.scope() };
        let options = imbalance::Options { scope, across, top: ranking.top() };
        let notes = |run: &_| options.scope.notes(run);
        let answer =
            super::read_noting(run.path(), |run| imbalance::imbalance(run, &options), notes)?;
        ranking.print("imbalance", answer, tau_render::imbalance::write_text)
    }
}

#[derive(clap::Args)]
#[command(after_help = "Examples:
  tau scaling np1 np2 np4 np8
  tau scaling small large --unit Event::process")]
pub struct Scaling {
    /// Runs with different numbers of threads or ranks; of equal ones, the median counts
    #[arg(value_name = "RUN", required = true, num_args = 2..)]
    runs: Vec<PathBuf>,
    /// The problem grew in step with the threads or ranks
    #[arg(long)]
    weak: bool,
    /// Measure each run's work by the calls of this function
    #[arg(long, value_name = "FUNCTION", conflicts_with = "weak")]
    unit: Option<Pattern>,
    /// Each run's number of threads or ranks, as in 1,2,4 [default: from the runs]
    #[arg(long, value_name = "COUNTS", value_delimiter = ',')]
    workers: Vec<u64>,
    #[command(flatten)]
    ranking: Ranking,
    #[command(flatten)]
    waiting: WaitingArg,
}

impl Scaling {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let Self { runs, weak, unit, workers, ranking, waiting } = self;
        let scope = Scope { waiting: waiting.waiting, prefers_time: true, ..ranking.scope() };
        let mut problems = Vec::new();
        let runs = super::measure_all(&runs, &scope, &mut problems)?;
        let options = scaling::Options { weak, unit, workers, top: ranking.top() };
        let answer = scaling::scaling(&runs, &options)?;
        ranking.print("scaling", (answer, problems), tau_render::scaling::write_text)
    }
}

#[derive(clap::Args)]
#[command(after_help = "Example:\n  tau matrix --bytes --nodes 0-15")]
pub struct Matrix {
    #[command(flatten)]
    run: RunArg,
    /// Show bytes in place of the number of messages
    #[arg(long)]
    bytes: bool,
    /// Only the messages among these ranks, as in 0-3,8
    #[arg(long, visible_alias = "ranks", value_name = "RANGES")]
    nodes: Option<Ranges>,
    #[command(flatten)]
    output: Output,
}

impl Matrix {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let quantity = if self.bytes { Quantity::Bytes } else { Quantity::Messages };
        let (answer, problems) =
            super::read(self.run.path(), |run| matrix::matrix(run, self.nodes))?;
        let text = |out: &mut dyn std::io::Write, width| {
            tau_render::matrix::write_text(&answer, out, quantity, width)
        };
        self.output.print_headed("matrix", &answer, &problems, text)
    }
}

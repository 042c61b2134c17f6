//! `tau inlining`.

use std::process::ExitCode;

use tau_analysis::Scope;
use tau_analysis::inlining::{Options, inlining};

use super::args::{MetricArg, Ranking, positive};
use crate::common::RunArg;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  tau inlining --max-work 50 --min-calls 100000")]
pub struct Args {
    #[command(flatten)]
    run: RunArg,
    /// The most that a tiny function does per call: instructions if counted, else nanoseconds
    #[arg(long, value_name = "N", value_parser = positive, default_value_t = Options::default().max_work)]
    max_work: f64,
    /// The fewest calls that are worth saving
    #[arg(long, value_name = "N", default_value_t = Options::default().min_calls)]
    min_calls: u64,
    /// What a call costs [default: 10 instructions, or 2 nanoseconds]
    #[arg(long, value_name = "N", value_parser = positive)]
    call_cost: Option<f64>,
    /// The number of callers that makes a function a utility
    #[arg(long, value_name = "N", default_value_t = Options::default().utility_callers)]
    utility_callers: usize,
    #[command(flatten)]
    ranking: Ranking,
    #[command(flatten)]
    metric: MetricArg,
}

impl Args {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let Self { run, max_work, min_calls, call_cost, utility_callers, ranking, metric } = self;
        let (scope, top) = (Scope { metric: metric.metric, ..ranking.scope() }, ranking.top());
        let options = Options { scope, max_work, min_calls, call_cost, utility_callers, top };
        let answer = super::read(run.path(), |run| inlining(run, &options))?;
        ranking.print("inlining", answer, tau_render::inlining::write_text)
    }
}

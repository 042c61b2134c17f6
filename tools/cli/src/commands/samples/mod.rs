//! The `--sample` flag of the commands that record, and `tau samples`.

mod outside;

use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use tau_analysis::samples::{Form, Options, answer};

pub use outside::Outside;

use crate::common::{Limit, Output, RunArg, SCOPE, Within};

/// The flag of the commands that record.
#[derive(clap::Args)]
pub struct SampleFlag {
    /// Take samples as well: of CPU time, or of these sources, as in CPU_TIME,BLOCKTIME,cycles@f100
    #[arg(long, value_name = "SOURCES", require_equals = true, num_args = 0..=1)]
    sample: Option<Option<String>>,
}

impl SampleFlag {
    pub fn is_set(&self) -> bool {
        self.sample.is_some()
    }

    /// The runtime's settings that it stands for.
    pub fn settings(&self) -> impl Iterator<Item = (&'static str, String)> + use<> {
        let on = self.is_set().then(|| ("TAU_SAMPLING", "1".to_owned()));
        on.into_iter().chain(self.sample.clone().flatten().map(|list| ("TAU_SAMPLE_EVENTS", list)))
    }
}

#[derive(clap::Args)]
#[command(after_help = "Examples:
  tau samples
  tau samples --phase solve --by function
  tau samples --tree --metric BLOCKTIME")]
pub struct Args {
    #[command(flatten)]
    run: RunArg,
    /// What the rows under each timer are
    #[arg(long, value_enum, default_value_t)]
    by: By,
    /// Show the paths of timers, and below them the native frames
    #[arg(long, conflicts_with = "by")]
    tree: bool,
    #[command(flatten)]
    limit: Limit,
    #[command(flatten)]
    output: Output,
    /// Only this source [default: all that were sampled]
    #[arg(long, value_name = "NAME", help_heading = SCOPE)]
    metric: Option<String>,
    #[command(flatten)]
    within: Within,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum By {
    #[default]
    Line,
    Function,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let Self { run, by, tree, limit, output, metric, within } = self;
        let form = match (tree, by) {
            (true, _) => Form::Tree,
            (_, By::Line) => Form::Lines,
            (_, By::Function) => Form::Functions,
        };
        let options = Options {
            source: metric,
            timer: within.phase,
            nodes: within.ranks.nodes,
            threads: within.threads,
            form,
            top: limit.top(output.json),
        };
        let samples = tau_samples::open(&tau_input::or_default(run.path()))?;
        let answer = answer(&samples, &options)?;
        output.print("samples", &answer, &samples.run.problems, |out, width| {
            tau_render::samples::write_text(&answer, out, width)
        })
    }
}

/// Writes the largest rows of a run's samples, if it has any.
pub fn summarize(run: &Path, out: &mut dyn Write, width: Option<usize>) -> Result<()> {
    if tau_samples::find(run).is_none() {
        return Ok(());
    }
    let samples = tau_samples::open(run)?;
    writeln!(out)?;
    tau_render::samples::write_text(
        &answer(&samples, &Options { top: Some(8), ..Options::default() })?,
        out,
        width,
    )?;
    Ok(())
}

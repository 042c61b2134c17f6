//! `tau diff`, whose flags `cargo tau compare` takes too.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, bail};
use tau_analysis::diff::{Diff, Options, compare, compare_p99};
use tau_analysis::{Pattern, Scope};
use tau_model::{Problem, runfile};

use super::args::{MetricArg, Ranking, percentage};
use crate::common::print_problems;

#[derive(clap::Args)]
#[command(
    override_usage = "tau diff [OPTIONS] <BEFORE> <AFTER>\n       \
                      tau diff [OPTIONS] <BEFORE>... --vs <AFTER>...",
    after_help = "Examples:
  tau diff old new
  tau diff old new --runs 7 --fail-over 5% --markdown comment.md
  tau diff a1 a2 a3 --vs b1 b2 b3 --counts-only"
)]
pub struct Args {
    /// The run before and the run after; with --vs, the runs before
    #[arg(value_name = "RUN", required = true)]
    first: Vec<PathBuf>,
    /// The runs after
    #[arg(long, value_name = "RUN", num_args = 1..)]
    vs: Vec<PathBuf>,
    /// Take the newest N runs in each folder
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    runs: Option<u16>,
    #[command(flatten)]
    flags: DiffFlags,
}

/// How to compare two sets of runs.
#[derive(clap::Args)]
pub struct DiffFlags {
    /// Exit with status 1 on a regression of more than this, as in 5%, and 2 if noise may hide one
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    fail_over: Option<f64>,
    /// Compare call counts alone, which have no timing noise
    #[arg(long)]
    pub counts_only: bool,
    /// Compare the 99th percentile of this function's calls, in place of the total
    #[arg(long, value_name = "FUNCTION", conflicts_with_all = ["counts_only", "metric", "phase"])]
    p99: Option<Pattern>,
    /// Write Markdown for a pull request: to FILE, or in place of the text
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = "-")]
    markdown: Option<PathBuf>,
    /// Keep the program's arguments, which are otherwise left out of the Markdown
    #[arg(long, requires = "markdown")]
    with_arguments: bool,
    #[command(flatten)]
    ranking: Ranking,
    #[command(flatten)]
    metric: MetricArg,
}

impl Args {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let (before, after) = match (&self.first[..], &self.vs[..]) {
            ([_, _], []) => self.first.split_at(1),
            (_, []) => bail!("give two runs, or the runs before, --vs, and the runs after"),
            sides => sides,
        };
        let expand = |paths: &[PathBuf]| match self.runs {
            Some(count) => paths.iter().map(|path| newest(path, count.into())).collect(),
            None => anyhow::Ok(vec![paths.to_vec()]),
        };
        let (before, after): (Vec<_>, Vec<_>) = (expand(before)?, expand(after)?);
        self.flags.check()?;
        let (diff, problems) = self.flags.compare(&before.concat(), &after.concat())?;
        self.flags.print(&diff, &problems)
    }
}

fn newest(folder: &Path, count: usize) -> anyhow::Result<Vec<PathBuf>> {
    let mut runs = runfile::list_runs(&tau_input::or_default(Some(folder)));
    if runs.len() < count {
        bail!("{}: --runs asks for {count}, but there are {}", folder.display(), runs.len());
    }
    runs.sort_by_key(|run| std::cmp::Reverse(run.started));
    Ok(runs.into_iter().take(count).map(|run| run.path).collect())
}

impl DiffFlags {
    /// Refuses flags that cannot go together.
    pub fn check(&self) -> anyhow::Result<()> {
        if self.markdown.as_deref() == Some(Path::new("-")) && self.ranking.output.json {
            bail!("with --json, --markdown needs a file to write to");
        }
        Ok(())
    }

    pub fn compare(
        &self,
        before: &[PathBuf],
        after: &[PathBuf],
    ) -> anyhow::Result<(Diff, Vec<Problem>)> {
        if self.markdown.is_some() && !self.with_arguments {
            tau_model::secrets::withhold_arguments();
        }
        let (scope, mut problems) =
            (Scope { metric: self.metric.metric.clone(), ..self.ranking.scope() }, Vec::new());
        let scope = Scope { prefers_time: self.p99.is_some(), ..scope };
        let before = super::measure_all(before, &scope, &mut problems)?;
        let after = super::measure_all(after, &scope, &mut problems)?;
        let top = self.ranking.top();
        let (fail_over, counts_only) = (self.fail_over, self.counts_only);
        let options = Options { fail_over, counts_only, fixed_metric: scope.metric.is_some(), top };
        let diff = match &self.p99 {
            Some(function) => compare_p99(&before, &after, function, &options),
            None => compare(&before, &after, &options),
        };
        let diff = diff.inspect_err(|_| _ = print_problems(&problems))?;
        Ok((diff, problems))
    }

    /// Prints the answer. The status is 1 if `--fail-over` is exceeded, and 2 if that cannot be told.
    pub fn print(&self, diff: &Diff, problems: &[Problem]) -> anyhow::Result<ExitCode> {
        let file = self.markdown.as_deref().filter(|&path| path != Path::new("-"));
        let prints_markdown = self.markdown.is_some() && file.is_none();
        if let Some(path) = file {
            let mut markdown = Vec::new();
            tau_render::diff::write_markdown(diff, &mut markdown)?;
            tau_system::files::write(path, markdown.as_ref())
                .with_context(|| path.display().to_string())?;
        }
        let text = |out: &mut dyn Write, width| match prints_markdown {
            true => tau_render::diff::write_markdown(diff, out),
            false => tau_render::diff::write_text(diff, out, width),
        };
        // The status of `--fail-over` must survive a closed pipe, as in `tau diff ... | head`.
        match (self.ranking.output.print("diff", diff, problems, text), diff.exit_status()) {
            (printed, 0) => printed,
            (_, status) => Ok(ExitCode::from(status)),
        }
    }
}

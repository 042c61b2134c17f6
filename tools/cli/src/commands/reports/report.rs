//! `tau report`.

use std::process::ExitCode;

use tau_analysis::report::{Formula, Options, Over, View, report};
use tau_analysis::{Filter, Pattern, Rollup, Scope, SummaryOptions};

use super::args::{MetricArg, Ranking, WaitingArg, one_of, percentage};
use crate::common::RunArg;

const ROLLUPS: [(&str, Rollup); 7] = [
    ("instantiation", Rollup::Instantiation),
    ("function", Rollup::Function),
    ("type", Rollup::Type),
    ("module", Rollup::Module),
    ("crate", Rollup::Crate),
    ("file", Rollup::File),
    ("group", Rollup::Group),
];

const SPREADS: [(&str, Over); 3] =
    [("calls", Over::Calls), ("threads", Over::Threads), ("ranks", Over::Ranks)];

#[derive(clap::Args)]
#[command(after_help = "Examples:
  tau report
  tau report --callers Halo::pack
  tau report --by module --nodes 0-15 --phase solve
  tau report --derive 'GFLOP/s = PAPI_FP_OPS / TIME' --sort GFLOP/s")]
pub struct Args {
    #[command(flatten)]
    run: RunArg,
    /// Add timers up by this
    #[arg(long, value_name = "WHAT", default_value = "function", value_parser = one_of(&ROLLUPS))]
    by: Rollup,
    /// Rank by exclusive, inclusive, calls, per-call, name, a metric or a derived one [default: exclusive]
    #[arg(long, value_name = "COLUMN")]
    sort: Option<String>,
    /// Give min, mean, max and deviation over these [default: ranks, if there are several]
    #[arg(long, value_name = "WHAT", value_parser = one_of(&SPREADS))]
    across: Option<Over>,
    /// Add a derived metric, as in 'name = a / b'; may be repeated
    #[arg(long, value_name = "FORMULA")]
    derive: Vec<Formula>,
    /// Only timers whose name contains this; * stands for any text; may be repeated
    #[arg(long, value_name = "TEXT")]
    name: Vec<Pattern>,
    /// Only timers in one of these groups, as in io+field
    #[arg(long, value_name = "GROUPS")]
    groups: Vec<String>,
    /// Report on logical tracks in place of threads
    #[arg(long)]
    tracks: bool,
    /// Leave smaller paths out of trees [default: 0.5%; none in JSON]
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    min_share: Option<f64>,
    #[command(flatten)]
    ranking: Ranking,
    #[command(flatten)]
    metric: MetricArg,
    #[command(flatten)]
    waiting: WaitingArg,
    #[command(flatten)]
    view: ViewArgs,
}

#[derive(clap::Args)]
#[group(multiple = false)]
#[command(next_help_heading = "Views other than the ranking")]
struct ViewArgs {
    /// The call tree, from the top down
    #[arg(long)]
    tree: bool,
    /// Each function with its callers, and theirs
    #[arg(long)]
    bottom_up: bool,
    /// One function's callers and callees
    #[arg(long, visible_alias = "callees", value_name = "FUNCTION")]
    callers: Option<Pattern>,
    /// Each phase, and what ran in it
    #[arg(long)]
    phases: bool,
    /// The user events
    #[arg(long)]
    events: bool,
    /// Each thread's work, waiting and idle time
    #[arg(long)]
    per_thread: bool,
}

impl From<ViewArgs> for View {
    fn from(args: ViewArgs) -> Self {
        match args {
            ViewArgs { callers: Some(function), .. } => Self::Calls(function),
            ViewArgs { tree: true, .. } => Self::Tree,
            ViewArgs { bottom_up: true, .. } => Self::BottomUp,
            ViewArgs { phases: true, .. } => Self::Phases,
            ViewArgs { events: true, .. } => Self::Events,
            ViewArgs { per_thread: true, .. } => Self::Threads,
            _ => Self::Flat,
        }
    }
}

impl Args {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let groups = self.groups.iter().flat_map(|list| tau_model::groups::split(list));
        let filter = Filter { names: self.name, groups: groups.map(str::to_owned).collect() };
        let unfiltered = filter.names.is_empty() && filter.groups.is_empty();
        let is_brief = self.ranking.is_brief() && unfiltered;
        let (metric, waiting) = (self.metric.metric, self.waiting.waiting);
        let scope = Scope { metric, waiting, tracks: self.tracks, ..self.ranking.scope() };
        // A tree is kept short by --min-share, unless a number of rows is asked for.
        let top = if self.view.tree { self.ranking.limit.top } else { self.ranking.top() };
        let options = Options {
            summary: SummaryOptions { scope, rollup: self.by, filter, paths: false },
            view: self.view.into(),
            sort: self.sort,
            across: self.across,
            formulas: self.derive,
            top,
            min_share: self.min_share.unwrap_or(if is_brief { 0.005 } else { 0.0 }),
            path: self.run.path().map(|path| path.display().to_string()),
        };
        let answer = super::read_noting(
            self.run.path(),
            |run| report(run, &options),
            |run| options.notes(run),
        )?;
        let has_samples =
            is_brief && tau_samples::find(&tau_input::or_default(self.run.path())).is_some();
        let (report, problems) = answer;
        self.ranking.output.print_headed("report", &report, &problems, |out, width| {
            tau_render::report::write_text(&report, out, width)?;
            if has_samples && !report.overview.lacks_samples() {
                writeln!(
                    out,
                    "This run has samples: `tau samples` shows the lines that they found running."
                )?;
            }
            Ok(())
        })
    }
}

//! `tau diff`: what changed between two sets of runs, and whether it is more than noise.

mod change;
mod conditions;
mod estimate;
mod side;
mod slowdown;
mod tail;

use std::collections::BTreeSet;

use serde::Serialize;
use tau_model::{Count, ProfileReader, ROOT_NAME, Unit};

pub use change::{Change, Kind};
pub use conditions::Difference;
pub use estimate::Estimate;
pub use side::NewCalls;
use side::{Quantity, Side};
pub use tail::compare_p99;

use crate::{
    Error, MetricInfo, Result, Scope, Summary, SummaryOptions, keep_top, metrics, rank_by,
    summarize,
};

/// The significance level: the chance that the total's confidence interval is wrong, and also the
/// chance that any function's is.
const SIGNIFICANCE: f64 = 0.05;
/// The threshold for the verdict when `--fail-over` is not given.
pub const DEFAULT_THRESHOLD: f64 = 0.05;
/// By default a noisy comparison takes up to this many times the runs that it began with.
pub const MOST_RUNS_FACTOR: usize = 8;
/// The metric that is compared instead of wall-clock time when other programs made that noisy.
const CPU_TIME: &str = "CPU_TIME";

/// How to compare.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// The growth, as a share, beyond which the comparison fails.
    pub fail_over: Option<f64>,
    /// Whether to compare call counts alone.
    pub counts_only: bool,
    /// Whether to keep to the runs' chosen metric even where CPU time is steadier.
    pub fixed_metric: bool,
    /// The most changes to give.
    pub top: Option<usize>,
}

/// The answer.
#[derive(Clone, Debug, Serialize)]
pub struct Diff {
    /// What was compared; `calls` if only counts were.
    pub metric: MetricInfo,
    /// The ids of the first side's runs.
    pub before: Vec<String>,
    /// Those of the second side's.
    pub after: Vec<String>,
    /// The sum over all threads, without idle time.
    pub total: Estimate,
    /// The time of the longest thread, if wall-clock time was compared on several threads.
    pub wall: Option<Estimate>,
    /// The total with each run scaled to one machine speed, if that varied. The changes are then
    /// scaled likewise.
    pub adjusted: Option<Estimate>,
    /// The total in wall-clock time, if that was so noisy that CPU time was compared in its place.
    pub elapsed: Option<Estimate>,
    /// The threshold given with `--fail-over`, if any.
    pub fail_over: Option<f64>,
    /// The outcome.
    pub verdict: Verdict,
    /// The functions that changed, largest change first.
    pub changes: Vec<Change>,
    /// How many more functions changed but are not listed.
    pub omitted: usize,
    /// How many are within noise or negligible.
    pub unchanged: usize,
    /// If only call counts were compared, the functions that were left out because some run has
    /// only a lower bound of their calls.
    pub partly_counted: Vec<String>,
    /// The conditions that differ between the runs, besides the code.
    pub differences: Vec<Difference>,
    /// Whether only call counts were compared.
    #[serde(skip)]
    pub counts_only: bool,
    /// Whether `total` is a percentile of one function, and no sum.
    #[serde(skip)]
    pub is_percentile: bool,
    /// Whether all runs recorded CPU time as well as wall-clock time.
    #[serde(skip)]
    pub has_cpu_time: bool,
}

/// The outcome of a comparison.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// It grew significantly, by more than the threshold.
    Regression,
    /// It shrank significantly, by more than the threshold.
    Improvement,
    /// No significant change, and growth beyond the threshold is ruled out as far as the noise is
    /// known.
    Unchanged,
    /// No significant change, but the noise or a partly counted function could hide a regression.
    Inconclusive,
    /// A run is partial, damaged or empty, so the figures prove nothing.
    Unmeasured,
}

/// Reads one run, for [`compare`].
pub fn measure(reader: &mut dyn ProfileReader, scope: &Scope) -> Result<Summary> {
    summarize(reader, &SummaryOptions { scope: scope.clone(), paths: true, ..Default::default() })
}

/// Compares the runs of two sides. Functions match by path.
pub fn compare(before: &[Summary], after: &[Summary], options: &Options) -> Result<Diff> {
    let metric = common_metric(before, after, options.counts_only)?;
    let quantity = if options.counts_only { Quantity::Calls } else { Quantity::Chosen };
    let first = compare_in(metric, quantity, [before, after], options);
    let is_noisy = first.total.margin() > options.threshold() / 2.0;
    let may_switch = is_noisy && !options.counts_only && !options.fixed_metric;
    let Some(metric) = cpu_time(before.iter().chain(after)).filter(|_| may_switch) else {
        return Ok(first);
    };
    let second =
        compare_in(metric.clone(), Quantity::Metric(&metric.name), [before, after], options);
    // CPU time does not see a program that sleeps or waits for longer.
    let misses = first.verdict == Verdict::Regression && second.verdict != Verdict::Regression;
    let margin = |diff: &Diff| diff.adjusted.unwrap_or(diff.total).margin();
    Ok(match misses || margin(&second) >= margin(&first) {
        true => first,
        false => Diff { elapsed: Some(first.total), wall: first.wall, ..second },
    })
}

/// CPU time, if all processes recorded it beside the wall-clock time that they are compared in.
fn cpu_time<'a>(mut runs: impl Iterator<Item = &'a Summary> + Clone) -> Option<&'a MetricInfo> {
    let all = &runs.clone().next()?.overview.metrics;
    let metric = &all[metrics::position(all.iter().map(|metric| &*metric.name), CPU_TIME)?];
    let uneven = format!("{} was recorded by only ", metric.name);
    let has_it = |run: &Summary| {
        run.overview.metrics.contains(metric)
            && !run.problems.iter().any(|problem| problem.text.starts_with(&uneven))
    };
    runs.all(|run| run.overview.measures_wall_time() && has_it(run)).then_some(metric)
}

fn compare_in(
    metric: MetricInfo,
    quantity: Quantity,
    [before, after]: [&[Summary]; 2],
    options: &Options,
) -> Diff {
    let runs = || before.iter().chain(after);
    let (mut left_out, mut partly_counted) = (BTreeSet::new(), BTreeSet::new());
    if quantity == Quantity::Calls {
        let counted = |count| {
            let all = runs().flat_map(Summary::timed).map(|(_, entry)| &entry.figures);
            all.filter(move |figures| figures.count == count).map(|figures| &*figures.of.name)
        };
        partly_counted.extend(counted(Count::AtLeast));
        // The root's calls only count the threads.
        left_out.extend(counted(Count::AtLeast).chain(counted(Count::Unknown)).chain([ROOT_NAME]));
    }
    let mut sides = [before, after].map(|runs| Side::new(runs, quantity, &left_out));
    let total = Estimate::new(sides[0].totals(), sides[1].totals(), SIGNIFICANCE);
    let has_wall = quantity == Quantity::Chosen && runs().all(|r| r.overview.measures_wall_time());
    let wall = (has_wall && runs().any(|run| run.overview.thread_count > 1))
        .then(|| Estimate::new(sides[0].walls(), sides[1].walls(), SIGNIFICANCE));
    let adjusted = (metric.unit == Unit::Nanoseconds).then(|| adjust(&mut sides, &total)).flatten();

    let names: BTreeSet<&str> = sides.iter().flat_map(Side::names).collect();
    let basis = adjusted.unwrap_or(total);
    let mut changes: Vec<_> = names.iter().map(|name| Change::of(name, &sides, &basis)).collect();
    let is_whole = total.before > 0.0 && total.after > 0.0 && runs().all(conditions::is_whole);
    let verdict = match judge([Some(total), wall], &basis, &changes, options) {
        _ if !is_whole => Verdict::Unmeasured,
        Verdict::Unchanged | Verdict::Improvement if !partly_counted.is_empty() => {
            Verdict::Inconclusive
        }
        verdict => verdict,
    };
    changes.retain(|change| change.is_worth_listing(&basis, verdict, options.counts_only));
    rank_by(&mut changes, |change| change.value.change.abs());
    let unchanged = names.len() - changes.len();
    let omitted = keep_top(&mut changes, options.top);
    for change in changes.iter_mut().filter(|c| c.calls.change > 0.0 && c.calls.is_sure()) {
        change.new_calls = NewCalls::of(&change.function.name, &sides);
    }
    let ids = |runs: &[Summary]| runs.iter().map(|run| run.overview.run.clone()).collect();
    Diff {
        metric,
        before: ids(before),
        after: ids(after),
        total,
        wall,
        adjusted,
        elapsed: None,
        fail_over: options.fail_over,
        verdict,
        changes,
        omitted,
        unchanged,
        partly_counted: partly_counted.into_iter().map(str::to_owned).collect(),
        differences: conditions::differences(before, after),
        counts_only: options.counts_only,
        is_percentile: false,
        has_cpu_time: cpu_time(runs()).is_some(),
    }
}

/// Scales the runs to one machine speed and gives their total, if that at least halves its noise.
fn adjust(sides: &mut [Side; 2], total: &Estimate) -> Option<Estimate> {
    let [old, new] = slowdown::slowdowns(sides)?;
    let scaled = |side: &Side, slowdowns: &[f64]| {
        side.totals().iter().zip(slowdowns).map(|(total, slowdown)| total / slowdown).collect()
    };
    let adjusted = Estimate::new(scaled(&sides[0], &old), scaled(&sides[1], &new), SIGNIFICANCE);
    (adjusted.margin() <= total.margin() / 2.0).then(|| {
        (sides[0].slowdowns, sides[1].slowdowns) = (old, new);
        adjusted
    })
}

impl Options {
    fn threshold(&self) -> f64 {
        self.fail_over.unwrap_or(DEFAULT_THRESHOLD)
    }
}

fn common_metric(before: &[Summary], after: &[Summary], counts_only: bool) -> Result<MetricInfo> {
    let (Some(first), Some(_)) = (before.first(), after.first()) else {
        return Err(Error("each side needs at least one run".to_owned()));
    };
    if counts_only {
        return Ok(MetricInfo {
            name: "calls".to_owned(),
            unit: Unit::Count,
            counted: None,
            is_from_sites: false,
        });
    }
    let (first, mut others) =
        (&first.overview, before.iter().chain(after).map(|run| &run.overview));
    let same = |other: &crate::Overview| {
        metrics::position([first.metric.name.as_str()], &other.metric.name).is_some()
            || (first.measures_wall_time() && other.measures_wall_time())
    };
    match others.find(|other| !same(other)) {
        None => Ok(first.metric.clone()),
        Some(other) => Err(Error(format!(
            "{} measured {} but {} measured {}; choose a common --metric, or --counts-only",
            first.run, first.metric.name, other.run, other.metric.name
        ))),
    }
}

/// Decides the verdict. The total may be too noisy to show a change that single functions show
/// clearly, so those count too. When only call counts are compared, which have no noise, one
/// function is enough, because its change may be tiny beside the total.
///
/// `measured` are the total and the wall time, and `basis` is the total that `changes` add up to.
fn judge(
    measured: [Option<Estimate>; 2],
    basis: &Estimate,
    changes: &[Change],
    options: &Options,
) -> Verdict {
    let measured = || measured.iter().flatten();
    let sure = || changes.iter().filter(|change| change.value.is_sure());
    let beyond = |sign: f64, relative: f64| sign * relative > options.threshold();
    let may_have_moved =
        |sign: f64| measured().any(|e| beyond(sign, e.relative() + sign * e.margin()));
    let moved = |sign: f64| {
        let surely = |estimate: &Estimate| estimate.is_sure() && beyond(sign, estimate.relative());
        let by_functions = beyond(sign, basis.relative())
            && (basis.is_sure() || beyond(sign, sure().map(|change| change.share).sum()));
        measured().any(surely)
            || (by_functions && may_have_moved(sign))
            || (options.counts_only && sure().any(|change| surely(&change.value)))
    };
    // The fastest runs cannot show a regression that hits only some runs, so the means must agree.
    let is_ruled_out = |estimate: &Estimate| {
        !beyond(1.0, estimate.relative() + estimate.margin())
            || estimate.ceiling.is_some_and(|most| !beyond(1.0, most.max(basis.relative())))
    };
    match (moved(1.0), moved(-1.0)) {
        (true, _) => Verdict::Regression,
        _ if !measured().all(is_ruled_out) => Verdict::Inconclusive,
        (_, true) => Verdict::Improvement,
        _ => Verdict::Unchanged,
    }
}

impl Diff {
    /// How many runs each side should have for the next try, if these were too noisy and there are
    /// fewer than `limit`.
    ///
    /// Every try is another chance for a false alarm. So the number doubles, and a regression ends
    /// the tries only if it is clear: its interval is narrow or wholly beyond the threshold, and the
    /// fastest runs show it too.
    pub fn runs_wanted(&self, limit: usize) -> Option<usize> {
        let threshold = self.fail_over.unwrap_or(DEFAULT_THRESHOLD);
        let is_clear = |it: Estimate| {
            let is_sharp =
                it.margin() <= threshold / 2.0 || it.relative() - it.margin() > threshold;
            it.margin() == 0.0 || is_sharp && !it.fastest_may_be_equal
        };
        let mut estimates = [self.adjusted.unwrap_or(self.total)].into_iter().chain(self.wall);
        let is_open = self.verdict == Verdict::Inconclusive
            || self.verdict == Verdict::Regression && !estimates.any(is_clear);
        let runs = self.after.len();
        (is_open && runs < limit).then(|| limit.min(2 * runs))
    }

    /// 1 if the gate failed, 2 if there is one and it could not be judged, and otherwise 0.
    pub fn exit_status(&self) -> u8 {
        match (self.fail_over, self.verdict) {
            (Some(_), Verdict::Regression) => 1,
            (Some(_), Verdict::Unmeasured | Verdict::Inconclusive) => 2,
            _ => 0,
        }
    }
}

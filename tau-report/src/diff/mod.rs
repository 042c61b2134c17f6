//! `tau diff`: what changed between two sets of runs, and whether it is more than noise.

mod conditions;
mod estimate;
mod side;
mod text;

use std::collections::BTreeSet;

use serde::Serialize;
use tau_model::ProfileReader;

pub use conditions::Difference;
pub use estimate::Estimate;
pub use side::NewCalls;
use side::Side;

use crate::{
    Error, MetricInfo, Named, Result, Scope, Summary, SummaryOptions, keep_top, rank_by, share,
    summarize,
};

/// The chance that the total's interval misses, and that any function's does.
const RISK: f64 = 0.05;
/// The threshold of the verdict where no gate sets one.
const USUAL_THRESHOLD: f64 = 0.05;
/// A change below this share of the total is not listed, however sure.
const NEGLIGIBLE: f64 = 0.002;

/// How to compare.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// The growth, as a share, beyond which the comparison fails.
    pub fail_over: Option<f64>,
    /// Whether to compare call counts alone.
    pub counts_only: bool,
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
    /// The threshold of the gate, if there is one.
    pub fail_over: Option<f64>,
    /// The outcome.
    pub verdict: Verdict,
    /// The functions that changed, largest change first.
    pub changes: Vec<Change>,
    /// How many more did.
    pub omitted: usize,
    /// How many are within noise or negligible.
    pub unchanged: usize,
    /// The conditions that differ between the runs, besides the code.
    pub differences: Vec<Difference>,
    #[serde(skip)]
    counts_only: bool,
}

/// The outcome of a comparison.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// Surely grown, by more than the threshold.
    Regression,
    /// Surely shrunk, by more than the threshold.
    Improvement,
    /// Neither.
    Unchanged,
    /// A run is partial, damaged or empty, so the figures prove nothing.
    Unmeasured,
}

/// How one function changed.
#[derive(Clone, Debug, Serialize)]
pub struct Change {
    /// The function, at its later place.
    #[serde(flatten)]
    pub function: Named,
    /// Its exclusive value. The intervals of all functions hold together.
    pub value: Estimate,
    /// The change as a share of the total before.
    pub share: f64,
    /// Its calls.
    pub calls: Estimate,
    /// Its exclusive value per timed call before, if it had such calls.
    pub per_call_before: Option<f64>,
    /// Likewise, after.
    pub per_call_after: Option<f64>,
    /// What kind of change it is.
    pub kind: Kind,
    /// Whether noise is ruled out, as far as it is known.
    pub sure: bool,
    /// Where most of its additional calls come from, if it has some and paths were recorded.
    pub new_calls: Option<NewCalls>,
}

/// The kinds of [`Change`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// It did not run before.
    New,
    /// It no longer runs.
    Gone,
    /// More calls explain at least three quarters of the change.
    CalledMore,
    /// Fewer calls do.
    CalledLess,
    /// Longer calls do.
    Slower,
    /// Shorter calls do.
    Faster,
    /// More calls and longer ones.
    CalledMoreAndSlower,
    /// Fewer calls and shorter ones.
    CalledLessAndFaster,
}

/// Reads one run, for [`compare`].
pub fn measure(reader: &mut dyn ProfileReader, scope: &Scope) -> Result<Summary> {
    summarize(reader, &SummaryOptions { scope: scope.clone(), paths: true, ..Default::default() })
}

/// Compares the runs of two sides. Functions match by path.
pub fn compare(before: &[Summary], after: &[Summary], options: &Options) -> Result<Diff> {
    let metric = common_metric(before, after, options.counts_only)?;
    let sides = [before, after].map(|runs| Side::new(runs, options.counts_only));
    let total = Estimate::new(sides[0].totals(), sides[1].totals(), RISK);
    let runs = || before.iter().chain(after);
    let has_wall = !options.counts_only && runs().all(|run| run.overview.measures_wall_time());
    let wall = (has_wall && runs().any(|run| run.overview.thread_count > 1))
        .then(|| Estimate::new(sides[0].walls(), sides[1].walls(), RISK));

    let names: BTreeSet<&str> = sides.iter().flat_map(Side::names).collect();
    let mut changes: Vec<_> = names.iter().map(|name| Change::of(name, &sides, &total)).collect();
    let is_whole = total.before > 0.0 && total.after > 0.0 && runs().all(conditions::is_whole);
    let verdict =
        if is_whole { judge(&total, wall, &changes, options) } else { Verdict::Unmeasured };
    changes.retain(|change| change.is_worth_listing(&total, verdict, options.counts_only));
    rank_by(&mut changes, |change| change.value.change.abs());
    let unchanged = names.len() - changes.len();
    let omitted = keep_top(&mut changes, options.top);
    for change in changes.iter_mut().filter(|c| c.calls.change > 0.0 && c.calls.is_sure()) {
        change.new_calls = NewCalls::of(&change.function.name, &sides);
    }
    let ids = |runs: &[Summary]| runs.iter().map(|run| run.overview.run.clone()).collect();
    Ok(Diff {
        metric,
        before: ids(before),
        after: ids(after),
        total,
        wall,
        fail_over: options.fail_over,
        verdict,
        changes,
        omitted,
        unchanged,
        differences: conditions::differences(before, after),
        counts_only: options.counts_only,
    })
}

fn common_metric(before: &[Summary], after: &[Summary], counts_only: bool) -> Result<MetricInfo> {
    let (Some(first), Some(_)) = (before.first(), after.first()) else {
        return Err(Error("each side needs at least one run".to_owned()));
    };
    if counts_only {
        return Ok(MetricInfo { name: "calls".to_owned(), unit: tau_model::Unit::Count });
    }
    let (first, mut others) =
        (&first.overview, before.iter().chain(after).map(|run| &run.overview));
    let same = |other: &crate::Overview| {
        crate::metrics::position([first.metric.name.as_str()], &other.metric.name).is_some()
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

/// The total may be too noisy to be sure of while the functions that changed are not. Among counts,
/// which have no noise, one function is enough: its calls can drown in the total of the others'.
fn judge(
    total: &Estimate,
    wall: Option<Estimate>,
    changes: &[Change],
    options: &Options,
) -> Verdict {
    let threshold = options.fail_over.unwrap_or(USUAL_THRESHOLD);
    let sure = || changes.iter().filter(|change| change.value.is_sure());
    let moved = |sign: f64| {
        let beyond = |relative: f64| sign * relative > threshold;
        let surely = |estimate: &Estimate| estimate.is_sure() && beyond(estimate.relative());
        surely(total)
            || wall.as_ref().is_some_and(surely)
            || (beyond(total.relative()) && beyond(sure().map(|change| change.share).sum()))
            || (options.counts_only && sure().any(|change| surely(&change.value)))
    };
    match (moved(1.0), moved(-1.0)) {
        (true, _) => Verdict::Regression,
        (_, true) => Verdict::Improvement,
        _ => Verdict::Unchanged,
    }
}

impl Change {
    /// The risk is shared out among the functions by their size: a weighted Bonferroni correction,
    /// under which a thousand tiny functions do not blunt the test of the one that matters.
    fn of(name: &str, [before, after]: &[Side; 2], total: &Estimate) -> Self {
        let (old, new) = (before.function(name), after.function(name));
        let mean = |values: &[f64]| values.iter().sum::<f64>() / values.len() as f64;
        let weight =
            share(mean(&old.values) + mean(&new.values), before.mean_total + after.mean_total);
        let risk = RISK * weight.max(1e-9);
        let value = Estimate::new(old.values, new.values, risk);
        let calls = Estimate::new(old.calls, new.calls, risk);
        let timed = Estimate::new(old.timed_calls, new.timed_calls, risk);
        let per_call = |value: f64, calls: f64| (calls > 0.0).then(|| value / calls);
        let kind = Kind::of(&value, &calls);
        Self {
            function: new.named.or(old.named).cloned().unwrap_or_default(),
            value,
            share: share(value.change, total.before),
            calls,
            per_call_before: per_call(value.before, timed.before),
            per_call_after: per_call(value.after, timed.after),
            kind,
            sure: value.is_sure()
                || (calls.is_sure() && !matches!(kind, Kind::Slower | Kind::Faster)),
            new_calls: None,
        }
    }

    /// A function that holds much of a regression is listed even if it alone might be noise. So is
    /// one whose calls have doubled, since a throttled function's time is in its callers.
    fn is_worth_listing(&self, total: &Estimate, verdict: Verdict, counts_only: bool) -> bool {
        let leads =
            verdict == Verdict::Regression && self.value.change >= 0.25 * total.change.abs();
        let doubled = self.calls.is_sure() && self.calls.change >= self.calls.before.max(1000.0);
        (self.sure && (counts_only || self.share.abs() >= NEGLIGIBLE))
            || (leads && self.value.change > 0.0)
            || doubled
    }
}

impl Kind {
    fn of(value: &Estimate, calls: &Estimate) -> Self {
        if value.before == 0.0 && calls.before == 0.0 {
            return Self::New;
        } else if value.after == 0.0 && calls.after == 0.0 {
            return Self::Gone;
        }
        let grew = if value.change == 0.0 { calls.change > 0.0 } else { value.change > 0.0 };
        // The two factors multiply, so their logarithms tell their parts.
        let by_calls = (calls.after / calls.before).ln() / (value.after / value.before).ln();
        let by_calls = if value.change == 0.0 { 1.0 } else { by_calls };
        let [called, both, speed] = match grew {
            true => [Self::CalledMore, Self::CalledMoreAndSlower, Self::Slower],
            false => [Self::CalledLess, Self::CalledLessAndFaster, Self::Faster],
        };
        match by_calls {
            0.75.. => called,
            0.25.. => both,
            _ => speed,
        }
    }
}

impl Diff {
    /// 1 if the gate failed, 2 if there is one and it could not be judged, and otherwise 0.
    pub fn exit_status(&self) -> u8 {
        match (self.fail_over, self.verdict) {
            (Some(_), Verdict::Regression) => 1,
            (Some(_), Verdict::Unmeasured) => 2,
            _ => 0,
        }
    }
}

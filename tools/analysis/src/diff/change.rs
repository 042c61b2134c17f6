//! How one function changed.

use serde::Serialize;

use super::side::Side;
use super::{Estimate, NewCalls, SIGNIFICANCE, Verdict};
use crate::{Named, share};

/// A function with this share of a regression is listed even if its own change may be noise.
const LARGE_PART: f64 = 0.25;

/// A function whose calls have doubled is listed if it gained at least this many.
const MANY_NEW_CALLS: f64 = 1000.0;

/// A change below this share of the total is not listed, even if it is significant.
const NEGLIGIBLE: f64 = 0.002;

/// How one function changed.
#[derive(Clone, Debug, Serialize)]
pub struct Change {
    /// The function, at its later place.
    #[serde(flatten)]
    pub function: Named,
    /// Its exclusive value. The confidence level applies to the intervals of all functions jointly.
    pub value: Estimate,
    /// The change as a share of the total before.
    pub share: f64,
    /// Its calls; all zero unless every run counted them exactly.
    pub calls: Estimate,
    /// Its exclusive value per call before, if it had such calls.
    pub per_call_before: Option<f64>,
    /// Its exclusive value per call after, if it had such calls.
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
    /// Fewer calls explain at least three quarters of the change.
    CalledLess,
    /// Longer calls explain at least three quarters of the change.
    Slower,
    /// Shorter calls explain at least three quarters of the change.
    Faster,
    /// More calls and longer ones.
    CalledMoreAndSlower,
    /// Fewer calls and shorter ones.
    CalledLessAndFaster,
    /// It takes more, and its calls were not counted exactly.
    More,
    /// It takes less, and its calls were not counted exactly.
    Less,
}

impl Change {
    /// Compares one function. The significance level is divided among the functions in proportion
    /// to their size (a weighted Bonferroni correction), so that a thousand tiny functions do not
    /// weaken the test of a large one.
    pub(super) fn of(name: &str, [before, after]: &[Side; 2], total: &Estimate) -> Self {
        let (old, new) = (before.function(name), after.function(name));
        let mean = |values: &[f64]| values.iter().sum::<f64>() / values.len() as f64;
        let weight =
            share(mean(&old.values) + mean(&new.values), before.mean_total() + after.mean_total());
        let risk = SIGNIFICANCE * weight.max(1e-9);
        let value =
            Estimate::with_noise((old.values, old.variance), (new.values, new.variance), risk);
        // A change of a lower bound says nothing about the calls, so both sides count as having none.
        let calls = match old.has_exact_calls && new.has_exact_calls {
            true => Estimate::new(old.calls, new.calls, risk),
            false => Estimate::default(),
        };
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

    /// A function that holds much of a regression, or of the largest that noise may hide, is listed
    /// even if it alone might be noise. So is one whose calls have doubled, since
    /// in TAU's profiles a throttled function's time is in its callers.
    pub(super) fn is_worth_listing(
        &self,
        total: &Estimate,
        verdict: Verdict,
        counts_only: bool,
    ) -> bool {
        let regression = match verdict {
            Verdict::Regression => Some(total.change.abs()),
            Verdict::Inconclusive => total.interval.map(|(_, high)| high).filter(|&it| it > 0.0),
            _ => None,
        };
        let leads = regression.is_some_and(|it| self.value.change >= LARGE_PART * it);
        let doubled =
            self.calls.is_sure() && self.calls.change >= self.calls.before.max(MANY_NEW_CALLS);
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
        if calls.before == 0.0 && calls.after == 0.0 {
            return if grew { Self::More } else { Self::Less };
        }
        // The value is calls times value per call, so logarithms split its change between the two.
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

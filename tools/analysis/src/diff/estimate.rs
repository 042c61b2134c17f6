//! The difference between two sets of runs, with its confidence interval.

use serde::Serialize;

/// A figure before and after, each the trimmed mean of its side's runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Estimate {
    /// The figure on the first side.
    pub before: f64,
    /// The figure on the second side.
    pub after: f64,
    /// `after - before`.
    pub change: f64,
    /// The confidence interval of the change; `None` unless both sides have several runs or the
    /// figure is an estimate.
    pub interval: Option<(f64, f64)>,
    /// The largest relative growth that the fastest runs allow, if there are enough runs to tell.
    #[serde(skip)]
    pub(super) ceiling: Option<f64>,
    /// Whether there are enough runs to tell, and the fastest of them do not show that it has grown.
    #[serde(skip)]
    pub(super) fastest_may_be_equal: bool,
}

impl Estimate {
    /// Yuen's method: Welch's interval, on means that leave out the lowest and highest fifth of each
    /// side, so that one disturbed run in five does no harm. The interval misses with chance `risk`.
    pub(super) fn new(before: Vec<f64>, after: Vec<f64>, risk: f64) -> Self {
        Self::with_noise((before, 0.0), (after, 0.0), risk)
    }

    /// The same for figures that are estimates. Each side comes with the variance that this alone
    /// gives to its mean, which counts even if its runs happen to agree or there is only one.
    pub(super) fn with_noise(
        mut before: (Vec<f64>, f64),
        mut after: (Vec<f64>, f64),
        risk: f64,
    ) -> Self {
        /// The degrees of freedom of a variance that is known, and not taken from the runs.
        const KNOWN: f64 = 1000.0;
        before.0.sort_by(f64::total_cmp);
        after.0.sort_by(f64::total_cmp);
        let fastest_may_be_equal =
            ceiling(&after.0, &before.0, risk / 2.0).is_some_and(|it| it >= 0.0);
        let ceiling = ceiling(&before.0, &after.0, risk / 2.0);
        let is_estimate = before.1 + after.1 > 0.0;
        let [before, after] = [before, after].map(|(values, variance)| {
            let Trimmed { mean, error } = Trimmed::new(values);
            let known = is_estimate.then_some(Error { variance, freedom: KNOWN });
            Trimmed { mean, error: error.filter(|error| error.variance >= variance).or(known) }
        });
        let change = after.mean - before.mean;
        let interval = before.error.zip(after.error).map(|(a, b)| {
            let variance = a.variance + b.variance;
            if variance <= 0.0 {
                return (change, change);
            }
            let part = |error: Error| (error.variance / variance).powi(2) / error.freedom;
            let freedom = (1.0 / (part(a) + part(b)) + 1e-9).floor().max(1.0);
            let margin = -distrs::StudentsT::ppf(risk / 2.0, freedom) * variance.sqrt();
            (change - margin, change + margin)
        });
        Self {
            before: before.mean,
            after: after.mean,
            change,
            interval,
            ceiling,
            fastest_may_be_equal,
        }
    }

    /// Whether there is a change that noise does not explain, as far as noise is known.
    pub fn is_sure(&self) -> bool {
        self.change != 0.0 && self.interval.is_none_or(|(low, high)| low > 0.0 || high < 0.0)
    }

    /// Half the interval's width as a share of the figure before; 0 if noise is not known.
    pub(super) fn margin(&self) -> f64 {
        self.interval.map_or(0.0, |(low, high)| crate::share((high - low) / 2.0, self.before))
    }

    /// The change as a share of the figure before.
    pub fn relative(&self) -> f64 {
        crate::share(self.change, self.before)
    }
}

/// An upper bound on the relative growth, from the lowest of each side's sorted values. It is too low
/// with chance `risk`.
///
/// A busy machine only ever slows a run, so the fastest runs are far steadier than the mean. This
/// is a precedence test: had the figure grown by more than the bound, it would be unlikely for so
/// many of the later runs to beat the fastest earlier run times that growth.
fn ceiling(before: &[f64], after: &[f64], risk: f64) -> Option<f64> {
    let mut chance = 1.0;
    let (_, value) = after.iter().enumerate().find(|&(beaten, _)| {
        let left = (after.len() - beaten) as f64;
        chance *= left / (left + before.len() as f64);
        chance <= risk
    })?;
    (before[0] > 0.0).then(|| value / before[0] - 1.0)
}

struct Trimmed {
    mean: f64,
    error: Option<Error>,
}

/// The variance of a trimmed mean, and its degrees of freedom.
#[derive(Clone, Copy)]
struct Error {
    variance: f64,
    freedom: f64,
}

impl Trimmed {
    /// `values` are sorted.
    fn new(values: Vec<f64>) -> Self {
        let cut = values.len() / 5;
        let kept = &values[cut..values.len() - cut];
        let (low, high, count) = (kept[0], kept[kept.len() - 1], kept.len() as f64);
        // Measured from the lowest value, so that equal values give exactly that and no variance.
        let winsorized = || values.iter().map(|value| value.max(low).min(high) - low);
        let centre = winsorized().sum::<f64>() / values.len() as f64;
        let squares: f64 = winsorized().map(|value| (value - centre).powi(2)).sum();
        let error = Error { variance: squares / (count * (count - 1.0)), freedom: count - 1.0 };
        Self {
            mean: low + kept.iter().map(|value| value - low).sum::<f64>() / count,
            error: (kept.len() > 1).then_some(error),
        }
    }
}

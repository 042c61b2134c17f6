//! Estimates how fast the machine was in each run, from the run's own functions.
//!
//! Another busy program or a lower clock rate slows all functions of a run by the same factor. On a
//! shared machine that factor is most of the noise, and the functions that did not change measure
//! it.

use std::collections::BTreeSet;

use super::Estimate;
use super::side::Side;

/// A function below this share of the total is not used as a reference, since a single interruption
/// could distort it.
const SMALLEST: f64 = 0.01;
/// The call count of a reference function may vary by at most this share.
const SAME_CALLS: f64 = 0.01;
/// If the machine's speed is known to within this share, the runs are not scaled.
const STEADY: f64 = 0.01;
/// The significance level of the test for a change that is common to all functions.
const SIGNIFICANCE: f64 = 0.01;

/// A function that appears to do the same work in all runs, since its call count is the same.
struct Reference {
    weight: f64,
    /// For each run of both sides, the logarithm of its value divided by its geometric mean.
    log_ratios: Vec<f64>,
}

/// The factor by which the machine slowed each run of each side. It is `None` if the machine was
/// steady, if there are too few reference functions, or if the factor differs significantly between
/// the sides, since a code change can slow all functions too.
pub(super) fn slowdowns(sides: &[Side; 2]) -> Option<[Vec<f64>; 2]> {
    let names: BTreeSet<_> = sides[0].names().collect();
    let references: Vec<_> = names.iter().filter_map(|name| Reference::of(name, sides)).collect();
    let half = references.iter().map(|reference| reference.weight).sum::<f64>() / 2.0;
    if references.is_empty() || references.iter().any(|reference| reference.weight >= half) {
        return None;
    }
    let runs = 0..references[0].log_ratios.len();
    let mut before: Vec<f64> = runs.map(|run| median(&references, run, half)).collect();
    let after = before.split_off(sides[0].len());
    let (low, high) = Estimate::new(before.clone(), after.clone(), SIGNIFICANCE).interval?;
    let is_noise = low < 0.0 && high > 0.0 && high - low > 2.0 * STEADY;
    is_noise.then(|| [before, after].map(|side| side.into_iter().map(f64::exp).collect()))
}

impl Reference {
    /// The weight is the square root of the function's size, so that several smaller functions can
    /// outweigh the largest.
    fn of(name: &str, sides: &[Side; 2]) -> Option<Self> {
        let [old, new] = sides.each_ref().map(|side| side.function(name));
        let (values, calls) = ([old.values, new.values].concat(), [old.calls, new.calls].concat());
        let logarithms = || values.iter().map(|value| value.ln());
        let usual = logarithms().sum::<f64>() / values.len() as f64;
        let is_large = usual.exp() > SMALLEST * sides[0].mean_total();
        let is_same = calls.iter().all(|count| (count - calls[0]).abs() <= SAME_CALLS * calls[0]);
        (is_large && is_same).then(|| Self {
            weight: (usual / 2.0).exp(),
            log_ratios: logarithms().map(|logarithm| logarithm - usual).collect(),
        })
    }
}

/// The weighted median of the reference functions' log ratios in one run.
fn median(references: &[Reference], run: usize, half: f64) -> f64 {
    let mut weighted: Vec<_> =
        references.iter().map(|one| (one.log_ratios[run], one.weight)).collect();
    weighted.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut seen = 0.0;
    let middle = weighted.iter().find(|(_, weight)| {
        seen += weight;
        seen >= half
    });
    middle.map_or(0.0, |&(log_ratio, _)| log_ratio)
}

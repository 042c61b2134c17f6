//! How fast the machine was in each run, judged by the run's own functions.
//!
//! A busy neighbour or a lower clock rate stretches all functions of a run alike. That common factor
//! is most of the noise on a shared machine, and the functions that did not change measure it.

use std::collections::BTreeSet;

use super::Estimate;
use super::side::Side;

/// A smaller function is too much at the mercy of one interruption to be a yardstick.
const SMALLEST: f64 = 0.01;
/// A yardstick's calls vary by at most this share.
const SAME_CALLS: f64 = 0.01;
/// A machine whose pace is known to within this is steady, and its runs are taken as they are.
const STEADY: f64 = 0.01;
/// The chance of taking noise for a change that is common to all functions.
const RISK: f64 = 0.01;

/// A function that does the same work in all runs, as far as its calls tell.
struct Yardstick {
    weight: f64,
    /// For each run of both sides, the logarithm of its value over its usual one.
    stretches: Vec<f64>,
}

/// The factor by which each run of each side was stretched. It is `None` if the machine was steady,
/// if too few functions can tell, or if the sides surely differ in it: a change can slow down all
/// functions too.
pub(super) fn paces(sides: &[Side; 2]) -> Option<[Vec<f64>; 2]> {
    let names: BTreeSet<_> = sides[0].names().collect();
    let yardsticks: Vec<_> = names.iter().filter_map(|name| Yardstick::of(name, sides)).collect();
    let half = yardsticks.iter().map(|yardstick| yardstick.weight).sum::<f64>() / 2.0;
    if yardsticks.is_empty() || yardsticks.iter().any(|yardstick| yardstick.weight >= half) {
        return None;
    }
    let runs = 0..yardsticks[0].stretches.len();
    let mut before: Vec<f64> = runs.map(|run| median(&yardsticks, run, half)).collect();
    let after = before.split_off(sides[0].len());
    let (low, high) = Estimate::new(before.clone(), after.clone(), RISK).interval?;
    let is_noise = low < 0.0 && high > 0.0 && high - low > 2.0 * STEADY;
    is_noise.then(|| [before, after].map(|side| side.into_iter().map(f64::exp).collect()))
}

impl Yardstick {
    /// The weight is the root of its size, so that a few smaller ones outvote the largest.
    fn of(name: &str, sides: &[Side; 2]) -> Option<Self> {
        let [old, new] = sides.each_ref().map(|side| side.function(name));
        let (values, calls) = ([old.values, new.values].concat(), [old.calls, new.calls].concat());
        let logarithms = || values.iter().map(|value| value.ln());
        let usual = logarithms().sum::<f64>() / values.len() as f64;
        let is_large = usual.exp() > SMALLEST * sides[0].mean_total();
        let is_same = calls.iter().all(|count| (count - calls[0]).abs() <= SAME_CALLS * calls[0]);
        (is_large && is_same).then(|| Self {
            weight: (usual / 2.0).exp(),
            stretches: logarithms().map(|logarithm| logarithm - usual).collect(),
        })
    }
}

/// The weighted median of the yardsticks' stretches in one run.
fn median(yardsticks: &[Yardstick], run: usize, half: f64) -> f64 {
    let mut votes: Vec<_> = yardsticks.iter().map(|one| (one.stretches[run], one.weight)).collect();
    votes.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut seen = 0.0;
    let middle = votes.iter().find(|(_, weight)| {
        seen += weight;
        seen >= half
    });
    middle.map_or(0.0, |&(stretch, _)| stretch)
}

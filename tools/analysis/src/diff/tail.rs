//! Compares the 99th percentile of one function's calls.

use tau_model::{Lengths, Unit};

use super::{Diff, Estimate, Options, SIGNIFICANCE, Verdict, conditions, judge};
use crate::{DEVIATIONS_AT_95, Error, MetricInfo, Pattern, Result, Summary};

const SHARE: f64 = 0.99;

/// Like [`compare`](super::compare), with the p99 of `function` in place of the total.
pub fn compare_p99(
    before: &[Summary],
    after: &[Summary],
    function: &Pattern,
    options: &Options,
) -> Result<Diff> {
    let [old, new] = [before, after].map(|runs| side(runs, function));
    let total = Estimate::with_noise(old?, new?, SIGNIFICANCE);
    let is_whole = total.before > 0.0 && before.iter().chain(after).all(conditions::is_whole);
    let verdict = judge([Some(total), None], &total, &[], options);
    let name = format!("p99 of {}", after[0].name(after[0].find(function)?));
    let ids = |runs: &[Summary]| runs.iter().map(|run| run.overview.run.clone()).collect();
    Ok(Diff {
        metric: MetricInfo { name, unit: Unit::Nanoseconds, counted: None, is_from_sites: false },
        before: ids(before),
        after: ids(after),
        total,
        wall: None,
        adjusted: None,
        elapsed: None,
        fail_over: options.fail_over,
        verdict: if is_whole { verdict } else { Verdict::Unmeasured },
        changes: Vec::new(),
        omitted: 0,
        unchanged: 0,
        partly_counted: Vec::new(),
        differences: conditions::differences(before, after),
        counts_only: false,
        is_percentile: true,
        has_cpu_time: false,
    })
}

/// The percentile in each run, and the variance that their mean has at least.
fn side(runs: &[Summary], function: &Pattern) -> Result<(Vec<f64>, f64)> {
    let one = |run: &Summary| {
        let in_run = |text| Error(format!("run {}: {text}", run.overview.run));
        let entry = &run.entries[run.find(function).map_err(|error| in_run(error.0))?];
        let unknown = || {
            let name = &entry.figures.of.name;
            in_run(format!("the p99 of {name} is not known; that needs all its calls to be timed"))
        };
        Ok((entry.figures.p99.ok_or_else(unknown)?, variance_by_chance(&entry.lengths)))
    };
    let (values, variances): (Vec<f64>, Vec<f64>) = runs.iter().map(one).collect::<Result<_>>()?;
    let count = Some(runs.len() as f64).filter(|&count| count > 0.0);
    let count = count.ok_or_else(|| Error("each side needs at least one run".to_owned()))?;
    // Nearly equal lengths may lie in two buckets, which are up to an eighth apart. More runs do not
    // help there, so the interval of the two sides together always covers that.
    let bucket = values.iter().sum::<f64>() / count / 8.0;
    let of_buckets = (bucket / DEVIATIONS_AT_95).powi(2) / 2.0;
    Ok((values, of_buckets + variances.iter().sum::<f64>() / count.powi(2)))
}

/// The variance that comes from having only so many calls: the true percentile may lie some ranks
/// above or below the measured one.
fn variance_by_chance(lengths: &Lengths) -> f64 {
    let calls = lengths.histogram.count() as f64;
    let reach = DEVIATIONS_AT_95 * (SHARE * (1.0 - SHARE) / calls).sqrt();
    let at = |share: f64| lengths.quantile(share.min(1.0)).unwrap_or(0.0);
    ((at(SHARE + reach) - at(SHARE - reach)) / 2.0 / DEVIATIONS_AT_95).powi(2)
}

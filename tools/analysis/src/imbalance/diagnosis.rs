//! Whether the slow workers have more to do, or do the same more slowly.

use std::collections::BTreeSet;

use serde::Serialize;
use tau_model::{Metric, Run, Unit};

use super::workers::{Load, Worker, WorkerSet};
use super::{Members, Workers};
use crate::metrics;

/// Above this load balance no worker counts as slow.
const BALANCED: f64 = 0.95;
/// A function below this share of the work is too small to show a worker's speed.
const SIGNIFICANT_SHARE: f64 = 0.02;

/// The slow workers, compared with the others.
#[derive(Clone, Debug, Serialize)]
pub struct Diagnosis {
    /// Those whose work is nearer to the maximum than to the mean.
    pub workers: Members,
    /// Their hosts, where known.
    pub hosts: Vec<String>,
    /// Their mean work over that of the others, if the others did any.
    pub ratio: Option<f64>,
    /// The most likely reason.
    pub reason: Reason,
    /// Whether the figures are wall-clock times without CPU times, and so may include time off the
    /// processor.
    #[serde(skip)]
    pub lacks_cpu_time: bool,
}

/// Why some workers take longer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    /// More work: they make more calls of the same functions.
    MoreCalls,
    /// They spend the time off the processor: it is shared, or they block.
    NotRunning,
    /// They spend the time in functions that the others do not run.
    OtherFunctions,
    /// More work: as many calls, but more instructions, or more CPU time in only some functions. In
    /// a metric that is no time: more of it in each call.
    LongerCalls,
    /// The same work takes longer, on all the workers of some hosts and on no others.
    SlowerHost,
    /// The same work takes longer, but not on all the workers of a host.
    SlowerCore,
    /// As many calls take longer, and nothing tells larger calls from a slower or shared processor.
    Unclear,
}

/// Which metrics are available to tell more work from a slower processor.
#[derive(Clone, Copy)]
pub(super) struct Evidence<'a> {
    /// The metric that they are in.
    pub metric: &'a Metric,
    /// Whether every worker's CPU time is known beside its elapsed time.
    pub has_cpu_time: bool,
    /// Whether the figures are wall-clock times without CPU times.
    pub lacks_cpu_time: bool,
    /// Whether every worker's instructions were counted.
    pub has_instructions: bool,
}

pub(super) fn diagnose(
    run: &Run,
    all: &WorkerSet,
    across: Workers,
    (mean_work, max_work): (f64, f64),
    evidence: Evidence,
    is_work: impl Fn(usize) -> bool,
) -> Option<Diagnosis> {
    if mean_work >= BALANCED * max_work {
        return None;
    }
    let threshold = f64::midpoint(mean_work, max_work);
    let (slow, others): (Vec<&Worker>, Vec<_>) =
        all.workers.iter().partition(|w| w.work > threshold);
    let mean = |some: &[&Worker]| some.iter().map(|w| w.work).sum::<f64>() / some.len() as f64;
    let hosts = |some: &[&Worker]| -> BTreeSet<&str> {
        some.iter().map(|worker| run.processes[worker.process].host.as_str()).collect()
    };
    let slow_hosts = hosts(&slow);
    let whole_hosts = !slow_hosts.contains("") && slow_hosts.is_disjoint(&hosts(&others));
    let functions = compare_functions(all, threshold, slow.len(), is_work);
    let ids: Vec<_> = slow.iter().map(|worker| worker.id).collect();
    Some(Diagnosis {
        workers: Members::new(&ids, &all.workers, across),
        hosts: slow_hosts.into_iter().filter(|host| !host.is_empty()).map(str::to_owned).collect(),
        ratio: Some(mean(&slow) / mean(&others)).filter(|ratio| ratio.is_finite()),
        reason: reason(&functions, whole_hosts, evidence),
        lacks_cpu_time: evidence.lacks_cpu_time,
    })
}

/// Each working function's mean load on a slow worker and on another one. Where there are more slow
/// workers than are kept, the slowest stand for them all.
fn compare_functions(
    all: &WorkerSet,
    threshold: f64,
    slow_count: usize,
    is_work: impl Fn(usize) -> bool,
) -> Vec<(Load, Load)> {
    let (mut sums, mut kept) = (vec![Load::default(); all.functions.len()], 0);
    for (_, loads) in all.slowest.above(threshold) {
        loads.iter().for_each(|&(key, load)| sums[key] += load);
        kept += 1;
    }
    let compare = |key: usize| {
        let slow = sums[key].per(kept);
        let others = all.functions[key].sum - slow.times(slow_count);
        (slow, others.per(all.workers.len() - slow_count))
    };
    (0..sums.len()).filter(|&key| is_work(key)).map(compare).collect()
}

fn reason(functions: &[(Load, Load)], whole_hosts: bool, evidence: Evidence) -> Reason {
    let Evidence { metric, has_cpu_time, lacks_cpu_time, has_instructions } = evidence;
    // Counts, bytes and blocked time do not depend on the processor's speed, so they settle the
    // reason.
    let reason_from_metric = match metric.unit {
        Unit::Nanoseconds => {
            metrics::position([&*metric.name], "BLOCKED_TIME").map(|_| Reason::NotRunning)
        }
        Unit::Count | Unit::Bytes => Some(Reason::LongerCalls),
    };
    let (mut slow, mut others) = (Load::default(), Load::default());
    // `at_usual_speed` is what the slow workers' calls would have cost at the other workers' speed.
    // `apart` is the cost of functions that the others never call, so that there is no speed to
    // compare.
    let (mut at_usual_speed, mut apart) = (0.0, 0.0);
    for &(on_slow, on_others) in functions {
        slow += on_slow;
        others += on_others;
        match on_others.calls > 0.0 && on_slow.calls > 0.0 {
            true => {
                let factor = on_slow.calls / on_others.calls;
                at_usual_speed +=
                    on_others.value * factor + on_others.in_uncounted * (factor - 1.0);
            }
            // Both ran it, but only samples saw that, and they count no calls.
            false if on_slow.calls == 0.0 && on_others.value > 0.0 && on_slow.value > 0.0 => {
                at_usual_speed += on_others.value;
            }
            false => apart += on_slow.value,
        }
    }
    let slowdown = slow.value / others.value;
    let explains = |growth: f64| growth - 1.0 >= (slowdown - 1.0) / 2.0;
    if others.value <= 0.0 {
        let in_common = reason_from_metric.filter(|_| apart < slow.value / 2.0);
        return in_common.unwrap_or(Reason::OtherFunctions);
    } else if explains(at_usual_speed / others.value) {
        return Reason::MoreCalls;
    } else if has_cpu_time && explains(1.0 + (slow.off_cpu - others.off_cpu) / others.value) {
        return Reason::NotRunning;
    } else if explains((at_usual_speed + apart) / others.value) {
        return Reason::OtherFunctions;
    } else if let Some(reason) = reason_from_metric {
        return reason;
    }
    let slower = if whole_hosts { Reason::SlowerHost } else { Reason::SlowerCore };
    if has_instructions && others.instructions > 0.0 {
        let executes_more = explains(slow.instructions / others.instructions);
        return if executes_more { Reason::LongerCalls } else { slower };
    }
    let significant = functions
        .iter()
        .filter(|(a, b)| a.calls > 0.0 && b.value >= SIGNIFICANT_SHARE * others.value);
    let per_call: Vec<_> =
        significant.map(|(a, b)| (a.value / a.calls) / (b.value / b.calls)).collect();
    match per_call[..] {
        _ if per_call.iter().any(|ratio| ratio - 1.0 < (slowdown - 1.0) / 4.0) => {
            // Another program may have taken the processor for only a part of the run.
            if lacks_cpu_time { Reason::Unclear } else { Reason::LongerCalls }
        }
        [] | [_] if !whole_hosts => Reason::Unclear,
        _ => slower,
    }
}

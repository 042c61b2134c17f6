//! Describes how work is spread over the workers.

use std::collections::BTreeMap;

use tau_model::LocationId;
use tau_text::ranges;

use super::workers::{FunctionLoad, Load, Worker};
use super::{Members, Uneven, Workers};
use crate::Named;

/// The load balance between the ranks of these threads, and within them.
pub(super) fn balances(threads: &[Worker]) -> [f64; 2] {
    let mut ranks = BTreeMap::<u32, (f64, f64, f64)>::new();
    for thread in threads {
        let (count, sum, most) = ranks.entry(thread.id.node).or_default();
        (*count, *sum, *most) = (*count + 1.0, *sum + thread.work, most.max(thread.work));
    }
    let means = || ranks.values().map(|(count, sum, _)| sum / count);
    let wholes =
        [means().fold(0.0, f64::max) * ranks.len() as f64, ranks.values().map(|it| it.2).sum()];
    wholes.map(|whole| if whole > 0.0 { means().sum::<f64>() / whole } else { 1.0 })
}

pub(super) fn uneven(
    function: Named,
    load: &FunctionLoad,
    workers: &[Worker],
    across: Workers,
) -> Uneven {
    let mean = load.sum.per(workers.len()).value;
    let (mut on_slowest, mut ids) = (Load::default(), Vec::new());
    let threshold = f64::midpoint(mean, load.max);
    for &(value, (worker, calls)) in load.slowest.above(threshold) {
        on_slowest += Load { value, calls, ..Load::default() };
        ids.push(workers[worker as usize].id);
    }
    let slow = on_slowest.per(ids.len());
    let others = (load.sum - on_slowest).per(workers.len() - ids.len());
    let ratio = |a: f64, b: f64| Some(a / b).filter(|ratio| ratio.is_finite() && !ids.is_empty());
    Uneven {
        function,
        ran_on: load.ran_on,
        min: if load.ran_on < workers.len() as u64 { 0.0 } else { load.min },
        mean,
        max: load.max,
        excess: (load.max - mean).max(0.0),
        calls_ratio: ratio(slow.calls, others.calls),
        per_call_ratio: ratio(slow.value / slow.calls, others.value / others.calls),
        slowest: Members {
            truncated: load.slowest.has_dropped_above(threshold),
            ..Members::new(&ids, workers, across)
        },
    }
}

impl Members {
    pub(super) fn new(ids: &[LocationId], all: &[Worker], across: Workers) -> Self {
        let one_process = all.iter().all(|worker| worker.process == all[0].process);
        let mut by_process: BTreeMap<_, Vec<u32>> = BTreeMap::new();
        for id in ids {
            let (process, number) = match across {
                Workers::Ranks => (None, id.node),
                Workers::Threads => ((!one_process).then_some((id.node, id.context)), id.thread),
            };
            by_process.entry(process).or_default().push(number);
        }
        let first = by_process.values().next();
        let rank_of = |(process, numbers): (&Option<(u32, u32)>, _)| {
            process.filter(|it| it.1 == 0 && Some(numbers) == first).map(|it| it.0)
        };
        let ranks = by_process.iter().map(rank_of).collect::<Option<Vec<_>>>().map(ranges);
        let prefix = |(node, context)| format!("{node}.{context}.");
        let group = |(process, numbers): (Option<_>, _)| {
            (process.map(prefix).unwrap_or_default(), ranges(numbers))
        };
        let groups: Vec<_> = by_process.into_iter().map(group).collect();
        let list: Vec<_> =
            groups.iter().map(|(prefix, numbers)| format!("{prefix}{numbers}")).collect();
        Self { list: list.join(" "), count: ids.len() as u64, truncated: false, groups, ranks }
    }
}

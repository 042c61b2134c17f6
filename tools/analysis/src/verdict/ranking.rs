//! The largest rows in the chosen metric.

use std::collections::BTreeMap;

use tau_model::division::OVERHEAD;
use tau_model::{Count, ROOT_NAME};
use tau_text::{brief, percent};

use super::advisor::{Advisor, HOT};
use super::functions::{Doing, Id, NOBODY};
use super::{Advice, AdviceKind, TopFunction};
use crate::{Activity, Entry, Summary, rank_by, share};

/// The number of rows.
const ROWS: usize = 5;

fn ranked(summary: &Summary) -> Vec<&Entry> {
    let mut entries = Vec::from_iter(summary.timed().map(|it| it.1));
    entries.retain(|it| it.figures.exclusive > 0.0 || it.figures.calls > 0);
    entries.retain(|it| ![ROOT_NAME, OVERHEAD].contains(&&*it.figures.of.name));
    rank_by(&mut entries, |entry| entry.figures.exclusive);
    entries
}

/// The program's own functions with the time of the libraries that they call, and the calls that wait.
/// A ranking that is led by `malloc` or `write` does not say what to change.
pub fn by_owner(advisor: &Advisor, summary: &Summary) -> Vec<TopFunction> {
    let is_listed = |doing| !matches!(doing, Doing::Idle | Doing::Other);
    let is_own =
        |(doing, id): (Doing, Id)| id != NOBODY && (doing.is_work() || doing == Doing::Blocked);
    let doubtful = advisor.details.doubtful.iter().map(|(&id, &time)| ((Doing::Compute, id), time));
    let all = advisor.details.totals.iter().map(|(&cause, &time)| (cause, time)).chain(doubtful);
    let own = all.filter(|it| is_own(it.0));
    let calls = advisor.details.callees.iter().filter(|it| !is_own(it.0.0));
    let mut times = BTreeMap::<(Id, bool), f64>::new();
    for ((doing, id), time) in own.chain(calls.map(|(&(cause, id), sums)| ((cause.0, id), sums.0)))
    {
        if is_listed(doing) {
            *times.entry((id, doing.is_work())).or_default() += time;
        }
    }
    let mut times = Vec::from_iter(times);
    rank_by(&mut times, |it| it.1);
    let row = |((id, is_work), value)| {
        let function = advisor.functions.named(id).clone();
        let figures = summary.ran().map(|it| &it.1.figures).find(|it| it.of.name == function.name);
        TopFunction {
            calls: figures.filter(|it| it.count == Count::Exact).map(|it| it.calls),
            function,
            activity: if is_work { Activity::Work } else { Activity::Waiting },
            value,
            share: share(value, summary.overview.total),
        }
    };
    let rows = times.into_iter().take(ROWS).map(row);
    rows.filter(|it: &TopFunction| it.calls.is_some() || it.share >= 0.01).collect()
}

pub fn top(summary: &Summary) -> Vec<TopFunction> {
    let row = |Entry { figures, activity, .. }: &Entry| TopFunction {
        function: figures.of.clone(),
        activity: *activity,
        value: figures.exclusive,
        share: share(figures.exclusive, summary.overview.total),
        calls: (figures.count == Count::Exact).then_some(figures.calls),
    };
    ranked(summary).into_iter().take(ROWS).map(row).collect()
}

/// The advice for a metric other than wall-clock time: the functions that have much of it.
pub fn in_metric(summary: &Summary) -> Vec<Advice> {
    let (overview, mut waits_above, mut advice) = (&summary.overview, false, Vec::new());
    for entry in ranked(summary) {
        let (function, saving) = (&entry.figures.of, entry.figures.exclusive);
        let share = share(saving, overview.total);
        waits_above |= entry.activity == Activity::Waiting;
        if share < HOT || advice.len() == 3 {
            break;
        } else if entry.activity == Activity::Work {
            let (name, metric) = (brief(&function.name), &overview.metric.name);
            let above = if waits_above { " The rows above it are waiting." } else { "" };
            advice.push(Advice {
                kind: AdviceKind::HotFunction,
                function: function.clone(),
                saving,
                share,
                text: format!("{name} has {} of {metric} by itself.{above}", percent(share)),
                evidence: ["tau", "report", "--metric", metric].map(str::to_owned).into(),
            });
        }
    }
    advice
}

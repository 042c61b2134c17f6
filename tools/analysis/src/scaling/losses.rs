//! The time that each call path loses against perfect scaling.

use std::collections::BTreeMap;

use serde::Serialize;
use tau_model::CallTree;

use super::Chosen;
use crate::{Activity, Named, Summary};

/// A path is serial if one thread has this share of its time.
const SERIAL_SHARE: f64 = 0.95;

/// A loss below this share of the wall time is not listed.
const NEGLIGIBLE: f64 = 0.01;

/// A call path that does not scale.
#[derive(Clone, Debug, Serialize)]
pub struct Loss {
    /// The function at its end.
    #[serde(flatten)]
    pub function: Named,
    /// The path, outermost first; only the function, if the runs do not reach it in the same ways.
    pub path: Vec<String>,
    /// Its exclusive time on its slowest thread, at each point.
    pub times: Vec<f64>,
    /// The time at the last point, minus the time that perfect scaling from the first point would
    /// give.
    pub lost: f64,
    /// That as a share of the last point's wall time.
    pub share: f64,
    /// The likely reason.
    pub reason: Reason,
}

/// Why a path does not scale.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    /// It runs on one thread.
    Serial,
    /// Its work is spread unevenly.
    Uneven,
    /// Its sum over the threads grows: work is repeated on each, or they contend.
    Grows,
    /// It communicates, or waits for the others.
    Waiting,
}

/// A function's exclusive time along one path, or along all.
#[derive(Clone, Copy, Default)]
struct Time {
    most: f64,
    sum: f64,
    node: Option<usize>,
}

/// One function in one run.
#[derive(Default)]
struct Function {
    entry: usize,
    whole: Time,
    /// By an id that the same path has in every run.
    paths: BTreeMap<u32, Time>,
}

/// The paths of all runs. A node has its function's name, and whether its callers are unknown.
type PathIds<'a> = CallTree<(&'a str, bool), ()>;

fn functions<'a>(run: &'a Summary, ids: &mut PathIds<'a>) -> BTreeMap<&'a str, Function> {
    let mut functions = BTreeMap::new();
    for (entry, found) in run.timed() {
        let (most, sum) = (run.over_threads(found).exclusive.max, found.figures.exclusive);
        let whole = Time { most, sum, node: None };
        functions.insert(run.name(entry), Function { entry, whole, paths: BTreeMap::new() });
    }
    let id_of =
        ids.merge(&run.tree, |node| Some((run.name(node.region.entry()), node.region.cut_short)));
    for (index, node) in run.tree.iter().enumerate() {
        let name = run.name(node.region.entry());
        if let Some(function) = functions.get_mut(name).filter(|_| !node.region.cut_short) {
            let time = Time {
                most: node.totals.most_on_a_thread,
                sum: node.totals.exclusive,
                node: Some(index),
            };
            function.paths.insert(id_of[index], time);
        }
    }
    functions
}

/// `ideal` is what perfect scaling multiplies a time by, from the first run to the last.
pub(super) fn losses(runs: &[Chosen], ideal: f64) -> Vec<Loss> {
    let mut ids = PathIds::default();
    let all: Vec<_> = runs.iter().map(|run| functions(run.summary, &mut ids)).collect();
    let last = &runs[runs.len() - 1];
    let mut losses = Vec::new();
    for (name, function) in &all[all.len() - 1] {
        let same_paths = |base: &Function| base.paths.keys().eq(function.paths.keys());
        let by_path = !function.paths.is_empty() && all[0].get(name).is_none_or(same_paths);
        let paths = function.paths.keys().map(|&id| Some(id)).filter(|_| by_path);
        for path in paths.chain((!by_path).then_some(None)) {
            let time = |run: &BTreeMap<&str, Function>| {
                let function = run.get(name)?;
                path.map_or(Some(function.whole), |id| function.paths.get(&id).copied())
            };
            let times: Vec<_> = all.iter().map(|run| time(run).unwrap_or_default()).collect();
            losses.extend(loss(last, function.entry, &times, ideal));
        }
    }
    losses
}

fn loss(run: &Chosen, entry: usize, times: &[Time], ideal: f64) -> Option<Loss> {
    let (summary, time) = (run.summary, times[times.len() - 1]);
    let (allowed, mean) = (times[0].most * ideal, time.sum / run.workers as f64);
    let lost = Some(time.most - allowed).filter(|&lost| lost >= NEGLIGIBLE * run.wall)?;
    let found = &summary.entries[entry];
    let only_waits = summary.over_threads(found).exclusive.count == 1
        && summary.overview.rank_count == 1
        && !summary.can_have_run_alone(found);
    let reason = match found.activity {
        Activity::Waiting => Reason::Waiting,
        _ if only_waits => Reason::Waiting,
        _ if time.most >= SERIAL_SHARE * time.sum => Reason::Serial,
        _ if time.most - mean > mean - allowed => Reason::Uneven,
        _ => Reason::Grows,
    };
    let path = time.node.map_or(vec![summary.name(entry)], |node| summary.path(node));
    Some(Loss {
        function: summary.named(entry),
        path: path.into_iter().map(str::to_owned).collect(),
        times: times.iter().map(|time| time.most).collect(),
        lost,
        share: lost / run.wall,
        reason,
    })
}

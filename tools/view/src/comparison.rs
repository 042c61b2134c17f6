//! The `comparison` part: this run against a baseline.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rustc_hash::FxHashSet;
use serde::Serialize;
use tau_analysis::diff::{self, Diff};
use tau_analysis::{Scope, Summary};
use tau_model::{CallTree, Measure, Problem, ProblemKind, TreeNode};

use crate::names::Names;
use crate::parts::{Parts, Unit, words};

/// Two runs are taken to be of different programs if less than this share of one's total is in
/// functions that the other has too.
const MIN_SHARED: f64 = 0.1;

/// The `comparison` part.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Comparisons {
    /// One for each metric that all the runs have.
    by_metric: Vec<Comparison>,
    /// Sentences on what else differs between the runs.
    notices: Vec<String>,
    names: Names,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct Comparison {
    metric: String,
    unit: Unit,
    /// The ids of the baseline's runs.
    baselines: Vec<String>,
    total: Estimate,
    wall: Option<Estimate>,
    verdict: Verdict,
    changes: Vec<Change>,
    /// How many functions changed too little to be listed.
    unchanged: usize,
    tree: Vec<SharedPath>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
enum Verdict {
    Regression,
    Improvement,
    Unchanged,
    Inconclusive,
    Unmeasured,
}

/// A figure's mean in the baseline and its value in this run.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct Estimate {
    before: f64,
    after: f64,
    change: f64,
}

/// How one function changed.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct Change {
    name: String,
    /// Its exclusive value.
    value: Estimate,
    /// The change as a share of the baseline's total.
    share: f64,
    calls: Estimate,
    kind: String,
    new_calls: Option<NewCalls>,
}

/// The caller that adds the most calls, and how many it adds.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct NewCalls {
    caller: String,
    calls: f64,
}

/// A call path in either run. Each pair is its mean value in the baseline and its value in this run.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct SharedPath {
    parent: Option<usize>,
    name: String,
    inclusive: [f64; 2],
    exclusive: [f64; 2],
}

impl Comparison {
    fn new(diff: Diff, tree: Vec<SharedPath>) -> Self {
        let estimate =
            |diff::Estimate { before, after, change, .. }| Estimate { before, after, change };
        let change = |change: diff::Change| Change {
            name: change.function.name,
            value: estimate(change.value),
            share: change.share,
            calls: estimate(change.calls),
            kind: words(&change.kind),
            new_calls: change
                .new_calls
                .map(|new| NewCalls { caller: new.caller.name, calls: new.calls }),
        };
        Self {
            metric: diff.metric.name,
            unit: diff.metric.unit.into(),
            baselines: diff.before,
            total: estimate(diff.total),
            wall: diff.wall.map(estimate),
            verdict: match diff.verdict {
                diff::Verdict::Regression => Verdict::Regression,
                diff::Verdict::Improvement => Verdict::Improvement,
                diff::Verdict::Unchanged => Verdict::Unchanged,
                diff::Verdict::Inconclusive => Verdict::Inconclusive,
                diff::Verdict::Unmeasured => Verdict::Unmeasured,
            },
            changes: diff.changes.into_iter().map(change).collect(),
            unchanged: diff.unchanged,
            tree,
        }
    }
}

pub fn measure(path: &Path, metric: Option<&str>) -> Result<Summary> {
    let scope = Scope { metric: metric.map(str::to_owned), ..Scope::of_time() };
    let summary = diff::measure(&mut *tau_input::open(Some(path))?, &scope);
    summary.with_context(|| path.display().to_string())
}

pub fn measure_all(paths: &[PathBuf], metric: Option<&str>) -> Result<Vec<Summary>> {
    paths.iter().map(|path| measure(path, metric)).collect()
}

/// The problems of the other runs, without those that are only notes.
pub fn problems_of(others: &[Summary]) -> Vec<Problem> {
    let named = |summary: &Summary| {
        let serious = summary.problems.iter().filter(|problem| problem.kind != ProblemKind::Note);
        let run = &summary.overview.run;
        serious.map(|p| Problem::new(p.kind, format!("in {run}: {p}"))).collect::<Vec<_>>()
    };
    others.iter().flat_map(named).collect()
}

/// Adds a comparison of `run` with the `baselines` in each metric that they all have, and returns
/// the baselines' problems.
pub fn add(run: &Path, baselines: &[PathBuf], parts: &mut Parts) -> Result<Vec<Problem>> {
    let (first, first_baselines) = (measure(run, None)?, measure_all(baselines, None)?);
    let in_common = first.overview.metrics.iter().filter(|metric| {
        let has_it =
            |summary: &Summary| summary.overview.metrics.iter().any(|m| m.name == metric.name);
        !metric.is_from_sites && first_baselines.iter().all(has_it)
    });
    let options = diff::Options { fixed_metric: true, ..diff::Options::default() };
    let (mut by_metric, mut differences) = (Vec::new(), Vec::new());
    for metric in in_common.map(|metric| Some(metric.name.as_str())) {
        let (before, after) = (measure_all(baselines, metric)?, [measure(run, metric)?]);
        let diff = diff::compare(&before, &after, &options)?;
        differences = diff.differences.iter().map(describe).collect();
        by_metric.push(Comparison::new(diff, side_by_side([&before, &after])));
    }
    anyhow::ensure!(!by_metric.is_empty(), "the run and its baseline have no metric in common");
    let runs = || first_baselines.iter().chain([&first]);
    let names = Names::of(runs().flat_map(function_names));
    let notices = different_programs(runs()).into_iter().chain(differences).collect();
    parts.json("comparison", &Comparisons { by_metric, notices, names });
    Ok(problems_of(&first_baselines))
}

/// Merges the call trees of both sides, matching paths by their names.
fn side_by_side(sides: [&[Summary]; 2]) -> Vec<SharedPath> {
    let mut tree = CallTree::<&str, [Measure; 2]>::default();
    for (side, runs) in sides.into_iter().enumerate() {
        for summary in runs {
            let merged = tree.merge(&summary.tree, |node| Some(summary.name(node.region.entry())));
            for (node, index) in summary.tree.iter().zip(merged) {
                let mean = &mut tree[index as usize].totals[side];
                mean.inclusive += node.totals.inclusive / runs.len() as f64;
                mean.exclusive += node.totals.exclusive / runs.len() as f64;
            }
        }
    }
    let row = |node: &TreeNode<&str, [Measure; 2]>| SharedPath {
        parent: node.parent.map(|parent| parent as usize),
        name: node.region.to_owned(),
        inclusive: node.totals.map(|side| side.inclusive),
        exclusive: node.totals.map(|side| side.exclusive),
    };
    tree.iter().map(row).collect()
}

fn function_names(run: &Summary) -> impl Iterator<Item = &str> {
    run.ran().map(|(_, entry)| entry.figures.of.name.as_str())
}

fn describe(difference: &diff::Difference) -> String {
    let [before, after] = [&difference.before, &difference.after].map(|values| {
        let shown: Vec<_> = values.iter().map(|v| if v.is_empty() { "none" } else { v }).collect();
        if shown.is_empty() { "not recorded".to_owned() } else { shown.join(", ") }
    });
    format!("The runs differ in {}: {before} → {after}", difference.what)
}

/// A warning if the runs seem to be of different programs, by their names or by their functions.
pub fn different_programs<'a>(runs: impl Iterator<Item = &'a Summary> + Clone) -> Option<String> {
    let executables = runs.clone().filter_map(|run| run.overview.metadata.get("Executable"));
    let programs: BTreeSet<_> = executables.filter_map(|path| path.rsplit('/').next()).collect();
    if programs.len() > 1 {
        let programs = Vec::from_iter(programs).join(", ");
        return Some(format!("These runs are of different programs: {programs}."));
    }
    let first = runs.clone().next()?;
    let known: FxHashSet<_> = function_names(first).collect();
    let other = runs.skip(1).find(|run| {
        let figures = run.timed().map(|(_, entry)| &entry.figures);
        let shared = figures.filter(|figures| known.contains(figures.of.name.as_str()));
        shared.map(|figures| figures.exclusive).sum::<f64>() < MIN_SHARED * run.overview.total
    })?;
    Some(format!(
        "These runs seem to be of different programs: {} and {} have few functions in common.",
        first.overview.run, other.overview.run
    ))
}

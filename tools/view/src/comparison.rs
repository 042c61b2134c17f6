//! The `comparison` and `scaling` parts, which are about several runs.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Serialize;
use tau_analysis::diff::{self, Diff};
use tau_analysis::{Scope, Summary, scaling};
use tau_model::{CallTree, Measure, Problem, ProblemKind, TreeNode};

use crate::parts::Parts;

#[derive(Serialize)]
struct Comparison {
    diff: Diff,
    tree: Vec<SharedPath>,
}

/// A call path in either run. Each pair is its mean value before and its value after.
#[derive(Serialize)]
struct SharedPath {
    parent: Option<usize>,
    name: String,
    inclusive: [f64; 2],
    exclusive: [f64; 2],
}

fn measure(path: &Path, metric: Option<&str>) -> Result<Summary> {
    let scope = Scope { metric: metric.map(str::to_owned), ..Scope::of_time() };
    let summary = diff::measure(&mut *tau_input::open(Some(path))?, &scope);
    summary.with_context(|| path.display().to_string())
}

fn measure_all(paths: &[PathBuf], metric: Option<&str>) -> Result<Vec<Summary>> {
    paths.iter().map(|path| measure(path, metric)).collect()
}

/// The problems of the other runs, but for mere notes.
fn problems_of(others: &[Summary]) -> Vec<Problem> {
    let named = |summary: &Summary| {
        let serious = summary.problems.iter().filter(|problem| problem.kind != ProblemKind::Note);
        let run = &summary.overview.run;
        serious.map(|p| Problem::new(p.kind, format!("in {run}: {p}"))).collect::<Vec<_>>()
    };
    others.iter().flat_map(named).collect()
}

/// Adds a comparison of `run` with the `baselines` in each metric that they all have, and returns
/// the baselines' problems.
pub fn compare(run: &Path, baselines: &[PathBuf], parts: &mut Parts) -> Result<Vec<Problem>> {
    let (first, first_baselines) = (measure(run, None)?, measure_all(baselines, None)?);
    let in_common = first.overview.metrics.iter().filter(|metric| {
        let has_it =
            |summary: &Summary| summary.overview.metrics.iter().any(|m| m.name == metric.name);
        first_baselines.iter().all(has_it)
    });
    let options = diff::Options { fixed_metric: true, ..diff::Options::default() };
    let mut comparisons = Vec::new();
    for metric in in_common.map(|metric| Some(metric.name.as_str())) {
        let (before, after) = (measure_all(baselines, metric)?, [measure(run, metric)?]);
        let diff = diff::compare(&before, &after, &options)?;
        comparisons.push(Comparison { diff, tree: side_by_side([&before, &after]) });
    }
    anyhow::ensure!(!comparisons.is_empty(), "the run and its baseline have no metric in common");
    parts.json("comparison", &comparisons);
    Ok(problems_of(&first_baselines))
}

/// Lays the call trees of both sides over each other, matching paths by their names.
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

/// Adds how `run` and the `others` scale, and returns the others' problems.
pub fn scale(run: &Path, others: &[PathBuf], parts: &mut Parts) -> Result<Vec<Problem>> {
    let mut runs = measure_all(others, None)?;
    let problems = problems_of(&runs);
    runs.push(measure(run, None)?);
    parts.json("scaling", &scaling::scaling(&runs, &scaling::Options::default())?);
    Ok(problems)
}

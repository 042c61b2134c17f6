//! The `scaling` part: how runs with more and more threads or ranks compare.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;
use tau_analysis::scaling;
use tau_model::Problem;

use crate::comparison::{different_programs, measure, measure_all, problems_of};
use crate::names::Names;
use crate::parts::{Parts, words};

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Scaling<'a> {
    /// What the workers are: `ranks` or `threads`.
    across: String,
    points: Vec<ScalingPoint<'a>>,
    losses: Vec<Loss<'a>>,
    notices: Vec<String>,
    names: Names,
}

/// The run that stands for one number of workers.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct ScalingPoint<'a> {
    run: &'a str,
    workers: u64,
    wall: f64,
    speed_up: f64,
    efficiency: f64,
}

/// A call path that takes longer than perfect scaling allows.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct Loss<'a> {
    name: &'a str,
    caller: &'a str,
    /// Its time at each point.
    times: &'a [f64],
    lost: f64,
    reason: &'static str,
}

/// Adds how `run` and the `others` scale, and returns the others' problems. `workers` is empty, or
/// has the number of workers of `run` and then of each of the `others`.
pub fn add(
    run: &Path,
    others: &[PathBuf],
    workers: &[u64],
    parts: &mut Parts,
) -> Result<Vec<Problem>> {
    let mut runs = measure_all(others, None)?;
    let problems = problems_of(&runs);
    runs.insert(0, measure(run, None)?);
    let options = scaling::Options { workers: workers.to_vec(), ..scaling::Options::default() };
    let study = scaling::scaling(&runs, &options)?;
    let points = study.points.iter().map(|point| {
        let scaling::Point { ref run, workers, wall, speed_up, efficiency, .. } = *point;
        ScalingPoint { run, workers, wall, speed_up, efficiency }
    });
    let losses = study.losses.iter().map(|loss| Loss {
        name: &loss.function.name,
        caller: loss.path.iter().nth_back(1).map_or("", String::as_str),
        times: &loss.times,
        lost: loss.lost,
        reason: tau_render::scaling::reason_name(loss.reason),
    });
    let losses: Vec<_> = losses.collect();
    let part = Scaling {
        across: words(&study.across),
        points: points.collect(),
        names: Names::of(losses.iter().flat_map(|loss| [loss.name, loss.caller])),
        notices: different_programs(runs.iter()).into_iter().collect(),
        losses,
    };
    parts.json("scaling", &part);
    Ok(problems)
}

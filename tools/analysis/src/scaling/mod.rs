//! `tau scaling`: what more threads or ranks gain, and which call paths stop gaining.

mod losses;

use serde::Serialize;
use tau_model::ROOT_NAME;

pub use losses::{Loss, Reason};

use crate::imbalance::Workers;
use crate::{Activity, Error, Pattern, Result, Summary, keep_top, rank_by, share};

/// Only functions with this share of the total are used to count the workers.
const SIZEABLE: f64 = 0.01;

/// How many of the largest functions are tried as the unit of work.
const UNIT_CANDIDATES: usize = 100;

/// How to read the runs.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Whether the problem grew in step with the workers.
    pub weak: bool,
    /// The function whose calls count the work done.
    pub unit: Option<Pattern>,
    /// Each run's number of workers, if that is not to be taken from the runs.
    pub workers: Vec<u64>,
    /// The most paths to give.
    pub top: Option<usize>,
}

/// The answer. Times are in nanoseconds.
#[derive(Clone, Debug, Serialize)]
pub struct Scaling {
    /// What the workers are.
    pub across: Workers,
    /// The function whose calls are the throughput; `None` if the first point's whole run is.
    pub unit: Option<String>,
    /// One for each number of workers, rising. The first is the baseline.
    pub points: Vec<Point>,
    /// The paths that take longer at the last point than perfect scaling allows, worst first.
    pub losses: Vec<Loss>,
    /// How many more there are.
    pub omitted: usize,
    /// The parallel runtime whose calls a run lacks, if any. No losses are then listed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unseen: Option<crate::Unseen>,
}

/// The runs with one number of workers.
#[derive(Clone, Debug, Serialize)]
pub struct Point {
    /// That number.
    #[serde(rename = "worker_count")]
    pub workers: u64,
    /// How many runs had it.
    #[serde(rename = "run_count")]
    pub runs: usize,
    /// The id of the one with the median wall time, which stands for them.
    pub run: String,
    /// Its wall time.
    pub wall: f64,
    /// Its units of work per second.
    pub throughput: f64,
    /// Its work per second over the baseline's.
    pub speed_up: f64,
    /// The speed-up over the growth in workers.
    pub efficiency: f64,
}

/// The run that represents all runs with the same number of workers.
struct Chosen<'a> {
    summary: &'a Summary,
    workers: u64,
    runs: usize,
    wall: f64,
}

/// Compares runs that were read with [`measure`](crate::diff::measure), in any order.
pub fn scaling(runs: &[Summary], options: &Options) -> Result<Scaling> {
    let chosen = choose(runs, &options.workers)?;
    let calls = |pattern: &Pattern, run: &Chosen| {
        let found = run.summary.find(pattern);
        let entry =
            found.map_err(|error| Error(format!("{}: {error}", run.summary.overview.run)))?;
        Ok(run.summary.entries[entry].figures.calls as f64)
    };
    let work = chosen.iter().map(|run| match &options.unit {
        Some(unit) => calls(unit, run),
        None => Ok(if options.weak { run.workers as f64 / chosen[0].workers as f64 } else { 1.0 }),
    });
    let work: Vec<f64> = work.collect::<Result<_>>()?;
    let (base, last) = (&chosen[0], &chosen[chosen.len() - 1]);
    let (unit, units_per_work) = match &options.unit {
        Some(unit) => (Some(base.summary.name(base.summary.find(unit)?).to_owned()), 1.0),
        None => {
            natural_unit(&chosen, &work).map_or((None, 1.0), |(name, calls)| (Some(name), calls))
        }
    };
    let point = |(run, &done): (&Chosen, &f64)| {
        let speed_up = share(done / run.wall, work[0] / base.wall);
        Point {
            workers: run.workers,
            runs: run.runs,
            run: run.summary.overview.run.clone(),
            wall: run.wall,
            throughput: units_per_work * done / (run.wall / 1e9),
            speed_up,
            efficiency: speed_up * base.workers as f64 / run.workers as f64,
        }
    };
    let ideal = share(work[work.len() - 1], work[0]) * base.workers as f64 / last.workers as f64;
    let unseen = chosen.iter().rev().find_map(|run| run.summary.overview.unseen.clone());
    let mut losses = if unseen.is_none() { losses::losses(&chosen, ideal) } else { Vec::new() };
    rank_by(&mut losses, |loss| loss.lost);
    losses.sort_by_key(|loss| loss.reason == Reason::Waiting);
    let all_ranks = runs.iter().all(|run| run.overview.rank_count == run.overview.thread_count);
    Ok(Scaling {
        across: if all_ranks { Workers::Ranks } else { Workers::Threads },
        unit,
        points: chosen.iter().zip(&work).map(point).collect(),
        omitted: keep_top(&mut losses, options.top),
        losses,
        unseen,
    })
}

fn choose<'a>(runs: &'a [Summary], workers: &[u64]) -> Result<Vec<Chosen<'a>>> {
    if !workers.is_empty() && (workers.len() != runs.len() || workers.contains(&0)) {
        return Err(Error(format!(
            "--workers needs {} numbers above 0, one for each run",
            runs.len()
        )));
    }
    let mut all = Vec::new();
    for (index, summary) in runs.iter().enumerate() {
        let overview = &summary.overview;
        let Some(wall) = overview.wall.filter(|&wall| wall > 0.0 && overview.measures_wall_time())
        else {
            return Err(Error(format!("{} has no wall-clock time to compare", overview.run)));
        };
        if let Some(partial) = &overview.partial {
            return Err(Error(format!(
                "{} would look too fast. {}",
                overview.run,
                partial.sentence()
            )));
        }
        all.push((
            workers.get(index).copied().unwrap_or_else(|| workers_of(summary)),
            wall,
            summary,
        ));
    }
    all.sort_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
    let median = |same: &[(u64, f64, &'a Summary)]| {
        let (workers, wall, summary) = same[(same.len() - 1) / 2];
        Chosen { summary, workers, runs: same.len(), wall }
    };
    let chosen: Vec<_> = all.chunk_by(|a, b| a.0 == b.0).map(median).collect();
    if chosen.len() < 2 {
        let text =
            "the runs must differ in their number of threads or ranks; if they do, give --workers";
        return Err(Error(text.to_owned()));
    }
    Ok(chosen)
}

/// The number of workers in a run. In a single process, it is the largest number of threads that
/// ran one sizeable function or a pool's idle timer. That leaves out helper threads and a main
/// thread that only waits. With several ranks, it is the number of all threads.
///
/// Callees count, since in a task graph only the timer around the tasks is on every worker.
fn workers_of(run: &Summary) -> u64 {
    let shared = run.ran().map(|(_, entry)| entry).filter(|entry| {
        let is_large = entry.figures.inclusive >= SIZEABLE * run.overview.total;
        is_large && entry.activity != Activity::Waiting && entry.figures.of.name != ROOT_NAME
    });
    let widest = shared.map(|entry| run.over_threads(entry).exclusive.count).max();
    widest.filter(|_| run.overview.rank_count == 1).unwrap_or(run.overview.thread_count).max(1)
}

/// The largest function whose call count is proportional to the work in every run, and its calls in
/// the first run.
fn natural_unit(chosen: &[Chosen], work: &[f64]) -> Option<(String, f64)> {
    let mut candidates: Vec<_> =
        chosen[0].summary.timed().map(|(_, entry)| &entry.figures).collect();
    candidates.retain(|figures| figures.calls > chosen[0].summary.overview.thread_count);
    rank_by(&mut candidates, |figures| figures.inclusive);
    let follows = |name: &str, calls: f64| {
        chosen.iter().zip(work).all(|(run, work)| {
            let mut all = run.summary.timed().map(|(_, entry)| &entry.figures);
            all.any(|f| f.of.name == name && (f.calls as f64 - calls * work).abs() < 0.5)
        })
    };
    let unit = candidates
        .into_iter()
        .take(UNIT_CANDIDATES)
        .find(|f| follows(&f.of.name, f.calls as f64))?;
    Some((unit.of.name.clone(), unit.calls as f64))
}

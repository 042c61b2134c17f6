//! `tau imbalance`: how evenly work is spread, what makes it uneven, and why.
//!
//! The efficiencies are those of the POP model: parallel efficiency is load balance times
//! communication efficiency.

mod balancer;
mod diagnosis;
mod spread;
mod workers;

use serde::Serialize;
use tau_model::ProfileReader;

pub use balancer::Balancer;
pub use diagnosis::{Diagnosis, Reason};

use crate::scope::accumulate;
use crate::{MetricInfo, Named, Partial, Result, Scope, Unseen, keep_top};
use tau_text::Ranges;

/// What to compare.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Which measurements count.
    pub scope: Scope,
    /// By default ranks, if there are several and they have no OpenMP workers, and else threads.
    pub across: Option<Workers>,
    /// The most causes, and the most waiting functions, to give.
    pub top: Option<usize>,
}

/// The kind of worker that the work is divided among.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Workers {
    /// Ranks, each with all its threads.
    Ranks,
    /// Threads.
    Threads,
}

impl Workers {
    /// `rank` or `thread`.
    pub fn noun(self) -> &'static str {
        if self == Self::Ranks { "rank" } else { "thread" }
    }
}

/// The answer. Values are in the chosen metric.
#[derive(Clone, Debug, Serialize)]
pub struct Imbalance {
    /// The run's id.
    pub run: String,
    /// The metric.
    pub metric: MetricInfo,
    /// What the run lacks, if anything.
    pub partial: Option<Partial>,
    /// What was compared.
    pub across: Workers,
    /// How many of them.
    #[serde(rename = "worker_count")]
    pub count: u64,
    /// Whether the main thread was left out, because it takes no part in the others' work.
    pub main_left_out: bool,
    /// How many threads were left out as helpers, or as OpenMP workers that only some regions use.
    pub occasional_threads: u64,
    /// The time of the longest thread, if the metric is wall-clock time.
    pub wall: Option<f64>,
    /// The mean of the workers' work: all that is neither waiting nor idle.
    pub mean_work: f64,
    /// The most work that one did.
    pub max_work: f64,
    /// The parallel runtime whose calls the run lacks, if any. No balance or efficiency is then given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unseen: Option<Unseen>,
    /// The mean over the maximum; 1 is perfect.
    pub load_balance: Option<f64>,
    /// If the threads of several ranks were compared: the load balance of the ranks' sums.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub between_ranks: Option<f64>,
    /// And that of the threads within each rank.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub within_ranks: Option<f64>,
    /// The share of the wall time that even the busiest worker spends working.
    pub communication_efficiency: Option<f64>,
    /// The share of all threads' wall time that is work.
    pub parallel_efficiency: Option<f64>,
    /// The workers with clearly more work than the mean, and why; `None` if there are none.
    pub slow: Option<Diagnosis>,
    /// The functions whose work is uneven, by falling excess.
    pub causes: Vec<Uneven>,
    /// The functions that wait, by falling mean.
    pub waiting: Vec<Uneven>,
    /// How many further causes there are.
    pub omitted: usize,
}

/// How one function's exclusive value is spread. A worker that never ran it counts with zero.
#[derive(Clone, Debug, Serialize)]
pub struct Uneven {
    /// The function.
    #[serde(flatten)]
    pub function: Named,
    /// How many workers ran it.
    pub ran_on: u64,
    /// The least on one worker.
    pub min: f64,
    /// The mean over all workers.
    pub mean: f64,
    /// The most on one worker.
    pub max: f64,
    /// The maximum less the mean: what spreading it evenly would save at best.
    pub excess: f64,
    /// The workers that are nearer to the maximum than to the mean.
    pub slowest: Members,
    /// The mean number of calls on the `slowest` workers, divided by that on the other workers.
    /// `None` if those made no calls.
    pub calls_ratio: Option<f64>,
    /// Their value per call divided by that of all unlisted workers.
    pub per_call_ratio: Option<f64>,
}

/// Some ranks or threads.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Members {
    /// As `16-19`, or for threads of several processes as `0.0.1-3 1.0.2`.
    pub list: String,
    /// How many are listed.
    pub count: u64,
    /// Whether there may be more than are listed.
    pub truncated: bool,
    /// The parts of `list`: each is a prefix, such as `0.0.`, and the numbers that follow it.
    #[serde(skip)]
    pub groups: Vec<(String, Ranges)>,
    /// If they are the same threads of the first process of some ranks: those ranks.
    #[serde(skip)]
    pub ranks: Option<Ranges>,
}

/// Analyses all remaining profiles of `reader`.
pub fn imbalance(reader: &mut dyn ProfileReader, options: &Options) -> Result<Imbalance> {
    let balancer = accumulate(reader, |run| Balancer::new(run, options), Balancer::add)?;
    let mut imbalance = balancer.finish(reader.run())?;
    imbalance.omitted = keep_top(&mut imbalance.causes, options.top);
    keep_top(&mut imbalance.waiting, options.top);
    Ok(imbalance)
}

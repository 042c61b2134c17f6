//! Adds up what recording has cost a run.

use serde::Serialize;
use tau_model::{Process, Run};

use super::{DEVIATIONS_AT_95, uncertainty};
use crate::share;

/// What one sample costs the thread that it interrupts, in nanoseconds. Nearly all of it is the
/// kernel's timer interrupt, which takes about this long in a virtual machine and less elsewhere.
const SAMPLE_COST_NS: f64 = 25_000.0;

/// Probes all over a program also change the speed of its own code: they compete for registers and caches and change
/// what is inlined, or they run while it waits for memory. No run can measure that. On real programs it slows that code by
/// so many times the probes' own share, give or take the second figure.
const SIDE_EFFECTS: [f64; 2] = [0.2, 0.8];

/// Without samples, much of the probes' time is known only from a measurement with warm caches. On real programs they
/// cost more by the first figure, up to the second as a share of the program's own time.
const UNSAMPLED: [f64; 2] = [0.5, 0.04];

/// The most time that the side effects are taken to move among the functions, as a share of the run.
/// It is fitted to the crates of the benchmark, whose misses are in docs/performance.md.
const MOST_MOVED: f64 = 0.08;

/// What recording has cost.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Overhead {
    /// The estimated nanoseconds in the rows' probes, and in samples and looks, over all threads.
    pub time: f64,
    /// The share of the run that all of recording takes, with its side effects, its start and its end.
    pub share: f64,
    /// Half the 95% interval of that share.
    pub uncertainty: f64,
    /// Whether the probes' time has been subtracted from the figures.
    pub subtracted: bool,
    /// The share of probes, samples and looks in the busy time as measured. Only this distorts the figures.
    #[serde(skip)]
    pub distortion: f64,
    /// The share of the busy time that the side effects of automatic probes may have moved among the functions.
    #[serde(skip)]
    pub moved: f64,
}

impl Overhead {
    /// The variance that [`moved`](Self::moved) gives to a `part` of the `whole`. It does not shrink as a run gets longer.
    pub(super) fn variance_of(&self, part: f64, whole: f64) -> f64 {
        let part = part.clamp(0.0, whole.max(0.0));
        (2.0 * self.moved / DEVIATIONS_AT_95).powi(2) * part * (whole - part)
    }
}

/// The costs that are in no row.
#[derive(Clone, Default)]
pub(super) struct Costs {
    processes: f64,
    start_and_exit: f64,
    taken_by_threads: f64,
    /// The time of probes that did not fit into the rows that it was estimated for.
    pub unplaced: f64,
}

/// Some threads' figures, in nanoseconds.
pub(super) struct Measured {
    /// The rows' overhead.
    pub probes: f64,
    /// The busy time, with that overhead.
    pub busy: f64,
    pub wall: Option<f64>,
    pub samples: f64,
    pub is_compensated: bool,
}

impl Costs {
    pub fn add(&mut self, process: &Process) {
        self.processes += 1.0;
        self.start_and_exit += process.start_and_exit;
        self.taken_by_threads += process.taken_by_threads;
    }

    pub fn overhead(&self, measured: Measured, run: &Run) -> Overhead {
        let Measured { probes, busy, wall, samples, is_compensated } = measured;
        let time = probes + samples * SAMPLE_COST_NS;
        let time = time + self.taken_by_threads.min((busy - time).max(0.0));
        let unplaced = self.unplaced.min((busy - time).max(0.0));
        let (probes, direct) = (probes + unplaced, time + unplaced);
        // The start and the end hold up all of a process's threads.
        let threads =
            wall.filter(|_| busy > 0.0).map_or(1.0, |wall| share(busy, wall * self.processes));
        let outside = self.start_and_exit * threads;

        let is_automatic = run.regions.iter().any(|region| region.automatic);
        let is_everywhere =
            is_automatic || run.processes.iter().all(|process| process.is_preloaded);
        let affected = if is_everywhere { (busy - direct).max(0.0) } else { 0.0 };
        let by_chance = uncertainty(share(probes * (busy - probes).max(0.0), samples));
        let unseen = (UNSAMPLED[0] * probes).min(UNSAMPLED[1] * affected);
        let side_effects = SIDE_EFFECTS[0] * share(probes, busy) * affected
            + if samples == 0.0 { unseen } else { 0.0 };
        // Samples that by chance find few probes must not make their side effects seem surer.
        let spread = SIDE_EFFECTS[1] * share(probes + by_chance, busy) * affected;
        Overhead {
            time,
            share: share(direct + side_effects + outside, busy + outside),
            uncertainty: share(by_chance.hypot(spread), busy + outside),
            subtracted: is_compensated,
            distortion: share(direct, busy),
            moved: if is_automatic { share(spread, busy).min(MOST_MOVED) } else { 0.0 },
        }
    }
}

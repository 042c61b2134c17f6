//! Notices that time went to a parallel runtime whose calls were not recorded.
//!
//! Its threads spin while they wait, which looks like work. So no analysis may say how well they are used.

use serde::Serialize;
use tau_model::runtimes::{self, MPI, OPENMP, Runtime, UNRECORDED_KEY};
use tau_model::{Count, LocationProfile, Paradigm, ProfileReader, Role, Run};

use crate::share;

/// Less than this share of the threads' busy time changes no verdict.
const NOTABLE: f64 = 0.05;

/// A runtime that the program used, and whose calls the run lacks.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Unseen {
    /// Its name, such as `MPI`.
    pub runtime: &'static str,
    /// The share of the threads' busy time that samples found inside it, if they found much.
    pub share: Option<f64>,
}

impl Unseen {
    /// What happened, as a clause.
    pub fn clause(&self) -> String {
        let runtime = self.runtime;
        match self.share.map(tau_text::percent) {
            Some(share) => {
                format!("{share} of the time is in calls of {runtime} that were not recorded")
            }
            None => format!("the program used {runtime}, whose calls were not recorded"),
        }
    }

    /// That an answer lacks `what`, why, and what would help.
    pub fn sentence(&self, what: &str) -> String {
        let remedy = match self.runtime {
            name if name == MPI.name || name == OPENMP.name => {
                " A plain `tau run` records them, if the program links its library dynamically."
            }
            _ => "",
        };
        format!("No {what}: {}, so waiting cannot be told from work.{remedy}", self.clause())
    }

    /// Reads all remaining profiles of `reader`.
    pub fn in_run(reader: &mut dyn ProfileReader) -> Option<Self> {
        let mut sums = UnseenSums::default();
        while let Some(profile) = reader.next_profile() {
            sums.add(reader.run(), &profile);
        }
        sums.finish(reader.run())
    }
}

/// Looks for an [`Unseen`], one location at a time.
#[derive(Default)]
pub struct UnseenSums {
    /// The time in each of [`runtimes::ALL`].
    inside: [f64; runtimes::ALL.len()],
    busy: f64,
    has_workers: bool,
}

/// What a node's path says of its time.
#[derive(Clone, Copy, PartialEq)]
enum Path {
    Plain,
    /// It is in a recorded OpenMP construct, so what that runtime does there is known to be no waiting.
    InConstruct,
    /// It reads a runtime's clock.
    InClock,
    In(Runtime),
}

impl UnseenSums {
    /// Adds a location.
    pub fn add(&mut self, run: &Run, profile: &LocationProfile) {
        let location = &run.locations[profile.location];
        if location.is_track || location.is_service() {
            return;
        }
        self.has_workers |= location.id.thread != 0;
        let mut paths = Vec::with_capacity(profile.tree.len());
        for node in &profile.tree {
            let region = run.region(node.region);
            let above = node.parent.map_or(Path::Plain, |parent| paths[parent as usize]);
            let path = match (above, Runtime::of_region(region)) {
                _ if region.is_construct() => Path::InConstruct,
                (Path::InClock, _) | (Path::InConstruct, Some(OPENMP)) => above,
                _ if region.is_library() && region.name.to_lowercase().contains("_wtime") => {
                    Path::InClock
                }
                (_, Some(runtime)) => Path::In(runtime),
                // All that an unrecorded parallel region runs is in doubt.
                (Path::In(runtime), _) if runtime != OPENMP && !region.is_library() => Path::Plain,
                _ => above,
            };
            paths.push(path);
            let is_idle =
                region.role == Role::Idle || node.parent.is_none() && profile.is_worker(run);
            let time = if is_idle { 0.0 } else { node.totals.measures[0].exclusive };
            self.busy += time;
            let index = runtimes::ALL.iter().position(|&runtime| path == Path::In(runtime));
            if let Some(index) = index.filter(|_| region.count == Count::Unknown) {
                self.inside[index] += time;
            }
        }
    }

    /// The runtime with the most unrecorded time, or else one that a process has named.
    pub fn finish(&self, run: &Run) -> Option<Unseen> {
        let shares = runtimes::ALL.iter().zip(self.inside.map(|time| share(time, self.busy)));
        let sampled = shares.filter(|it| it.1 >= NOTABLE).max_by(|a, b| a.1.total_cmp(&b.1));
        let is_named = |runtime: &Runtime| {
            let key = format!("{UNRECORDED_KEY}{}", runtime.name);
            run.processes.iter().any(|process| process.metadata(&key).is_some())
        };
        // A program may time its communication itself.
        let times_messages = run.regions.iter().any(|it| {
            it.paradigm == Paradigm::Mpi
                || (it.paradigm, it.role) == (Paradigm::User, Role::Transfer)
        });
        let has_ranks = run.processes.iter().any(|process| process.node != 0);
        let named = [(MPI, has_ranks && !times_messages), (OPENMP, self.has_workers)];
        let named = || named.into_iter().find(|it| it.1 && is_named(&it.0)).map(|it| (it.0, None));
        let (runtime, share) = sampled.map(|it| (*it.0, Some(it.1))).or_else(named)?;
        Some(Unseen { runtime: runtime.name, share })
    }
}

//! Finds the routines that kept OpenMP's threads waiting, from the profile alone.
//!
//! A thread that comes last to a barrier has already left its routines. They are those in which it spent more of the
//! parallel region than the waiter did. For a task or a critical section they are all that ran inside it.

use std::collections::{BTreeMap, HashMap};

use tau_model::openmp::{CRITICAL, ORDERED, PARALLEL, TASK};
use tau_model::{LocationProfile, Paradigm, RegionId, Releaser, Run, WaitStats};

use crate::routines::routines;

/// The time in each routine, with its variance.
type Routines = BTreeMap<RegionId, (f64, f64)>;

/// What the threads of one process did inside each construct.
#[derive(Default)]
pub struct LateWork(HashMap<(usize, RegionId), Routines>);

/// A thread that waited, and the parallel region that it was in.
#[derive(Clone, Copy)]
pub struct Waiter {
    location: usize,
    region: RegionId,
}

impl Waiter {
    pub fn of(wait: &WaitStats, profile: &LocationProfile, run: &Run) -> Option<Self> {
        let upwards =
            tau_model::call_tree::ancestry(&profile.tree, &profile.tree[wait.node as usize]);
        let region =
            upwards.map(|it| it.region).find(|&it| run.region(it).is_construct_of(PARALLEL))?;
        Some(Self { location: profile.location, region })
    }
}

impl LateWork {
    pub fn add(&mut self, run: &Run, profile: &LocationProfile) {
        if !profile.rows.iter().any(|row| run.region(row.region).is_construct()) {
            return;
        }
        // For each node, the nearest construct at or above it.
        let mut known = Vec::<Option<usize>>::with_capacity(profile.tree.len());
        for (node, routine) in profile.tree.iter().zip(routines(&profile.tree, run)) {
            let (region, above) =
                (run.region(node.region), node.parent.and_then(|it| known[it as usize]));
            let construct = region.is_construct().then_some(known.len()).or(above);
            known.push(construct);
            if region.interposed && region.paradigm == Paradigm::OpenMp && !region.is_construct() {
                continue;
            }
            let outer = |&at: &usize| known[profile.tree[at].parent? as usize];
            for at in std::iter::successors(construct, outer) {
                let routines =
                    self.0.entry((profile.location, profile.tree[at].region)).or_default();
                let (time, variance) = routines.entry(routine).or_default();
                *time += node.totals.measures[0].exclusive;
                *variance += node.totals.measures.variance(0);
            }
        }
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// The routines that are to blame for waits of this length, each with its share. There are none if the
    /// releaser's own place says more.
    pub fn blame(
        &self,
        waiter: Option<Waiter>,
        by: Releaser,
        time: f64,
        run: &Run,
    ) -> Vec<(RegionId, f64)> {
        let own = run.region(by.region);
        let is_whole = [TASK, CRITICAL, ORDERED].iter().any(|kind| own.is_construct_of(kind));
        let waiter = waiter.filter(|_| !is_whole && by.site.is_none());
        let construct = waiter.map(|it| it.region).or(is_whole.then_some(by.region));
        let Some(late) = construct.and_then(|it| self.0.get(&(by.location, it))) else {
            return Vec::new();
        };
        let early = waiter.and_then(|it| self.0.get(&(it.location, it.region)));
        let excess = |(routine, &(time, variance)): (&RegionId, &(f64, f64))| {
            let (other, its_variance) = early?.get(routine).copied().unwrap_or_default();
            // A difference that sampling may have made by chance is none.
            Some(time - other).filter(|&it| {
                it > 0.0 && (other == 0.0 || it * it > 4.0 * (variance + its_variance))
            })
        };
        let excesses = Vec::from_iter(late.iter().map(|it| excess(it).unwrap_or(0.0)));
        // Where threads take turns to be late, their totals are alike. The rest is then spread over all the work.
        let explained: f64 = excesses.iter().sum();
        let rest = if explained >= time / 2.0 { 0.0 } else { time - explained };
        let work: f64 = late.values().map(|it| it.0).sum();
        let weight = |((&routine, &(own, _)), excess): ((&RegionId, &(f64, f64)), f64)| {
            (routine, (excess + rest * crate::share(own, work)) / (explained + rest))
        };
        late.iter().zip(excesses).map(weight).filter(|it| it.1 > 0.0).collect()
    }
}

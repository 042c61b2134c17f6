//! How far the times that samples and looks give may be off.

use std::collections::HashMap;

use super::Division;
use crate::{Count, RegionId, Run};

/// A function that was never observed may still have had three observations' worth of time, at 95%. This is the
/// standard deviation that gives that.
const UNOBSERVED: f64 = 1.5;

/// The variance of `whole * share`, where the share was estimated from `count` observations.
///
/// Half an observation is added on each side, so that a share of 0 or 1 is not taken for certain.
pub fn variance(whole: f64, share: f64, count: f64) -> f64 {
    let count = count.max(1.0);
    let share = (share.clamp(0.0, 1.0) * count + 0.5) / (count + 1.0);
    whole * whole * share * (1.0 - share) / count
}

impl Division {
    /// Widens the intervals of the functions that were not timed. [`variance`] alone is too low for one that
    /// happened to get few observations or none.
    pub(super) fn widen_for_few_observations(&mut self, run: &Run) {
        let profile = &mut self.profile;
        let weight: f64 = self.looks.iter().map(|it| it.running.weight + it.blocked.weight).sum();
        let of_looks = (profile.looks > 0).then(|| weight / profile.looks as f64);
        let of_samples = run.sample_period.filter(|_| profile.samples > 0 || of_looks.is_none());
        let period = of_samples.or(of_looks).unwrap_or(f64::MAX);

        // It can have had no more than the timed calls around it.
        let (mut around, mut room) = (Vec::<f64>::new(), HashMap::<RegionId, f64>::new());
        let is_timed = |region, totals: &crate::Totals| {
            totals.untimed_calls == 0 && run.region(region).count == Count::Exact
        };
        for node in &profile.tree {
            let outer = node.parent.and_then(|parent| around.get(parent as usize).copied());
            let outer = outer.filter(|_| !is_timed(node.region, &node.totals));
            around.push(outer.unwrap_or(node.totals.measures[0].inclusive));
            *room.entry(node.region).or_default() += outer.unwrap_or(0.0);
        }
        for row in &mut profile.rows {
            let room = room.get(&row.region).copied().unwrap_or(0.0);
            let deviation = (UNOBSERVED * period).min(room / 2.0);
            if deviation > 0.0 {
                row.totals.measures.add_variance(0, deviation.powi(2));
            }
        }
    }
}

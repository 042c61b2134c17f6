//! Puts what was recorded at a thread's sites into its call tree.

use super::Division;
use crate::sites::{Site, SiteMetric};
use crate::waits::AwaitStats;
use crate::{Role, Run, WaitKind};

impl Division {
    /// The sites, for a caller that can name their frames.
    pub fn sites_mut(&mut self) -> &mut [Site] {
        &mut self.profile.sites
    }

    /// The awaits, for a caller that can name their frames.
    pub fn awaits_mut(&mut self) -> &mut [AwaitStats] {
        &mut self.profile.awaits
    }

    /// Adds the metrics that come from the sites' figures to their callers.
    pub(super) fn add_site_metrics(&mut self) {
        self.add_io_metrics();
        for index in 0..self.profile.allocations.len() {
            let it = self.profile.allocations[index];
            for (metric, bytes) in [
                (SiteMetric::ALLOCATED_BYTES, it.allocated.bytes),
                (SiteMetric::PEAK_BYTES, it.at_peak.bytes),
                (SiteMetric::LIVE_BYTES, it.at_end.bytes),
            ] {
                self.add_at_site(
                    it.site,
                    metric,
                    bytes as f64,
                    bytes as f64 * it.variance_per_byte,
                );
            }
            let blocks = it.allocated.blocks as f64;
            let variance =
                blocks * blocks * it.variance_per_byte / it.allocated.bytes.max(1) as f64;
            self.add_at_site(it.site, SiteMetric::ALLOCATIONS, blocks, variance);
        }
    }

    /// Adds the waits for locks, and for room in channels, to the callers of their sites.
    pub(super) fn add_lock_wait_time(&mut self, run: &Run) {
        for index in 0..self.profile.waits.len() {
            let wait = self.profile.waits[index];
            let is_lost =
                run.region(self.profile.tree[wait.node as usize].region).role == Role::Wait;
            if let (Some(site), true, WaitKind::Lock | WaitKind::Channel) =
                (wait.site, is_lost, wait.kind)
            {
                self.add_at_site(site, SiteMetric::LOCK_WAIT_TIME, wait.time, 0.0);
            }
        }
    }

    pub(super) fn add_at_site(
        &mut self,
        site: usize,
        metric: SiteMetric,
        value: f64,
        variance: f64,
    ) {
        if let Some(&(_, index)) = self.site_metrics.iter().find(|known| known.0 == metric) {
            let measures =
                &mut self.profile.tree[self.profile.sites[site].caller as usize].totals.measures;
            measures[index].exclusive += value;
            measures.add_variance(index, variance);
        }
    }
}

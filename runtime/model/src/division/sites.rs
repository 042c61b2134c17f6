//! Puts what was recorded at a thread's sites into its call tree.

use std::mem::take;

use super::Division;
use crate::sites::{Site, SiteMetric};
use crate::waits::AwaitStats;
use crate::{Role, Run, WaitKind};

impl Division {
    /// The sites, for a caller that can name their frames and so find their callers.
    pub fn sites_mut(&mut self) -> &mut [Site] {
        &mut self.profile.sites
    }

    /// The awaits, for a caller that can name their frames.
    pub fn awaits_mut(&mut self) -> &mut [AwaitStats] {
        &mut self.profile.awaits
    }

    /// Moves the node of each timed call, with all below it, under its site's caller. There it joins the calls of
    /// the same function from other stacks.
    pub(super) fn move_calls_to_sites(&mut self) {
        let count = self.profile.tree.len();
        let mut callers = vec![None; count];
        for site in &self.profile.sites {
            site.call.inspect(|&call| callers[call as usize] = Some(site.caller));
        }
        if callers.iter().all(Option::is_none) {
            return;
        }
        let mut moved_to: Vec<Option<u32>> = vec![None; count];
        for node in 0..count {
            let (Some(old), region) =
                (self.profile.tree[node].parent, self.profile.tree[node].region)
            else {
                continue;
            };
            // A caller is below a call only in a signal handler. The call then stays where it is.
            let Some(parent) = moved_to[old as usize].or(callers[node]) else { continue };
            let target = self.child(parent, region);
            if target as usize == node {
                continue;
            }
            let tree = &mut self.profile.tree;
            let totals = take(&mut tree[node].totals);
            if moved_to[old as usize].is_none() {
                tree[old as usize].totals.subrs =
                    tree[old as usize].totals.subrs.saturating_sub(totals.calls);
                let parent = tree[target as usize].parent.unwrap_or(0) as usize;
                tree[parent].totals.subrs = tree[parent].totals.subrs.saturating_add(totals.calls);
            }
            tree[target as usize].totals += &totals;
            moved_to[node] = Some(target);
        }
        self.remove_moved(&moved_to);
    }

    /// Removes the nodes that have been moved, and renumbers the others.
    fn remove_moved(&mut self, moved_to: &[Option<u32>]) {
        let tree = &mut self.profile.tree;
        let target = |node: usize| moved_to.get(node).copied().flatten();
        // A moved node stays if another has been moved to it or below it.
        let mut stays = Vec::from_iter((0..tree.len()).map(|node| target(node).is_none()));
        moved_to.iter().flatten().for_each(|&node| stays[node as usize] = true);
        for node in (0..tree.len()).rev() {
            if stays[node] {
                [tree[node].parent, tree[node].folds_to]
                    .into_iter()
                    .flatten()
                    .for_each(|it| stays[it as usize] = true);
            }
        }
        let count =
            |kept: &mut u32, &stays: &bool| Some(std::mem::replace(kept, *kept + u32::from(stays)));
        let numbers: Vec<_> = stays.iter().scan(0, count).collect();
        let mut stays = stays.into_iter();
        tree.retain(|_| stays.next() == Some(true));
        for link in
            tree.iter_mut().flat_map(|node| [&mut node.parent, &mut node.folds_to]).flatten()
        {
            *link = numbers[*link as usize];
        }
        let of_sites =
            self.profile.sites.iter_mut().flat_map(|it| it.call.iter_mut().chain([&mut it.caller]));
        for node in of_sites.chain(self.profile.waits.iter_mut().map(|wait| &mut wait.node)) {
            *node = numbers[target(*node as usize).unwrap_or(*node) as usize];
        }
        self.children.clear();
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

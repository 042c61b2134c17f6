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
        let moved_to = self.targets(&callers);
        let tree = &mut self.profile.tree;
        for (node, caller) in callers.into_iter().enumerate() {
            if let (Some(old), Some(new)) = (tree[node].parent, caller) {
                let calls = tree[node].totals.calls;
                let [old, new] = [old, new].map(|it| it as usize);
                tree[old].totals.subrs = tree[old].totals.subrs.saturating_sub(calls);
                tree[new].totals.subrs = tree[new].totals.subrs.saturating_add(calls);
            }
        }
        let moves = (0..count).filter_map(|node| Some((node, moved_to[node]? as usize)));
        let moves =
            Vec::from_iter(moves.map(|(node, to)| (node, to, take(&mut tree[node].totals))));
        for (node, target, totals) in moves {
            tree[target].totals += &totals;
            if target >= count {
                tree[target].folds_to =
                    tree[node].folds_to.map(|it| moved_to[it as usize].unwrap_or(it));
            }
        }
        self.remove_moved(&moved_to);
    }

    /// For each node that moves, the one that it joins. A call inside another, as in a parallel region, goes to
    /// where its own caller goes.
    fn targets(&mut self, callers: &[Option<u32>]) -> Vec<Option<u32>> {
        let (mut moved_to, mut is_seen) = (vec![None; callers.len()], vec![false; callers.len()]);
        let mut chain = Vec::new();
        for first in 0..callers.len() {
            let mut next = Some(first);
            while let Some(node) = next.filter(|&it| !std::mem::replace(&mut is_seen[it], true)) {
                let parent = callers[node].or(self.profile.tree[node].parent);
                chain.extend(parent.map(|parent| (node, parent)));
                next = parent.map(|it| it as usize);
            }
            while let Some((node, parent)) = chain.pop() {
                if let Some(parent) = moved_to[parent as usize].or(callers[node]) {
                    let target = self.child(parent, self.profile.tree[node].region);
                    moved_to[node] = Some(target).filter(|&it| it as usize != node);
                }
            }
        }
        moved_to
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

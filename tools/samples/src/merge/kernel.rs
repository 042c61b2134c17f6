//! Finds the time in the kernel when the kernel may not be sampled.
//!
//! Looks see a thread as running while it is in the kernel, and samples do not see it at all. So the
//! kernel's time is where the two disagree. The process's system time says how much there is in all.

use std::collections::BTreeMap;

use tau_model::Run;
use tau_model::division::Division;

use super::steps::{Route, sums};
use super::walk::Walker;
use crate::frames::kernel_region;

/// How one process's running time without samples is shared out.
pub struct HiddenKernelTime {
    /// The running time for each unit of CPU time. It exceeds 1 if threads waited for a CPU.
    stretch: f64,
    /// The CPU time that one sample stands for.
    period: f64,
    /// The share of a shortfall that is the kernel's, if it is too large to be chance, and if not.
    shares: [f64; 2],
}

impl HiddenKernelTime {
    /// `routes` has the samples of each timed node of each thread.
    pub fn new(
        [user, system]: [f64; 2],
        period: f64,
        threads: &[Division],
        routes: &[BTreeMap<u32, Vec<&Route>>],
    ) -> Self {
        let nodes = || {
            let of_thread = |(thread, routes): (_, _)| nodes_of(thread, routes);
            threads.iter().zip(routes).flat_map(of_thread)
        };
        let running: f64 = nodes().map(|(running, _)| running).sum();
        let stretch = (running / (user + system).max(1.0)).max(1.0);
        let mut found = Self { stretch, period, shares: [0.0; 2] };
        let mut shortfalls = [0.0; 2];
        for (running, routes) in nodes() {
            let (shortfall, class) = found.shortfall(running, routes);
            shortfalls[class] += shortfall;
        }
        let mut left = system * stretch;
        for (share, shortfall) in found.shares.iter_mut().zip(shortfalls) {
            *share = if shortfall > 0.0 { left.min(shortfall) / shortfall } else { 0.0 };
            left -= left.min(shortfall);
        }
        found
    }

    /// The running time of a node that its samples do not stand for, and its index in `shares`.
    fn shortfall(&self, running: f64, routes: &[&Route]) -> (f64, usize) {
        let (weight, count) = sums(routes.iter().copied());
        let shortfall = (running - weight * self.stretch).max(0.0);
        let by_chance = (2.0 + count.sqrt()) * self.period * self.stretch;
        (shortfall, usize::from(shortfall <= by_chance))
    }

    /// Gives a timed node's time in the kernel to `[kernel]` nodes, under those of its counted calls
    /// in which looks saw more than samples did.
    pub fn assign(
        &self,
        thread: &mut Division,
        timed: u32,
        routes: &[&Route],
        walker: &Walker,
        run: &mut Run,
    ) {
        let running = thread.running_time(timed);
        let (shortfall, class) = self.shortfall(running, routes);
        let looks = thread.looks_in(timed);
        let (weight, count) = looks.iter().fold((0.0, 0.0), |(weight, count), looks| {
            (weight + looks.running.weight, count + looks.running.count)
        });
        let time = shortfall * self.shares[class];
        if time <= 0.0 {
            return;
        }
        let seen = looks.iter().filter(|looks| looks.running.weight > 0.0);
        let mut missed: BTreeMap<_, _> =
            seen.map(|it| (it.node, running * it.running.weight / weight)).collect();
        for route in routes {
            for (node, share) in walker.follow(thread, timed, route, run).at {
                missed.entry(node).and_modify(|time| *time -= share * route.weight * self.stretch);
            }
        }
        missed.retain(|_, time| *time > 0.0);
        if missed.is_empty() {
            missed.insert(timed, 1.0);
        }
        let (kernel, mut weights) = (run.intern_region(kernel_region()), BTreeMap::new());
        for (node, time) in missed {
            let is_waiting = run.region(thread.profile().tree[node as usize].region).is_waiting();
            *weights
                .entry(if is_waiting { node } else { thread.child(node, kernel) })
                .or_default() += time;
        }
        thread.assign(timed, time, count, &weights);
    }
}

/// The running time and the samples of each node of a thread.
fn nodes_of<'a>(
    thread: &'a Division,
    routes: &'a BTreeMap<u32, Vec<&'a Route>>,
) -> impl Iterator<Item = (f64, &'a [&'a Route])> {
    let of_node =
        |node| (thread.running_time(node), routes.get(&node).map_or(&[][..], Vec::as_slice));
    (0..thread.profile().tree.len() as u32).map(of_node)
}

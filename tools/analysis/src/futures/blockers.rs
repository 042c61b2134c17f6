//! The innermost functions that keep a poll from returning.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use tau_model::{FutureStats, LocationProfile, OpenFrame, RegionId, Role, Run, SLOW_POLL_NS};

use crate::{Named, PathNode, Summary};

const SLOW: f64 = SLOW_POLL_NS as f64;

/// A function that ran for long inside one poll.
#[derive(Clone, Debug, Serialize)]
pub struct Blocker {
    /// The function.
    #[serde(flatten)]
    pub function: Named,
    /// The innermost async function around it: itself, if no timed callee is to blame.
    pub polled: Named,
    /// How many polls of that async function were slow.
    pub slow_polls: u64,
    /// The number of the function's calls from there.
    pub calls: u64,
    /// The longest of them; for an async function, its longest poll.
    pub longest: f64,
    /// The thread, as `node.context.thread`, if it was still in that call when last seen.
    pub stuck_on: Option<String>,
}

/// The calls that had been open for long on a thread at its last record.
pub(super) struct SlowStack {
    location: usize,
    /// Innermost first, each with whether a poll of it has ended on this thread.
    frames: Vec<(OpenFrame, bool)>,
}

impl SlowStack {
    pub fn of(profile: &LocationProfile) -> Option<Self> {
        let slow = profile.stack.iter().rev().filter(|frame| frame.open_for >= SLOW);
        let was_polled = |region| profile.futures.iter().any(|future| future.region == region);
        let frames: Vec<_> = slow.map(|frame| (*frame, was_polled(frame.region))).collect();
        (!frames.is_empty()).then_some(Self { location: profile.location, frames })
    }

    /// The innermost call, if it is inside a poll. A function is known to be async only once a poll
    /// of it has ended, so ended polls on any thread count. A `[task]` timer is the exception,
    /// since it is used for closures as well as futures.
    pub fn blocker(&self, run: &Run, futures: &BTreeMap<RegionId, FutureStats>) -> Option<Blocker> {
        let is_async =
            |region| futures.contains_key(&region) && run.region(region).role != Role::Task;
        let (innermost, _) = self.frames.first()?;
        let (polled, _) =
            self.frames.iter().find(|(frame, here)| *here || is_async(frame.region))?;
        Some(Blocker {
            function: Named::of_function(run.region(innermost.region)),
            polled: Named::of_function(run.region(polled.region)),
            slow_polls: 1,
            calls: 1,
            longest: innermost.open_for,
            stuck_on: Some(run.locations[self.location].id.to_string()),
        })
    }
}

/// The timers that one thread ran inside a future that had a slow poll on that thread. A task is
/// listed under its launcher but does not run in the launcher's polls, so it counts only if it had
/// a slow poll itself.
pub(super) fn in_slow_polls(run: &Run, profile: &LocationProfile) -> BTreeSet<RegionId> {
    let slow = profile.futures.iter().filter(|future| future.slow_polls > 0);
    let slow: BTreeSet<_> = slow.map(|future| future.region).collect();
    let mut inside: Vec<bool> = Vec::with_capacity(profile.tree.len());
    for node in &profile.tree {
        let parent = node.parent.filter(|_| run.region(node.region).role != Role::Task);
        inside.push(slow.contains(&node.region) || parent.is_some_and(|up| inside[up as usize]));
    }
    profile.tree.iter().zip(inside).filter(|node| node.1).map(|node| node.0.region).collect()
}

/// Follows slow polls down the tree for as long as a callee was slow too.
pub(super) fn finished(
    summary: &Summary,
    futures: &BTreeMap<usize, FutureStats>,
    in_slow_polls: &BTreeSet<RegionId>,
) -> Vec<Blocker> {
    let nodes = &summary.tree;
    let was_polled =
        |entry: usize| summary.entries[entry].regions.iter().any(|id| in_slow_polls.contains(id));
    let longest = |node: &PathNode| match futures.get(&node.region.entry()) {
        Some(future) if future.slow_polls > 0 => future.longest_poll.min(node.totals.inclusive),
        Some(_) => 0.0,
        None => {
            if was_polled(node.region.entry()) {
                node.totals.longest_call
            } else {
                0.0
            }
        }
    };
    // For each slow node inside a slow poll, the entry of the innermost async function.
    let mut polled: Vec<Option<usize>> = Vec::with_capacity(nodes.len());
    let mut longest_child = vec![0.0f64; nodes.len()];
    for (node, caller) in nodes.iter().zip(summary.probed_parents()) {
        let around = caller.and_then(|parent| polled[parent as usize]);
        let own = Some(node.region.entry()).filter(|entry| futures.contains_key(entry));
        polled.push(own.or(around).filter(|_| longest(node) >= SLOW));
        if let Some(parent) = caller.filter(|_| longest(node) >= SLOW) {
            longest_child[parent as usize] = longest_child[parent as usize].max(longest(node));
        }
    }
    let mut blockers = BTreeMap::new();
    for ((node, polled), longest_child) in nodes.iter().zip(polled).zip(longest_child) {
        // It is to blame unless a slow callee explains most of its longest call or poll.
        let is_own =
            longest_child == 0.0 || node.totals.exclusive.min(longest(node)) >= 2.0 * longest_child;
        let Some(polled) = polled.filter(|_| is_own) else { continue };
        let blocker = blockers.entry((node.region.entry(), polled)).or_insert_with(|| Blocker {
            function: summary.named(node.region.entry()),
            polled: summary.named(polled),
            slow_polls: futures[&polled].slow_polls,
            calls: 0,
            longest: 0.0,
            stuck_on: None,
        });
        blocker.calls = blocker.calls.saturating_add(node.totals.calls);
        blocker.longest = blocker.longest.max(longest(node));
    }
    blockers.into_values().collect()
}

//! Follows a sample's functions through one thread's call tree, from the timed node inwards.

use std::collections::{BTreeMap, HashMap, HashSet};

use tau_model::call_tree::{ancestry, subtree_sums};
use tau_model::division::{Division, Stack};
use tau_model::{Count, RegionId, Run, TreeNode};

use super::callers::push_folded;
use super::steps::{self, Route, Step};
use crate::routines::is_own;

/// Nodes, each with its share of a sample.
type Shares = Vec<(u32, f64)>;

/// Where a route leads from its timed node.
pub struct Followed {
    /// The innermost nodes with probes that it may have been in.
    pub at: Shares,
    /// The functions that ran inside those.
    chain: Vec<RegionId>,
    /// The nodes that it has passed, each with the functions that called it.
    pub passed: Vec<(u32, Vec<RegionId>)>,
    /// Those of them that came first after missing frames.
    pub after_gap: Vec<u32>,
    /// Whether a function with an exact count has no node on this path.
    is_astray: bool,
}

/// What is known of one thread's recorded tree.
pub struct Walker {
    /// The nodes with counted calls, by the node that their frames are found under and their region.
    children: HashMap<(u32, RegionId), Vec<u32>>,
    /// How likely each node is to be the one that a frame stands for, among its siblings.
    likelihood: Vec<f64>,
    /// Whether a node has counted calls of a timer that no frame was found for. That happens with a
    /// timer around a block, and with an inlined function if there is no debug information.
    pub(super) is_frameless: Vec<bool>,
    /// The timers that have calls here which were not timed.
    counted: HashSet<RegionId>,
    /// What stands for the callers that a stack lacks, if any does.
    pub(super) unknown_callers: Option<RegionId>,
}

/// The node that has the callees of `node`.
fn scope(tree: &[TreeNode], node: u32) -> u32 {
    tree[node as usize].folds_to.unwrap_or(node)
}

/// Scales shares so that they add up to `whole`.
fn scaled(mut shares: Shares, whole: f64) -> Shares {
    let sum: f64 = shares.iter().map(|share| share.1).sum();
    shares.iter_mut().for_each(|share| share.1 *= whole / sum);
    shares
}

impl Walker {
    /// `seen` are the timers whose functions were on any stack.
    pub fn new(
        thread: &Division,
        seen: &HashSet<RegionId>,
        unknown_callers: Option<RegionId>,
        run: &Run,
    ) -> Self {
        let tree = &thread.profile().tree;
        let is_counted = |node: &TreeNode| {
            node.totals.untimed_calls > 0 || run.region(node.region).count == Count::AtLeast
        };
        let is_frameless: Vec<_> =
            tree.iter().map(|it| is_counted(it) && !seen.contains(&it.region)).collect();
        let mut children = HashMap::<_, Vec<_>>::new();
        for (node, index) in
            tree.iter().zip(0..).filter(|(it, _)| is_counted(it) && seen.contains(&it.region))
        {
            for above in ancestry(tree, node).map_while(|it| it.parent) {
                children.entry((above, node.region)).or_default().push(index);
                if !is_frameless[above as usize] {
                    break;
                }
            }
        }
        let mut looks = vec![0.0; tree.len()];
        thread.looks().iter().for_each(|it| looks[it.node as usize] += it.running.count);
        // Where there are no looks, the calls decide. A million of them weigh as much as one look.
        let calls = |node: usize| (tree[node].totals.untimed_calls as f64 + 1.0) * 1e-6;
        let likelihood = subtree_sums(tree, |node| looks[node] + calls(node).min(1.0));
        let counted = tree.iter().filter(|node| is_counted(node)).map(|node| node.region).collect();
        Self { children, likelihood, is_frameless, counted, unknown_callers }
    }

    /// Follows the functions that ran inside a timed call.
    pub fn follow(&self, thread: &Division, timed: u32, route: &Route, run: &Run) -> Followed {
        let tree = &thread.profile().tree;
        let (mut at, mut chain, mut is_astray) = (vec![(timed, 1.0)], Vec::new(), false);
        let (mut passed, mut after_gap) = (Vec::new(), Vec::new());
        let mut is_after_gap = route.is_cut_short;
        for step in &route.inner {
            let region = match step {
                Step::Sampled(region) => *region,
                Step::Probed(timers) => {
                    let mut next = self.callees(tree, &at, timers);
                    if next.is_empty() && is_after_gap {
                        let seen = thread.looks_in(timed).iter().map(|looks| looks.node);
                        let fits = |&node: &u32| timers.contains(&tree[node as usize].region);
                        next = seen
                            .filter(fits)
                            .map(|it| (it, self.likelihood[it as usize]))
                            .collect();
                    }
                    if !next.is_empty() {
                        passed.extend(next.iter().map(|it| (it.0, chain.clone())));
                        after_gap.extend(next.iter().map(|it| it.0).filter(|_| is_after_gap));
                        (at, is_after_gap) = (scaled(next, 1.0), false);
                        chain.clear();
                        continue;
                    }
                    // If all its calls are timed, the thread was just entering or leaving one. That
                    // time stays outside the call, whose inclusive time is exact.
                    let Some(timer) = self.counted_among(timers, run) else { continue };
                    is_astray |= run.region(timer).count == Count::Exact;
                    timer
                }
            };
            push_folded(&mut chain, region);
        }
        Followed { at, chain, passed, after_gap, is_astray }
    }

    /// The nodes of `timers` that the nodes in `at` have called.
    fn callees(&self, tree: &[TreeNode], at: &Shares, timers: &[RegionId]) -> Shares {
        let mut callees = BTreeMap::new();
        for &(node, share) in at {
            let found = timers.iter().filter_map(|&it| self.children.get(&(scope(tree, node), it)));
            let found = found.flatten().map(|&it| (it, self.likelihood[it as usize])).collect();
            scaled(found, share)
                .into_iter()
                .for_each(|(it, share)| *callees.entry(it).or_default() += share);
        }
        callees.into_iter().collect()
    }

    pub(super) fn counted_among(&self, timers: &[RegionId], run: &Run) -> Option<RegionId> {
        let find = |is_it: &dyn Fn(RegionId) -> bool| timers.iter().copied().find(|&it| is_it(it));
        find(&|timer| run.region(timer).count == Count::AtLeast)
            .or_else(|| find(&|timer| self.counted.contains(&timer)))
    }

    /// For each node that samples can find inside a timed call, the nodes that they cannot tell from
    /// it, with the weights of their looks. Those are its callees without frames, and for the timed
    /// node also the counted calls by which it recurses.
    fn lookalikes(&self, thread: &Division, timed: u32) -> HashMap<u32, Shares> {
        let (tree, mut lookalikes) = (&thread.profile().tree, HashMap::<_, Shares>::new());
        for looks in thread.looks_in(timed).iter().filter(|looks| looks.running.weight > 0.0) {
            let mut node = looks.node;
            while self.is_frameless[node as usize] && node != scope(tree, timed) && node != timed {
                let Some(parent) = tree[node as usize].parent else { break };
                node = parent;
            }
            let is_timed = scope(tree, node) == scope(tree, timed);
            let found = if is_timed { timed } else { node };
            lookalikes.entry(found).or_default().push((looks.node, looks.running.weight));
        }
        lookalikes
    }

    /// The nodes that get a route's time, which are added where they are new.
    fn leaves(
        thread: &mut Division,
        Followed { at, chain, .. }: &Followed,
        lookalikes: &HashMap<u32, Shares>,
        run: &Run,
    ) -> Shares {
        let split = |(node, share): (u32, f64)| match lookalikes.get(&node) {
            Some(alike) => scaled(alike.clone(), share),
            None => vec![(node, share)],
        };
        let leaf = |(node, share): (u32, f64)| {
            let is_waiting = run.region(thread.profile().tree[node as usize].region).is_waiting();
            let chain = if is_waiting { &[] } else { &chain[..] };
            (chain.iter().fold(node, |parent, &region| thread.child(parent, region)), share)
        };
        at.iter().copied().flat_map(split).map(leaf).collect()
    }

    /// Divides a timed node's time by its own samples, each of which stands for `stretch` times its
    /// weight.
    pub fn assign_own(
        &self,
        thread: &mut Division,
        timed: u32,
        routes: &[&Route],
        stretch: f64,
        run: &Run,
    ) {
        let (lookalikes, mut times, mut count) =
            (self.lookalikes(thread, timed), BTreeMap::new(), 0.0);
        for route in routes.iter().filter(|route| route.is_usable && route.weight > 0.0) {
            let followed = self.follow(thread, timed, route, run);
            for (leaf, share) in Self::leaves(thread, &followed, &lookalikes, run) {
                let time = share * route.weight * stretch;
                *times.entry(leaf).or_default() += time;
                thread.add_stack(&self.stack(thread, leaf, route, &followed, run), time, false);
            }
            count += route.count;
        }
        thread.assign(timed, times.values().sum(), count, &times);
    }

    /// Divides a timed node's time by samples from other nodes of its timer, leaving out those that
    /// are in a function which this node never called.
    pub fn assign_borrowed(&self, thread: &mut Division, timed: u32, routes: &[&Route], run: &Run) {
        let (lookalikes, mut shares) = (self.lookalikes(thread, timed), BTreeMap::new());
        for route in routes {
            let followed = self.follow(thread, timed, route, run);
            if !followed.is_astray {
                let leaves = Self::leaves(thread, &followed, &lookalikes, run);
                leaves
                    .into_iter()
                    .for_each(|(leaf, share)| *shares.entry(leaf).or_default() += share);
            }
        }
        // Samples from elsewhere are trusted no more than a single one from here.
        thread.assign(timed, thread.unassigned(timed), 1.0, &shares);
    }

    /// Gives the time that looks found blocked at `node` to the innermost of the program's own functions.
    pub fn assign_blocked(&self, thread: &mut Division, node: u32, routes: &[Route], run: &Run) {
        let ((weight, count), time) = (steps::sums(routes.iter()), thread.blocked_time(node));
        let whole = if time <= steps::by_chance(count) * weight { weight } else { time };
        let is_own = |&region: &RegionId| is_own(run.region(region));
        let mut shares = BTreeMap::new();
        for route in routes.iter().filter(|route| route.is_usable && route.weight > 0.0) {
            let followed = self.follow(thread, node, route, run);
            for &(found, share) in &followed.at {
                let own = followed.chain.iter().rposition(is_own).map_or(0, |last| last + 1);
                let leaf = followed.chain[..own]
                    .iter()
                    .fold(found, |parent, &it| thread.child(parent, it));
                *shares.entry(leaf).or_default() += share * route.weight / whole;
                let stack = Stack {
                    functions: Vec::new(),
                    ..self.stack(thread, leaf, route, &followed, run)
                };
                thread.add_stack(&stack, time * share * route.weight / whole, true);
            }
        }
        thread.assign_blocked(node, count, shares);
    }

    /// Notes by which paths samples found a timed node whose time they do not divide.
    pub fn add_stacks(&self, thread: &mut Division, timed: u32, routes: &[&Route], run: &Run) {
        for route in routes.iter().filter(|route| route.is_usable) {
            let followed = self.follow(thread, timed, route, run);
            let stack =
                Stack { functions: Vec::new(), ..self.stack(thread, timed, route, &followed, run) };
            thread.add_stack(&stack, route.weight, false);
        }
    }

    /// Moves a site from the node that was recorded for it to that of the last function on its route.
    pub fn place_site(&self, thread: &mut Division, site: usize, route: &Route, run: &Run) {
        let recorded = thread.profile().sites[site].caller;
        let is_waiting = run.region(thread.profile().tree[recorded as usize].region).is_waiting();
        if route.is_usable && !is_waiting {
            let followed = self.follow(thread, recorded, route, run);
            let likeliest = followed.at.iter().max_by(|a, b| a.1.total_cmp(&b.1));
            let likeliest = likeliest.map_or(recorded, |it| it.0);
            let caller =
                followed.chain.iter().fold(likeliest, |parent, &it| thread.child(parent, it));
            thread.add_stack_of_site(&self.stack(thread, caller, route, &followed, run), site);
        }
    }
}

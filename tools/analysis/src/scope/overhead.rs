//! Estimates the time that the probes themselves add, and subtracts it if asked to.

use std::collections::{HashMap, HashSet};

use tau_model::division::OVERHEAD;
use tau_model::{
    LocationProfile, ProbeCost, Process, RegionId, Row, Run, Totals, TreeNode, call_tree,
};

use super::{ScopedProfile, counting};
use crate::summary::DEVIATIONS_AT_95;

fn timed_calls(totals: &Totals) -> f64 {
    totals.calls.saturating_sub(totals.untimed_calls) as f64
}

/// Fills in each row's overhead, which never exceeds its exclusive time, and subtracts it if the
/// profile is to be compensated.
pub(super) fn estimate(
    scoped: &mut ScopedProfile,
    process: &Process,
    run: &Run,
    profile: &LocationProfile,
) {
    let cost = |region| process.probe_cost_of(run.region(region)).unwrap_or_default();
    if !scoped.whole_tree {
        return estimate_flat(scoped, process.probe_cost.unwrap_or_default());
    }
    let regions =
        scoped.rows.iter().map(|row| row.region).chain(scoped.tree.iter().map(|n| n.region));
    let mut row_of = vec![None; regions.max().map_or(0, |last| last as usize + 1)];
    scoped.rows.iter().enumerate().for_each(|(i, row)| row_of[row.region as usize] = Some(i));
    let row_of = |region: u32| row_of.get(region as usize).copied().flatten();

    let mut polls = vec![0; scoped.rows.len()];
    (profile.futures.iter())
        .filter_map(|f| Some((row_of(f.region)?, f.polls)))
        .for_each(|(i, n)| polls[i] = n);
    let entries = |node: &TreeNode| {
        let polled = row_of(node.region).map_or(0.0, |i| polls_in(node, &scoped.rows[i], polls[i]));
        timed_calls(&node.totals).max(polled)
    };
    let cost = with_slow_path(cost, profile, scoped.has_folded_paths);
    // A phase keeps only a part of the tree, and so of this time.
    let per_new_path = profile.slow_path.new_paths / profile.tree.len() as f64;
    let (mut own, whole) = node_overheads(&scoped.tree, run, cost, per_new_path, entries);
    add_sampled_overhead(&mut own, whole, &scoped.tree, run, profile);
    let measured = profile.slow_path.new_paths + profile.slow_path.other;
    scoped.unplaced_overhead = (whole - own.iter().sum::<f64>()).min(measured).max(0.0);

    scoped.overhead = vec![0.0; scoped.rows.len()];
    for (node, own) in scoped.tree.iter().zip(&own) {
        row_of(node.region).into_iter().for_each(|row| scoped.overhead[row] += own);
    }
    // What counting may have added is an error in one direction, so it adds up over a function's paths.
    let mut doubts = HashMap::<usize, f64>::new();
    for (node, doubt) in scoped.tree.iter().zip(counting::doubts(&scoped.tree, run, profile)) {
        if let Some(row) = row_of(node.region).filter(|_| doubt > 0.0) {
            *doubts.entry(row).or_default() += doubt;
        }
    }
    for (row, doubt) in doubts {
        scoped.rows.to_mut()[row]
            .totals
            .measures
            .add_variance(0, (doubt / DEVIATIONS_AT_95).powi(2));
    }
    if scoped.compensated {
        subtract(scoped, &own, row_of);
    }
}

/// Adds the time on the probes' slow path to the costs. It goes to the timers that take part in recursion,
/// since those never leave that path. If there are none, or if paths were folded, it goes to all.
fn with_slow_path(
    cost: impl Fn(RegionId) -> ProbeCost,
    LocationProfile { tree, slow_path, .. }: &LocationProfile,
    has_folded_paths: bool,
) -> impl Fn(RegionId) -> ProbeCost {
    let recursive = tree.iter().filter(|node| node.folds_to.is_some() && !has_folded_paths);
    let recursive: HashSet<_> = recursive.map(|node| node.region).collect();
    let is_slow = move |region| recursive.is_empty() || recursive.contains(&region);
    let calls = tree.iter().filter(|node| is_slow(node.region)).map(|node| node.totals.calls);
    let per_call = crate::share(slow_path.other, calls.fold(0, u64::saturating_add) as f64);
    move |region| {
        let (ProbeCost { inside, outside, throttled }, more) =
            (cost(region), if is_slow(region) { per_call } else { 0.0 });
        ProbeCost {
            inside: inside + more / 2.0,
            outside: outside + more / 2.0,
            throttled: throttled + more,
        }
    }
}

/// Estimates a node's polls, each of which costs as much as a timed call. Polls are counted only
/// per function, so they are divided among its paths in proportion to time.
fn polls_in(node: &TreeNode, row: &Row, polls: u64) -> f64 {
    let whole = row.totals.measures[0].exclusive;
    if whole > 0.0 { polls as f64 * node.totals.measures[0].exclusive / whole } else { 0.0 }
}

/// The overhead in each node's exclusive time. A recursive call's callees are listed under the
/// ancestor that it folds to, so the two share their overhead in proportion to their time. The
/// second result is the whole estimate, with what did not fit into the nodes' times.
fn node_overheads(
    tree: &[TreeNode],
    run: &Run,
    cost: impl Fn(RegionId) -> ProbeCost,
    per_new_path: f64,
    entries: impl Fn(&TreeNode) -> f64,
) -> (Vec<f64>, f64) {
    let pool_of = |index: usize| tree[index].folds_to.map_or(index, |target| target as usize);
    let exclusive = |index: usize| tree[index].totals.measures[0].exclusive.max(0.0);
    let (mut added, mut held) = (vec![0.0; tree.len()], vec![0.0; tree.len()]);
    let callers = call_tree::recorded_callers(tree, run);
    for (index, node) in tree.iter().enumerate() {
        let (entries, cost) = (entries(node), cost(node.region));
        added[pool_of(index)] += entries * cost.inside;
        held[pool_of(index)] += exclusive(index);
        // Looks and samples find about half of what counting costs inside the counted call.
        let counting = node.totals.untimed_calls as f64 * cost.throttled;
        let is_estimate = node.totals.measures.variance(0) > 0.0;
        let inside = if is_estimate { exclusive(index).min(counting / 2.0) } else { 0.0 };
        added[pool_of(index)] += inside;
        if let Some(parent) = callers[index] {
            added[pool_of(parent as usize)] +=
                entries * cost.outside + counting - inside + per_new_path;
        }
    }
    let share = |pool: usize| if held[pool] > added[pool] { added[pool] / held[pool] } else { 1.0 };
    let own = (0..tree.len()).map(|index| exclusive(index) * share(pool_of(index)));
    (own.collect(), added.iter().sum())
}

/// Time that samples or looks found in the probes has left the functions for nodes of its own. All of that is
/// overhead, and the functions hold only as much more as the estimate exceeds it by.
/// In waits and I/O, that time has stayed where it was.
fn add_sampled_overhead(
    own: &mut [f64],
    whole: f64,
    tree: &[TreeNode],
    run: &Run,
    profile: &LocationProfile,
) {
    let mut in_calls = HashMap::<RegionId, [f64; 2]>::new();
    profile
        .overhead_in_calls
        .iter()
        .for_each(|&(region, time)| in_calls.entry(region).or_default()[0] += time);
    for node in &profile.tree {
        in_calls.entry(node.region).and_modify(|it| it[1] += node.totals.measures[0].exclusive);
    }
    let sampled = |node: &TreeNode| {
        let part =
            in_calls.get(&node.region).map(|&[found, all]| crate::share(found, all).min(1.0));
        let part = (run.region(node.region).name == OVERHEAD).then_some(1.0).or(part)?;
        Some(part * node.totals.measures[0].exclusive)
    };
    let found: f64 = tree.iter().filter_map(sampled).sum();
    if found > 0.0 {
        let others = own.iter().zip(tree).filter(|(_, node)| sampled(node).is_none());
        let left = crate::share((whole - found).max(0.0), others.map(|it| it.0).sum()).min(1.0);
        own.iter_mut()
            .zip(tree)
            .for_each(|(own, node)| *own = sampled(node).unwrap_or(*own * left));
    }
}

fn subtract(scoped: &mut ScopedProfile, own: &[f64], row_of: impl Fn(u32) -> Option<usize>) {
    let tree = scoped.tree.to_mut();
    let below = call_tree::subtree_sums(tree, |node| own[node]);
    let outermost = call_tree::outermost(tree, |&region| region as usize);
    let measured = tree[0].totals.measures[0].inclusive;
    // Under mutual recursion, a row's inclusive value holds time that the tree lists under other
    // nodes. That time is taken to have the thread's average share of overhead. So each row starts
    // with the average share, which is then replaced by the exact figure for each of its nodes.
    let usual_share = crate::share(below[0], measured);
    let inclusive = |totals: &Totals| totals.measures[0].inclusive;
    let mut below_row: Vec<_> =
        scoped.rows.iter().map(|row| usual_share * inclusive(&row.totals)).collect();
    for (index, node) in tree.iter_mut().enumerate() {
        if let Some(row) = row_of(node.region).filter(|_| outermost[index]) {
            below_row[row] += below[index] - usual_share * inclusive(&node.totals);
        }
        reduce(&mut node.totals, own[index], below[index]);
    }
    for ((row, &own), lost) in scoped.rows.to_mut().iter_mut().zip(&scoped.overhead).zip(below_row)
    {
        let beyond_thread = inclusive(&row.totals) - (measured - below[0]);
        reduce(&mut row.totals, own, lost.max(beyond_thread));
    }
}

/// Without call paths, only the probes of a timer and of its direct callees are known.
fn estimate_flat(scoped: &mut ScopedProfile, cost: ProbeCost) {
    let own = |totals: &Totals| {
        let added = timed_calls(totals) * cost.inside + totals.subrs as f64 * cost.outside;
        added.min(totals.measures[0].exclusive).max(0.0)
    };
    scoped.overhead = scoped.rows.iter().map(|row| own(&row.totals)).collect();
    if scoped.compensated {
        let rows = scoped.rows.to_mut().iter_mut().map(|row| &mut row.totals);
        for totals in rows.chain(scoped.tree.to_mut().iter_mut().map(|node| &mut node.totals)) {
            let own = own(totals);
            reduce(totals, own, own + totals.subrs as f64 * cost.inside);
        }
    }
}

/// Subtracts overhead from the times, and each call's share of it from the shortest and longest call.
fn reduce(totals: &mut Totals, own: f64, with_callees: f64) {
    let time = &mut totals.measures[0];
    let measured = time.inclusive;
    time.exclusive = (time.exclusive - own).max(0.0);
    time.inclusive = (time.inclusive - with_callees).max(time.exclusive);
    if let Some((shortest, longest)) = &mut totals.spread.range {
        let per_call = (measured - time.inclusive) / totals.spread.count.max(1) as f64;
        (*shortest, *longest) = ((*shortest - per_call).max(0.0), (*longest - per_call).max(0.0));
    }
}

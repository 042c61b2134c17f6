//! Puts the functions that stacks show between two recorded nodes into the tree.
//!
//! A recorded node is directly under the nearest caller whose probe was on. The finished tree has a copy of it, a
//! *place*, for each path by which stacks show it to be reached.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::iter::successors;
use std::mem::take;

use super::stacks::{Link, Seen, Stacks};
use super::{Division, variance};
use crate::call_tree::{CallTree, ancestry, count_subrs, subtree_sums};
use crate::{RegionId, Run, Totals, TreeNode};

/// A stack that was cut short is continued along at most this many of the paths that other stacks show.
const MOST_CONTINUATIONS: usize = 4;

/// The time for which stacks showed a node at one place.
#[derive(Clone, Copy, Default)]
struct Weight {
    inclusive: f64,
    exclusive: f64,
}

/// Places, each with its share. The largest is first.
type Shares = Vec<(u32, f64)>;

struct Placer<'a> {
    old: &'a [TreeNode],
    new: CallTree,
    /// The places of each old node.
    weights: Vec<BTreeMap<u32, Weight>>,
    /// The place of each site's caller, once its stack has been followed.
    site_callers: Vec<Option<u32>>,
    /// For some nodes, the node that shows their blocked time.
    blocked_nodes: &'a HashMap<u32, u32>,
    further_inclusive: &'a mut BTreeMap<RegionId, f64>,
}

impl Division {
    /// Replaces the tree by that of the places. Returns the variance that this adds to the time of some nodes,
    /// but not to that of their rows.
    pub(super) fn place_nodes(
        &mut self,
        blocked_nodes: &HashMap<u32, u32>,
        run: &Run,
    ) -> Vec<(u32, f64)> {
        let Stacks { mut from, usual_callers } = take(&mut self.stacks);
        let (old, sites) = (take(&mut self.profile.tree), &mut self.profile.sites);
        let mut site_of = vec![None; old.len()];
        for (index, site) in sites.iter().enumerate() {
            site.call.inspect(|&call| site_of[call as usize] = Some(index));
        }
        // Sites and waits refer to a single node.
        let mut stays_whole = Vec::from_iter(site_of.iter().map(Option::is_some));
        self.profile.waits.iter().for_each(|wait| stays_whole[wait.node as usize] = true);
        let mut placer = Placer {
            old: &old,
            new: CallTree::default(),
            weights: vec![BTreeMap::new(); old.len()],
            site_callers: vec![None; sites.len()],
            blocked_nodes,
            further_inclusive: &mut self.further_inclusive,
        };

        let period = run.sample_period.unwrap_or(f64::MAX);
        let inclusive = subtree_sums(&old, |node| old[node].totals.measures[0].exclusive);
        let (mut heaviest, mut is_unsure) = (vec![0; old.len()], vec![false; old.len()]);
        let mut variances = Vec::new();
        for index in callers_first(&old, &site_of) {
            let (node, caller) =
                (index as u32, site_of[index].and_then(|it| placer.site_callers[it]));
            let mut stacks = Vec::from_iter(from.remove(&node).unwrap_or_default());
            stacks.sort_by_key(|(above, _)| Reverse(above.len()));
            if caller.is_some() {
                let place = placer.place(caller, node);
                placer.weights[index] = [(place, Weight { inclusive: 1.0, exclusive: 0.0 })].into();
            }
            let usual = usual_callers.get(&node).map_or(&[][..], Vec::as_slice);
            let least_share = if stays_whole[index] { f64::MAX } else { period / inclusive[index] };
            for (above, links) in &stacks {
                let starts = placer.continuations(node, above).unwrap_or_else(|| {
                    placer.under_parent(
                        node,
                        if above.is_empty() { usual } else { above },
                        least_share,
                    )
                });
                placer.follow(links, &starts);
            }

            let mut places = placer.shares(node, |it| it.inclusive);
            let is_only_call = old[index].totals.calls == 1 && places.len() == 1;
            if places.is_empty() {
                places = placer.under_parent(node, usual, least_share);
            }
            // Short calls may have come by a path that no stack shows.
            let is_indirect = old[index].parent.is_some_and(|parent| {
                let above = placer.new[places[0].0 as usize].parent.unwrap_or(0);
                is_unsure[parent as usize] || !placer.weights[parent as usize].contains_key(&above)
            });
            is_unsure[index] =
                caller.is_none() && !is_only_call && (places.len() > 1 || is_indirect);
            let mut own = placer.shares(node, |it| it.exclusive);
            if stays_whole[index] {
                places = vec![(places[0].0, 1.0)];
            }
            if stays_whole[index] || own.is_empty() {
                own.clone_from(&places);
            }
            let time = old[index].totals.measures[0].exclusive;
            if places.len() > 1 {
                variances.extend(own.iter().map(|it| (it.0, variance(time, it.1, time / period))));
            }
            placer.divide(node, &places, &own, is_unsure[index], run.metrics.len());
            heaviest[index] = places[0].0;
            let weight = |(place, inclusive)| (place, Weight { inclusive, exclusive: 0.0 });
            placer.weights[index] = places.into_iter().map(weight).collect();
        }

        for (site, caller) in sites.iter_mut().zip(placer.site_callers) {
            site.caller = caller.unwrap_or(heaviest[site.caller as usize]);
            site.call = site.call.map(|call| heaviest[call as usize]);
        }
        self.profile.waits.iter_mut().for_each(|wait| wait.node = heaviest[wait.node as usize]);
        self.profile.tree = placer.new.into_nodes();
        count_subrs(&mut self.profile.tree, run);
        self.children.clear();
        variances
    }
}

/// The nodes in an order that has each after its parent, and each call at a site after all that may have made it.
fn callers_first(tree: &[TreeNode], site_of: &[Option<usize>]) -> Vec<usize> {
    let mut calls_above = Vec::<u32>::with_capacity(tree.len());
    for (node, site) in tree.iter().zip(site_of) {
        let outer = node.parent.map_or(0, |parent| calls_above[parent as usize]);
        calls_above.push(outer + u32::from(site.is_some()));
    }
    let mut order = Vec::from_iter(0..tree.len());
    order.sort_by_key(|&node| calls_above[node]);
    order
}

/// Sorts weights and scales them to add up to 1.
fn as_shares(mut shares: Shares) -> Shares {
    shares.sort_by(|a, b| b.1.total_cmp(&a.1));
    let sum: f64 = shares.iter().map(|it| it.1).sum();
    shares.iter_mut().for_each(|it| it.1 /= sum);
    shares
}

impl Placer<'_> {
    fn shares(&self, node: u32, part: fn(&Weight) -> f64) -> Shares {
        let weights = self.weights[node as usize].iter().map(|(&place, it)| (place, part(it)));
        as_shares(weights.filter(|it| it.1 > 0.0).collect())
    }

    fn child(&mut self, parent: Option<u32>, region: RegionId) -> u32 {
        self.new.child(parent.map(|it| self.new[it as usize].folds_to.unwrap_or(it)), region)
    }

    /// The place of an old node under `parent`.
    fn place(&mut self, parent: Option<u32>, node: u32) -> u32 {
        let (old, known) = (self.old, self.new.len());
        let TreeNode { region, folds_to, .. } = old[node as usize];
        let place = self.child(parent, region);
        if let Some(target) = folds_to.filter(|_| place as usize == known) {
            let between = successors(old[node as usize].parent, |&it| old[it as usize].parent);
            let alike = between
                .take_while(|&it| it != target)
                .filter(|&it| old[it as usize].region == region);
            let above = successors(Some(place), |&it| self.new[it as usize].parent).skip(1);
            let target =
                above.filter(|&it| self.new[it as usize].region == region).nth(alike.count());
            self.new[place as usize].folds_to = target;
        }
        place
    }

    /// Those known places of a node that best fit a stack which shows only the functions `above` it.
    fn continuations(&self, node: u32, above: &[RegionId]) -> Option<Shares> {
        let fit = |&(place, _): &(u32, f64)| {
            let callers = ancestry(&self.new, &self.new[place as usize]).skip(1);
            callers.zip(above.iter().rev()).take_while(|(it, region)| it.region == **region).count()
        };
        let mut places = self.shares(node, |it| it.inclusive);
        let best = places.iter().map(fit).max().filter(|&best| best > 0 || above.is_empty())?;
        places.retain(|it| fit(it) == best);
        places.truncate(MOST_CONTINUATIONS);
        Some(as_shares(places))
    }

    /// Places for a node below `functions`, at those of its parent's places that have `least_share`, or at the
    /// largest.
    fn under_parent(&mut self, node: u32, functions: &[RegionId], least_share: f64) -> Shares {
        let Some(parent) = self.old[node as usize].parent else {
            return vec![(self.place(None, node), 1.0)];
        };
        let (callers, mut places) = (self.shares(parent, |it| it.inclusive), BTreeMap::new());
        let large = callers.iter().skip(1).filter(|it| it.1 >= least_share);
        for &(caller, share) in callers.iter().take(1).chain(large) {
            let last = functions.iter().fold(caller, |above, &it| self.child(Some(above), it));
            *places.entry(self.place(Some(last), node)).or_default() += share;
        }
        as_shares(places.into_iter().collect())
    }

    /// Adds the weights of some stacks, whose first node is at `starts`.
    fn follow(&mut self, links: &[TreeNode<Link, Seen>], starts: &Shares) {
        let own = |seen: &Seen| seen.times[0] + seen.times[1] + seen.sites.1;
        let sums = subtree_sums(links, |link| own(&links[link].totals));
        // The sites are left with the last, which has the largest share.
        for &(start, share) in starts.iter().rev() {
            let mut places = Vec::with_capacity(links.len());
            for (link, sum) in links.iter().zip(&sums) {
                let place = match (link.parent.map(|it| places[it as usize]), link.region) {
                    (None, _) => start,
                    (parent, Link::Node(node)) => self.place(parent, node),
                    (parent, Link::Function(region)) => self.child(parent, region),
                };
                places.push(place);
                if let Link::Node(node) = link.region {
                    self.weights[node as usize].entry(place).or_default().inclusive += sum * share;
                    self.add_ends(node, place, &link.totals, share);
                }
            }
        }
    }

    /// Adds a share of the stacks that end at a node's place.
    fn add_ends(&mut self, node: u32, place: u32, seen: &Seen, share: f64) {
        let [mut own, blocked] = seen.times.map(|time| time * share);
        match self.blocked_nodes.get(&node).filter(|_| blocked > 0.0) {
            Some(&child) => {
                let place = self.place(Some(place), child);
                let weight = self.weights[child as usize].entry(place).or_default();
                weight.inclusive += blocked;
                weight.exclusive += blocked;
            }
            None => own += blocked,
        }
        self.weights[node as usize].entry(place).or_default().exclusive += own;
        seen.sites.0.iter().for_each(|&site| self.site_callers[site] = Some(place));
        for (&region, time) in &seen.folded {
            if ancestry(&self.new, &self.new[place as usize]).all(|it| it.region != region) {
                *self.further_inclusive.entry(region).or_default() += time * share;
            }
        }
    }

    /// Divides a node's calls by the shares of `places`, and its exclusive values by those of `own`.
    fn divide(
        &mut self,
        node: u32,
        places: &Shares,
        own: &Shares,
        is_unsure: bool,
        metrics: usize,
    ) {
        let mut left = self.old[node as usize].totals.clone();
        left.most_calls = if is_unsure { left.calls } else { 0 };
        let (whole, own) = (left.clone(), HashMap::<_, _>::from_iter(own.iter().copied()));
        for &(place, share) in &places[1..] {
            let of = |count: u64, left: u64| ((count as f64 * share).round() as u64).min(left);
            let timed = |it: &Totals| it.calls.saturating_sub(it.untimed_calls);
            let untimed_calls = of(whole.untimed_calls, left.untimed_calls.min(left.calls));
            let calls = untimed_calls + of(timed(&whole), timed(&left));
            left.calls -= calls;
            left.untimed_calls -= untimed_calls;
            let mut part =
                Totals { calls, untimed_calls, most_calls: whole.most_calls, ..Totals::default() };
            let share = own.get(&place).copied().unwrap_or(0.0);
            for metric in 0..metrics {
                let value = whole.measures[metric].exclusive * share;
                let variance =
                    (whole.measures.variance(metric) * share).min(left.measures.variance(metric));
                part.measures[metric].exclusive = value;
                part.measures.add_variance(metric, variance);
                let rest = left.measures[metric].exclusive - value;
                left.measures[metric].exclusive = if rest * value < 0.0 { 0.0 } else { rest };
                left.measures.add_variance(metric, -variance);
            }
            self.new[place as usize].totals += &part;
        }
        self.new[places[0].0 as usize].totals += &left;
    }
}

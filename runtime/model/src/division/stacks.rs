//! Collects the native stacks that say by which paths a thread reached its nodes.

use std::collections::{BTreeMap, HashMap};

use super::Division;
use crate::{CallTree, RegionId};

/// One step of a stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Link {
    /// A node of the tree that is being divided.
    Node(u32),
    /// A function that has no node there.
    Function(RegionId),
}

/// Where a thread was seen.
#[derive(Clone, Debug, Default)]
pub struct Stack {
    /// The outermost node that it reaches, which is the root if it is whole.
    pub first: u32,
    /// The functions that it shows above that node, outermost first.
    pub above: Vec<RegionId>,
    /// The steps from there inwards. The last is a node.
    pub links: Vec<Link>,
    /// The functions that were on it. Some may not be among the links, since recursion is folded.
    pub functions: Vec<RegionId>,
}

/// The stacks that end at one link.
#[derive(Default)]
pub(super) struct Seen {
    /// Their running and their blocked time.
    pub times: [f64; 2],
    /// The sites that they are of, and the weight of those.
    pub sites: (Vec<usize>, f64),
    /// For how long each function that is not among their links was on them.
    pub folded: BTreeMap<RegionId, f64>,
}

/// What stacks have shown of one thread.
#[derive(Default)]
pub(super) struct Stacks {
    /// Their links, by their first node and the functions above it.
    pub from: HashMap<u32, BTreeMap<Vec<RegionId>, CallTree<Link, Seen>>>,
    /// The functions that are taken to be above a node that no stack shows.
    pub usual_callers: HashMap<u32, Vec<RegionId>>,
}

impl Stacks {
    pub fn is_empty(&self) -> bool {
        self.from.is_empty() && self.usual_callers.is_empty()
    }

    fn end_of(&mut self, stack: &Stack) -> &mut Seen {
        let links =
            self.from.entry(stack.first).or_default().entry(stack.above.clone()).or_default();
        let first = links.child(None, Link::Node(stack.first));
        let last = stack.links.iter().fold(first, |parent, &link| links.child(Some(parent), link));
        &mut links[last as usize].totals
    }
}

impl Division {
    /// Notes the stack of some of the time that is assigned to its last node.
    pub fn add_stack(&mut self, stack: &Stack, time: f64, is_blocked: bool) {
        let region = |link: &Link| match *link {
            Link::Node(node) => self.profile.tree[node as usize].region,
            Link::Function(region) => region,
        };
        let mut shown = Vec::from_iter(stack.links.iter().map(region));
        let seen = self.stacks.end_of(stack);
        seen.times[usize::from(is_blocked)] += time;
        for &function in &stack.functions {
            if !shown.contains(&function) {
                shown.push(function);
                *seen.folded.entry(function).or_default() += time;
            }
        }
    }

    /// Gives a site the caller at which a stack ends.
    pub fn add_stack_of_site(&mut self, stack: &Stack, site: usize) {
        let call = self.profile.sites[site].call.map(|it| &self.profile.tree[it as usize]);
        let time = call.map_or(0.0, |call| call.totals.measures[0].inclusive);
        let (sites, weight) = &mut self.stacks.end_of(stack).sites;
        sites.push(site);
        *weight += time.max(1.0);
    }

    /// Names the functions between a node and its parent, for the case that no stack shows the node.
    pub fn assume_callers(&mut self, node: u32, functions: Vec<RegionId>) {
        self.stacks.usual_callers.insert(node, functions);
    }
}

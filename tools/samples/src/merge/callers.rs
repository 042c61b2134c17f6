//! Finds the nodes above a sample's timed call on its stack, and so the functions between them.

use std::collections::HashMap;
use std::iter::successors;

use tau_model::division::Division;
use tau_model::{RegionId, Role, Run, TreeNode};

use super::steps::{Route, Router, Step};
use crate::batch::Sample;
use crate::first_frame::by_line;

/// What a stack shows above its innermost timed call.
#[derive(Default)]
pub struct Callers {
    /// That call's node and those of its ancestors that the stack reaches, innermost first.
    pub nodes: Vec<Caller>,
    /// Whether the stack ends before it shows all that is above the last of them.
    pub is_cut_short: bool,
}

/// A node on a stack.
pub struct Caller {
    pub node: u32,
    /// The functions between it and the node above, outermost first.
    pub above: Vec<Step>,
    /// Whether a frame was found for it.
    pub has_frame: bool,
}

impl Router<'_> {
    /// `stack` ends with the function of the innermost timed call.
    pub(super) fn callers(&mut self, sample: &Sample, stack: &[u32], tree: &[TreeNode]) -> Callers {
        let first = sample.thread_start.unwrap_or(0).min(stack.len());
        // The frames from `end` on are placed. Those just before it are above `nodes[below]`.
        let (mut nodes, mut below, mut end) = (Vec::<Caller>::new(), 0, stack.len());
        for node in successors(Some(sample.node), |&node| tree[node as usize].parent) {
            let TreeNode { parent, region, ref totals, .. } = tree[node as usize];
            let timer = self.run.region(region);
            let known = || Vec::from_iter(stack[..end].iter().map(|&id| self.frames.get(id)));
            // These begin a stack of their own. Their callers are a site's, or those of the thread that launched them.
            let start = match timer.role {
                _ if parent.is_none() => {
                    if !sample.is_whole && sample.thread_start.is_none() {
                        break;
                    }
                    Some(first)
                }
                _ if timer.interposed && timer.is_construct() => {
                    Some(crate::openmp::first_inner_frame(&known(), timer, !sample.is_whole))
                }
                _ if timer.interposed => Some(end),
                Role::Task | Role::Idle => {
                    Some(known().iter().rposition(|it| it.is_profiler).map_or(end, |at| at + 1))
                }
                _ => None,
            };
            // Recursion leads from a worker's task back to the path that launched it, which was another stack's.
            let is_launcher = totals.calls == 0 && !self.polled.contains(&region);
            // Where the frames inside it begin, and where those above it end.
            let found = start.map(|at| (at, at)).or_else(|| self.find(region, stack, first, end));
            if let Some((inside, outside)) = found {
                if let Some(inner) = nodes.get_mut(below) {
                    inner.above = self.steps(stack, inside.min(end)..end);
                }
                (below, end) = (nodes.len(), outside);
            }
            nodes.push(Caller { node, above: Vec::new(), has_frame: found.is_some() });
            if start.is_some() || is_launcher {
                return Callers { nodes, is_cut_short: false };
            }
        }
        nodes.truncate(below + 1);
        if let Some(last) = nodes.last_mut() {
            last.above = self.steps(stack, first..end);
        }
        Callers { nodes, is_cut_short: true }
    }

    /// Finds a timer's innermost frame from `first` to `end`. A timer around a block is inside its function.
    fn find(
        &mut self,
        timer: RegionId,
        stack: &[u32],
        first: usize,
        end: usize,
    ) -> Option<(usize, usize)> {
        if let Some(at) = (first..end).rfind(|&at| self.timers_of(stack[at]).contains(&timer)) {
            return Some((at + 1, at));
        }
        let known = Vec::from_iter(stack.get(first..end)?.iter().map(|&id| self.frames.get(id)));
        let at = first + by_line(&known, self.run.region(timer))?;
        Some((at + 1, at + 1))
    }
}

/// Adds a function to those that lead from one node to the next. Recursion among them is folded by going back to
/// the outer call.
pub fn push_folded(chain: &mut Vec<RegionId>, function: RegionId) {
    match chain.iter().position(|&known| known == function) {
        Some(outer) => chain.truncate(outer + 1),
        None => chain.push(function),
    }
}

/// For a caller and a callee with probes, the functions that a process's stacks most often have between them.
pub struct UsualCallers(HashMap<(RegionId, RegionId), Vec<RegionId>>);

impl UsualCallers {
    /// Each route comes with its thread.
    pub fn new<'a>(routes: impl Iterator<Item = (&'a Division, &'a Route)>) -> Self {
        let mut weights = HashMap::<_, f64>::new();
        let mut add = |caller: &[RegionId], callee: &[RegionId], chain: &Vec<_>, weight: f64| {
            for edge in caller.iter().flat_map(|&from| callee.iter().map(move |&to| (from, to))) {
                *weights.entry((edge, chain.clone())).or_default() += weight.max(1.0);
            }
        };
        for (thread, route) in routes.filter(|it| it.1.is_usable) {
            let region = |it: &Caller| thread.profile().tree[it.node as usize].region;
            let mut walk = |from: RegionId, steps: &[Step], to: Option<RegionId>| {
                let (mut caller, mut chain) = (&[from][..], Vec::new());
                for step in steps {
                    match step {
                        Step::Sampled(function) => push_folded(&mut chain, *function),
                        Step::Probed(timers) => {
                            add(caller, timers, &std::mem::take(&mut chain), route.weight);
                            caller = timers;
                        }
                    }
                }
                add(caller, to.as_slice(), &chain, route.weight);
            };
            for pair in route.callers.nodes.windows(2) {
                walk(region(&pair[1]), &pair[0].above, Some(region(&pair[0])));
            }
            if let Some(timed) = route.callers.nodes.first().filter(|_| !route.is_cut_short) {
                walk(region(timed), &route.inner, None);
            }
        }
        let mut weights = Vec::from_iter(weights);
        weights.sort_by(|a, b| a.1.total_cmp(&b.1).then_with(|| a.0.cmp(&b.0)));
        let mut usual: HashMap<_, _> = weights.into_iter().map(|it| it.0).collect();
        usual.retain(|_, chain| !chain.is_empty());
        Self(usual)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Tells a thread of them, for its nodes that none of its own stacks shows. A worker has such nodes for the
    /// path that launched its tasks.
    pub fn assume_in(&self, thread: &mut Division, run: &Run) {
        for node in 1..thread.profile().tree.len() {
            let tree = &thread.profile().tree;
            let (callee, Some(parent)) = (tree[node].region, tree[node].parent) else { continue };
            let chain = self.0.get(&(tree[parent as usize].region, callee));
            if let Some(chain) = chain.filter(|_| !run.region(callee).interposed) {
                thread.assume_callers(node as u32, chain.clone());
            }
        }
    }
}

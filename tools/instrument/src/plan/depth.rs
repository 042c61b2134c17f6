//! Which functions lie so deep in a program that they are likely to be called very often.

use std::collections::VecDeque;

/// A function within this many calls of an entry point never counts as deep, because such functions
/// give a profile its structure.
const TOP_LEVELS: u32 = 3;

/// A function inside this many nested loops counts as called very often. Two are not enough: one is
/// usually the program's main loop, and another may repeat that for several inputs.
const MANY_LOOPS: u32 = 3;

/// A call that may be made, and how many loops of its caller are around it.
#[derive(Clone, Copy)]
pub struct Edge {
    pub callee: usize,
    pub loops: u32,
}

/// How a function may be called from outside the source that we have read.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    /// Once, by the system or a test harness.
    Entry,
    /// Any number of times, through a trait.
    Callback,
    Unknown,
}

/// For each function, whether it is both far from every entry and inside many loops or a recursion.
pub fn find_deep(edges: &[Vec<Edge>], origins: &[Origin]) -> Vec<bool> {
    let mut deep = repeated(edges, origins);
    let mut seen = vec![false; edges.len()];
    let entries = (0..edges.len()).filter(|&id| origins[id] == Origin::Entry);
    let mut queue: VecDeque<_> = entries.map(|entry| (entry, 0)).collect();
    while let Some((id, level)) = queue.pop_front() {
        if level <= TOP_LEVELS && !std::mem::replace(&mut seen[id], true) {
            deep[id] = false;
            queue.extend(edges[id].iter().map(|edge| (edge.callee, level + 1)));
        }
    }
    deep
}

/// For each function, whether it is inside many loops, or in or below a recursion.
///
/// It visits the functions in topological order, callers first, and adds up the loops around each.
/// Those that are never visited are part of a recursion or are called from one.
fn repeated(edges: &[Vec<Edge>], origins: &[Origin]) -> Vec<bool> {
    let (mut callers, mut loops) = (vec![0; edges.len()], vec![0; edges.len()]);
    edges.iter().flatten().for_each(|edge| callers[edge.callee] += 1);
    let mut ready: Vec<_> = (0..edges.len()).filter(|&id| callers[id] == 0).collect();
    ready
        .iter()
        .filter(|&&id| origins[id] == Origin::Callback)
        .for_each(|&id| loops[id] = MANY_LOOPS);
    while let Some(id) = ready.pop() {
        for edge in &edges[id] {
            loops[edge.callee] = loops[edge.callee].max(loops[id] + edge.loops);
            callers[edge.callee] -= 1;
            ready.extend((callers[edge.callee] == 0).then_some(edge.callee));
        }
    }
    callers.iter().zip(loops).map(|(&callers, loops)| callers > 0 || loops >= MANY_LOOPS).collect()
}

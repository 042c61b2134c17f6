//! One function with its callers and callees.

use serde::Serialize;
use tau_model::Count;

use crate::{Edge, Figures, Named, Summary, keep_top, rank_by, share};

/// A function in the call graph.
#[derive(Clone, Debug, Serialize)]
pub struct Calls {
    /// The function.
    #[serde(flatten)]
    pub function: Figures,
    /// Its callers, each with the function's figures when called from there.
    pub callers: Vec<Neighbour>,
    /// Its callees, each with its own figures when called from the function.
    pub callees: Vec<Neighbour>,
}

/// The calls to or from another function.
#[derive(Clone, Debug, Serialize)]
pub struct Neighbour {
    /// The other function.
    #[serde(flatten)]
    pub function: Named,
    /// The number of calls.
    pub calls: u64,
    /// How well that number is known.
    #[serde(serialize_with = "crate::count_name")]
    pub count: Count,
    /// The callee's exclusive value in them.
    pub exclusive: f64,
    /// Its inclusive value in those that are not inside another call of it.
    pub inclusive: f64,
    /// That value's share of the function's inclusive value.
    pub share: f64,
}

/// For a function in a cycle of recursion, divides the time that the tree lacks among its callers by their other time.
fn add_folded_time(summary: &Summary, entry: usize, edges: &mut [Edge]) {
    let listed: f64 = edges.iter().filter(|it| it.callee == entry).map(|it| it.inclusive).sum();
    let factor = share(summary.entries[entry].figures.inclusive, listed);
    if factor > 1.0 && summary.in_cycles()[entry] {
        edges.iter_mut().filter(|it| it.callee == entry).for_each(|it| it.inclusive *= factor);
    }
}

impl Calls {
    /// The `top` neighbours on each side of an entry, and how many others there are.
    pub(super) fn of(summary: &Summary, entry: usize, top: Option<usize>) -> (Self, usize) {
        let (mut edges, function) = (summary.edges(), summary.entries[entry].figures.clone());
        add_folded_time(summary, entry, &mut edges);
        let count = |entry: usize| summary.entries[entry].figures.count;
        // For each function: how many others call it, and whether the probe of one was switched off.
        let mut callers = vec![(0, false); summary.entries.len()];
        for edge in edges.iter().filter(|edge| edge.calls > 0) {
            let (many, any_off) = callers[edge.callee];
            callers[edge.callee] = (many + 1, any_off || count(edge.caller) == Count::AtLeast);
        }
        // The calls that were made while a caller's probe was off cannot be divided among several.
        let calls_of = |edge: &Edge| match callers[edge.callee] {
            (2.., true) if count(edge.callee) == Count::Exact && edge.most_calls == 0 => {
                (0, Count::Unknown)
            }
            _ => summary.shown_calls(edge.callee, edge.calls, edge.most_calls),
        };
        let mut omitted = 0;
        let mut side = |ends: fn(&Edge) -> (usize, usize)| {
            let neighbour = |edge: &Edge| Neighbour {
                function: summary.named(ends(edge).1),
                calls: calls_of(edge).0,
                count: calls_of(edge).1,
                exclusive: edge.exclusive,
                inclusive: edge.inclusive,
                share: share(edge.inclusive, function.inclusive),
            };
            let mut side: Vec<_> =
                edges.iter().filter(|e| ends(e).0 == entry).map(neighbour).collect();
            rank_by(&mut side, |neighbour| neighbour.inclusive.max(neighbour.exclusive));
            omitted += keep_top(&mut side, top);
            side
        };
        let callers = side(|edge| (edge.callee, edge.caller));
        let callees = side(|edge| (edge.caller, edge.callee));
        (Self { function, callers, callees }, omitted)
    }
}

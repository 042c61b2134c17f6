//! One function with its callers and callees.

use serde::Serialize;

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
    pub count: tau_model::Count,
    /// The callee's exclusive value in them.
    pub exclusive: f64,
    /// Its inclusive value in those that are not inside another call of it.
    pub inclusive: f64,
    /// That value's share of the function's inclusive value.
    pub share: f64,
}

impl Calls {
    /// The `top` neighbours on each side of an entry, and how many others there are.
    pub(super) fn of(summary: &Summary, entry: usize, top: Option<usize>) -> (Self, usize) {
        let (edges, function) = (summary.edges(), summary.entries[entry].figures.clone());
        let mut omitted = 0;
        let mut side = |ends: fn(&Edge) -> (usize, usize)| {
            let neighbour = |edge: &Edge| Neighbour {
                function: summary.named(ends(edge).1),
                calls: edge.calls,
                count: summary.entries[edge.callee].figures.count,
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

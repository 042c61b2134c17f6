//! The profile split by the nearest enclosing phase.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::{Error, Figures, Named, Result, Summary, rank_by, share};

/// A phase and what ran in it.
#[derive(Clone, Debug, Serialize)]
pub struct Phase {
    /// The phase's own figures.
    #[serde(flatten)]
    pub phase: Figures,
    /// The functions whose nearest enclosing phase it is, largest first.
    pub parts: Vec<PhasePart>,
}

/// A function's calls within one phase.
#[derive(Clone, Debug, Serialize)]
pub struct PhasePart {
    /// The function.
    #[serde(flatten)]
    pub function: Named,
    /// The number of calls.
    pub calls: u64,
    /// How well that number is known.
    #[serde(serialize_with = "crate::count_name")]
    pub count: tau_model::Count,
    /// Their exclusive value; for a nested phase, its inclusive one.
    pub value: f64,
    /// That value's share of the phase's inclusive value.
    pub share: f64,
}

pub(super) fn phases(summary: &Summary) -> Result<Vec<Phase>> {
    let is_phase = |entry: usize| summary.entries[entry].is_phase;
    let mut parts: BTreeMap<usize, BTreeMap<usize, (u64, f64)>> =
        summary.ran().filter(|&(i, _)| is_phase(i)).map(|(i, _)| (i, BTreeMap::new())).collect();
    if parts.is_empty() {
        return Err(Error("the run has no phases; mark a timer with `phase = true`".to_owned()));
    }
    let mut innermost_phase: Vec<Option<usize>> = Vec::new();
    for node in &summary.tree {
        let around = node.parent.and_then(|parent| innermost_phase[parent as usize]);
        innermost_phase.push(if is_phase(node.region.entry()) {
            Some(node.region.entry())
        } else {
            around
        });
        let counts = !node.region.cut_short && summary.entries[node.region.entry()].selected;
        if let Some(phase) = around.filter(|_| counts) {
            let (calls, value) =
                parts.entry(phase).or_default().entry(node.region.entry()).or_default();
            *calls = calls.saturating_add(node.totals.calls);
            *value += if is_phase(node.region.entry()) {
                node.totals.inclusive
            } else {
                node.totals.exclusive
            };
        }
    }
    let phase = |(entry, parts): (usize, BTreeMap<usize, (u64, f64)>)| {
        let phase = summary.entries[entry].figures.clone();
        let part = |(entry, (calls, value)): (usize, _)| {
            let share = share(value, phase.inclusive);
            let count = summary.entries[entry].figures.count;
            PhasePart { function: summary.named(entry), calls, count, value, share }
        };
        let mut parts: Vec<_> = parts.into_iter().map(part).collect();
        rank_by(&mut parts, |part| part.value);
        Phase { phase, parts }
    };
    Ok(parts.into_iter().map(phase).collect())
}

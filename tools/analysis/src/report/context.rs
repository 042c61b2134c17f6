//! What a report's text needs to know, beyond what its JSON holds.

use super::derive::Derived;
use super::{Options, Over};
use crate::{Mark, Summary};

/// How a report was asked for, and what else the run holds.
#[derive(Clone, Debug)]
pub struct Context {
    /// What minimum, mean, maximum and deviation are taken over.
    pub across: Option<Over>,
    /// Whether those statistics are of inclusive values, and not of exclusive ones.
    pub inclusive: bool,
    /// The derived metrics.
    pub derived: Vec<Derived>,
    /// Whether the report is of logical tracks, and not of threads.
    pub tracks: bool,
    /// The number of throttled functions.
    pub throttled: u64,
    /// Whether the run has user events.
    pub has_events: bool,
    /// Whether the run has phases.
    pub has_phases: bool,
    /// The path that the user gave for the run.
    pub path: Option<String>,
}

impl Context {
    pub(super) fn new(summary: &Summary, options: &Options, derived: Vec<Derived>) -> Self {
        let throttled = summary.ran().filter(|(_, e)| e.figures.marks.contains(&Mark::Throttled));
        Self {
            across: options.across.or((summary.overview.rank_count > 1).then_some(Over::Ranks)),
            inclusive: options.sort.as_deref() == Some("inclusive"),
            derived,
            tracks: options.summary.scope.tracks,
            throttled: throttled.count() as u64,
            path: options.path.clone(),
            has_events: !summary.events.is_empty(),
            has_phases: summary.ran().any(|(_, entry)| entry.is_phase),
        }
    }
}

//! A whole run added up, one location at a time. Most answers start from here.

mod cost;
mod distribution;
mod entry;
mod findings;
mod overlap;
mod overview;
mod rollup;
mod summarizer;
mod tree;

use std::collections::HashSet;

use serde::Serialize;
use tau_model::division::OVERHEAD;
use tau_model::{LocationId, Problem, ProfileReader, call_tree};

pub use cost::Overhead;
use distribution::Statistics;
pub use distribution::{Across, Distribution};
pub(crate) use entry::DEVIATIONS_AT_95;
pub use entry::{ByName, Entry, Figures, Mark, Named, Values, count_name, uncertainty};
pub use findings::{Finding, FindingKind};
pub use overview::{Overview, Partial, Silent};
pub use rollup::{Filter, Rollup};
pub(crate) use rollup::{Key, Keys};
pub use summarizer::Summarizer;
pub(crate) use summarizer::span_of_processes;
pub use tree::{Callee, Edge, PathNode, PathTotals};

use crate::error::{Error, Result, choices};
use crate::{Activity, Pattern, Scope, scope};

/// What to add up, and how.
#[derive(Clone, Debug, Default)]
pub struct SummaryOptions {
    /// Which measurements count.
    pub scope: Scope,
    /// What timers are added up by.
    pub rollup: Rollup,
    /// Which timers are selected.
    pub filter: Filter,
    /// Whether to merge the call trees too, which takes longer.
    pub paths: bool,
}

/// A run's figures over all threads in scope.
#[derive(Clone, Debug)]
pub struct Summary {
    /// The totals.
    pub overview: Overview,
    /// What timers were added up by.
    pub rollup: Rollup,
    /// The rows, in order of first appearance. A row whose [`Entry::regions`] is empty did not run
    /// in scope.
    pub entries: Vec<Entry>,
    /// The merged call tree. It is empty if call paths were not asked for or not recorded.
    pub tree: Vec<PathNode>,
    /// Each thread's time.
    pub threads: Vec<ThreadTime>,
    /// The user events, in order of first appearance.
    pub events: Vec<UserEvent>,
    /// What went wrong while the run was recorded or read.
    pub problems: Vec<Problem>,
    by_thread: Statistics,
    by_rank: Statistics,
}

/// Where one thread's share of the chosen metric went.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct ThreadTime {
    /// The rank.
    pub node: u32,
    /// The process within the rank.
    pub context: u32,
    /// The thread within the process.
    pub thread: u32,
    /// The thread's name, or empty.
    pub name: String,
    /// The CPUs that it could run on, or empty.
    pub affinity: String,
    /// The program's own computation.
    pub work: f64,
    /// Communication and synchronisation.
    pub waiting: f64,
    /// Time in idle timers, and a worker's time outside all timers.
    pub idle: f64,
}

impl ThreadTime {
    /// Its node, context and thread numbers.
    pub fn id(&self) -> LocationId {
        LocationId { node: self.node, context: self.context, thread: self.thread }
    }
}

/// The values of one user event on all threads in scope.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct UserEvent {
    /// Its name.
    pub name: String,
    /// The number of threads that triggered it.
    #[serde(rename = "thread_count")]
    pub threads: u64,
    /// The number of values.
    pub count: u64,
    /// The smallest.
    pub min: f64,
    /// Their mean.
    pub mean: f64,
    /// The largest.
    pub max: f64,
    /// Their population standard deviation.
    pub deviation: f64,
    /// Their sum.
    pub sum: f64,
}

/// Adds up all remaining profiles of `reader`.
pub fn summarize(reader: &mut dyn ProfileReader, options: &SummaryOptions) -> Result<Summary> {
    scope::accumulate(reader, |run| Summarizer::new(run, options), Summarizer::add)?
        .finish(reader.run())
}

impl Summary {
    /// The entries that ran in scope, with their indices.
    pub fn ran(&self) -> impl Iterator<Item = (usize, &Entry)> {
        self.entries.iter().enumerate().filter(|(_, entry)| !entry.regions.is_empty())
    }

    /// The entries that make up the total: all but idle time.
    pub fn timed(&self) -> impl Iterator<Item = (usize, &Entry)> {
        self.ran().filter(|(_, entry)| entry.activity != Activity::Idle)
    }

    /// An entry's value on each thread.
    pub fn over_threads(&self, entry: &Entry) -> Across {
        self.by_thread.across(entry.index as usize, |id| id.to_string())
    }

    /// Its value on each rank, summed over the rank's threads.
    pub fn over_ranks(&self, entry: &Entry) -> Across {
        self.by_rank.across(entry.index as usize, |id| id.node.to_string())
    }

    /// The name of an entry.
    pub fn name(&self, entry: usize) -> &str {
        &self.entries[entry].figures.of.name
    }

    /// The name and place of an entry.
    pub fn named(&self, entry: usize) -> Named {
        self.entries[entry].figures.of.clone()
    }

    /// The index of the entry that `pattern` selects. An exact name is tried first, then the end of
    /// a path, then any part of a name, and last an instantiation's function. Several matches are an error.
    pub fn find(&self, pattern: &Pattern) -> Result<usize> {
        let text = pattern.to_string();
        let function = tau_model::names::without_arguments(&text);
        let tests: [&dyn Fn(&str) -> bool; 4] = [
            &|name| name == text,
            &|name| pattern.names(name),
            &|name| pattern.occurs_in(name),
            &|name| name == function,
        ];
        let noun = self.rollup.noun();
        for test in tests {
            let found: Vec<_> =
                self.ran().map(|(i, _)| i).filter(|&i| test(self.name(i))).collect();
            match found[..] {
                [] => {}
                [only] => return Ok(only),
                _ => {
                    let names = choices(found.iter().map(|&i| self.name(i)));
                    return Err(Error(format!("{pattern} could be more than one {noun}: {names}")));
                }
            }
        }
        let hint = crate::did_you_mean(pattern, self.ran().map(|(i, _)| self.name(i)));
        Err(Error(format!("no {noun} that ran here is named {pattern}{hint}")))
    }

    /// The names along a node's path, outermost first and without the root.
    pub fn path(&self, node: usize) -> Vec<&str> {
        let mut names: Vec<_> = call_tree::ancestry(&self.tree, &self.tree[node])
            .map(|node| self.name(node.region.entry()))
            .collect();
        if names.len() > 1 && names.last() == Some(&tau_model::ROOT_NAME) {
            names.pop();
        }
        names.reverse();
        names
    }

    /// Widens the intervals of the estimates, so that they also hold for the program without its probes.
    fn widen_for_side_effects(&mut self) {
        let (Some(overhead), total) = (self.overview.overhead, self.overview.total) else { return };
        let changed = self
            .entries
            .iter_mut()
            .filter(|it| it.activity == Activity::Work && it.figures.of.name != OVERHEAD);
        let mut is_changed = HashSet::new();
        for entry in changed {
            is_changed.insert(entry.index as usize);
            let all = entry.instantiations.iter_mut().chain([&mut entry.figures]);
            for figures in all.filter(|it| it.uncertainty > 0.0) {
                let more = uncertainty(overhead.variance_of(figures.exclusive, total));
                figures.uncertainty = figures.uncertainty.hypot(more);
            }
        }
        for PathNode { region, totals, .. } in &mut self.tree {
            if totals.variance > 0.0 && is_changed.contains(&region.entry()) {
                totals.variance += overhead.variance_of(totals.exclusive, total);
            }
        }
    }

    /// Fails, saying how to get them, if there are no call paths.
    pub(crate) fn require_paths(&self) -> Result<()> {
        if self.tree.is_empty() {
            let text = "this profile is flat; record it with TAU_CALLPATH=1 to get call paths";
            return Err(Error(text.to_owned()));
        }
        Ok(())
    }
}

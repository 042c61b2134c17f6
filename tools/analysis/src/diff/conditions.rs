//! The conditions, other than the code, in which compared runs differ.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use tau_model::{ProblemKind, secrets};

use crate::{Mark, Summary, choices};

/// A condition that is not the same in all runs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Difference {
    /// What differs, such as `compiler`, `arguments` or `threads`.
    pub what: &'static str,
    /// Its values on the first side.
    pub before: BTreeSet<String>,
    /// Its values on the second.
    pub after: BTreeSet<String>,
}

/// A run's value of a condition, or `None` if it did not record that.
type Condition = fn(&Summary) -> Option<String>;

const CONDITIONS: [(&str, Condition); 10] = [
    ("compiler", |run| recorded(run, "Compiler")),
    ("build", |run| recorded(run, "Cargo Profile")),
    ("arguments", arguments),
    ("ranks", |run| Some(run.overview.rank_count.to_string())),
    ("threads", |run| Some(run.overview.thread_count.to_string())),
    ("processor", |run| recorded(run, "CPU Type")),
    ("groups", |run| recorded(run, "Groups")),
    ("metrics", |run| {
        Some(choices(
            run.overview
                .metrics
                .iter()
                .filter(|metric| !metric.is_from_sites)
                .map(|metric| &*metric.name),
        ))
    }),
    ("samples", |Summary { overview, .. }| {
        let has_samples = overview.samples > 0;
        (has_samples || overview.lacks_samples()).then(|| has_samples.to_string())
    }),
    ("overhead subtracted", |run| run.overview.overhead.map(|o| o.subtracted.to_string())),
];

fn recorded(run: &Summary, key: &str) -> Option<String> {
    run.overview.metadata.get(key).map(|value| value.trim().to_owned())
}

/// The program's own path is left out: two builds never share one.
fn arguments(run: &Summary) -> Option<String> {
    let (command, executable) =
        (recorded(run, secrets::COMMAND_LINE)?, recorded(run, "Executable"));
    Some(secrets::arguments_of(&command, executable.as_deref()).to_owned())
}

fn throttled(run: &Summary) -> impl Iterator<Item = &str> {
    let figures = run.ran().map(|(_, entry)| &entry.figures);
    figures.filter(|f| f.marks.contains(&Mark::Throttled)).map(|f| &*f.of.name)
}

/// Lists only the functions that the sides treat differently: throttled in all runs of one side but
/// not of the other, or in some runs of one and none of the other. A function near the threshold is
/// throttled in some runs of both, which says nothing about the change.
fn throttling(sides: [&[Summary]; 2]) -> Difference {
    let mut counts = BTreeMap::<&str, [usize; 2]>::new();
    for (side, runs) in sides.into_iter().enumerate() {
        runs.iter().flat_map(throttled).for_each(|name| counts.entry(name).or_default()[side] += 1);
    }
    counts.retain(|_, count| {
        let some_and_all = |side: usize| (count[side] > 0, count[side] == sides[side].len());
        some_and_all(0) != some_and_all(1)
    });
    let list = |run| choices(throttled(run).filter(|name| counts.contains_key(name)));
    let [before, after] = sides.map(|runs| runs.iter().map(list).collect());
    Difference { what: "throttled functions", before, after }
}

pub(super) fn differences(before: &[Summary], after: &[Summary]) -> Vec<Difference> {
    let difference = |(what, value): (&'static str, Condition)| {
        let [before, after] = [before, after].map(|runs| runs.iter().filter_map(value).collect());
        Difference { what, before, after }
    };
    let all = CONDITIONS.into_iter().map(difference).chain([throttling([before, after])]);
    all.filter(|found| found.before.union(&found.after).nth(1).is_some()).collect()
}

/// Whether a run is complete and undamaged. One that was cut short would look fast.
pub(super) fn is_whole(run: &Summary) -> bool {
    run.overview.partial.is_none() && run.problems.iter().all(|p| p.kind != ProblemKind::Damaged)
}

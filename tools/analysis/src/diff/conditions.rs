//! What makes two runs unlike each other, besides the code.

use std::collections::BTreeSet;

use serde::Serialize;
use tau_model::ProblemKind;

use crate::{Mark, Summary};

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
    ("metrics", |run| Some(listed(run.overview.metrics.iter().map(|metric| &*metric.name)))),
    ("throttled functions", throttled),
    ("overhead subtracted", |run| run.overview.overhead.map(|o| o.subtracted.to_string())),
];

fn recorded(run: &Summary, key: &str) -> Option<String> {
    run.overview.metadata.get(key).map(|value| value.trim().to_owned())
}

fn listed<'a>(names: impl Iterator<Item = &'a str>) -> String {
    crate::error::choices(names)
}

/// The program's own path is left out: two builds never share one.
fn arguments(run: &Summary) -> Option<String> {
    let command = recorded(run, "Command Line")?;
    let program = recorded(run, "Executable").filter(|program| command.starts_with(program));
    let end = program.map_or_else(|| command.find(' ').unwrap_or(command.len()), |p| p.len());
    Some(command[end..].trim().to_owned())
}

fn throttled(run: &Summary) -> Option<String> {
    let figures = run.ran().map(|(_, entry)| &entry.figures);
    Some(listed(figures.filter(|f| f.marks.contains(&Mark::Throttled)).map(|f| &*f.of.name)))
}

pub(super) fn differences(before: &[Summary], after: &[Summary]) -> Vec<Difference> {
    let difference = |(what, value): (&'static str, Condition)| {
        let [before, after] = [before, after].map(|runs| runs.iter().filter_map(value).collect());
        Difference { what, before, after }
    };
    let varies = |found: &Difference| found.before.union(&found.after).nth(1).is_some();
    CONDITIONS.into_iter().map(difference).filter(varies).collect()
}

/// A run that was cut short looks fast.
pub(super) fn is_whole(run: &Summary) -> bool {
    run.overview.partial.is_none() && run.problems.iter().all(|p| p.kind != ProblemKind::Damaged)
}

//! The small tables that the rows of a profile or a trace refer to.

use std::path::Path;

use tau_model::{ProcessState, Result, Run};

use super::table::Kind::{Flag, Integer, Text};
use super::table::{Table, cells};
use crate::unit_name;

pub(super) fn write(run: &Run, folder: &Path) -> Result<()> {
    regions(run, &folder.join("regions"))?;
    locations(run, &folder.join("locations"))?;
    metadata(run, &folder.join("metadata"))?;

    let mut table = Table::new(&folder.join("metrics"), &[("metric", Text), ("unit", Text)]);
    run.metrics
        .iter()
        .try_for_each(|metric| table.row(cells![&*metric.name, unit_name(metric.unit)]))?;
    table.finish()?;

    let mut table = Table::new(&folder.join("problems"), &[("text", Text), ("count", Integer)]);
    run.problems.iter().try_for_each(|problem| table.row(cells![&*problem.text, problem.count]))?;
    table.finish()
}

fn known(text: &str) -> Option<&str> {
    Some(text).filter(|text| !text.is_empty())
}

fn regions(run: &Run, folder: &Path) -> Result<()> {
    #[rustfmt::skip]
    let mut table = Table::new(folder, &[
        ("region", Integer), ("name", Text), ("function", Text), ("groups", Text),
        ("file", Text), ("line", Integer), ("phase", Flag), ("throttled", Flag),
        ("paradigm", Text), ("role", Text), ("count", Text),
    ]);
    for (region, id) in run.regions.iter().zip(0u32..) {
        let (groups, line) = (region.groups.join("|"), Some(region.line).filter(|&line| line > 0));
        table.row_of(&[
            cells![id, &*region.name, &*region.function, &*groups],
            cells![known(&region.file), line, region.phase, region.throttled],
            cells![region.paradigm.name(), region.role.name(), region.count.name()],
        ])?;
    }
    table.finish()
}

fn locations(run: &Run, folder: &Path) -> Result<()> {
    let columns = [("thread_name", Text), ("is_track", Flag), ("host", Text), ("finished", Flag)];
    let mut table = Table::by_location(folder, &columns);
    for location in &run.locations {
        let process = &run.processes[location.process];
        let finished = process.state == ProcessState::Finished;
        table.row_at(
            location.id,
            cells![known(&location.name), location.is_track, known(&process.host), finished],
        )?;
    }
    table.finish()
}

fn metadata(run: &Run, folder: &Path) -> Result<()> {
    let columns = [("node", Integer), ("context", Integer), ("key", Text), ("value", Text)];
    let mut table = Table::new(folder, &columns);
    for process in &run.processes {
        for (key, value) in &process.metadata {
            table.row(cells![process.node, process.context, &**key, &**value])?;
        }
    }
    table.finish()
}

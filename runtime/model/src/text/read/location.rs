//! What a file's metadata says about its thread and process.

use std::borrow::Cow;

use crate::text::metadata;
use crate::{
    Location, LocationId, PROCESSES_WITH_METADATA, Problem, ProblemKind, Process, ProcessState, Run,
};

/// Adds a location, and its process if it is the first of it.
pub(super) fn add_location<'a>(
    run: &mut Run,
    id: LocationId,
    attributes: impl Iterator<Item = (Cow<'a, str>, Cow<'a, str>)>,
    is_partial: bool,
) {
    let keeps_metadata = run.processes.len() < PROCESSES_WITH_METADATA;
    let is_new =
        run.processes.last().is_none_or(|last| (last.node, last.context) != (id.node, id.context));
    let mut process = Process { node: id.node, context: id.context, ..Process::default() };
    let mut location = Location { id, ..Location::default() };
    let nanoseconds = |text: &str| text.trim().parse().unwrap_or(0u64).saturating_mul(1000);
    for (key, value) in attributes {
        match &*key {
            metadata::HOST => process.host = value.to_string(),
            metadata::PID => process.pid = value.trim().parse().unwrap_or(0),
            metadata::STARTED => process.started = nanoseconds(&value),
            metadata::ENDED => process.last_seen = nanoseconds(&value),
            metadata::THREAD_NAME => location.name = value.to_string(),
            metadata::AFFINITY => location.affinity = value.to_string(),
            metadata::TRACK => location.is_track = value == "yes",
            _ => {}
        }
        let is_of_file = [
            metadata::METRIC,
            metadata::UNIT,
            metadata::COUNTED,
            metadata::THREAD_NAME,
            metadata::AFFINITY,
            metadata::TRACK,
        ];
        if is_new && keeps_metadata && !is_of_file.contains(&&*key) {
            process.metadata.push((key.into_owned(), value.into_owned()));
        }
    }
    if is_new {
        if is_partial {
            process.state = ProcessState::Unfinished;
            let text = format!("node {} had not finished when its profile was written", id.node);
            run.report(Problem::new(ProblemKind::Partial, text));
        }
        process.hide_secrets();
        run.processes.push(process);
    }
    run.locations.push(Location { process: run.processes.len() - 1, ..location });
}

//! Turns Cube's location groups and locations into the model's processes and threads.

use std::collections::HashMap;

use tau_model::{Location, LocationId, Process, Run};

use super::anchor::Anchor;

/// Fills in the run's processes and locations. Returns each location's column in the rows of values.
pub fn describe(anchor: &Anchor, run: &mut Run) -> Result<Vec<usize>, String> {
    // A device belongs to the process that one of its attributes names, or else to the one before it.
    let groups = || anchor.groups.iter().enumerate();
    let processes = groups().filter(|(_, group)| group.is_process);
    let by_name: HashMap<_, _> = processes.map(|(index, group)| (&group.name, index)).collect();
    let (mut members, mut latest) = (vec![Vec::new(); anchor.groups.len()], None);
    for (index, group) in groups() {
        latest = if group.is_process { Some(index) } else { latest };
        let creator = group.attributes.iter().find_map(|value| by_name.get(value).copied());
        let owner = creator.filter(|_| !group.is_process).or(latest).unwrap_or(index);
        members[owner].extend(&group.locations);
    }
    let mut processes: Vec<_> = anchor.groups.iter().zip(members).collect();
    processes.retain(|(_, locations)| !locations.is_empty());
    processes.sort_by_key(|(group, _)| group.rank);

    let mut columns = Vec::new();
    for (group, mut locations) in processes {
        let (node, process) = (group.rank, run.processes.len());
        let earlier = run.processes.last().filter(|last| last.node == node);
        let context = earlier.map_or(0, |last| last.context + 1);
        let creator = ("Creator".to_owned(), anchor.creator.clone());
        let metadata = Vec::from_iter(Some(creator).filter(|(_, name)| !name.is_empty()));
        let host = group.host.clone();
        run.processes.push(Process { node, context, host, metadata, ..Process::default() });
        locations.sort_by_key(|location| (!location.is_thread, location.rank));
        for (location, thread) in locations.into_iter().zip(0..) {
            columns.push(location.column);
            run.locations.push(Location {
                id: LocationId { node, context, thread },
                process,
                name: location.name.clone(),
                is_track: !location.is_thread,
                affinity: String::new(),
            });
        }
    }
    let mut sorted = columns.clone();
    sorted.sort_unstable();
    match sorted.iter().zip(0..).find(|&(&found, expected)| found != expected) {
        _ if columns.is_empty() => Err("<system> has no location".to_owned()),
        Some((found, _)) => Err(format!("the Id {found} of a location is repeated or too large")),
        None => Ok(columns),
    }
}

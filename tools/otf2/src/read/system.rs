//! Turns location groups and locations into the model's processes and threads.

use std::collections::{BTreeMap, HashMap};

use tau_model::{Location, LocationId, Process, Run};

use super::definitions::{Definitions, Property};
use crate::format::{group, location, ours, paradigm};

pub struct System {
    /// The OTF2 id of each of the run's locations.
    pub ids: Vec<u64>,
    /// The node of each entry in MPI's list of locations, which communicators refer to.
    pub ranks: Vec<Option<u32>>,
}

/// Fills in `run.processes` and `run.locations`.
pub fn describe(definitions: &Definitions, run: &mut Run) -> System {
    let is_mpi = |g: &&super::definitions::Group| {
        g.kind == group::COMM_LOCATIONS && g.paradigm == paradigm::MPI
    };
    let mains = definitions.groups.values().find(is_mpi).map_or(&[][..], |g| &g.members);
    let owner_of = |id: &u64| Some(owner(definitions, definitions.locations.get(id)?.group));
    let rank_of_group: HashMap<u32, u32> =
        mains.iter().zip(0..).filter_map(|(id, rank)| Some((owner_of(id)?, rank))).collect();

    let mut threads = BTreeMap::<u32, Vec<u64>>::new();
    for (&id, location) in &definitions.locations {
        threads.entry(owner(definitions, location.group)).or_default().push(id);
    }
    let mut spare_nodes = mains.len() as u32..;
    let mut processes: Vec<_> = (threads.into_iter())
        .map(|(group, ids)| {
            let node = rank_of_group.get(&group).copied().or_else(|| spare_nodes.next());
            (process(definitions, group, node.unwrap_or_default()), ids)
        })
        .collect();
    processes.sort_by_key(|(process, _)| (process.node, process.context));

    let mut located = Vec::new();
    for (index, (process, ids)) in processes.into_iter().enumerate() {
        for (&id, position) in ids.iter().zip(0..) {
            located.push((thread(definitions, id, position, &process, index), id));
        }
        run.processes.push(process);
    }
    located.sort_by_key(|(location, _)| location.id);
    let nodes: HashMap<u64, u32> = located.iter().map(|(l, id)| (*id, l.id.node)).collect();
    let ids;
    (run.locations, ids) = located.into_iter().unzip();
    System { ids, ranks: mains.iter().map(|id| nodes.get(id).copied()).collect() }
}

/// An accelerator's streams belong to the process that created them.
fn owner(definitions: &Definitions, group: u32) -> u32 {
    let groups = &definitions.location_groups;
    groups.get(&group).map(|g| g.creator).filter(|id| groups.contains_key(id)).unwrap_or(group)
}

fn number(definitions: &Definitions, properties: &[Property], key: &str) -> Option<u32> {
    let (_, value) = properties.iter().find(|(name, _)| definitions.text(*name) == key)?;
    definitions.text(*value).parse().ok()
}

fn process(definitions: &Definitions, group: u32, node: u32) -> Process {
    let Some(group) = definitions.location_groups.get(&group) else {
        return Process { node, ..Process::default() };
    };
    let text = |id: u32| definitions.text(id).to_owned();
    let number = |key| number(definitions, &group.properties, key);
    let metadata = group.properties.iter().map(|&(name, value)| (text(name), text(value)));
    let mut process = Process {
        node: number(ours::NODE).unwrap_or(node),
        context: number(ours::CONTEXT).unwrap_or(0),
        pid: number("pid").unwrap_or(0),
        host: definitions.tree_nodes.get(group.tree_node).copied().map(text).unwrap_or_default(),
        metadata: metadata.filter(|(key, _)| key != ours::NODE && key != ours::CONTEXT).collect(),
        ..Process::default()
    };
    process.hide_secrets();
    process
}

fn thread(all: &Definitions, id: u64, position: u32, of: &Process, process: usize) -> Location {
    let defined = &all.locations[&id];
    let thread = number(all, &defined.properties, ours::THREAD).unwrap_or(position);
    Location {
        id: LocationId { node: of.node, context: of.context, thread },
        process,
        name: all.text(defined.name).to_owned(),
        is_track: defined.kind != location::THREAD,
        affinity: String::new(),
    }
}

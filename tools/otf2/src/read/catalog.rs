//! Turns regions, metrics and communicators into the model's, and remembers which became which.

use std::collections::HashMap;

use tau_model::{Communicator, CommunicatorId, Metric, Region, RegionId, Run, Unit, ValueId};

use super::clock::Clock;
use super::definitions::{self, Definitions};
use super::table::Table;
use crate::format::{UNDEFINED, group, metric, paradigm, role};
use crate::meaning;

/// What the streams of one archive share.
pub struct Catalog {
    pub clock: Clock,
    /// Whether we wrote the archive, so that its parameters and attributes are known.
    pub is_ours: bool,
    pub regions: Table<RegionId>,
    pub metrics: Table<Vec<Column>>,
    pub comms: Table<Comm>,
}

/// What one value of a metric record is.
#[derive(Clone, Copy)]
pub enum Column {
    /// A running total that goes with a push or pop, and the factor to the model's unit.
    Total(u32, f64),
    /// Anything else is a user event.
    Value(ValueId, f64),
}

pub struct Comm {
    pub id: CommunicatorId,
    /// The node of each rank; `None` for `MPI_COMM_SELF`.
    pub nodes: Option<Vec<u32>>,
}

impl Catalog {
    /// `ranks` is the node of each entry in MPI's list of locations.
    pub fn new(
        definitions: &Definitions,
        clock: Clock,
        is_ours: bool,
        ranks: &[Option<u32>],
        run: &mut Run,
    ) -> Self {
        let regions = regions(definitions, is_ours, run);
        let (metrics, comms) = (metrics(definitions, run), comms(definitions, ranks, run));
        Self { clock, is_ours, regions, metrics, comms }
    }
}

fn regions(definitions: &Definitions, is_ours: bool, run: &mut Run) -> Table<RegionId> {
    let mut groups = HashMap::<u64, Vec<String>>::new();
    for group in definitions.groups.values().filter(|g| g.kind == group::REGIONS) {
        for &member in &group.members {
            groups.entry(member).or_default().push(definitions.text(group.name).to_owned());
        }
    }
    let mut table = Table::default();
    for (&id, defined) in &definitions.regions {
        let groups = groups.remove(&id.into()).unwrap_or_else(|| vec![group_of(defined).into()]);
        let mut region = region(definitions, defined, groups, is_ours);
        match definitions.meanings.get(id as usize).filter(|_| is_ours) {
            Some(&exact) => (region.paradigm, region.role) = exact,
            None => region = meaning::from_otf2(region, defined.paradigm, defined.role, is_ours),
        }
        table.insert(id, run.intern_region(region));
    }
    table
}

fn group_of(region: &definitions::Region) -> &'static str {
    match region.paradigm {
        paradigm::MPI => "MESSAGE",
        paradigm::OPENMP => "OPENMP",
        paradigm::USER => "USER",
        _ => tau_model::groups::DEFAULT,
    }
}

fn region(
    definitions: &Definitions,
    defined: &definitions::Region,
    groups: Vec<String>,
    is_ours: bool,
) -> Region {
    let text = |id| definitions.text(id).to_owned();
    let line = if defined.line == UNDEFINED { 0 } else { defined.line };
    // Score-P gives every MPI function the file name "MPI".
    let has_file = is_ours || defined.paradigm != paradigm::MPI;
    Region {
        name: text(if is_ours { defined.canonical_name } else { defined.name }),
        function: text(if is_ours { defined.description } else { defined.name }),
        groups,
        file: if has_file { text(defined.file) } else { String::new() },
        line,
        phase: defined.flags & role::PHASE_FLAG != 0,
        throttled: false,
        ..Region::default()
    }
}

fn metrics(definitions: &Definitions, run: &mut Run) -> Table<Vec<Column>> {
    let mut table = Table::default();
    let mut totals = HashMap::new();
    for (&id, class) in &definitions.metric_classes {
        let column = |member: &u32| {
            let member = definitions.metric_members.get(member)?;
            let name = definitions.text(member.name);
            let base: f64 = if member.base == metric::BINARY { 2.0 } else { 10.0 };
            let power = |extra: i64| base.powf(member.exponent.saturating_add(extra) as f64);
            if class.occurrence == metric::ASYNCHRONOUS || member.mode != metric::ACCUMULATED {
                return Some(Column::Value(run.intern_value(name), power(0)));
            }
            let (unit, factor) = match definitions.text(member.unit) {
                "s" if member.base == metric::DECIMAL => (Unit::Nanoseconds, power(9)),
                "B" | "bytes" | "Bytes" => (Unit::Bytes, power(0)),
                _ => (Unit::Count, power(0)),
            };
            let index = *totals.entry(name).or_insert_with(|| {
                run.metrics.push(Metric { name: name.to_owned(), unit });
                run.metrics.len() as u32 - 1
            });
            Some(Column::Total(index, factor))
        };
        if let Some(columns) = class.members.iter().map(column).collect() {
            table.insert(id, columns);
        }
    }
    table
}

fn comms(definitions: &Definitions, ranks: &[Option<u32>], run: &mut Run) -> Table<Comm> {
    let mut table = Table::default();
    for (&id, comm) in &definitions.comms {
        let Some(group) = definitions.groups.get(&comm.group) else { continue };
        let node = |&index: &u64| *ranks.get(usize::try_from(index).ok()?)?;
        let members: Option<Vec<u32>> = group.members.iter().map(node).collect();
        let (paradigm::MPI, Some(members)) = (group.paradigm, members) else { continue };
        let nodes = match group.kind {
            group::COMM_SELF => None,
            group::COMM_GROUP if group.flags & group::GLOBAL_MEMBERS_FLAG != 0 => {
                Some(ranks.iter().map_while(|&node| node).collect())
            }
            group::COMM_GROUP => Some(members.clone()),
            _ => continue,
        };
        table.insert(id, Comm { id: run.communicators.len() as CommunicatorId, nodes });
        let name = definitions.text(comm.name).to_owned();
        run.communicators.push(Communicator { name, members });
    }
    table
}

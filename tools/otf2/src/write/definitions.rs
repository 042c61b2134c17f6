//! Writes the global definitions, in the structure that Score-P's archives have.
//!
//! Readers want each kind numbered 0, 1, 2..., and everything defined before it is referred to.

use std::collections::{BTreeMap, HashMap};

use tau_model::{Location, Process, Run, Unit};

use super::events::Summary;
use super::layout::Layout;
use crate::fields::Encoder;
use crate::format::{UNDEFINED, global, group, location, metric, ours, paradigm, role, value};
use crate::meaning;

/// Times from this one on (the year 2001) count from 1970; earlier ones from some other moment.
const EARLIEST_DATE: u64 = 1_000_000_000_000_000_000;

/// The records of `traces.def`, given the summary of each location.
pub fn encode(run: &Run, layout: &Layout, summaries: &[Summary]) -> Vec<Vec<u8>> {
    let mut out = Definitions::default();
    out.clock(summaries);
    out.system(run, summaries);
    out.communicators(layout);
    out.regions(run);
    out.metrics(run, layout);
    out.our_additions();
    out.records
}

#[derive(Default)]
struct Definitions {
    records: Vec<Vec<u8>>,
    strings: HashMap<String, u32>,
    groups: u32,
}

impl Definitions {
    fn add(&mut self, id: u8, fields: impl FnOnce(&mut Encoder) -> &mut Encoder) {
        let mut record = Encoder::default();
        record.record(id, fields);
        self.records.push(record.0);
    }

    fn string(&mut self, text: &str) -> u32 {
        if let Some(&id) = self.strings.get(text) {
            return id;
        }
        let id = self.strings.len() as u32;
        self.strings.insert(text.to_owned(), id);
        self.add(global::STRING, |f| f.narrow(id).text(text));
        id
    }

    fn clock(&mut self, summaries: &[Summary]) {
        let spans = summaries.iter().filter_map(|summary| summary.span);
        let (first, last) = spans.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or_default();
        let date = if first >= EARLIEST_DATE { first } else { u64::MAX };
        self.add(global::CLOCK, |f| {
            f.wide(1_000_000_000).wide(first).wide(last - first).wide(date)
        });
    }

    fn system(&mut self, run: &Run, summaries: &[Summary]) {
        const MACHINE: u8 = 0;
        const SHARED_MEMORY: u8 = 1;
        self.tree_node(0, "machine", "machine", UNDEFINED, MACHINE);
        let mut hosts = HashMap::new();
        let mut groups = HashMap::new();
        for location in &run.locations {
            let process = &run.processes[location.process];
            let (next_host, next_group) = (hosts.len() as u32 + 1, groups.len() as u32);
            let host = *hosts.entry(&process.host).or_insert_with(|| {
                self.tree_node(next_host, &process.host, "node", 0, SHARED_MEMORY);
                next_host
            });
            let creator = *groups.entry((location.process, None)).or_insert_with(|| {
                self.process(next_group, process, host);
                next_group
            });
            let id = groups.len() as u32;
            groups.entry((location.process, location.device())).or_insert_with(|| {
                let name = self.string(location.device().unwrap_or_default());
                self.add(global::LOCATION_GROUP, |f| {
                    f.narrow(id)
                        .narrow(name)
                        .byte(location::ACCELERATOR_GROUP)
                        .narrow(host)
                        .narrow(creator)
                });
                id
            });
        }
        for ((location, summary), id) in run.locations.iter().zip(summaries).zip(0..) {
            let group = groups[&(location.process, location.device())];
            self.location(id, location, summary.events, group);
        }
    }

    fn tree_node(&mut self, id: u32, name: &str, class: &str, parent: u32, domain: u8) {
        let (name, class) = (self.string(name), self.string(class));
        self.add(global::TREE_NODE, |f| f.narrow(id).narrow(name).narrow(class).narrow(parent));
        self.add(global::TREE_NODE_DOMAIN, |f| f.narrow(id).byte(domain));
    }

    fn process(&mut self, id: u32, process: &Process, host: u32) {
        let name = self.string(&match process.context {
            0 => format!("MPI Rank {}", process.node),
            context => format!("MPI Rank {}, process {context}", process.node),
        });
        self.add(global::LOCATION_GROUP, |f| {
            f.narrow(id).narrow(name).byte(location::PROCESS_GROUP).narrow(host).narrow(UNDEFINED)
        });
        let (node, context) = (process.node.to_string(), process.context.to_string());
        let mut properties: BTreeMap<&str, &str> =
            process.metadata.iter().map(|(key, value)| (&**key, &**value)).collect();
        properties.extend([(ours::NODE, &*node), (ours::CONTEXT, &*context)]);
        for (key, text) in properties {
            self.property(global::LOCATION_GROUP_PROPERTY, id.into(), key, text);
        }
    }

    fn location(&mut self, id: u64, of: &Location, events: u64, group: u32) {
        let thread = of.id.thread.to_string();
        let unnamed = format!("{} {thread}", if of.is_track { "track" } else { "thread" });
        let name = self.string(if of.name.is_empty() { &unnamed } else { &of.name });
        let kind = if of.is_track { location::ACCELERATOR_STREAM } else { location::THREAD };
        self.add(global::LOCATION, |f| {
            f.wide(id).narrow(name).byte(kind).wide(events).narrow(group)
        });
        self.property(global::LOCATION_PROPERTY, id, ours::THREAD, &thread);
    }

    /// The value is given twice: in the field that old readers know, and with its type.
    fn property(&mut self, record: u8, owner: u64, key: &str, text: &str) {
        let (key, text) = (self.string(key), self.string(text));
        self.add(record, |f| {
            f.wide(owner).narrow(key).narrow(text).byte(value::STRING).narrow(text)
        });
    }

    fn regions(&mut self, run: &Run) {
        let mut groups = BTreeMap::<&str, Vec<u64>>::new();
        for (region, id) in run.regions.iter().zip(0..) {
            let (paradigm, role) = meaning::to_otf2(region);
            // OTF2's readers know MPI's functions by their bare names.
            let name = match paradigm {
                paradigm::MPI => region.name.trim_end().trim_end_matches("()"),
                _ => &region.name,
            };
            let (name, full_name) = (self.string(name), self.string(&region.name));
            let function = self.string(&region.function);
            let file = self.string(&region.file);
            let flags = if region.phase { role::PHASE_FLAG } else { 0 };
            self.add(global::REGION, |f| {
                f.narrow(id).narrow(name).narrow(function).byte(0);
                f.narrow(file).narrow(region.line).narrow(region.line);
                f.narrow(full_name).byte(role).byte(paradigm).narrow(flags)
            });
            for name in &region.groups {
                groups.entry(name).or_default().push(id.into());
            }
        }
        self.string(&meaning::list(&run.regions));
        for (name, members) in groups {
            self.group(name, group::REGIONS, paradigm::USER, &members);
        }
    }

    fn group(&mut self, name: &str, kind: u8, paradigm: u8, members: &[u64]) -> u32 {
        let (id, name) = (self.groups, self.string(name));
        self.groups += 1;
        self.add(global::GROUP, |f| {
            let f = f.narrow(id).narrow(name).byte(0).narrow(members.len() as u32);
            members.iter().fold(f, |f, &member| f.wide(member)).byte(kind).byte(paradigm).narrow(0)
        });
        id
    }

    fn communicators(&mut self, layout: &Layout) {
        const OF_PROCESSES: u8 = 0;
        let name = self.string("MPI");
        self.add(global::PARADIGM, |f| f.byte(paradigm::MPI).narrow(name).byte(OF_PROCESSES));
        let mains: Vec<u64> = layout.mains.values().copied().collect();
        self.group("", group::COMM_LOCATIONS, paradigm::MPI, &mains);
        let world = &layout.comms[0];
        for (comm, id) in layout.comms.iter().zip(0..) {
            let ranks = comm.nodes.iter().filter_map(|&node| world.rank_of(node));
            let ranks: Vec<u64> = ranks.map(u64::from).collect();
            let kind = if ranks.is_empty() { group::COMM_SELF } else { group::COMM_GROUP };
            let (group, name) =
                (self.group("", kind, paradigm::MPI, &ranks), self.string(&comm.name));
            self.add(global::COMM, |f| {
                f.narrow(id).narrow(name).narrow(group).narrow(UNDEFINED).narrow(0)
            });
        }
    }

    fn metrics(&mut self, run: &Run, layout: &Layout) {
        let counters = layout.counters.len() as u32;
        for (&index, id) in layout.counters.iter().zip(0..) {
            let counter = &run.metrics[index as usize];
            self.metric_member(id, &counter.name, Some(counter.unit));
        }
        if counters > 0 {
            self.metric_class(0, 0..counters, metric::WITH_FRAMES);
        }
        for (name, value) in run.value_names.iter().zip(0..) {
            let member = counters + value;
            self.metric_member(member, name, None);
            self.metric_class(layout.value_class(value), member..member + 1, metric::ASYNCHRONOUS);
        }
    }

    /// Defines a counter in this unit, or a user event if `unit` is `None`.
    fn metric_member(&mut self, id: u32, name: &str, unit: Option<Unit>) {
        let source = if name.starts_with("PAPI_") { metric::FROM_PAPI } else { metric::FROM_USER };
        let (mode, of_type) = match unit {
            Some(_) => (metric::ACCUMULATED, value::UINT64),
            None => (metric::ABSOLUTE, value::DOUBLE),
        };
        let (unit, exponent) = match unit {
            Some(Unit::Nanoseconds) => ("s", -9),
            Some(Unit::Bytes) => ("B", 0),
            Some(Unit::Count) | None => ("#", 0),
        };
        let (name, unit) = (self.string(name), self.string(unit));
        self.add(global::METRIC_MEMBER, |f| {
            f.narrow(id).narrow(name).narrow(name).byte(source).byte(mode).byte(of_type);
            f.byte(metric::DECIMAL).signed(exponent).narrow(unit)
        });
    }

    fn metric_class(&mut self, id: u32, members: std::ops::Range<u32>, occurrence: u8) {
        self.add(global::METRIC_CLASS, |f| {
            let f = f.narrow(id).byte(members.len() as u8);
            members.fold(f, Encoder::narrow).byte(occurrence).byte(metric::RECORDED_BY_CPU)
        });
    }

    fn our_additions(&mut self) {
        const UNSIGNED: u8 = 2;
        for (name, id) in ours::PARAMETERS.into_iter().zip(0..) {
            let name = self.string(name);
            self.add(global::PARAMETER, |f| f.narrow(id).narrow(name).byte(UNSIGNED));
        }
        for ((name, description), id) in ours::ATTRIBUTES.into_iter().zip(0..) {
            let (name, description) = (self.string(name), self.string(description));
            self.add(global::ATTRIBUTE, |f| {
                f.narrow(id).narrow(name).byte(value::UINT64).narrow(description)
            });
        }
    }
}

//! The global definitions as the file has them, still referring to each other by id.

use std::collections::{BTreeMap, HashMap};

use super::clock::Clock;
use super::table::Table;
use crate::fields::Fields;
use crate::format::{UNDEFINED, global, value};

#[derive(Default)]
pub struct Definitions {
    pub clock: Option<Clock>,
    strings: Table<String>,
    /// The exact paradigm and role of each region, which only our own archives list.
    pub meanings: Vec<(tau_model::Paradigm, tau_model::Role)>,
    /// The name of each node of the system tree.
    pub tree_nodes: Table<u32>,
    pub location_groups: BTreeMap<u32, LocationGroup>,
    pub locations: BTreeMap<u64, Location>,
    pub regions: BTreeMap<u32, Region>,
    pub groups: BTreeMap<u32, Group>,
    pub metric_members: HashMap<u32, MetricMember>,
    pub metric_classes: BTreeMap<u32, MetricClass>,
    pub comms: BTreeMap<u32, Comm>,
}

/// The ids of a name and of its value.
pub type Property = (u32, u32);

pub struct LocationGroup {
    pub tree_node: u32,
    /// The process that owns an accelerator's context.
    pub creator: u32,
    pub properties: Vec<Property>,
}

pub struct Location {
    pub name: u32,
    pub kind: u8,
    pub events: u64,
    pub group: u32,
    pub properties: Vec<Property>,
}

pub struct Region {
    pub name: u32,
    pub description: u32,
    pub file: u32,
    pub line: u32,
    pub canonical_name: u32,
    pub role: u8,
    pub paradigm: u8,
    pub flags: u32,
}

pub struct Group {
    pub name: u32,
    pub members: Vec<u64>,
    pub kind: u8,
    pub paradigm: u8,
    pub flags: u32,
}

pub struct MetricMember {
    pub name: u32,
    pub mode: u8,
    pub base: u8,
    pub exponent: i64,
    pub unit: u32,
}

#[derive(Clone)]
pub struct MetricClass {
    pub members: Vec<u32>,
    pub occurrence: u8,
}

pub struct Comm {
    pub name: u32,
    pub group: u32,
}

impl Definitions {
    /// The string with this id; an undefined one is empty.
    pub fn text(&self, id: u32) -> &str {
        self.strings.get(id).map_or("", String::as_str)
    }

    /// Takes in one record. Later releases of OTF2 add fields at the end, and whole new records.
    pub fn add(&mut self, record: u8, mut fields: Fields<'_>) -> Option<()> {
        let f = &mut fields;
        match record {
            global::CLOCK => {
                let (ticks_per_second, first_tick, _length) = (f.wide()?, f.wide()?, f.wide()?);
                let date = f.wide().filter(|&date| date != u64::MAX);
                self.clock = Some(Clock::new(ticks_per_second, first_tick, date)?);
            }
            global::STRING => {
                let (id, text) = (f.narrow()?, f.text()?);
                self.meanings.extend(crate::meaning::parse_list(&text).into_iter().flatten());
                self.strings.insert(id, text);
            }
            global::TREE_NODE => self.tree_nodes.insert(f.narrow()?, f.narrow()?),
            global::LOCATION_GROUP => {
                self.location_groups.insert(f.narrow()?, location_group(f)?);
            }
            global::LOCATION => _ = self.locations.insert(f.wide()?, location(f)?),
            global::REGION => _ = self.regions.insert(f.narrow()?, region(f)?),
            global::GROUP => _ = self.groups.insert(f.narrow()?, group(f)?),
            global::METRIC_MEMBER => _ = self.metric_members.insert(f.narrow()?, metric_member(f)?),
            global::METRIC_CLASS => _ = self.metric_classes.insert(f.narrow()?, metric_class(f)?),
            global::METRIC_INSTANCE => {
                let (id, class) = (f.narrow()?, self.metric_classes.get(&f.narrow()?)?.clone());
                self.metric_classes.insert(id, class);
            }
            global::COMM => {
                self.comms.insert(f.narrow()?, Comm { name: f.narrow()?, group: f.narrow()? });
            }
            global::LOCATION_GROUP_PROPERTY => {
                self.location_groups.get_mut(&f.narrow()?)?.properties.extend(text_property(f));
            }
            global::LOCATION_PROPERTY => {
                self.locations.get_mut(&f.wide()?)?.properties.extend(text_property(f));
            }
            _ => {}
        }
        Some(())
    }
}

fn location_group(f: &mut Fields<'_>) -> Option<LocationGroup> {
    let (_name, _kind, tree_node) = (f.narrow()?, f.byte()?, f.narrow()?);
    Some(LocationGroup { tree_node, creator: f.narrow().unwrap_or(UNDEFINED), properties: vec![] })
}

fn location(f: &mut Fields<'_>) -> Option<Location> {
    let (name, kind, events, group) = (f.narrow()?, f.byte()?, f.wide()?, f.narrow()?);
    Some(Location { name, kind, events, group, properties: Vec::new() })
}

fn region(f: &mut Fields<'_>) -> Option<Region> {
    let (name, description, _obsolete) = (f.narrow()?, f.narrow()?, f.byte()?);
    let (file, line, _last_line) = (f.narrow()?, f.narrow()?, f.narrow()?);
    let canonical_name = f.narrow().unwrap_or(name);
    let (role, paradigm) = (f.byte().unwrap_or(0), f.byte().unwrap_or(0));
    let flags = f.narrow().unwrap_or(0);
    Some(Region { name, description, file, line, canonical_name, role, paradigm, flags })
}

fn group(f: &mut Fields<'_>) -> Option<Group> {
    let (name, _obsolete, count) = (f.narrow()?, f.byte()?, f.narrow()?);
    let members = (0..count).map(|_| f.wide()).collect::<Option<_>>()?;
    let (kind, paradigm) = (f.byte().unwrap_or(0), f.byte().unwrap_or(0));
    Some(Group { name, members, kind, paradigm, flags: f.narrow().unwrap_or(0) })
}

fn metric_member(f: &mut Fields<'_>) -> Option<MetricMember> {
    let (name, _description, _source) = (f.narrow()?, f.narrow()?, f.byte()?);
    let (mode, _value_type, base) = (f.byte()?, f.byte()?, f.byte()?);
    Some(MetricMember { name, mode, base, exponent: f.signed()?, unit: f.narrow()? })
}

fn metric_class(f: &mut Fields<'_>) -> Option<MetricClass> {
    let members = (0..f.byte()?).map(|_| f.narrow()).collect::<Option<_>>()?;
    Some(MetricClass { members, occurrence: f.byte()? })
}

/// Reads a property whose value is text. Old archives have only the text, and newer ones add a type
/// and a typed value after it.
fn text_property(f: &mut Fields<'_>) -> Option<Property> {
    let (name, old_value) = (f.narrow()?, f.narrow()?);
    match f.byte() {
        None => Some((name, old_value)),
        Some(value::STRING) => Some((name, f.narrow()?)),
        Some(_) => None,
    }
}

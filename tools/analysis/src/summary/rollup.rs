//! Decides which timers are added up into one row.

use std::borrow::Cow;

use serde::Serialize;
use tau_model::{Lookup, ROOT_NAME, Region, RegionId, Run, groups, names};

use crate::{Activity, Pattern};

/// What timers are added up by.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Rollup {
    /// Nothing: each instantiation of a generic function has a row.
    Instantiation,
    /// The function.
    #[default]
    Function,
    /// The type of a method, or the module of a free function.
    Type,
    /// The module or namespace.
    Module,
    /// The crate or outermost namespace.
    Crate,
    /// The source file.
    File,
    /// The primary group.
    Group,
}

impl Rollup {
    /// The word for one of its rows.
    pub fn noun(self) -> &'static str {
        match self {
            Self::Instantiation | Self::Function => "function",
            Self::Type => "type",
            Self::Module => "module",
            Self::Crate => "crate",
            Self::File => "file",
            Self::Group => "group",
        }
    }

    /// Whether a row is one piece of source code.
    pub(crate) fn keeps_functions(self) -> bool {
        matches!(self, Self::Instantiation | Self::Function)
    }

    fn name_for(self, region: &Region) -> Cow<'_, str> {
        let name: Cow<str> = match self {
            _ if region.name == ROOT_NAME => ROOT_NAME.into(),
            Self::Instantiation => region.name.trim_end().into(),
            Self::Function => region.function.trim_end().into(),
            Self::Type => names::type_of(&region.function).into(),
            Self::Module => names::module_of(&region.function).into(),
            Self::Crate => names::crate_of(&region.function).into(),
            Self::File => region.file.as_str().into(),
            Self::Group => {
                group_name(region.groups.first().map_or(groups::DEFAULT, String::as_str)).into()
            }
        };
        if name.is_empty() { format!("(no {})", self.noun()).into() } else { name }
    }
}

/// One spelling for all the ways to write a group.
fn group_name(group: &str) -> String {
    let name = groups::canonical(group).to_uppercase();
    name.strip_prefix("TAU_").map_or(name.clone(), str::to_owned)
}

/// Which timers are of interest. The others still count in totals and on call paths.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// Those whose name contains one of these; all if it is empty.
    pub names: Vec<Pattern>,
    /// Those in one of these groups; all if it is empty.
    pub groups: Vec<String>,
}

impl Filter {
    fn admits(&self, region: &Region) -> bool {
        let named = |p: &Pattern| p.occurs_in(&region.name) || p.occurs_in(&region.function);
        let has = |wanted: &String| match &region.groups[..] {
            [] => groups::same(groups::DEFAULT, wanted),
            own => own.iter().any(|group| groups::same(group, wanted)),
        };
        (self.names.is_empty() || self.names.iter().any(named))
            && (self.groups.is_empty() || self.groups.iter().any(has))
    }
}

/// The timers of one row.
pub(crate) struct Key {
    pub name: String,
    pub regions: Vec<RegionId>,
    pub activity: Activity,
    pub selected: bool,
}

/// Gives each region its key, as regions appear.
pub(crate) struct Keys {
    pub rollup: Rollup,
    pub keys: Vec<Key>,
    filter: Filter,
    of_region: Vec<u32>,
    ids: Lookup,
}

impl Keys {
    pub fn new(rollup: Rollup, filter: Filter) -> Self {
        Self { rollup, filter, keys: Vec::new(), of_region: Vec::new(), ids: Lookup::default() }
    }

    pub fn of(&self, region: RegionId) -> usize {
        self.of_region[region as usize] as usize
    }

    /// Assigns keys to the regions that were added to `run` since the last call. An idle timer
    /// never shares a row with other timers, and a row counts as waiting only if all its timers do.
    pub fn register_regions(&mut self, run: &Run, activities: &[Activity]) {
        for id in self.of_region.len() as RegionId..run.regions.len() as RegionId {
            let (region, activity) = (run.region(id), activities[id as usize]);
            let (name, selected) = (self.rollup.name_for(region), self.filter.admits(region));
            let is_idle = activity == Activity::Idle;
            let is_it = |index: usize| {
                let key = &self.keys[index];
                (&*key.name, key.activity == Activity::Idle, key.selected)
                    == (&name, is_idle, selected)
            };
            let index = match self.rollup {
                Rollup::Instantiation => self.keys.len(),
                _ => self.ids.number(&name, is_it),
            };
            if index == self.keys.len() {
                let name = name.into_owned();
                self.keys.push(Key { name, regions: Vec::new(), activity, selected });
            }
            let key = &mut self.keys[index];
            key.regions.push(id);
            if key.activity != activity {
                key.activity = Activity::Work;
            }
            self.of_region.push(index as u32);
        }
    }
}

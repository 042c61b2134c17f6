//! The functions that time is counted by. Instantiations fold into their function.

use std::collections::HashMap;

use serde::Serialize;
use tau_model::{ROOT_NAME, Region, RegionId, Role, Run};
use tau_report::show;

/// A function and its source place.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub struct Function {
    /// Its name, without type arguments.
    pub name: String,
    /// Its source file, or empty.
    pub file: String,
    /// The line in that file, or 0.
    pub line: u32,
}

impl Function {
    pub(crate) fn place(&self) -> String {
        show::place(&self.file, self.line)
    }
}

/// An index into [`Functions::list`].
pub type FunctionId = u32;

/// What a thread is doing when it is not waiting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    Work,
    Mpi,
    Idle,
}

/// What the replay needs to know of a region.
#[derive(Clone, Copy)]
pub struct Traits {
    pub function: FunctionId,
    pub activity: Activity,
    pub is_root: bool,
    /// A blocking probe waits for the message that a later call receives.
    pub is_probe: bool,
    /// A bit for each what-if that names it.
    pub tags: u32,
}

pub struct Functions {
    pub list: Vec<Function>,
    /// By region, followed by the three below, which stand for time that no timer covers.
    pub traits: Vec<Traits>,
    pub not_running: RegionId,
    pub not_recorded: RegionId,
    pub flushing: RegionId,
}

impl Functions {
    pub fn new(run: &Run, tags: impl Fn(&Region) -> u32) -> Self {
        let made_up = [
            Region { role: Role::Idle, ..Region::named("(not running)") },
            Region { role: Role::Idle, ..Region::named("(not recorded)") },
            Region::named("(writing the trace)"),
        ];
        let (mut list, mut ids) = (Vec::new(), HashMap::new());
        let describe = |region: &Region| {
            let name = if region.function.is_empty() { &region.name } else { &region.function };
            let name = name.trim_end().to_owned();
            let function = Function { name, file: region.file.clone(), line: region.line };
            let function = *ids.entry(function).or_insert_with_key(|function| {
                list.push(function.clone());
                list.len() as FunctionId - 1
            });
            let call = region.name.strip_prefix("MPI_");
            let bare_call = call.and_then(|call| call.split(['(', ' ']).next());
            Traits {
                function,
                activity: match (call, region.role) {
                    (Some(_), _) => Activity::Mpi,
                    (None, Role::Idle) => Activity::Idle,
                    (None, Role::Work | Role::Task) => Activity::Work,
                },
                is_root: region.name == ROOT_NAME,
                is_probe: matches!(bare_call, Some("Probe" | "Mprobe")),
                tags: tags(region),
            }
        };
        let traits = run.regions.iter().chain(&made_up).map(describe).collect();
        let first = run.regions.len() as RegionId;
        Self { list, traits, not_running: first, not_recorded: first + 1, flushing: first + 2 }
    }

    pub fn get(&self, id: FunctionId) -> Function {
        self.list[id as usize].clone()
    }
}

//! The functions that time is counted by. Instantiations fold into their function.

use std::sync::Arc;

use serde::Serialize;
use tau_model::{Lookup, Paradigm, ROOT_NAME, Region, RegionId, Role, Run};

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
    /// `file:line`, or empty.
    pub fn place(&self) -> String {
        tau_text::place(&self.file, self.line)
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
    /// The first region of each.
    pub list: Vec<RegionId>,
    /// By region, followed by the three below, which stand for time that no timer covers.
    pub traits: Vec<Traits>,
    pub not_running: RegionId,
    pub not_recorded: RegionId,
    pub flushing: RegionId,
    regions: Arc<Vec<Region>>,
    made_up: [Region; 3],
}

/// The name and place of a region's function.
fn function_of(region: &Region) -> (&str, &str, u32) {
    let name = if region.function.is_empty() { &region.name } else { &region.function };
    (name.trim_end(), &region.file, region.line)
}

impl Functions {
    pub fn new(run: &Run, tags: impl Fn(&Region) -> u32) -> Self {
        let made_up = [
            Region { role: Role::Idle, ..Region::named("(not running)") },
            Region { role: Role::Idle, ..Region::named("(not recorded)") },
            Region::named("(writing the trace)"),
        ];
        let first = run.regions.len() as RegionId;
        let mut all = Self {
            list: Vec::new(),
            traits: Vec::new(),
            not_running: first,
            not_recorded: first + 1,
            flushing: first + 2,
            regions: Arc::clone(&run.regions),
            made_up: made_up.clone(),
        };
        let mut ids = Lookup::default();
        for (region, id) in run.regions.iter().chain(&made_up).zip(0..) {
            let key = function_of(region);
            let function = ids.number(key, |function| all.describe(function) == key);
            all.list.extend((function == all.list.len()).then_some(id));
            all.traits.push(Traits {
                function: function as FunctionId,
                activity: match (region.paradigm, region.role) {
                    (Paradigm::Mpi, _) => Activity::Mpi,
                    (_, Role::Idle) => Activity::Idle,
                    _ => Activity::Work,
                },
                is_root: region.name == ROOT_NAME,
                is_probe: region.role == Role::Probe,
                tags: tags(region),
            });
        }
        all
    }

    fn describe(&self, function: usize) -> (&str, &str, u32) {
        let id = self.list[function] as usize;
        function_of(self.regions.get(id).unwrap_or_else(|| &self.made_up[id - self.regions.len()]))
    }

    pub fn get(&self, id: FunctionId) -> Function {
        let (name, file, line) = self.describe(id as usize);
        Function { name: name.to_owned(), file: file.to_owned(), line }
    }
}

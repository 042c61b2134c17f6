//! Maps regions to functions. All instantiations of a generic function count as that function.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::Serialize;
use tau_model::{Paradigm, ROOT_NAME, Region, RegionId, Role, Run};

/// A function and its source place.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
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

/// What a thread is doing when it is not waiting for another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    Work,
    /// It is inside a library that communicates or synchronises, such as MPI or a lock.
    Communication,
    /// It waits, but the trace does not say for whom.
    Blocked,
    Idle,
}

impl Activity {
    fn of(region: &Region) -> Self {
        match (region.paradigm, region.role) {
            (_, Role::Idle) => Self::Idle,
            // A wait is reported under the program's innermost function, even one that only waits.
            (Paradigm::User, _) => Self::Work,
            (Paradigm::Io, Role::Transfer) => Self::Blocked,
            _ if region.is_waiting() => Self::Communication,
            _ => Self::Work,
        }
    }
}

/// What the replay needs to know of a region.
#[derive(Clone, Copy)]
pub struct RegionInfo {
    pub function: FunctionId,
    pub activity: Activity,
    pub is_root: bool,
    /// For a system library's wait, the function that called it, which need not have a timer.
    pub caller: Option<FunctionId>,
    /// A blocking probe waits for the message that a later call receives.
    pub is_probe: bool,
    /// Whether it is a function of a library that was not built with timers.
    pub is_interposed: bool,
    /// A bit for each what-if that names it.
    pub tags: u32,
}

pub struct Functions {
    /// The first region of each function.
    pub list: Vec<RegionId>,
    /// One for each region of the run, and then one for each of the three synthetic regions below,
    /// which stand for time that no timer covers.
    pub info: Vec<RegionInfo>,
    pub not_running: RegionId,
    pub not_recorded: RegionId,
    pub flushing: RegionId,
    regions: Arc<Vec<Region>>,
    synthetic: [Region; 3],
}

/// The name and place of a region's function.
fn function_of(region: &Region) -> (&str, &str, u32) {
    let name = if region.function.is_empty() { &region.name } else { &region.function };
    (name.trim_end(), &region.file, region.line)
}

impl Functions {
    pub fn new(run: &Run, tags: impl Fn(&Region) -> u32) -> Self {
        let synthetic = [
            Region { role: Role::Idle, ..Region::named("(not running)") },
            Region { role: Role::Idle, ..Region::named("(not recorded)") },
            Region::named("(writing the trace)"),
        ];
        let first = run.regions.len() as RegionId;
        let mut all = Self {
            list: Vec::new(),
            info: Vec::new(),
            not_running: first,
            not_recorded: first + 1,
            flushing: first + 2,
            regions: Arc::clone(&run.regions),
            synthetic: synthetic.clone(),
        };
        let mut ids = FxHashMap::default();
        for (region, id) in run.regions.iter().chain(&synthetic).zip(0..) {
            let function = *ids.entry(function_of(region)).or_insert_with(|| {
                all.list.push(id);
                all.list.len() as FunctionId - 1
            });
            all.info.push(RegionInfo {
                function,
                activity: Activity::of(region),
                is_root: region.name == ROOT_NAME,
                caller: None,
                is_probe: region.role == Role::Probe,
                is_interposed: region.interposed && !region.is_construct(),
                tags: tags(region),
            });
        }
        for (&wait, &caller) in &run.callers {
            all.info[wait as usize].caller = Some(all.info[caller as usize].function);
        }
        all
    }

    fn describe(&self, function: usize) -> (&str, &str, u32) {
        let id = self.list[function] as usize;
        function_of(
            self.regions.get(id).unwrap_or_else(|| &self.synthetic[id - self.regions.len()]),
        )
    }

    pub fn get(&self, id: FunctionId) -> Function {
        let (name, file, line) = self.describe(id as usize);
        Function { name: name.to_owned(), file: file.to_owned(), line }
    }
}

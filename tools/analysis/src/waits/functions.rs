//! Maps regions to functions. All instantiations of a generic function count as that function.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::Serialize;
use tau_model::samples::Routines;
use tau_model::{Paradigm, ROOT_NAME, Region, RegionId, Result, Role, Run, Trace};

use super::gaps::{Gaps, Known};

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
    /// A bit for each that names a function on its native stack.
    pub tags_of_callers: u32,
    /// Whether samples are to divide its exclusive time.
    pub is_divided: bool,
    /// See [`yields_to_samples`].
    pub yields_to_samples: bool,
}

/// What the replay needs to know of a sampled stack.
#[derive(Clone, Copy)]
pub struct PathInfo {
    /// Its innermost function that is the program's own.
    pub function: Option<FunctionId>,
    /// A bit for each what-if that names any of its functions.
    pub tags: u32,
    /// The index of the first path with the same function and tags.
    pub first_alike: u32,
}

pub struct Functions {
    /// The first region of each function.
    pub list: Vec<RegionId>,
    /// One for each region of the run, then one for each of the three synthetic regions below,
    /// which stand for time that no timer covers, and then one for each function without a timer.
    pub info: Vec<RegionInfo>,
    pub paths: Vec<PathInfo>,
    /// How the time between each location's events divides among the paths. It is empty if there are none.
    pub gaps: Vec<Gaps>,
    pub not_running: RegionId,
    pub not_recorded: RegionId,
    pub flushing: RegionId,
    regions: Arc<Vec<Region>>,
    synthetic: Vec<Region>,
}

/// Whether a region's time is that of the functions which samples find in it, since it is no timer of the program's.
pub fn yields_to_samples(region: &Region) -> bool {
    region.name == ROOT_NAME || region.paradigm == Paradigm::OpenMp
}

/// The name and place of a region's function.
fn function_of(region: &Region) -> (&str, &str, u32) {
    let name = if region.function.is_empty() { &region.name } else { &region.function };
    (name.trim_end(), &region.file, region.line)
}

impl Functions {
    /// Those of `run`, which is that of the trace. If it has samples, this takes a pass over the trace.
    pub fn new(
        run: &Run,
        open: &dyn Fn() -> Result<Trace>,
        tags: impl Fn(&Region) -> u32,
    ) -> Result<Self> {
        let mut synthetic = vec![
            Region { role: Role::Idle, ..Region::named("(not running)") },
            Region { role: Role::Idle, ..Region::named("(not recorded)") },
            Region::named("(writing the trace)"),
        ];
        let first_routine = run.regions.len() + synthetic.len();
        synthetic.extend(run.routines.iter().flat_map(|it| &it.functions).cloned());
        let first = run.regions.len() as RegionId;
        let mut all = Self {
            list: Vec::new(),
            info: Vec::new(),
            paths: Vec::new(),
            gaps: Vec::new(),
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
                tags_of_callers: 0,
                is_divided: false,
                yields_to_samples: yields_to_samples(region),
            });
        }
        for (&wait, &caller) in &run.callers {
            all.info[wait as usize].caller = Some(all.info[caller as usize].function);
        }
        if let Some(routines) = &run.routines {
            all.add_routines(routines, first_routine);
            if !routines.threads.is_empty() {
                let divided = |region| {
                    Some(&all.info[region as usize])
                        .filter(|it| it.is_divided)
                        .map(|it| it.function)
                };
                let first_alike = |path| all.paths[path as usize].first_alike;
                all.gaps =
                    Gaps::of_all(open()?, &Known { divided: &divided, first_alike: &first_alike });
            }
        }
        Ok(all)
    }

    /// `first` is the index in `info` of their first function.
    fn add_routines(&mut self, routines: &Routines, first: usize) {
        let (of_routines, mut firsts) = (&self.info[first..], FxHashMap::default());
        for (path, index) in routines.paths.iter().zip(0..) {
            let function = path.own.map(|own| of_routines[own as usize].function);
            let tags =
                path.functions.iter().fold(0, |all, &it| all | of_routines[it as usize].tags);
            let first_alike = *firsts.entry((function, tags)).or_insert(index);
            self.paths.push(PathInfo { function, tags, first_alike });
        }
        for (&region, &path) in &routines.callers {
            let (info, path) = (&mut self.info[region as usize], self.paths[path as usize]);
            (info.caller, info.tags_of_callers) = (info.caller.or(path.function), path.tags);
        }
        let names_untimed = self.paths.iter().any(|path| path.tags != 0);
        for info in &mut self.info {
            let computes = info.activity == Activity::Work && info.caller.is_none();
            info.is_divided = info.yields_to_samples && info.activity == Activity::Work
                || computes && names_untimed;
        }
    }

    fn region(&self, function: FunctionId) -> &Region {
        let id = self.list[function as usize] as usize;
        self.regions.get(id).unwrap_or_else(|| &self.synthetic[id - self.regions.len()])
    }

    /// The parallel runtime that a function is a wait of. The replay takes all waiting for others out of such a
    /// call, so the time that is left is the runtime's own.
    pub fn runtime(&self, id: FunctionId) -> Option<&'static str> {
        let region = self.region(id);
        match region.paradigm {
            _ if !region.is_waiting() && region.role != Role::Idle => None,
            Paradigm::Mpi => Some("MPI"),
            Paradigm::OpenMp => Some("OpenMP"),
            _ => None,
        }
    }

    pub fn get(&self, id: FunctionId) -> Function {
        let (name, file, line) = function_of(self.region(id));
        Function { name: name.to_owned(), file: file.to_owned(), line }
    }
}

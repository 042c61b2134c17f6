//! What a run measured and where: the definitions that profiles and traces refer to.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use crate::metrics::Coverage;
use crate::{Lookup, Paradigm, Role};

/// The name of the timer that encloses everything on a thread.
pub const ROOT_NAME: &str = ".TAU application";

/// The key of the metadata that lists the values of `cargo tau --also`, with commas.
pub const TIMED_CRATES_KEY: &str = "Timed Dependencies";

/// Only this many processes keep all their metadata. Later ones keep just their host, id and times,
/// because every rank of a large job repeats several kilobytes of it.
pub const PROCESSES_WITH_METADATA: usize = 1024;

/// An index into [`Run::regions`].
pub type RegionId = u32;
/// An index into [`Run::value_names`].
pub type ValueId = u32;
/// An index into [`Run::communicators`].
pub type CommunicatorId = u32;

/// One execution of a program or job.
#[derive(Clone, Debug, Default)]
pub struct Run {
    /// The run id, or the name of the folder that imported data came from.
    pub id: String,
    /// What was measured. Time, where present, is first.
    pub metrics: Vec<Metric>,
    /// The indexes of the metrics that a reader has worked out from [sites](crate::sites), or that Cube has derived.
    /// Nobody asked for them when the run was recorded, so they get no column and no `MULTI__` folder unless they are named.
    pub site_metrics: Vec<usize>,
    /// The index of the metric to show by default. It is 0, unless the run asked for other metrics
    /// in place of time.
    pub default_metric: usize,
    /// The timers. Add to them with [`Run::intern_region`]. Clones of the run share them.
    pub regions: Arc<Vec<Region>>,
    /// The names of the user events. Add to them with [`Run::intern_value`].
    pub value_names: Vec<String>,
    /// The processes read so far.
    pub processes: Vec<Process>,
    /// The threads and logical tracks read so far, in the order of their ids.
    pub locations: Vec<Location>,
    /// The MPI communicators, each listed once for the whole job.
    pub communicators: Vec<Communicator>,
    /// The number of ranks that the launcher started, where known.
    pub expected_nodes: Option<u32>,
    /// The nanoseconds that the run's [script](Self::script) took, if `tau run` has waited for its end.
    pub script_time: Option<u64>,
    /// How much of the first metric one sample stands for, if the profile rests on samples.
    pub sample_period: Option<f64>,
    /// In a trace: the function that made the calls of each region of a system library's waits.
    pub callers: BTreeMap<RegionId, RegionId>,
    /// In a trace that was opened with them: the functions that have no timer.
    pub routines: Option<Arc<crate::samples::Routines>>,
    /// What went wrong while recording or reading.
    pub problems: Vec<Problem>,
    pub(crate) coverage: BTreeMap<usize, Coverage>,
    region_ids: Arc<Lookup>,
    value_ids: Lookup,
}

impl Run {
    /// An empty run.
    pub fn new(id: impl Into<String>, metrics: Vec<Metric>) -> Self {
        Self { id: id.into(), metrics, ..Self::default() }
    }

    /// The script, shell or build tool that started the processes. It and its helpers are not among them.
    pub fn script(&self) -> Option<&str> {
        self.processes.first()?.metadata(crate::SCRIPT_KEY)
    }

    /// The id of the region with this name, file and line, which is added if it is new.
    pub fn intern_region(&mut self, region: Region) -> RegionId {
        let (regions, key) = (Arc::make_mut(&mut self.regions), region.key());
        let id = Arc::make_mut(&mut self.region_ids).number(key, |id| regions[id].key() == key);
        match regions.get_mut(id) {
            Some(known) => known.throttled |= region.throttled,
            None => regions.push(region),
        }
        id as RegionId
    }

    /// The id of the user event with this name, which is added if it is new.
    pub fn intern_value(&mut self, name: &str) -> ValueId {
        let id = self.value_ids.number(name, |id| self.value_names[id] == name);
        if id == self.value_names.len() {
            self.value_names.push(name.to_owned());
        }
        id as ValueId
    }

    /// The region with this id.
    pub fn region(&self, id: RegionId) -> &Region {
        &self.regions[id as usize]
    }

    /// The region with this id, to change anything but its name and place.
    pub fn region_mut(&mut self, id: RegionId) -> &mut Region {
        &mut Arc::make_mut(&mut self.regions)[id as usize]
    }

    /// The process that a location belongs to.
    pub fn process_of(&self, location: usize) -> &Process {
        &self.processes[self.locations[location].process]
    }

    /// Notes a problem, adding its count to an equal one already noted.
    pub fn report(&mut self, problem: Problem) {
        /// How far back to look for an equal problem, so that many distinct ones stay cheap.
        const RECENT: usize = 64;
        let same = |known: &&mut Problem| known.kind == problem.kind && known.text == problem.text;
        match self.problems.iter_mut().rev().take(RECENT).find(same) {
            Some(known) => known.count = known.count.saturating_add(problem.count),
            None => self.problems.push(problem),
        }
    }
}

/// Something that timers measure.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Metric {
    /// TAU's spelling where it has one, such as `TIME` or `PAPI_TOT_CYC`.
    pub name: String,
    /// What the values are in.
    pub unit: Unit,
}

impl Metric {
    /// Wall-clock time.
    pub fn time() -> Self {
        Self { name: "TIME".to_owned(), unit: Unit::Nanoseconds }
    }
}

/// The unit of a metric. Microseconds exist only in TAU's files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    /// A time.
    Nanoseconds,
    /// A number of events.
    Count,
    /// An amount of memory or data.
    Bytes,
}

/// A timer: one instantiation of a function, or a named block.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Region {
    /// The full name without a source place, such as `field::Field<f64, 3>::fill`.
    pub name: String,
    /// The name that all instantiations share, such as `field::Field::fill`.
    pub function: String,
    /// Its groups, the primary one first. Compare them with [`groups::same`](crate::groups::same).
    pub groups: Vec<String>,
    /// The source file, or empty.
    pub file: String,
    /// The line in that file, or 0.
    pub line: u32,
    /// Whether it splits the profile of everything below it.
    pub phase: bool,
    /// Whether timing stopped at some point, so that the time of later calls is in their callers.
    /// Only TAU's profiles and runs of version 1 have that. The latter still count every call.
    pub throttled: bool,
    /// Whether `cargo tau` put its probe in. Such a probe has costs of its own.
    pub automatic: bool,
    /// Whether it is a system library's function, whose calls have [sites](crate::sites).
    pub interposed: bool,
    /// Whether samples found it inlined into a caller.
    pub inlined: bool,
    /// How well the number of its calls is known.
    pub count: Count,
    /// The programming model or library that it belongs to.
    pub paradigm: Paradigm,
    /// What a thread does during its exclusive time.
    pub role: Role,
}

/// How well the number of a region's calls is known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Count {
    /// Every call was counted.
    #[default]
    Exact,
    /// Its probe was switched off for stretches of the run, so the number is a lower bound.
    AtLeast,
    /// The number is an upper bound. That is said only of the calls on one [path](crate::Totals::most_calls).
    AtMost,
    /// It has no probe, and is known only from samples or looks. The number is given as 0.
    Unknown,
}

impl Count {
    /// How well the sum of two numbers of calls is known.
    #[must_use]
    pub fn and(self, other: Self) -> Self {
        if self == other { self } else { Self::AtLeast }
    }

    /// Its name in exports and JSON.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Exact => "exact",
            Self::AtLeast => "at_least",
            Self::AtMost => "at_most",
            Self::Unknown => "unknown",
        }
    }
}

impl Region {
    /// A region with only a name.
    pub fn named(name: impl Into<String>) -> Self {
        let name = name.into();
        Self { function: name.clone(), name, ..Self::default() }
    }

    /// The fields that identify a region.
    pub(crate) fn key(&self) -> (&[u8], &[u8], u32) {
        (self.name.as_bytes(), self.file.as_bytes(), self.line)
    }
}

/// One process of a job.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Process {
    /// The MPI rank, or 0.
    pub node: u32,
    /// Its number among the processes of that node.
    pub context: u32,
    /// The host's name, or empty.
    pub host: String,
    /// The process id, or 0.
    pub pid: u32,
    /// When recording began, in nanoseconds since 1970 on the host's clock, or 0.
    pub started: u64,
    /// The time that open timers are counted up to, on the same clock, or 0.
    pub last_seen: u64,
    /// Whether it is still running, and how it ended.
    pub state: ProcessState,
    /// If it has no final record: whether it is known to have died at about `last_seen`. Otherwise it
    /// may have lived on for any time.
    pub is_end_known: bool,
    /// Whether it had no timers, and was recorded only because `tau run` preloaded the runtime.
    pub is_preloaded: bool,
    /// What one timed call costs, in nanoseconds, where the run measured it.
    pub probe_cost: Option<ProbeCost>,
    /// The same for [automatic](Region::automatic) timers, where that differs.
    pub automatic_probe_cost: Option<ProbeCost>,
    /// The nanoseconds that starting and ending the recording took, which are in no thread's time.
    pub start_and_exit: f64,
    /// The nanoseconds of CPU time that the runtime's threads took from the program's.
    pub taken_by_threads: f64,
    /// Keys and values, under TAU's keys where it has them (`Command Line`, `CPU Type`).
    pub metadata: Vec<(String, String)>,
}

impl Process {
    /// What a call of this timer costs, where the run measured it.
    pub fn probe_cost_of(&self, region: &Region) -> Option<ProbeCost> {
        let by_hand = self.probe_cost?;
        Some(self.automatic_probe_cost.filter(|_| region.automatic).unwrap_or(by_hand))
    }

    /// Whether its program is known to be in Rust, so that advice may name Cargo and the Rust API.
    pub fn is_rust(&self) -> bool {
        self.metadata("Cargo Profile").is_some()
    }

    /// The value of a metadata key.
    pub fn metadata(&self, key: &str) -> Option<&str> {
        self.metadata.iter().rev().find(|(k, _)| k == key).map(|(_, value)| value.as_str())
    }
}

/// How a process's record ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ProcessState {
    /// It exited and wrote its final record.
    #[default]
    Finished,
    /// It was running when it was read.
    Running,
    /// It has no final record: it was killed, or runs on a host that cannot be asked.
    Unfinished,
}

/// The time that measuring adds, in nanoseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ProbeCost {
    /// Added to the exclusive time of a timer by each of its own calls.
    pub inside: f64,
    /// Added to the exclusive time of a timer by each call that it makes.
    pub outside: f64,
    /// Added to the caller by each call that is counted but not timed.
    pub throttled: f64,
}

impl ProbeCost {
    /// What `calls` cost in all, if `untimed` of them were only counted.
    pub fn of_calls(&self, calls: u64, untimed: u64) -> f64 {
        let timed = calls.saturating_sub(untimed) as f64;
        timed * (self.inside + self.outside) + untimed as f64 * self.throttled
    }
}

/// Node, context and thread: the numbers in `profile.N.C.T`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LocationId {
    /// The MPI rank, or 0.
    pub node: u32,
    /// The process within the node.
    pub context: u32,
    /// The thread or logical track within the process; the main thread is 0.
    pub thread: u32,
}

impl fmt::Display for LocationId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.node, self.context, self.thread)
    }
}

/// A thread or a logical track.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Location {
    /// Its numbers.
    pub id: LocationId,
    /// An index into [`Run::processes`].
    pub process: usize,
    /// The thread's or track's name, or empty.
    pub name: String,
    /// Whether it is a logical track, whose time is no thread's time.
    pub is_track: bool,
    /// The CPUs that the thread could run on, such as `0-3,8`, or empty.
    pub affinity: String,
}

impl Location {
    /// Whether it is a library's own thread, such as one of MPI's, and so none of the program's workers.
    pub fn is_service(&self) -> bool {
        self.id.thread >= crate::runfile::layout::thread::FIRST_SERVICE
    }

    /// The device whose stream this is. Such a track is named as in `gpu 0 stream 7`.
    pub fn device(&self) -> Option<&str> {
        let (device, stream) = self.name.rsplit_once(" stream ").filter(|_| self.is_track)?;
        stream.starts_with(|first: char| first.is_ascii_digit()).then_some(device)
    }
}

/// An MPI communicator.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Communicator {
    /// Its name, such as `MPI_COMM_WORLD`, or empty.
    pub name: String,
    /// The world rank of each of its ranks.
    pub members: Vec<u32>,
}

/// Something that makes the data less than complete or exact.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    /// Its kind.
    pub kind: ProblemKind,
    /// A sentence that names the file, place and cause.
    pub text: String,
    /// How often it happened.
    pub count: u64,
}

impl Problem {
    /// A problem that happened once.
    pub fn new(kind: ProblemKind, text: impl Into<String>) -> Self {
        Self { kind, text: text.into(), count: 1 }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)?;
        if self.count > 1 { write!(f, " ({} times)", self.count) } else { Ok(()) }
    }
}

/// The kinds of [`Problem`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProblemKind {
    /// A file is cut or malformed. Commands show the rest, and exit with status 2.
    Damaged,
    /// A process has no final record, or a rank is missing.
    Partial,
    /// Timers overlapped or a clock stepped back, and the record was repaired.
    Repaired,
    /// Calls, events or samples were not recorded, or records were not understood.
    Lost,
    /// Figures are estimates, or a setting had no effect.
    Note,
}

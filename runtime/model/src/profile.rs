//! Totals per thread: the call tree, flat rows and everything else that needs no timeline.

use std::ops::{AddAssign, Index, IndexMut};

use crate::heap::{Allocations, Heap};
use crate::io::FileCalls;
use crate::metrics::Coverage;
use crate::sites::Site;
use crate::waits::{AwaitStats, Blocked};
use crate::{
    CommunicatorId, Latency, Lengths, RegionId, Run, Spread, TreeNode, ValueId, ValueStats,
};

/// Yields the profile of one location at a time, so that a run of any size fits in memory.
pub trait ProfileReader {
    /// The definitions read so far. They cover every profile yielded, and ids never change.
    fn run(&self) -> &Run;

    /// The next profile, in the order of location ids. Damage becomes a problem of the run.
    fn next_profile(&mut self) -> Option<LocationProfile>;
}

/// A whole run's profile in memory.
#[derive(Clone, Debug, Default)]
pub struct Profile {
    /// The definitions.
    pub run: Run,
    /// One profile for each location.
    pub locations: Vec<LocationProfile>,
}

impl Profile {
    /// Reads all that is left in `reader`.
    pub fn collect(reader: &mut dyn ProfileReader) -> Self {
        let locations = std::iter::from_fn(|| reader.next_profile()).collect();
        Self { run: reader.run().clone(), locations }
    }

    /// This profile as a stream.
    pub fn into_reader(self) -> impl ProfileReader {
        struct Loaded(Run, std::vec::IntoIter<LocationProfile>);
        impl ProfileReader for Loaded {
            fn run(&self) -> &Run {
                &self.0
            }
            fn next_profile(&mut self) -> Option<LocationProfile> {
                self.1.next()
            }
        }
        Loaded(self.run, self.locations.into_iter())
    }
}

/// The profile of one thread or track.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct LocationProfile {
    /// An index into [`Run::locations`].
    pub location: usize,
    /// One row for each region that ran here, the root first. Exclusive values sum to the root's
    /// inclusive value; only the outermost activation of a region adds to its inclusive value.
    pub rows: Vec<Row>,
    /// The call tree, parents before children, the root first. Empty for flat TAU profiles.
    pub tree: Vec<TreeNode>,
    /// TAU's `a => b` rows: imported, or asked for with `TAU_CALLPATH` or by a phase.
    pub paths: Vec<PathRow>,
    /// The user events that were triggered here.
    pub values: Vec<(ValueId, ValueStats)>,
    /// The async functions that were polled here.
    pub futures: Vec<FutureStats>,
    /// The lengths of the timed calls that ended here, sorted by region.
    pub latencies: Vec<Latency>,
    /// The waits that adapters recorded here. Only a run file has them: a trace has each as an event.
    pub waits: Vec<WaitStats>,
    /// The awaits at which tasks were suspended or resumed here.
    pub awaits: Vec<AwaitStats>,
    /// What it was blocked on at its process's last record.
    pub blocked: Option<Blocked>,
    /// The places from which it called system libraries.
    pub sites: Vec<Site>,
    /// What was allocated at those places.
    pub allocations: Vec<Allocations>,
    /// The calls on files, sockets and pipes at those places.
    pub io: Vec<FileCalls>,
    /// The heap of its process. Only the first location of a process has it.
    pub heap: Option<Heap>,
    /// The same two for other memory spaces, such as a GPU's, each with the space's name.
    pub space_allocations: Vec<(ValueId, Allocations)>,
    /// See [`space_allocations`](Self::space_allocations).
    pub spaces: Vec<(ValueId, Heap)>,
    /// On a lane of a device's track, its part of the device's figures. Only a run file has them.
    pub devices: Vec<crate::DeviceStats>,
    /// Point-to-point messages, by peer and tag.
    pub traffic: Vec<Traffic>,
    /// How many collectives were entered on each communicator.
    pub collectives: Vec<(CommunicatorId, u64)>,
    /// The timers open at the process's last record, outermost first, with recursion folded as
    /// in the tree. Empty for a thread that ended.
    pub stack: Vec<OpenFrame>,
    /// The communication that the innermost open timer is blocked in.
    pub pending: Option<Pending>,
    /// If that communication waits for several requests, all of them. Some may be complete.
    pub awaited_requests: Vec<Pending>,
    /// When the thread began to record, in nanoseconds since 1970, or 0. Only a run file says.
    pub began: u64,
    /// When a timer last started or stopped here, in nanoseconds since 1970, or 0.
    pub last_event: u64,
    /// The nanoseconds for which it was on a CPU, or 0 if that is not known.
    pub cpu_time: f64,
    /// How many samples interrupted the thread.
    pub samples: u64,
    /// The time that samples found in the probes during waits and I/O, by the region that it stays part of.
    pub overhead_in_calls: Vec<(RegionId, f64)>,
    /// How many looks were taken at it.
    pub looks: u64,
    /// What its probes cost beyond the process's [`ProbeCost`](crate::ProbeCost).
    pub slow_path: SlowPath,
    /// Where looks and samples put the exclusive time that was recorded for timed calls: the timer,
    /// the region that has the time now, which may be the timer itself, and the nanoseconds.
    pub divided: Vec<(RegionId, RegionId, f64)>,
}

/// The nanoseconds that a thread's probes spent outside their hot path.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct SlowPath {
    /// On the first call of each path.
    pub new_paths: f64,
    /// On all else, which is mostly recursion.
    pub other: f64,
}

impl LocationProfile {
    /// The lengths of a timer's calls, if a timed one has ended here.
    pub fn lengths_of(&self, region: RegionId) -> Option<&Lengths> {
        let index = self.latencies.binary_search_by_key(&region, |it| it.region).ok()?;
        Some(&self.latencies[index].lengths)
    }

    /// The median, p90 and p99 of a row's calls. They are not known if some calls were only counted,
    /// because those that were timed are no fair sample.
    pub fn percentiles(&self, row: &Row, run: &Run) -> [Option<f64>; 3] {
        let is_whole =
            row.totals.untimed_calls == 0 && run.region(row.region).count == crate::Count::Exact;
        let lengths = self.lengths_of(row.region).filter(|_| is_whole);
        crate::PERCENTILES.map(|share| lengths?.quantile(share))
    }

    /// Whether the time that it spends outside all timers counts as idle. That holds for all but a
    /// main thread, and for a main thread that runs an `async fn main`, which idles between polls.
    pub fn is_worker(&self, run: &Run) -> bool {
        let location = &run.locations[self.location];
        let mut polled = self.futures.iter().map(|future| &run.region(future.region).function);
        location.id.thread != 0
            || location.is_track
            || polled.any(|path| path.split_once("::").is_some_and(|(_, name)| name == "main"))
    }
}

/// The inclusive and exclusive value of one metric.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Measure {
    /// With callees.
    pub inclusive: f64,
    /// Without callees.
    pub exclusive: f64,
}

impl AddAssign for Measure {
    fn add_assign(&mut self, other: Self) {
        self.inclusive += other.inclusive;
        self.exclusive += other.exclusive;
    }
}

/// A [`Measure`] for each of [`Run::metrics`]. One that was never set reads as zero, and a single
/// metric needs no allocation.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Measures {
    first: Measure,
    first_variance: f64,
    /// Each further metric's value, coverage and variance.
    rest: Vec<(Measure, Coverage, f64)>,
}

impl Measures {
    /// The variance of a metric's exclusive value, if that was estimated from looks or samples, and
    /// otherwise 0.
    pub fn variance(&self, metric: usize) -> f64 {
        match metric.checked_sub(1) {
            None => self.first_variance,
            Some(i) => self.rest.get(i).map_or(0.0, |rest| rest.2),
        }
    }

    /// Adds to the [variance](Self::variance) of a metric.
    pub fn add_variance(&mut self, metric: usize, variance: f64) {
        self[metric] += Measure::default();
        *metric.checked_sub(1).map_or(&mut self.first_variance, |i| &mut self.rest[i].2) +=
            variance;
    }

    /// For how long a metric's exclusive value was counted. Only the hardware counters of our own
    /// run files have that.
    pub fn coverage(&self, metric: usize) -> Coverage {
        metric.checked_sub(1).and_then(|i| self.rest.get(i)).map(|rest| rest.1).unwrap_or_default()
    }

    /// Sets the value and the coverage of a metric other than the first.
    pub fn set(&mut self, metric: usize, measure: Measure, coverage: Coverage) {
        self[metric] = measure;
        self.rest[metric - 1].1 = coverage;
    }
}

impl From<Measure> for Measures {
    fn from(first: Measure) -> Self {
        Self { first, ..Self::default() }
    }
}

impl Index<usize> for Measures {
    type Output = Measure;

    #[inline]
    fn index(&self, metric: usize) -> &Measure {
        match metric.checked_sub(1) {
            None => &self.first,
            Some(i) => {
                self.rest.get(i).map_or(&Measure { inclusive: 0.0, exclusive: 0.0 }, |rest| &rest.0)
            }
        }
    }
}

impl IndexMut<usize> for Measures {
    #[inline]
    fn index_mut(&mut self, metric: usize) -> &mut Measure {
        let Some(i) = metric.checked_sub(1) else { return &mut self.first };
        if self.rest.len() <= i {
            self.rest.resize(i + 1, Default::default());
        }
        &mut self.rest[i].0
    }
}

impl AddAssign<&Measures> for Measures {
    #[inline]
    fn add_assign(&mut self, other: &Measures) {
        self.first += other.first;
        self.first_variance += other.first_variance;
        for (i, &(measure, coverage, variance)) in other.rest.iter().enumerate() {
            self[i + 1] += measure;
            self.rest[i].2 += variance;
            self.rest[i].1 += coverage;
        }
    }
}

/// What is known of a set of calls.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Totals {
    /// Calls begun here. It is 0, with time, for a launcher's path on a worker and for a future
    /// that was first polled elsewhere.
    pub calls: u64,
    /// How many of those were only counted. Their time is estimated, or if the region is
    /// [throttled](crate::Region::throttled), left in the caller.
    pub untimed_calls: u64,
    /// If only samples say by which path a node's calls came, the most that can be on this one. `calls` is
    /// then an estimate. Otherwise it is 0.
    pub most_calls: u64,
    /// Calls begun inside these, directly or through functions without probes.
    pub subrs: u64,
    /// The value of each metric.
    pub measures: Measures,
    /// How the first metric varies from call to call. Its count is 0 where that is unknown.
    pub spread: Spread,
}

/// The [`Totals::most_calls`] of a sum, from the `calls` and the `most_calls` of its two parts.
#[inline]
pub fn most_calls(a: (u64, u64), b: (u64, u64)) -> u64 {
    if a.1 | b.1 == 0 { 0 } else { a.0.max(a.1).saturating_add(b.0.max(b.1)) }
}

impl AddAssign<&Totals> for Totals {
    #[inline]
    fn add_assign(&mut self, other: &Totals) {
        self.most_calls =
            most_calls((self.calls, self.most_calls), (other.calls, other.most_calls));
        self.calls = self.calls.saturating_add(other.calls);
        self.untimed_calls = self.untimed_calls.saturating_add(other.untimed_calls);
        self.subrs = self.subrs.saturating_add(other.subrs);
        self.measures += &other.measures;
        self.spread.merge(&other.spread);
    }
}

/// All calls of one region on one location.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Row {
    /// The region.
    pub region: RegionId,
    /// Its figures.
    pub totals: Totals,
    /// Whether a call was open when an unfinished process was last seen.
    pub partial: bool,
}

/// One of TAU's `a => b => c` rows.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PathRow {
    /// The regions, outermost first; the figures are those of the last.
    pub regions: Vec<RegionId>,
    /// Its figures.
    pub totals: Totals,
}

/// A poll at least this long, in nanoseconds, blocks its worker.
pub const SLOW_POLL_NS: u64 = 10_000_000;

/// An async timer's name plus this suffix is the name of a user event. That event has one value for
/// each ended call: the nanoseconds that the call spent woken but not yet polled.
pub const READY_SUFFIX: &str = " [ready ns]";

/// The polls of one async function on one location, and the calls that ended there. Times are in
/// nanoseconds.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct FutureStats {
    /// The function.
    pub region: RegionId,
    /// Polls made here.
    pub polls: u64,
    /// The longest of them.
    pub longest_poll: f64,
    /// How many took at least [`SLOW_POLL_NS`].
    pub slow_polls: u64,
    /// Calls that ran to their end.
    pub completed: u64,
    /// Calls that were dropped before their end.
    pub cancelled: u64,
    /// The time that the ended calls spent being polled, on any thread.
    pub busy: f64,
    /// Their time from first poll to end. What is not busy was suspended.
    pub elapsed: f64,
}

/// The sum of the waits that have the same call path, object and releaser. Times are in
/// nanoseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct WaitStats {
    /// The path that waited, as an index into [`LocationProfile::tree`].
    pub node: u32,
    /// What kind of thing it waited on.
    pub kind: crate::WaitKind,
    /// The name of that thing, where it is known.
    pub object: Option<ValueId>,
    /// Who ended the waits, where that is known.
    pub releaser: Option<Releaser>,
    /// The number of waits.
    pub count: u64,
    /// Their total time, which is part of the node's exclusive time.
    pub time: f64,
    /// The longest of them.
    pub longest: f64,
    /// If they were calls of a system library, the index of their site in [`LocationProfile::sites`].
    pub site: Option<usize>,
}

/// The thread that let a waiting one go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Releaser {
    /// An index into [`Run::locations`].
    pub location: usize,
    /// Its innermost timer at that moment.
    pub region: RegionId,
    /// If it called a system library, the [place](Site::place) and the [stack](Site::stack) of one of its sites.
    pub site: Option<(u32, u32)>,
}

/// The messages exchanged with one peer under one tag.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traffic {
    /// The peer's world rank.
    pub peer: u32,
    /// The tag. Only so many tags are counted separately, and `None` stands for all the rest.
    pub tag: Option<i32>,
    /// Messages sent to it.
    pub sent: u64,
    /// Their bytes.
    pub sent_bytes: u64,
    /// Messages received from it.
    pub received: u64,
    /// Their bytes.
    pub received_bytes: u64,
}

/// A timer that was open at a process's last record.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct OpenFrame {
    /// The timer.
    pub region: RegionId,
    /// For how long it had been open, in nanoseconds. For a counted call this is a lower bound.
    pub open_for: f64,
}

/// A communication that has begun and not returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pending {
    /// A send.
    Send {
        /// The destination's world rank.
        peer: u32,
        /// The tag.
        tag: i32,
    },
    /// A receive or probe.
    Receive {
        /// The source's world rank; `None` for any.
        peer: Option<u32>,
        /// The tag; `None` for any.
        tag: Option<i32>,
    },
    /// A collective, whose number is in [`LocationProfile::collectives`].
    Collective {
        /// Its communicator.
        communicator: CommunicatorId,
    },
}

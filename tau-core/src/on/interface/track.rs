//! Calls on tracks: beginning, queueing and ending them, and the flows between them.

use std::ops::Range;
use std::time::Instant;

use tau_system::Once;

use super::abi::Handle;
use super::context::Dependency;
use super::timer::Timer;
use super::{forwarding, table};
use crate::on::probes::context::Launch;
use crate::on::probes::tracks;
use crate::on::recording::lane::{LaneCall, Moment};
use crate::on::system::clock;

#[derive(Clone, Copy)]
pub struct Track(Option<&'static tracks::Track>);

/// A call that is to be recorded.
#[derive(Clone, Copy)]
struct Work {
    track: &'static tracks::Track,
    launch: Launch,
    timer: Handle,
}

impl Track {
    pub fn new(name: &str) -> Self {
        Self(table::track(name.into()))
    }

    fn work(self, timer: Timer) -> Option<Work> {
        let timer = forwarding::handle_of(timer.selected().filter(|region| !region.excluded)?);
        Some(Work { track: self.0?, launch: table::launch_here(), timer })
    }

    pub fn begin(self, timer: Timer) -> Interval {
        self.work(timer).map_or_else(Interval::default, |work| {
            let launched = Dependency::new().id();
            work.start(table::moment_now(), launched.as_slice())
        })
    }

    pub fn enqueue(self, timer: Timer) -> Queued {
        Queued(self.work(timer).map(|work| {
            let after = Dependency::new().id().into_iter().collect();
            let since = table::moment_now();
            Waiting { work, since, wait: work.open(true, since), after }
        }))
    }

    pub fn record(self, timer: Timer, times: Range<Instant>) -> Dependency {
        self.work(timer).map_or(Dependency(0), |work| {
            let [start, end] = past(times);
            work.start(start, &[]).end_at(end.not_before(start))
        })
    }
}

/// An instant in the nanoseconds of the primary's [`Moment`]s.
pub(super) fn nanoseconds_in_primary(at: Instant) -> u64 {
    // Each copy of the runtime counts nanoseconds from its own origin. The difference is measured
    // once, so that one instant always gives the same number.
    static TO_PRIMARY: Once<u64> = Once::new();
    let offset = *TO_PRIMARY.get_or_init(|| match table::is_primary() {
        true => 0,
        false => {
            let ours = || clock::nanoseconds_of(Instant::now());
            let (primary, ours, _) = clock::pair(ours, || table::moment_now().nanoseconds);
            primary.wrapping_sub(ours)
        }
    });
    clock::nanoseconds_of(at).wrapping_add(offset)
}

/// Converts the start and end of a call that is over.
fn past(times: Range<Instant>) -> [Moment; 2] {
    let nanoseconds = [times.start, times.end].map(nanoseconds_in_primary);
    let mut moments = Default::default();
    table::past_moments(&nanoseconds, &mut moments);
    moments
}

impl Work {
    fn open(self, queued: bool, at: Moment) -> Interval {
        Interval(table::open_on_track(self.track, self.launch, self.timer, queued, at))
    }

    /// Starts to run. `after` holds the ids of the flows that lead here.
    fn start(self, at: Moment, after: &[u64]) -> Interval {
        let interval = self.open(false, at);
        after.iter().for_each(|&id| table::flow_into_track(&interval.0, id, at));
        interval
    }
}

pub struct Queued(Option<Waiting>);

struct Waiting {
    work: Work,
    since: Moment,
    wait: Interval,
    /// The ids of the flows that lead to the call's start. It is empty without a trace.
    after: Vec<u64>,
}

impl Queued {
    pub fn after(mut self, earlier: Dependency) -> Self {
        self.0.iter_mut().for_each(|waiting| waiting.after.extend(earlier.id()));
        self
    }

    pub fn begin(self) -> Interval {
        self.0.map_or_else(Interval::default, |waiting| waiting.start(table::moment_now()))
    }

    pub fn ran(self, times: Range<Instant>) -> Dependency {
        self.0.map_or(Dependency(0), |waiting| {
            let [start, end] = past(times);
            let start = start.not_before(waiting.since);
            waiting.start(start).end_at(end.not_before(start))
        })
    }
}

impl Waiting {
    fn start(mut self, at: Moment) -> Interval {
        // A call that was queued before a fork is the parent's to run.
        let is_inherited = table::is_inherited(&self.wait.0);
        table::close_on_track(&mut self.wait.0, at, false);
        if is_inherited { Interval::default() } else { self.work.start(at, &self.after) }
    }
}

#[derive(Default)]
pub struct Interval(LaneCall);

impl Interval {
    pub fn after(self, earlier: Dependency) -> Self {
        if let Some(id) = earlier.id() {
            table::flow_into_track(&self.0, id, table::moment_now());
        }
        self
    }

    pub fn end(self) -> Dependency {
        if self.0.is_open() { self.end_at(table::moment_now()) } else { Dependency(0) }
    }

    fn end_at(mut self, at: Moment) -> Dependency {
        Dependency(if self.0.is_open() { table::close_on_track(&mut self.0, at, true) } else { 0 })
    }
}

impl Drop for Interval {
    fn drop(&mut self) {
        if self.0.is_open() {
            table::close_on_track(&mut self.0, table::moment_now(), false);
        }
    }
}

//! Logical tracks: what is begun, queued and ended, and the edges between those.

use std::ops::Range;
use std::time::Instant;

use tau_model::EventKind;
use tau_system::Fnv;

use super::context::{Context, Dependency};
use super::timer::Timer;
use crate::on::base::table::{Key, Table};
use crate::on::process::region::{self, Region};
use crate::on::process::{self, Process};
use crate::on::record::lane::{Call, Lanes, Moment};
use crate::on::record::node::Node;

/// Tracks by a hash of their name, and each timer's twin for queued time.
static TRACKS: Table<Timelines> = Table::new();
static QUEUED: Table<Region> = Table::new();

#[derive(Clone, Copy)]
pub struct Track(Option<&'static Timelines>);

/// Queued calls have lanes of their own, so that a device that runs one call at a time has one.
struct Timelines {
    running: Lanes,
    queue: Lanes,
}

/// A call that is to be recorded.
#[derive(Clone, Copy)]
struct Work {
    track: &'static Timelines,
    launcher: &'static Node,
    region: &'static Region,
}

impl Track {
    pub fn new(name: &str) -> Self {
        let key = Key::new(Fnv::of(name));
        let create = |process: &mut Process| {
            let running = Lanes::new(process.arena.text(name)?);
            let queue = Lanes::new(process.arena.text(format_args!("{name} queue"))?);
            let track = process.arena.keep(Timelines { running, queue })?;
            TRACKS.insert(key, track, &mut process.arena).map(|()| track)
        };
        let find_or_create = |process: &mut Process| TRACKS.get(key).or_else(|| create(process));
        Self(TRACKS.get(key).or_else(|| process::with(find_or_create)?))
    }

    fn work(self, timer: Timer) -> Option<Work> {
        let region = timer.selected().filter(|region| !region.excluded)?;
        Some(Work { track: self.0?, launcher: Context::without_launch().path()?, region })
    }

    pub fn begin(self, timer: Timer) -> Interval {
        let Some(work) = self.work(timer) else { return Interval(None) };
        let launch = Dependency::new();
        work.start(Moment::now(), &[launch])
    }

    pub fn enqueue(self, timer: Timer) -> Queued {
        Queued(self.work(timer).map(|work| {
            let mut after = Vec::new();
            after.extend(Dependency::new().traced());
            let since = Moment::now();
            let open = |region| work.track.queue.open(work.launcher, region, since);
            Waiting { work, since, wait: Interval(queued_twin(work.region).and_then(open)), after }
        }))
    }

    pub fn record(self, timer: Timer, times: Range<Instant>) -> Dependency {
        self.work(timer).map_or(Dependency(0), |work| {
            let [start, end] = Moment::past([times.start, times.end]);
            work.start(start, &[]).end_at(end.not_before(start))
        })
    }
}

impl Work {
    fn start(self, at: Moment, after: &[Dependency]) -> Interval {
        let interval = Interval(self.track.running.open(self.launcher, self.region, at));
        after.iter().for_each(|&earlier| interval.meet(earlier, at));
        interval
    }
}

fn queued_twin(timer: &'static Region) -> Option<&'static Region> {
    let key = Key::of(timer);
    QUEUED.get(key).or_else(|| {
        let [name, function] = [timer.name, timer.function].map(|name| format!("{name} [queued]"));
        let site = timer.site;
        let twin = region::define(&name, &function, site.groups, (site.file, site.line), 5)?;
        process::with(|process| {
            QUEUED.get(key).is_none().then(|| QUEUED.insert(key, twin, &mut process.arena))
        });
        Some(twin)
    })
}

pub struct Queued(Option<Waiting>);

struct Waiting {
    work: Work,
    since: Moment,
    wait: Interval,
    /// The edges that lead to where the call will start. It is empty without a trace.
    after: Vec<Dependency>,
}

impl Queued {
    pub fn after(mut self, earlier: Dependency) -> Self {
        self.0.iter_mut().for_each(|waiting| waiting.after.extend(earlier.traced()));
        self
    }

    pub fn begin(self) -> Interval {
        self.0.map_or(Interval(None), |waiting| waiting.start(Moment::now()))
    }

    pub fn ran(self, times: Range<Instant>) -> Dependency {
        self.0.map_or(Dependency(0), |waiting| {
            let [start, end] = Moment::past([times.start, times.end]);
            let start = start.not_before(waiting.since);
            waiting.start(start).end_at(end.not_before(start))
        })
    }
}

impl Waiting {
    fn start(mut self, at: Moment) -> Interval {
        let inherited = self.wait.0.as_ref().is_some_and(|wait| !wait.is_ours());
        if let Some(wait) = self.wait.0.take() {
            wait.close(at);
        }
        if inherited { Interval(None) } else { self.work.start(at, &self.after) }
    }
}

pub struct Interval(Option<Call>);

impl Interval {
    pub fn after(self, earlier: Dependency) -> Self {
        if earlier.traced().is_some() {
            self.meet(earlier, Moment::now());
        }
        self
    }

    fn meet(&self, earlier: Dependency, at: Moment) {
        if let Some((call, Dependency(id))) = self.0.as_ref().zip(earlier.traced()) {
            call.mark(at, EventKind::FlowIn(id));
        }
    }

    pub fn end(self) -> Dependency {
        if self.0.is_some() { self.end_at(Moment::now()) } else { Dependency(0) }
    }

    fn end_at(mut self, at: Moment) -> Dependency {
        let Some(call) = self.0.take().filter(Call::is_ours) else { return Dependency(0) };
        let end = Dependency::unplaced();
        if let Some(Dependency(id)) = end.traced() {
            call.mark(at, EventKind::FlowOut(id));
        }
        call.close(at);
        end
    }
}

impl Drop for Interval {
    fn drop(&mut self) {
        if let Some(call) = self.0.take() {
            call.close(Moment::now());
        }
    }
}

//! The layer of calls and counters, made in one pass over each location.

use std::io;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Serialize, Serializer};
use tau_model::{Event, EventKind, LocationId, Problem, ProblemKind, Region, RegionId, Run, Trace};
use tau_trace::{CallStack, Events};

use super::layer::{Lane, LaneBuilder, LaneRole};
use super::marks::{Sample, Slice};
use super::store::Writer;
use crate::parts::Thread;

/// Calls nested deeper than this are not shown. Their time counts as their ancestor's.
const DEPTH_LIMIT: usize = 128;
/// The most counter tracks in one lane.
const COUNTER_LIMIT: usize = 32;
/// The kinds of pause, as `page/timeline/pick.js` lists them.
const PAUSE_TO_FLUSH: u32 = 0;
const PAUSE_OF_DROPPED_EVENTS: u32 = 1;

/// What a slice stands for. The time of each kind within a range is enough to give that range's
/// profile: a slice's time is taken from its caller's exclusive time, and added to its own inclusive time
/// unless the region is already open.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(rename = "SliceKind"))]
struct Kind {
    region: RegionId,
    caller: Option<RegionId>,
    /// Whether its region is already open.
    recursive: bool,
    /// Whether any instantiation of its function is already open.
    in_same_function: bool,
    /// Whether it continues a call that was counted earlier.
    resumed: bool,
}

/// A thread or track in the timeline.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(rename = "Lane"))]
struct LaneOutline {
    #[serde(flatten)]
    thread: Thread,
    role: LaneRole,
    /// How many rows of calls it has.
    depth: usize,
    counters: Vec<String>,
}

/// The `timeline` part: all that the page needs to lay the lanes out.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Outline {
    /// When it begins, since 1970 if the trace says so. All other times count from then.
    origin: u64,
    pub duration: u64,
    events: u64,
    lanes: Vec<LaneOutline>,
    #[serde(serialize_with = "labels")]
    #[cfg_attr(test, ts(as = "Vec<Label<'static>>"))]
    labels: Arc<Vec<Region>>,
    kinds: Vec<Kind>,
}

/// A timer's name, and that of its function, by which the views select and colour it.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct Label<'a> {
    name: &'a str,
    function: &'a str,
}

fn labels<S: Serializer>(regions: &[Region], serializer: S) -> Result<S::Ok, S::Error> {
    let labels =
        regions.iter().map(|r| Label { name: r.name.trim_end(), function: r.function.trim_end() });
    serializer.collect_seq(labels)
}

/// The result of the pass.
pub struct Calls {
    pub outline: Outline,
    pub lanes: Vec<Lane>,
    pub problems: Vec<Problem>,
    ids: Vec<LocationId>,
}

impl Calls {
    /// Changes the role of the threads that the profile counts as workers.
    pub fn mark_workers(&mut self, workers: &FxHashSet<LocationId>) {
        for (index, id) in self.ids.iter().enumerate() {
            if self.lanes[index].role == LaneRole::Main && workers.contains(id) {
                self.lanes[index].role = LaneRole::Worker;
                self.outline.lanes[index].role = LaneRole::Worker;
            }
        }
    }
}

/// Indexes a repaired trace.
pub fn index(mut trace: Trace, out: &mut Writer) -> io::Result<Calls> {
    let origin = tau_trace::start_time(&mut trace);
    let Trace { mut run, streams, .. } = trace;
    let labels = Arc::clone(&run.regions);
    let mut outline =
        Outline { origin, duration: 0, events: 0, lanes: vec![], labels, kinds: vec![] };
    let mut kinds = Kinds::new(&run);
    let mut lanes = Vec::new();
    for (location, stream) in streams.into_iter().enumerate() {
        let mut indexer = LaneIndexer::new(&mut kinds, out);
        let mut events = Events::new(stream);
        for Event { time, kind } in events.by_ref() {
            indexer.add(time.saturating_sub(origin), kind);
            outline.events += 1;
        }
        events.finish(&mut run);
        indexer.report_limits(&mut run);
        outline.duration = outline.duration.max(indexer.now);
        if run.locations[location].is_track {
            indexer.lane.role = LaneRole::Track;
        }
        outline.lanes.push(LaneOutline {
            role: indexer.lane.role,
            thread: Thread::of(&run, location),
            depth: indexer.lane.slices.len(),
            counters: indexer.counters.iter().map(|counter| counter.name(&run)).collect(),
        });
        lanes.push(indexer.lane.finish(out)?);
    }
    outline.kinds = kinds.all;
    let ids = run.locations.iter().map(|location| location.id).collect();
    Ok(Calls { outline, lanes, ids, problems: run.problems })
}

/// Gives each distinct [`Kind`] a number.
struct Kinds {
    all: Vec<Kind>,
    numbers: FxHashMap<(u64, [bool; 3]), u32>,
    /// For each region, the first region of the same function.
    functions: Vec<RegionId>,
}

impl Kinds {
    fn new(run: &Run) -> Self {
        let mut firsts = FxHashMap::default();
        let regions = run.regions.iter().zip(0..);
        let functions = regions.map(|(region, id)| *firsts.entry(&region.function).or_insert(id));
        Self { all: Vec::new(), numbers: FxHashMap::default(), functions: functions.collect() }
    }

    #[inline]
    fn number(&mut self, kind: Kind) -> u32 {
        let edge = u64::from(kind.caller.unwrap_or(u32::MAX)) << 32 | u64::from(kind.region);
        *self
            .numbers
            .entry((edge, [kind.recursive, kind.in_same_function, kind.resumed]))
            .or_insert_with(|| {
                self.all.push(kind);
                self.all.len() as u32 - 1
            })
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Counter {
    Value(u32),
    Metric(u32),
}

impl Counter {
    fn name(self, run: &Run) -> String {
        match self {
            Self::Value(name) => run.value_names[name as usize].clone(),
            Self::Metric(metric) => format!("{} (total)", run.metrics[metric as usize].name),
        }
    }
}

/// Turns the events of one location into marks.
struct LaneIndexer<'a> {
    kinds: &'a mut Kinds,
    out: &'a mut Writer,
    lane: LaneBuilder,
    now: u64,
    /// The number of each open frame's [`Kind`].
    stack: CallStack<u32>,
    /// The frames open beyond [`DEPTH_LIMIT`].
    hidden: u64,
    counters: Vec<Counter>,
    calls_left_out: u64,
    values_left_out: u64,
}

impl<'a> LaneIndexer<'a> {
    fn new(kinds: &'a mut Kinds, out: &'a mut Writer) -> Self {
        Self {
            kinds,
            out,
            lane: LaneBuilder::default(),
            now: 0,
            stack: CallStack::default(),
            hidden: 0,
            counters: Vec::new(),
            calls_left_out: 0,
            values_left_out: 0,
        }
    }

    #[inline]
    fn add(&mut self, time: u64, event: EventKind) {
        self.now = time;
        match event {
            EventKind::Enter(region) => self.push(region, false, event),
            EventKind::Resume { region, .. } => self.push(region, true, event),
            EventKind::Exit(_) | EventKind::Suspend(_) => self.pop(),
            EventKind::Value { name, value } => self.sample(Counter::Value(name), value),
            EventKind::Metric { metric, value } => {
                self.sample(Counter::Metric(metric), value as f64)
            }
            EventKind::Flush(length) => self.pause(PAUSE_TO_FLUSH, length),
            EventKind::Gap(length) => self.pause(PAUSE_OF_DROPPED_EVENTS, length),
            _ => {}
        }
    }

    #[inline]
    fn push(&mut self, region: RegionId, resumed: bool, event: EventKind) {
        let open = self.stack.frames();
        if open.len() == DEPTH_LIMIT {
            self.hidden += 1;
            self.calls_left_out += 1;
            return;
        }
        let caller = open.last().map(|frame| frame.region);
        let function_of = |region: RegionId| self.kinds.functions.get(region as usize);
        let in_same_function =
            open.iter().any(|frame| function_of(frame.region) == function_of(region));
        let recursive = in_same_function && open.iter().any(|frame| frame.region == region);
        let kind = self.kinds.number(Kind { region, caller, recursive, in_same_function, resumed });
        if self.lane.slices.len() == open.len() {
            self.lane.slices.push(Default::default());
        }
        self.stack.push(region, &Event { time: self.now, kind: event }, kind);
    }

    #[inline]
    fn pop(&mut self) {
        if self.hidden > 0 {
            self.hidden -= 1;
        } else if let Some(frame) = self.stack.pop(self.now) {
            let slice = Slice::new(frame.began, self.now, frame.data);
            self.lane.slices[self.stack.frames().len()].push(slice, self.out);
        }
    }

    fn sample(&mut self, counter: Counter, value: f64) {
        let track = self.counters.iter().position(|&known| known == counter);
        let track = track.unwrap_or(self.counters.len());
        if track == COUNTER_LIMIT || !value.is_finite() {
            self.values_left_out += 1;
            return;
        }
        if track == self.counters.len() {
            self.counters.push(counter);
            self.lane.counters.push(Default::default());
        }
        self.lane.counters[track].push(Sample::new(self.now, value), self.out);
    }

    fn pause(&mut self, kind: u32, length: u64) {
        self.lane.pauses.push_span(self.now, self.now.saturating_add(length), kind, self.out);
    }

    fn report_limits(&self, run: &mut Run) {
        let mut note = |count: u64, text: String| {
            if count > 0 {
                run.report(Problem { count, ..Problem::new(ProblemKind::Note, text) });
            }
        };
        note(
            self.calls_left_out,
            format!("the timeline leaves calls nested over {DEPTH_LIMIT} deep in their caller"),
        );
        note(
            self.values_left_out,
            format!(
                "the timeline draws finite values of {COUNTER_LIMIT} counters a thread, no more"
            ),
        );
    }
}

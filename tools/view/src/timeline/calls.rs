//! The layer of calls and counters, made in one pass over each location.

use std::io;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::{Serialize, Serializer};
use tau_model::{Event, EventKind, Problem, ProblemKind, Region, RegionId, Run, Trace};
use tau_trace::{CallStack, Events};

use super::layer::{Lane, LaneBuilder};
use super::marks::{Sample, Slice};
use super::store::Writer;
use crate::parts::Thread;

/// Calls nested deeper than this are left in their ancestor.
const DEPTH_LIMIT: usize = 128;
/// The most counter tracks in one lane.
const COUNTER_LIMIT: usize = 32;

/// What a slice stands for. The time of each kind within a range is enough to give that range's
/// profile: a slice's time leaves its caller's exclusive time, and adds to its own inclusive time
/// unless the region is already open.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize)]
struct Kind {
    region: RegionId,
    caller: Option<RegionId>,
    recursive: bool,
    /// Whether it goes on with a call that was counted earlier.
    resumed: bool,
}

#[derive(Serialize)]
struct LaneOutline {
    #[serde(flatten)]
    thread: Thread,
    depth: usize,
    counters: Vec<String>,
}

/// The `timeline` part: all that the page needs to lay the lanes out.
#[derive(Serialize)]
pub struct Outline {
    pub duration: u64,
    events: u64,
    lanes: Vec<LaneOutline>,
    #[serde(serialize_with = "labels")]
    labels: Arc<Vec<Region>>,
    kinds: Vec<Kind>,
}

/// A timer's name, and that of its function, by which the views select and colour it.
#[derive(Serialize)]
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
}

/// Indexes a repaired trace.
pub fn index(mut trace: Trace, out: &mut Writer) -> io::Result<Calls> {
    let origin = tau_trace::start_time(&mut trace);
    let Trace { mut run, streams, .. } = trace;
    let labels = Arc::clone(&run.regions);
    let mut outline = Outline { duration: 0, events: 0, lanes: vec![], labels, kinds: vec![] };
    let mut kinds = Kinds::default();
    let mut lanes = Vec::new();
    for (location, stream) in streams.into_iter().enumerate() {
        let mut walker = Walker::new(&mut kinds, out);
        let mut events = Events::new(stream);
        for Event { time, kind } in events.by_ref() {
            walker.add(time.saturating_sub(origin), kind);
            outline.events += 1;
        }
        events.finish(&mut run);
        walker.report_limits(&mut run);
        outline.duration = outline.duration.max(walker.now);
        outline.lanes.push(LaneOutline {
            thread: Thread::of(&run, location),
            depth: walker.lane.slices.len(),
            counters: walker.counters.iter().map(|counter| counter.name(&run)).collect(),
        });
        lanes.push(walker.lane.finish(out)?);
    }
    outline.kinds = kinds.all;
    Ok(Calls { outline, lanes, problems: run.problems })
}

#[derive(Default)]
struct Kinds {
    all: Vec<Kind>,
    numbers: FxHashMap<(u64, bool, bool), u32>,
}

impl Kinds {
    #[inline]
    fn number(&mut self, kind: Kind) -> u32 {
        let edge = u64::from(kind.caller.unwrap_or(u32::MAX)) << 32 | u64::from(kind.region);
        *self.numbers.entry((edge, kind.recursive, kind.resumed)).or_insert_with(|| {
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
struct Walker<'a> {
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

impl<'a> Walker<'a> {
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
            EventKind::Flush(length) => self.pause(0, length),
            EventKind::Gap(length) => self.pause(1, length),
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
        let recursive = open.iter().any(|frame| frame.region == region);
        let kind = self.kinds.number(Kind { region, caller, recursive, resumed });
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

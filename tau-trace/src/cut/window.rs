//! Keeps a span of time.

use std::collections::BTreeMap;
use std::ops::Range;

use tau_model::{Event, EventKind, Problem, RegionId};

use super::Filter;
use crate::frames::{Step, time_before};

/// An open frame, with the time that its call has had up to the last event.
struct Frame {
    region: RegionId,
    began: u64,
    earlier: u64,
    exclusive: u64,
}

#[derive(PartialEq)]
enum Stage {
    Before,
    Inside,
    After,
}

pub(super) struct Window {
    span: Range<u64>,
    stage: Stage,
    stack: Vec<Frame>,
    time: u64,
    /// The last reading of each metric before the span.
    readings: BTreeMap<u32, u64>,
}

impl Window {
    pub fn new(span: Range<u64>) -> Self {
        let stage = if span.is_empty() { Stage::After } else { Stage::Before };
        Self { span, stage, stack: Vec::new(), time: 0, readings: BTreeMap::new() }
    }

    fn advance_to(&mut self, time: u64) {
        if let Some(frame) = self.stack.last_mut() {
            frame.exclusive = frame.exclusive.saturating_add(time - self.time);
        }
        self.time = time;
    }

    fn follow(&mut self, event: &Event) {
        self.advance_to(event.time);
        match Step::of(&event.kind) {
            Step::Push(region) => {
                let (earlier, exclusive) = time_before(&event.kind);
                self.stack.push(Frame { region, began: event.time, earlier, exclusive });
            }
            Step::Pop(_) => drop(self.stack.pop()),
            Step::Stay => {}
        }
    }

    /// Reopens the frames that are open as the span begins.
    fn begin(&mut self, out: &mut Vec<Event>) {
        let time = self.span.start;
        self.advance_to(time);
        let readings = self.readings.iter().filter(|_| !self.stack.is_empty());
        let readings = readings.map(|(&metric, &value)| EventKind::Metric { metric, value });
        let frames = self.stack.iter().map(|frame| EventKind::Resume {
            region: frame.region,
            inclusive: frame.earlier.saturating_add(time - frame.began),
            exclusive: frame.exclusive,
        });
        out.extend(readings.chain(frames).map(|kind| Event { time, kind }));
    }
}

impl Filter for Window {
    fn take(&mut self, event: Event, out: &mut Vec<Event>, _: &mut Vec<Problem>) {
        if self.stage == Stage::Before && event.time >= self.span.start {
            self.begin(out);
            self.stage = Stage::Inside;
        }
        if self.stage == Stage::Inside && event.time >= self.span.end {
            let closes = self.stack.iter().rev().map(|frame| EventKind::Suspend(frame.region));
            out.extend(closes.map(|kind| Event { time: self.span.end, kind }));
            self.stage = Stage::After;
        }
        match (&self.stage, event.kind) {
            (Stage::After, _) => return,
            (Stage::Inside, _) => out.push(event),
            (_, EventKind::Metric { metric, value }) => drop(self.readings.insert(metric, value)),
            _ => {}
        }
        self.follow(&event);
    }

    fn is_done(&self) -> bool {
        self.stage == Stage::After
    }
}

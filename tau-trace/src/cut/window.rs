//! Keeps a span of time.

use std::collections::BTreeMap;
use std::ops::Range;

use tau_model::{Event, EventKind, Problem, Wait};

use super::Filter;
use crate::CallStack;

#[derive(PartialEq)]
enum Stage {
    Before,
    Inside,
    After,
}

pub(super) struct Window {
    span: Range<u64>,
    stage: Stage,
    stack: CallStack,
    /// The last reading of each metric before the span.
    readings: BTreeMap<u32, u64>,
}

impl Window {
    pub fn new(span: Range<u64>) -> Self {
        let stage = if span.is_empty() { Stage::After } else { Stage::Before };
        Self { span, stage, stack: CallStack::default(), readings: BTreeMap::new() }
    }

    /// Reopens the frames that are open as the span begins.
    fn begin(&mut self, out: &mut Vec<Event>) {
        let time = self.span.start;
        let readings = self.readings.iter().filter(|_| !self.stack.frames().is_empty());
        let readings = readings.map(|(&metric, &value)| EventKind::Metric { metric, value });
        let frames = self.stack.reopened(time);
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
            let closes =
                self.stack.frames().iter().rev().map(|frame| EventKind::Suspend(frame.region));
            out.extend(closes.map(|kind| Event { time: self.span.end, kind }));
            self.stage = Stage::After;
        }
        match (&self.stage, event.kind) {
            (Stage::After, _) => return,
            (Stage::Inside, EventKind::Waited(wait)) => {
                let length = wait.length.min(event.time - self.span.start);
                out.push(Event { kind: EventKind::Waited(Wait { length, ..wait }), ..event });
            }
            (Stage::Inside, _) => out.push(event),
            (_, EventKind::Metric { metric, value }) => drop(self.readings.insert(metric, value)),
            _ => {}
        }
        self.stack.follow(&event);
    }

    fn is_done(&self) -> bool {
        self.stage == Stage::After
    }
}

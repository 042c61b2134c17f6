//! Drops the frames of unwanted timers, and frames that are too short.

use std::collections::VecDeque;
use std::sync::Arc;

use tau_model::{Event, EventKind, Problem, ProblemKind};

use super::Filter;
use crate::stack::Step;

/// How many events of one location may wait for a frame's length to become known.
const MOST_HELD: usize = 4096;

/// An open frame that may yet turn out too short.
struct Doubtful {
    began: u64,
    /// The numbers of the held events that open it: its metrics and its push.
    opening: std::ops::Range<usize>,
}

/// A frame is known to be long enough once that much time has passed. Only the events since the
/// oldest doubtful frame began are held, and the short frames among them vanish as they end.
pub(super) struct Timers {
    kept_regions: Arc<[bool]>,
    shortest: u64,
    depth: usize,
    /// The metrics and poll outcome that belong to the coming push or pop.
    prelude: Vec<Event>,
    /// Always the innermost of the open frames of kept regions, outermost first.
    doubtful: VecDeque<Doubtful>,
    held: VecDeque<Event>,
    /// The number of the first held event.
    first_held: usize,
    warned: bool,
}

impl Timers {
    pub fn new(kept_regions: Arc<[bool]>, shortest: u64) -> Self {
        Self {
            kept_regions,
            shortest,
            depth: 0,
            prelude: Vec::new(),
            doubtful: VecDeque::new(),
            held: VecDeque::new(),
            first_held: 0,
            warned: false,
        }
    }

    fn hold(&mut self, event: Event) -> std::ops::Range<usize> {
        let start = self.first_held + self.held.len();
        self.held.extend(self.prelude.drain(..).chain([event]));
        start..self.first_held + self.held.len()
    }

    fn push(&mut self, event: Event) {
        let opening = self.hold(event);
        if self.depth > 0 {
            self.doubtful.push_back(Doubtful { began: event.time, opening });
        }
        self.depth += 1;
    }

    fn pop(&mut self, event: Event) {
        self.depth -= 1;
        match self.doubtful.pop_back() {
            Some(Doubtful { opening, .. }) => {
                self.held.drain(opening.start - self.first_held..opening.end - self.first_held);
                self.prelude.clear();
            }
            None => drop(self.hold(event)),
        }
    }

    /// Passes on what comes before the oldest doubtful frame.
    fn release(&mut self, out: &mut Vec<Event>) {
        let oldest = self.doubtful.front();
        let count = oldest.map_or(self.held.len(), |frame| frame.opening.start - self.first_held);
        out.extend(self.held.drain(..count));
        self.first_held += count;
    }
}

impl Filter for Timers {
    fn take(&mut self, event: Event, out: &mut Vec<Event>, problems: &mut Vec<Problem>) {
        while self.doubtful.pop_front_if(|f| event.time - f.began >= self.shortest).is_some() {}
        match (Step::of(&event.kind), event.kind) {
            (Step::Push(region) | Step::Pop(region), _) if !self.kept_regions[region as usize] => {
                self.prelude.clear();
            }
            (Step::Push(_), _) => self.push(event),
            (Step::Pop(_), _) => self.pop(event),
            (_, EventKind::Metric { .. } | EventKind::Poll(_)) => {
                // Readings that no push or pop followed are samples of their own.
                if self.prelude.first().is_some_and(|first| first.time < event.time) {
                    self.held.extend(self.prelude.drain(..));
                }
                self.prelude.push(event);
            }
            _ => drop(self.hold(event)),
        }
        self.release(out);
        if self.held.len() > MOST_HELD {
            self.doubtful.pop_front();
            self.release(out);
            if !std::mem::replace(&mut self.warned, true) {
                let text =
                    format!("calls that hold over {MOST_HELD} events were kept, however short");
                problems.push(Problem::new(ProblemKind::Note, text));
            }
        }
    }
}

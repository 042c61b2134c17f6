//! Drops the frames of unwanted timers, and frames that are too short.

use std::collections::VecDeque;
use std::sync::Arc;

use tau_model::{Event, EventKind, Problem, ProblemKind};

use super::Filter;
use crate::stack::Step;

/// How many events of one location may wait for a frame's length to become known.
const MOST_HELD: usize = 4096;

/// An open frame that may yet turn out too short.
struct Undecided {
    began: u64,
    /// The numbers of the held events that open it, which are its metric readings and its push.
    opening: std::ops::Range<usize>,
}

/// The filter for one location. A frame is known to be long enough once `shortest` has passed since
/// it began. Until then the events from its beginning on are held back, and its own are removed if
/// it ends first.
pub(super) struct Timers {
    kept_regions: Arc<[bool]>,
    shortest: u64,
    depth: usize,
    /// The metrics and poll outcome that belong to the coming push or pop.
    attached: Vec<Event>,
    /// The open frames that are not yet known to be long enough, outermost first.
    undecided: VecDeque<Undecided>,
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
            attached: Vec::new(),
            undecided: VecDeque::new(),
            held: VecDeque::new(),
            first_held: 0,
            warned: false,
        }
    }

    fn hold(&mut self, event: Event) -> std::ops::Range<usize> {
        let start = self.first_held + self.held.len();
        self.held.extend(self.attached.drain(..).chain([event]));
        start..self.first_held + self.held.len()
    }

    fn push(&mut self, event: Event) {
        let opening = self.hold(event);
        if self.depth > 0 {
            self.undecided.push_back(Undecided { began: event.time, opening });
        }
        self.depth += 1;
    }

    fn pop(&mut self, event: Event) {
        self.depth -= 1;
        match self.undecided.pop_back() {
            Some(Undecided { opening, .. }) => {
                self.held.drain(opening.start - self.first_held..opening.end - self.first_held);
                self.attached.clear();
            }
            None => drop(self.hold(event)),
        }
    }

    /// Passes on what comes before the oldest undecided frame.
    fn release(&mut self, out: &mut Vec<Event>) {
        let oldest = self.undecided.front();
        let count = oldest.map_or(self.held.len(), |frame| frame.opening.start - self.first_held);
        out.extend(self.held.drain(..count));
        self.first_held += count;
    }
}

impl Filter for Timers {
    fn take(&mut self, event: Event, out: &mut Vec<Event>, problems: &mut Vec<Problem>) {
        while self.undecided.pop_front_if(|f| event.time - f.began >= self.shortest).is_some() {}
        match (Step::of(&event.kind), event.kind) {
            (Step::Push(region) | Step::Pop(region), _) if !self.kept_regions[region as usize] => {
                self.attached.clear();
            }
            (Step::Push(_), _) => self.push(event),
            (Step::Pop(_), _) => self.pop(event),
            (_, EventKind::Metric { .. } | EventKind::Poll(_)) => {
                // Readings that no push or pop followed belong to no frame, so they are always
                // kept.
                if self.attached.first().is_some_and(|first| first.time < event.time) {
                    self.held.extend(self.attached.drain(..));
                }
                self.attached.push(event);
            }
            _ => drop(self.hold(event)),
        }
        self.release(out);
        if self.held.len() > MOST_HELD {
            self.undecided.pop_front();
            self.release(out);
            if !std::mem::replace(&mut self.warned, true) {
                let text =
                    format!("calls that hold over {MOST_HELD} events were kept, however short");
                problems.push(Problem::new(ProblemKind::Note, text));
            }
        }
    }
}

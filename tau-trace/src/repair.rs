//! Makes any stream well formed, so that nothing after it has to check.

use tau_model::{
    Event, EventKind, EventStream, LocationId, Problem, ProblemKind, ProcessState, ROOT_NAME,
    Region, RegionId, Run, Trace,
};

use crate::events::{count_problem, wrap_streams};
use crate::stack::{Step, root_of};

pub(crate) const STEPPED_BACK: &str = "time stepped back, and was held until it caught up";

/// How many frames are searched for the entry that an exit belongs to.
const SEARCHED_FRAMES: usize = 4096;

/// Wraps each stream so that time never steps back, every id is defined, frames nest and are
/// closed, and every frame is inside the root. What had to be changed is counted as a problem.
///
/// Frames left open end with `Suspend`, when their process was last seen.
pub fn repair(mut trace: Trace) -> Trace {
    let root = root_of(&trace.run).unwrap_or_else(|| {
        let groups = vec![tau_model::groups::DEFAULT.to_owned()];
        trace.run.intern_region(Region { groups, ..Region::named(ROOT_NAME) })
    });
    wrap_streams(&mut trace, |run, location, stream| Repaired::new(run, location, root, stream));
    trace
}

/// How many of each kind of definition the run has.
struct Defined {
    regions: usize,
    values: usize,
    metrics: usize,
    communicators: usize,
}

impl Defined {
    fn covers(&self, kind: &EventKind) -> bool {
        let communicator = |id: u32| (id as usize) < self.communicators;
        match (kind, Step::of(kind)) {
            (_, Step::Push(region) | Step::Pop(region)) => (region as usize) < self.regions,
            (EventKind::Value { name, .. }, _) => (*name as usize) < self.values,
            (EventKind::Waited(wait), _) => {
                wait.object.is_none_or(|name| (name as usize) < self.values)
            }
            (EventKind::Metric { metric, .. }, _) => {
                (1..self.metrics).contains(&(*metric as usize))
            }
            (EventKind::Send(message) | EventKind::Recv(message), _) => {
                message.communicator.is_none_or(communicator)
            }
            (EventKind::CollectiveEnd(collective), _) => communicator(collective.communicator),
            _ => true,
        }
    }
}

#[derive(Default)]
struct Repairs {
    backward: u64,
    crossed: u64,
    unentered: u64,
    unclosed: u64,
    undefined: u64,
}

struct Repaired {
    stream: Box<dyn EventStream>,
    id: LocationId,
    root: RegionId,
    defined: Defined,
    last_seen: u64,
    /// Whether the process ended normally, so that frames left open are reported. If it was killed,
    /// the run has a problem that says so already.
    finished: bool,
    time: u64,
    stack: Vec<RegionId>,
    /// Whether the open root was added here because the source has none.
    root_added: bool,
    /// Regions that were closed early, and whose own exits are thus still to come.
    closed_early: Vec<RegionId>,
    repairs: Repairs,
    ended: bool,
}

impl Repaired {
    fn new(run: &Run, location: usize, root: RegionId, stream: Box<dyn EventStream>) -> Self {
        let process = run.process_of(location);
        Self {
            stream,
            id: run.locations[location].id,
            root,
            defined: Defined {
                regions: run.regions.len(),
                values: run.value_names.len(),
                metrics: run.metrics.len(),
                communicators: run.communicators.len(),
            },
            last_seen: process.last_seen,
            finished: process.state == ProcessState::Finished,
            time: 0,
            stack: Vec::new(),
            root_added: false,
            closed_early: Vec::new(),
            repairs: Repairs::default(),
            ended: false,
        }
    }

    /// The fast path. If the event needs no repair other than to its time, this applies it to the
    /// stack and returns true.
    #[inline]
    fn accept(&mut self, event: &mut Event) -> bool {
        if event.time < self.time {
            event.time = self.time;
            self.repairs.backward += 1;
        }
        self.time = event.time;
        match Step::of(&event.kind) {
            Step::Push(region) => {
                let placed = !self.stack.is_empty() || region == self.root;
                let fits = placed && (region as usize) < self.defined.regions;
                if fits {
                    self.stack.push(region);
                }
                fits
            }
            Step::Pop(region) => self.stack.pop_if(|open| *open == region).is_some(),
            Step::Stay => self.defined.covers(&event.kind),
        }
    }

    /// Appends what takes the place of an event that was not accepted.
    fn repair_event(&mut self, event: Event, out: &mut Vec<Event>) {
        match Step::of(&event.kind) {
            _ if !self.defined.covers(&event.kind) => self.repairs.undefined += 1,
            Step::Push(region) => {
                self.root_added = true;
                self.stack.extend([self.root, region]);
                out.extend([Event { kind: EventKind::Enter(self.root), ..event }, event]);
            }
            Step::Pop(region) => self.repair_exit(region, event, out),
            Step::Stay => out.push(event),
        }
    }

    fn repair_exit(&mut self, region: RegionId, exit: Event, out: &mut Vec<Event>) {
        if let Some(index) = self.closed_early.iter().rposition(|&early| early == region) {
            self.closed_early.remove(index);
            return;
        }
        let mut open = self.stack.iter().rev().take(SEARCHED_FRAMES);
        let Some(above) = open.position(|&open| open == region) else {
            self.repairs.unentered += 1;
            return;
        };
        for inner in self.stack.drain(self.stack.len() - above..).rev() {
            out.push(Event { kind: EventKind::Exit(inner), ..exit });
            self.closed_early.push(inner);
        }
        self.closed_early.drain(..self.closed_early.len().saturating_sub(SEARCHED_FRAMES));
        self.repairs.crossed += above as u64;
        self.stack.pop();
        out.push(exit);
    }

    fn repair_from(&mut self, start: usize, out: &mut Vec<Event>) {
        let Some(accepted) = out[start..].iter_mut().position(|event| !self.accept(event)) else {
            return;
        };
        let rest = out.split_off(start + accepted);
        self.repair_event(rest[0], out);
        for mut event in rest.into_iter().skip(1) {
            if self.accept(&mut event) { out.push(event) } else { self.repair_event(event, out) }
        }
    }

    fn close(&mut self, out: &mut Vec<Event>) {
        if self.finished {
            self.repairs.unclosed = self.stack.len().saturating_sub(1) as u64;
            if self.root_added && self.stack == [self.root] {
                return out.push(Event { time: self.time, kind: EventKind::Exit(self.root) });
            }
        }
        let time = self.time.max(self.last_seen);
        out.extend(self.stack.iter().rev().map(|&r| Event { time, kind: EventKind::Suspend(r) }));
    }

    /// Reports the repairs so far. This runs after each batch, because a cut may never read the
    /// stream to its end.
    fn report(&mut self, problems: &mut Vec<Problem>) {
        use ProblemKind::{Damaged, Repaired};
        let Repairs { backward, crossed, unentered, unclosed, undefined } =
            std::mem::take(&mut self.repairs);
        let counted = [
            (backward, Repaired, STEPPED_BACK),
            (crossed, Repaired, "a timer was open when its caller ended, and was ended with it"),
            (unentered, Repaired, "an exit without an entry was dropped"),
            (unclosed, Repaired, "a timer never ended, and is counted up to the end of the trace"),
            (undefined, Damaged, "an event that has no definition was dropped"),
        ];
        for (count, kind, what) in counted.into_iter().filter(|counted| counted.0 > 0) {
            count_problem(problems, kind, count, format_args!("thread {}: {what}", self.id));
        }
    }
}

impl EventStream for Repaired {
    fn read(&mut self, out: &mut Vec<Event>, limit: usize, problems: &mut Vec<Problem>) {
        let start = out.len();
        while out.len() == start && !self.ended {
            self.stream.read(out, limit, problems);
            self.ended = out.len() == start;
            if self.ended {
                self.close(out);
            } else {
                self.repair_from(start, out);
            }
            self.report(problems);
        }
    }
}

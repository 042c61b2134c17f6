//! Replays a trace so that every cause comes before its effect.
//!
//! Locations take turns in time order, each running until it must join with others. An
//! [`Observer`] sees where the time of each went, and what each had to wait for.

mod flows;
mod point;
mod reader;
mod steps;
mod thread;

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use tau_model::{Problem, ProblemKind, Run, Trace};
use tau_report::show;
use tau_trace::clocks::Alignment;

pub use self::point::{Kind, Need, Point};
pub use self::reader::Counts;
use self::reader::Reader;
use self::steps::Step;
use self::thread::Thread;
use crate::functions::{Activity, FunctionId, Functions};

/// How many nanoseconds after its effect a cause may seem to lie, beyond the known clock error,
/// and still be believed.
const TOLERANCE: u64 = 50_000;

/// What is known of an open call.
#[derive(Clone, Copy)]
pub struct Frame {
    pub function: FunctionId,
    pub activity: Activity,
    /// The innermost function of the program's own. An idle worker has none.
    pub site: Option<FunctionId>,
    /// The what-ifs that name this call or one around it, and those that name this one.
    pub tags: u32,
    pub own_tags: u32,
    /// Whether time in it lasts just until something arrives.
    elastic: bool,
}

/// A stretch of time in one innermost call.
#[derive(Clone, Copy)]
pub struct Slice {
    pub frame: Frame,
    pub start: u64,
    pub end: u64,
}

impl Slice {
    pub fn length(&self) -> u64 {
        self.end - self.start
    }
}

/// A location was `ready` to go on, and could from `until`. If those differ, it waited.
pub struct Join {
    pub location: usize,
    pub ready: u64,
    pub until: u64,
    pub kind: Kind,
    /// The location that came last.
    pub partner: usize,
    pub frame: Frame,
}

/// An analysis. Each location's slices and waits come in order, and tile its time.
pub trait Observer {
    /// What is noted at a point for those that depend on it.
    type Mark: Clone;

    fn spend(&mut self, location: usize, slice: &Slice);

    fn offer(&mut self, location: usize, time: u64) -> Self::Mark;

    /// `mark` is from the partner's point.
    fn join(&mut self, join: &Join, mark: &Self::Mark);

    /// Follows a join for each of its needs, which was met `slack` nanoseconds before `until`.
    fn depend(&mut self, _location: usize, _slack: u64, _need: &Need<Self::Mark>) {}

    /// An outermost call of a function that these what-ifs name begins. Slices from before it, and
    /// the join that let it begin, may still follow.
    fn begin_call(&mut self, _location: usize, _tags: u32) {}

    /// Such a call has ended.
    fn finish_call(&mut self, _location: usize, _tags: u32) {}

    /// All locations have been replayed up to about this time.
    fn reach(&mut self, _time: u64) {}
}

/// What a replay found out besides what its observer did.
pub struct Outcome {
    /// With the problems that were met.
    pub run: Run,
    /// The first event, and the end of the last slice that was not idle.
    pub start: u64,
    pub end: u64,
    pub counts: Counts,
}

/// Replays the whole trace.
pub fn replay<O: Observer>(
    mut trace: Trace,
    functions: &Functions,
    alignment: &Alignment,
    observer: &mut O,
) -> Outcome {
    let start = tau_trace::start_time(&mut trace);
    let Trace { mut run, streams, .. } = tau_trace::read_ahead(trace);
    let thread = |(index, location): (usize, &tau_model::Location)| {
        Thread::new(index, location.id.thread == 0 && !location.is_track, start, functions)
    };
    let clock_error = (0..run.processes.len()).map(|process| alignment.error(0, process)).max();
    let mut replay = Replay {
        functions,
        observer,
        reader: Reader::new(&run, streams, functions),
        threads: run.locations.iter().enumerate().map(thread).collect(),
        tolerance: clock_error.unwrap_or(0).saturating_mul(2).saturating_add(TOLERANCE),
        turns: (0..run.locations.len()).map(|location| Reverse((start, location))).collect(),
        parked: vec![Vec::new(); run.locations.len()],
        parked_on: vec![None; run.locations.len()],
    };
    replay.run();
    let end = replay.threads.iter().map(|thread| thread.last_active).max().unwrap_or(start);
    let counts = replay.reader.finish(&mut run);
    notes(&counts, clock_error.unwrap_or(0)).for_each(|note| run.report(note));
    Outcome { run, start, end, counts }
}

fn notes(counts: &Counts, clock_error: u64) -> impl Iterator<Item = Problem> {
    let early = (counts.worst_early > clock_error).then(|| {
        let by = show::time(counts.worst_early as f64);
        let text = format!("a message arrives {by} before it was sent, so clocks disagree by that");
        Problem::new(ProblemKind::Note, text)
    });
    let undecided = (counts.undecided > 0).then(|| Problem {
        kind: ProblemKind::Note,
        text: "a receive completed too long after its send to tell whether it was posted late"
            .into(),
        count: counts.undecided,
    });
    early.into_iter().chain(undecided)
}

struct Replay<'a, O: Observer> {
    functions: &'a Functions,
    observer: &'a mut O,
    reader: Reader<'a, O::Mark>,
    threads: Vec<Thread<O::Mark>>,
    tolerance: u64,
    /// The locations that can go on, by the time of their next step.
    turns: BinaryHeap<Reverse<(u64, usize)>>,
    /// With equal times or slightly wrong clocks, an effect's turn can come before its cause's.
    /// It is then parked with the cause's location until that has moved.
    parked: Vec<Vec<(u64, usize)>>,
    parked_on: Vec<Option<usize>>,
}

impl<O: Observer> Replay<'_, O> {
    fn run(&mut self) {
        while let Some(Reverse((time, location))) = self.turns.pop() {
            self.observer.reach(time);
            if self.turn(location) {
                for (time, waiter) in self.parked[location].drain(..) {
                    self.parked_on[waiter] = None;
                    self.turns.push(Reverse((time, waiter)));
                }
            }
        }
    }

    /// Runs a location until others are due. Returns whether it passed a point.
    fn turn(&mut self, location: usize) -> bool {
        let others_due = self.turns.peek().map_or(u64::MAX, |next| next.0.0);
        let mut offered = false;
        loop {
            offered |= self.run_alone(location);
            let next_join = self.reader.steps(location).front().map(|(time, _)| *time);
            let Some(time) = next_join.or(self.reader.horizon(location)) else {
                self.threads[location].finish(self.observer);
                return true;
            };
            if time > others_due && (next_join.is_none() || !self.threads[location].is_joining()) {
                self.turns.push(Reverse((time, location)));
                return offered;
            } else if next_join.is_none() {
                self.reader.read(location);
            } else if let Err(cause) = self.join(location) {
                self.parked[cause].push((time, location));
                self.parked_on[location] = Some(cause);
                return offered;
            }
        }
    }

    /// Replays the steps that need nobody else. Returns whether it passed a point.
    #[inline]
    fn run_alone(&mut self, location: usize) -> bool {
        let (thread, steps) = (&mut self.threads[location], self.reader.steps(location));
        let mut offered = false;
        while let Some((time, step)) = steps.front() {
            match step {
                Step::Push(region, begins) => {
                    thread.push(
                        *time,
                        &self.functions.traits[*region as usize],
                        *begins,
                        self.observer,
                    );
                }
                Step::Pop(finished) => thread.pop(*time, *finished, self.observer),
                Step::Offer(point) => {
                    point.mark.get_or_init(|| thread.offer(*time, self.observer));
                    offered = true;
                }
                Step::Join(_) | Step::JoinFlow(_) => break,
            }
            steps.pop_front();
        }
        offered
    }

    /// Replays the join that is a location's next step, or names a location that must go first.
    #[inline]
    fn join(&mut self, location: usize) -> Result<(), usize> {
        let Some((time, step)) = self.reader.steps(location).pop_front() else { return Ok(()) };
        let latest = time.saturating_add(self.tolerance);
        let need = match &step {
            Step::Join(point) => self.reader.need_of(point, time, latest),
            Step::JoinFlow(id) => self.reader.need_of_flow(*id, location, latest),
            _ => None,
        };
        let is_matched = need.is_some();
        let need = need.filter(|need| match need.kind() {
            // A small message is sent without its receiver. Only a send that lasted until the
            // receive was posted shows that it needed it.
            Kind::LateReceiver => {
                let posted = need.latest().time;
                self.threads[location].ready() < posted && posted <= time
            }
            _ => need.latest().time <= latest,
        });
        match need.as_ref().and_then(Need::behind) {
            None => {
                need.into_iter().for_each(|n| self.threads[location].join(time, n, self.observer))
            }
            // A cycle comes from a wrong match, and is broken by ignoring this one.
            Some(cause) if self.waits_for(cause, location) => {}
            Some(cause) => {
                self.reader.steps(location).push_front((time, step));
                return Err(cause);
            }
        }
        if matches!(step, Step::JoinFlow(_)) {
            let Counts { flows, unmatched_flows, .. } = &mut self.reader.counts;
            *(if is_matched { flows } else { unmatched_flows }) += 1;
        }
        Ok(())
    }

    fn waits_for(&self, location: usize, other: usize) -> bool {
        std::iter::successors(Some(location), |&at| self.parked_on[at]).any(|at| at == other)
    }
}

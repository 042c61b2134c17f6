//! Replays a trace so that every cause comes before its effect.
//!
//! Locations take turns in time order, each running until it needs something from another. An
//! [`Observer`] sees where the time of each went, and what each had to wait for.

mod joins;
mod observer;
mod point;
mod polling;
mod reader;
mod releases;
mod steps;
mod thread;

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use tau_model::{FIRST_LOCK_FLOW, Problem, ProblemKind, Run, Trace, WaitKind};
use tau_trace::clocks::Alignment;

pub use self::observer::{Call, NoteCell, Observer, Slice, Turn, Wait, note_in};
pub use self::point::{Kind, Need};
pub use self::reader::Counts;
use self::reader::Reader;
use self::steps::{Awaited, Step};
use self::thread::Thread;
use crate::waits::functions::Functions;

/// How many nanoseconds after its effect a cause may seem to lie, beyond the known clock error,
/// and still be believed.
const TOLERANCE: u64 = 50_000;

/// What a replay found out besides what its observer did.
pub struct Outcome {
    /// With the problems that were met.
    pub run: Run,
    /// The first event, and the end of the last slice that was not idle.
    pub start: u64,
    pub end: u64,
    pub counts: Counts,
}

/// Replays the whole trace, whose first event is at `start`.
pub fn replay<O: Observer>(
    trace: Trace,
    start: u64,
    functions: &Functions,
    alignment: &Alignment,
    observer: &mut O,
) -> Outcome {
    let Trace { mut run, streams, .. } = tau_trace::read_ahead(trace);
    let thread = |(index, location): (usize, &tau_model::Location)| {
        let has_timers = !run.processes[location.process].is_preloaded;
        Thread::new(index, location, has_timers, start, functions)
    };
    let clock_error = (0..run.processes.len()).map(|process| alignment.error(0, process)).max();
    let mut replay = Replay {
        functions,
        observer,
        reader: Reader::new(&run, streams, functions),
        threads: run.locations.iter().enumerate().map(thread).collect(),
        tolerance: clock_error.unwrap_or(0).saturating_mul(2).saturating_add(TOLERANCE),
        turns: (0..run.locations.len()).map(|location| Reverse((start, location))).collect(),
        points_passed: vec![0; run.locations.len()],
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
        let by = tau_text::time(counts.worst_early as f64);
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
    threads: Vec<Thread<'a, O::Mark>>,
    tolerance: u64,
    /// How many of its points each location has passed.
    points_passed: Vec<u64>,
    /// The locations that can go on, by the time of their next step.
    turns: BinaryHeap<Reverse<(u64, usize)>>,
    /// With equal times or slightly wrong clocks, an effect's turn can come before its cause's.
    /// The waiter is then put in the list of the cause's location until that passes a point.
    parked: Vec<Vec<(u64, usize)>>,
    /// For each location, the one in whose list it is parked.
    parked_on: Vec<Option<usize>>,
}

impl<O: Observer> Replay<'_, O> {
    fn run(&mut self) {
        while let Some(Reverse((time, location))) = self.turns.pop() {
            self.observer.reach(time);
            self.prepare_turns();
            if self.turn(location) {
                for (time, waiter) in self.parked[location].drain(..) {
                    self.parked_on[waiter] = None;
                    self.turns.push(Reverse((time, waiter)));
                }
            }
        }
    }

    /// Prefetches for the coming turns. The root of the heap is next, and one of its two children
    /// comes after that.
    #[inline]
    fn prepare_turns(&self) {
        let order = [Turn::Next, Turn::AfterNext, Turn::AfterNext];
        for (&Reverse((_, location)), turn) in self.turns.iter().zip(order) {
            self.reader.prepare(location, turn);
            self.threads[location].prepare(turn);
            self.observer.prepare(location, turn);
        }
    }

    /// Runs a location until others are due. Returns whether it passed a point.
    fn turn(&mut self, location: usize) -> bool {
        let others_due = self.turns.peek().map_or(u64::MAX, |next| next.0.0);
        let mut passed_point = false;
        loop {
            passed_point |= self.run_alone(location);
            let next_await = self.reader.steps(location).queue.front().map(|(time, _)| *time);
            let Some(time) = next_await.or(self.reader.read_until(location)) else {
                self.threads[location].finish(self.observer);
                return true;
            };
            if time > others_due && (next_await.is_none() || !self.threads[location].has_needs()) {
                self.turns.push(Reverse((time, location)));
                return passed_point;
            } else if next_await.is_none() {
                self.reader.read(location);
            } else if let Err(cause) = self.replay_await(location) {
                self.parked[cause].push((time, location));
                self.parked_on[location] = Some(cause);
                return passed_point;
            }
        }
    }

    /// Replays the steps that need nobody else. Returns whether it passed a point.
    #[inline]
    fn run_alone(&mut self, location: usize) -> bool {
        let (thread, steps) = (&mut self.threads[location], self.reader.steps(location));
        let mut passed_point = false;
        while let Some(&(time, step)) = steps.queue.front() {
            match step {
                Step::Push(region, begins) => {
                    let info = &self.functions.info[region as usize];
                    thread.push(time, (region, info), begins, self.observer);
                }
                Step::Pop(finished) => thread.pop(time, finished, self.observer),
                Step::Point => {
                    let mark = steps.marks.pop_front().expect("each point has a mark");
                    thread.pass_point(time, &mark, self.observer);
                    self.points_passed[location] += 1;
                    passed_point = true;
                }
                Step::Polling(has_ended) => thread.poll(time, has_ended),
                Step::Await => break,
            }
            steps.queue.pop_front();
        }
        passed_point
    }

    /// Replays the `Await` that is a location's next step, or names a location that must go first.
    #[inline]
    fn replay_await(&mut self, location: usize) -> Result<(), usize> {
        let steps = self.reader.steps(location);
        let Some(&(time, _)) = steps.queue.front() else { return Ok(()) };
        let flow = match steps.awaited.front() {
            Some(&Awaited::Flow(id)) => Some(id),
            Some(&Awaited::Recorded(wait)) => return self.replay_recorded(location, time, &wait),
            _ => None,
        };
        let latest = time.saturating_add(self.tolerance);
        let need = match flow {
            Some(lock @ FIRST_LOCK_FLOW..) => {
                self.reader.releases.need(lock, location, self.threads[location].ready(), time)
            }
            Some(id) => self.reader.need_of_flow(id, location, latest),
            None => self.reader.need_of(location, time, latest),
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
        match need.as_ref().and_then(|need| need.behind(&self.points_passed)) {
            None => need
                .into_iter()
                .for_each(|n| self.threads[location].add_need(time, n, self.observer)),
            // A cycle comes from a wrong match, and is broken by ignoring this one.
            Some(cause) if self.waits_for(cause, location) => {}
            Some(cause) => return Err(cause),
        }
        self.reader.steps(location).pop_awaited();
        if flow.is_some_and(|id| id < FIRST_LOCK_FLOW || is_matched) {
            self.count_flow(is_matched);
        }
        Ok(())
    }

    /// Like [`Self::replay_await`], for a wait that an adapter recorded.
    #[inline(never)]
    fn replay_recorded(
        &mut self,
        location: usize,
        time: u64,
        wait: &tau_model::Wait,
    ) -> Result<(), usize> {
        let latest = time.saturating_add(self.tolerance);
        let flow = wait.released_by;
        let may_need_several = matches!(wait.kind, WaitKind::Barrier | WaitKind::Task);
        let found = flow.and_then(|id| {
            let all = may_need_several.then(|| self.reader.need_of_join(id, location, time));
            all.flatten().or_else(|| self.reader.need_of_flow(id, location, latest))
        });
        let found = match (flow, wait.kind) {
            (None, WaitKind::Device) => {
                self.reader.need_of_room(location, time.saturating_sub(wait.length), time)
            }
            _ => found,
        };
        let is_matched = found.is_some();
        let mut release = found.filter(|need| need.latest().time <= latest);
        match release.as_ref().and_then(|need| need.behind(&self.points_passed)) {
            Some(cause) if self.waits_for(cause, location) => release = None,
            Some(cause) => return Err(cause),
            None => {}
        }
        self.threads[location].end_recorded_wait(time, wait, release, self.observer);
        self.reader.steps(location).pop_awaited();
        if flow.is_some() {
            self.count_flow(is_matched);
        }
        Ok(())
    }

    fn count_flow(&mut self, is_matched: bool) {
        let Counts { flows, unmatched_flows, .. } = &mut self.reader.counts;
        *(if is_matched { flows } else { unmatched_flows }) += 1;
    }

    /// Whether `location` is `other`, or is parked on it through any chain of locations.
    fn waits_for(&self, location: usize, other: usize) -> bool {
        std::iter::successors(Some(location), |&at| self.parked_on[at]).any(|at| at == other)
    }
}

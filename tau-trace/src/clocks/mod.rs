//! Aligns the clocks of a job's processes after the fact, from its messages and collectives.
//!
//! Each clock gets an offset and a drift. The clocks of the hosts are estimated first. Processes on
//! one host can still differ, because each calibrates the cycle counter by itself, so each is then
//! moved as far as its own messages require.

mod evidence;
mod exchanges;
mod hosts;
mod solve;

use std::collections::HashMap;

use rustc_hash::FxHashMap;
use tau_model::{Event, EventStream, Problem, ProblemKind, ProcessState, Run, Trace};

use self::evidence::Evidence;
use self::exchanges::each_exchange;
use self::solve::Line;
use crate::events::wrap_streams;
use crate::matching::Matcher;
use crate::start_time;

/// How far two finished processes on one host may disagree, in nanoseconds.
const ON_ONE_HOST: u64 = 1000;

/// The corrections for a run's clocks, and the errors that may remain.
#[derive(Clone, Debug, Default)]
pub struct Alignment {
    origin: u64,
    clocks: Vec<Clock>,
    direct: FxHashMap<(usize, usize), f64>,
    /// The least error between any two processes.
    floor: u64,
    /// By how much a message can still arrive before it was sent.
    worst_violation: u64,
}

/// One process's clock. Errors are in nanoseconds.
#[derive(Clone, Copy, Debug, Default)]
struct Clock {
    line: Line,
    host: usize,
    /// The host that `host_error` is measured against.
    reference: usize,
    host_error: u64,
    /// How far it had to be moved from its host's clock.
    own_error: u64,
    /// The largest correction to any of its times.
    moved: u64,
}

/// The first process on each process's host. One that names no host is taken to be alone.
fn hosts(run: &Run) -> Vec<usize> {
    let mut first = HashMap::new();
    let named = run.processes.iter().map(|process| &process.host).enumerate();
    named
        .map(|(i, host)| if host.is_empty() { i } else { *first.entry(host).or_insert(i) })
        .collect()
}

/// Whether [`align`] is worth its pass over the trace. It is if the run has several hosts, or a
/// process that ended before it could calibrate its clock over the whole run.
pub fn needed(run: &Run) -> bool {
    let unfinished = run.processes.iter().any(|process| process.state != ProcessState::Finished);
    hosts(run).iter().any(|&host| host != 0) || (unfinished && run.processes.len() > 1)
}

/// Reads a whole trace, and finds the corrections for its clocks.
pub fn align(mut trace: Trace) -> Alignment {
    let origin = start_time(&mut trace);
    let hosts = hosts(&trace.run);
    let mut evidence = Evidence::new(&trace.run, &hosts, origin);
    let mut matcher = Matcher::new(&trace.run);
    let mut end = origin;
    each_exchange(trace, |location, event| {
        end = end.max(event.time);
        matcher.push(location, event, ());
        std::iter::from_fn(|| matcher.pop()).for_each(|found| evidence.add(&found));
    });
    matcher.finish();
    std::iter::from_fn(|| matcher.pop()).for_each(|found| evidence.add(&found));

    let links = evidence.finish();
    let estimate = hosts::estimate(&links, &hosts);
    let mut lines: Vec<Line> = hosts.iter().map(|&host| estimate.lines[host]).collect();
    solve::make_causal(&links, &mut lines);
    let apart = |a: Line, b: Line| {
        let at_ends = [0.0, end.saturating_sub(origin) as f64].map(|t| (a.at(t) - b.at(t)).abs());
        at_ends[0].max(at_ends[1]).ceil() as u64
    };
    let clock = |(&line, &host): (&Line, &usize)| Clock {
        line,
        host,
        reference: estimate.bounds[host].0,
        host_error: estimate.bounds[host].1.ceil() as u64,
        own_error: apart(line, estimate.lines[host]),
        moved: apart(line, Line::default()),
    };
    let clocks = lines.iter().zip(&hosts).map(clock).collect();
    let worst_violation = solve::worst_violation(&links, &lines).ceil() as u64;
    Alignment {
        origin,
        clocks,
        direct: estimate.direct,
        floor: ON_ONE_HOST.max(worst_violation),
        worst_violation,
    }
}

impl Alignment {
    /// No corrections, for clocks known to agree within `error` nanoseconds; by default, as well
    /// as those of one host do.
    pub fn trusted(run: &Run, error: Option<u64>) -> Self {
        let clocks = vec![Clock::default(); run.processes.len()];
        Self { clocks, floor: error.unwrap_or(ON_ONE_HOST), ..Self::default() }
    }

    /// How many nanoseconds the corrected clocks of two processes may still be apart. Where no
    /// messages went both ways that is unknown, and the size of the corrections stands in for it.
    pub fn error(&self, one: usize, other: usize) -> u64 {
        if one == other {
            return 0;
        }
        let (a, b) = (&self.clocks[one], &self.clocks[other]);
        let between_hosts = if a.host == b.host {
            0
        } else if a.reference == b.reference {
            let direct = self.direct.get(&(a.host.min(b.host), a.host.max(b.host)));
            let through_reference = a.host_error.saturating_add(b.host_error);
            direct.map_or(through_reference, |&direct| through_reference.min(direct.ceil() as u64))
        } else {
            a.moved.saturating_add(b.moved)
        };
        [between_hosts, a.own_error, b.own_error].into_iter().fold(self.floor, u64::saturating_add)
    }

    /// The most that any corrected clock may differ from the first process's, in nanoseconds.
    /// `None` if some host has no messages both to and from the others.
    pub fn uncertainty(&self) -> Option<u64> {
        let errors = (0..self.clocks.len()).map(|process| self.error(0, process));
        self.clocks.iter().all(|clock| clock.reference == 0).then(|| errors.max().unwrap_or(0))
    }

    /// The largest correction to any time, in nanoseconds.
    pub fn largest_correction(&self) -> u64 {
        self.clocks.iter().map(|clock| clock.moved).max().unwrap_or(0)
    }

    /// Corrects the times of the trace that was aligned, and notes that among its problems.
    pub fn apply(&self, mut trace: Trace) -> Trace {
        self.notes().for_each(|problem| trace.run.report(problem));
        if self.largest_correction() == 0 {
            return trace;
        }
        let shift = |process: usize| {
            let line = self.clocks.get(process).map(|clock| clock.line).unwrap_or_default();
            let (offset, drift) = (line.offset as i64, (line.drift * 2f64.powi(64)) as i64);
            Shift { origin: self.origin, offset, drift }
        };
        for (index, process) in trace.run.processes.iter_mut().enumerate() {
            let known =
                [&mut process.started, &mut process.last_seen].into_iter().filter(|t| **t > 0);
            known.for_each(|time| *time = shift(index).of(*time));
        }
        wrap_streams(&mut trace, |run, location, stream| Shifted {
            stream,
            shift: shift(run.locations[location].process),
        });
        trace
    }

    fn notes(&self) -> impl Iterator<Item = Problem> {
        let time = |ns: u64| tau_text::time(ns as f64);
        let remaining = match self.uncertainty() {
            Some(error) => format!("they now agree within {}", time(error)),
            None => "some hosts have no messages both ways, so what remains is unknown".to_owned(),
        };
        let moved = self.largest_correction();
        let moved =
            (moved > 0).then(|| format!("clocks were moved by up to {}; {remaining}", time(moved)));
        let worst_violation = (self.worst_violation > 0).then(|| {
            let by = time(self.worst_violation);
            format!("a clock jumped or changed speed: messages can still arrive up to {by} early")
        });
        moved.into_iter().chain(worst_violation).map(|text| Problem::new(ProblemKind::Note, text))
    }
}

#[derive(Clone, Copy)]
struct Shift {
    origin: u64,
    offset: i64,
    /// As a fraction of 2^64.
    drift: i64,
}

impl Shift {
    /// The offset is rounded apart from the drift, so that a large one cannot make time step back.
    #[inline]
    fn of(self, time: u64) -> u64 {
        let drift =
            (i128::from(time.wrapping_sub(self.origin) as i64) * i128::from(self.drift)) >> 64;
        time.saturating_add_signed(self.offset.saturating_add(drift as i64))
    }
}

struct Shifted {
    stream: Box<dyn EventStream>,
    shift: Shift,
}

impl EventStream for Shifted {
    fn read(&mut self, out: &mut Vec<Event>, limit: usize, problems: &mut Vec<Problem>) {
        let start = out.len();
        self.stream.read(out, limit, problems);
        out[start..].iter_mut().for_each(|event| event.time = self.shift.of(event.time));
    }
}

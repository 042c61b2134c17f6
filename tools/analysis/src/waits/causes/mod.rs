//! Finds every wait, and traces it back to the function and rank that caused it.

mod answer;
mod blame;
mod history;
mod ledger;

use tau_model::Result;
use tau_trace::cache;
use tau_trace::clocks::Alignment;

pub use self::answer::{Cause, Culprit, Interval, Place, Waits};
use self::blame::Blame;
use self::history::{Entry, History, OWN};
use self::ledger::Ledger;
use crate::waits::functions::Functions;
use crate::waits::replay::{Join, Near, Observer, Slice, replay};
use crate::waits::{Open, Options, Overview, aligned};

/// Analyses the waits of a trace. `each` is told of every one, each location's in order.
pub fn waits(open: Open<'_>, options: &Options, each: &mut dyn FnMut(&Interval)) -> Result<Waits> {
    let (mut trace, alignment) = aligned(open, options)?;
    let start = tau_trace::start_time(&mut trace);
    let functions = Functions::new(&trace.run, |_| 0);
    let locations = &trace.run.locations;
    let mut tracer = Tracer {
        alignment: &alignment,
        each,
        processes: locations.iter().map(|location| location.process).collect(),
        histories: locations.iter().map(|_| History::new(start)).collect(),
        blame: Blame::new(functions.list.len()),
        ledger: Ledger::new(locations.len()),
        sums: vec![0; functions.list.len()],
        now: start,
    };
    let outcome = replay(trace, start, &functions, &alignment, &mut tracer);
    let overview = Overview::new(&outcome, &alignment);
    Ok(tracer.ledger.into_answer(overview, outcome.run, &functions))
}

struct Tracer<'a> {
    alignment: &'a Alignment,
    each: &'a mut dyn FnMut(&Interval),
    /// The process of each location.
    processes: Vec<usize>,
    histories: Vec<History>,
    blame: Blame,
    ledger: Ledger,
    /// Room for compacting histories.
    sums: Vec<i64>,
    now: u64,
}

impl Tracer<'_> {
    fn wait(&mut self, wait: &Join) {
        let Join { location, partner, ready, until, kind, .. } = *wait;
        let error = self.alignment.error(self.processes[location], self.processes[partner]);
        let is_certain = until - ready >= error;
        self.histories[location].cut(ready);
        if is_certain {
            self.blame.compare(wait, &self.histories[location], &self.histories[partner]);
            for entry in self.blame.differences() {
                self.histories[location].add(entry);
            }
        }
        self.histories[location].cut(until);
        self.histories[location].meet(until);
        self.histories[partner].meet(until);

        // A worker with nothing to do is not held up, though it passes the blame on.
        if let Some(site) = wait.frame.site {
            let causes = is_certain.then(|| self.blame.causes(until - ready));
            self.ledger.enter(wait, site, causes);
            let (location, partner) = (location as u32, partner as u32);
            (self.each)(&Interval { location, start: ready, end: until, kind, partner });
        }
    }
}

impl Observer for Tracer<'_> {
    type Mark = ();

    #[inline]
    fn spend(&mut self, location: usize, slice: &Slice) {
        let entry =
            Entry { function: slice.frame.function, origin: OWN, time: slice.length() as i64 };
        if self.histories[location].add(entry) {
            self.histories[location].compact(self.now, &mut self.sums);
        }
    }

    #[inline]
    fn offer(&mut self, location: usize, time: u64, (): &()) {
        self.histories[location].cut(time);
    }

    #[inline]
    fn join(&mut self, join: &Join, (): &()) {
        if join.until > join.ready {
            self.wait(join);
        }
    }

    #[inline(always)]
    fn prepare(&self, location: usize, near: Near) {
        match near {
            Near::AfterNext => cache::fetch(&self.histories[location]),
            Near::Next => self.histories[location].fetch_recent(),
        }
    }

    fn reach(&mut self, time: u64) {
        self.now = time;
    }
}

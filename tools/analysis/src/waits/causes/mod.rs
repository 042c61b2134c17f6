//! Finds every wait, and traces it back to the function and rank that caused it.

mod answer;
mod blame;
mod history;
mod totals;
mod untimed;

use tau_model::Result;
use tau_trace::cache;
use tau_trace::clocks::Alignment;

pub use self::answer::{Cause, Culprit, Interval, Place, Waits};
use self::blame::Blame;
use self::history::{Entry, History, OWN};
use self::totals::Totals;
pub use self::untimed::Untimed;
use crate::waits::functions::Functions;
use crate::waits::replay::{Kind, Observer, Slice, Turn, Wait, replay};
use crate::waits::{Open, Options, Overview, aligned};

/// Analyses the waits of a trace. `each` is called for every wait, in time order within each location.
pub fn waits(open: Open<'_>, options: &Options, each: &mut dyn FnMut(&Interval)) -> Result<Waits> {
    let (mut trace, alignment) = aligned(open, options)?;
    let start = tau_trace::start_time(&mut trace);
    let functions = Functions::new(&trace.run, open, |_| 0)?;
    let locations = &trace.run.locations;
    let mut finder = CauseFinder {
        alignment: &alignment,
        each,
        processes: locations.iter().map(|location| location.process).collect(),
        histories: locations.iter().map(|_| History::new(start)).collect(),
        blame: Blame::new(functions.list.len()),
        totals: Totals::new(locations.len()),
        sums: vec![0; functions.list.len()],
        now: start,
    };
    let outcome = replay(trace, start, &functions, &alignment, &mut finder);
    let overview = Overview::new(&outcome, &alignment);
    Ok(finder.totals.into_answer(overview, outcome.run, &functions))
}

struct CauseFinder<'a> {
    alignment: &'a Alignment,
    each: &'a mut dyn FnMut(&Interval),
    /// The process of each location.
    processes: Vec<usize>,
    histories: Vec<History>,
    blame: Blame,
    totals: Totals,
    /// Scratch space for compacting histories, with a zero for each function.
    sums: Vec<i64>,
    now: u64,
}

impl CauseFinder<'_> {
    /// Shares out a wait that took time among its causes.
    fn explain(&mut self, wait: &Wait) {
        let Wait { location, partner, ready, until, kind, .. } = *wait;
        let error = self.alignment.error(self.processes[location], self.processes[partner]);
        let is_certain = until - ready >= error;
        self.histories[location].cut(ready);
        if is_certain {
            match kind {
                Kind::Device => self.blame.follow_device(wait, &self.histories[partner]),
                Kind::Lock => self.blame.follow_holder(wait, &self.histories[partner]),
                _ => self.blame.compare(wait, &self.histories[location], &self.histories[partner]),
            }
            for entry in self.blame.differences() {
                self.histories[location].add(entry);
            }
        }
        self.histories[location].cut(until);
        // Passing a lock on does not put two threads in step: what they did before still differs.
        if kind != Kind::Lock {
            self.histories[location].note_sync(until);
            self.histories[partner].note_sync(until);
        }

        // A worker with nothing to do loses no time, though its history passes the blame on.
        if let Some(site) = wait.call.site {
            let causes = is_certain.then(|| self.blame.causes(until - ready));
            self.totals.add(wait, site, causes);
            self.report(wait);
        }
    }

    fn report(&mut self, &Wait { location, partner, ready, until, kind, .. }: &Wait) {
        let (location, partner) = (location as u32, partner as u32);
        (self.each)(&Interval { location, start: ready, end: until, kind, partner });
    }
}

impl Observer for CauseFinder<'_> {
    type Mark = ();

    #[inline]
    fn spend(&mut self, location: usize, slice: &Slice) {
        let entry =
            Entry { function: slice.call.function, origin: OWN, time: slice.length() as i64 };
        if self.histories[location].add(entry) {
            self.histories[location].compact(self.now, &mut self.sums);
        }
    }

    #[inline]
    fn pass_point(&mut self, location: usize, time: u64, (): &()) {
        self.histories[location].cut(time);
    }

    #[inline]
    fn wait(&mut self, wait: &Wait, (): &()) {
        if wait.until > wait.ready {
            self.explain(wait);
        }
    }

    fn unreleased_wait(&mut self, wait: &Wait) {
        if let Some(site) = wait.call.site {
            self.totals.add(wait, site, Some(std::iter::empty()));
            self.report(wait);
        }
    }

    #[inline(always)]
    fn prepare(&self, location: usize, turn: Turn) {
        match turn {
            Turn::AfterNext => cache::fetch(&self.histories[location]),
            Turn::Next => self.histories[location].fetch_recent(),
        }
    }

    fn reach(&mut self, time: u64) {
        self.now = time;
    }
}

//! Sums a trace up into its profile.
//!
//! This is written from the definitions in `tau-model` alone and shares no accounting with the
//! runtime, so comparing the two checks both.

mod calls;
mod lengths;
mod tallies;

use tau_model::call_tree::FOLDED_NAME;
use tau_model::{
    Event, EventKind, EventStream, LocationProfile, PollOutcome, ProcessState, ProfileReader, Run,
    Trace,
};

use crate::Events;
use crate::stack::{Step, root_of};
use calls::Calls;
use tallies::Tallies;

/// The profile of a repaired trace, one location at a time. That of a cut span has the time spent in
/// it, the calls that begin in it, and the spread of the calls that end in it.
pub fn fold(trace: Trace) -> Fold {
    let streams = trace.streams.into_iter().enumerate();
    Fold { run: trace.run, fold_depth: trace.fold_depth, streams }
}

/// See [`fold`].
pub struct Fold {
    run: Run,
    fold_depth: u32,
    streams: std::iter::Enumerate<std::vec::IntoIter<Box<dyn EventStream>>>,
}

impl ProfileReader for Fold {
    fn run(&self) -> &Run {
        &self.run
    }

    fn next_profile(&mut self) -> Option<LocationProfile> {
        let (location, stream) = self.streams.next()?;
        let mut folder = Folder::new(&self.run, self.fold_depth);
        let mut events = Events::new(stream);
        events.by_ref().for_each(|event| folder.add(&event));
        events.finish(&mut self.run);
        Some(folder.finish(&self.run, location))
    }
}

/// Folds the repaired events of one location as they go by.
pub struct Folder {
    calls: Calls,
    tallies: Tallies,
    /// The outcome of the poll that the next pop ends.
    poll: Option<PollOutcome>,
}

impl Folder {
    /// A folder for any location of a repaired trace's run.
    pub fn new(run: &Run, fold_depth: u32) -> Self {
        let root = root_of(run).expect("a repaired trace has a root");
        let folded_paths = run.regions.iter().position(|region| region.name == FOLDED_NAME);
        let calls =
            Calls::new(root, folded_paths.map(|id| id as u32), run.metrics.len(), fold_depth);
        Self { calls, tallies: Tallies::default(), poll: None }
    }

    /// Takes the location's next event.
    #[inline]
    pub fn add(&mut self, event: &Event) {
        match (Step::of(&event.kind), event.kind) {
            (Step::Push(region), _) => self.calls.push(region, event),
            (Step::Pop(region), _) => {
                let ended = self.calls.pop(event, self.poll);
                if let Some((outcome, frame)) = self.poll.take().zip(ended) {
                    self.tallies.add_poll(region, outcome, frame);
                }
            }
            (_, EventKind::Poll(outcome)) => self.poll = Some(outcome),
            (_, EventKind::Metric { metric, value }) => self.calls.read_metric(metric, value),
            (_, kind) => self.tallies.add(&kind),
        }
    }

    /// The profile, for an index into [`Run::locations`].
    pub fn finish(self, run: &Run, location: usize) -> LocationProfile {
        let process = run.process_of(location);
        let mut profile = LocationProfile { location, ..LocationProfile::default() };
        self.calls.write(process.last_seen, process.state != ProcessState::Finished, &mut profile);
        self.tallies.write(&mut profile);
        profile
    }
}

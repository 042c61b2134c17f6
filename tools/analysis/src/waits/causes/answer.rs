//! The answer of `tau waits`.

use crate::keep_top;
use serde::Serialize;
use tau_model::Problem;
use tau_text::Ranges;

use crate::waits::{Function, Kind, Overview};

/// One wait, in the aligned times of the trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    /// Who waited, as an index into the run's locations.
    pub location: u32,
    /// When it was ready to go on.
    pub start: u64,
    /// When it could.
    pub end: u64,
    /// Why it waited.
    pub kind: Kind,
    /// The location that it waited for, which may itself have been held up. It equals `location`
    /// if the trace does not say who ended the wait.
    pub partner: u32,
}

/// The waits of a run. Times are summed over the threads that waited.
#[derive(Clone, Debug, Serialize)]
pub struct Waits {
    /// What the trace holds.
    #[serde(flatten)]
    pub overview: Overview,
    /// All the waiting.
    pub lost: u64,
    /// That as a share of the run's length times its threads.
    pub lost_share: f64,
    /// The part in waits shorter than the clock error, which is blamed on nobody.
    pub below_clock_error: u64,
    /// Where the time was lost, most first.
    pub places: Vec<Place>,
    /// What caused it over all places, most first.
    pub causes: Vec<Cause>,
    /// How many more places and causes there are.
    pub omitted: usize,
    /// Whether samples have already divided the time outside the program's timers.
    #[serde(skip)]
    pub has_samples: bool,
    /// The waits for locks, channels and threads that the run file holds, if it recorded those.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub locks: Option<crate::waits::Locks>,
    /// The run's problems, and those met on the way.
    #[serde(skip)]
    pub problems: Vec<Problem>,
}

impl Waits {
    /// Keeps at most `top` places, and as many causes.
    pub fn keep_top(&mut self, top: Option<usize>) {
        self.omitted += keep_top(&mut self.places, top) + keep_top(&mut self.causes, top);
    }
}

/// The waits of one kind in one place.
#[derive(Clone, Debug, Serialize)]
pub struct Place {
    /// Why they waited.
    pub kind: Kind,
    /// The program's innermost function.
    pub waiting_in: Function,
    /// The library call or idle timer inside it, if there is one.
    pub call: Option<String>,
    /// The name of the lock, channel or queue, if the waits were on one that has a name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub object: Option<String>,
    /// The ranks that waited here.
    pub ranks: Ranges,
    /// How often.
    pub waits: u64,
    /// For how long.
    pub lost: u64,
    /// The part in waits shorter than the clock error.
    pub below_clock_error: u64,
    /// What caused the rest, most first.
    pub causes: Vec<Cause>,
}

/// A function that made others wait.
#[derive(Clone, Debug, Serialize)]
pub struct Cause {
    /// The function.
    #[serde(flatten)]
    pub function: Function,
    /// `MPI` or `OpenMP`, if the function is a call of that runtime. The cause is then the runtime's own time in
    /// the call, as for a transfer or for waking a thread, and not the call's waiting.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub runtime: Option<&'static str>,
    /// The waiting that it caused.
    pub lost: u64,
    /// That as a share of the place's waiting, or of all.
    pub share: f64,
    /// The part that reached the waiter through the waits of others.
    pub indirect: u64,
    /// The ranks of `culprits`.
    pub ranks: Ranges,
    /// The threads on which it caused at least a tenth of what it did on the worst, most first.
    pub culprits: Vec<Culprit>,
    /// The code without a timer that much of its time was in, if the run's profile knows of any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub untimed: Option<super::Untimed>,
}

/// One thread's part in a cause.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Culprit {
    /// Its rank.
    pub node: u32,
    /// Its process within that rank.
    pub context: u32,
    /// Its number within that process.
    pub thread: u32,
    /// The waiting that it caused.
    pub lost: u64,
}

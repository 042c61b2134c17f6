//! The waits that a run file holds, which need no trace.

use serde::Serialize;
use tau_text::Ranges;

use crate::keep_top;
use crate::waits::{Function, Kind};

/// The waits for locks, channels and threads. Times are in nanoseconds, summed over the threads that waited.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Locks {
    /// The run's id.
    pub run: String,
    /// The number of ranks.
    pub rank_count: u64,
    /// The time in the places whose class is contention.
    pub contention: f64,
    /// That as a share of all the threads' time.
    pub contention_share: f64,
    /// The time in MPI's calls other than its start and end, if there are any. Only a trace divides that into
    /// waiting and transfer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub in_mpi: Option<f64>,
    /// Where threads waited, longest first.
    pub places: Vec<WaitingPlace>,
    /// Where tasks were suspended, longest first.
    pub awaits: Vec<WaitingPlace>,
    /// How many more places and awaits there are.
    pub omitted: usize,
    /// Why the calls of some process could not be recorded, if that is so.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub not_seen: Option<String>,
    /// The parallel runtime whose waits the run lacks, if any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unseen: Option<crate::Unseen>,
}

impl Locks {
    /// Keeps at most `top` places of each class, and as many awaits.
    pub fn keep_top(&mut self, top: Option<usize>) {
        let (mut kept, before) = ([0; 4], self.places.len());
        self.places.retain(|place| {
            kept[place.class as usize] += 1;
            top.is_none_or(|top| kept[place.class as usize] <= top)
        });
        self.omitted += before - self.places.len() + keep_top(&mut self.awaits, top);
    }
}

/// What the time of a wait counts as.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Class {
    /// It had work to do, and waited for a lock or for room in a channel.
    Contention,
    /// It waited for others' work: at a join, at a barrier, or for a device.
    Join,
    /// It waited for a job, a message or a signal.
    Idle,
    /// It slept on a futex or in a `select!`, and its stack does not say why.
    Unknown,
}

/// The waits of one function at one line, on one thing.
#[derive(Clone, Debug, Serialize)]
pub struct WaitingPlace {
    /// What their time counts as.
    pub class: Class,
    /// What kind of thing they were on. An await has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<Kind>,
    /// The program's innermost function, with the line of the call or the await where that is known.
    pub waiting_in: Function,
    /// The library's function that waited, or what was awaited, or empty.
    pub call: String,
    /// The name of the lock or the queue, if it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub object: Option<String>,
    /// The ranks that waited here.
    pub ranks: Ranges,
    /// The numbers of the threads that did.
    pub threads: Ranges,
    /// How often.
    pub waits: u64,
    /// For how long.
    pub time: f64,
    /// The longest wait.
    pub longest: f64,
    /// How many threads or tasks were still waiting here at the last record.
    pub still_waiting: u64,
    /// The functions that held the lock or ended the waits, most first. Timeouts have none.
    pub released_by: Vec<Releaser>,
    /// Whether the waits are OpenMP's. Their releasers are then the routines that made a thread late.
    #[serde(skip)]
    pub is_openmp: bool,
}

/// A function that held a lock, or woke a waiter.
#[derive(Clone, Debug, Serialize)]
pub struct Releaser {
    /// The function, with the line at which it let go where that is known.
    #[serde(flatten)]
    pub function: Function,
    /// The ranks that ran it.
    pub ranks: Ranges,
    /// The numbers of the threads that ran it.
    pub threads: Ranges,
    /// The part of the waiting that is its.
    pub time: f64,
    /// That as a share of the place's time.
    pub share: f64,
}

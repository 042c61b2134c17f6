//! The facts at the top of both answers: how much of the trace was matched, and how well clocks agree.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use tau_trace::clocks::Alignment;

use crate::waits::replay::Outcome;

/// What the trace holds.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Overview {
    /// The run's id.
    pub run: String,
    /// The number of ranks in the trace.
    pub rank_count: u64,
    /// The number of threads, without logical tracks and the libraries' own.
    pub thread_count: u64,
    /// The aligned time of the first event.
    pub started: u64,
    /// From then to the end of the last work.
    pub wall: u64,
    /// Messages with both ends.
    pub messages: u64,
    /// Sends that nobody received.
    pub unmatched_sends: u64,
    /// Receives that nobody sent.
    pub unmatched_receives: u64,
    /// Collectives in which every rank took part.
    pub collectives: u64,
    /// Collectives that some or all ranks never ended.
    pub incomplete_collectives: u64,
    /// Hand-offs between threads and dependencies between tasks.
    pub dependencies: u64,
    /// Those whose beginning is not in the trace.
    pub unmatched_dependencies: u64,
    /// How far a clock can be from the first rank's; `None` if the messages do not bound it.
    pub clock_error: Option<u64>,
    /// The parallel runtime whose calls the trace lacks, if the run's profile knows of one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unseen: Option<crate::Unseen>,
    /// The names of the tracks, by their thread numbers, if the run has one process.
    #[serde(skip)]
    pub track_names: BTreeMap<u32, String>,
}

impl Overview {
    pub(crate) fn new(outcome: &Outcome, alignment: &Alignment) -> Self {
        let Outcome { run, start, end, counts } = outcome;
        let nodes: BTreeSet<u32> = run.locations.iter().map(|l| l.id.node).collect();
        let tracks = run.locations.iter().filter(|it| it.is_track && run.processes.len() == 1);
        Self {
            run: run.id.clone(),
            rank_count: nodes.len() as u64,
            thread_count: run.locations.iter().filter(|it| !it.is_track && !it.is_service()).count()
                as u64,
            started: *start,
            wall: end - start,
            messages: counts.matching.messages,
            unmatched_sends: counts.matching.unmatched_sends,
            unmatched_receives: counts.matching.unmatched_receives,
            collectives: counts.matching.collectives,
            incomplete_collectives: counts.matching.incomplete_collectives,
            dependencies: counts.flows,
            unmatched_dependencies: counts.unmatched_flows,
            clock_error: alignment.uncertainty(),
            unseen: None,
            track_names: tracks.map(|track| (track.id.thread, track.name.clone())).collect(),
        }
    }

    /// Whether anything ties one thread to another.
    pub fn has_links(&self) -> bool {
        self.messages + self.collectives + self.dependencies > 0
    }
}

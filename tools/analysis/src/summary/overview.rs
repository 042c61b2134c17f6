//! A run's totals, and a description of what is missing from it.

use std::collections::BTreeMap;

use serde::Serialize;
use tau_model::{Process, ProcessState, Run};

use super::Overhead;
use crate::MetricInfo;
use tau_text::Ranges;

/// A process is named as the first to stop if its last record came before this share of the typical
/// process's time.
const EARLY_SILENCE: f64 = 0.95;

/// The totals of everything in scope.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Overview {
    /// The run's id.
    pub run: String,
    /// The metric that figures are in.
    pub metric: MetricInfo,
    /// All of the run's metrics.
    pub metrics: Vec<MetricInfo>,
    /// The number of ranks in scope.
    pub rank_count: u64,
    /// The number of threads, or of tracks, in scope.
    pub thread_count: u64,
    /// The number of logical tracks in the run.
    pub track_count: u64,
    /// The time of the longest thread, if the run measured wall-clock time. Where a rank has several
    /// processes, it counts from the start of the first.
    pub wall: Option<f64>,
    /// The sum of all exclusive values that are not idle. Shares refer to it.
    pub total: f64,
    /// How much of the total is communication, synchronisation and blocked time.
    pub waiting: f64,
    /// What was spent idle, or outside all timers on threads other than the main one.
    pub idle: f64,
    /// What measuring cost, where the run knows.
    pub overhead: Option<Overhead>,
    /// How many samples were taken of the threads in scope.
    #[serde(rename = "sample_count")]
    pub samples: u64,
    /// How many looks were taken at those threads.
    #[serde(skip)]
    pub looks: u64,
    /// What the run lacks, if anything.
    pub partial: Option<Partial>,
    /// The parallel runtime whose calls it lacks, if any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unseen: Option<crate::Unseen>,
    /// Whether call paths were recorded.
    #[serde(skip)]
    pub has_paths: bool,
    /// Whether an async function was polled.
    #[serde(skip)]
    pub has_polls: bool,
    /// The first process's metadata.
    #[serde(skip)]
    pub metadata: BTreeMap<String, String>,
}

impl Overview {
    /// Whether it has looks, and ran for long enough that it would have samples too if they had been taken.
    pub fn lacks_samples(&self) -> bool {
        const ENOUGH_LOOKS: u64 = 100;
        const ENOUGH_WORK_NS: f64 = 1e8;
        let work = self.total - self.waiting;
        let mostly_slept = work < ENOUGH_WORK_NS.min(self.waiting + self.idle);
        self.samples == 0 && self.looks >= ENOUGH_LOOKS && !mostly_slept
    }

    /// Whether figures are in wall-clock time.
    pub fn measures_wall_time(&self) -> bool {
        self.wall.is_some() && self.metrics.first() == Some(&self.metric)
    }

    /// Its ranks and threads, as `4 ranks, 8 threads`.
    pub fn size(&self) -> String {
        let ranks = tau_text::plural(self.rank_count, "rank");
        let threads = tau_text::plural(self.thread_count, "thread");
        match self.rank_count {
            1 => threads,
            ranks_only if ranks_only == self.thread_count => ranks,
            _ => format!("{ranks}, {threads}"),
        }
    }
}

/// The ranks of a run that did not end normally.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Partial {
    /// Those with a process that ended without a final record.
    pub unfinished: Ranges,
    /// Those with a process that is still running.
    pub running: Ranges,
    /// Those that left no record at all.
    pub missing: Ranges,
    /// When the typical unfinished process was last seen, in nanoseconds since the run began.
    pub last_seen: Option<f64>,
    /// The unfinished process whose last record is well before those of the others.
    pub first_silent: Option<Silent>,
    /// Whether an unfinished process may have lived on after it was last seen.
    #[serde(skip)]
    pub is_lower_bound: bool,
    /// Sentences that name the processes that could not record. JSON has them among the problems.
    #[serde(skip)]
    pub unrecorded: Vec<String>,
}

/// A process's last record.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Silent {
    /// Its rank.
    pub rank: u32,
    /// When it was last seen, in nanoseconds since the run began.
    pub last_seen: f64,
    /// The most memory that it had used, in bytes, where that is known.
    pub peak_memory: Option<f64>,
}

impl Partial {
    /// What a run lacks, if anything.
    pub fn of(run: &Run) -> Option<Self> {
        let in_state = |state| run.processes.iter().filter(move |process| process.state == state);
        let ranks = |state| tau_text::ranges(in_state(state).map(|process| process.node));
        let present = tau_text::ranges(run.processes.iter().map(|process| process.node));
        let beyond = run.processes.iter().map(|process| process.node.saturating_add(1)).max();
        // A lone process may have set its own rank, so it does not imply that lower ranks exist.
        let implied = beyond.filter(|_| present.len() > 1);
        let mut partial = Self {
            unfinished: ranks(ProcessState::Unfinished),
            running: ranks(ProcessState::Running),
            missing: present.missing_below(run.expected_nodes.or(implied).unwrap_or(0)),
            unrecorded: tau_model::runfile::unrecorded(run).map(str::to_owned).collect(),
            is_lower_bound: in_state(ProcessState::Unfinished).any(|it| !it.is_end_known),
            ..Self::default()
        };
        partial.note_last_records(run, in_state(ProcessState::Unfinished).collect());
        (partial != Self::default()).then_some(partial)
    }

    fn note_last_records(&mut self, run: &Run, mut unfinished: Vec<&Process>) {
        unfinished.retain(|process| process.last_seen > 0);
        unfinished.sort_by_key(|process| process.last_seen);
        let began = run.processes.iter().map(|p| p.started).filter(|&started| started > 0).min();
        let (Some(began), Some(first)) = (began, unfinished.first()) else { return };
        let since_start = |process: &Process| process.last_seen.saturating_sub(began) as f64;
        let typical = since_start(unfinished[unfinished.len() / 2]);
        self.last_seen = Some(typical);
        let has_ranks = run.processes.iter().any(|it| it.node != first.node);
        if has_ranks && since_start(first) < EARLY_SILENCE * typical {
            let kilobytes =
                first.metadata("Peak Memory (kB)").and_then(|kb| kb.parse::<f64>().ok());
            let peak_memory = kilobytes.map(|kilobytes| kilobytes * 1024.0);
            self.first_silent =
                Some(Silent { rank: first.node, last_seen: since_start(first), peak_memory });
        }
    }

    /// The line that heads every report on such a run.
    pub fn sentence(&self) -> String {
        let ranks =
            |set: &Ranges| format!("{} ({})", tau_text::plural(set.len(), "rank"), set.brief());
        let alone = self.unfinished.len() + self.running.len() == 1 && self.missing.is_empty();
        let who = |set: &Ranges| match set.contains(0) && alone {
            true => "a process".to_owned(),
            false => ranks(set),
        };
        let mut parts = Vec::new();
        if !self.unfinished.is_empty() {
            let seen = self.last_seen.map(|at| format!(", last seen at {}", clock(at)));
            let seen = seen.unwrap_or_default();
            parts.push(format!("{} ended without a final record{seen}", who(&self.unfinished)));
        }
        if let Some(Silent { rank, last_seen, peak_memory }) = self.first_silent {
            let memory =
                peak_memory.map(|peak| format!(" (peak memory {})", tau_text::bytes(peak)));
            let memory = memory.unwrap_or_default();
            parts.push(format!("rank {rank} fell silent first, at {}{memory}", clock(last_seen)));
        }
        if !self.running.is_empty() {
            parts.push(format!("{} still running", who(&self.running)));
        }
        if !self.missing.is_empty() {
            parts.push(format!("{} left no record", ranks(&self.missing)));
        }
        parts.extend(self.unrecorded.iter().map(|text| tau_text::safe(text).to_string()));
        let bound =
            if self.is_lower_bound { " The times of open timers are lower bounds." } else { "" };
        format!("PARTIAL: {}.{bound}", parts.join("; "))
    }
}

/// A time since the start, as `3:41:00` from a minute up.
fn clock(nanoseconds: f64) -> String {
    match (nanoseconds / 1e9) as u64 {
        ..60 => tau_text::time(nanoseconds),
        seconds => format!("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60),
    }
}

//! One screen of `tau top`: the hottest timers of an interval, and the stacks at its end.

use crate::{Named, Scope, SummaryOptions, memory, summarize};
use serde::Serialize;
use tau_model::{Problem, ProblemKind, ProcessState, Profile};

use crate::live::stacks::Thread;

/// What a job is doing.
#[derive(Clone, Debug, Serialize)]
pub struct Top {
    /// The run's id.
    pub run: String,
    /// The length of the interval, in nanoseconds: that of the process where it is longest.
    pub interval: f64,
    /// The number of processes shown.
    #[serde(rename = "process_count")]
    pub processes: usize,
    /// How many of them are known to be running.
    #[serde(rename = "running_count")]
    pub running: usize,
    /// The timers that ran in the interval, but for idle time.
    #[serde(rename = "functions")]
    pub timers: Vec<Timer>,
    /// The bytes in the heaps at the end of the interval, if they are recorded.
    pub heap: Option<u64>,
    /// The functions whose memory has grown the most in the interval.
    pub growing: Vec<memory::Function>,
    /// The threads that are alive, and the tracks that are in use.
    pub threads: Vec<Thread>,
    /// What went wrong in the interval.
    #[serde(skip)]
    pub problems: Vec<Problem>,
}

/// One function in the interval, over all threads.
#[derive(Clone, Debug, Serialize)]
pub struct Timer {
    /// Its name and place.
    #[serde(flatten)]
    pub function: Named,
    /// The calls that began.
    pub calls: u64,
    /// Its time without callees, in nanoseconds.
    pub exclusive: f64,
    /// Its time with callees.
    pub inclusive: f64,
}

/// What timers are ordered by, largest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// Time without callees.
    Exclusive,
    /// Time with callees.
    Inclusive,
    /// The number of calls.
    Calls,
}

impl Top {
    /// From the profile of an interval.
    pub fn of(profile: Profile) -> Self {
        let run = &profile.run;
        let threads = profile.locations.iter().filter_map(|location| Thread::of(run, location));
        let lengths = run.processes.iter().map(|p| p.last_seen.saturating_sub(p.started));
        let is_news = |problem: &&Problem| problem.kind != ProblemKind::Note;
        let options = memory::Options {
            order: Some(memory::Order::Growth),
            top: Some(3),
            ..Default::default()
        };
        let mut holders = memory::Holders::new(options);
        profile.locations.iter().for_each(|location| holders.add(run, location));
        let memory = holders.finish(run).ok();
        let mut top = Self {
            heap: memory.as_ref().map(|memory| memory.total.end_bytes),
            growing: memory
                .into_iter()
                .flat_map(|it| it.functions)
                .filter(|it| it.figures.growth() > 0)
                .collect(),
            run: run.id.clone(),
            interval: lengths.max().unwrap_or(0) as f64,
            processes: run.processes.len(),
            running: run.processes.iter().filter(|p| p.state == ProcessState::Running).count(),
            timers: Vec::new(),
            threads: threads.collect(),
            problems: run.problems.iter().filter(is_news).cloned().collect(),
        };
        // There is no summary while no thread has recorded anything.
        let options = SummaryOptions { scope: Scope::of_time(), ..SummaryOptions::default() };
        if let Ok(summary) = summarize(&mut profile.into_reader(), &options) {
            top.timers.extend(summary.timed().map(|(index, entry)| Timer {
                function: summary.named(index),
                calls: entry.figures.calls,
                exclusive: entry.figures.exclusive,
                inclusive: entry.figures.inclusive,
            }));
        }
        top.sort(Order::Exclusive);
        top
    }

    /// Orders the timers.
    pub fn sort(&mut self, order: Order) {
        let key = |timer: &Timer| match order {
            Order::Exclusive => timer.exclusive,
            Order::Inclusive => timer.inclusive,
            Order::Calls => timer.calls as f64,
        };
        self.timers.sort_by(|a, b| key(b).total_cmp(&key(a)));
    }
}

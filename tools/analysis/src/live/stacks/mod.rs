//! `tau stacks`: where every thread of a job is, with equal stacks grouped.

mod blocked;
mod deadlocks;
mod suspects;
mod thread;

use std::collections::HashMap;

use serde::Serialize;
use tau_model::{LocationProfile, Process, ProcessState, ProfileReader, RegionId, Run};
use tau_text::{Ranges, ranges};

pub use blocked::Blocked;
pub use deadlocks::Deadlock;
use suspects::Ranks;
pub use suspects::{Suspects, named};
pub use thread::{Frame, NativeFrame, Pending, Thread};

/// The stacks of a job.
#[derive(Clone, Debug, Serialize)]
pub struct Stacks {
    /// The run's id.
    pub run: String,
    /// The ranks with a process that is known to be running.
    pub running: Ranges,
    /// The ranks with a process that has no final record, and is not known to be running.
    pub unfinished: Ranges,
    /// The ranks all of whose processes have exited.
    pub finished: Ranges,
    /// The ranks that have recorded nothing.
    pub missing: Ranges,
    /// The nanoseconds from the last start or stop of any timer to the last sign of life.
    pub quiet_for: f64,
    /// The threads that are at the same place, in groups of falling size.
    pub groups: Vec<Group>,
    /// The ranks to look at first.
    pub suspects: Option<Suspects>,
    /// The threads that wait for each other, or may.
    pub deadlocks: Vec<Deadlock>,
}

/// Threads that have the same open timers and native frames, and are in the same collective if in any.
#[derive(Clone, Debug, Serialize)]
pub struct Group {
    /// The threads, in order.
    pub threads: Vec<Thread>,
}

impl Group {
    /// The ranks of its threads.
    pub fn ranks(&self) -> Ranges {
        ranges(self.threads.iter().map(|thread| thread.node))
    }
}

/// Reads all that is left in `reader`, and keeps the threads of one process if `pid` is given.
/// Threads of processes that have exited are left out.
pub fn stacks(reader: &mut dyn ProfileReader, pid: Option<u32>) -> Stacks {
    let mut sums = StackSums { pid, ..StackSums::default() };
    while let Some(profile) = reader.next_profile() {
        sums.add(reader.run(), &profile);
    }
    sums.finish(reader.run())
}

/// Builds [`Stacks`], one location at a time.
#[derive(Default)]
pub(crate) struct StackSums {
    pid: Option<u32>,
    /// Each with its open timers, the requests that it awaits, and its process's state.
    threads: Vec<(Thread, Vec<RegionId>, Vec<Pending>, ProcessState)>,
    ranks: Ranks,
    last_event: u64,
}

impl StackSums {
    pub fn add(&mut self, run: &Run, profile: &LocationProfile) {
        let process = run.process_of(profile.location);
        let is_meant = self.pid.is_none_or(|pid| pid == process.pid);
        let is_shown = is_meant && process.state != ProcessState::Finished;
        let thread = is_shown.then(|| Thread::of(run, profile)).flatten();
        self.ranks.add(process.node, profile, thread.as_ref().and_then(|t| t.pending.as_ref()));
        let Some(thread) = thread else { return };
        self.last_event = self.last_event.max(profile.last_event);
        let regions: Vec<_> = profile.stack.iter().map(|frame| frame.region).collect();
        let awaited = profile.awaited_requests.iter().filter(|_| thread.pending.is_some());
        let awaited = Vec::from_iter(awaited.map(|&it| Pending::of(it, run, profile)));
        self.threads.push((thread, regions, awaited, process.state));
    }

    pub fn finish(self, run: &Run) -> Stacks {
        let Self { pid, threads, mut ranks, last_event } = self;
        let (mut groups, mut places) = (Vec::<Group>::new(), HashMap::new());
        for (mut thread, regions, awaited, state) in threads {
            if let Some(late) = ranks.late_request(thread.node, &awaited, run) {
                ranks.replace_pending(thread.node, thread.pending.replace(late.clone()), late);
            }
            let collective =
                thread.pending.clone().filter(|p| matches!(p, Pending::Collective { .. }));
            let lock = thread.blocked.as_ref().map(|it| it.object.clone());
            let regions = (regions, thread.native_frames.clone(), lock);
            let key = (regions, collective, thread.thread == 0, thread.is_track, state as u8);
            let place = *places.entry(key).or_insert(groups.len());
            match groups.get_mut(place) {
                Some(group) => group.threads.push(thread),
                None => groups.push(Group { threads: vec![thread] }),
            }
        }
        let is_meant = |process: &Process| pid.is_none_or(|pid| pid == process.pid);
        let deadlocks =
            deadlocks::link(groups.iter_mut().flat_map(|group| &mut group.threads).collect());
        groups
            .sort_by_key(|group| (group.threads[0].thread != 0, usize::MAX - group.threads.len()));

        let in_state = |state| {
            run.processes.iter().filter(move |p: &&Process| is_meant(p) && p.state == state)
        };
        let nodes = |state| in_state(state).map(|process| process.node);
        let running = ranges(nodes(ProcessState::Running));
        let unfinished = ranges(nodes(ProcessState::Unfinished));
        let has_exited = |node: &u32| !running.contains(*node) && !unfinished.contains(*node);
        let alive = in_state(ProcessState::Running).chain(in_state(ProcessState::Unfinished));
        let last_seen = alive.map(|process| process.last_seen).max().unwrap_or(0);
        Stacks {
            run: run.id.clone(),
            finished: ranges(nodes(ProcessState::Finished).filter(has_exited)),
            running,
            unfinished,
            missing: crate::Partial::of(run).unwrap_or_default().missing,
            quiet_for: if groups.is_empty() {
                0.0
            } else {
                last_seen.saturating_sub(last_event) as f64
            },
            suspects: pid.is_none().then(|| ranks.suspects(run, &groups)).flatten(),
            groups,
            deadlocks,
        }
    }
}

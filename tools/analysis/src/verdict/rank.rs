//! What each change would save within one rank, given how its threads share the time.

use std::collections::BTreeSet;

use tau_model::Run;
use tau_text::Ranges;

use super::functions::{Doing, NOBODY};
use super::lanes::{Lanes, arrange, split_off_pool};
use super::team::{Member, Team, Uneven};
use super::thread::{Cause, Thread, Uses};
use super::{AdviceKind, Use};
use crate::{rank_by, share};

/// A rank keeps only so many of its causes, the largest, so that a large job needs little memory.
const KEPT: usize = 48;

/// The threads of the rank that is being read.
#[derive(Default)]
pub struct Reading {
    pub threads: Vec<Thread>,
    /// The indexes of its processes, each with the length of its longest thread.
    pub processes: Vec<(usize, f64)>,
    /// The sets of CPUs that its working threads could run on.
    pub affinities: BTreeSet<String>,
    /// Whether looks or stand-ins have seen when its threads wait.
    pub knows_waits: bool,
}

/// A rank that has been read.
pub struct Rank {
    /// Its work is its time outside MPI. Each time is what removing the cause would save on this rank.
    pub member: Member,
    pub life: f64,
    pub lanes: usize,
    /// Whether its lanes run one program.
    pub is_team: bool,
    /// The mean of its lanes' work, and the largest.
    pub thread_work: [f64; 2],
    /// The sums over its lanes.
    pub uses: Uses,
    pub faults: Vec<Fault>,
}

/// Something wrong with the way in which threads or ranks work together.
pub struct Fault {
    pub kind: AdviceKind,
    pub saving: f64,
    /// The number of the thread or rank that is the slowest, and how many there are.
    pub slowest: (u32, usize),
    /// The work that is to blame, if it is known.
    pub uneven: Option<Uneven>,
    /// The number of CPUs that the threads could run on, or 0.
    pub cpus: usize,
    pub is_of_ranks: bool,
}

impl Fault {
    pub fn new(kind: AdviceKind, saving: f64, team: &Team, uneven: Option<Uneven>) -> Self {
        let slowest = uneven.as_ref().map_or(0, |it| team.members[it.slowest].number);
        Self {
            kind,
            saving,
            slowest: (slowest, team.members.len()),
            uneven,
            cpus: 0,
            is_of_ranks: false,
        }
    }

    /// The largest cause of the uneven work.
    pub fn cause(&self) -> Option<Cause> {
        Some(self.uneven.as_ref()?.causes.first()?.0)
    }
}

impl Reading {
    /// There must be a thread. `wall` is given if the threads' lengths are not wall-clock times.
    /// `period` is the time that one sample stands for.
    pub fn finish(self, run: &Run, wall: Option<f64>, period: f64) -> Rank {
        let life = wall.unwrap_or_else(|| self.span(run));
        let programs = self.processes.iter().map(|it| run.processes[it.0].metadata("Executable"));
        let is_one_program = BTreeSet::from_iter(programs).len() <= 1;
        let (node, cpus) = (self.threads[0].id.node, self.cpus());
        let Lanes { all: lanes, sleep_is_work } = arrange(self.threads, life, self.knows_waits);
        let is_work = |it: Doing| it.is_work() || (sleep_is_work && it == Doing::Blocked);
        let member = |lane: &Thread| Member {
            number: lane.id.thread,
            work: lane.sum(is_work).min(life),
            times: Vec::from_iter(lane.times.iter().map(|(&cause, &time)| (cause, time))),
        };
        let mut members = Vec::from_iter(lanes.iter().map(member));
        if let [only] = &mut members[..] {
            rank_by(&mut only.times, |it| it.1);
            only.times.truncate(KEPT);
        }
        let in_mpi = lanes.iter().map(|lane| lane.sum(Doing::is_mpi)).fold(0.0, f64::max);
        let outside_mpi = members.iter().map(|it| it.work).fold(life - in_mpi, f64::max);
        let mut team = Team::new(outside_mpi, members);

        // However evenly the work is shared, it needs its time on the CPUs.
        let cpu: f64 = lanes.iter().map(|lane| lane.cpu.min(lane.sum(Doing::is_work))).sum();
        let headroom = if cpus > 0 { (outside_mpi - cpu / cpus as f64).max(0.0) } else { life };
        // Different programs, as in a pipeline or a build, cannot share their work.
        let is_team = is_one_program || lanes.iter().all(|it| it.id.context == lanes[0].id.context);
        let as_team =
            |lanes: Vec<&Thread>| Team::new(outside_mpi, lanes.into_iter().map(member).collect());
        let apart = split_off_pool(&lanes, life).map(|parts| parts.map(as_team));
        let mut faults = if wall.is_none() {
            faults(&team, apart.as_ref(), is_work, period)
        } else {
            Vec::new()
        };
        faults.retain(|fault| is_team || fault.kind == AdviceKind::ContendedLock);
        faults.retain(|fault| !holds_nobody_up(fault, &lanes, life));
        let needs_cpus =
            |kind| !matches!(kind, AdviceKind::FullChannel | AdviceKind::Synchronisation);
        for fault in faults.iter_mut().filter(|it| needs_cpus(it.kind)) {
            let is_uneven = fault.kind == AdviceKind::ThreadImbalance && !sleep_is_work;
            let own_part = if is_uneven { own_part_of_imbalance(&lanes) } else { 1.0 };
            fault.saving = (own_part * fault.saving).min(headroom);
        }
        faults.extend(shared_cpus(&team, cpu, cpus).filter(|_| wall.is_none()));
        faults.retain(|fault| fault.saving > life / 200.0);

        team.join_constructs();
        let saving = |(cause, times): (Cause, &[(usize, f64)])| {
            let longest = times.iter().map(|it| it.1).fold(0.0, f64::max);
            (
                cause,
                match cause.0 {
                    doing if is_work(doing) => team.saving(times, 0.0),
                    doing if doing.is_mpi() => longest,
                    // They wait for each other through their pipes.
                    _ if !is_team => 0.0,
                    _ => longest.min(team.common_slack()),
                },
            )
        };
        let is_kept = |cause: Cause| {
            !matches!(cause.0, Doing::Idle | Doing::Lock | Doing::Send | Doing::Barrier)
        };
        let mut times = Vec::from_iter(team.causes().filter(|it| is_kept(it.0)).map(saving));
        rank_by(&mut times, |it| it.1);
        times.truncate(KEPT);
        times.shrink_to_fit();
        Rank {
            member: Member { number: node, work: outside_mpi, times },
            life,
            lanes: lanes.len(),
            is_team,
            thread_work: team.work(),
            uses: uses(&lanes, life),
            faults,
        }
    }

    /// The time from the start of its first process to the end of its last.
    fn span(&self, run: &Run) -> f64 {
        let started = |process: usize| run.processes[process].started;
        let first = self.processes.iter().map(|it| started(it.0)).filter(|&it| it > 0).min();
        let end = |&(process, length): &(usize, f64)| {
            started(process).saturating_sub(first.unwrap_or(u64::MAX)) as f64 + length
        };
        self.processes.iter().map(end).fold(0.0, f64::max)
    }

    /// The number of CPUs that any of its threads could run on, or 0 if that is not known.
    fn cpus(&self) -> usize {
        let all = Vec::from_iter(self.affinities.iter().map(String::as_str)).join(",");
        all.parse::<Ranges>().map_or(0, |cpus| cpus.len() as usize)
    }
}

/// The sums over lanes. What a lane lacks of the rank's time is idle.
fn uses(lanes: &[Thread], life: f64) -> Uses {
    let mut sums = Uses::default();
    for lane in lanes {
        let busy = lane.uses.iter().sum::<f64>() - lane.uses[Use::Idle as usize];
        let factor = if busy > life { life / busy } else { 1.0 };
        for used_for in Use::ALL {
            sums[used_for as usize] += match used_for {
                Use::Idle => (life - busy).max(0.0),
                _ => factor * lane.uses[used_for as usize],
            };
        }
    }
    sums
}

/// If the team has `parts`, only the members of one could share their work.
fn faults(
    team: &Team,
    parts: Option<&[Team; 2]>,
    is_work: impl Fn(Doing) -> bool,
    period: f64,
) -> Vec<Fault> {
    let waits = |doing: Doing| {
        let times = team.sums(|cause| cause.0 == doing);
        let all: f64 = times.iter().map(|it| it.1).sum();
        [all / team.members.len() as f64, times.iter().map(|it| it.1).fold(0.0, f64::max)]
    };
    // Threads that reach a lock together leave it one by one, and the last waits twice the mean.
    let [mean, longest] = waits(Doing::Lock);
    let in_locks = longest.max(2.0 * mean).min(team.common_slack());
    let mut faults = vec![Fault::new(AdviceKind::ContendedLock, in_locks, team, None)];
    let [_, for_room] = waits(Doing::Send);
    let fault = |team: &Team, uneven: Uneven| {
        let (kind, saving) = match uneven.others_wait.map(|it| it.0) {
            Some(Doing::Send) if for_room > uneven.if_shared / 2.0 => {
                (AdviceKind::FullChannel, uneven.if_removed.min(for_room))
            }
            _ if uneven.holders == 1 => (AdviceKind::SerialPhase, uneven.if_shared),
            _ => (AdviceKind::ThreadImbalance, uneven.if_shared),
        };
        Fault::new(kind, saving, team, Some(uneven))
    };
    let of = |team| {
        Vec::from_iter(Team::uneven(team, &is_work, period).into_iter().map(|it| fault(team, it)))
    };
    faults.extend(of(team));
    if let Some(parts) = parts {
        faults.retain(|it| it.kind != AdviceKind::ThreadImbalance);
        faults
            .extend(parts.iter().flat_map(of).filter(|it| it.kind == AdviceKind::ThreadImbalance));
    }
    // Slack that all threads have, and that no fault explains, comes from taking turns to be late.
    let [mean, most] = team.work();
    let explained = faults.iter().map(|it| it.saving).sum::<f64>() - (most - mean);
    let at_barriers = waits(Doing::Barrier)[0].min(team.common_slack() - explained.max(0.0));
    let at_barriers = at_barriers.min(team.of_busiest(Doing::Barrier));
    if team.members.len() > 1 {
        faults.push(Fault::new(AdviceKind::Synchronisation, at_barriers, team, None));
    }
    faults.retain(|fault| fault.cause().is_none_or(|cause| cause.1 != NOBODY));
    faults
}

/// Whether the lane that has the most of some work is itself waiting: an executor's worker for events, or a
/// producer for room in its channel.
fn holds_nobody_up(fault: &Fault, lanes: &[Thread], life: f64) -> bool {
    let slowest = lanes.iter().find(|lane| lane.id.thread == fault.slowest.0);
    slowest.is_some_and(|lane| match fault.kind {
        AdviceKind::ThreadImbalance => {
            lane.polls && lane.sum(|it| it != Doing::Idle) < life * 2.0 / 3.0
        }
        AdviceKind::SerialPhase => lane.sum(|it| it == Doing::Send) > 0.75 * life,
        _ => false,
    })
}

/// Lanes that wait for a CPU take longer by chance. This is the part of their differences that their CPU times have too.
fn own_part_of_imbalance(lanes: &[Thread]) -> f64 {
    /// Above this share of their work on a CPU, they have hardly waited.
    const ON_CPU: f64 = 0.9;
    let sum_and_excess = |time: fn(&Thread) -> f64| {
        let (sum, most) =
            (lanes.iter().map(time).sum(), lanes.iter().map(time).fold(0.0, f64::max));
        (sum, share(most * lanes.len() as f64 - sum, sum))
    };
    let (work, of_work) = sum_and_excess(|lane| lane.sum(Doing::is_work));
    let (cpu, of_cpu) = sum_and_excess(|lane| lane.cpu.min(lane.sum(Doing::is_work)));
    if cpu > 0.0 && cpu < ON_CPU * work && of_cpu < of_work { of_cpu / of_work } else { 1.0 }
}

/// Threads that are bound to fewer CPUs than they could use. The saving is that of a CPU for each.
fn shared_cpus(team: &Team, cpu: f64, cpus: usize) -> Option<Fault> {
    let lanes = team.members.len();
    let is_saturated = share(cpu, cpus as f64 * team.wall) > 0.75;
    let [mean, _] = team.work();
    let saving = mean * (1.0 - cpus as f64 / lanes as f64);
    // Threads that take turns by themselves do not wait for a CPU.
    let wants_more = mean * lanes as f64 > 1.3 * cpus as f64 * team.wall;
    (cpus > 0 && is_saturated && wants_more)
        .then(|| Fault { cpus, ..Fault::new(AdviceKind::SharedCpus, saving, team, None) })
}

//! What each change would save in the whole job, given how its ranks wait for each other.

use std::collections::BTreeMap;

use super::functions::{Doing, NOBODY};
use super::rank::{Fault, Rank};
use super::team::Team;
use super::thread::{Cause, Uses};
use super::{AdviceKind, Efficiency, Part, Use};
use crate::{rank_by, share};

/// The indexes of some ranks, each with what it would save.
type Savings = Vec<(usize, f64)>;

/// The ranks that have been read.
#[derive(Default)]
pub struct Ranks {
    members: Vec<super::team::Member>,
    /// Each rank's time outside MPI's start and end, and its lanes.
    lives: Vec<(f64, usize)>,
    /// Sums over ranks: of the lanes' mean work, and of their largest.
    thread_work: [f64; 2],
    uses: Uses,
    lane_time: f64,
    has_several_programs: bool,
    /// For each fault of threads, its worst case, and what fixing it saves on each rank.
    faults: BTreeMap<(u8, Option<Cause>), (Fault, Savings)>,
}

/// A whole job.
pub struct Job {
    /// Its wall time leaves out MPI's start and end.
    pub team: Team,
    pub lanes: usize,
    /// Whether some rank runs different programs side by side.
    pub has_several_programs: bool,
    pub faults: Vec<Fault>,
    /// What removing each cause would save, the most first.
    pub savings: Vec<(Cause, f64)>,
    pub time: Vec<Part>,
    thread_work: [f64; 2],
}

impl Ranks {
    pub fn add(&mut self, rank: Rank) {
        let start_up = rank.member.times.iter().filter(|it| it.0.0 == Doing::StartUp);
        self.lives.push((rank.life - start_up.map(|it| it.1).sum::<f64>(), rank.lanes));
        self.lane_time += rank.life * rank.lanes as f64;
        (0..2).for_each(|it| self.thread_work[it] += rank.thread_work[it]);
        self.uses.iter_mut().zip(rank.uses).for_each(|(sum, time)| *sum += time);
        self.has_several_programs |= !rank.is_team;
        let index = self.members.len();
        self.members.push(rank.member);
        for fault in rank.faults {
            let (key, saving) = ((fault.kind as u8, fault.cause()), fault.saving);
            match self.faults.get_mut(&key) {
                Some((worst, savings)) => {
                    savings.push((index, saving));
                    if saving > worst.saving {
                        *worst = fault;
                    }
                }
                None => _ = self.faults.insert(key, (fault, vec![(index, saving)])),
            }
        }
    }

    /// `period` is the time that one sample stands for.
    pub fn finish(mut self, wall: f64, period: f64) -> Job {
        let lanes = self.lives.iter().map(|it| it.1).sum::<usize>();
        let team = Team::new(self.lives.iter().map(|it| it.0).fold(0.0, f64::max), self.members);
        let in_job = |(fault, savings): (Fault, Vec<_>)| Fault {
            saving: team.saving(&savings, 0.0),
            ..fault
        };
        let mut faults = Vec::from_iter(self.faults.into_values().map(in_job));
        faults.extend(between_ranks(&team, period));
        let saving = |(cause, times): (Cause, _)| (cause, team.saving(times, 0.0));
        let mut savings = Vec::from_iter(team.causes().filter(|it| !it.0.0.is_mpi()).map(saving));
        rank_by(&mut savings, |it| it.1);

        self.uses[Use::Idle as usize] += (wall * lanes as f64 - self.lane_time).max(0.0);
        let all: f64 = self.uses.iter().sum();
        let part = |used_for: Use| {
            let share = share(self.uses[used_for as usize], all);
            Part { used_for, time: share * wall, share }
        };
        let mut time = Vec::from_iter(Use::ALL.map(part).into_iter().filter(|it| it.share > 0.0));
        rank_by(&mut time, |part| part.share);
        let has_several_programs = self.has_several_programs;
        Job {
            team,
            lanes,
            has_several_programs,
            faults,
            savings,
            time,
            thread_work: self.thread_work,
        }
    }
}

fn between_ranks(team: &Team, period: f64) -> Vec<Fault> {
    let mut faults = Vec::new();
    for uneven in team.uneven(|it| it.is_work() || it.is_outside() || it == Doing::Device, period) {
        let is_few = 2 * uneven.holders <= team.members.len();
        let (kind, saving) = match (uneven.causes[0].0.0, uneven.others_wait.map(|it| it.0)) {
            (Doing::Io, _) if uneven.holders == 1 => (AdviceKind::OneRankIo, uneven.if_shared),
            (_, Some(Doing::Message)) if is_few => (AdviceKind::LateSender, uneven.if_removed),
            _ if uneven.holders == 1 => (AdviceKind::SerialPhase, uneven.if_shared),
            _ => (AdviceKind::RankImbalance, uneven.if_shared),
        };
        faults.push(Fault { is_of_ranks: true, ..Fault::new(kind, saving, team, Some(uneven)) });
    }
    // Even the busiest rank spends this in MPI. Faults that make ranks take turns explain a part.
    let [mean, most] = team.work();
    let explained = faults.iter().map(|it| it.saving).sum::<f64>() - (most - mean);
    let saving = team.common_slack() - explained.max(0.0);
    let calls = team.sums(|cause| matches!(cause.0, Doing::Message | Doing::Collective));
    let saving = saving.min(calls.iter().map(|it| it.1).fold(f64::MAX, f64::min));
    if team.members.len() > 1 && calls.len() == team.members.len() {
        faults.push(Fault {
            is_of_ranks: true,
            ..Fault::new(AdviceKind::Communication, saving, team, None)
        });
    }
    faults.retain(|fault| fault.cause().is_none_or(|cause| cause.1 != NOBODY));
    faults
}

impl Job {
    /// The time in which even the busiest thread of the mean rank does not work.
    pub fn thread_slack(&self) -> f64 {
        self.team.work()[0] - self.thread_work[1] / self.team.members.len().max(1) as f64
    }

    /// The tree of the POP model. Each value is the product of those directly below it. `ideal` is the
    /// run's length with a perfect network, which only a trace tells.
    pub fn efficiencies(&self, ideal: Option<f64>) -> Vec<Efficiency> {
        let ratio = |part: f64, whole: f64| if whole > 0.0 { (part / whole).min(1.0) } else { 1.0 };
        let (ranks, wall, [mean, most]) =
            (self.team.members.len(), self.team.wall, self.team.work());
        let [useful, busiest] = self.thread_work.map(|sum| sum / ranks.max(1) as f64);
        let mut of_ranks =
            vec![("load balance", 0, ratio(mean, most)), ("communication", 0, ratio(most, wall))];
        if let Some(ideal) = ideal.map(|ideal| ideal.min(wall).max(most)) {
            of_ranks.extend([
                ("serialisation", 1, ratio(most, ideal)),
                ("transfer", 1, ratio(ideal, wall)),
            ]);
        }
        let of_threads = [
            ("load balance", 0, ratio(useful, busiest)),
            ("serialisation", 0, ratio(busiest, mean)),
        ];
        let mut tree = Vec::new();
        let mut add = |above: usize, rows: &[(&'static str, usize, f64)]| {
            tree.extend(rows.iter().map(|&(name, depth, value)| Efficiency {
                name,
                depth: above + depth,
                value,
            }));
        };
        const ALL: &str = "parallel efficiency";
        match (ranks > 1, self.lanes > ranks) {
            (false, false) => {}
            (true, false) => {
                add(0, &[(ALL, 0, ratio(mean, wall))]);
                add(1, &of_ranks);
            }
            (false, true) => {
                add(0, &[(ALL, 0, ratio(useful, mean))]);
                add(1, &of_threads);
            }
            (true, true) => {
                add(0, &[(ALL, 0, ratio(useful, wall)), ("ranks", 1, ratio(mean, wall))]);
                add(2, &of_ranks);
                add(1, &[("threads", 0, ratio(useful, mean))]);
                add(2, &of_threads);
            }
        }
        tree
    }
}

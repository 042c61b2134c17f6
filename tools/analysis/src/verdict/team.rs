//! Predicts what a change saves in a team of threads or ranks that run side by side.
//!
//! A member's *slack* is the time in which it does not work. A change can save no more than it takes from
//! any one member's work plus that member's slack.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::functions::{Doing, Id};
use super::thread::Cause;
use crate::rank_by;

/// A lane of threads, or a rank.
#[derive(Default)]
pub struct Member {
    /// The number of its thread, or its rank.
    pub number: u32,
    pub work: f64,
    /// The parts of its work, and its waits.
    pub times: Vec<(Cause, f64)>,
}

/// Members that all run within the same time.
pub struct Team {
    pub wall: f64,
    pub members: Vec<Member>,
    /// The members that have each cause, with their times.
    by_cause: BTreeMap<Cause, Vec<(usize, f64)>>,
    /// The indexes of the members, the busiest first.
    order: Vec<usize>,
}

/// Work that some members do more of than the others.
pub struct Uneven {
    /// The member that does the most.
    pub slowest: usize,
    /// How many members do any of it.
    pub holders: usize,
    /// Its causes, each with the slowest member's excess over the mean, the largest first.
    pub causes: Vec<(Cause, f64)>,
    /// The functions of those causes, each with its time on the slowest member.
    pub parts: Vec<(Id, f64)>,
    /// Its time on the slowest member, and its mean.
    pub times: [f64; 2],
    /// What sharing it evenly saves.
    pub if_shared: f64,
    /// What is saved if nobody waits for it.
    pub if_removed: f64,
    /// What the members that have less of it wait in most, and in which function.
    pub others_wait: Option<Cause>,
}

fn sum_by_member<'a>(times: impl Iterator<Item = &'a (usize, f64)>) -> Vec<(usize, f64)> {
    let mut sums = BTreeMap::<usize, f64>::new();
    times.for_each(|&(member, time)| *sums.entry(member).or_default() += time);
    sums.into_iter().collect()
}

impl Team {
    pub fn new(wall: f64, members: Vec<Member>) -> Self {
        let mut by_cause = BTreeMap::<_, Vec<_>>::new();
        for (index, member) in members.iter().enumerate() {
            member
                .times
                .iter()
                .for_each(|&(cause, time)| by_cause.entry(cause).or_default().push((index, time)));
        }
        let mut order = Vec::from_iter(0..members.len());
        rank_by(&mut order, |&index| members[index].work);
        Self { wall, members, by_cause, order }
    }

    /// Adds each function's time in constructs to the rest of its computing.
    pub fn join_constructs(&mut self) {
        let inside = (Doing::Construct, 0)..=(Doing::Construct, Id::MAX);
        for (_, id) in Vec::from_iter(self.by_cause.range(inside).map(|it| *it.0)) {
            let parts =
                [Doing::Compute, Doing::Construct].map(|it| self.by_cause.remove(&(it, id)));
            let sums = sum_by_member(parts.iter().flatten().flatten());
            self.by_cause.insert((Doing::Compute, id), sums);
        }
    }

    fn slack(&self, member: usize) -> f64 {
        (self.wall - self.members[member].work).max(0.0)
    }

    /// The slack of the busiest member.
    pub fn common_slack(&self) -> f64 {
        self.order.first().map_or(0.0, |&busiest| self.slack(busiest))
    }

    /// The busiest member's time of one kind.
    pub fn of_busiest(&self, doing: Doing) -> f64 {
        let times = self.order.first().into_iter().flat_map(|&it| &self.members[it].times);
        times.filter(|it| it.0.0 == doing).map(|it| it.1).sum()
    }

    /// The mean and the largest work.
    pub fn work(&self) -> [f64; 2] {
        let all: f64 = self.members.iter().map(|member| member.work).sum();
        [
            all / self.members.len().max(1) as f64,
            self.order.first().map_or(0.0, |&it| self.members[it].work),
        ]
    }

    pub fn causes(&self) -> impl Iterator<Item = (Cause, &[(usize, f64)])> {
        self.by_cause.iter().map(|(&cause, times)| (cause, &times[..]))
    }

    /// What is saved if these members lose so much work, and then each member gains `gain`.
    /// `times` are in the order of the members.
    pub fn saving(&self, times: &[(usize, f64)], gain: f64) -> f64 {
        let has_none = |member: &&usize| times.binary_search_by_key(*member, |it| it.0).is_err();
        let without = self.order.iter().find(has_none).map(|&member| self.slack(member));
        let with = times.iter().map(|&(member, time)| time + self.slack(member));
        let most = times.iter().map(|it| it.1).fold(0.0, f64::max);
        (with.chain(without).fold(most, f64::min) - gain).clamp(0.0, self.wall.max(0.0))
    }

    /// Each member's sum over some causes.
    pub fn sums(&self, counts: impl Fn(Cause) -> bool) -> Vec<(usize, f64)> {
        sum_by_member(self.causes().filter(|it| counts(it.0)).flat_map(|it| it.1))
    }

    /// The work that is shared unevenly. `period` is the time that one sample stands for.
    pub fn uneven(&self, is_work: impl Fn(Doing) -> bool, period: f64) -> Vec<Uneven> {
        let count = self.members.len() as f64;
        let (Some(&busiest), true) = (self.order.first(), count > 1.0) else { return Vec::new() };
        // Causes go together if the same member has most of them, and only it has any or others do too.
        let mut groups = BTreeMap::<(usize, bool), Vec<(Cause, f64)>>::new();
        let mut slight = Vec::new();
        for (cause, times) in self
            .causes()
            .filter(|it| is_work(it.0.0) && !matches!(it.0.0, Doing::SetUp | Doing::Other))
        {
            let (slowest, most) =
                times.iter().copied().fold((0, 0.0), |a, b| if b.1 > a.1 { b } else { a });
            let mean = times.iter().map(|it| it.1).sum::<f64>() / count;
            let is_alone = times.iter().filter(|it| it.1 > most / 10.0).count() == 1;
            // The largest of many samples is a few standard deviations above their mean by chance.
            let by_chance = (1.0 + count.ln()).sqrt() * 1.5 * (period * mean).sqrt();
            if most - mean > by_chance {
                groups.entry((slowest, is_alone)).or_default().push((cause, most - mean));
            } else if slowest == busiest && most > mean {
                slight.push((cause, most - mean));
            }
        }
        // If clear differences explain little of the busiest member's excess, it has a bit more of everything.
        let [mean, most] = self.work();
        let clear = groups.iter().filter(|it| it.0.0 == busiest).flat_map(|it| it.1).map(|it| it.1);
        if clear.sum::<f64>() < (most - mean) / 2.0 && !slight.is_empty() {
            let alone = groups.remove(&(busiest, true)).into_iter().flatten();
            groups.entry((busiest, false)).or_default().extend(slight.into_iter().chain(alone));
        }
        let mut groups = Vec::from_iter(groups);
        rank_by(&mut groups, |group| group.1.iter().map(|it| it.1).sum());
        groups.truncate(8);
        let mut all =
            Vec::from_iter(groups.into_iter().map(|(key, causes)| self.describe(key.0, causes)));
        // The members' totals are exact. What the samples do not explain of those goes with the largest part,
        // as far as that is long enough.
        let explained: f64 =
            all.iter().filter(|it| it.slowest == busiest).map(|it| it.if_shared).sum();
        if let Some(largest) = all.iter_mut().find(|it| it.slowest == busiest) {
            let with_rest = largest.if_shared + (most - mean - explained).max(0.0);
            largest.if_shared = with_rest.min(largest.times[0]);
        }
        all
    }

    fn describe(&self, slowest: usize, mut causes: Vec<(Cause, f64)>) -> Uneven {
        rank_by(&mut causes, |it| it.1);
        let included: rustc_hash::FxHashSet<_> = causes.iter().map(|it| it.0).collect();
        let times = self.sums(|cause| included.contains(&cause));
        let most = times.iter().map(|it| it.1).fold(0.0, f64::max);
        let mean = times.iter().map(|it| it.1).sum::<f64>() / self.members.len() as f64;
        let has_much = |member: usize| {
            times
                .binary_search_by_key(&member, |it| it.0)
                .is_ok_and(|at| times[at].1 > f64::midpoint(mean, most))
        };
        let mut waits = FxHashMap::<Doing, (f64, Id, f64)>::default();
        for ((doing, function), times) in
            self.causes().filter(|it| !it.0.0.is_work() && it.0.0 != Doing::StartUp)
        {
            let time: f64 = times.iter().filter(|it| !has_much(it.0)).map(|it| it.1).sum();
            let sums = waits.entry(doing).or_default();
            *sums = if time > sums.2 {
                (sums.0 + time, function, time)
            } else {
                (sums.0 + time, sums.1, sums.2)
            };
        }
        let longest =
            waits.into_iter().filter(|it| it.1.0 > 0.0).max_by(|a, b| a.1.0.total_cmp(&b.1.0));
        let own = self.members[slowest].times.iter().filter(|it| included.contains(&it.0));
        Uneven {
            slowest,
            parts: own.map(|&((_, id), time)| (id, time)).collect(),
            holders: times.iter().filter(|it| it.1 > most / 10.0).count(),
            times: [most, mean],
            if_shared: self.saving(&times, mean),
            if_removed: self.saving(&times, 0.0),
            others_wait: longest.map(|(doing, sums)| (doing, sums.1)),
            causes,
        }
    }
}

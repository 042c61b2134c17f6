//! Arranges one rank's threads in lanes. A lane holds threads that ran one after the other.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::Use;
use super::functions::Doing;
use super::thread::Thread;
use crate::occasional::EarlierWorkers;
use crate::{rank_by, share};

/// A thread that works for less than this share of its own time, and of the rank's, is no worker.
const LEAST_WORK: f64 = 0.02;

/// A thread with less than this share of the busiest one's work may only be its helper.
const LIGHT: f64 = 0.1;

/// The lanes of the threads that worked.
pub struct Lanes {
    pub all: Vec<Thread>,
    /// Whether sleeping counts as work, as it does when hardly anything runs meanwhile.
    pub sleep_is_work: bool,
}

/// `threads` begin with the main one. `knows_waits` says whether its waits for the others were recorded.
pub fn arrange(mut threads: Vec<Thread>, wall: f64, knows_waits: bool) -> Lanes {
    let running: f64 = threads.iter().map(|it| it.sum(Doing::is_work)).sum();
    let is_one_process = threads.iter().all(|it| it.id.context == threads[0].id.context);
    let mut main = threads.remove(0);
    // A library's service thread sleeps all the time, so only sleep inside a function can be work.
    let sleeps = |it: &Thread| {
        let named = it.times.iter().filter(|(cause, _)| cause.0 == Doing::Blocked && cause.1 != 0);
        named.map(|(_, time)| time).sum::<f64>()
    };
    let sleep_is_work = running < wall / 2.0 && is_one_process;
    let work = |it: &Thread| it.sum(Doing::is_work) + if sleep_is_work { sleeps(it) } else { 0.0 };
    let in_common = |a: &Thread, b: &Thread| in_common(a, b, sleep_is_work);
    let mut earlier = EarlierWorkers::default();
    threads.retain(|it| {
        it.sum(|it| it == Doing::Construct) == 0.0 || !earlier.is_occasional(it.life, work(it))
    });
    threads.retain(|it| work(it) > LEAST_WORK * it.life.min(wall) || it.sum(Doing::is_mpi) > 0.0);
    if threads.iter().map(work).sum::<f64>() < LEAST_WORK * wall {
        threads.retain(|it| it.sum(Doing::is_mpi) > 0.0);
    }
    let is_away = |it: Doing| it == Doing::Idle || it.is_outside();
    let away = main.sum(is_away) + wall - main.life;
    let mut all = pack(threads);
    let busy = |it: &Thread| it.life - it.sum(|doing| doing == Doing::Idle);
    let busiest = (0..all.len()).max_by(|&a, &b| busy(&all[a]).total_cmp(&busy(&all[b])));
    // A main thread that does other work, and at other times, lies on one path with the busiest lane.
    match busiest.map(|index| &mut all[index]) {
        Some(lane)
            if (in_common(&main, lane) <= work(&main) / 4.0
                || work(&main) < LIGHT * work(lane))
                && (away >= 0.8 * work(lane) || !knows_waits)
                && main.sum(|it| it == Doing::Send) < away.max(1.0) =>
        {
            lane.scale(Doing::Idle, Use::Idle, 0.0);
            main.scale(Doing::Idle, Use::Idle, 0.0);
            // Each may have been blocked while the other worked.
            if knows_waits {
                shorten_blocking(lane, wall - (main.life - main.sum(Doing::is_outside)));
            }
            let room = (wall - lane.life).max(0.0);
            shorten_blocking(&mut main, room);
            lane.append(&main, share(room, main.life).min(1.0));
            if work(&main) > work(lane) / 2.0 {
                lane.id = main.id;
            }
        }
        Some(_) if work(&main) < LEAST_WORK * wall && main.sum(Doing::is_mpi) == 0.0 => {}
        _ => all.insert(0, main),
    }
    // A thread that does a little work of another kind, such as a writer, is not expected to be busy.
    if let Some(busiest) = all.iter().max_by(|a, b| work(a).total_cmp(&work(b))).cloned() {
        let is_held_up = |it: Doing| matches!(it, Doing::Send | Doing::Lock) || it.is_mpi();
        all.retain(|lane| {
            work(lane) >= LIGHT * work(&busiest)
                || in_common(lane, &busiest) > work(lane) / 2.0
                || lane.sum(is_held_up) > LIGHT * wall
        });
    }
    Lanes { all, sleep_is_work }
}

/// Separates a pool from the lanes that could not have shared its work: those that began late and lived briefly, and
/// those that mostly wait to do other work, as a pipeline's first and last stages do.
pub fn split_off_pool(lanes: &[Thread], wall: f64) -> Option<[Vec<&Thread>; 2]> {
    let first = lanes.iter().map(|lane| lane.began).min()?;
    let work = |lane: &Thread| lane.sum(Doing::is_work);
    let busiest = lanes.iter().max_by(|a, b| work(a).total_cmp(&work(b)))?;
    let is_late = |lane: &Thread| {
        first > 0 && (lane.began - first) as f64 > wall / 4.0 && lane.life < wall / 3.0
    };
    let is_other_stage = |lane: &Thread| {
        lane.sum(|it| matches!(it, Doing::Send | Doing::Idle)) > 0.75 * wall
            && lane.sum(|it| it == Doing::Construct) == 0.0
            && in_common(lane, busiest, false) < LIGHT * work(lane)
    };
    let (others, pool): (Vec<_>, Vec<_>) =
        lanes.iter().partition(|it| is_late(it) || is_other_stage(it));
    (pool.len() > 1 && !others.is_empty()).then_some([pool, others])
}

/// Takes as much of a thread's blocked time away as it needs to fit into `room`.
fn shorten_blocking(thread: &mut Thread, room: f64) {
    let outside = thread.sum(Doing::is_outside);
    let kept = share(room - (thread.life - outside), outside).clamp(0.0, 1.0);
    thread.scale(Doing::Blocked, Use::Blocked, kept);
    thread.scale(Doing::Input, Use::Io, kept);
}

/// The time that two threads have worked in the same functions.
fn in_common(a: &Thread, b: &Thread, sleep_is_work: bool) -> f64 {
    let work = a.times.iter().filter(|(cause, _)| match cause.0 {
        Doing::Blocked => sleep_is_work && cause.1 != 0,
        doing => doing.is_own_work(),
    });
    work.map(|(cause, time)| b.times.get(cause).map_or(0.0, |other| time.min(*other))).sum()
}

/// Puts threads into as few lanes as their lives allow. Threads that overlap form a round, and the longest
/// lane of each round goes to the first lane of all, which is then the critical path.
fn pack(mut threads: Vec<Thread>) -> Vec<Thread> {
    /// A thread may begin while the one before it is in this last share of its life.
    const OVERLAP: f64 = 0.02;
    if threads.iter().any(|thread| thread.began == 0) {
        return threads;
    }
    threads.sort_by_key(|thread| thread.began);
    let (mut lanes, mut round) = (Vec::<Thread>::new(), Vec::<Thread>::new());
    let mut close = |round: &mut Vec<Thread>| {
        rank_by(round, |lane| lane.life - lane.sum(|it| it == Doing::Idle));
        for (place, lane) in round.drain(..).enumerate() {
            match lanes.get_mut(place) {
                Some(known) => known.append(&lane, 1.0),
                None => lanes.push(lane),
            }
        }
    };
    let (mut free_from, mut last_end) = (BinaryHeap::<Reverse<(u64, usize)>>::new(), 0);
    for thread in threads {
        if thread.began >= last_end {
            close(&mut round);
            free_from.clear();
        }
        let end = thread.began.saturating_add(((1.0 - OVERLAP) * thread.life) as u64);
        let free = free_from.peek().map(|it| it.0).filter(|it| it.0 <= thread.began);
        match free {
            Some((_, lane)) => {
                free_from.pop();
                round[lane].append(&thread, 1.0);
            }
            None => round.push(thread),
        }
        free_from.push(Reverse((end, free.map_or(round.len() - 1, |it| it.1))));
        last_end = last_end.max(end);
    }
    close(&mut round);
    lanes
}

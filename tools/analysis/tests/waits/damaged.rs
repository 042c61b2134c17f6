//! Traces that are cut, partial, coarse or wrong still give an answer.

use tau_analysis::waits::{Options, Waits};
use tau_model::{Event, EventKind, Operation, Run};

use crate::job::Act::*;
use crate::job::{self, Job, MS, halo};

fn analyse(run: &Run, events: &[Vec<Event>]) -> Waits {
    let open = || Ok(job::trace(run, events));
    let path = tau_analysis::waits::critical_path(&open, &Options::default(), &[]).unwrap();
    let on_path: u64 = path.segments.iter().map(|segment| segment.end - segment.start).sum();
    assert_eq!(on_path, path.overview.wall);
    let waits = tau_analysis::waits::waits(&open, &Options::default(), &mut |_| {}).unwrap();
    tau_render::critical_path::write_text(&path, &mut Vec::new(), Some(40)).unwrap();
    tau_render::waits::write_text(&waits, &mut Vec::new(), Some(40)).unwrap();
    waits
}

fn slow_rank_one(steps: u32) -> Job {
    let work = |rank| Work("apply", if rank == 1 { 15 * MS } else { 10 * MS });
    halo(4, steps, |rank| vec![Together(Operation::Allreduce), work(rank)])
}

#[test]
fn a_rank_that_dies_leaves_the_rest_to_analyse() {
    let (run, mut events) = slow_rank_one(200).simulate();
    events[3].truncate(500);
    let waits = analyse(&run, &events);
    assert!(waits.overview.unmatched_receives > 100 && waits.overview.incomplete_collectives > 100);
    assert_eq!(waits.causes[0].ranks.to_string(), "1");
    assert!(waits.lost >= 199 * 2 * 5 * MS);
}

#[test]
fn a_job_that_is_killed_in_a_collective_has_an_incomplete_one() {
    let (run, mut events) = slow_rank_one(10).simulate();
    for events in &mut events {
        let last = events.iter().rposition(|e| matches!(e.kind, EventKind::CollectiveEnd(_)));
        events.truncate(last.unwrap());
    }
    let overview = analyse(&run, &events).overview;
    assert_eq!((overview.collectives, overview.incomplete_collectives), (9, 1));
}

#[test]
fn flight_recorders_that_kept_different_stretches_stay_in_step() {
    let (run, mut events) = slow_rank_one(200).simulate();
    for (events, from) in events.iter_mut().zip([300, 900, 1500, 50]) {
        let is_work =
            |e: &Event| matches!(e.kind, EventKind::Enter(r) if run.region(r).name == "apply");
        let kept = from + events[from..].iter().position(is_work).unwrap();
        let gap = Event {
            time: events[0].time,
            kind: EventKind::Gap(events[kept].time - events[0].time),
        };
        events.splice(1..kept, [gap]);
        for event in events {
            if let EventKind::Send(message) | EventKind::Recv(message) = &mut event.kind {
                message.tag = 0;
            }
        }
    }
    let waits = analyse(&run, &events);
    assert_eq!(
        (&*waits.causes[0].function.name, &*waits.causes[0].ranks.to_string()),
        ("apply", "1")
    );
    assert!(waits.causes[0].share > 0.95 && waits.problems.is_empty(), "{waits:#?}");
    assert!(waits.overview.collectives > 100 && waits.overview.incomplete_collectives <= 1);
}

#[test]
fn a_coarse_clock_makes_ties_that_are_still_replayed_in_order() {
    let (run, mut events) = Job::ranks(30, |rank| {
        let mut acts =
            vec![if rank == 29 { Work("read", 9 * MS) } else { Recv(rank + 1, rank as i32) }];
        acts.extend((rank > 0).then(|| Send(rank - 1, rank as i32 - 1)));
        acts
    })
    .simulate();
    events.iter_mut().flatten().for_each(|event| event.time -= event.time % MS);
    let waits = analyse(&run, &events);
    assert_eq!((waits.causes.len(), waits.causes[0].lost), (1, 29 * 9 * MS));
}

#[test]
fn a_receive_that_is_open_all_along_hides_no_wait() {
    let mut job = slow_rank_one(400);
    let without = job.waits().places[0].lost;
    job.programs[0].insert(0, Irecv(1 << 20));
    job.programs[0].push(Waitall(vec![(3, 1 << 20)]));
    job.programs[3].push(Send(0, 1 << 20));
    assert!(job.waits().places[0].lost.abs_diff(without) < 1_000);
}

#[test]
fn mutated_traces_never_panic_or_hang() {
    for seed in 0..150 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut job = job::random(seed);
        job.skews = Vec::from_iter((0..seed % 2 * 6).map(|_| random.u64(..MS)));
        let (run, mut events) = job.simulate();
        let all: Vec<Event> = events.concat();
        for _ in 0..random.usize(1..20) {
            let events = &mut events[random.usize(..run.locations.len())];
            let (at, other) = (random.usize(..events.len().max(1)), all[random.usize(..all.len())]);
            let Some(event) = events.get_mut(at) else { continue };
            match random.u32(..7) {
                0 => _ = events.remove(at),
                1 => event.time = other.time,
                2 => event.kind = EventKind::FlowIn(random.u64(..3)),
                3 => event.kind = EventKind::FlowOut(random.u64(..3)),
                4 => event.kind = EventKind::Gap(random.u64(..) >> random.u32(..64)),
                _ => event.kind = other.kind,
            }
        }
        let waits = analyse(&run, &events);
        assert!(waits.causes.iter().map(|cause| cause.lost).sum::<u64>() <= waits.lost);
    }
}

use tau_analysis::waits::{Cause, Interval, Kind, Options, Waits};
use tau_model::Operation;

use crate::job::Act::*;
use crate::job::{self, Job, LATENCY, MS, halo};

fn summary(cause: &Cause) -> (&str, String, u64) {
    (&cause.function.name, cause.ranks.to_string(), cause.lost)
}

#[track_caller]
fn assert_blames(waits: &Waits, function: &str, ranks: &str) {
    let cause = &waits.causes[0];
    assert_eq!((&*cause.function.name, &*cause.ranks.to_string()), (function, ranks), "{waits:#?}");
    assert!(cause.share > 0.95, "{waits:#?}");
}

#[test]
fn a_late_sender_is_blamed_for_its_extra_work_and_not_for_what_it_did_last() {
    let waits = Job::ranks(2, |rank| {
        let mut acts =
            vec![Work("apply", (10 + 3 * u64::from(rank)) * MS), Work("smooth", 50 * MS)];
        acts.extend([
            Begin("exchange"),
            if rank == 0 { Recv(1, 0) } else { Send(0, 0) },
            End("exchange"),
        ]);
        acts
    })
    .waits();
    let [finding] = &waits.places[..] else { panic!("{waits:#?}") };
    assert_eq!((finding.kind, finding.waits, finding.lost), (Kind::LateSender, 1, 3 * MS));
    assert_eq!(
        (&*finding.waiting_in.file, finding.call.as_deref()),
        ("exchange.rs", Some("MPI_Recv()"))
    );
    assert_eq!(Vec::from_iter(finding.causes.iter().map(summary)), [("apply", "1".into(), 3 * MS)]);
}

#[test]
fn two_causes_share_a_wait_by_their_excess() {
    let late = vec![Work("a", 7 * MS), Work("b", 3 * MS), Send(0, 0)];
    let waiting = vec![Work("a", MS), Work("b", MS), Recv(1, 0)];
    let waits = Job::ranks(2, |rank| [&waiting, &late][rank as usize].clone()).waits();
    let causes = Vec::from_iter(waits.causes.iter().map(summary));
    assert_eq!(causes, [("a", "1".into(), 6 * MS), ("b", "1".into(), 2 * MS)]);
}

#[test]
fn only_a_send_that_blocks_has_a_late_receiver() {
    for (send, lost) in [(Ssend(1, 0), 4 * MS), (Send(1, 0), 0)] {
        for receive in [
            vec![Recv(0, 0)],
            vec![ProbeAndRecv(0, 0)],
            vec![Irecv(0), Work("b", MS), Waitall(vec![(0, 0)])],
        ] {
            let receiver = [vec![Work("unpack", 4 * MS)], receive].concat();
            let waits =
                Job::ranks(2, |r| if r == 0 { vec![send.clone()] } else { receiver.clone() })
                    .waits();
            assert_eq!(waits.lost, lost);
            if lost > 0 {
                assert_eq!(waits.places[0].kind, Kind::LateReceiver);
                assert_blames(&waits, "unpack", "1");
            }
        }
    }
}

#[test]
fn a_probe_waits_for_the_message_that_the_next_call_receives() {
    let program =
        |rank| if rank == 0 { vec![ProbeAndRecv(1, 0)] } else { vec![Work("a", MS), Send(0, 0)] };
    let waits = Job::ranks(2, program).waits();
    assert_eq!((waits.lost, waits.places[0].call.as_deref()), (MS, Some("MPI_Mprobe()")));
}

#[test]
fn each_collective_holds_up_only_those_that_need_the_late_rank() {
    use Operation::*;
    for (operation, late, kind, waiting) in [
        (Barrier, 2, Kind::Barrier, "0-1,3-4"),
        (Allreduce, 2, Kind::Collective, "0-1,3-4"),
        (Reduce, 2, Kind::Collective, "0"),
        (Scan, 2, Kind::Collective, "3-4"),
        (Bcast, 0, Kind::Collective, "1-4"),
    ] {
        let work = |rank| Work("dot", if rank == late { 6 * MS } else { MS });
        let waits = Job::ranks(5, |rank| vec![work(rank), Together(operation)]).waits();
        let finding = &waits.places[0];
        assert_eq!((finding.kind, &*finding.ranks.to_string()), (kind, waiting));
        assert_eq!(waits.lost, finding.ranks.len() * 5 * MS);
        assert_blames(&waits, "dot", &late.to_string());
    }
    let late_listener =
        Job::ranks(3, |rank| vec![Work("a", u64::from(rank) * MS), Together(Bcast)]);
    assert_eq!(late_listener.waits().lost, 0);
}

#[test]
fn blame_passes_along_a_chain_of_waits() {
    let ranks = 40;
    let waits = Job::ranks(ranks, |rank| {
        let mut acts = vec![Work("read", if rank == 0 { 90 * MS } else { MS })];
        acts.extend((rank > 0).then(|| Recv(rank - 1, rank as i32)));
        acts.extend((rank + 1 < ranks).then(|| Send(rank + 1, rank as i32 + 1)));
        acts
    })
    .waits();
    assert_eq!(waits.lost, (0..39).map(|hops| 89 * MS + hops * LATENCY).sum::<u64>());
    assert_blames(&waits, "read", "0");
    assert_eq!(waits.causes[0].lost - waits.causes[0].indirect, 89 * MS);
}

#[test]
fn slow_ranks_are_found_in_a_noisy_halo_exchange_with_or_without_collectives() {
    for with_allreduce in [false, true] {
        let mut random = fastrand::Rng::with_seed(1);
        let waits = halo(16, 150, |rank| {
            let apply = if (5..7).contains(&rank) { 15 * MS } else { 10 * MS };
            let mut acts = vec![Work("dot", random.u64(..MS / 50))];
            acts.extend(with_allreduce.then_some(Together(Operation::Allreduce)));
            acts.push(Work("apply", apply + random.u64(..MS / 10)));
            acts.extend(
                (0..40).map(|i| Work(["smooth", "norm"][i % 2], MS + random.u64(..MS / 100))),
            );
            acts
        })
        .waits();
        assert_eq!((waits.overview.messages, waits.overview.unmatched_sends), (150 * 30, 0));
        assert_blames(&waits, "apply", "5-6");
    }
}

#[test]
fn skewed_hosts_give_the_same_answer_and_small_waits_are_blamed_on_nobody() {
    let mut job = Job::ranks(2, |rank| {
        let late = |time| Work("apply", MS + u64::from(rank) * time);
        let message = |tag| if rank == 0 { Recv(1, tag) } else { Send(0, tag) };
        let sync = || [Together(Operation::Barrier), Together(Operation::Barrier)];
        [&sync()[..], &[late(9 * MS), message(0)], &sync(), &[late(2_500), message(1)], &sync()]
            .concat()
    });
    job.skews = vec![0, 700 * MS];
    let waits = job.waits();
    let error = waits.overview.clock_error.unwrap();
    assert!((LATENCY..3 * LATENCY).contains(&error), "{error}");
    assert!(waits.causes[0].lost.abs_diff(9 * MS) < 1_000, "{waits:#?}");
    assert!(waits.below_clock_error >= 2_000);
    assert_eq!(waits.causes[0].lost + waits.below_clock_error, waits.lost);
    assert!(waits.problems[0].text.starts_with("clocks were moved"));
}

#[test]
fn a_thread_that_joins_a_task_waits_but_an_idle_worker_does_not() {
    let waits = Job::threads(vec![
        vec![Work("setup", MS), FlowOut(1), Await(3)],
        vec![Task(vec![1], "factor", 20 * MS, 2)],
        vec![Task(vec![1, 2], "solve", 5 * MS, 3)],
    ])
    .waits();
    let [finding] = &waits.places[..] else { panic!("{waits:#?}") };
    assert_eq!((finding.kind, &*finding.waiting_in.name), (Kind::Dependency, "join"));
    let causes = waits
        .causes
        .iter()
        .map(|c| (&*c.function.name, c.culprits[0].thread, (c.lost + MS / 2) / MS));
    assert_eq!(Vec::from_iter(causes), [("factor", 1, 20), ("solve", 2, 5)]);
}

#[test]
fn work_that_only_filled_the_time_until_a_wait_is_not_blamed() {
    let waits = Job::threads(vec![
        vec![FlowOut(1), Await(4)],
        vec![Task(vec![1], "fit", 60 * MS, 2)],
        vec![Task(vec![1], "monitor", 40 * MS, 3), Task(vec![2, 3], "write", 10 * MS, 4)],
    ])
    .waits();
    let causes = waits.causes.iter().map(|c| (&*c.function.name, (c.lost + MS / 2) / MS));
    assert_eq!(Vec::from_iter(causes), [("fit", 60), ("write", 10)]);
}

/// In these jobs a call takes its latency and no more, so the rest of it was waiting.
#[test]
fn all_waiting_is_found_and_all_of_it_is_accounted_for() {
    for seed in 0..100 {
        let (run, events) = job::random(seed).simulate();
        let mut expected = Vec::new();
        for (events, location) in events.iter().zip(0..) {
            for pair in events.windows(2).filter(|pair| pair[1].time - pair[0].time > LATENCY) {
                let is_work = matches!(pair[0].kind, tau_model::EventKind::Enter(region) if !run.region(region).name.starts_with("MPI_"));
                expected.extend((!is_work).then_some((
                    location,
                    pair[0].time,
                    pair[1].time - LATENCY,
                )));
            }
        }
        let mut found = Vec::new();
        let mut each = |wait: &Interval| found.push((wait.location, wait.start, wait.end));
        let waits = tau_analysis::waits::waits(
            &|| Ok(job::trace(&run, &events)),
            &Options::default(),
            &mut each,
        )
        .unwrap();
        found.sort_unstable();
        assert_eq!(found, expected, "seed {seed}");
        let blamed: u64 = waits.causes.iter().map(|cause| cause.lost).sum();
        assert_eq!(blamed + waits.below_clock_error, waits.lost, "seed {seed}");
    }
}

#[test]
fn the_text_names_place_rank_and_cause() {
    let job = halo(4, 10, |rank| vec![Work("apply", if rank == 1 { 15 * MS } else { 10 * MS })]);
    let mut text = Vec::new();
    tau_render::waits::write_text(&job.waits(), &mut text, None).unwrap();
    let text = String::from_utf8(text).unwrap();
    for part in [
        "4 ranks, 150 ms; 60 messages matched, 0 unmatched; clocks agree within 1",
        "apply on rank 1 causes 100",
        "late sender  exchange > MPI_Waitall()  rank 1       apply (100",
        "exchange.rs:7",
        "apply.rs:7",
    ] {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}

#[test]
fn a_cause_names_the_untimed_code_that_had_its_time_on_the_thread_that_is_blamed() {
    use tau_model::{Location, LocationId, LocationProfile, Profile, Region};

    let acts = [vec![Recv(1, 0)], vec![Work("apply", 7 * MS), Send(0, 0)]];
    let mut waits = Job::ranks(2, |rank| acts[rank as usize].clone()).waits();
    let mut profile = Profile::default();
    let line = waits.causes[0].function.line;
    let [apply, dot, other] = ["apply", "dot", "other"]
        .map(|name| profile.run.intern_region(Region { line, ..Region::named(name) }));
    let divided = [vec![(apply, other, 99.0)], vec![(apply, apply, 2.0), (apply, dot, 8.0)]];
    for (node, divided) in (0..).zip(divided) {
        let id = LocationId { node, ..LocationId::default() };
        profile.run.locations.push(Location { id, ..Location::default() });
        profile.locations.push(LocationProfile {
            location: node as usize,
            divided,
            ..Default::default()
        });
    }
    waits.name_untimed_code(&mut profile.into_reader());
    let untimed = waits.causes[0].untimed.as_ref().expect("most of its time is untimed");
    assert_eq!((&*untimed.function.name, untimed.share), ("dot", 0.8));
}

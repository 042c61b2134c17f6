//! The waits that adapters record: locks, channels, barriers and devices.

use tau_analysis::waits::{Kind, Place, WhatIf};
use tau_model::WaitKind;

use crate::job::Act::{self, *};
use crate::job::{Job, LATENCY, MS};

/// Each cause as its function, its thread, and whole milliseconds.
fn causes(place: &Place) -> Vec<(&str, u32, u64)> {
    let causes = place.causes.iter();
    causes.map(|c| (&*c.function.name, c.culprits[0].thread, (c.lost + MS / 2) / MS)).collect()
}

/// The prediction for a function at twice its speed must equal the job with that change made.
#[track_caller]
fn assert_predicts(job: &Job, function: &str) {
    let what_if = WhatIf { function: function.into(), speedup: 2.0, latency_ns: 0 };
    let predicted = job.critical_path(&[what_if]).predictions[0].wall;
    assert_eq!(predicted, job.changed(function, |time| time / 2).length(), "{function}");
}

/// Thread 1 works for 100 ms and then holds a lock. Thread 0 wants that from 102 ms on.
fn contended(critical_section: Vec<Act>) -> Job {
    let lookup =
        [Begin("lookup"), Pass(2 * MS), Block(WaitKind::Lock, vec![1]), Pass(MS), End("lookup")];
    Job::threads(vec![
        [&[Work("parse", 100 * MS)], &lookup[..]].concat(),
        [vec![Work("render", 100 * MS)], critical_section, vec![FlowOut(1)]].concat(),
    ])
}

#[test]
fn a_lock_is_blamed_on_what_its_holder_did_meanwhile() {
    let job = contended(vec![Work("rehash", 12 * MS)]);
    let waits = job.waits();
    let [place] = &waits.places[..] else { panic!("{waits:?}") };
    assert_eq!((place.kind, place.waits, place.lost), (Kind::Lock, 1, 10 * MS));
    assert_eq!((&*place.waiting_in.name, place.object.as_deref()), ("lookup", Some("SHARED")));
    assert_eq!(causes(place), [("rehash", 1, 10)]);

    let path = job.critical_path(&[]);
    let segments = Vec::from_iter(path.segments.iter().map(|s| (s.thread, s.end)));
    assert_eq!(segments, [(1, 112 * MS), (0, 113 * MS + LATENCY)]);
    ["rehash", "render", "parse"].into_iter().for_each(|function| assert_predicts(&job, function));
}

#[test]
fn a_critical_section_of_many_calls_still_gets_the_blame() {
    let calls = (0..1000).flat_map(|_| [Work("hash", 9_000), Work("insert", 3_000)]);
    let waits = contended(calls.collect()).waits();
    let mut names = Vec::from_iter(causes(&waits.places[0]).into_iter().map(|cause| cause.0));
    names.sort_unstable();
    assert_eq!((waits.lost, names), (10 * MS, vec!["hash", "insert"]));
}

#[test]
fn a_queue_for_a_lock_is_blamed_on_every_holder_in_it() {
    let turn = |after, name, time, flow| {
        vec![
            Begin("update"),
            Block(WaitKind::Lock, vec![after]),
            Work(name, time),
            FlowOut(flow),
            End("update"),
        ]
    };
    let first = vec![Work("first", 10 * MS), FlowOut(1)];
    let job = Job::threads(vec![first, turn(1, "second", 4 * MS, 2), turn(2, "third", MS, 3)]);
    assert_eq!(causes(&job.waits().places[0]), [("first", 0, 20), ("second", 1, 4)]);
}

#[test]
fn a_wait_for_a_device_is_blamed_on_the_kernel() {
    let sync = "cudaStreamSynchronize";
    let launch = [Work("setup", 5 * MS), FlowOut(1), Work("pack", 8 * MS)];
    let wait =
        [Begin("step"), Begin(sync), Block(WaitKind::Device, vec![2]), End(sync), End("step")];
    let job = Job::threads(vec![
        [&launch[..], &wait].concat(),
        vec![Task(vec![1], "kernel", 30 * MS, 2)],
    ]);
    let waits = job.waits();
    let [place] = &waits.places[..] else { panic!("{waits:?}") };
    assert_eq!(
        (place.kind, &*place.waiting_in.name, place.call.as_deref()),
        (Kind::Device, "step", Some(sync))
    );
    assert_eq!((waits.overview.thread_count, causes(place)), (1, vec![("kernel", 1, 22)]));

    let path = job.critical_path(&[]);
    assert_eq!(Vec::from_iter(path.segments.iter().map(|s| s.thread)), [0, 1, 0]);
    let kernel = &path.functions[0];
    assert_eq!(
        (&*kernel.function.name, kernel.most_gain.map(|gain| gain / MS)),
        ("kernel", Some(22))
    );
    ["kernel", "pack", "setup"].into_iter().for_each(|function| assert_predicts(&job, function));
}

#[test]
fn a_barrier_of_threads_needs_every_arrival() {
    let thread = |(flow, (name, time))| {
        let barrier = Block(WaitKind::Barrier, vec![0, 1, 2]);
        vec![Begin("phase"), Work(name, time * MS), FlowOut(flow), barrier, End("phase")]
    };
    let job = Job::threads((0..).zip([("a", 4), ("b", 20), ("c", 16)]).map(thread).collect());
    let waits = job.waits();
    assert_eq!(
        (waits.places[0].kind, causes(&waits.places[0])),
        (Kind::Barrier, vec![("b", 1, 20)])
    );
    ["a", "b", "c"].into_iter().for_each(|function| assert_predicts(&job, function));
}

#[test]
fn a_worker_that_waits_for_a_job_is_idle() {
    let receive = [Begin("idle"), Block(WaitKind::Channel, vec![1]), End("idle")];
    let worker = [&[Begin("worker")], &receive[..], &[Work("job", MS), End("worker")]].concat();
    let job = Job::threads(vec![vec![Work("produce", 9 * MS), FlowOut(1)], worker]);
    assert_eq!(job.waits().lost, 0);
    assert_predicts(&job, "produce");
}

#[test]
fn a_wait_that_nobody_ends_is_lost_time_that_no_speed_up_shortens() {
    let poll = vec![Begin("poll"), Pass(2 * MS), TimeOut(WaitKind::Condition, 8 * MS), End("poll")];
    let job = Job::threads(vec![poll]);
    let waits = job.waits();
    assert_eq!(
        (waits.lost, waits.places[0].kind, waits.causes.len()),
        (8 * MS, Kind::Condition, 0)
    );
    let path =
        job.critical_path(&[WhatIf { function: "poll".into(), speedup: 2.0, latency_ns: 0 }]);
    assert_eq!((path.predictions[0].wall, path.overall.waiting), (9 * MS, 0.8));
}

#[test]
fn any_mixture_of_waits_is_covered_by_the_path_and_predicted_exactly() {
    for seed in 0..40 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut programs = vec![vec![Begin("thread")]; 3];
        for flow in 0..random.u64(1..40) {
            let from = random.usize(..3);
            let to = (from + random.usize(1..3)) % 3;
            let mut work =
                || Work(random.choice(["a", "b", "c"]).unwrap(), random.u64(1..500) * 4000);
            programs[from].extend([work(), FlowOut(flow)]);
            programs[to]
                .extend([work(), Block(*random.choice(WaitKind::ALL).unwrap(), vec![flow])]);
        }
        programs.iter_mut().for_each(|acts| acts.push(End("thread")));
        let job = Job::threads(programs);
        let on_path: u64 = job.critical_path(&[]).functions.iter().map(|row| row.on_path).sum();
        assert_eq!(on_path, job.length(), "seed {seed}");
        let waits = job.waits();
        assert_eq!(
            waits.causes.iter().map(|cause| cause.lost).sum::<u64>(),
            waits.lost,
            "seed {seed}"
        );
        let used = job.programs.iter().flatten().find_map(|act| match act {
            Work(name, _) => Some(*name),
            _ => None,
        });
        assert_predicts(&job, used.unwrap());
    }
}

//! What `tau summary` must not blame, and must not pass over.

use tau_analysis::imbalance::imbalance;
use tau_analysis::verdict::{AdviceKind as Kind, Traced, Use, verdict};
use tau_model::*;

use crate::job::{Job, MS, Path, assert_has, assert_near};
use crate::verdict::{first, judge, with_background, with_waits};

/// Makes a function one that only samples know of.
fn sampled<'a>(job: &'a mut Job, name: &str, groups: &[&str]) -> &'a mut Region {
    let region = job.region(name);
    region.count = Count::Unknown;
    region.groups = groups.iter().map(|&it| it.to_owned()).collect();
    region
}

#[test]
fn a_full_channel_is_blamed_on_a_receiver_that_does_no_work() {
    let job = with_waits(Job::threads(2, |thread| match thread {
        0 => with_background(4.0, &[("produce > send", 48, 96.0 * MS)]),
        _ => vec![("refresh", 1, 0.1 * MS), ("refresh > join", 50, 99.9 * MS)],
    }));
    assert_eq!(first(&job), Some((Kind::FullChannel, "refresh".into(), 96.0)));
}

#[test]
fn a_large_part_is_named_although_no_fix_is_known() {
    let job = Job::single(&with_background(40.0, &[("exchange > MPI_Recv", 1, 60.0 * MS)]));
    let said = judge(&job).no_advice.unwrap();
    assert_has(&said, &["60.0% of the wall time", "in MPI_Recv, called by exchange"]);

    let job = Job::single(&with_background(40.0, &[("MPI_Init", 1, 60.0 * MS)]));
    assert_has(&judge(&job).no_advice.unwrap(), &["Nothing stands out"]);
}

#[test]
fn the_probes_inside_calls_count_as_measuring() {
    let mut job = Job::single(&with_background(10.0, &[("poll > MPI_Testany", 1000, 90.0 * MS)]));
    job.0.locations[0].overhead_in_calls = vec![(job.id("MPI_Testany"), 80.0 * MS)];
    let verdict = judge(&job);
    assert_eq!(verdict.time[0].used_for, Use::Measuring);
    assert_near(verdict.time[0].time, 80.0 * MS);
    assert_has(&verdict.no_advice.unwrap(), &["the recording's own cost dominates"]);
}

#[test]
fn small_inlined_functions_count_for_their_callers() {
    let paths = [
        ("main > divide", 0, 14.0 * MS),
        ("main > divide > pair::operator=", 0, 5.0 * MS),
        ("main > divide > dot", 0, 5.0 * MS),
        ("a > dot", 0, 4.0 * MS),
    ];
    let mut job = Job::single(&with_background(72.0, &paths));
    assert_eq!(first(&job), None);
    for name in ["divide", "pair::operator=", "dot"] {
        sampled(&mut job, name, &[groups::SAMPLES]).inlined = true;
    }
    assert_eq!(first(&job), Some((Kind::HotFunction, "divide".into(), 24.0)));

    let hot = [("a > dot", 0, 15.0 * MS), ("b > dot", 0, 15.0 * MS)];
    let mut job = Job::single(&with_background(70.0, &hot));
    sampled(&mut job, "dot", &[groups::SAMPLES]).inlined = true;
    assert_eq!(first(&job), Some((Kind::HotFunction, "dot".into(), 30.0)));
}

#[test]
fn a_hot_function_has_the_same_time_in_the_advice_and_the_ranking() {
    let paths = [("unescape", 9, 18.0 * MS), ("unescape > malloc", 0, 4.0 * MS)];
    let mut job = Job::single(&with_background(78.0, &paths));
    sampled(&mut job, "malloc", &["LIBRARY"]);
    assert_eq!(first(&job), Some((Kind::HotFunction, "unescape".into(), 22.0)));
    assert_near(judge(&job).functions[0].value, 22.0 * MS);
}

#[test]
fn a_function_is_not_told_to_be_called_less_than_once() {
    let said = |job: &Job| judge(job).advice.remove(0).text;
    assert_has(&said(&Job::single(&[("main", 1, 90.0 * MS)])), &["wall time. Make it faster."]);
    assert_has(&said(&Job::single(&[("main > step", 2, 90.0 * MS)])), &["Call it less often"]);

    let calls = [("main > find", 0, 40.0 * MS), ("main > add", 0, 30.0 * MS)];
    let mut job = Job::single(&[&[("main", 1, 20.0 * MS)], &calls[..]].concat());
    for name in ["find", "add"] {
        sampled(&mut job, name, &["LIBRARY"]);
    }
    assert_has(&said(&job), &["most of it in library functions such as find. Call those less"]);
}

#[test]
fn a_runtimes_function_is_not_the_one_to_change() {
    let path = ("[app] > parallel > GOMP_sections", 0, 50.0 * MS);
    let mut job = Job::single(&with_background(50.0, &[path]));
    (job.region("parallel").interposed, job.region("parallel").paradigm) = (true, Paradigm::OpenMp);
    sampled(&mut job, "[app]", &[groups::SAMPLES]);
    sampled(&mut job, "GOMP_sections", &["LIBRARY", groups::OPENMP]);
    assert_eq!(first(&job), Some((Kind::HotFunction, "[app]".into(), 50.0)));
}

#[test]
fn serial_code_beside_a_parallel_region_of_its_function_is_a_serial_phase() {
    let mut job = Job::threads(2, |thread| match thread {
        0 => vec![("step", 1, 40.0 * MS), ("step > parallel", 1, 60.0 * MS)],
        _ => vec![("idle", 1, 40.0 * MS), ("step", 0, 0.0), ("step > parallel", 1, 60.0 * MS)],
    });
    job.region("idle").role = Role::Idle;
    (job.region("parallel").interposed, job.region("parallel").paradigm) = (true, Paradigm::OpenMp);
    let advice = judge(&job).advice;
    assert_eq!(Vec::from_iter(advice.iter().map(|it| it.kind)), [Kind::SerialPhase]);
    assert_has(&advice[0].text, &["step runs on one thread for 40.0 ms"]);
}

#[test]
fn the_brief_workers_of_nested_teams_do_not_lower_the_load_balance() {
    let balances = |last: &[Path<'static>]| {
        let whole = [("step > parallel", 1, 100.0 * MS)];
        let mut job = Job::threads(3, |thread| if thread < 2 { &whole[..] } else { last }.to_vec());
        job.region("idle").role = Role::Idle;
        let construct = job.region("parallel");
        (construct.interposed, construct.paradigm) = (true, Paradigm::OpenMp);
        let answer = imbalance(&mut job.reader(), &Default::default()).unwrap();
        let is_advised = judge(&job).advice.iter().any(|it| it.kind == Kind::ThreadImbalance);
        (answer.count, answer.occasional_threads, is_advised)
    };
    let little = ("step > parallel", 1, 5.0 * MS);
    assert_eq!(balances(&[little]), (2, 1, false));
    assert_eq!(balances(&[little, ("idle", 1, 95.0 * MS)]), (3, 0, true));
}

#[test]
fn a_light_thread_lowers_the_load_balance_only_if_it_is_of_the_same_pool() {
    for (name, expected) in [("pool-3", (4, 0)), ("writer", (3, 1))] {
        for light in 1..4 {
            let mut job =
                Job::threads(4, |it| vec![("f", 1, if it == light { MS } else { 100.0 * MS })]);
            let mut names = vec!["main", "pool-1", "pool-2"];
            names.insert(light as usize, name);
            job.0.run.locations.iter_mut().zip(names).for_each(|(it, name)| it.name = name.into());
            let answer = imbalance(&mut job.reader(), &Default::default()).unwrap();
            assert_eq!((answer.count, answer.occasional_threads), expected);
        }
    }
}

#[test]
fn the_time_of_several_uneven_functions_is_not_given_as_that_of_one() {
    let job = Job::ranks(2, |rank| {
        let [x, y, wait] = if rank == 0 { [60.0, 40.0, 0.0] } else { [20.0, 20.0, 60.0] };
        vec![("x", 1, x * MS), ("y", 1, y * MS), ("MPI_Barrier", 1, wait * MS)]
    });
    let advice = judge(&job).advice.into_iter().find(|it| it.kind == Kind::RankImbalance).unwrap();
    assert_has(&advice.text, &["x, with other functions, takes 100 ms on rank 0"]);
}

#[test]
fn polling_is_not_taken_for_small_messages() {
    let path = ("[unknown function] > MPI_Testany", 100_000, 60.0 * MS);
    let advice = judge(&Job::ranks(2, |_| with_background(40.0, &[path]))).advice.remove(0);
    assert_has(&advice.text, &["The program polls with MPI_Testany, 100,000 times"]);
    assert_eq!((&*advice.function.name, advice.saving), ("", 60.0 * MS));
}

#[test]
fn data_is_blamed_only_if_its_bytes_can_explain_the_time() {
    for (sent_bytes, remedy) in [(32_000, "Record with --trace"), (64 << 20, "Move less data")] {
        let path = ("exchange > MPI_Sendrecv", 40, 60.0 * MS);
        let mut job = Job::ranks(2, |_| with_background(40.0, &[path]));
        for (profile, peer) in job.0.locations.iter_mut().zip([1, 0]) {
            profile.traffic = vec![Traffic { peer, sent: 40, sent_bytes, ..Traffic::default() }];
        }
        assert_has(&judge(&job).advice[0].text, &[remedy]);
    }
}

#[test]
fn ranks_are_late_in_turn_only_if_a_perfect_network_would_not_help() {
    let job = Job::ranks(2, |_| with_background(40.0, &[("sum > MPI_Allreduce", 40, 60.0 * MS)]));
    for (ideal, said) in [(100.0, "a causes 80.0% of the waiting"), (40.0, "when none is late")] {
        let blamed = Some((tau_analysis::Named { name: "a".into(), ..Default::default() }, 0.8));
        let traced = || Traced { exists: true, ideal: Some(ideal * MS), blamed };
        assert_has(&verdict(&mut job.reader(), None, traced).unwrap().advice[0].text, &[said]);
    }
}

#[test]
fn a_saving_is_no_longer_than_the_work_that_is_blamed() {
    let job = Job::ranks(2, |rank| match rank {
        0 => with_background(40.0, &[("report", 1, 8.0 * MS), ("", 0, 52.0 * MS)]),
        _ => with_background(40.0, &[("MPI_Barrier", 1, 60.0 * MS)]),
    });
    assert_eq!(first(&job), Some((Kind::SerialPhase, "report".into(), 8.0)));
}

#[test]
fn one_sampled_block_does_not_stand_for_many_small_ones() {
    for (blocks, said) in [(1, "allocates and frees memory"), (5_000, "5,000 allocations")] {
        let mut job = Job::single(&with_background(60.0, &[("generate > malloc", 0, 40.0 * MS)]));
        sampled(&mut job, "malloc", &["LIBRARY"]);
        let profile = &mut job.0.locations[0];
        profile.sites = vec![sites::Site { caller: 1, ..Default::default() }];
        let allocated = heap::Amount { bytes: 1 << 20, blocks };
        profile.allocations = vec![heap::Allocations { allocated, ..Default::default() }];
        assert_has(&judge(&job).advice[0].text, &[said]);
    }
}

#[test]
fn threads_that_sleep_in_the_same_function_work_side_by_side() {
    let mut job = Job::threads(2, |thread| match thread {
        0 => vec![("even > sleep()", 1, 20.0 * MS), ("join", 1, 80.0 * MS)],
        _ => vec![("even > sleep()", 1, 20.0 * MS), ("late > sleep()", 1, 80.0 * MS)],
    });
    job.region("sleep()").role = Role::Wait;
    assert_eq!(judge(&with_waits(job)).worker_count, 2);
}

#[test]
fn a_brief_wait_for_room_does_not_make_a_channel_the_fault() {
    let job = with_waits(Job::threads(2, |thread| match thread {
        0 => vec![("sort", 1, 100.0 * MS)],
        _ => vec![("sort", 1, 85.0 * MS), ("sort > send", 1, 0.5 * MS)],
    }));
    assert!(judge(&job).advice.iter().all(|it| it.kind != Kind::FullChannel));
}

#[test]
fn a_thread_that_is_mostly_blocked_does_not_hide_the_work_of_the_main_one() {
    let mut job = Job::threads(2, |thread| match thread {
        0 => vec![("compress", 1, 85.0 * MS), ("compress > read(pipe)", 1, 15.0 * MS)],
        _ => vec![("copy", 1, 8.0 * MS), ("copy > read(pipe)", 1, 92.0 * MS)],
    });
    (job.region("read(pipe)").paradigm, job.region("read(pipe)").role) = (Paradigm::Io, Role::Wait);
    assert_eq!(first(&with_waits(job)), Some((Kind::HotFunction, "compress".into(), 85.0)));
}

#[test]
fn a_sleep_in_one_workers_poll_is_not_a_serial_phase() {
    let mut job = Job::threads(3, |thread| match thread {
        0 => vec![("join", 1, 100.0 * MS)],
        1 => with_background(20.0, &[("handle > lookup > sleep()", 1, 80.0 * MS)]),
        _ => with_background(20.0, &[("join", 1, 80.0 * MS)]),
    });
    job.region("sleep()").role = Role::Wait;
    let region = job.id("handle");
    job.0.locations[1].futures.push(FutureStats { region, ..Default::default() });
    assert_eq!(first(&with_waits(job)), Some((Kind::BlockingPoll, "lookup".into(), 80.0)));
}

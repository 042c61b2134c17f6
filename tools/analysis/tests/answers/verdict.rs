//! `tau summary` on profiles with exact times. `bench/planted` has real programs.

use proptest::prelude::*;
use tau_analysis::verdict::{AdviceKind as Kind, Traced, Use, Verdict, verdict};
use tau_model::*;
use tau_render::verdict::{write_markdown, write_text};

use crate::job::{Job, MS, Path, assert_has, assert_near, seeded, text};

pub fn judge(job: &Job) -> Verdict {
    verdict(&mut job.reader(), None, Traced::default).unwrap()
}

/// The first advice: its kind, its function and the milliseconds that it saves.
pub fn first(job: &Job) -> Option<(Kind, String, f64)> {
    let advice = judge(job).advice.into_iter().next()?;
    Some((advice.kind, advice.function.name, (advice.saving / MS).round()))
}

/// Work of so many milliseconds in which no function stands out, after some other paths.
pub fn with_background<'a>(ms: f64, paths: &[Path<'a>]) -> Vec<Path<'a>> {
    let background = ["a", "b", "c", "d", "e", "f", "g", "h"].map(|name| (name, 1, ms * MS / 8.0));
    [paths, &background].concat()
}

#[test]
fn a_thread_that_began_after_a_pools_work_does_not_make_that_uneven() {
    let mut job = with_waits(Job::threads(4, |thread| match thread {
        0 => vec![("join", 1, 1000.0 * MS)],
        3 => vec![("solve", 1, 200.0 * MS)],
        _ => vec![("solve", 1, 800.0 * MS), ("join", 1, 200.0 * MS)],
    }));
    for (profile, began) in job.0.locations.iter_mut().zip([1.0, 1.0, 1.0, 801.0]) {
        profile.began = (began * MS) as u64;
    }
    let is_uneven = |job: &Job| has_advice(job, Kind::ThreadImbalance);
    assert!(!is_uneven(&job));
    job.0.locations[3].began = MS as u64;
    assert!(is_uneven(&job));
}

fn has_advice(job: &Job, kind: Kind) -> bool {
    judge(job).advice.iter().any(|it| it.kind == kind)
}

#[test]
fn the_other_stages_of_a_pipeline_do_not_make_its_pool_uneven() {
    let with_last_stage = |name| {
        with_waits(Job::threads(4, |thread| match thread {
            0 => vec![("join", 1, 1000.0 * MS)],
            3 => vec![(name, 1, 100.0 * MS), ("join", 1, 900.0 * MS)],
            _ => vec![("solve", 1, 800.0 * MS), ("join", 1, 200.0 * MS)],
        }))
    };
    assert!(!has_advice(&with_last_stage("collect"), Kind::ThreadImbalance));
    assert!(has_advice(&with_last_stage("solve"), Kind::ThreadImbalance));
}

#[test]
fn a_producer_that_mostly_waits_for_room_is_no_serial_phase() {
    let job = with_waits(Job::threads(3, |thread| match thread {
        0 => vec![("make", 1, 150.0 * MS), ("send", 1, 850.0 * MS)],
        _ => vec![("solve", 1, 500.0 * MS), ("join", 1, 500.0 * MS)],
    }));
    assert!(!has_advice(&job, Kind::SerialPhase));
}

#[test]
fn the_workers_of_a_mostly_idle_executor_are_not_uneven() {
    let mut job = with_waits(Job::threads(3, |thread| {
        let busy = [0.0, 500.0, 100.0][thread as usize];
        vec![("handle", 1, busy * MS), ("join", 1, (1000.0 - busy) * MS)]
    }));
    assert!(has_advice(&job, Kind::ThreadImbalance));
    let polled = FutureStats { region: job.id("handle"), ..FutureStats::default() };
    job.0.locations.iter_mut().skip(1).for_each(|it| it.futures.push(polled.clone()));
    assert!(!has_advice(&job, Kind::ThreadImbalance));
}

#[test]
fn threads_are_not_late_in_turn_if_the_busiest_never_waits_at_the_barrier() {
    let mut job = with_waits(Job::threads(2, |thread| match thread {
        0 => vec![("solve", 1, 300.0 * MS), ("barrier", 1, 400.0 * MS), ("join", 1, 300.0 * MS)],
        _ => vec![("solve", 1, 700.0 * MS), ("join", 1, 300.0 * MS)],
    }));
    job.region("barrier").role = Role::Barrier;
    assert!(has_advice(&job, Kind::ThreadImbalance) && !has_advice(&job, Kind::Synchronisation));
}

/// Gives the waits `join`, `lock` and `send` their meaning, as the runtime does.
pub fn with_waits(mut job: Job) -> Job {
    let (lock, send) = (job.id("lock"), job.id("send"));
    for (name, role) in [("join", Role::Idle), ("lock", Role::Wait), ("send", Role::Wait)] {
        (job.region(name).paradigm, job.region(name).role) = (Paradigm::Lock, role);
    }
    let holder = Releaser { location: 0, region: job.id("refresh"), site: None };
    for profile in &mut job.0.locations {
        profile.looks = 1;
        for (node, index) in
            profile.tree.iter().zip(0..).filter(|it| [lock, send].contains(&it.0.region))
        {
            let kind = if node.region == lock { WaitKind::Lock } else { WaitKind::Channel };
            let time = node.totals.measures[0].exclusive;
            profile.waits.push(WaitStats {
                node: index,
                kind,
                time,
                releaser: Some(holder),
                ..Default::default()
            });
        }
    }
    job
}

#[test]
fn even_work_gets_no_advice() {
    for job in [
        Job::single(&with_background(100.0, &[])),
        Job::threads(4, |_| with_background(100.0, &[])),
        Job::ranks(4, |rank| {
            with_background(
                100.0 + f64::from(rank),
                &[("MPI_Barrier", 1, (3.0 - f64::from(rank)) * MS)],
            )
        }),
    ] {
        let verdict = judge(&job);
        assert!(verdict.advice.is_empty(), "{:#?}", verdict.advice);
        assert!(verdict.no_advice.unwrap().starts_with("Nothing stands out"));
    }
}

#[test]
fn a_hot_function_off_the_critical_path_saves_nothing() {
    let job = with_waits(Job::threads(2, |thread| match thread {
        0 => with_background(100.0, &[]),
        _ => vec![("flush_logs", 1, 95.0 * MS)],
    }));
    assert_eq!(first(&job), None);
}

#[test]
fn a_lock_is_blamed_on_its_holder() {
    let job = with_waits(Job::threads(2, |_| {
        with_background(40.0, &[("refresh", 1, 60.0 * MS), ("lookup > lock", 1, 50.0 * MS)])
    }));
    assert_eq!(first(&job), Some((Kind::ContendedLock, "refresh".into(), 50.0)));
    assert_eq!(judge(&job).advice.len(), 1, "the holder is not named again as a hot function");
}

#[test]
fn a_full_channel_is_blamed_on_the_receiver() {
    let job = with_waits(Job::threads(2, |thread| match thread {
        0 => with_background(30.0, &[("produce > send", 1, 70.0 * MS)]),
        _ => vec![("compress", 1, 100.0 * MS)],
    }));
    assert_eq!(first(&job), Some((Kind::FullChannel, "compress".into(), 70.0)));
}

#[test]
fn a_late_sender_is_named_and_not_the_receive() {
    let job = Job::ranks(2, |rank| match rank {
        0 => with_background(50.0, &[("keep_books", 1, 40.0 * MS), ("MPI_Barrier", 1, 40.0 * MS)]),
        _ => with_background(90.0, &[("MPI_Recv", 1, 40.0 * MS)]),
    });
    assert_eq!(first(&job), Some((Kind::LateSender, "keep_books".into(), 40.0)));
}

#[test]
fn ranks_that_are_slow_in_turn_are_found_although_their_totals_are_even() {
    let job = Job::ranks(2, |rank| {
        let (slow, quick) = if rank == 0 { ("solve", "move") } else { ("move", "solve") };
        with_background(
            400.0,
            &[(slow, 1, 90.0 * MS), (quick, 1, 10.0 * MS), ("MPI_Barrier", 2, 80.0 * MS)],
        )
    });
    let found = Vec::from_iter(judge(&job).advice.iter().map(|it| (it.kind, it.saving / MS)));
    assert_eq!(found, [(Kind::RankImbalance, 40.0); 2]);
}

#[test]
fn threads_that_are_bound_to_one_cpu_are_told_so() {
    let mut job = Job::threads(4, |_| vec![("integrate", 1, 400.0 * MS)]);
    job.0.run.sample_period = Some(MS);
    job.0.run.processes[0].metadata = vec![("CPU Cores".into(), "2".into())];
    job.0.locations.iter_mut().for_each(|profile| profile.samples = 100);
    job.0.run.locations.iter_mut().for_each(|location| location.affinity = "1".into());
    assert_eq!(first(&with_waits(job)), Some((Kind::SharedCpus, "integrate".into(), 200.0)));
}

#[test]
fn threads_that_only_wait_unevenly_for_a_cpu_are_not_told_to_share_their_work() {
    let cases = [([100, 100], false), ([150, 100], true)];
    for ((on_cpu, is_advised), is_sampled) in
        cases.into_iter().flat_map(|it| [(it, true), (it, false)])
    {
        let mut job =
            Job::threads(2, |it| vec![("integrate", 1, (300.0 - 100.0 * f64::from(it)) * MS)]);
        job.0.run.sample_period = Some(MS);
        for (profile, ms) in job.0.locations.iter_mut().zip(on_cpu) {
            match is_sampled {
                true => profile.samples = ms,
                false => profile.cpu_time = ms as f64 * MS,
            }
        }
        let advice = judge(&with_waits(job)).advice;
        assert_eq!(advice.iter().any(|it| it.kind == Kind::ThreadImbalance), is_advised);
    }
}

#[test]
fn the_programs_of_a_pipeline_are_not_told_to_share_their_work() {
    let mut job = Job::threads(2, |thread| match thread {
        0 => vec![("sort", 1, 100.0 * MS)],
        _ => vec![("count", 1, 30.0 * MS)],
    });
    let process = |name: &str| Process {
        metadata: vec![("Executable".into(), name.into())],
        ..Process::default()
    };
    job.0.run.processes = vec![process("sort"), process("uniq")];
    let second = &mut job.0.run.locations[1];
    (second.process, second.id.context, second.id.thread) = (1, 1, 0);
    let job = with_waits(job);
    assert_eq!(first(&job), Some((Kind::HotFunction, "sort".into(), 70.0)));
    assert!(judge(&job).efficiencies.is_empty());
}

#[test]
fn the_efficiencies_multiply_and_leave_out_the_start_of_mpi() {
    let mut job = Job::new();
    for (rank, serial, wait) in [(0, 40.0, 10.0), (1, 10.0, 40.0)] {
        let own =
            [("read", 1, serial * MS), ("MPI_Init", 1, 500.0 * MS), ("MPI_Barrier", 1, wait * MS)];
        job.thread(rank, 0, &with_background(50.0, &own));
        job.thread(rank, 1, &with_background(50.0, &[]));
    }
    let verdict = judge(&with_waits(job));
    let shown = text(|out| write_text(&verdict, None, out, None));
    let tree = "0.62 parallel efficiency\n0.75 ranks\n0.83 load balance\n0.90 communication\n\
        0.83 threads\n0.83 load balance\n1.00 serialisation\n";
    assert_has(&shown, &[tree, "MPI_Init and MPI_Finalize take 500 ms"]);
}

#[test]
fn another_metric_ranks_by_itself_and_says_what_is_waiting() {
    let mut job =
        Job::single(&[("MPI_Wait", 1, 60.0 * MS), ("scan", 1, 10.0 * MS), ("sort", 1, 30.0 * MS)]);
    job.count("misses", |_, name| if name == "scan" { 4.0 } else { 1.0 });
    let verdict = verdict(&mut job.reader(), Some("misses".into()), Traced::default).unwrap();
    assert_eq!(
        verdict.advice[0].text,
        "scan has 30.8% of misses by itself. The rows above it are waiting."
    );
}

#[test]
fn markdown_shows_names_as_text_and_holds_no_arguments() {
    let mut job = Job::single(&[("<img src=x>|*a*`", 1, 100.0 * MS)]);
    job.region("<img src=x>|*a*`").function = "<img src=x>|*a*`".into();
    let metadata = [("Executable", "/home/me/app"), ("Command Line", "app --input private.csv")];
    job.0.run.processes[0].metadata =
        metadata.map(|(key, value)| (key.into(), value.into())).into();
    let shown = text(|out| write_markdown(&judge(&job), out));
    assert_has(&shown, &["## app\n", "\n\\<img src=x\\>\\|\\*a\\*\\` takes 100.0%"]);
    assert!(!shown.contains("private") && !shown.contains("/home"), "{shown}");
}

#[test]
fn a_killed_run_says_so_first() {
    let mut job = Job::single(&[("solve", 1, 100.0 * MS)]);
    job.0.run.processes[0].state = ProcessState::Unfinished;
    let shown = text(|out| write_text(&judge(&job), None, out, None));
    assert!(
        shown.starts_with("Killed or crashed: a process ended without a final record"),
        "{shown}"
    );
}

proptest! {
    #![proptest_config(seeded())]

    /// A main thread works alone, and then starts its workers in rounds. One of each round has more to do.
    #[test]
    fn savings_equal_those_of_really_sharing_the_work(
        workers in 2u32..9, rounds in 1u32..5, slow in 0u32..8, serial in 0u32..400, extra in 0u32..200,
    ) {
        let [count, steps, serial, extra] = [workers, rounds, serial, extra].map(f64::from);
        let parallel = steps * (160.0 + extra);
        let mut job = with_waits(Job::threads(1 + workers * rounds, |thread| match thread {
            0 => vec![("parse", 1, serial * MS), ("join", 1, parallel * MS)],
            _ if thread % workers == slow % workers => with_background(130.0, &[("solve", 1, (30.0 + extra) * MS)]),
            _ => with_background(130.0, &[("solve", 1, 30.0 * MS)]),
        }));
        for (profile, thread) in job.0.locations.iter_mut().skip(1).zip(0..) {
            profile.began = ((1.0 + f64::from(thread / workers) * (160.0 + extra)) * MS) as u64;
        }
        let (verdict, wall) = (judge(&job), serial + parallel);
        prop_assert_eq!(verdict.worker_count, u64::from(workers));
        assert_near(verdict.time.iter().map(|part| part.time).sum(), wall * MS);
        let computing = verdict.time.iter().find(|part| part.used_for == Use::Computing).unwrap();
        assert_near(computing.time, (serial + steps * (160.0 * count + extra)) / count * MS);
        for (kind, name, time) in [(Kind::SerialPhase, "parse", serial), (Kind::ThreadImbalance, "solve", steps * extra)] {
            let saved = time * (1.0 - 1.0 / count);
            let found = verdict.advice.iter().find(|it| it.kind == kind && it.function.name == name);
            prop_assert_eq!(found.is_some(), saved >= 0.05 * wall, "{:#?}", verdict.advice);
            found.inspect(|it| assert_near(it.saving, saved * MS));
        }
    }
}

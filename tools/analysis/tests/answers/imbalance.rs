use tau_analysis::imbalance::{Imbalance, Options, Reason, Workers, imbalance};
use tau_model::Count;

use crate::job::*;

fn of(job: &Job) -> Imbalance {
    imbalance(&mut job.reader(), &Options::default()).unwrap()
}

/// 64 ranks, four to a host, that all end at 200 s. `slow` ranks multiply the stencil's calls, the
/// length of its calls, and the length of the other function's.
fn solver(slow: std::ops::Range<u32>, [calls, length, other]: [f64; 3]) -> Job {
    let mut job = Job::ranks(64, |rank| {
        let [calls, length, other] =
            if slow.contains(&rank) { [calls, length, other] } else { [1.0; 3] };
        let (stencil, pack) = (100.0 * S * calls * length, 20.0 * S * other);
        let wait = 200.0 * S - stencil - pack;
        vec![
            ("stencil", (1000.0 * calls) as u64, stencil),
            ("pack", 50, pack),
            ("MPI_Wait()", 50, wait),
        ]
    });
    job.0
        .run
        .processes
        .iter_mut()
        .for_each(|process| process.host = format!("n{}", process.node / 4));
    job
}

#[test]
fn the_cause_is_told_from_those_who_wait_for_it() {
    let answer = of(&solver(16..20, [1.6, 1.0, 1.0]));
    assert_near(answer.load_balance.unwrap(), 123.75 / 180.0);
    assert_near(answer.parallel_efficiency.unwrap(), 123.75 / 200.0);
    assert_near(answer.communication_efficiency.unwrap(), 0.9);
    assert_eq!((answer.causes.len(), answer.waiting.len()), (1, 1));
    assert_has(
        &text(|out| tau_render::imbalance::write_text(&answer, out, None)),
        &[
            "64 ranks, 200 s wall. Load balance 0.69 (mean work 124 s, max 180 s)",
            "56.2 s 100 s 104 s 160 s stencil 16-19 1.60x the calls, no slower\n",
            "20.0 s 76.2 s 80.0 s MPI_Wait() (waiting, not the cause)\n",
            "Slow: ranks 16-19, 1.50x the others. More work",
        ],
    );
}

#[test]
fn a_slow_host_is_told_from_more_work() {
    let reason = |job: &Job| of(job).slow.map(|slow| (slow.reason, slow.hosts.join(" ")));
    assert_eq!(reason(&solver(16..20, [1.0, 1.5, 1.5])), Some((Reason::SlowerHost, "n4".into())));
    assert_eq!(reason(&solver(17..18, [1.0, 1.5, 1.5])).unwrap().0, Reason::SlowerCore);
    assert_eq!(reason(&solver(16..20, [1.0, 1.5, 1.0])).unwrap().0, Reason::Unclear);
    assert_eq!(reason(&solver(16..20, [1.0, 1.01, 1.01])), None);

    // Only instructions can tell a host full of larger subdomains from a slow one.
    for (rate_on_slow, expected) in [(1.0, Reason::LongerCalls), (1.0 / 1.5, Reason::SlowerHost)] {
        let mut job = solver(16..20, [1.0, 1.5, 1.5]);
        job.count(
            "instructions",
            |rank, _| if (16..20).contains(&rank) { rate_on_slow } else { 1.0 },
        );
        assert_eq!(reason(&job).unwrap().0, expected);
    }
}

#[test]
fn the_time_of_uncounted_callees_grows_with_their_callers_calls() {
    for (count, group) in
        [(Count::Unknown, "LIBRARY"), (Count::Unknown, "SAMPLES"), (Count::AtLeast, "")]
    {
        let mut job = Job::ranks(3, |rank| {
            let jobs = if rank == 2 { 4000 } else { 1000 };
            let counted = if count == Count::AtLeast { 1_000_000 } else { 0 };
            vec![("repair", jobs, MS), ("repair > multiply", counted, jobs as f64 * MS)]
        });
        (job.region("multiply").count, job.region("multiply").groups) = (count, vec![group.into()]);
        let answer = of(&job);
        assert_eq!(answer.slow.unwrap().reason, Reason::MoreCalls, "{count:?} {group}");
        let blamed = if group == "LIBRARY" { "repair" } else { "multiply" };
        assert_eq!(answer.causes[0].function.name, blamed);
    }
}

#[test]
fn a_shared_core_is_never_called_more_work() {
    // Thread 1 takes twice as long, in the same function as thread 0 or in one of its own.
    for (function, without_cpu_time, if_running) in [
        ("crunch", Reason::Unclear, Reason::LongerCalls),
        ("grind", Reason::OtherFunctions, Reason::OtherFunctions),
    ] {
        let job = Job::threads(2, |thread| {
            let long = if thread == 0 { ("crunch", 10, S) } else { (function, 10, 2.0 * S) };
            vec![("setup", 1, 0.1 * S), long]
        });
        let answer = of(&job);
        let conclusion = tau_render::imbalance::conclusion(&answer);
        assert!(
            !conclusion.contains("More work") && conclusion.contains("CPU_TIME"),
            "{conclusion}"
        );
        assert_eq!(answer.slow.unwrap().reason, without_cpu_time);
        for (running, expected) in [(0.5, Reason::NotRunning), (1.0, if_running)] {
            let mut job = job.clone();
            job.count(
                "CPU_TIME",
                |at, name| if (at, name) == (1, function) { running } else { 1.0 },
            );
            let answer = of(&job);
            assert!(!tau_render::imbalance::conclusion(&answer).contains("CPU_TIME"));
            assert_eq!(answer.slow.unwrap().reason, expected);
        }
    }
}

#[test]
fn an_amount_is_never_blamed_on_the_processor() {
    let of_metric = |job: &Job, metric: &str| {
        let scope = tau_analysis::Scope { metric: Some(metric.into()), ..Default::default() };
        imbalance(&mut job.reader(), &Options { scope, ..Options::default() }).unwrap()
    };
    for (slow, on_others) in [(16..20, 1.0), (17..18, 1.0), (17..18, 0.0)] {
        let mut job = solver(0..0, [1.0; 3]);
        job.count("page-faults", |rank, _| if slow.contains(&rank) { 2.0 } else { on_others });
        let answer = of_metric(&job, "page-faults");
        let shown = text(|out| tau_render::imbalance::write_text(&answer, out, None));
        assert_has(&shown, &["Highest: rank", "Mostly more in each call."]);
        assert!(!shown.to_lowercase().contains("slow") && !shown.contains("long"), "{shown}");
        assert_eq!(answer.slow.unwrap().reason, Reason::LongerCalls);

        job.0.run.metrics[1] =
            tau_model::Metric { name: "BLOCKED_TIME".into(), unit: tau_model::Unit::Nanoseconds };
        assert_eq!(of_metric(&job, "BLOCKED_TIME").slow.unwrap().reason, Reason::NotRunning);
    }
}

#[test]
fn a_metric_that_some_ranks_lack_is_no_evidence() {
    for metric in ["CPU_TIME", "instructions"] {
        let mut job = solver(16..20, [1.0, 1.5, 1.0]);
        job.count(metric, |rank, _| f64::from(!(16..20).contains(&rank)));
        assert_eq!(of(&job).slow.unwrap().reason, Reason::Unclear, "{metric}");
    }
}

#[test]
fn work_on_one_rank_counts_as_zero_on_the_others() {
    let job =
        Job::ranks(8, |rank| vec![(if rank == 0 { "io" } else { "MPI_Bcast()" }, 1, 8.0 * S)]);
    let answer = of(&job);
    let io = &answer.causes[0];
    assert_eq!((io.ran_on, io.min, io.mean, io.excess), (1, 0.0, S, 7.0 * S));
    assert_has(
        &text(|out| tau_render::imbalance::write_text(&answer, out, None)),
        &["io 0 runs on 1 of 8 ranks", "over all 8 ranks"],
    );
}

#[test]
fn imbalances_that_cancel_are_still_shown() {
    let answer = of(&Job::ranks(2, |rank| {
        let (a, b) = if rank == 0 { (3.0 * S, S) } else { (S, 3.0 * S) };
        vec![("a", 1, a), ("b", 1, b), ("MPI_Barrier()", 2, 2.0 * S)]
    }));
    assert_eq!((answer.load_balance.unwrap(), answer.causes.len()), (1.0, 2));
    assert_has(&tau_render::imbalance::conclusion(&answer), &["the functions above are uneven"]);
}

#[test]
fn a_main_thread_counts_only_if_it_shares_the_work() {
    let pool = |main: &'static str| {
        Job::threads(5, |thread| match thread {
            0 => vec![(main, 10, 10.0 * S)],
            3 => vec![("cell", 20, 20.0 * S)],
            _ => vec![("cell", 10, 10.0 * S), ("sync::Barrier::wait", 1, 10.0 * S)],
        })
    };
    for (main, count, balance) in [("main", 4, 0.625), ("cell", 5, 0.6)] {
        let answer = of(&pool(main));
        assert_eq!(
            (answer.across, answer.count, answer.load_balance.unwrap()),
            (Workers::Threads, count, balance)
        );
        assert_eq!(answer.slow.unwrap().workers.list, "3");
    }
}

#[test]
fn threads_of_several_ranks_can_be_compared_and_waits_named() {
    let mut job = Job::new();
    for (rank, thread) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
        let work = if (rank, thread) == (1, 1) { 4 } else { 1 };
        job.thread(
            rank,
            thread,
            &[("work", work, work as f64 * S), ("pop", 1, (4 - work) as f64 * S)],
        );
    }
    assert_eq!(of(&job).load_balance, Some(1.0));
    let mut options = Options { across: Some(Workers::Threads), ..Options::default() };
    options.scope.waiting.push("pop".into());
    let slow = imbalance(&mut job.reader(), &options).unwrap().slow.unwrap();
    assert_eq!((&*slow.workers.list, slow.reason), ("1.0.1", Reason::MoreCalls));
}

#[test]
fn more_slow_ranks_than_are_kept_are_still_all_named() {
    let load = |rank| if rank >= 700 { 2 } else { 1 };
    let answer = of(&Job::ranks(1300, |rank| vec![("f", load(rank), load(rank) as f64 * S)]));
    assert!(answer.causes[0].slowest.truncated);
    assert!((256..600).contains(&answer.causes[0].slowest.count));
    let slow = answer.slow.unwrap();
    assert_eq!((&*slow.workers.list, slow.reason), ("700-1299", Reason::MoreCalls));
}

#[test]
fn a_difference_of_microseconds_makes_no_rank_slow() {
    let job = |unit: f64| {
        Job::ranks(4, move |rank| vec![("f", 1, if rank == 2 { 90.0 } else { 10.0 } * unit)])
    };
    let answer = of(&job(S / 1e6));
    assert!(answer.slow.is_none() && answer.causes.is_empty());
    assert_eq!(of(&job(S / 1e3)).slow.unwrap().workers.list, "2");
}

#[test]
fn the_balance_of_threads_is_split_between_and_within_their_ranks() {
    let mut job = Job::new();
    for (rank, thread, work) in [(0, 0, 1.0), (0, 1, 1.0), (1, 0, 1.0), (1, 1, 5.0)] {
        job.thread(rank, thread, &[("work", 1, work * S)]);
    }
    // A library's own thread changes nothing.
    job.thread(1, 1_000_000, &[]);
    let options = Options { across: Some(Workers::Threads), ..Options::default() };
    let answer = imbalance(&mut job.reader(), &options).unwrap();
    assert_eq!((answer.count, answer.load_balance), (4, Some(0.4)));
    assert_near(answer.between_ranks.unwrap(), 2.0 / 3.0);
    assert_near(answer.within_ranks.unwrap(), 4.0 / 6.0);
    assert_has(&tau_render::imbalance::conclusion(&answer), &["Slow: thread 1 of rank 1,"]);
}

#[test]
fn one_thread_has_no_balance() {
    let error =
        imbalance(&mut Job::single(&[("f", 1, S)]).reader(), &Options::default()).unwrap_err();
    assert_has(&error.to_string(), &["only one thread"]);
}

use proptest::prelude::*;
use tau_analysis::{Mark, Scope, Summary, SummaryOptions};
use tau_model::{Count, FutureStats, ProbeCost};

use crate::job::*;
use crate::summary::{job_of, stacks};

const COST: ProbeCost = ProbeCost { inside: 10.0, outside: 20.0, throttled: 1.0 };

pub fn summary(mut job: Job, compensate: Option<bool>) -> Summary {
    job.0.run.processes[0].probe_cost = Some(COST);
    let scope = Scope { compensate, ..Scope::default() };
    job.summary(&SummaryOptions { scope, paths: true, ..Default::default() })
}

/// A 2 ns accessor, called 10^9 times from a loop that costs nothing, beside one real second.
fn accessor() -> Job {
    let sum = ("sum", 1, 20.0 * S + 10.0);
    Job::single(&[
        ("", 0, 40.0),
        sum,
        ("sum > get", 1_000_000_000, 12.0 * S),
        ("real", 1, S + 10.0),
    ])
}

#[test]
fn subtracting_restores_the_true_times() {
    for job in [accessor(), accessor().flat()] {
        let summary = summary(job, Some(true));
        let times = |name| {
            (entry(&summary, name).figures.exclusive, entry(&summary, name).figures.inclusive)
        };
        assert_eq!(
            [times("get"), times("sum"), times("real")],
            [(2.0 * S, 2.0 * S), (0.0, 2.0 * S), (S, S)]
        );
        assert_eq!(summary.overview.total, 3.0 * S);
    }
}

#[test]
fn the_overhead_is_stated_and_its_rows_are_marked_either_way() {
    for compensate in [true, false] {
        let summary = summary(accessor(), Some(compensate));
        let overhead = summary.overview.overhead.unwrap();
        assert_eq!((overhead.subtracted, (overhead.share * 1e3).round()), (compensate, 909.0));
        assert_eq!(entry(&summary, "get").figures.marks, [Mark::Overhead]);
        assert_eq!(entry(&summary, "real").figures.marks, []);
        assert_eq!(summary.findings()[0].function.name, "get");
    }
}

#[test]
fn the_run_can_ask_for_it_and_the_reader_has_the_last_word() {
    let mut job = accessor();
    job.0.run.processes[0].metadata.push(("TAU_COMPENSATE".into(), "On".into()));
    let subtracted = |job, choice| summary(job, choice).overview.overhead.unwrap().subtracted;
    assert!(subtracted(job.clone(), None));
    assert!(!subtracted(job, Some(false)) && !subtracted(accessor(), None));
}

#[test]
fn throttled_calls_cost_little_and_polls_cost_like_calls() {
    let mut job = Job::single(&[("loop", 1, S), ("loop > tiny", 1100, 5000.0), ("task", 1, S)]);
    job.change("tiny", |totals| totals.untimed_calls = 1000);
    job.region("tiny").throttled = true;
    let region = job.id("task");
    job.0.locations[0].futures.push(FutureStats { region, polls: 50, ..Default::default() });
    let summary = summary(job, None);
    let (tiny, overhead) =
        (&entry(&summary, "tiny").figures, |name| entry(&summary, name).figures.overhead);
    assert_eq!((&tiny.marks[..], tiny.per_call), (&[Mark::Throttled][..], Some(50.0)));
    assert_near(overhead("loop").unwrap(), 10.0 + 100.0 * 20.0 + 1000.0);
    assert_near(overhead("task").unwrap(), 500.0);
}

#[test]
fn automatic_probes_and_the_slow_path_add_their_own_costs() {
    let mut job = Job::single(&[("", 0, MS), ("by_hand", 100, MS), ("automatic", 1000, MS)]);
    let run = &mut job.0.run;
    let automatic = run.regions.iter().position(|it| it.name == "automatic").unwrap();
    run.region_mut(automatic as u32).automatic = true;
    run.processes[0].automatic_probe_cost = Some(ProbeCost { inside: 70.0, ..COST });
    // That is 10 ns for each call, the root's included, and half of it is inside.
    let calls: u64 = job.0.locations[0].tree.iter().map(|node| node.totals.calls).sum();
    job.0.locations[0].slow_path.other = 10.0 * calls as f64;
    let summary = summary(job, None);
    let overhead = |name| entry(&summary, name).figures.overhead.unwrap();
    assert_near(overhead("by_hand"), 100.0 * (10.0 + 5.0));
    assert_near(overhead("automatic"), 1000.0 * (70.0 + 5.0));
}

#[test]
fn what_samples_found_in_the_probes_is_taken_from_the_whole_estimate() {
    // The calls cost 900 ms. Samples found 850 of those, which have left the functions' times.
    let mut job = Job::single(&[
        ("sum", 1, 100.0 * MS),
        ("sum > get", 900_000_000, 50.0 * MS),
        ("sum > [TAU overhead]", 0, 850.0 * MS),
    ]);
    job.change("get", |totals| totals.untimed_calls = totals.calls);
    let share = summary(job, None).overview.overhead.unwrap().share;
    assert_eq!((share * 1e3).round(), 900.0);
}

#[test]
fn throttling_is_advised_only_where_it_is_off() {
    for (throttle, remedy) in [("0", "TAU_THROTTLE=1"), ("1", "Remove its timer")] {
        let mut job = Job::single(&[("", 0, MS), ("small", 10_005, MS)]);
        job.0.run.processes[0].probe_cost = Some(COST);
        job.0.run.processes[0].metadata.push(("TAU_THROTTLE".into(), throttle.into()));
        let report = tau_analysis::report::report(&mut job.reader(), &Default::default()).unwrap();
        assert_has(&report.findings[0].text, &[remedy]);
    }
}

#[test]
fn the_function_whose_probes_cost_most_is_blamed() {
    // In this run 30 counted calls cost as much as a timed one.
    for (counted, blamed, remedy) in
        [(400_000, "tiny", "Its calls are only counted"), (200_000, "small", "Remove its timer")]
    {
        let calls = [("", 0, MS), ("tiny", counted + 100, MS), ("small", 10_005, MS)];
        let mut job = Job::single(&calls);
        job.change("tiny", |totals| totals.untimed_calls = counted);
        job.change("small", |totals| totals.untimed_calls = 5);
        job.0.run.processes[0].probe_cost = Some(COST);
        let report = tau_analysis::report::report(&mut job.reader(), &Default::default()).unwrap();
        assert_has(&report.findings[0].text, &[&format!("calls of {blamed}."), remedy]);
    }
}

#[test]
fn probes_that_were_switched_off_are_blamed_although_few_of_their_calls_were_counted() {
    for (count, remedy) in [(Count::AtLeast, "--refine"), (Count::Exact, "TAU_INTERPOSE=0")] {
        let mut job = Job::single(&[("pow", 1000, 80.0 * MS), ("[TAU overhead]", 0, 20.0 * MS)]);
        (job.region("pow").count, job.region("pow").automatic) = (count, true);
        job.region("[TAU overhead]").count = Count::Unknown;
        assert_has(&summary(job, None).findings()[0].text, &[remedy]);
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn no_time_falls_below_zero_and_the_tree_still_adds_up(stacks in stacks()) {
        let summary = summary(job_of(&stacks), Some(true));
        let measured: f64 = stacks.iter().map(|(_, time)| time).sum();
        let total = summary.overview.total;
        prop_assert!((total + summary.overview.overhead.unwrap().time - measured).abs() < 1e-6);
        prop_assert!((summary.tree[0].totals.inclusive - total).abs() < 1e-6);
        for (_, entry) in summary.ran() {
            let (exclusive, inclusive) = (entry.figures.exclusive, entry.figures.inclusive);
            prop_assert!(0.0 <= exclusive && exclusive <= inclusive + 1e-6 && inclusive <= total + 1e-6);
        }
    }
}

#[test]
fn the_start_the_exit_and_the_runtimes_threads_are_overhead() {
    let mut job = Job::single(&[("sum", 1, 100.0 * MS)]);
    let process = &mut job.0.run.processes[0];
    (process.start_and_exit, process.taken_by_threads) = (25.0 * MS, 5.0 * MS);
    let overhead = summary(job, None).overview.overhead.unwrap();
    let figures = [overhead.time / MS, 100.0 * overhead.share, 100.0 * overhead.distortion];
    assert_eq!(figures.map(f64::round), [5.0, 24.0, 5.0]);
}

#[test]
fn measured_overhead_counts_even_where_its_row_has_no_time_for_it() {
    // The work of recording allocations is spread over the calls, and nearly all of those are of a tiny function.
    let mut job =
        Job::single(&[("sum", 1, 99.0 * MS), ("sum > a", 1, 0.0), ("sum > a > b", 9_998, MS)]);
    job.0.locations[0].slow_path.other = 20.0 * MS;
    let overhead = summary(job, None).overview.overhead.unwrap();
    assert!(overhead.time < 2.0 * MS, "{overhead:?}");
    assert_eq!((100.0 * overhead.share).round(), 20.0);
}

#[test]
fn only_automatic_probes_have_side_effects_and_more_samples_make_the_share_surer() {
    let percent = |is_automatic, samples| {
        // The probes take 3 s of 15.
        let mut job = Job::single(&[("sum", 1, 5.0 * S), ("sum > get", 100_000_000, 10.0 * S)]);
        std::sync::Arc::make_mut(&mut job.0.run.regions)[1].automatic = is_automatic;
        job.0.locations[0].samples = samples;
        let overhead = summary(job, None).overview.overhead.unwrap();
        [overhead.share, overhead.uncertainty].map(|it| (100.0 * it).round())
    };
    assert_eq!(percent(false, 0), [20.0, 0.0]);
    assert_eq!([percent(false, 100), percent(false, 400)], [[20.0, 8.0], [20.0, 4.0]]);
    assert_eq!([percent(true, 0), percent(true, 400)], [[26.0, 13.0], [23.0, 16.0]]);
}

#[test]
fn automatic_probes_widen_an_estimate_but_do_not_blunt_a_comparison() {
    let job = |is_automatic, in_sum| {
        let mut job = Job::single(&[("sum", 1, in_sum * S), ("sum > get", 100_000_000, 10.0 * S)]);
        job.region("get").automatic = is_automatic;
        job.change("sum", |totals| totals.measures.add_variance(0, (0.01 * S).powi(2)));
        summary(job, None)
    };
    let hundredths = |run, name| (entry(&run, name).figures.uncertainty / S * 100.0).round();
    assert_eq!(hundredths(job(false, 5.0), "sum"), 2.0);
    // 8% of 15 s may have moved, and a third of the time is this function's.
    assert_eq!(hundredths(job(true, 5.0), "sum"), 113.0);
    assert_eq!(hundredths(job(true, 5.0), "get"), 0.0, "it is timed");
    let diff =
        tau_analysis::diff::compare(&[job(true, 5.0)], &[job(true, 5.8)], &Default::default());
    assert!(diff.unwrap().changes.iter().any(|it| it.function.name == "sum"));
}

#[test]
fn without_samples_the_time_of_the_shortest_counted_calls_is_in_doubt() {
    for (samples, uncertainty, hot) in [(0, 2.0 * S, "solve"), (3_000, 0.0, "get")] {
        let job = || {
            let mut job =
                Job::single(&[("solve", 1, 1.5 * S), ("solve > get", 1_000_000_000, 1.9 * S)]);
            job.change("get", |totals| totals.untimed_calls = totals.calls);
            std::sync::Arc::make_mut(&mut job.0.run.regions)
                .iter_mut()
                .for_each(|it| it.automatic = true);
            let process = &mut job.0.run.processes[0];
            (process.probe_cost, process.automatic_probe_cost) = (Some(COST), Some(COST));
            (job.0.locations[0].samples, job.0.locations[0].looks) = (samples, 10_000);
            job
        };
        let found = entry(&summary(job(), None), "get").figures.metrics["TIME"].uncertainty;
        assert_eq!(found.round(), uncertainty);
        let verdict =
            tau_analysis::verdict::verdict(&mut job().reader(), None, Default::default).unwrap();
        assert_eq!(verdict.advice[0].function.name, hot);
        assert_eq!(verdict.functions[0].function.name, "get");
    }
}

use fastrand::Rng;
use tau_analysis::diff::{Diff, Kind, MOST_RUNS_FACTOR, Options, Verdict, compare};
use tau_model::{ProcessState, Unit};

use crate::job::*;

const GATE: Options =
    Options { fail_over: Some(0.05), counts_only: false, fixed_metric: false, top: None };

fn diff(before: &[Job], after: &[Job], options: &Options) -> Diff {
    let [before, after] =
        [before, after].map(|side| side.iter().map(Job::measured).collect::<Vec<_>>());
    compare(&before, &after, options).unwrap()
}

fn kinds(diff: &Diff) -> Vec<(&str, Kind)> {
    diff.changes.iter().map(|change| (change.function.name.as_str(), change.kind)).collect()
}

fn before() -> Job {
    Job::single(&[
        ("step", 100, 3.0 * S),
        ("step > refresh", 100, MS),
        ("step > refresh > rebuild", 200, 10.0 * MS),
        ("init", 1, MS),
        ("init > rebuild", 1000, 50.0 * MS),
        ("solve", 10, S),
        ("legacy", 1, 20.0 * MS),
    ])
}

/// `step` now refreshes ten times as often, and `solve` is slower.
fn after() -> Job {
    let mut job = Job::single(&[
        ("step", 100, 3.0 * S),
        ("step > refresh", 1000, MS),
        ("step > refresh > rebuild", 2000, 100.0 * MS),
        ("init", 1, MS),
        ("init > rebuild", 1000, 50.0 * MS),
        ("solve", 10, 1.5 * S),
        ("check|`bounds`", 5, 40.0 * MS),
    ]);
    (job.region("step").file, job.region("step").line) = ("step.rs".into(), 57);
    job
}

#[test]
fn called_more_is_told_from_slower_and_traced_to_its_origin() {
    let diff = diff(&[before()], &[after()], &GATE);
    let expected = [
        ("solve", Kind::Slower),
        ("rebuild", Kind::CalledMore),
        ("check|`bounds`", Kind::New),
        ("legacy", Kind::Gone),
    ];
    assert_eq!(kinds(&diff), expected);
    assert_eq!((diff.verdict, diff.exit_status()), (Verdict::Regression, 1));
    assert_has(
        &text(|out| tau_render::diff::write_text(&diff, out, None)),
        &[
            "total TIME 4.08 s -> 4.69 s +14.9%\nREGRESSION of more than 5.0%",
            "+90.0 ms +2.2% 1,200 -> 3,000 50.0 us called more rebuild\n",
            "1,800 new calls from refresh, because of step (step.rs:57)",
            "noise cannot be told from change",
        ],
    );
    assert_has(
        &text(|out| tau_render::diff::write_markdown(&diff, out)),
        &["### REGRESSION", "| new | `` check\\|`bounds` ``<br>"],
    );
}

#[test]
fn the_gate_fails_only_beyond_its_threshold() {
    let status =
        |a: Job, b: Job, fail_over| diff(&[a], &[b], &Options { fail_over, ..GATE }).exit_status();
    assert_eq!(status(before(), after(), Some(0.15)), 0);
    assert_eq!(status(before(), after(), None), 0);
    assert_eq!(status(before(), before(), Some(0.0)), 0);
    assert_eq!(diff(&[after()], &[before()], &GATE).verdict, Verdict::Improvement);
    let mut killed = before();
    killed.0.run.processes[0].state = ProcessState::Unfinished;
    assert_eq!(status(after(), killed, Some(0.05)), 2);
}

#[test]
fn counts_ignore_time_and_notice_one_function_among_many_calls() {
    let job = |time, calls| [Job::single(&[("hot", 1_000_000, time), ("rebuild", calls, 1.0)])];
    let options = Options { counts_only: true, ..GATE };
    assert_eq!(diff(&job(S, 10), &job(9.0 * S, 10), &options).verdict, Verdict::Unchanged);
    let more = diff(&job(S, 10), &job(S, 11), &options);
    assert_eq!((kinds(&more), more.exit_status()), (vec![("rebuild", Kind::CalledMore)], 1));
}

#[test]
fn lost_parallelism_is_a_regression_though_the_work_is_the_same() {
    let job = |idle| [Job::threads(2, |t| vec![("work", 1, S), ("", 0, f64::from(t) * idle)])];
    assert_eq!(diff(&job(0.0), &job(S), &GATE).verdict, Verdict::Regression);
}

#[test]
fn other_conditions_are_flagged_but_another_path_is_not() {
    let with = |mut job: Job, compiler: &str, command: &str| {
        let metadata = [("Compiler", compiler), ("Command Line", command)];
        job.0.run.processes[0].metadata = metadata.map(|(k, v)| (k.into(), v.into())).into();
        [job]
    };
    let what =
        |a, b: [Job; 1]| diff(a, &b, &GATE).differences.iter().map(|d| d.what).collect::<Vec<_>>();
    let base = with(before(), "rustc 1.95", "old/sim a.toml");
    assert_eq!(what(&base, with(before(), "rustc 1.95", "new/sim a.toml")), [""; 0]);
    let mut other = Job::threads(2, |_| vec![("f", 9, S)]);
    other.region("f").throttled = true;
    let all = ["compiler", "arguments", "threads", "throttled functions"];
    assert_eq!(what(&base, with(other, "rustc 1.96", "new/sim b.toml")), all);
}

#[test]
fn only_functions_that_the_sides_throttle_differently_get_a_warning() {
    let side = |runs: [&str; 2]| {
        runs.map(|throttled| {
            let mut job = Job::single(&[("a", 9, S), ("b", 9, S), ("c", 9, S)]);
            throttled.split(' ').for_each(|name| job.region(name).throttled = true);
            job
        })
    };
    let said = |before, after| {
        let diff = diff(&side(before), &side(after), &GATE);
        text(|out| tau_render::diff::write_text(&diff, out, None))
    };
    assert!(!said(["a", "a b"], ["a b", "a"]).contains("Warning"));
    let expected = "differ in throttled functions: \"none\" -> \"c\"\n";
    assert_has(&said(["a", "a b"], ["a b c", "a c"]), &[expected]);
}

#[test]
fn a_condition_that_varies_alike_on_both_sides_is_not_called_a_change() {
    let side = [1, 2].map(|threads| Job::threads(threads, |_| vec![("f", 9, S)]));
    let said = text(|out| tau_render::diff::write_text(&diff(&side, &side, &GATE), out, None));
    assert_has(&said, &["the runs within each side differ in threads: \"1\", \"2\"\n"]);
}

#[test]
fn a_debug_build_is_not_like_a_release_one() {
    let built = |profile: &str| {
        let mut job = before();
        job.0.run.processes[0].metadata = vec![("Cargo Profile".into(), profile.into())];
        [job]
    };
    let differences = diff(&built("release"), &built("debug"), &GATE).differences;
    assert_eq!(differences.iter().map(|found| found.what).collect::<Vec<_>>(), ["build"]);
}

/// Worked by hand: each side's variance is 1/3, so the margin is t(0.975, 4) = 2.776 times the
/// root of 2/3. Of five runs the extremes do not count, and the same arithmetic gives 4/6 a side.
#[test]
fn intervals_are_welchs_and_shrug_off_an_outlier() {
    let side =
        |times: &[f64]| times.iter().map(|&t| Job::single(&[("f", 1, t)])).collect::<Vec<_>>();
    let margin = |a, b| {
        let total = diff(&side(a), &side(b), &GATE).total;
        (total.change, ((total.interval.unwrap().1 - total.change) * 1e3).round() / 1e3)
    };
    assert_eq!(margin(&[9.0, 10.0, 11.0], &[12.0, 13.0, 14.0]), (3.0, 2.267));
    assert_eq!(
        margin(&[1.0, 9.0, 10.0, 11.0, 900.0], &[12.0, 12.0, 13.0, 14.0, 14.0]),
        (3.0, 3.206)
    );
}

/// Twenty functions. Each run has a speed of its own, each function varies too, and one run in
/// twenty is disturbed.
fn noisy(rng: &mut Rng, regression: f64) -> Job {
    let mut noise = |size: f64| 1.0 + size * ((0..12).map(|_| rng.f64()).sum::<f64>() - 6.0);
    let speed = noise(0.02) * if noise(1.0) > 2.645 { 1.5 } else { 1.0 };
    let names: Vec<_> = (0..20).map(|i| format!("f{i}")).collect();
    let time = |i| if i == 7 { 1.0 + 20.0 * regression } else { 1.0 };
    let paths =
        names.iter().enumerate().map(|(i, name)| (&**name, 10, time(i) * S * speed * noise(0.05)));
    Job::single(&paths.collect::<Vec<_>>())
}

#[test]
fn noise_rarely_alarms_and_a_planted_tenth_is_found() {
    let mut rng = Rng::with_seed(1);
    let mut trial = |regression| {
        let [a, b] =
            [0.0, regression].map(|r| (0..7).map(|_| noisy(&mut rng, r)).collect::<Vec<_>>());
        diff(&a, &b, &GATE)
    };
    let same: Vec<_> = (0..100).map(|_| trial(0.0)).collect();
    assert!(same.iter().filter(|diff| diff.exit_status() == 1).count() <= 5);
    assert!(same.iter().filter(|diff| !diff.changes.is_empty()).count() <= 10);
    let blames = |diff: &Diff| diff.exit_status() == 1 && kinds(diff)[0] == ("f7", Kind::Slower);
    let found = (0..100).filter(|_| blames(&trial(0.1))).count();
    assert!(found >= 95, "{found}");
}

/// Four functions that take `seconds`, on a machine that is now and then 45% slower. If it is
/// `crowded`, each also loses up to three times its time to other programs.
fn on_a_shared_machine(rng: &mut Rng, seconds: [f64; 4], crowded: bool) -> Job {
    const NAMES: [&str; 4] = ["assemble", "smooth", "reduce", "rebuild"];
    let pace = if rng.bool() { 1.45 } else { 1.0 } * (1.0 + 0.1 * rng.f64());
    let stretches = NAMES.map(|_| if crowded { 1.0 + 3.0 * rng.f64() } else { 1.0 });
    let time = |i: usize| seconds[i] * S * pace * stretches[i] * (1.0 + 0.02 * rng.f64());
    let paths: Vec<_> = (0..4).map(time).zip(NAMES).map(|(time, name)| (name, 10, time)).collect();
    let mut job = Job::single(&paths);
    if crowded {
        let stretch = |name: &str| NAMES.iter().position(|&n| n == name).map(|i| stretches[i]);
        job.count("CPU_TIME", |_, name| 1.0 / stretch(name).unwrap_or(1.0));
        job.0.run.metrics[1].unit = Unit::Nanoseconds;
    }
    job
}

const USUAL: [f64; 4] = [4.5, 3.0, 2.0, 0.5];

/// Forty comparisons of seven runs that take `USUAL` with seven that take `seconds`.
fn trials(seconds: [f64; 4], crowded: bool, options: &Options) -> Vec<Diff> {
    let mut rng = Rng::with_seed(2);
    let mut side = |seconds| [(); 7].map(|()| on_a_shared_machine(&mut rng, seconds, crowded));
    (0..40).map(|_| diff(&side(USUAL), &side(seconds), options)).collect()
}

fn failures(trials: &[Diff]) -> usize {
    trials.iter().filter(|diff| diff.exit_status() == 1).count()
}

#[test]
fn a_tenth_is_found_on_a_machine_whose_noise_is_far_larger() {
    for crowded in [false, true] {
        assert!(failures(&trials(USUAL, crowded, &GATE)) <= 2);
        let mut found = trials([4.5, 4.0, 2.0, 0.5], crowded, &GATE);
        found.retain(|diff| diff.exit_status() == 1 && kinds(diff)[0] == ("smooth", Kind::Slower));
        assert!(found.len() >= 38, "{crowded}: {}", found.len());
        let adjusted = found[0].adjusted.unwrap().relative();
        assert!((adjusted - 0.1).abs() < 0.02, "{adjusted}");
        assert_eq!(found[0].metric.name, if crowded { "CPU_TIME" } else { "TIME" });
        assert_has(
            &text(|out| tau_render::diff::write_text(&found[0], out, None)),
            &["at equal machine speed"],
        );
    }
}

#[test]
fn adjusting_neither_hides_a_common_slowdown_nor_turns_a_gain_into_a_loss() {
    assert_eq!(failures(&trials(USUAL.map(|time| 2.5 * time), false, &GATE)), 40);
    assert!(failures(&trials([3.0, 3.0, 2.0, 0.5], false, &GATE)) <= 1);
}

#[test]
fn noise_that_could_hide_a_regression_is_said_to() {
    let all = trials(USUAL, true, &Options { fixed_metric: true, ..GATE });
    let unsure: Vec<_> = all.iter().filter(|diff| diff.verdict == Verdict::Inconclusive).collect();
    assert!(unsure.len() >= 34 && unsure[0].exit_status() == 2, "{}", unsure.len());
    let said = text(|out| tau_render::diff::write_text(unsure[0], out, None));
    assert_has(&said, &["Too noisy to rule out a regression of 5.0%", "add runs, or use"]);

    let time_alone = [1.0, 1.5, 2.0].map(|seconds| Job::single(&[("solve", 1, seconds * S)]));
    let unsure = diff(&time_alone, &time_alone, &GATE);
    assert_has(
        &text(|out| tau_render::diff::write_text(&unsure, out, None)),
        &["TAU_METRICS=TIME,CPU_TIME"],
    );
}

#[test]
fn a_noisy_comparison_lists_the_function_that_may_have_regressed() {
    let job = |(get, rest)| Job::single(&[("get", 1, get * S), ("rest", 1, rest * S)]);
    let before = [(1.0, 4.0), (1.2, 5.0), (0.8, 6.0)].map(job);
    let after = [(2.5, 4.0), (4.0, 6.0), (5.5, 5.0)].map(job);
    let unsure = diff(&before, &after, &GATE);
    assert_eq!(unsure.verdict, Verdict::Inconclusive);
    assert_eq!((kinds(&unsure), unsure.changes[0].sure), (vec![("get", Kind::Slower)], false));
}

/// How many of 100 comparisons end with each status, if they take more runs as `cargo tau compare`
/// does. `run` is told whether it is for the later commit.
fn statuses(mut run: impl FnMut(bool) -> Job) -> [usize; 3] {
    let mut counts = [0; 3];
    for _ in 0..100 {
        let (mut before, mut after, mut wanted) = (Vec::new(), Vec::new(), 7);
        let status = loop {
            before.resize_with(wanted, || run(false).measured());
            after.resize_with(wanted, || run(true).measured());
            let diff = compare(&before, &after, &GATE).unwrap();
            let Some(more) = diff.runs_wanted(7 * MOST_RUNS_FACTOR) else {
                break diff.exit_status();
            };
            wanted = more;
        };
        counts[usize::from(status)] += 1;
    }
    counts
}

#[test]
fn with_more_runs_a_commit_passes_against_itself_and_a_slower_one_does_not() {
    let rng = &mut Rng::with_seed(3);
    let same = [
        statuses(|_| noisy(rng, 0.0)),
        statuses(|_| on_a_shared_machine(rng, USUAL, false)),
        statuses(|_| on_a_shared_machine(rng, USUAL, true)),
    ];
    assert!(same.iter().all(|[passed, ..]| *passed >= 95), "{same:?}");
    // Scaling to one machine speed cannot tell this slowdown from noise.
    let slower = |is_later| USUAL.map(|time| if is_later { 1.1 * time } else { time });
    let common = statuses(|is_later| on_a_shared_machine(rng, slower(is_later), false));
    assert!(common[0] <= 5, "{common:?}");
}

#[test]
fn a_cpu_time_that_some_ranks_lack_is_not_fallen_back_on() {
    let mut rng = Rng::with_seed(2);
    let mut side = [(); 7].map(|()| on_a_shared_machine(&mut rng, USUAL, true));
    assert_eq!(diff(&side, &side, &GATE).metric.name, "CPU_TIME");
    let text = "CPU_TIME was recorded by only 1 of 2 processes";
    side[3].0.run.report(tau_model::Problem::new(tau_model::ProblemKind::Lost, text));
    assert_eq!(diff(&side, &side, &GATE).metric.name, "TIME");
}

#[test]
fn a_longer_sleep_is_a_regression_though_cpu_time_is_steady() {
    let side = |asleep: f64| {
        [1.0, 1.3, 1.1, 1.2, 1.0].map(|noise| {
            let mut job = Job::single(&[("poll", 1, asleep * noise * S)]);
            job.count("CPU_TIME", |_, _| 0.01 / asleep / noise);
            job.0.run.metrics[1].unit = Unit::Nanoseconds;
            job
        })
    };
    let slower = diff(&side(1.0), &side(2.0), &GATE);
    assert_eq!((slower.verdict, &*slower.metric.name), (Verdict::Regression, "TIME"));
}

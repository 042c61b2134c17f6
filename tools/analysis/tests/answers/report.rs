use tau_analysis::report::{Options, Over, View, report};
use tau_analysis::{Filter, Rollup, SummaryOptions};
use tau_model::{Role, Spread, ValueStats};

use crate::job::*;

fn shown(job: &Job, options: &Options) -> String {
    text(|out| {
        tau_render::report::write_text(&report(&mut job.reader(), options).unwrap(), out, None)
    })
}

fn view(view: View) -> Options {
    Options { view, ..Options::default() }
}

fn solver() -> Job {
    let mut job = Job::single(&[
        ("main", 1, S),
        ("main > setup", 1, 0.0),
        ("main > setup > mesh::pack", 10, S),
        ("main > step", 100, 2.0 * S),
        ("main > step > mesh::pack", 200, 2.0 * S),
        ("main > step > apply<f64>", 100, 3.0 * S),
        ("main > step > apply<f32>", 100, S),
    ]);
    let pack = job.region("mesh::pack");
    (pack.file, pack.line, pack.groups) =
        ("halo.rs".into(), 40, vec!["FIELD".into(), "Halo".into()]);
    job.region("step").phase = true;
    job
}

#[test]
fn the_ranking_folds_instantiations_and_gives_places() {
    let expected = "\
job: 10.0 s wall, 1 thread; 10.0 s busy; overhead unknown

excl% excl incl calls per call function place
40.0% 4.00 s 4.00 s 200 20.0 ms apply
3.00 s 3.00 s 100 30.0 ms apply<f64>
1.00 s 1.00 s 100 10.0 ms apply<f32>
30.0% 3.00 s 3.00 s 210 14.3 ms mesh::pack halo.rs:40
and 4 more rows (--all)

Next: tau report --callers apply | tau report --phases
";
    assert_eq!(shown(&solver(), &Options { top: Some(2), ..Options::default() }), expected);
}

#[test]
fn a_traced_job_leads_on_to_its_waits() {
    let mut job = Job::ranks(2, |_| vec![("main", 1, S)]);
    assert!(!shown(&job, &Options::default()).contains("tau waits"));
    job.0.run.processes[0].metadata.push((tau_model::runfile::TRACE_FILE_KEY.into(), "t".into()));
    assert_has(&shown(&job, &Options::default()), &["tau waits"]);
}

#[test]
fn trees_run_both_ways() {
    let down = shown(&solver(), &Options { min_share: 0.15, ..view(View::Tree) });
    assert_has(
        &down,
        &["1 main\n80.0% 8.00 s 2.00 s 100 step\n40.0% 4.00 s 4.00 s 200 apply\n", "and 2 more"],
    );
    let largest = shown(&solver(), &Options { top: Some(3), ..view(View::Tree) });
    assert_has(&largest, &["1 main\n80.0% 8.00 s 2.00 s 100 step\nand "]);
    let up = shown(&solver(), &view(View::BottomUp));
    let pack = "210 mesh::pack halo.rs:40\n20.0% 2.00 s 200 <- step\n20.0% 2.00 s 200 <- main\n10.0% 1.00 s 10 <- setup\n";
    assert_has(&up, &[pack]);
}

#[test]
fn a_throttled_function_obeys_the_least_share_too() {
    let mut job = Job::single(&[("main", 1, S), ("main > hash", 1000, MS)]);
    job.change("hash", |totals| totals.untimed_calls = 900);
    let tree = shown(&job, &Options { min_share: 0.05, ..view(View::Tree) });
    assert!(tree.ends_with("1 main\nand 1 more row (--all)\n"), "{tree}");
}

#[test]
fn a_function_has_one_share_in_the_ranking_and_the_trees() {
    let mut job = Job::single(&[
        ("main", 1, S),
        ("main > solve", 1, 3.0 * S),
        ("main > park", 1, 6.0 * S),
        ("main > pause", 1, MS),
        ("main > pause > park", 1, 2.0 * S),
    ]);
    job.region("park").role = Role::Idle;
    assert_has(&shown(&job, &view(View::Flat)), &["75.0% 3.00 s 3.00 s 1 3.00 s solve"]);
    assert_has(&shown(&job, &view(View::BottomUp)), &["75.0% 3.00 s 1 solve"]);
    let expected = "100.0% 12.0 s 1.00 s 1 main\n75.0% 3.00 s 3.00 s 1 solve\n\
        idle 6.00 s 6.00 s 1 park\nincl includes idle time, and incl% does not.\nand 2 more rows";
    assert_has(&shown(&job, &Options { min_share: 0.05, ..view(View::Tree) }), &[expected]);
}

#[test]
fn a_large_root_is_explained() {
    let harness = |thread| if thread == 0 { vec![("", 0, S)] } else { vec![("test", 1, S)] };
    let explanation = ".TAU application is the time outside all timers";
    assert_has(&shown(&Job::threads(2, harness), &Options::default()), &[explanation]);
    assert!(!shown(&solver(), &Options::default()).contains(explanation));
}

/// Says that the timer's calls on the first thread took these times, all of it their own.
fn with_calls(job: &mut Job, name: &str, times: [u64; 2]) {
    let squares = times.map(|time| u128::from(time).pow(2)).iter().sum();
    let (id, rows) = (job.id(name), &mut job.0.locations[0].rows);
    rows.iter_mut().find(|row| row.region == id).unwrap().totals.spread =
        Spread::from_sums(2, times[0] + times[1], squares, times[0], times[1]);
}

#[test]
fn the_mean_call_lies_between_the_shortest_and_the_longest() {
    let across = Options { across: Some(Over::Calls), ..Options::default() };
    let mut launcher = Job::threads(2, |thread| match thread {
        0 => vec![("solve", 2, 400.0)],
        _ => vec![("solve > task", 8, 100.0), ("solve > task > cell", 8, 900.0)],
    });
    launcher.region("task").role = Role::Task;
    with_calls(&mut launcher, "solve", [100, 300]);
    assert_has(&shown(&launcher, &across), &["1.40 us 2 100 ns 200 ns 300 ns 100 ns solve"]);

    let mut recursive = Job::single(&[("walk", 1, 10.0), ("walk > walk", 1, 390.0)]);
    with_calls(&mut recursive, "walk", [390, 400]);
    assert_has(&shown(&recursive, &across), &["2 390 ns - 400 ns"]);

    let mut costly = Job::single(&[("tiny", 2, 400.0)]);
    with_calls(&mut costly, "tiny", [190, 210]);
    costly.0.run.processes[0].probe_cost =
        Some(tau_model::ProbeCost { inside: 50.0, ..Default::default() });
    let mut compensated = across;
    compensated.summary.scope.compensate = Some(true);
    assert_has(&shown(&costly, &compensated), &["2 140 ns 150 ns 160 ns"]);
}

#[test]
fn one_function_is_seen_with_its_callers_and_callees() {
    let pack = shown(&solver(), &view(View::Calls("PACK".into())));
    assert_has(&pack, &["66.7% 2.00 s 2.00 s 200 from step\n33.3% 1.00 s 1.00 s 10 from setup\n"]);
    assert_has(
        &shown(&solver(), &view(View::Calls("step".into()))),
        &["50.0% 4.00 s 4.00 s 200 to apply"],
    );
}

#[test]
fn the_callers_of_a_function_within_a_recursion_have_all_its_time() {
    let job = Job::single(&[
        ("element", 1, 1.0 * S),
        ("element > content", 1, 1.0 * S),
        ("element > content > element", 5, 1.0 * S),
        ("element > content > element > token", 5, 6.0 * S),
    ]);
    let content = shown(&job, &view(View::Calls("content".into())));
    assert_has(&content, &["100.0% 8.00 s 1.00 s 1 from element"]);
    assert_has(
        &shown(&job, &view(View::Tree)),
        &["1 content (in a cycle)", "1 element\n", "callees are under the earlier call"],
    );
}

#[test]
fn calls_that_samples_divided_are_bounds_until_they_are_added_up_again() {
    let mut job = Job::single(&[
        ("main", 1, S),
        ("main > one", 0, S),
        ("main > one > work", 30, S),
        ("main > one > work > leaf", 300, 2.0 * S),
        ("main > two", 0, S),
        ("main > two > work", 70, 3.0 * S),
        ("main > two > work > leaf", 700, 4.0 * S),
        ("main > leaf", 5, S),
    ]);
    ["one", "two"].iter().for_each(|name| job.region(name).count = tau_model::Count::Unknown);
    for node in &mut job.0.locations[0].tree {
        node.totals.most_calls = match node.totals.calls {
            30 | 70 => 100,
            300 | 700 => 1000,
            _ => 0,
        };
    }
    let tree =
        ["≤100 ~ work\n", "≤1,000 ~ leaf\n", " 5 leaf\n", "Some may have come by other paths"];
    assert_has(&shown(&job, &view(View::Tree)), &tree);
    let work = ["≤100 from two\n", "≤100 from one\n", " 100 work\n", " 1,000 to leaf\n"];
    assert_has(&shown(&job, &view(View::Calls("work".into()))), &work);
    let up = [" 1,005 leaf\n", "6.00 s 1,000 <- work\n", "4.00 s ≤1,000 ~ <- two\n"];
    assert_has(&shown(&job, &view(View::BottomUp)), &up);
    let summary = job.summary(&tau_analysis::SummaryOptions { paths: true, ..Default::default() });
    let to_work =
        summary.counted_edges().into_iter().filter(|it| summary.name(it.callee) == "work");
    assert_eq!(
        Vec::from_iter(to_work.map(|it| (summary.name(it.caller), it.calls))),
        [("main", 100)]
    );
}

#[test]
fn phases_split_what_is_below_them() {
    let phases = shown(&solver(), &view(View::Phases));
    assert_has(
        &phases,
        &["80.0% 8.00 s 100 step\n50.0% 4.00 s 200 apply\n25.0% 2.00 s 200 mesh::pack"],
    );
}

#[test]
fn filters_choose_rows_and_leave_shares_alone() {
    let filtered = |filter, rollup, view| {
        let summary = SummaryOptions { filter, rollup, ..Default::default() };
        shown(&solver(), &Options { summary, view, ..Options::default() })
    };
    let halo = Filter { groups: vec!["halo".into()], ..Filter::default() };
    assert_has(
        &filtered(halo, Rollup::Module, View::Flat),
        &["module\n30.0% 3.00 s 3.00 s 210 14.3 ms mesh\n\n"],
    );
    let paths = filtered(
        Filter { names: vec!["f32".into()], ..Filter::default() },
        Rollup::Function,
        View::Tree,
    );
    assert!(paths.ends_with("step\n10.0% 1.00 s 1.00 s 100 apply\n"), "{paths}");
}

#[test]
fn spreads_say_what_they_are_over() {
    let io_on_one = |rank| if rank == 0 { vec![("io", 2, 8.0 * S)] } else { vec![("", 0, S)] };
    let mut job = Job::ranks(8, io_on_one);
    let ranks = shown(&job, &Options::default());
    assert_has(&ranks, &["1 of 8 8.00 s 8.00 s 8.00 s 0 io", "over the ranks that took part"]);
    let (short, long) = (1_000_000_000u64, 7_000_000_000u64);
    let squares = u128::from(short).pow(2) + u128::from(long).pow(2);
    job.change("io", |totals| {
        totals.spread = Spread::from_sums(2, short + long, squares, short, long)
    });
    let calls = shown(&job, &Options { across: Some(Over::Calls), ..Options::default() });
    assert_has(&calls, &["2 1.00 s 4.00 s 7.00 s 3.00 s io"]);
}

#[test]
fn derived_metrics_appear_with_their_inputs_and_can_rank() {
    let mut job = Job::single(&[("stalls", 10, 1000.0), ("flies", 10, 3000.0)]);
    job.count("PAPI_TOT_CYC", |_, _| 2.0);
    assert!(!shown(&job, &Options::default()).contains("CPI"));
    job.count("perf::instructions", |_, name| if name == "stalls" { 0.5 } else { 8.0 });
    let formulas = vec!["GHz = cycles / time".parse().unwrap()];
    let mut options = Options { sort: Some("cpi".into()), formulas, ..Options::default() };
    options.summary.scope.metric = Some("cycles".into());
    let first = "CPI instr/call GHz function\n25.0% 2,000 2,000 10 200 1.00 us 500 4 50 2 stalls\n";
    assert_has(&shown(&job, &options), &["8,000 PAPI_TOT_CYC", first]);
}

#[test]
fn estimates_are_marked_with_the_share_of_time_counted() {
    use tau_model::metrics::Coverage;

    let mut job = Job::single(&[("half", 1, 3000.0), ("whole", 1, 2000.0), ("never", 1, 1000.0)]);
    job.count("cycles", |_, name| if name == "never" { 0.0 } else { 2.0 });
    job.count("instructions", |_, _| 1.0);
    for (row, running) in job.0.locations[0].rows[1..].iter_mut().zip([0.5, 1.0, 0.0]) {
        let (measures, coverage) = (&mut row.totals.measures, Coverage { enabled: 1.0, running });
        measures.set(1, measures[1], coverage);
        job.0.run.add_coverage(1, coverage);
    }
    let rows = [
        "~6,000 3,000 ~2 3,000 50.0% half",
        " 4,000 2,000 2 2,000 100.0% whole",
        " - 1,000 - 1,000 0.0% never",
        "~ an estimate",
    ];
    assert_has(&shown(&job, &Options::default()), &rows);
    let mut options = Options::default();
    options.summary.scope.metric = Some("cycles".into());
    let marked = ["cycles (estimated: counted 50.0% of the time)", "50.0% ~ half", "100.0% whole"];
    assert_has(&shown(&job, &options), &marked);
}

#[test]
fn user_events_merge_over_threads() {
    let mut job = Job::threads(3, |_| vec![("f", 1, S)]);
    let event = job.0.run.intern_value("residual");
    for (thread, value) in [(0, 1.0), (2, 4.0)] {
        let mut stats = ValueStats::default();
        stats.add(value);
        job.0.locations[thread].values.push((event, stats));
    }
    assert_has(&shown(&job, &view(View::Events)), &["2 1 2.50 4 1.50 5 2 of 3 residual"]);
}

#[test]
fn questions_without_an_answer_say_why() {
    let error = |job: Job, options| report(&mut job.reader(), &options).unwrap_err().to_string();
    assert_has(&error(solver().flat(), view(View::Tree)), &["TAU_CALLPATH=1"]);
    assert_has(
        &error(solver(), view(View::Calls("s*p".into()))),
        &["more than one function: setup, step"],
    );
    assert_has(
        &error(solver(), Options { sort: Some("size".into()), ..Options::default() }),
        &["per-call"],
    );
    let mut options = Options::default();
    options.summary.filter.groups.push("feild".into());
    assert_has(&error(solver(), options), &["no timer is in group feild", "FIELD, Halo"]);
}

#[test]
fn a_mistyped_name_leads_to_the_right_one() {
    let error = |options| report(&mut solver().reader(), &options).unwrap_err().to_string();
    assert_has(&error(view(View::Calls("pakc".into()))), &["pakc (did you mean mesh::pack?)"]);
    let with = |change: fn(&mut Options)| {
        let mut options = Options::default();
        change(&mut options);
        options
    };
    for (options, meant) in [
        (with(|it| it.summary.scope.phase = Some("stpe".into())), "step"),
        (with(|it| it.summary.scope.metric = Some("tiem".into())), "TIME"),
        (with(|it| it.summary.filter.groups.push("feild".into())), "FIELD"),
        (with(|it| it.sort = Some("cals".into())), "calls"),
    ] {
        assert_has(&error(options), &[&format!("(did you mean {meant}?)")]);
    }
    let options = with(|it| {
        it.summary.filter.names = vec!["f32".into(), "setpu".into()];
        it.summary.scope.waiting = vec!["pack".into(), "aply".into()];
    });
    let notes: Vec<_> = options.notes(&solver().0.run).into_iter().map(|note| note.text).collect();
    let expected = [
        "--name: no name contains setpu (did you mean setup?)",
        "--waiting: no function is named aply (did you mean apply?)",
    ];
    assert_eq!(notes, expected);
}

#[test]
fn the_callers_of_launched_work_are_not_suggested() {
    let next = |paths| {
        let mut job = Job::single(paths);
        job.region("run [task]").role = Role::Task;
        shown(&job, &Options::default())
    };
    assert!(!next(&[("run [task]", 1, S)]).contains("--callers"));
    assert_has(&next(&[("run [task]", 1, S), ("run [task] > cell", 1, MS)]), &["--callers cell"]);
}

#[test]
fn names_cannot_drive_the_terminal() {
    let job = Job::threads(2, |thread| vec![("evil\x1b[2J\n'x", 1, f64::from(1 - thread) * S)]);
    for view_of in [View::Flat, View::Tree, View::BottomUp, View::Calls("evil".into())] {
        let text = shown(&job, &view(view_of));
        assert!(text.contains("evil\\u{1b}[2J\\n'x") && !text.contains('\x1b'), "{text}");
    }
}

#[test]
fn a_very_deep_tree_needs_no_deep_stack() {
    let mut job = Job::single(&[("f", 1, 1.0)]);
    let tree = &mut job.0.locations[0].tree;
    for parent in 1..20_000 {
        tree.push(tau_model::TreeNode { parent: Some(parent), ..tree[1].clone() });
    }
    assert_has(&shown(&job, &view(View::Tree)), &["[20000] f"]);
    assert_has(&shown(&job, &view(View::Calls("f".into()))), &["19,999 to f"]);
}

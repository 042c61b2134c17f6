//! Rows whose time comes from looks and samples.

use tau_analysis::diff::{self, Kind};
use tau_analysis::report::{Options, Over, report};
use tau_analysis::{Scope, SummaryOptions};
use tau_model::division::OVERHEAD;
use tau_model::{Count, ProbeCost, Profile, Role, Spread};

use crate::job::*;

fn shown(job: &Job, options: &Options) -> String {
    let report = report(&mut job.reader(), options).unwrap();
    text(|out| tau_render::report::write_text(&report, out, None))
}

/// Ten seconds, of which `malloc` has so many, each estimate with a standard error of 0.1 s.
fn sampled(malloc: f64) -> Job {
    let mut job = Job::single(&[
        ("main", 1, (5.0 - malloc) * S),
        ("main > parse", 1000, 3.0 * S),
        ("main > parse > malloc", 0, malloc * S),
        ("main > peek", 500, 2.0 * S),
    ]);
    for name in ["main", "parse", "malloc", "peek"] {
        job.change(name, |totals| totals.measures.add_variance(0, (0.1 * S).powi(2)));
    }
    job.change("parse", |totals| totals.untimed_calls = 900);
    job.region("peek").count = Count::AtLeast;
    let malloc = job.region("malloc");
    (malloc.count, malloc.groups) = (Count::Unknown, vec!["LIBRARY".to_owned()]);
    (job.0.run.sample_period, job.0.locations[0].samples) = (Some(MS), 10_000);
    job
}

#[test]
fn the_ranking_says_what_is_estimated_and_who_calls_the_libraries() {
    let expected = [
        "excl% ± excl incl calls per call",
        "40.0% 2.0 4.00 s 4.00 s ? - ~ malloc",
        "30.0% 2.0 3.00 s 7.00 s 1,000 7.00 ms ~ parse",
        "20.0% 2.0 2.00 s 2.00 s ≥500 - ~ peek",
        "Libraries: 40.0% of the total is in libraries and the kernel, called by parse (40.0%).",
    ];
    assert_has(&shown(&sampled(4.0), &Options::default()), &expected);
}

#[test]
fn taus_files_keep_what_is_idle_waiting_or_estimated() {
    let mut job = Job::single(&[("work", 9, S), ("park", 1, 2.0 * S), ("acquire", 1, 4.0 * S)]);
    job.change("work", |totals| totals.measures.add_variance(0, MS * MS));
    (job.region("park").role, job.region("acquire").role) = (Role::Idle, Role::Wait);
    let (folder, mut file) = (tau_testkit::scratch(), Vec::new());
    tau_model::text::write(&mut file, &job.0.run, &job.0.locations[0], 0).unwrap();
    std::fs::write(folder.path().join("profile.0.0.0"), file).unwrap();
    let files = tau_model::text::TextFiles::in_folder(folder.path()).unwrap().unwrap();
    let mut reader = tau_model::text::TextReader::new(files);
    let read_back = shown(&Job(Profile::collect(&mut reader)), &Options::default());
    assert_has(&read_back, &["5.00 s busy (4.00 s of it waiting), 2.00 s idle", "~ work"]);
}

#[test]
fn a_run_with_looks_and_no_samples_says_what_more_could_be_seen() {
    let mut job = Job::single(&[("main", 1, S)]);
    let says = |job: &Job| shown(job, &Options::default()).contains("No samples: ");
    assert!(!says(&job));
    job.0.locations[0].looks = 1000;
    assert!(says(&job));
    job.0.locations[0].samples = 300;
    assert!(!says(&job));

    let mut waiting = Job::single(&[("main", 1, MS), ("MPI_Recv()", 1, S)]);
    waiting.0.locations[0].looks = 1000;
    assert!(!says(&waiting));
}

#[test]
fn counted_calls_have_a_mean_and_a_longest_call_but_no_shortest() {
    let mut job = sampled(4.0);
    let spread = Spread { count: 100, range: Some((9.0 * MS, 200.0 * MS)), ..Spread::default() };
    job.change("parse", |totals| totals.spread = spread);
    let calls = shown(&job, &Options { across: Some(Over::Calls), ..Options::default() });
    assert_has(&calls, &["1,000 - 7.00 ms ≥200 ms - ~ parse"]);
}

#[test]
fn a_change_within_the_uncertainty_is_noise_even_with_one_run_on_each_side() {
    let changes = |malloc| {
        let (before, mut after) = (sampled(4.0), sampled(malloc));
        after.change("peek", |totals| totals.calls = 90_000);
        let sides = [before, after].map(|job| [job.measured()]);
        let diff = diff::compare(&sides[0], &sides[1], &Default::default()).unwrap();
        Vec::from_iter(diff.changes.into_iter().map(|it| (it.function.name, it.kind)))
    };
    assert_eq!(changes(3.8), []);
    assert!(changes(3.0).contains(&("malloc".to_owned(), Kind::Less)));
}

#[test]
fn a_comparison_of_counts_leaves_out_lower_bounds_and_says_so() {
    let options = diff::Options { counts_only: true, fail_over: Some(0.05), ..Default::default() };
    let compare = |name, count| {
        let (mut before, mut after) = (sampled(4.0), sampled(1.0));
        before.region("peek").count = Count::Exact;
        after.region("peek").count = count;
        after.change(name, |totals| totals.calls *= 100);
        diff::compare(&[before.measured()], &[after.measured()], &options).unwrap()
    };
    let bounded = compare("peek", Count::AtLeast);
    assert_eq!((bounded.exit_status(), bounded.changes.len(), bounded.total.after), (2, 0, 1001.0));
    let said = text(|out| tau_render::diff::write_text(&bounded, out, None));
    assert_has(&said, &["Too few calls were counted", "\"peek\" are only lower bounds"]);
    assert_eq!(compare("parse", Count::AtLeast).exit_status(), 1);
    assert_eq!(compare("peek", Count::Exact).exit_status(), 1);
    // A function that has only samples has no count to compare.
    assert_eq!(compare("malloc", Count::Exact).exit_status(), 0);
}

#[test]
fn the_overhead_counts_samples_and_counts_probes_once() {
    let summary = |found: f64, compensate| {
        let mut job = Job::single(&[("f", 1_000_000, S), (&format!("f > {OVERHEAD}"), 0, found)]);
        job.0.run.processes[0].probe_cost = Some(ProbeCost { inside: 50.0, ..Default::default() });
        job.0.locations[0].samples = 400;
        let scope = Scope { compensate: Some(compensate), ..Scope::default() };
        job.summary(&SummaryOptions { scope, ..SummaryOptions::default() })
    };
    // The probes are estimated at 50 ms, and the samples at 10 ms.
    for (found, stated) in [(20.0 * MS, 60.0 * MS), (80.0 * MS, 90.0 * MS)] {
        let time = summary(found, false).overview.overhead.unwrap().time;
        assert!((time - stated).abs() < 100.0, "{time}");
    }
    assert!((entry(&summary(20.0 * MS, true), "f").figures.exclusive - 970.0 * MS).abs() < 100.0);
}

#[test]
fn what_samples_find_in_the_probes_during_a_call_of_mpi_is_overhead() {
    let mut job = Job::single(&[("MPI_Test()", 1_000_000, S)]);
    job.0.run.processes[0].probe_cost = Some(ProbeCost { inside: 50.0, ..Default::default() });
    let region = job.0.locations[0].tree[1].region;
    job.0.locations[0].overhead_in_calls = vec![(region, 300.0 * MS), (region, 400.0 * MS)];
    assert_near(
        job.summary(&SummaryOptions::default()).overview.overhead.unwrap().time,
        700.0 * MS,
    );
}

#[test]
fn a_thread_on_which_samples_found_only_a_functions_callees_has_run_it() {
    let mut job = Job::threads(3, |thread| match thread {
        0 => vec![("main", 1, S)],
        _ => vec![("free", 0, 0.0), ("free > unlink", 0, f64::from(thread) * S)],
    });
    job.region("free").count = Count::Unknown;
    let summary = crate::overhead::summary(job, None);
    let over = summary.over_threads(entry(&summary, "free")).inclusive;
    assert_eq!((over.count, over.mean), (2, 1.5 * S));
}

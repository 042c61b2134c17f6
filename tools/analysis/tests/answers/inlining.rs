use tau_analysis::inlining::{Inlining, Options, inlining};

use crate::job::*;

const M: u64 = 1_000_000;

fn of(job: &Job) -> Inlining {
    inlining(&mut job.reader(), &Options::default()).unwrap()
}

fn clusters(answer: &Inlining) -> Vec<(String, u64)> {
    let names = |cluster: &tau_analysis::inlining::Cluster| {
        let members: Vec<_> = cluster.members.iter().map(|member| &*member.function.name).collect();
        (format!("{}: {}", cluster.head.name, members.join(" ")), cluster.calls / M)
    };
    answer.clusters.iter().map(names).collect()
}

/// Two nests of tiny functions, which both use `abs`, as two large functions do too.
fn tracker() -> Job {
    let tiny = |path, millions: u64| (path, millions * M, (millions * M) as f64 * 5.0);
    Job::single(&[
        ("track", 10, S),
        tiny("track > step", 10),
        tiny("track > step > x", 30),
        tiny("track > step > abs", 4),
        ("fit", 10, S),
        tiny("fit > residual", 5),
        tiny("fit > residual > abs", 3),
        tiny("fit > x", 1),
        ("heavy", M, 50.0 * S),
        tiny("heavy > abs", 2),
        ("io", 1, S),
        tiny("io > abs", 1),
        ("io > rare", 10, 50.0),
    ])
}

#[test]
fn utilities_join_no_cluster_and_their_work_is_shared_out() {
    let answer = of(&tracker());
    assert_eq!(
        clusters(&answer),
        [("track: x step".to_owned(), 40), ("fit: residual".to_owned(), 5)]
    );
    let shares: Vec<_> = answer.clusters.iter().map(|cluster| cluster.utility_work).collect();
    assert_eq!(shares, [20.0 * MS, 15.0 * MS]);
    let utilities: Vec<_> =
        answer.utilities.iter().map(|u| (&*u.function.name, u.callers)).collect();
    assert_eq!(utilities, [("abs", 4)]);
    assert_has(
        &text(|out| tau_render::inlining::write_text(&answer, out, None)),
        &["80.0 ms 0.2% 40,000,000 5 ns 20.0 ms into track\n"],
    );
}

#[test]
fn instructions_decide_where_they_were_counted() {
    let mut job =
        Job::single(&[("loop", 1, S), ("loop > stalls", M, S), ("loop > busy", M, 100.0 * MS)]);
    assert_eq!(clusters(&of(&job)), [("loop: busy".to_owned(), 1)]);
    job.count("PAPI_TOT_INS", |_, name| if name == "stalls" { 0.01 } else { 4.0 });
    let answer = of(&job);
    assert_eq!(clusters(&answer), [("loop: stalls".to_owned(), 1)]);
    assert_eq!(answer.clusters[0].saving, 1e7);
}

#[test]
fn time_decides_though_another_metric_was_recorded_in_its_place() {
    let mut job =
        Job::single(&[("loop", 1, S), ("loop > slow", M, S), ("loop > quick", M, 100.0 * MS)]);
    job.count("page-faults", |_, _| 0.0);
    job.0.run.default_metric = 1;
    assert_eq!(clusters(&of(&job)), [("loop: quick".to_owned(), 1)]);
}

#[test]
fn a_ring_of_tiny_functions_is_one_cluster_and_a_flat_profile_has_none() {
    let ring =
        Job::single(&[("even", 1, 1.0), ("even > odd", M, MS), ("even > odd > even", M, MS)]);
    assert_eq!(clusters(&of(&ring)), [("even: even odd".to_owned(), 2)]);
    let flat = of(&tracker().flat());
    assert_eq!(clusters(&flat)[0], ("x: x".to_owned(), 31));
    assert_has(
        &text(|out| tau_render::inlining::write_text(&flat, out, None)),
        &["each function stands alone"],
    );
}

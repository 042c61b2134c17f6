use proptest::prelude::*;
use tau_analysis::{FindingKind, Mark, Rollup, Scope, SummaryOptions};
use tau_model::{PathRow, ProcessState, ROOT_NAME, Role};

use crate::job::*;

fn by(rollup: Rollup) -> SummaryOptions {
    SummaryOptions { rollup, paths: true, ..Default::default() }
}

fn within(scope: Scope) -> SummaryOptions {
    SummaryOptions { scope, ..by(Rollup::Function) }
}

const NAMES: [&str; 6] =
    ["a::x::f<u8>", "a::x::f<u16>", "a::x::g", "a::y::h", "b::z::i", "b::z::j"];

/// Call stacks, each with a time of its own.
pub fn stacks() -> impl Strategy<Value = Vec<(Vec<&'static str>, f64)>> {
    let stack = prop::collection::vec(prop::sample::select(&NAMES[..]), 1..7);
    prop::collection::vec((stack, (1..1000u32).prop_map(f64::from)), 1..12)
}

pub fn job_of(stacks: &[(Vec<&str>, f64)]) -> Job {
    let prefixes = stacks.iter().flat_map(|(stack, time)| {
        (1..=stack.len())
            .map(move |n| (stack[..n].join(" > "), if n == stack.len() { *time } else { 0.0 }))
    });
    let prefixes: Vec<_> = prefixes.collect();
    Job::single(&prefixes.iter().map(|(path, time)| (path.as_str(), 1, *time)).collect::<Vec<_>>())
}

proptest! {
    #![proptest_config(seeded())]

    /// The oracle is the definition: the time during which any of a row's timers is on the stack.
    #[test]
    fn rollups_count_recursion_once_or_say_that_they_cannot(stacks in stacks(), flat: bool) {
        let job = if flat { job_of(&stacks).flat() } else { job_of(&stacks) };
        for rollup in [Rollup::Instantiation, Rollup::Function, Rollup::Module, Rollup::Crate] {
            let summary = job.summary(&by(rollup));
            let total: f64 = stacks.iter().map(|(_, time)| time).sum();
            prop_assert_eq!(summary.overview.total, total);
            for (_, entry) in summary.ran().filter(|(_, entry)| entry.figures.of.name != ROOT_NAME) {
                let figures = &entry.figures;
                let time_of = |holds: &dyn Fn(&[&str]) -> bool| -> f64 {
                    stacks.iter().filter(|(stack, _)| holds(stack)).map(|(_, time)| time).sum()
                };
                let is_member = |name: &&str| name.starts_with(&figures.of.name);
                prop_assert_eq!(figures.exclusive, time_of(&|s| s.last().is_some_and(is_member)));
                let inclusive = time_of(&|stack| stack.iter().any(is_member));
                if figures.marks.contains(&Mark::InclusiveAtLeast) {
                    prop_assert!((figures.exclusive..=inclusive).contains(&figures.inclusive));
                } else {
                    prop_assert_eq!(figures.inclusive, inclusive);
                }
                prop_assert_eq!(summary.over_threads(entry).inclusive.max, figures.inclusive);
            }
            let in_tree: f64 = summary.tree.iter().map(|node| node.totals.exclusive).sum();
            prop_assert_eq!(in_tree, if flat { 0.0 } else { total });
        }
    }
}

#[test]
fn instantiations_that_call_each_other_fold_exactly() {
    let job = Job::single(&[("dot<3>", 1, S), ("dot<3> > dot<2>", 4, 2.0 * S), ("dot<2>", 1, S)]);
    let summary = job.summary(&by(Rollup::Function));
    let dot = entry(&summary, "dot");
    assert_eq!((dot.figures.calls, dot.figures.inclusive), (6, 4.0 * S));
    assert_eq!(dot.figures.marks, []);
    let parts: Vec<_> = dot.instantiations.iter().map(|f| (&*f.of.name, f.inclusive)).collect();
    assert_eq!(parts, [("dot<2>", 3.0 * S), ("dot<3>", 3.0 * S)]);
}

#[test]
fn groups_and_files_roll_up_whatever_their_spelling() {
    let mut job = Job::single(&[("read", 1, S), ("read > parse", 1, S), ("other", 1, S)]);
    (job.region("read").groups, job.region("read").file) = (vec!["TAU_IO".into()], "io.rs".into());
    (job.region("parse").groups, job.region("parse").file) = (vec!["io".into()], "io.rs".into());
    for (rollup, both, rest) in
        [(Rollup::Group, "IO", "DEFAULT"), (Rollup::File, "io.rs", "(no file)")]
    {
        let summary = job.summary(&by(rollup));
        assert_eq!(entry(&summary, both).figures.inclusive, 2.0 * S);
        assert_eq!(entry(&summary, rest).figures.inclusive, S);
    }
}

#[test]
fn a_mean_says_how_many_took_part() {
    let mut job = Job::new();
    for (rank, thread) in (0..8).flat_map(|rank| [(rank, 0), (rank, 1)]) {
        let io = (rank == 5).then_some(("io", 1, 4.0 * S));
        let paths: Vec<_> = [("work", 1, f64::from(rank) * S)].into_iter().chain(io).collect();
        job.thread(rank, thread, &paths);
    }
    let summary = job.summary(&SummaryOptions::default());
    let (io, work) = (entry(&summary, "io"), summary.over_ranks(entry(&summary, "work")).exclusive);
    let (ranks, threads) = (summary.over_ranks(io).exclusive, summary.over_threads(io).exclusive);
    assert_eq!((ranks.count, ranks.mean, ranks.mean_of_all, &*ranks.max_at), (1, 8.0 * S, S, "5"));
    assert_eq!((threads.count, threads.mean), (2, 4.0 * S));
    assert_eq!((work.min, work.mean, work.max), (0.0, 7.0 * S, 14.0 * S));
    assert_near(work.deviation, 21f64.sqrt() * S);
}

#[test]
fn a_scope_keeps_its_ranks_threads_and_phase() {
    let mut job = Job::new();
    for (rank, thread) in (0..3).flat_map(|rank| [(rank, 0), (rank, 1)]) {
        job.thread(
            rank,
            thread,
            &[("step 1", 1, 1.0), ("step 1 > f", 2, 10.0), ("step 10 > f", 4, 99.0)],
        );
    }
    let (nodes, threads) = ("1-2".parse().ok(), "0".parse().ok());
    let summary = job.summary(&within(Scope {
        nodes,
        threads,
        phase: Some("Step 1".into()),
        ..Scope::default()
    }));
    assert_eq!((summary.overview.thread_count, summary.overview.total), (2, 22.0));
    assert_eq!(entry(&summary, "f").figures.calls, 4);

    let error =
        |scope| tau_analysis::summarize(&mut job.reader(), &within(scope)).unwrap_err().to_string();
    assert_has(&error(Scope { nodes: "7".parse().ok(), ..Scope::default() }), &["has nodes 0-2"]);
    assert_has(
        &error(Scope { phase: Some("setup".into()), ..Scope::default() }),
        &["no timer is named setup"],
    );
    assert_has(
        &error(Scope { metric: Some("cycles".into()), ..Scope::default() }),
        &["it has TIME"],
    );
}

#[test]
fn idle_time_and_tracks_are_no_part_of_the_total() {
    let mut job = Job::single(&[("", 0, S), ("solve", 1, 9.0 * S)]);
    job.thread(0, 1, &[("", 0, 3.0 * S), ("solve > cell", 5, 5.0 * S), ("park", 2, 2.0 * S)]);
    job.thread(0, 2, &[("kernel", 1, 50.0 * S)]);
    job.region("park").role = Role::Idle;
    job.0.run.locations[2].is_track = true;
    let summary = job.summary(&SummaryOptions::default());
    let run = &summary.overview;
    assert_eq!((run.wall, run.total, run.idle), (Some(10.0 * S), 15.0 * S, 5.0 * S));
    let solve = entry(&summary, "solve");
    assert_eq!(
        (solve.figures.inclusive, summary.over_threads(solve).exclusive.count),
        (14.0 * S, 1)
    );

    let worker = job.summary(&within(Scope { threads: "1".parse().ok(), ..Scope::default() }));
    let launcher = &entry(&worker, "solve").figures;
    assert_eq!((&launcher.marks[..], launcher.per_call), (&[Mark::NoCall][..], None));
    let tracks = job.summary(&within(Scope { tracks: true, ..Scope::default() }));
    assert_eq!(tracks.overview.total, 50.0 * S);
}

#[test]
fn the_user_events_of_tracks_are_listed_with_those_of_threads() {
    let mut job = Job::single(&[("solve", 1, S)]);
    let (power, mut watts) = (job.0.run.intern_value("power"), tau_model::ValueStats::default());
    watts.add(300.0);
    job.thread(0, 1, &[("kernel", 1, S)]).values.push((power, watts));
    job.0.run.locations[1].is_track = true;
    let count = |scope| job.summary(&within(scope)).events.len();
    assert_eq!(count(Scope::default()), 1);
    assert_eq!(count(Scope { tracks: true, ..Scope::default() }), 1);
    assert_eq!(count(Scope { threads: "0".parse().ok(), ..Scope::default() }), 0);
}

#[test]
fn serial_work_is_told_from_a_main_thread_that_waits() {
    let job = Job::threads(5, |thread| match thread {
        0 => vec![("read", 1, 3.0 * S), ("join", 1, 9.0 * S)],
        _ => vec![("work", 1, 9.0 * S)],
    });
    let findings = job.measured().findings();
    assert_eq!(findings.iter().map(|f| f.kind).collect::<Vec<_>>(), [FindingKind::Serial]);
    assert_eq!(findings[0].text, "Serial: read runs on 1 of 5 threads for 25.0% of the wall time.");
}

#[test]
fn a_killed_job_names_its_ranks() {
    let mut job = Job::ranks(6, |_| vec![("main", 1, S)]);
    job.0.run.expected_nodes = Some(8);
    for process in &mut job.0.run.processes {
        let minutes = if process.node == 2 { 221 } else { 239 };
        (process.started, process.last_seen) = (7, 7 + minutes * 60_000_000_000);
        (process.state, process.is_end_known) = (ProcessState::Unfinished, true);
        process.metadata.push(("Peak Memory (kB)".into(), (61 << 20).to_string()));
    }
    job.0.locations[0].rows[1].partial = true;
    let summary = job.measured();
    assert_eq!(entry(&summary, "main").figures.marks, [Mark::Partial]);
    assert_eq!(
        summary.overview.partial.unwrap().sentence(),
        "PARTIAL: 6 ranks (0-5) ended without a final record, last seen at 3:59:00; rank 2 fell \
         silent first, at 3:41:00 (peak memory 61.0 GiB); 2 ranks (6-7) left no record."
    );
    job.0.run.processes[3].is_end_known = false;
    let sentence = job.measured().overview.partial.unwrap().sentence();
    assert!(sentence.ends_with("record. The times of open timers are lower bounds."), "{sentence}");
}

#[test]
fn the_wall_time_covers_a_ranks_processes_but_compares_no_clocks_of_other_ranks() {
    let mut job = Job::ranks(3, |_| vec![("main", 1, S)]);
    for (process, second) in job.0.run.processes.iter_mut().zip([5, 1, 3]) {
        process.started = second * S as u64;
    }
    assert_eq!(job.measured().overview.wall, Some(S));
    for (context, process) in (0..).zip(&mut job.0.run.processes) {
        (process.node, process.context) = (0, context);
    }
    assert_eq!(job.measured().overview.wall, Some(5.0 * S));
}

#[test]
fn paths_of_two_frames_give_exact_edges_and_no_invented_path() {
    let mut job = Job::single(&[
        ("a", 1, 1.0),
        ("b", 1, 1.0),
        ("a > c", 2, 2.0),
        ("b > c", 3, 3.0),
        ("a > c > d", 7, 70.0),
    ]);
    let profile = &mut job.0.locations[0];
    let tree = std::mem::take(&mut profile.tree);
    for node in &tree[1..] {
        let regions = vec![tree[node.parent.unwrap() as usize].region, node.region];
        profile.paths.push(PathRow { regions, totals: node.totals.clone() });
    }
    let summary = job.measured();
    let name = |entry| summary.name(entry).to_owned();
    let mut edges: Vec<_> =
        summary.edges().iter().map(|e| (name(e.caller) + &name(e.callee), e.calls)).collect();
    edges.sort();
    assert_eq!(edges[2..], [("ac".to_owned(), 2), ("bc".to_owned(), 3), ("cd".to_owned(), 7)]);
    let d = summary.tree.iter().position(|node| name(node.region.entry()) == "d").unwrap();
    assert_eq!(summary.path(d), ["c", "d"]);
    assert!(
        tau_model::call_tree::ancestry(&summary.tree, &summary.tree[d])
            .last()
            .unwrap()
            .region
            .cut_short
    );
}

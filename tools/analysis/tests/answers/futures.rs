use tau_analysis::Scope;
use tau_analysis::futures::{AsyncReport, futures};
use tau_model::{FutureStats, Histogram, Latency, Lengths, OpenFrame, Role, Spread, ValueStats};
use tau_render::futures::describe_blocker;

use crate::job::*;

fn of(job: &Job) -> tau_analysis::Result<AsyncReport> {
    futures(&mut job.reader(), &Scope::default(), None)
}

fn polled(job: &mut Job, name: &str, longest_poll: f64, slow_polls: u64) {
    let stats = FutureStats {
        region: job.id(name),
        polls: 200,
        longest_poll,
        slow_polls,
        completed: 49,
        cancelled: 1,
        busy: S,
        elapsed: 4.0 * S,
    };
    let histogram = Histogram { buckets: vec![(9.0 * MS, 49), (480.0 * MS, 1)] };
    let lengths = Lengths::new(histogram, 0.0, std::iter::empty());
    for thread in &mut job.0.locations {
        thread.futures.push(stats.clone());
        let (region, lengths) = (stats.region, lengths.clone());
        thread.latencies.push(Latency { region, lengths, slowest: Vec::new() });
    }
}

/// Two workers. `login` hashes inside its poll; `spin` computes in its own; `batch` is slow too,
/// but outside any poll.
fn service() -> Job {
    let mut job = Job::threads(2, |_| {
        vec![
            ("route", 50, 20.0 * MS),
            ("route > login", 50, 20.0 * MS),
            ("route > login > hash", 50, 10.0 * S),
            ("route > login > log", 50, 50.0 * MS),
            ("route > query", 50, S),
            ("spin", 50, S),
            ("batch", 1, S),
        ]
    });
    for (name, longest) in [("hash", 229.0 * MS), ("log", MS), ("batch", S)] {
        job.change(name, |totals| {
            totals.spread = Spread { count: 1, range: Some((0.0, longest)), ..Spread::default() }
        });
    }
    polled(&mut job, "route", 231.0 * MS, 50);
    polled(&mut job, "login", 230.0 * MS, 50);
    polled(&mut job, "query", 40e3, 0);
    polled(&mut job, "spin", 30.0 * MS, 7);
    job
}

#[test]
fn the_innermost_slow_function_is_what_blocks() {
    let report = of(&service()).unwrap();
    let blockers: Vec<_> = report.blockers.iter().map(describe_blocker).collect();
    assert_eq!(
        blockers,
        [
            "hash: 100 calls of up to 229 ms, from login, which had 100 slow polls",
            "spin: 14 slow polls of up to 30.0 ms, in its own code or in untimed or many short calls",
        ]
    );
    assert_has(
        &text(|out| tau_render::futures::write_text(&report, out, None)),
        &["100 9.00 ms 480 ms 8.00 s 25.0% 75.0% - 40.0 us 2 query"],
    );
}

#[test]
fn work_that_was_handed_to_another_thread_blocks_no_worker() {
    let mut job = Job::threads(2, |thread| match thread {
        0 => vec![("login > check", 5, S), ("login > login [task] > mail", 5, S)],
        _ => vec![("login > login [task] > hash", 5, 10.0 * S)],
    });
    job.region("login [task]").role = Role::Task;
    for name in ["check", "mail", "hash", "login [task]"] {
        job.change(name, |totals| {
            totals.spread = Spread { count: 1, range: Some((0.0, 0.2 * S)), ..Spread::default() }
        });
    }
    // The first thread is the worker. `mail` is in a launched closure, and then in a launched future.
    for (future, expected) in [("login", &["check"][..]), ("login [task]", &["check", "mail"])] {
        polled(&mut job, future, 0.2 * S, 5);
        job.0.locations[1].futures.clear();
        let blockers = of(&job).unwrap().blockers;
        let mut names: Vec<_> = blockers.iter().map(|blocker| &*blocker.function.name).collect();
        names.sort_unstable();
        assert_eq!(names, expected);
    }
}

#[test]
fn ready_time_is_summed_over_threads() {
    let mut job = service();
    let name = job.0.run.intern_value("query [ready ns]");
    let values = ValueStats { count: 50, mean: 40.0 * MS, ..ValueStats::default() };
    job.0.locations.iter_mut().for_each(|thread| thread.values.push((name, values)));
    let report = text(|out| tau_render::futures::write_text(&of(&job).unwrap(), out, None));
    assert_has(&report, &["25.0% 75.0% 50.0% 40.0 us 2 query", "75.0% - 30.0 ms 2 spin"]);
}

#[test]
fn a_poll_that_never_returned_is_named() {
    let mut job = service();
    let stack = [("route", 10.0 * S), ("query", 10.0 * S), ("lock", 9.0 * S), ("yield", 5.0)];
    job.0.locations[1].stack =
        stack.map(|(name, open_for)| OpenFrame { region: job.id(name), open_for }).into();
    let expected = "lock had held thread 0.0.1 for 9.00 s when last seen, in a poll of query";
    assert_eq!(describe_blocker(&of(&job).unwrap().blockers[0]), expected);
}

#[test]
fn a_run_without_polls_says_so() {
    assert_has(
        &of(&Job::single(&[("f", 1, S)])).unwrap_err().to_string(),
        &["no timed async function"],
    );
}

#[test]
fn a_thread_can_be_stuck_in_its_first_poll_of_a_function() {
    let mut job = service();
    let stack =
        ["login", "hash"].map(|name| OpenFrame { region: job.id(name), open_for: 60.0 * S });
    job.0.locations[0].futures.clear();
    job.0.locations[0].stack = stack.into();
    let stuck = of(&job).unwrap().blockers.remove(0);
    assert_eq!((&*stuck.function.name, &*stuck.polled.name), ("hash", "login"));
    assert_eq!((stuck.stuck_on.as_deref(), stuck.longest), (Some("0.0.0"), 60.0 * S));
}

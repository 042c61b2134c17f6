//! Futures and launched work.

use tau_model::FutureStats;

use crate::*;

fn futures(profile: &Profile, name: &str) -> FutureStats {
    let all = profile.locations.iter().flat_map(|location| &location.futures);
    let mut sum = FutureStats::default();
    for stats in all.filter(|stats| profile.run.region(stats.region).name == name) {
        sum.polls += stats.polls;
        sum.slow_polls += stats.slow_polls;
        sum.completed += stats.completed;
        sum.cancelled += stats.cancelled;
        sum.busy += stats.busy;
        sum.elapsed += stats.elapsed;
        sum.longest_poll = sum.longest_poll.max(stats.longest_poll);
    }
    sum
}

#[test]
fn polls_are_charged_where_they_run_and_calls_count_once() {
    let profile = Ran::new("interleaved", "").profile();
    assert_eq!(tree(&profile, 0), ["task 3 40000035 40000035"]);
    assert_eq!(tree(&profile, 1), ["task 0 20000000 20000000"]);
    let spread = rows(&profile)["task"].spread;
    assert_eq!((spread.count, spread.range), (3, Some((5.0, 60e6))));
    assert!((spread.mean * 3.0 - 60_000_035.0).abs() < 1e-6);
    let stats = futures(&profile, "task");
    assert_eq!((stats.polls, stats.slow_polls, stats.completed, stats.cancelled), (7, 3, 2, 1));
    assert_eq!((stats.busy, stats.longest_poll), (60_000_035.0, 20e6));
    assert_eq!(stats.elapsed, 40_002_030.0 + 60_002_020.0 + 75.0);
    assert!(
        (crate::slowest::lengths(&profile, "task").quantile(0.5).unwrap() / 40e6 - 1.0).abs()
            < 1.0 / 16.0
    );
}

#[test]
fn ready_time_runs_from_a_wake_to_the_next_poll() {
    assert_eq!(Ran::new("ready", "").profile().locations[0].values, []);
    let profile = Ran::new("ready", "TAU_ASYNC_READY=1").profile();
    let [(name, values)] = profile.locations[0].values[..] else { panic!("not one user event") };
    assert_eq!(profile.run.value_names[name as usize], "call [ready ns]");
    assert_eq!((values.count, values.min, values.max), (2, 23.0, 4000.0));
}

#[test]
fn tasks_on_multi_threaded_tokio_appear_under_their_launcher() {
    let ran = Ran::new("tokio", EVERYTHING);
    let profile = ran.profile();
    let calls =
        rows(&profile).into_iter().skip(1).map(|(name, row)| format!("{name} {}", row.calls));
    assert_eq!(
        calls.collect::<Vec<_>>(),
        ["query 500", "request 100", "serve 1", "serve [task] 100"]
    );
    let on_workers: Vec<_> =
        (1..profile.locations.len()).flat_map(|at| tree(&profile, at)).collect();
    assert!(on_workers.iter().any(|line| line.contains("/query ")), "{on_workers:?}");
    for line in on_workers {
        assert!(line.starts_with("serve 0 0 ") || line.starts_with("serve/serve [task]"), "{line}");
    }
    let query = futures(&profile, "query");
    assert_eq!((query.completed, query.cancelled), (500, 0));
    assert!(query.elapsed >= 500.0 * 2e6 * 0.99 && query.polls > 500);
    assert_eq!(ran.stderr(), "");
}

#[test]
fn launched_work_is_not_charged_to_the_frames_that_wait() {
    let profile = Ran::new("stolen", "").profile();
    assert_eq!(
        tree(&profile, 1),
        [
            "other job 1 0 4001",
            "other job/waiting 1 4001 4001",
            "solve 0 0 320",
            "solve/sweep 0 0 320",
            "solve/sweep/sweep [task] 1 20 320",
            "solve/sweep/sweep [task]/cell 1 300 300",
        ]
    );
    let spread = rows(&profile)["waiting"].spread;
    assert_eq!((spread.count, spread.mean, spread.range), (1, 4001.0, Some((4001.0, 4001.0))));
}

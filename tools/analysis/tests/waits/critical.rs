use tau_analysis::waits::{CriticalPath, OnPath, Options, WhatIf};

use crate::job::Act::*;
use crate::job::{self, Job, LATENCY, MS, halo};

fn what_if(function: &str, speedup: f64, latency_ns: u64) -> WhatIf {
    WhatIf { function: function.into(), speedup, latency_ns }
}

fn row<'a>(path: &'a CriticalPath, name: &str) -> Option<&'a OnPath> {
    path.functions.iter().find(|row| row.function.name == name)
}

/// `factor` and `assemble` run side by side, and `solve` needs both.
fn diamond() -> Job {
    Job::threads(vec![
        vec![Work("setup", 10 * MS), FlowOut(1), Await(4), Work("report", 10 * MS)],
        vec![Task(vec![1], "factor", 60 * MS, 2)],
        vec![Task(vec![1], "assemble", 40 * MS, 3)],
        vec![Task(vec![2, 3], "solve", 20 * MS, 4)],
    ])
}

#[test]
fn the_path_follows_the_longest_branch_of_a_task_graph() {
    let path = diamond().critical_path(&[]);
    assert_eq!(Vec::from_iter(path.segments.iter().map(|s| s.thread)), [0, 1, 3, 0]);
    let facts =
        |name| row(&path, name).map(|r| (r.on_path, r.slack.unwrap(), r.most_gain.unwrap()));
    assert_eq!(facts("factor"), Some((60 * MS, 0, 20 * MS)));
    assert_eq!(facts("solve"), Some((20 * MS, 0, 20 * MS)));
    assert_eq!(facts("assemble"), Some((0, 20 * MS, 0)));
    assert_eq!(path.overview.dependencies, 5);
}

#[test]
fn utilisation_tells_waiting_from_idling() {
    let path = diamond().critical_path(&[]);
    let percent = |bin: &tau_analysis::waits::Bin| {
        [bin.working, bin.waiting, bin.idle].map(|s| (s * 100.0).round())
    };
    assert_eq!(percent(&path.overall), [35.0, 20.0, 45.0]);
    assert_eq!(percent(&path.utilisation[0]), [25.0, 0.0, 75.0]);
    assert_eq!(percent(&path.utilisation[20]), [50.0, 25.0, 25.0]);
    assert_eq!(path.utilisation.last().unwrap().end, path.overview.wall);
}

#[test]
fn predictions_for_a_task_graph_equal_the_change_made() {
    let job = diamond();
    let changes =
        [what_if("factor", 4.0, 0), what_if("assemble", 4.0, 0), what_if("SOL*", 2.0, 3 * MS)];
    let faster = |job: &Job, name| job.changed(name, |time| time / 4);
    let offloaded = |job: &Job| job.changed("solve", |time| time / 2 + 3 * MS);
    let all = offloaded(&faster(&faster(&job, "factor"), "assemble"));
    let made = [faster(&job, "factor"), faster(&job, "assemble"), offloaded(&job), all];
    let path = job.critical_path(&changes);
    assert_eq!(
        Vec::from_iter(path.predictions.iter().map(|p| p.wall)),
        made.map(|job| job.length())
    );
    assert_eq!(path.predictions[2].functions, ["solve"]);
}

#[test]
fn a_what_if_covers_callees_and_counts_recursion_once() {
    let job = Job::ranks(1, |_| {
        vec![Begin("f"), Work("f", 4 * MS), Work("g", 4 * MS), End("f"), Work("g", MS)]
    });
    assert_eq!(job.critical_path(&[what_if("f", 4.0, 10)]).predictions[0].wall, 3 * MS + 10);
}

#[test]
fn a_faster_stencil_helps_until_another_rank_is_the_slowest() {
    let job = halo(6, 50, |rank| match rank {
        2 => vec![Work("stencil", 20 * MS)],
        4 => vec![Work("stencil", 8 * MS), Work("diagnostics", 6 * MS)],
        _ => vec![Work("stencil", 8 * MS)],
    });
    let path = job.critical_path(&[what_if("stencil", 4.0, 0), what_if("diagnostics", 4.0, 0)]);
    assert!(row(&path, "stencil").unwrap().share > 0.99);
    assert_eq!(path.predictions.len(), 3, "each alone, and both together");
    for (prediction, name) in path.predictions.iter().zip(["stencil", "diagnostics"]) {
        assert_eq!(prediction.wall, job.changed(name, |time| time / 4).length());
    }
    assert!((2.4..2.6).contains(&path.predictions[0].speed_up));
}

#[test]
fn on_any_job_the_path_is_whole_and_each_figure_equals_the_change_made() {
    for seed in 0..60 {
        let job = job::random(seed);
        let (length, first) = (job.length(), job.critical_path(&[]));
        assert_eq!(first.overview.wall, length);
        assert_eq!(
            first.functions.iter().map(|row| row.on_path).sum::<u64>(),
            length,
            "seed {seed}"
        );
        assert!(first.segments.windows(2).all(|pair| pair[0].end == pair[1].start));

        for row in first.functions.iter().filter(|row| row.function.name.len() == 1) {
            let name = &*row.function.name;
            let path = job.critical_path(&[what_if(name, 4.0, 0), what_if(name, 0.5, 700)]);
            let made = [job.changed(name, |t| t / 4), job.changed(name, |t| t * 2 + 700)];
            let predicted = [0, 1].map(|index| path.predictions[index].wall);
            assert_eq!(predicted, made.map(|job| job.length()), "seed {seed}, {name}");
            assert_eq!(row.most_gain, Some(length - job.changed(name, |_| 0).length()));
            if row.on_path == 0 {
                assert_eq!(row.slack, Some(slack_by_trial(&job, name)), "seed {seed}, {name}");
            }
        }
    }
}

/// Makes each call in turn far longer, and sees how much of that the run absorbs.
fn slack_by_trial(job: &Job, name: &str) -> u64 {
    const FAR: u64 = 1_000_000 * MS;
    let calls = job.programs.iter().flatten().filter(|act| matches!(act, Work(n, _) if *n == name));
    let absorbed = |nth: usize| {
        let seen = std::cell::Cell::new(0);
        let delayed =
            job.changed(name, |t| if seen.replace(seen.get() + 1) == nth { t + FAR } else { t });
        job.length() + FAR - delayed.length()
    };
    (0..calls.count()).map(absorbed).min().unwrap()
}

#[test]
fn a_path_of_very_many_hops_needs_no_deep_stack() {
    let rounds = 15_000;
    let job = Job::ranks(2, |rank| {
        let round = |n| match rank {
            0 => [Work("a", 10), Send(1, 2 * n), Recv(1, 2 * n + 1)],
            _ => [Recv(0, 2 * n), Work("a", 10), Send(0, 2 * n + 1)],
        };
        (0..rounds).flat_map(round).collect()
    });
    let small_stack = std::thread::Builder::new().stack_size(256 << 10);
    let path = small_stack.spawn(move || job.critical_path(&[])).unwrap().join().unwrap();
    assert_eq!(path.segments.len() as i32, 2 * rounds + 1);
    assert_eq!(path.overview.wall, 2 * rounds as u64 * (LATENCY + 10));
}

#[test]
fn an_unknown_function_is_refused_by_name() {
    let (run, events) = diamond().simulate();
    let open = || Ok(job::trace(&run, &events));
    let error = tau_analysis::waits::critical_path(
        &open,
        &Options::default(),
        &[what_if("facter", 2.0, 0)],
    );
    assert!(error.unwrap_err().to_string().contains("named 'facter' (did you mean factor?)"));
}

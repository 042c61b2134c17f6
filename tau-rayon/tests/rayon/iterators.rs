use tau_rayon::prelude::*;
use tau_testkit::record::record;

use crate::{assert_cells, cell};

const WORKERS: (&str, &str) = ("RAYON_NUM_THREADS", "4");

fn numbers() -> rayon::vec::IntoIter<u64> {
    (0..200).collect::<Vec<_>>().into_par_iter()
}

type Pipeline = fn() -> u64;

/// Each pipeline calls `cell` once for each of the 200 numbers, and returns their sum.
const PIPELINES: [(&str, Pipeline); 18] = [
    ("after", || numbers().carried().map(cell).sum()),
    ("before", || numbers().map(cell).carried().sum()),
    ("twice", || numbers().carried().map(cell).carried().sum()),
    ("collect", || numbers().carried().map(cell).collect::<Vec<_>>().iter().sum()),
    ("filter", || numbers().carried().filter(|&n| cell(n) > 0).sum()),
    ("fold", || numbers().carried().fold(|| 0, |sum, n| sum + cell(n)).sum()),
    ("enumerate", || numbers().carried().enumerate().map(|(i, _)| cell(i as u64)).sum()),
    ("zip", || numbers().carried().zip(numbers().carried()).map(|(_, n)| cell(n)).sum()),
    ("rev", || numbers().carried().rev().map(cell).sum()),
    ("step_by", || (0..400).into_par_iter().carried().step_by(2).map(|n| cell(n as u64 / 2)).sum()),
    ("min_len", || numbers().carried().with_min_len(7).map(cell).sum()),
    ("chain", || {
        let (a, b) = (numbers().take(50).carried(), numbers().skip(50).carried());
        a.chain(b).enumerate().map(|(_, n)| cell(n)).sum()
    }),
    ("interleave", || {
        let (a, b) = (numbers().take(90).carried(), numbers().skip(90).carried());
        a.interleave(b).map(cell).sum()
    }),
    ("chunks", || {
        numbers().chunks(8).carried().map(|c| c.into_iter().map(cell).sum::<u64>()).sum()
    }),
    ("flat_map", || numbers().flat_map(|n| [n]).carried().map(cell).sum()),
    ("flat_map_iter", || numbers().carried().flat_map_iter(|n| [cell(n)]).sum()),
    ("bridge", || (0..200).par_bridge().carried().map(cell).sum()),
    ("reduce", || {
        let pairs = numbers().chain([0]).map(Some).carried();
        pairs.reduce_with(|a, b| Some(cell(a? + b?))).flatten().unwrap()
    }),
];

fn run_pipelines() {
    for (name, pipeline) in PIPELINES {
        let _launcher = tau::Timer::new(name).scope();
        assert_eq!(pipeline(), 199 * 100, "{name}");
    }
}

#[test]
fn every_pipeline_runs_under_its_launcher() {
    let recording = record(&[WORKERS], run_pipelines);
    assert_cells(&recording, &PIPELINES.map(|(name, _)| (name, 200)));
}

#[test]
fn so_it_does_when_workers_launch_it_side_by_side() {
    let recording = record(&[WORKERS, ("TAU_TRACE", "1")], || {
        (0..6).into_par_iter().for_each(|_| run_pipelines());
    });
    assert_cells(&recording, &PIPELINES.map(|(name, _)| (name, 1200)));
}

#[test]
fn pipelines_work_while_nothing_is_recorded() {
    run_pipelines();
}

#[test]
fn two_jobs_that_share_a_pool_keep_their_own_work() {
    let recording = record(&[WORKERS], || {
        std::thread::scope(|threads| {
            for name in ["solve", "other"] {
                threads.spawn(move || {
                    let _launcher = tau::Timer::new(name).scope();
                    (0..50).for_each(|_| numbers().carried().for_each(|n| _ = cell(n)));
                });
            }
        });
    });
    assert_cells(&recording, &[("solve", 10_000), ("other", 10_000)]);
}

#[test]
fn a_panic_leaves_the_timers_in_order() {
    let recording = record(&[WORKERS], || {
        tau::scope!("solve");
        let fail = || numbers().carried().zip(numbers().carried()).for_each(|_| panic!());
        assert!(std::panic::catch_unwind(fail).is_err());
        numbers().carried().for_each(|n| _ = cell(n));
    });
    assert_cells(&recording, &[("solve", 200)]);
}

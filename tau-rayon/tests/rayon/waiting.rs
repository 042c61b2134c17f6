use std::sync::Barrier;
use std::sync::mpsc::channel;

use rayon::{ThreadPool, ThreadPoolBuilder};
use tau_model::{EventKind, Role};
use tau_testkit::record::record;

use crate::{assert_cells, cell};

const WAIT: &str = "[waiting for workers]";

fn pool(workers: usize) -> ThreadPool {
    ThreadPoolBuilder::new().num_threads(workers).build().unwrap()
}

/// One worker waits in a join whose second half the other has stolen. That half spawns `job` and
/// blocks until it has run, so the waiting worker must steal it.
fn steal_while_waiting(spawn: fn(Box<dyn FnOnce() + Send>)) {
    let stolen = Barrier::new(2);
    let second = || {
        stolen.wait();
        tau::scope!("thief");
        let (done, wait) = channel();
        spawn(Box::new(move || done.send(cell(0)).unwrap()));
        wait.recv().unwrap()
    };
    pool(2).install(|| {
        tau::scope!("waiter");
        tau_rayon::join(|| stolen.wait(), second);
    });
}

#[test]
fn stolen_work_is_its_launchers() {
    let recording = record(&[], || steal_while_waiting(tau_rayon::spawn));
    let path = "waiter > waiter [task] > thief > thief [task] > cell";
    assert_eq!(recording.calls_of("cell"), [(path.to_owned(), 1)]);
    assert_eq!(recording.calls_of("waiter"), [("waiter".to_owned(), 1)]);
}

#[test]
fn stolen_work_of_plain_rayon_is_not_the_waiters_either() {
    let recording = record(&[], || steal_while_waiting(rayon::spawn));
    assert_eq!(recording.calls_of("cell"), [(format!("{WAIT} > cell"), 1)]);
}

#[test]
fn every_way_to_launch_carries_the_timers() {
    let recording = record(&[("RAYON_NUM_THREADS", "3")], || {
        let launch = |name, work: &dyn Fn()| {
            let _launcher = tau::Timer::new(name).scope();
            work();
        };
        launch("join", &|| assert_eq!(tau_rayon::join(|| cell(1), || cell(2)), (1, 2)));
        launch("install", &|| assert_eq!(tau_rayon::install(&pool(1), || cell(3)), 3));
        launch("in place", &|| tau_rayon::in_place_scope(|s| s.spawn(|_| _ = cell(0))));
        launch("scope", &|| {
            tau_rayon::scope(|s| (0..100).for_each(|_| s.spawn(|s| s.spawn(|_| _ = cell(0)))));
        });
        launch("scoped", &|| {
            rayon::scope(tau_rayon::carry_scoped(|s| {
                s.spawn(tau_rayon::carry_scoped(|_| _ = cell(0)));
            }));
        });
    });
    let expected = [("join", 2), ("install", 1), ("in place", 1), ("scope", 100), ("scoped", 1)];
    assert_cells(&recording, &expected);
    let waits =
        ["in place", "install", "join", "scope"].map(|name| (format!("{name} > {WAIT}"), 1));
    assert_eq!(recording.calls_of(WAIT), waits);
    let wait = recording.profile.run.regions.iter().find(|region| region.name == WAIT).unwrap();
    assert_eq!(wait.role, Role::Idle);
}

#[test]
fn a_recursion_of_joins_has_exact_counts() {
    fn split(depth: u32) {
        tau::scope!("split");
        if depth > 0 {
            tau_rayon::join(|| split(depth - 1), || split(depth - 1));
        }
    }
    let recording = record(&[("RAYON_NUM_THREADS", "4")], || split(14));
    let calls: u64 = recording.calls_of("split").iter().map(|(_, calls)| calls).sum();
    assert_eq!(calls, (1 << 15) - 1);
    assert_eq!(recording.profile.run.problems, []);
}

#[test]
fn workers_without_work_have_a_profile() {
    let recording = record(&[], || {
        let pool = pool(5);
        tau_rayon::install(&pool, || ());
        pool.broadcast(|_| ());
    });
    // The test's own thread and the harness's main thread are there too.
    assert_eq!(recording.profile.locations.len(), 5 + 2);
}

#[test]
fn a_join_has_edges_from_both_halves() {
    let recording = record(&[("RAYON_NUM_THREADS", "2"), ("TAU_TRACE", "1")], || {
        let both = Barrier::new(2);
        tau_rayon::join(|| both.wait(), || both.wait());
    });
    let (_, threads) = recording.events();
    let flows = |thread: usize| threads[thread].iter().map(|event| event.kind);
    let mut edges = Vec::new();
    for (from, to) in (0..threads.len()).flat_map(|a| (0..threads.len()).map(move |b| (a, b))) {
        let arrives = |id| flows(to).any(|kind| kind == EventKind::FlowIn(id));
        if flows(from).any(|kind| matches!(kind, EventKind::FlowOut(id) if arrives(id))) {
            edges.push((from, to));
        }
    }
    assert_eq!(edges, [(1, 2), (1, 3), (2, 1), (3, 1)]);
}

//! The program under test takes a snapshot of itself, on a scripted clock, so the times are exact.

use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::task::{Context, Poll, Waker};

use tau_analysis::live::top::Top;
use tau_analysis::live::{Job, Watch, snapshot};
use tau_model::runfile::{Capture, ProcessFile, open_profile};
use tau_model::{ProblemKind, ProcessState, Profile};
use tau_render::top::Window;
use tau_testkit::record::{Recording, record};

/// Each step is an hour, so that the time that really passes never gets ahead of the script.
const STEP: u64 = 3_600_000_000_000;
static NOW: AtomicU64 = AtomicU64::new(1 << 56);

fn pass(steps: u64) {
    NOW.fetch_add(steps * STEP, Relaxed);
}

fn work(name: &str, steps: u64) {
    let _call = tau::Timer::new(name).scope();
    pass(steps);
}

fn recurse(depth: u32) {
    tau::scope!("recurse");
    pass(1);
    if depth > 0 {
        recurse(depth - 1);
    }
}

/// Runs a future whose two polls take a step each, with `gap` between them.
fn request(gap: u64) {
    let mut polled = false;
    let two_polls = std::future::poll_fn(|_| {
        pass(1);
        if std::mem::replace(&mut polled, true) { Poll::Ready(()) } else { Poll::Pending }
    });
    let mut future = Box::pin(tau::timed!("request", two_polls));
    while future.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending() {
        pass(gap);
    }
}

fn own_job() -> Job {
    Job::of_process(std::process::id(), None).unwrap()
}

fn record_scripted(program: impl FnOnce()) -> Recording {
    record(&[("TAU_GROUPS", "")], || {
        tau::__private::script_clock(|| NOW.load(Relaxed));
        tau::select("all");
        program();
    })
}

fn service() {
    work("start-up", 50);
    tau::scope!("serve");
    work("steady", 9);
    recurse(4);
    request(100);
    [1, 2, 3].into_iter().for_each(|rows| tau::event!("rows", rows));
    let (early, stuck) = (tau::Timer::new("early"), tau::Timer::new("stuck"));
    early.start();
    pass(5);
    tau::dump();
    let interval = || {
        pass(2);
        early.stop();
        work("steady", 3);
        work("steady", 5);
        recurse(1);
        request(6);
        [10, 20].into_iter().for_each(|rows| tau::event!("rows", rows));
        stuck.start();
        pass(10);
        tau::dump();
    };
    assert_eq!(snapshot(&own_job(), Path::new("out"), interval).unwrap(), []);
    work("afterwards", 1);
    stuck.stop();
}

#[test]
fn a_snapshot_holds_its_interval_and_nothing_else() {
    let recording = record_scripted(service);
    let profile =
        Profile::collect(&mut open_profile(&recording.folder.path().join("out")).unwrap());
    let (run, [thread]) = (&profile.run, &profile.locations[..]) else { panic!("one thread") };
    let steps = |nanoseconds: f64| nanoseconds / STEP as f64;
    let rows = thread.rows.iter().map(|row| {
        let (totals, name) = (&row.totals, &*run.region(row.region).name);
        (name, totals.calls, steps(totals.measures[0].inclusive), steps(totals.spread.mean))
    });
    // The mean is of whole calls, so it has the time that an open one had before the interval.
    let expected = [
        (".TAU application", 0, 30.0, 0.0),
        ("serve", 0, 30.0, 106.0),
        ("steady", 2, 8.0, 4.0),
        ("recurse", 2, 2.0, 1.0),
        ("request", 1, 2.0, 2.0),
        ("early", 0, 2.0, 7.0),
        ("stuck", 1, 10.0, 10.0),
    ];
    assert_eq!(rows.collect::<Vec<_>>(), expected);
    assert_eq!(thread.rows[2].totals.spread.deviation().map(steps), Some(1.0));

    let request = &thread.futures[0];
    assert_eq!((request.polls, request.completed, steps(request.elapsed)), (2, 1, 8.0));
    assert_eq!(thread.lengths_of(request.region).unwrap().histogram.count(), 1);
    let steady = thread.latencies.iter().find(|it| it.region == thread.rows[2].region).unwrap();
    assert_eq!((steady.lengths.histogram.count(), steps(steady.lengths.longest)), (2, 5.0));
    assert!(steady.slowest.iter().map(|call| steps(call.length)).eq([5.0, 3.0]));
    let rows = thread.values[0].1;
    assert_eq!(rows.count, 2);
    assert!((rows.mean - 15.0).abs() < 1e-9 && (rows.deviation() - 5.0).abs() < 1e-9);
    let process = &run.processes[0];
    assert_eq!(process.last_seen - process.started, 30 * STEP);
    assert_eq!(process.state, ProcessState::Finished);
    assert!(run.problems.iter().map(|problem| problem.kind).eq([ProblemKind::Note]));
}

#[test]
fn an_interval_has_only_its_own_short_calls_in_its_histogram() {
    let calls = |nanoseconds| {
        for _ in 0..100 {
            tau::scope!("short");
            NOW.fetch_add(nanoseconds, Relaxed);
        }
        pass(1);
        tau::dump();
    };
    let recording = record_scripted(|| {
        [7, 9].into_iter().for_each(calls);
        snapshot(&own_job(), Path::new("out"), || calls(9)).unwrap();
    });
    let profile =
        Profile::collect(&mut open_profile(&recording.folder.path().join("out")).unwrap());
    let latencies = profile.locations.iter().flat_map(|thread| &thread.latencies);
    assert!(latencies.map(|it| &it.lengths.histogram.buckets).eq([&[(9.0, 100)]]));
}

#[global_allocator]
static ALLOCATOR: tau::Allocator<std::alloc::System> = tau::Allocator::new(std::alloc::System);

/// Allocates a megabyte at each level, and calls `innermost` at the deepest.
fn allocate(depth: u32, innermost: &dyn Fn()) {
    tau::scope!("allocate");
    std::hint::black_box(vec![0_u8; 1_000_000]);
    if depth > 1 { allocate(depth - 1, innermost) } else { innermost() }
}

#[test]
fn an_interval_has_its_own_allocations_even_in_an_open_recursion() {
    record(&[], || {
        let watch = std::sync::Mutex::new(Watch::new(own_job()));
        // Looking allocates too, so another thread does it.
        let look = || {
            let look = || watch.lock().unwrap().poll().profile();
            std::thread::scope(|threads| threads.spawn(look).join().unwrap())
        };
        let check = || {
            tau::scope!("check");
            let Profile { run, locations } = look();
            let mut rows = locations.iter().flat_map(|location| &location.rows);
            let row = rows.find(|row| run.region(row.region).name == "allocate").unwrap();
            let bytes = run.metrics.iter().position(|m| m.unit == tau_model::Unit::Bytes).unwrap();
            let bytes = row.totals.measures[bytes];
            let megabytes = [bytes.inclusive, bytes.exclusive].map(|bytes| (bytes / 1e6).round());
            assert_eq!((row.totals.calls, megabytes), (3, [3.0, 3.0]));
        };
        allocate(7, &|| ());
        allocate(2, &|| {
            tau::scope!("look");
            look();
            allocate(3, &check);
        });
    });
}

#[test]
fn top_shows_the_last_interval_and_fits_its_window() {
    record_scripted(|| {
        let mut watch = Watch::new(own_job());
        tau::scope!("serve");
        work("before", 90);
        tau::dump();
        watch.poll();
        (0..30).for_each(|number| work(&format!("timer {number}"), 1));
        tau::scope!("stuck");
        pass(70);
        tau::dump();
        let top = Top::of(watch.poll().profile());
        assert!(top.timers.iter().all(|timer| timer.function.name != "before"));
        for height in 7..40 {
            let mut text = Vec::new();
            let window = Window { width: Some(80), height: Some(height), first_thread: 0 };
            tau_render::top::write_text(&top, &mut text, window).unwrap();
            let text = String::from_utf8(text).unwrap();
            assert!(text.lines().count() <= height, "{text}");
            let hottest: Vec<_> = text.lines().nth(4).unwrap().split_whitespace().collect();
            assert_eq!((hottest[0], hottest[hottest.len() - 1]), ("70.0", "stuck"));
            assert!(height < 8 || text.contains(") > stuck ("), "{text}");
        }
    });
}

#[test]
fn collectives_keep_their_numbers_in_an_interval() {
    use tau::__private::adapter::{count_collective, define_communicator};
    record_scripted(|| {
        let (mut watch, world) = (Watch::new(own_job()), define_communicator(1, "WORLD", &[0]));
        tau::scope!("stuck");
        (0..12).for_each(|_| count_collective(world));
        for _ in 0..2 {
            work("step", 1);
            tau::dump();
            assert_eq!(watch.poll().profile().locations[0].collectives, [(0, 12)]);
        }
    });
}

#[test]
fn a_snapshot_refuses_an_ended_run_and_a_folder_that_is_there() {
    let recording = record(&[], || {
        let error = snapshot(&own_job(), Path::new("tau-runs"), || panic!("it must not wait"));
        assert!(error.unwrap_err().to_string().starts_with("tau-runs: it is there already"));
    });
    let job = Job::in_folder(Some(recording.folder.path())).unwrap();
    let error = snapshot(&job, &recording.folder.path().join("out"), || ()).unwrap_err();
    assert!(error.to_string().ends_with("the run has ended"));
}

#[test]
fn damaged_copies_subtract_without_a_panic() {
    let recording = record_scripted(service);
    let whole = Job::in_folder(Some(recording.folder.path())).unwrap().folder.join("0.0.run");
    let bytes = Capture::read(&whole).unwrap().since(None);
    let mut seed = 1_u64;
    let mut random = || {
        seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (seed >> 33) as usize
    };
    let mut damaged = || {
        let mut bytes = bytes.clone();
        for _ in 0..40 {
            // The first words say that the copies are of one process.
            let at = 48 + random() % (bytes.len() - 48);
            bytes[at] = random() as u8;
        }
        std::fs::write(&whole, bytes).unwrap();
        Capture::read(&whole).unwrap()
    };
    for _ in 0..300 {
        assert!(ProcessFile::parse(&damaged().since(Some(&damaged()))).is_ok());
    }
}

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use tau::{Timer, Track};
use tau_model::{EventKind, ProblemKind, Role};
use tau_testkit::record::{Recording, record};

static NOW: AtomicU64 = AtomicU64::new(1 << 40);

fn pass(nanoseconds: u64) {
    NOW.fetch_add(nanoseconds, Relaxed);
}

fn record_scripted(program: impl FnOnce()) -> Recording {
    record(&[("TAU_GROUPS", "")], || {
        tau::__private::script_clock(|| NOW.load(Relaxed));
        tau::select("all");
        program();
    })
}

/// Each called timer of each lane: context, lane, timer, calls and time.
fn lanes(recording: &Recording) -> Vec<(u32, &str, &str, u64, f64)> {
    let (run, mut rows) = (&recording.profile.run, Vec::new());
    for profile in &recording.profile.locations {
        let lane = &run.locations[profile.location];
        for row in profile.rows[1..].iter().filter(|row| lane.is_track && row.totals.calls > 0) {
            let (name, time) = (&*run.region(row.region).name, row.totals.measures[0].inclusive);
            rows.push((lane.id.context, &*lane.name, name, row.totals.calls, time));
        }
    }
    rows
}

#[test]
fn overlapping_intervals_take_lanes_and_end_on_any_thread() {
    let recording = record_scripted(|| {
        tau::scope!("launcher");
        let first = Track::new("disk").begin(Timer::new("read"));
        pass(10);
        let second = Track::new("disk").begin(Timer::new("read"));
        pass(20);
        std::thread::spawn(|| first.end()).join().unwrap();
        let third = Track::new("disk").begin(Timer::new("write"));
        pass(400);
        drop((second, third));
    });
    let expected = [
        (0, "disk", "read", 1, 30.0),
        (0, "disk", "write", 1, 400.0),
        (0, "disk #2", "read", 1, 420.0),
    ];
    assert_eq!(lanes(&recording), expected);
    assert_eq!(recording.calls_of("read"), [("launcher > read".to_owned(), 2)]);
    assert_eq!(recording.profile.run.problems, []);
}

#[test]
fn queued_time_is_apart_and_an_interval_open_at_exit_counts_until_then() {
    let recording = record_scripted(|| {
        let queued = Track::new("gpu").enqueue(Timer::new("kernel"));
        pass(7);
        std::mem::forget(queued.begin());
        pass(100);
    });
    let expected = [(0, "gpu queue", "kernel [queued]", 1, 7.0), (0, "gpu", "kernel", 1, 100.0)];
    assert_eq!(lanes(&recording), expected);
    let idle = recording.profile.run.regions.iter().filter(|region| region.role == Role::Idle);
    assert!(idle.map(|region| &region.name).eq(["kernel [queued]"]));
}

#[test]
fn a_devices_back_to_back_times_share_a_lane() {
    let recording = record(&[], || {
        let (gpu, began) = (Track::new("gpu"), Instant::now());
        let at = |step: u32| began + Duration::from_micros(100) * step;
        std::thread::sleep(Duration::from_millis(50));
        (0..400).for_each(|step| _ = gpu.record(Timer::new("kernel"), at(step)..at(step + 1)));
        gpu.record(Timer::new("earlier"), at(5)..at(6));
        gpu.record(Timer::new("backwards"), at(500)..at(450));
    });
    let lanes = lanes(&recording);
    let calls: Vec<_> =
        lanes.iter().map(|&(_, lane, timer, calls, _)| (lane, timer, calls)).collect();
    assert_eq!(calls, [("gpu", "kernel", 400), ("gpu", "backwards", 1), ("gpu #2", "earlier", 1)]);
    assert!((lanes[0].4 / 40e6 - 1.0).abs() < 0.02, "{lanes:?}");
    assert_eq!(lanes[1].4, 0.0);
    assert_eq!(recording.profile.run.problems, []);
}

#[test]
fn edges_lead_to_where_an_interval_starts_and_from_where_it_ends() {
    let recording = record(&[("TAU_TRACE", "1")], || {
        let copied = Track::new("bus").begin(Timer::new("copy")).end();
        Track::new("gpu").enqueue(Timer::new("kernel")).after(copied).begin().end().met();
    });
    let (run, events) = recording.events();
    let mut ids = Vec::new();
    let mut number = |id| {
        ids.extend((!ids.contains(&id)).then_some(id));
        ids.iter().position(|&known| known == id).unwrap()
    };
    let mut lines = Vec::new();
    for events in &events[1..] {
        let words = events.iter().filter_map(|event| match event.kind {
            EventKind::Enter(region @ 1..) => Some(run.region(region).name.clone()),
            EventKind::Exit(1..) => Some("end".to_owned()),
            EventKind::FlowOut(id) => Some(format!("{}>", number(id))),
            EventKind::FlowIn(id) => Some(format!(">{}", number(id))),
            _ => None,
        });
        lines.push(words.collect::<Vec<_>>().join(" "));
    }
    assert_eq!(lines, ["0> 1> >2", "copy >0 3> end", "kernel [queued] end", "kernel >1 >3 2> end"]);
}

#[test]
fn more_intervals_than_lanes_are_reported() {
    let recording = record(&[], || {
        let open: Vec<_> = (0..300).map(|_| Track::new("net").begin(Timer::new("get"))).collect();
        drop(open);
    });
    assert_eq!(lanes(&recording).len(), 256);
    let problem = &recording.profile.run.problems[0];
    assert_eq!((problem.kind, problem.count), (ProblemKind::Lost, 44));
}

#[test]
#[allow(unsafe_code)]
fn a_forked_child_has_lanes_of_its_own_and_leaves_its_parents_alone() {
    let recording = record_scripted(|| {
        let (gpu, kernel) = (Track::new("gpu"), Timer::new("kernel"));
        let (running, queued) = (gpu.begin(kernel), gpu.enqueue(Timer::new("late")));
        // SAFETY: the only other thread waits for this one, and holds no lock that the child needs.
        let child = unsafe { libc::fork() };
        pass(if child == 0 { 1000 } else { 5 });
        if child != 0 {
            // SAFETY: a null status is allowed.
            assert_eq!(unsafe { libc::waitpid(child, std::ptr::null_mut(), 0) }, child);
        }
        running.end();
        queued.begin().end();
        let _own = gpu.begin(kernel);
        pass(30);
    });
    let expected = [
        (0, "gpu", "kernel", 2, 35.0),
        (0, "gpu", "late", 1, 0.0),
        (0, "gpu queue", "late [queued]", 1, 5.0),
        (1, "gpu", "kernel", 1, 30.0),
    ];
    assert_eq!(lanes(&recording), expected);
}

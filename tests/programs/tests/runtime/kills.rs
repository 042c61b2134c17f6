//! Data outlives the program, however that ends.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Stdio};
use std::time::Duration;

use tau_model::runfile::layout::header;
use tau_model::{ProblemKind, ProcessState};

use crate::*;

/// Starts a scenario, and waits until it says that it is ready.
fn start(folder: &Path, arguments: &str, settings: &str) -> Child {
    let mut command = scenario(folder, arguments, settings);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    assert_eq!(next_line(&mut child), "ready\n");
    child
}

fn next_line(child: &mut Child) -> String {
    let mut line = String::new();
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
    line
}

fn kill(mut child: Child) {
    child.kill().unwrap();
    assert_eq!(child.wait().unwrap().signal(), Some(libc::SIGKILL));
}

fn stack(profile: &Profile) -> Vec<&str> {
    let frames = profile.locations.iter().take(1).flat_map(|main| &main.stack).skip(1);
    frames.map(|frame| profile.run.region(frame.region).name.as_str()).collect()
}

#[test]
fn every_ending_keeps_its_status_its_finished_calls_and_its_open_timers() {
    for how in ["exit", "panic", "handler", "abort", "segfault", "overflow", "term", "kill"] {
        let arguments = format!("end {how}");
        let ran = Ran::any_status(&arguments, "TAU_TRACE=1");
        assert_eq!(ran.output.status, Ran::any_status(&arguments, "").output.status, "{how}");
        let profile = ran.profile();
        for rows in [rows(&profile), rows(&traces::folded(ran.folder.path()))] {
            let calls = ["finished", "outer", "inner"].map(|name| rows[name].calls);
            assert_eq!(calls, [1000, 1, 1], "{how}");
        }
        let killed = ran.output.status.signal().is_some();
        let partial = profile.locations[0].rows.iter().filter(|row| row.partial).count();
        assert_eq!(profile.run.processes[0].state == ProcessState::Unfinished, killed, "{how}");
        if killed {
            assert!(stack(&profile).starts_with(&["outer", "inner"]) && partial >= 3, "{how}");
            assert_eq!(profile.run.problems[0].kind, ProblemKind::Partial);
        } else {
            assert_eq!((partial, profile.run.problems.len()), (0, 0), "{how}");
        }
    }
}

#[test]
fn a_killed_trace_folds_to_the_same_open_timers() {
    let ran = Ran::any_status("end kill", "TAU_TRACE=1");
    let partial = |profile: &Profile| {
        let rows = profile.locations[0].rows.iter().filter(|row| row.partial);
        rows.map(|row| profile.run.region(row.region).name.clone()).collect::<Vec<_>>()
    };
    let folded = traces::folded(ran.folder.path());
    assert_eq!(stack(&folded), ["outer", "inner"]);
    assert_eq!(partial(&folded), partial(&ran.profile()));
}

/// Between the two passes the writer fills and reuses its buffer. With `TAU_TRACE_KEEP=last` it
/// also overwrites the whole file.
#[test]
fn a_trace_that_is_being_written_reads_the_same_in_each_pass() {
    for keep in ["TAU_TRACE_LIMIT=1G", "TAU_TRACE_LIMIT=2M TAU_TRACE_KEEP=last"] {
        let folder = tau_testkit::scratch();
        let child = start(folder.path(), "forever", &format!("TAU_TRACE=1 {keep}"));
        let steps = || rows(&read(folder.path())).get("step").map_or(0, |row| row.calls);
        let run_until = |wanted| while steps() < wanted {};
        run_until(5000);
        let open = tau_trace::locate(folder.path()).unwrap().snapshot().unwrap();
        let opened_by = steps();
        run_until(opened_by + 60_000);
        let first = Profile::collect(&mut tau_trace::fold(open().unwrap()));
        kill(child);
        let second = Profile::collect(&mut tau_trace::fold(open().unwrap()));
        assert_eq!(rows(&first), rows(&second));
        assert!(rows(&first)["finished"].calls >= 1000, "{keep}: {:?}", rows(&first));
        let is_expected = |kind| matches!(kind, ProblemKind::Partial | ProblemKind::Lost);
        assert!(first.run.problems.iter().all(|p| is_expected(p.kind)), "{:?}", first.run.problems);
        if !keep.contains("last") {
            let [steps, calls] = ["step", "finished"].map(|name| rows(&first)[name].calls);
            assert!((4999..=opened_by + 1).contains(&steps) && calls.abs_diff(3 * steps) <= 3);
            assert_eq!(stack(&first).first(), Some(&"outer"));
        }
    }
}

#[test]
fn two_hundred_kills_at_random_moments_lose_no_finished_call() {
    let mut runs_with_steps = [0, 0];
    for attempt in 0..200u64 {
        let folder = tau_testkit::scratch();
        let traced = attempt % 2 == 1;
        let child =
            start(folder.path(), "forever", if traced { "TAU_TRACE=1" } else { EVERYTHING });
        std::thread::sleep(Duration::from_micros(attempt * 7919 % 20_000));
        kill(child);
        let profile = read(folder.path());
        let calls =
            |rows: &BTreeMap<_, Totals>, name: &str| rows.get(name).map_or(0, |row| row.calls);
        let found = rows(&profile);
        let steps = calls(&found, "step");
        runs_with_steps[usize::from(traced)] += u32::from(steps > 1);
        for name in ["finished", "recursive"] {
            assert!((3 * steps.saturating_sub(1)..=3 * steps).contains(&calls(&found, name)));
        }
        assert_eq!(stack(&profile).first(), Some(&"outer"));
        let problems: Vec<_> = profile.run.problems.iter().map(|problem| problem.kind).collect();
        assert_eq!(problems, [ProblemKind::Partial]);
        let whole = time(&found[ROOT_NAME]).inclusive;
        assert!(
            whole < 600e9 && found.values().all(|row| time(row).inclusive <= whole * 1.000_001)
        );
        if traced {
            // An event is traced before it is counted, so the trace can be one call ahead.
            let folded = rows(&traces::folded(folder.path()));
            let total =
                |rows: &BTreeMap<String, Totals>| rows.values().map(|row| row.calls).sum::<u64>();
            assert!(total(&folded).wrapping_sub(total(&found)) <= 1, "{found:?}");
        }
    }
    assert!(!runs_with_steps.contains(&0), "no run with a trace, or none without, had a call");
}

#[test]
fn a_blocked_thread_is_counted_until_now() {
    for clock in ["fenced", "system"] {
        let folder = tau_testkit::scratch();
        let child = start(folder.path(), "hang", &format!("{EVERYTHING} TAU_CLOCK={clock}"));
        std::thread::sleep(Duration::from_millis(50));
        let profile = read(folder.path());
        assert_eq!(profile.run.processes[0].state, ProcessState::Running);
        assert_eq!(stack(&profile), ["outer", "stuck"]);
        assert!(time(&rows(&profile)["stuck"]).exclusive > 45e6);
        kill(child);
    }
}

#[test]
fn the_looks_keep_a_hang_from_being_erased_by_a_kill() {
    let folder = tau_testkit::scratch();
    let child = start(folder.path(), "hang", "TAU_PROFILE=1 TAU_THROTTLE=1");
    let file = runfile::find_run(folder.path()).unwrap().join("0.0.run");
    let sign_of_life = || std::fs::read(&file).unwrap()[header::ALIVE * 8..][..8].to_vec();
    std::thread::sleep(Duration::from_millis(50));
    let after_sleep = (0..2).map(|_| {
        let before = sign_of_life();
        (0..3000)
            .any(|_| (std::thread::sleep(Duration::from_millis(10)), sign_of_life()).1 != before)
    });
    assert_eq!(Vec::from_iter(after_sleep), [true; 2]);
    kill(child);
    let profile = read(folder.path());
    assert!(
        time(&rows(&profile)["stuck"]).inclusive > 45e6 && profile.run.processes[0].is_end_known
    );
}

#[test]
fn a_kill_keeps_the_last_snapshot() {
    let folder = tau_testkit::scratch();
    let child = start(folder.path(), "hang", "TAU_SNAPSHOT=10ms TAU_TRACE=1");
    let mut snapshots =
        (0..3000).map(|_| (std::thread::sleep(Duration::from_millis(10)), read(folder.path())));
    assert!(snapshots.any(|((), profile)| stack(&profile) == ["outer", "stuck"]));
    kill(child);
    let profile = read(folder.path());
    assert_eq!((stack(&profile), rows(&profile)["finished"].calls), (vec!["outer", "stuck"], 1000));
    assert_eq!(rows(&traces::folded(folder.path()))["finished"].calls, 1000);
}

/// The trace file goes on growing after a snapshot, but the run file may lack the names that the
/// later events use. So both must end at the snapshot.
#[test]
fn a_killed_trace_ends_at_the_last_snapshot_too() {
    let folder = tau_testkit::scratch();
    let mut command = scenario(folder.path(), "from-stdin", "TAU_SNAPSHOT=1h TAU_TRACE=1");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut size_after = |steps: String| {
        writeln!(child.stdin.as_mut().unwrap(), "{steps}").unwrap();
        assert_eq!(next_line(&mut child), "\n");
        let run = runfile::find_run(folder.path()).unwrap();
        let trace = listing(&run).into_iter().find(|name| name.ends_with(".trace")).unwrap();
        run.join(trace).metadata().unwrap().len()
    };
    let at_snapshot = size_after(">before 1 <before ".repeat(1000) + "!");
    assert!(size_after(">after 1 <after ".repeat(50_000)) > at_snapshot);
    kill(child);
    for profile in [read(folder.path()), traces::folded(folder.path())] {
        let calls: Vec<_> =
            rows(&profile).into_iter().map(|(name, row)| (name, row.calls)).collect();
        assert_eq!(calls, [(ROOT_NAME.to_owned(), 1), ("before".to_owned(), 1000)]);
    }
}

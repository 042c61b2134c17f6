//! Data outlives the program, however that ends.

use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Stdio};
use std::time::Duration;

use tau_model::{ProblemKind, ProcessState};

use crate::*;

/// Starts a scenario, and waits until it says that it is ready.
fn start(folder: &Path, arguments: &str, settings: &str) -> Child {
    let mut command = scenario(folder, arguments, settings);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    child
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
        let rows = rows(&profile);
        assert_eq!(
            [rows["finished"].calls, rows["outer"].calls, rows["inner"].calls],
            [1000, 1, 1]
        );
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

/// The writer fills and reuses its window, and a flight recorder all its slots, between the passes.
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
        for name in ["finished", "recursive"] {
            assert!((3 * steps.saturating_sub(1)..=3 * steps).contains(&calls(&found, name)));
        }
        assert_eq!(stack(&profile).first(), Some(&"outer"));
        assert!(profile.run.problems.iter().all(|problem| problem.kind == ProblemKind::Partial));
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

#[test]
fn a_killed_trace_ends_at_the_last_snapshot_too() {
    let folder = tau_testkit::scratch();
    let child = start(folder.path(), "forever", "TAU_SNAPSHOT=100ms TAU_TRACE=1");
    std::thread::sleep(Duration::from_millis(270));
    kill(child);
    let calls = |profile: Profile| rows(&profile).get("finished").map_or(0, |row| row.calls);
    assert!(calls(traces::folded(folder.path())) <= calls(read(folder.path())) + 25_000);
}

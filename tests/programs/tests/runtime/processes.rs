//! Threads, child processes, and places where probes are dangerous.

use crate::*;

#[test]
fn threads_that_never_end_are_in_the_profile() {
    let ran = Ran::new("pool", EVERYTHING);
    let profile = ran.profile();
    assert_eq!(rows(&profile)["work"].calls, 200);
    assert!(profile.run.problems.is_empty() && ran.folder.path().join("profile.0.0.1").exists());
}

/// `TAU_TEST_THREADS=1200000` gives the full size.
#[test]
fn memory_and_files_follow_the_threads_that_are_alive() {
    let count: u64 = std::env::var("TAU_TEST_THREADS").map_or(4000, |count| count.parse().unwrap());
    let ran = Ran::new(&format!("short-threads {count}"), EVERYTHING);
    let profile = ran.profile();
    let rows = rows(&profile);
    assert_eq!((rows["work"].calls, rows[ROOT_NAME].calls), (count, count + 1));
    assert_eq!(profile.locations.len(), 17);
    assert!(ran.run_folder().join("0.0.run").metadata().unwrap().len() <= 64 << 10);
    let peak: u64 = profile.run.processes[0].metadata("Peak Memory (kB)").unwrap().parse().unwrap();
    assert!(peak < 20_000, "{peak} kB");
}

#[test]
fn a_forked_child_is_a_new_context_with_counts_of_its_own() {
    let ran = Ran::new("fork", "TAU_TRACE=1");
    let profile = ran.profile();
    assert_eq!(ran.stderr(), "");
    let of_context = |context| {
        let ids = &profile.run.locations;
        let own = profile.locations.iter().filter(|own| ids[own.location].id.context == context);
        rows_of(&profile, &own.cloned().collect::<Vec<_>>())
    };
    let calls =
        (0..profile.run.processes.len() as u32).map(|context| of_context(context)["work"].calls);
    assert_eq!(calls.collect::<Vec<_>>(), [30_008, 1, 2, 3, 4, 5, 6, 7, 9, 100]);
    let child = of_context(3);
    assert_eq!((child["forking"].calls, child["forking"].subrs), (0, 3));
    assert_eq!((child["new in the child"].calls, child[ROOT_NAME].subrs), (1, 1));
    traces::assert_trace_folds_to_profile(&ran);
}

#[test]
#[cfg(target_os = "linux")]
fn a_child_never_writes_to_its_parents_run_however_it_was_forked() {
    for how in ["signal", "_Fork", "clone"] {
        for settings in [EVERYTHING, "TAU_TRACE=1", "TAU_METRICS=TIME,page-faults"] {
            let ran = Ran::new(&format!("unprepared-fork {how}"), settings);
            let profile = ran.profile();
            let (parent, children) = profile.locations.split_at(1);
            let parent = rows_of(&profile, parent);
            assert_eq!(parent["work"].calls.to_string(), ran.stdout(), "{how} {settings}");
            assert_eq!((parent["around"].calls, parent.len()), (10, 3 + 10 * 400), "{how}");
            assert_eq!(children.len(), 10, "{how} {settings}");
            for child in children.chunks(1).map(|child| rows_of(&profile, child)) {
                assert_eq!((child["child 399"].calls, child["around"].calls), (5, 0), "{how}");
                // The signal may come between the test of the loop and its call.
                assert!((2000..=2001).contains(&child["work"].calls), "{how} {settings}");
            }
            assert_eq!(ran.stderr(), "", "{how} {settings}");
            if settings.contains("TRACE") {
                traces::assert_trace_folds_to_profile(&ran);
            }
        }
    }
}

#[test]
fn threads_that_are_busy_at_the_exit_cause_no_warning() {
    (0..30).for_each(|_| assert_eq!(Ran::new("busy-at-exit", EVERYTHING).stderr(), ""));
}

#[test]
fn a_spawned_child_joins_its_parents_run() {
    let ran = Ran::new("spawn", EVERYTHING);
    assert_eq!(listing(&ran.run_folder()), ["0.0.run", "0.1.run"]);
    assert_eq!(rows(&ran.profile())["work"].calls, 201);
    assert!(listing(ran.folder.path()).contains(&"profile.0.1.0".to_owned()));
}

#[test]
fn timers_in_thread_local_destructors_are_recorded() {
    assert_eq!(rows(&Ran::new("destructors", EVERYTHING).profile())["drop"].calls, 5);
}

#[test]
fn each_call_in_a_signal_handler_is_recorded_or_counted_as_missed() {
    for settings in [EVERYTHING, "TAU_TRACE=1"] {
        let ran = Ran::new("signals", settings);
        let profile = ran.profile();
        let missed: u64 = profile.run.problems.iter().map(|problem| problem.count).sum();
        assert!(missed > 0 && profile.run.problems.len() == 1, "{}", ran.stderr());
        assert_eq!((rows(&profile)["shared"].calls + missed).to_string(), ran.stdout());
    }
}

#[test]
fn an_instrumented_allocator_is_counted_exactly() {
    for (arguments, setting) in [(&["--profile"][..], "0"), (&[], "1")] {
        let folder = tau_testkit::scratch();
        let mut command = tau_testkit::command(ALLOCATOR, folder.path());
        tau_testkit::stdout_of(command.args(arguments).env("TAU_TRACE", setting));
        let profile = read(folder.path());
        assert_eq!(rows(&profile)["allocator::boxes"].subrs, 4 * 2000);
        assert_eq!(profile.run.problems, []);
    }
}

#[test]
fn a_forked_childs_first_timer_may_be_under_the_allocators_lock() {
    // The standard library allocates to open a path this long.
    let long = ["long"; 100].join("/");
    for settings in [
        "TAU_TRACE=1 TRACEDIR=traces PMI_RANK=3",
        "TAU_TRACE=1 TAU_SNAPSHOT=10ms",
        "TAU_TRACE=1 TAU_THROTTLE=1 TAU_CALLPATH=1",
        "TAU_TRACE=1 TAU_METRICS=TIME,BLOCKED_TIME,page-faults,task-clock",
        "TAU_SAMPLING=1",
    ] {
        let folder = tau_testkit::scratch();
        let mut command = program(ALLOCATOR, folder.path(), "fork", settings);
        tau_testkit::stdout_of(command.env("PROFILEDIR", &long));
        let profile = read(&folder.path().join(&long));
        let child = rows_of(&profile, &profile.locations[1..]);
        assert!(child["allocator::count"].calls >= 1 && profile.run.processes.len() == 2);
    }
}

#[test]
fn probes_keep_errno_and_hold_no_descriptor() {
    assert_eq!(Ran::new("errno", "TAU_TRACE=1").stdout(), "3");
}

#[test]
fn no_probe_is_a_point_of_cancellation() {
    for settings in [EVERYTHING, "TAU_TRACE=1 TAU_METRICS=TIME,page-faults", "TAU_SAMPLING=1"] {
        let ran = Ran::new("cancelled", settings);
        assert_eq!(rows(&ran.profile())["call"].calls, 30_000, "{settings}");
    }
}

#[test]
fn the_runtimes_threads_end_with_the_last_of_a_forked_childs() {
    for settings in ["TAU_SNAPSHOT=60s", "TAU_SAMPLING=1", "TAU_SNAPSHOT=60s TAU_SAMPLING=1"] {
        let ran = Ran::new("main-ends-first", settings);
        assert_eq!(rows(&ran.profile())["late"].calls, 1, "{settings}");
        assert!(ran.folder.path().join("profile.0.1.1").exists(), "{settings}");
    }
}

/// A rate that is not the default makes `main` wait until the collector has started.
#[test]
fn the_runtimes_threads_are_not_the_standard_librarys() {
    let next_id = |settings| Ran::new("thread-id", settings).stdout();
    assert_eq!(next_id("TAU_SNAPSHOT=60s TAU_SAMPLING=1 TAU_SAMPLE_RATE=100"), next_id(""));
}

#[test]
fn a_warning_that_cannot_be_written_kills_no_program() {
    const WARNS: &str = "TAU_PROFILE=1 TAU_CLOCK=sundial";
    let folder = tau_testkit::scratch();
    let (_, closed_pipe) = std::io::pipe().unwrap();
    let status =
        scenario(folder.path(), "default-sigpipe", WARNS).stderr(closed_pipe).status().unwrap();
    assert!(status.success(), "{status}");

    std::fs::write(folder.path().join("log"), vec![0; 2 << 20]).unwrap();
    let mut shell = program("sh", folder.path(), "-c", WARNS);
    let status = shell.args(["ulimit -f 1000; exec $0 nothing 2>>log", SCENARIO]).status().unwrap();
    assert!(status.success(), "{status}");
}

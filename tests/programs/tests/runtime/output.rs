//! Where runs go, and what happens when they cannot.

use tau_model::ProblemKind;
use tau_testkit::stdout_of;

use crate::*;

fn launch(folder: &Path, job: &str, ranks: std::ops::Range<u32>, size: u32) {
    for rank in ranks.rev() {
        let launcher =
            format!("PMIX_NAMESPACE={job} OMPI_COMM_WORLD_RANK={rank} OMPI_COMM_WORLD_SIZE={size}");
        stdout_of(&mut scenario(folder, "short-threads 4", &format!("{EVERYTHING} {launcher}")));
    }
}

#[test]
fn a_small_run_after_a_large_one_is_not_mixed_with_it() {
    let folder = tau_testkit::scratch();
    std::fs::write(folder.path().join("profile.9.0.0"), "another tool's").unwrap();
    launch(folder.path(), "large", 0..8, 8);
    assert_eq!(listing(folder.path()).len(), 8 * 5 + 2);
    launch(folder.path(), "small", 0..2, 2);
    assert_eq!(read(folder.path()).run.processes.len(), 2);
    assert_eq!(listing(folder.path()).len(), 2 * 5 + 2);
    stdout_of(&mut scenario(folder.path(), "distinct 1", EVERYTHING));
    assert_eq!(listing(folder.path()), ["profile.0.0.0", "profile.9.0.0", "tau-runs"]);
    let runs = runfile::list_runs(folder.path());
    let sizes: Vec<_> = runs.iter().map(|run| read(&run.path).run.processes.len()).collect();
    assert_eq!(sizes, [8, 2, 1]);
}

#[test]
fn missing_ranks_are_named() {
    let folder = tau_testkit::scratch();
    launch(folder.path(), "job", 0..2, 5);
    let problems = read(folder.path()).run.problems;
    assert_eq!(problems[0].to_string(), "nodes 2-4: nothing was recorded");
}

#[test]
fn mpirun_gives_each_rank_a_node() {
    let Some(mpirun) = tau_testkit::tool("mpirun") else { return };
    let folder = tau_testkit::scratch();
    for _ in 0..2 {
        let mut command = tau_testkit::command(&mpirun, folder.path());
        command.envs([("OMPI_ALLOW_RUN_AS_ROOT", "1"), ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1")]);
        command.envs([
            ("OMPI_MCA_rmaps_base_oversubscribe", "1"),
            ("OMPI_MCA_oob_tcp_if_include", "lo"),
        ]);
        stdout_of(command.args(["-np", "4", SCENARIO, "groups", "--profile", "io+field"]));
    }
    let runs = runfile::list_runs(folder.path());
    assert_eq!(runs.len(), 2);
    assert_eq!(listing(&runs[1].path), ["0.0.run", "1.0.run", "2.0.run", "3.0.run"]);
    assert_eq!(rows(&read(folder.path()))["FIELD"].calls, 4);
}

#[test]
fn the_node_folder_and_id_can_be_set() {
    for snapshots in ["off", "1h"] {
        let settings =
            format!("{EVERYTHING} PROFILEDIR=a/b TAU_RUN_ID=mine TAU_SNAPSHOT={snapshots}");
        let ran = Ran::new("node 70000", &settings);
        let folder = ran.folder.path().join("a/b");
        assert_eq!(listing(&folder), ["profile.70000.0.0", "tau-runs"]);
        assert_eq!(listing(&folder.join("tau-runs/mine")), ["70000.0.run"]);
        let profile = read(&folder);
        assert_eq!((profile.run.processes[0].node, rows(&profile).len()), (70_000, 502));
    }
    let ran = Ran::new("distinct 1", "TAU_PROFILE=1 TAU_RUN_ID=../../escape");
    assert_eq!(ran.run_folder().parent().unwrap(), ran.folder.path().join("tau-runs"));
}

#[test]
fn an_unwritable_folder_gives_one_warning() {
    let ran = Ran::new("distinct 1000", "TAU_PROFILE=1 PROFILEDIR=/dev/null/out");
    assert_eq!(ran.stdout(), "done");
    assert_eq!(ran.stderr().lines().count(), 1);
    assert!(
        ran.stderr()
            .starts_with("tau: cannot write the recording to /dev/null/out: Not a directory")
    );
}

/// A limit on the file size makes writes fail as a full disk does. It also raises `SIGXFSZ`, which
/// must not kill the program.
#[test]
fn a_full_disk_gives_one_warning_and_keeps_what_fitted() {
    let folder = tau_testkit::scratch();
    let mut shell = tau_testkit::command("sh", folder.path());
    shell
        .args(["-c", r#"ulimit -f 300; exec "$0" distinct 5000"#, SCENARIO])
        .env("TAU_PROFILE", "1");
    let ran = Ran { output: shell.output().unwrap(), folder };
    assert!(ran.output.status.success() && ran.stdout() == "done");
    assert_eq!(ran.stderr().lines().count(), 1, "{}", ran.stderr());
    let profile = ran.profile();
    assert!((100..5000).contains(&rows(&profile).len()));
    assert_eq!(profile.run.problems[0].kind, ProblemKind::Damaged);
}

#[test]
fn a_removed_folder_is_made_again() {
    let ran = Ran::new("removed-folder", "TAU_PROFILE=1 PROFILEDIR=out");
    assert_eq!(ran.stderr(), "");
    assert_eq!(rows(&read(&ran.folder.path().join("out")))["outer"].subrs, 2000);
}

#[test]
fn more_timers_than_a_short_trace_record_can_name() {
    let ran = Ran::new("distinct 70000", "TAU_TRACE=1 TAU_PROFILE=0");
    let rows = rows(&ran.profile());
    assert_eq!((rows.len(), rows["timer 69999"].calls), (70_001, 2));
    traces::assert_trace_folds_to_profile(&ran);
}

/// Changes bytes of a real run's files at random. Reading may fail, but must not panic or hang.
#[test]
fn damaged_files_are_read_as_far_as_they_go() {
    let ran = Ran::new("random 1", "TAU_TRACE=1 TAU_TRACE_LIMIT=512K TAU_CALLPATH=1");
    let folder = ran.run_folder();
    let files = listing(&folder).into_iter().map(|name| folder.join(name));
    let files: Vec<_> = files.map(|path| (std::fs::read(&path).unwrap(), path)).collect();
    let edits = proptest::collection::vec((0..6000usize, proptest::num::u8::ANY), 1..40);
    let opened = std::cell::Cell::new(0);
    proptest::proptest!(seeded(60), |(file in 0..2usize, edits in edits, length in 0..100_000usize)| {
        let (whole, path) = &files[file];
        let mut bytes = whole[..length].to_vec();
        edits.iter().filter(|edit| edit.0 < length).for_each(|&(at, byte)| bytes[at] = byte);
        std::fs::write(path, bytes).unwrap();
        if let Ok(trace) = runfile::open_trace(&folder) {
            opened.set(opened.get() + 1);
            Profile::collect(&mut runfile::open_profile(&folder).unwrap());
            let folded = Profile::collect(&mut tau_trace::fold(tau_trace::repair(trace)));
            assert!(!folded.run.problems.is_empty(), "the cut is reported");
        }
        std::fs::write(path, whole).unwrap();
    });
    assert!(opened.get() >= 30, "only {} damaged runs opened", opened.get());
}

#[test]
fn a_newer_format_is_refused_as_too_new() {
    let ran = Ran::new("distinct 1", EVERYTHING);
    let path = ran.run_folder().join("0.0.run");
    let mut bytes = std::fs::read(&path).unwrap();
    bytes[8] = u8::MAX; // The lowest byte of the version.
    std::fs::write(&path, bytes).unwrap();
    let error = runfile::open_profile(&ran.run_folder()).err().unwrap().to_string();
    assert!(error.contains("0.0.run: it is too new"), "{error}");
}

//! Jobs that are partly instrumented, that die or hang, or whose MPI is strange.

use std::process::Stdio;
use std::time::Duration;

use tau_model::runfile::layout::header;
use tau_model::{Pending, ProcessState, runfile};
use tau_testkit::mpi::{Job, Mpi};
use tau_testkit::{command, stdout_of};

use crate::recording::{Recording, preloaded, program};

#[test]
fn jobs_in_one_folder_are_separate_runs_and_the_shell_around_a_rank_is_none() {
    for mpi in Mpi::launchers() {
        let job = Job::new(&mpi);
        let ring = job.compile(&program("trouble.c"), &[]);
        for ranks in [3, 2, 2] {
            let mut launch = job.launch(ranks);
            launch.args(preloaded("sh".as_ref())).args(["-c", "\"$0\"; true"]).arg(&ring);
            stdout_of(launch.env("TAU_GROUPS", "message").env("MPIEXEC_PORT_RANGE", "41600:41699"));
        }
        let places = |run: &runfile::RunFolder| -> Vec<_> {
            let processes = Recording::read(&run.path).run.processes;
            processes.iter().map(|process| (process.node, process.context)).collect()
        };
        let mut runs: Vec<_> = runfile::list_runs(job.folder()).iter().map(places).collect();
        runs.sort();
        assert_eq!(
            runs,
            [&[(0, 0), (1, 0)][..], &[(0, 0), (1, 0)], &[(0, 0), (1, 0), (2, 0)]],
            "{mpi}"
        );
    }
}

#[test]
fn a_partly_instrumented_job_ends_and_the_missing_rank_is_named() {
    for mpi in Mpi::launchers() {
        let job = Job::new(&mpi);
        let ring = job.compile(&program("trouble.c"), &[]);
        let mut launch = job.launch(2);
        stdout_of(
            launch.args(preloaded(&ring)).args([":", "-n", "1"]).arg(&ring).env("TAU_TRACE", "1"),
        );
        let recording = Recording::of(job);
        let [sent, _] = recording.matrices();
        assert_eq!(Vec::from_iter(sent), [((0, 1, 1), (1, 4)), ((1, 2, 1), (1, 4))], "{mpi}");
        let problems = recording.problems();
        assert!(problems.contains("node 2: nothing was recorded"), "{mpi}: {problems}");
    }
}

#[test]
fn when_a_rank_is_killed_all_data_is_kept() {
    for mpi in Mpi::launchers() {
        let job = Job::new(&mpi);
        let ring = job.compile(&program("trouble.c"), &[]);
        let mut launch = job.launch(3);
        launch.args(preloaded(&ring)).arg("die").env("TAU_GROUPS", "message");
        assert!(!launch.output().unwrap().status.success());
        let recording = Recording::of(job);
        assert_eq!(recording.matrices().map(|matrix| matrix.len()), [3, 3], "{mpi}");
        assert_eq!(recording.profile.run.processes[1].state, ProcessState::Unfinished, "{mpi}");
    }
}

#[test]
fn a_deadlocked_job_shows_what_each_rank_waits_for() {
    let expected = [
        Pending::Send { peer: 1, tag: 5 },
        Pending::Receive { peer: Some(2), tag: Some(7) },
        Pending::Receive { peer: None, tag: Some(9) },
        Pending::Collective { communicator: 0 },
    ];
    for mpi in Mpi::launchers() {
        let job = Job::new(&mpi);
        let ring = job.compile(&program("trouble.c"), &[]);
        let mut launch = job.launch(4);
        launch.args(preloaded(&ring)).arg("deadlock").env("TAU_GROUPS", "message");
        let mut launcher = launch.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let mut seen = Vec::new();
        while seen != expected && launcher.try_wait().unwrap().is_none() {
            std::thread::sleep(Duration::from_millis(50));
            let run = runfile::find_run(job.folder());
            if let Some(mut reader) = run.and_then(|run| runfile::open_profile(&run).ok()) {
                let threads = tau_model::Profile::collect(&mut reader).locations;
                seen = threads.iter().filter_map(|thread| thread.pending).collect();
            }
        }
        let hung_by = std::time::UNIX_EPOCH.elapsed().unwrap().as_nanos() as u64;
        // Each rank gives a sign of life during the hang.
        for (_, file) in runfile::run_files(&runfile::find_run(job.folder()).unwrap()) {
            let sign = || std::fs::read(&file).unwrap()[header::ALIVE * 8..][..8].to_vec();
            for before in (0..2).map(|_| sign()) {
                (0..3000)
                    .find(|_| (std::thread::sleep(Duration::from_millis(10)), sign()).1 != before);
            }
        }
        Job::stop(launcher);
        assert_eq!(seen, expected, "{mpi}");
        let processes = Recording::of(job).profile.run.processes;
        assert!(processes.iter().all(|process| process.last_seen > hung_by), "{mpi}");
    }
}

#[test]
fn an_unknown_mpi_is_only_timed() {
    let (folder, source) = (tau_testkit::scratch(), program("unknown.c"));
    let run = |program: &str| command(program, folder.path());
    stdout_of(run("cc").arg(&source).args(["-DLIBRARY", "-shared", "-fPIC", "-o", "homemade.so"]));
    stdout_of(run("cc").arg(&source).arg("./homemade.so"));
    let words = preloaded("./a.out".as_ref());
    stdout_of(run(&words[0]).args(&words[1..]).env("TAU_GROUPS", "all"));
    let run = Recording::read(&runfile::find_run(folder.path()).unwrap()).run;
    assert!(run.regions.iter().any(|region| region.name == "MPI_Wait()"));
    assert!(run.problems[0].text.contains("unknown"), "{:?}", run.problems);
    assert_eq!(run.processes[0].metadata("MPI Library"), Some("Homemade MPI 1.0"));
}

#[test]
fn a_layer_over_another_mpi_is_understood_only_if_it_has_the_standard_abi() {
    for (name, abi, messages) in [
        ("Open MPI", Some("-DABI=1"), 40),
        ("Open MPI", Some("-DABI=2"), 0),
        ("Open MPI", None, 0),
        ("MPICH", None, 0),
    ] {
        let (folder, source) = (tau_testkit::scratch(), program("layer.c"));
        let run = |program: &str| command(program, folder.path());
        let library = |kind, file| [kind, "-shared", "-fPIC", "-o", file];
        stdout_of(run("cc").arg(&source).args(library("-DBELOW", "below.so")));
        let layer = library("-DLIBRARY", "layer.so");
        stdout_of(run("cc").arg(&source).args(layer).args(abi).arg(format!("-DNAME={name:?}")));
        stdout_of(run("cc").arg(&source).arg("./layer.so"));
        let words = preloaded("./a.out".as_ref());
        stdout_of(run(&words[0]).args(&words[1..]).env("TAU_GROUPS", "all"));
        let profile = Recording::read(&runfile::find_run(folder.path()).unwrap());
        let received = profile.locations[0].traffic.iter().filter(|it| it.received == 1);
        let is_told = profile.run.problems.iter().any(|it| it.text.contains("unknown"));
        assert_eq!((received.count(), is_told), (messages, messages == 0), "{name} {abi:?}");
    }
}

#[test]
fn two_mpi_programs_in_one_launch_are_two_runs() {
    let (folder, source) = (tau_testkit::scratch(), program("unknown.c"));
    let run = |program: &str| command(program, folder.path());
    stdout_of(run("cc").arg(&source).args(["-DLIBRARY", "-shared", "-fPIC", "-o", "libmpi.so"]));
    stdout_of(run("cc").arg(&source).arg("./libmpi.so"));
    let mut launcher = run("sh");
    launcher.args(["-c", r#"for _ in a b; do PMI_RANK=0 "$@"; PMI_RANK=1 "$@"; done"#, "sh"]);
    stdout_of(launcher.args(preloaded("./a.out".as_ref())).env("TAU_GROUPS", "all"));
    let runs = runfile::list_runs(folder.path());
    assert_eq!(Vec::from_iter(runs.iter().map(|run| runfile::run_files(&run.path).len())), [2, 2]);
}

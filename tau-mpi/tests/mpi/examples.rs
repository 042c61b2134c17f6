//! The halo solvers in Rust, C and C++.

use std::path::{Path, PathBuf};

use tau_testkit::mpi::{Job, Mpi};
use tau_testkit::{library, stdout_of, workspace};

use crate::recording::{Matrix, Recording, preloaded};

const STEPS: u64 = 5;
const ROW_BYTES: u64 = 16 * 8;
/// What all three print on three ranks, with or without a recording.
const RESULT: &str = "residual after 5 steps: 0.052916\n";

fn check_halos(recording: &Recording, ranks: u32, steps: u64, case: &str) {
    let pairs = (1..ranks).flat_map(|lower| [(lower, lower - 1, 1), (lower - 1, lower, 2)]);
    let expected: Matrix = pairs.map(|key| (key, (steps, steps * ROW_BYTES))).collect();
    assert_eq!(recording.matrices(), [expected.clone(), expected], "{case}");
    assert_eq!(recording.event(0, "Message size for all-reduce"), (steps, steps * 8), "{case}");
    assert_eq!(recording.profile.run.processes.len(), ranks as usize, "{case}");
    assert_eq!(recording.problems(), "", "{case}");
}

fn compile(job: &Job, source: &str, runtime: &str) -> PathBuf {
    let include = format!("-I{}", workspace().join("tau-c/include").display());
    let runtime = library(runtime).display().to_string();
    let flags = ["-DPROFILING_ON", "-Wall", "-Werror", &include, &runtime];
    job.compile(&workspace().join("examples/mpi").join(source), &flags)
}

#[test]
fn c_and_cpp_timers_enclose_the_preloaded_calls() {
    let cpp = "Strip::exchange() Strip<double> void (int, int)";
    for mpi in Mpi::launchers() {
        for (source, runtime, path, calls) in [
            ("halo.c", "libtau_c.a", ["main", "exchange", "MPI_Isend()"], 2 * STEPS),
            ("halo.cpp", "libtau_c.so", ["main() int (int, char **)", cpp, "MPI_Sendrecv()"], 10),
        ] {
            let job = Job::new(&mpi);
            let halo = compile(&job, source, runtime);
            let arguments = ["--profile", "field+message", "5", "16"];
            assert_eq!(stdout_of(job.launch(3).args(preloaded(&halo)).args(arguments)), RESULT);
            let recording = Recording::of(job);
            check_halos(&recording, 3, STEPS, &format!("{mpi}, {source}"));
            assert_eq!(recording.calls(1, &path), calls, "{mpi}, {source}");
        }
    }
}

#[test]
fn sixty_four_ranks() {
    for mpi in Mpi::launchers().take(1) {
        let job = Job::new(&mpi);
        let halo = compile(&job, "halo.c", "libtau_c.so");
        stdout_of(job.launch(64).args(preloaded(&halo)).args(["2", "16", "--profile"]));
        check_halos(&Recording::of(job), 64, 2, "64 ranks");
    }
}

#[test]
fn rsmpi_is_recorded_once_whether_linked_or_preloaded_or_both() {
    let build = Path::new(env!("CARGO_TARGET_TMPDIR"));
    for mpi in Mpi::launchers() {
        let [linked, plain] = mpi.build_halo(build);
        let by_itself = |program: &Path| vec![program.display().to_string()];
        let run = |words: Vec<String>, groups: &str| {
            let job = Job::new(&mpi);
            let arguments = ["--steps", "5", "--size", "16", "--profile", groups];
            assert_eq!(stdout_of(job.launch(3).args(words).args(arguments)), RESULT);
            Recording::of(job)
        };
        for words in [by_itself(&linked), preloaded(&plain), preloaded(&linked)] {
            let case = format!("{mpi}: {words:?}");
            let recording = run(words, "field+message");
            check_halos(&recording, 3, STEPS, &case);
            let path = ["halo::main", "halo::step", "halo::strip::Strip::exchange", "MPI_Wait()"];
            assert_eq!(recording.calls(1, &path), 4 * STEPS, "{case}");
        }

        let unselected = run(preloaded(&linked), "field");
        assert_eq!(unselected.calls(1, &["halo::stencil"]), STEPS, "{mpi}");
        assert_eq!(unselected.calls(1, &["MPI_Wait()"]), 0, "{mpi}");
        assert_eq!(unselected.matrices(), [Matrix::new(), Matrix::new()], "{mpi}");
        assert_eq!(unselected.profile.run.communicators, [], "{mpi}");

        let problems = run(by_itself(&plain), "all").problems();
        assert!(problems.contains("`tau run`"), "{mpi}: {problems}");
    }
}

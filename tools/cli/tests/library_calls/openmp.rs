//! OpenMP, in GCC's runtime and in LLVM's.

use std::path::Path;

use serde_json::Value;
use tau_testkit::mpi::{Job, Mpi};
use tau_testkit::{command, stdout_of, tool, workspace};

use crate::{Folder, named};

const SOURCE: &str = include_str!("openmp.c");
const LINE: &str = "openmp.c -O2 -g -fopenmp";
const COMPILERS: [&str; 2] = ["gcc", "clang-14"];
const MS: f64 = 1e6;

fn programs() -> impl Iterator<Item = Folder> {
    COMPILERS.into_iter().filter_map(|it| Folder::with_program(it, LINE, SOURCE))
}

/// Records a run in which waiting threads sleep, so that a busy machine delays nobody for long.
fn record(folder: &Folder, line: &str) -> String {
    let mut command = folder.tau(&format!("run -q {line}"));
    // Cargo's folders may hold an old build of the library for C.
    stdout_of(command.env("OMP_WAIT_POLICY", "passive").env_remove("LD_LIBRARY_PATH"))
}

/// The name of the construct that begins at the first line with `pragma` in a function.
fn construct(function: &str, pragma: &str, kind: &str) -> String {
    let lines = SOURCE.lines().zip(1..).skip_while(|it| !it.0.contains(&format!(" {function}(")));
    let line = lines.filter(|it| it.0.contains(pragma)).map(|it| it.1).next().unwrap();
    format!("{function} [{kind}:{line}]")
}

#[track_caller]
fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is no number"))
}

/// The calls of all rows whose names begin so.
fn calls(report: &Value, start: &str) -> f64 {
    let rows = report["rows"].as_array().unwrap().iter();
    let rows = rows.filter(|row| row["name"].as_str().unwrap().starts_with(start));
    rows.filter_map(|row| row["calls"].as_f64()).sum()
}

#[test]
fn results_stay_the_same_and_counts_are_exact() {
    for folder in programs() {
        let plain = stdout_of(&mut folder.command(folder.path().join("app"), "results"));
        assert_eq!(record(&folder, "--trace ./app results"), plain);
        let report = folder.json("report");
        // There are two tasks for each call of `fibonacci` that is no leaf.
        assert_eq!(calls(&report, "fibonacci [omp task:"), 176.0, "{report:#}");
        assert_eq!(calls(&report, &construct("results", "omp parallel", "parallel")), 2.0);
        assert_eq!(calls(&report, "results [critical:"), 2.0, "{report:#}");
        assert!(calls(&report, "results [loop:") >= 4.0, "{report:#}");
        assert_eq!(folder.json("waits")["unmatched_dependencies"], 0);
        assert_eq!(record(&folder, "--profile samples ./app results"), plain);
    }
}

#[test]
fn the_late_routine_and_its_thread_are_blamed_for_each_kind_of_wait() {
    let cases = [
        ("join", "implicit barrier", 1),
        ("asleep", "implicit barrier", 1),
        ("master", "implicit barrier", 0),
        ("barrier", "barrier", 1),
        ("loop", "barrier", 0),
        ("critical", "critical wait", 1),
        ("lock", "lock wait", 1),
        ("ordered", "ordered wait", 0),
        ("taskwait", "taskwait", 1),
        ("taskgroup", "taskgroup wait", 1),
        ("large_task", "taskwait", 1),
        ("iteration", "ordered wait", 0),
    ];
    for folder in programs() {
        for (case, call, thread) in cases {
            record(&folder, &format!("--trace ./app {case}"));
            let waits = folder.json("waits");
            let is_it = |place: &&Value| place["call"] == format!("OpenMP {call}");
            let find = |places: &Value| places.as_array().unwrap().iter().find(is_it).cloned();
            let is_culprit = |it: &Value| {
                it["name"].as_str().is_some_and(|name| name.starts_with("culprit"))
                    && number(&it["share"]) > 0.6
            };
            let in_profile = find(&waits["locks"]["places"]).unwrap_or_default();
            let late = &in_profile["released_by"][0];
            assert!(
                is_culprit(late) && number(&in_profile["time"]) > 100.0 * MS,
                "{case}: {waits:#}"
            );
            let cause = &find(&waits["places"]).unwrap_or_default()["causes"][0];
            assert!(is_culprit(cause), "{case}: {waits:#}");
            assert_eq!(cause["culprits"][0]["thread"], thread, "{case}: {waits:#}");
            let threads = late["threads"].as_str().unwrap();
            assert!(threads.contains(&thread.to_string()), "{case}: {waits:#}");
        }
    }
}

/// The share of the wall time that the summary gives to one use.
fn share_of(summary: &Value, used_for: &str) -> f64 {
    let mut parts = summary["time"].as_array().unwrap_or_else(|| panic!("{summary:#}")).iter();
    parts.find(|it| it["use"] == used_for).map_or(0.0, |it| number(&it["share"]))
}

#[test]
fn a_sleep_is_blocked_time_of_its_routine_unless_the_thread_is_no_worker() {
    let source = r#"#include <pthread.h>
        #include <unistd.h>
        #define SLEEPER(name) __attribute__((noinline)) void name(void) { if (usleep(100000)) _exit(1); }
        SLEEPER(alone) SLEEPER(in_team) SLEEPER(heartbeat)
        void *serve(void *unused) { for (;;) heartbeat(); }
        int main(int count, char **words) {
            pthread_t service;
            if (count > 1) pthread_create(&service, 0, serve, 0);
            alone(), alone();
        #pragma omp parallel num_threads(2)
            in_team();
        }"#;
    for (option, threads) in [("-pthread", 1.0), ("-fopenmp", 2.0)] {
        let Some(folder) = Folder::with_program("gcc", &format!("app.c -g {option}"), source)
        else {
            return;
        };
        record(&folder, "./app with-service");
        let rows = &folder.json("report")["rows"];
        let asleep = |name| number(&named(rows, &format!("{name} [blocked]"))["exclusive"]);
        assert!(asleep("alone") > 190.0 * MS && asleep("in_team") > threads * 95.0 * MS);
        assert!(!rows.to_string().contains("heartbeat [blocked]"), "{rows:#}");
        let summary = folder.json("summary");
        assert!(share_of(&summary, "blocked") > 0.3, "{summary:#}");
        record(&folder, "--trace ./app with-service");
        let path = folder.json("critical-path --what-if alone=100x");
        assert!(number(&path["predictions"][0]["speed_up"]) > 1.15, "{path:#}");
    }
}

#[test]
fn a_runtime_is_blamed_only_for_its_own_time_and_by_that_name() {
    let source = r#"int main() {
            for (int round = 0; round < 300; round++) {
        #pragma omp parallel num_threads(2)
                {
        #pragma omp barrier
                }
            }
        }"#;
    let Some(folder) = Folder::with_program("gcc", "app.c -g -fopenmp", source) else { return };
    record(&folder, "--trace ./app");
    let waits = folder.json("waits");
    for cause in waits["causes"].as_array().unwrap() {
        let is_call = cause["name"].as_str().unwrap().starts_with("OpenMP ");
        assert_eq!(cause["runtime"] == "OpenMP", is_call, "{cause:#}");
    }
    let text = folder.text("waits");
    let (_, causes) = text.split_once("waiting caused").unwrap();
    assert!(causes.contains("OpenMP's own time") && !causes.contains("OpenMP "), "{text}");
}

#[test]
fn ranks_that_sleep_are_explained_alike_without_a_trace() {
    const TAU: &str = env!("CARGO_BIN_EXE_tau");
    let source = r#"#include <mpi.h>
        #include <unistd.h>
        __attribute__((noinline)) void nap(int ms) { if (usleep(ms * 1000)) _exit(1); }
        int main() {
            int rank;
            MPI_Init(0, 0), MPI_Comm_rank(MPI_COMM_WORLD, &rank);
            nap(rank ? 600 : 200);
            MPI_Barrier(MPI_COMM_WORLD), MPI_Finalize();
        }"#;
    let Some(mpi) = Mpi::all().next() else { return };
    let job = Job::new(&mpi);
    let file = job.folder().join("nap.c");
    std::fs::write(&file, source).unwrap();
    let (program, mut launch) = (job.compile(&file, &["-g"]), job.launch(2));
    launch.env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
    stdout_of(launch.args([TAU, "run", "-q"]).arg(program));
    let text = |line: &str| stdout_of(command(TAU, job.folder()).args(line.split(' ')));
    let json = |line| serde_json::from_str::<Value>(&text(&format!("{line} --json"))).unwrap();

    let (in_mpi, report) = (number(&json("waits")["locks"]["in_mpi"]), json("report"));
    let in_barrier = number(&named(&report["rows"], "MPI_Barrier()")["inclusive"]);
    assert!(in_mpi > 100.0 * MS && (in_mpi / in_barrier - 1.0).abs() < 0.05, "{report:#}");
    assert!(text("waits").contains("tau run --trace"));

    let summary = json("summary");
    assert!(share_of(&summary, "blocked") > share_of(&summary, "idle"), "{summary:#}");
    let efficiency = number(&json("imbalance")["parallel_efficiency"]);
    let in_summary = number(&summary["efficiencies"][0]["value"]);
    assert!((efficiency - in_summary).abs() < 0.05, "{efficiency} {summary:#}");
}

#[test]
fn a_worker_is_under_its_launcher_and_its_last_barrier_ends_with_the_region() {
    let Some(folder) = programs().next() else { return };
    // After its regions, the program computes alone for 400 ms and is killed.
    assert!(!folder.tau("run -q ./app master 80 die").output().unwrap().status.success());
    let rows = &folder.json("report --threads 1")["rows"];
    let region = named(rows, &construct("master", "omp parallel", "parallel"));
    let time = number(&region["inclusive"]);
    assert!((150.0 * MS..600.0 * MS).contains(&time), "{rows:#}");
    assert!(number(&named(rows, "main")["inclusive"]) > 0.99 * time, "{rows:#}");
    assert_eq!(region["calls"], 3);
}

#[test]
fn a_program_with_hooks_has_its_constructs_between_its_timers() {
    for (compiler, folder) in COMPILERS.into_iter().zip(programs()) {
        let libraries = folder.text("config --libs");
        let line = format!("{LINE} -finstrument-functions {libraries} -o app");
        stdout_of(&mut folder.command(compiler, &line));
        record(&folder, "./app taskwait 5");
        let rows = &folder.json("report --threads 1")["rows"];
        assert_eq!(named(rows, &construct("taskwait", "omp parallel", "parallel"))["calls"], 3);
        assert_eq!(
            (&named(rows, "culprit")["calls"], &named(rows, "taskwait")["calls"]),
            (&3.into(), &0.into())
        );
        let text = rows.to_string();
        assert!(text.contains("\"taskwait [omp task:") && !text.contains("outlined"), "{rows:#}");
    }
}

#[test]
fn a_worker_that_replaces_another_continues_its_profile() {
    let Some(folder) = programs().next() else { return };
    record(&folder, "./app nested");
    let report = folder.json("report");
    assert_eq!(calls(&report, "nested [parallel:"), 180.0);
    // On a busy machine, an old thread may take too long to end.
    assert!(number(&report["thread_count"]) <= 4.0, "{report:#}");
}

#[test]
fn a_runtime_that_is_loaded_later_is_recorded_from_its_first_region() {
    let Some(folder) = Folder::with_program("gcc", &format!("{LINE} -shared -fPIC"), SOURCE) else {
        return;
    };
    let loader = r#"int main() {
        void (*join)(int) = dlsym(dlopen("./app", RTLD_NOW), "join");
        for (int round = 0; round < 3; round++) join(round);
    }"#;
    std::fs::write(folder.path().join("loader.c"), loader).unwrap();
    stdout_of(&mut folder.command("gcc", "loader.c -include dlfcn.h -o loader"));
    record(&folder, "./loader");
    assert_eq!(calls(&folder.json("report"), "join [parallel:"), 6.0);
}

#[test]
fn a_runtime_that_cannot_be_recorded_gets_no_verdict() {
    let line = format!("{LINE} -Wl,-Bstatic -lgomp -Wl,-Bdynamic");
    let Some(folder) = Folder::with_program("gcc", &line, SOURCE) else { return };
    record(&folder, "--trace ./app join");
    let imbalance = folder.json("imbalance");
    assert_eq!(imbalance["unseen"]["runtime"], "OpenMP", "{imbalance:#}");
    for figure in ["load_balance", "parallel_efficiency", "slow"] {
        assert_eq!(imbalance[figure], Value::Null);
    }
    named(&folder.json("report")["rows"], &construct("join", "omp parallel", "omp"));
    assert!(folder.text("summary").contains("No advice or efficiency"));
    assert!(folder.text("waits").contains("No verdict on waits"));
    assert_eq!(folder.tau("critical-path").output().unwrap().status.code(), Some(2));
}

#[test]
fn the_hybrid_example_has_one_slow_worker() {
    const TAU: &str = env!("CARGO_BIN_EXE_tau");
    let Some((mpi, _)) = Mpi::all().next().zip(tool("gfortran")) else { return };
    let job = Job::new(&mpi);
    let program = job.compile(
        &workspace().join(Path::new("examples/mpi/hybrid.f90")),
        &["-O2", "-g", "-fopenmp"],
    );
    let mut launch = job.launch(2);
    launch.env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
    launch.envs([("OMP_NUM_THREADS", "2"), ("OMP_WAIT_POLICY", "passive")]);
    stdout_of(launch.args([TAU, "run", "-q", "--trace"]).arg(program).arg("10"));
    let json = |line: &str| -> Value {
        let text = stdout_of(command(TAU, job.folder()).args(line.split(' ')).arg("--json"));
        serde_json::from_str(&text).unwrap()
    };
    // MPI's own threads are no workers, and take no worker's number.
    let imbalance = json("imbalance");
    assert_eq!(imbalance["worker_count"], 4, "{imbalance:#}");
    assert_eq!(imbalance["slow"]["workers"]["list"], "1.0.1", "{imbalance:#}");
    assert_eq!(imbalance["causes"][0]["name"], "chemistry::react", "{imbalance:#}");
    let waits = json("waits");
    let (cause, culprit) = (&waits["causes"][0], &waits["causes"][0]["culprits"][0]);
    assert_eq!(
        (&cause["name"], &culprit["node"]),
        (&"chemistry::react".into(), &1.into()),
        "{waits:#}"
    );
    let path = json("critical-path --what-if chemistry::react=100x");
    assert!(number(&path["predictions"][0]["speed_up"]) > 1.15, "{path:#}");
}

//! `tau run` with no option on unchanged MPI programs, and what the analyses then name.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::Value;
use tau_testkit::mpi::{Job, Mpi};
use tau_testkit::{command, stdout_of};

use crate::{INSTALLED, tau};

const MILLISECOND: f64 = 1e6;

fn source(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/native").join(name)
}

fn launch(job: &Job, ranks: u32, program: &Path) -> Command {
    let mut launch = job.launch(ranks);
    launch.arg(INSTALLED.join("bin/tau")).args(["run", "-q"]).arg(program);
    launch
}

fn json(job: &Job, arguments: &str) -> Value {
    let answer = stdout_of(tau(job.folder()).args(arguments.split(' ')).arg("--json"));
    serde_json::from_str(&answer).unwrap()
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().unwrap().iter()
}

/// The waiting that a routine on rank 1 causes in these calls, in milliseconds.
fn blame(waits: &Value, routine: &str, calls: &str) -> f64 {
    let is_in = |place: &&Value| calls.split(' ').any(|it| place["call"] == format!("MPI_{it}()"));
    let causes = list(&waits["places"]).filter(is_in).flat_map(|place| list(&place["causes"]));
    let own = causes.filter(|cause| cause["name"] == routine && cause["ranks"] == "1");
    own.map(|cause| cause["lost"].as_f64().unwrap()).sum::<f64>() / MILLISECOND
}

#[test]
fn a_delay_behind_each_kind_of_wait_is_blamed_on_its_routine_and_rank() {
    for mpi in Mpi::launchers() {
        let job = Job::new(&mpi);
        let late = job.compile(&source("late.c"), &["-O1", "-g"]);
        stdout_of(launch(&job, 2, &late).args(["sleep", "2", "120"]).env("TAU_TRACE", "1"));
        let waits = json(&job, "waits");
        for (kind, calls) in [
            ("waitall", "Waitall"),
            ("test", "Testall"),
            ("iprobe", "Iprobe"),
            ("iallreduce", "Wait"),
            ("neighbours", "Neighbor_alltoall"),
            ("interbcast", "Bcast"),
            ("interreduce", "Allreduce"),
            ("fence", "Win_fence"),
            ("epoch", "Win_start Win_complete Win_wait"),
            ("lock", "Win_lock Win_flush"),
            ("file", "File_write_at_all Barrier"),
            ("empty", "Barrier"),
        ] {
            let blamed = blame(&waits, &format!("late_{kind}"), calls);
            assert!(blamed > 120.0, "{mpi} {kind}: {blamed} ms of 240 in {}", waits["places"]);
        }
        assert_eq!([&waits["unmatched_sends"], &waits["incomplete_collectives"]], [0, 0], "{mpi}");
        assert_eq!(blame(&waits, "late_empty", "Bcast"), 0.0, "{mpi}");

        let callers = stdout_of(tau(job.folder()).args(["report", "--callers", "MPI_Testall"]));
        assert!(callers.contains("test_step"), "{mpi}: {callers}");
        // The page has a profile of each thread, also of the MPI library's own.
        stdout_of(tau(job.folder()).args(["view", "--output", "page.html"]));
        assert!(job.folder().join("page.html").exists(), "{mpi}");
    }
}

#[test]
fn samples_name_the_late_routine_and_tests_between_work_are_no_wait() {
    let Some(mpi) = Mpi::launchers().next() else { return };
    let job = Job::new(&mpi);
    let late = job.compile(&source("late.c"), &["-O1", "-g"]);
    stdout_of(launch(&job, 2, &late).args(["spin", "3", "200", "overlap"]).env("TAU_TRACE", "1"));
    if !tau(job.folder()).arg("samples").output().unwrap().status.success() {
        return tau_testkit::skip("the kernel takes no samples here");
    }
    let waits = json(&job, "waits");
    assert!(blame(&waits, "late_overlap", "Waitall") > 150.0, "{}", waits["places"]);
    assert!(blame(&waits, "late_overlap", "Testall") < 30.0, "{}", waits["places"]);
    let path = json(&job, "critical-path --what-if late_overlap=4x");
    let saved = path["wall"].as_f64().unwrap() - path["predictions"][0]["wall"].as_f64().unwrap();
    assert!(saved > 150.0 * MILLISECOND, "{path}");
}

#[test]
fn a_hang_is_traced_to_the_request_that_is_not_complete() {
    let Some(mpi) = Mpi::launchers().next() else { return };
    let job = Job::new(&mpi);
    let late = job.compile(&source("late.c"), &["-O1", "-g"]);
    let mut launch = launch(&job, 3, &late);
    launch.args(["sleep", "1", "0", "hang"]).stdout(Stdio::null()).stderr(Stdio::null());
    let (mut launcher, mut said) = (launch.spawn().unwrap(), String::new());
    let expected =
        "Rank 2 has sent 0 messages with tag 2 to rank 1, which is waiting for number 1.";
    while !said.contains(expected) && launcher.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(300));
        said = String::from_utf8(tau(job.folder()).arg("stacks").output().unwrap().stdout).unwrap();
    }
    Job::stop(launcher);
    assert!(said.contains(expected) && said.contains("hang_step"), "{said}");
}

#[test]
fn an_mpi_that_is_loaded_late_and_called_through_dlsym_is_recorded() {
    let Some(mpi) = Mpi::launchers().find(Mpi::is_open_mpi) else { return };
    let job = Job::new(&mpi);
    stdout_of(command("cc", job.folder()).arg(source("dlsym.c")).arg("-ldl"));
    stdout_of(&mut launch(&job, 1, "./a.out".as_ref()));
    let report = json(&job, "report --all");
    let calls =
        |name| list(&report["rows"]).find(|row| row["name"] == name).map(|row| &row["calls"]);
    assert_eq!([calls("MPI_Init()"), calls("MPI_Barrier()")], [Some(&1.into()); 2], "{report}");
}

#[test]
fn two_programs_that_load_mpi_late_in_one_launch_are_two_runs() {
    let Some(mpi) = Mpi::launchers().find(Mpi::is_open_mpi) else { return };
    let job = Job::new(&mpi);
    stdout_of(command("cc", job.folder()).arg(source("dlsym.c")).arg("-ldl"));
    let mut run = tau(job.folder());
    run.envs([("PMI_RANK", "0"), ("PMI_SIZE", "1"), ("PMI_JOBID", "7"), ("OMPI_MCA_btl", "self")]);
    run.envs([("OMPI_MCA_ess_singleton_isolated", "1"), ("OMPI_MCA_pml", "ob1")]);
    stdout_of(run.args(["run", "-q", "/bin/sh", "-c", "./a.out && ./a.out"]));
    assert_eq!(tau_model::runfile::list_runs(job.folder()).len(), 2);
    assert_eq!(json(&job, "report")["rank_count"], 1);
}

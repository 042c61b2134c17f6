//! Jobs under Debian's Slurm, on one node, in a network namespace that has only the loopback interface.

use tau_model::{ProcessState, Profile, runfile};
use tau_testkit::mpi::{Job, Mpi, OPEN_MPI_SETTINGS};
use tau_testkit::{binary, command, skip, stdout_of, tool, workspace};

const NAMESPACES: [&str; 4] = ["--net", "--pid", "--mount-proc", "--kill-child"];

#[test]
#[ignore = "it waits for Slurm's shortest time limit, which is a minute"]
fn each_step_is_one_run_and_a_job_at_its_time_limit_keeps_its_data() {
    let Some(mpi) = Mpi::all().find(Mpi::is_open_mpi) else { return };
    if ["slurmctld", "slurmd", "srun", "ip", "script"].map(tool).contains(&None) {
        return;
    }
    let job = Job::new(&mpi);
    let mut trial = command("unshare", job.folder());
    if !trial.args(NAMESPACES).arg("true").status().is_ok_and(|status| status.success()) {
        return skip("only root may make the namespaces that Slurm runs in");
    }
    let ring = job.compile(&workspace().join("tau-mpi/tests/mpi/programs/trouble.c"), &[]);
    let mut script = command("timeout", job.folder());
    script.args(["--signal=KILL", "400", "unshare"]).args(NAMESPACES).arg("sh");
    script.arg(workspace().join("tools/cli/tests/record/slurm.sh")).envs(OPEN_MPI_SETTINGS);
    script.envs([("TAU", binary("tau")), ("STRESS", binary("stress")), ("RING", ring)]);
    stdout_of(script.env("XDG_CACHE_HOME", job.folder()));

    let runs = |name: &str| {
        let read = |run: &runfile::RunFolder| runfile::open_profile(&run.path).unwrap();
        let runs = runfile::list_runs(&job.folder().join(name));
        runs.iter().map(|run| Profile::collect(&mut read(run))).collect::<Vec<_>>()
    };
    let places = |profile: &Profile| {
        profile.run.processes.iter().map(|it| (it.node, it.context)).collect::<Vec<_>>()
    };
    let (one, two) = (vec![(0, 0)], vec![(0, 0), (1, 0)]);
    for (name, count, expected) in [
        ("steps", 6, &two),
        ("world", 1, &two),
        ("typed", 4, &one),
        ("nested", 4, &two),
        ("requeued", 2, &two),
        ("limit", 1, &two),
    ] {
        assert_eq!(
            Vec::from_iter(runs(name).iter().map(places)),
            vec![expected.clone(); count],
            "{name}"
        );
    }
    let Profile { run, locations } = &runs("limit")[0];
    assert!(run.processes.iter().all(|process| process.state == ProcessState::Unfinished));
    let rows = locations.iter().flat_map(|location| &location.rows);
    let work = rows.filter(|row| run.region(row.region).name == "work");
    assert_eq!(work.map(|row| row.totals.calls).sum::<u64>(), 20);
}

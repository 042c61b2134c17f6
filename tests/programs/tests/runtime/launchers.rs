//! The ranks of one job make one run, and two jobs never share one. The variables are those that
//! each launcher sets.

use tau_testkit::stdout_of;

use crate::*;

/// Runs the ranks of a job one after the other, under a shell that stands for the launcher. In
/// `variables`, `@` is the rank. Each rank is started through a shell of its own, as by `tau run`.
fn launch(folder: &Path, ranks: &str, variables: &str) {
    let variables = variables.replace('@', "$rank");
    let rank = format!(r#"env {variables} sh -c '"$0" short-threads 1; true' "$0""#);
    let mut launcher = tau_testkit::command("sh", folder);
    launcher.args(["-c", &format!("for rank in {ranks}; do {rank}; done; true"), SCENARIO]);
    stdout_of(launcher.env("TAU_PROFILE", "1"));
}

/// The id of each run, oldest first, with its processes' nodes and contexts.
fn runs(folder: &Path) -> (Vec<String>, Vec<Vec<(u32, u32)>>) {
    let places = |path| runfile::run_files(path).into_iter().map(|file| file.0).collect();
    runfile::list_runs(folder).iter().map(|run| (run.id.clone(), places(&run.path))).unzip()
}

#[test]
fn each_launch_is_a_run_of_its_own_even_if_its_variables_repeat() {
    const SLURM: &str = "SLURM_JOB_ID=7 SLURM_STEP_ID=0 SLURM_PROCID=@ SLURM_NTASKS=2";
    const SHELL: &str = "SLURM_JOB_ID=7 SLURM_STEP_ID=0 SLURM_PROCID=0 SLURM_NTASKS=1 \
                         SLURM_PTY_PORT=9 PMI_JOBID=7.0 PMI_RANK=0 PMI_SIZE=1";
    const OPEN_MPI: &str = "OMPI_COMM_WORLD_RANK=@ OMPI_COMM_WORLD_SIZE=2 \
                            OMPI_MCA_orte_precondition_transports=#";
    for variables in [
        "PMI_RANK=@ PMI_SIZE=2".to_owned(),
        "PMI_RANK=@ PMI_SIZE=2 MPI_LOCALNRANKS=1 I_MPI_HYDRA_UUID=#".to_owned(),
        "FLUX_TASK_RANK=@ FLUX_JOB_SIZE=2 FLUX_JOB_ID=f1 FLUX_URI=local-@ PMI_RANK=@".to_owned(),
        "PALS_RANKID=@ PALS_APID=#".to_owned(),
        SLURM.to_owned(),
        format!("{SLURM} PMI_JOBID=7.0 PMI_RANK=@ PMI_SIZE=2 SLURM_RESTART_COUNT=#"),
        format!("{SLURM} PMIX_NAMESPACE=slurm.pmix.7.0 PMIX_RANK=@"),
        format!("{SHELL} SLURM_STEP_ID=# SLURM_PROCID=@ SLURM_STEP_NUM_TASKS=2"),
        format!("{SHELL} PMI_RANK=@ PMI_SIZE=2 MPI_LOCALNRANKS=2"),
        format!("{SHELL} {OPEN_MPI}"),
    ] {
        for given in ["", "TAU_RUN_ID=mine"] {
            let folder = tau_testkit::scratch();
            for number in ["1", "2"] {
                launch(
                    folder.path(),
                    "1 0",
                    &format!("{} {given}", variables.replace('#', number)),
                );
            }
            let (ids, places) = runs(folder.path());
            assert_eq!(places, [[(0, 0), (1, 0)]; 2], "{variables} {given}");
            assert!(given.is_empty() || ids == ["mine", "mine-step2"], "{ids:?}");
        }
    }
    let folder = tau_testkit::scratch();
    launch(folder.path(), "first second", SHELL);
    assert_eq!(runs(folder.path()).1, [[(0, 0)]; 2], "both were typed into Slurm's shell");
}

#[test]
fn the_hosts_of_one_job_share_a_run() {
    for variables in [
        "PMI_RANK=@ PMI_SIZE=2 MPI_LOCALNRANKS=1 I_MPI_HYDRA_UUID=1",
        "PMI_RANK=@ PMI_SIZE=2 TAU_RUN_ID=mine",
        "FLUX_TASK_RANK=@ FLUX_JOB_SIZE=2 FLUX_JOB_NNODES=2 FLUX_JOB_ID=f1 FLUX_URI=local-@",
    ] {
        let folder = tau_testkit::scratch();
        ["1", "0"].into_iter().for_each(|rank| launch(folder.path(), rank, variables));
        assert_eq!(runs(folder.path()).1, [[(0, 0), (1, 0)]], "{variables}");
    }
}

#[test]
fn a_rank_that_a_crash_left_out_does_not_put_later_jobs_out_of_step() {
    let (folder, variables) = (tau_testkit::scratch(), "PMI_RANK=@ PMI_SIZE=2 PMI_JOBID=1");
    ["0", "0 1", "1 0"].into_iter().for_each(|ranks| launch(folder.path(), ranks, variables));
    assert_eq!(runs(folder.path()).1, [&[(0, 0)][..], &[(0, 0), (1, 0)], &[(0, 0), (1, 0)]]);
}

#[test]
fn the_text_profiles_of_two_jobs_never_mix_in_whatever_order_their_ranks_end() {
    for order in ["a0 b0 a1 b1 a2", "a2 b1 b0 a0 a1", "a0 a1 a2 b1 b0"] {
        let folder = tau_testkit::scratch();
        let owners = || {
            let names = listing(folder.path()).into_iter().filter(|it| it.starts_with("profile."));
            let owner = |name| {
                let text = std::fs::read(folder.path().join(name)).unwrap();
                tau_model::text::run_id_of(&text).unwrap()
            };
            names.map(owner).collect::<Vec<_>>()
        };
        for (job, rank) in order.split(' ').map(|process| process.split_at(1)) {
            launch(folder.path(), rank, &format!("PMI_RANK=@ TAU_RUN_ID={job}"));
            assert!(owners().windows(2).all(|pair| pair[0] == pair[1]), "{order}: {:?}", owners());
        }
        assert_eq!(owners(), ["b"; 2], "{order}");
    }
}

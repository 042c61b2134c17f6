//! What an MPI launcher tells a process through its environment.
//!
//! Each function is given a way to read a variable, which yields `None` for one that is blank.

/// The variables that hold a rank and the number of ranks. Slurm is last, because an `mpirun`
/// inside a batch job inherits Slurm's variables.
const RANKS: [(&str, &str); 7] = [
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("PMIX_RANK", ""),
    ("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"),
    ("PALS_RANKID", ""),
    ("FLUX_TASK_RANK", "FLUX_JOB_SIZE"),
    ("SLURM_PROCID", "SLURM_NTASKS"),
];

/// This process's rank and the number of ranks, or 0, if a launcher started it.
pub fn rank(text: fn(&str) -> Option<String>) -> Option<(u32, u32)> {
    let number = |name| text(name)?.parse().ok();
    let usable = |(rank, _): &&(&str, &str)| *rank != "SLURM_PROCID" || slurm_step(text).is_some();
    let mut launchers = RANKS.iter().filter(usable);
    launchers.find_map(|(rank, size)| Some((number(rank)?, number(size).unwrap_or(0))))
}

/// The Slurm job and step that launched this process. A batch script is in no step, and the step of
/// an interactive shell outlasts any number of runs.
pub fn slurm_step(text: fn(&str) -> Option<String>) -> Option<String> {
    let step = text("SLURM_STEP_ID").filter(|_| text("SLURM_PTY_PORT").is_none())?;
    let restart = text("SLURM_RESTART_COUNT").map(|count| format!("-{count}")).unwrap_or_default();
    Some(format!("{}.{step}{restart}", text("SLURM_JOB_ID")?))
}

//! Finds out, without any communication, which rank a process is and which run it belongs to.
//!
//! Each function is given a way to read a variable, which yields `None` for one that is blank.

use std::path::Path;

use crate::Fnv;
use crate::host::{Identity, boot_id, kernel_text};

/// Variables that are the same on all ranks of one launch, and together differ between launches.
const JOB: [&str; 5] = [
    "OMPI_MCA_orte_precondition_transports",
    "PMIX_NAMESPACE",
    "PMI_JOBID",
    "PALS_APID",
    "FLUX_JOB_ID",
];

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

/// How many ranks of this process's job run on its host. It is 1 if the launcher does not say.
pub fn ranks_on_host(text: impl Fn(&str) -> Option<String>) -> u32 {
    const COUNTS: [&str; 5] = [
        "OMPI_COMM_WORLD_LOCAL_SIZE",
        "MPI_LOCALNRANKS",
        "MV2_COMM_WORLD_LOCAL_SIZE",
        "PALS_LOCAL_SIZE",
        "SLURM_STEP_TASKS_PER_NODE",
    ];
    // Slurm lists its hosts, as in `128(x3),64`. The first has about as many ranks as any other.
    let number = |name| text(name)?.split(['(', ',']).next()?.parse::<u32>().ok();
    let flux = || number("FLUX_JOB_SIZE")?.checked_div(number("FLUX_JOB_NNODES")?);
    COUNTS.into_iter().find_map(number).or_else(flux).unwrap_or(1).max(1)
}

/// The Slurm job and step that launched this process. There is none for a batch script. The step of
/// an interactive shell is ignored, because many runs may share it.
pub fn slurm_step(text: fn(&str) -> Option<String>) -> Option<String> {
    let step = text("SLURM_STEP_ID").filter(|_| text("SLURM_PTY_PORT").is_none())?;
    let restart = text("SLURM_RESTART_COUNT").map(|count| format!("-{count}")).unwrap_or_default();
    Some(format!("{}.{step}{restart}", text("SLURM_JOB_ID")?))
}

/// The id of the run that this process is part of. `runs` is the folder that holds runs.
pub fn run_id(text: fn(&str) -> Option<String>, runs: &Path) -> String {
    let (this, boot) = (Identity::of(std::process::id()), boot_id());
    if let Some(id) = text("TAU_RUN_ID") {
        return as_folder_name(&id);
    }
    if let Some(id) = rank(text).and_then(|_| job_id(text, this, boot)) {
        return id;
    }
    let Some(this) = this else {
        let now = std::time::UNIX_EPOCH.elapsed().unwrap_or_default();
        return format!("run-{}-{:08x}", std::process::id(), Fnv::of(now.as_nanos()) as u32);
    };
    // A child joins the run of an ancestor that records into the same folder. We search for that
    // ancestor rather than pass the id in a variable, so that the program's environment stays
    // unchanged.
    let id_of = |process: Identity| {
        format!(
            "run-{}-{:08x}",
            process.pid,
            Fnv::of(format_args!("{boot} {}", process.born)) as u32
        )
    };
    this.lineage().map(id_of).find(|id| runs.join(id).is_dir()).unwrap_or_else(|| id_of(this))
}

fn job_id(text: fn(&str) -> Option<String>, this: Option<Identity>, boot: u64) -> Option<String> {
    let mut key: String = JOB.into_iter().filter_map(text).collect();
    if key.is_empty() && text("PMI_RANK").is_some() {
        key = this.and_then(hydra_control_port).unwrap_or_default();
    }
    if key.is_empty() {
        if let Some(step) = slurm_step(text) {
            return Some(as_folder_name(&format!("job-{step}")));
        }
        // An unknown launcher: at least its ranks on this host share a parent.
        let parent = Identity::of(this?.parent)?;
        key = format!("{boot} {} {}", parent.pid, parent.born);
    }
    key.extend(text("SLURM_JOB_ID"));
    Some(format!("job-{:012x}", Fnv::of(key) >> 16))
}

/// MPICH's launcher gives its ranks no job id, but tells its proxy on each host where to report.
fn hydra_control_port(this: Identity) -> Option<String> {
    this.lineage().skip(1).find_map(|ancestor| {
        let command = kernel_text(&format!("/proc/{}/cmdline", ancestor.pid));
        let mut words = command.split('\0');
        words.next().filter(|program| program.contains("hydra"))?;
        let value = |flag| words.clone().skip_while(|&word| word != flag).nth(1);
        let upstream =
            || Some(format!("{}:{}", value("--upstream-host")?, value("--upstream-port")?));
        value("--control-port").map(str::to_owned).or_else(upstream)
    })
}

/// Turns an id into a safe folder name. If that changes it, a hash keeps different ids apart.
fn as_folder_name(id: &str) -> String {
    let fit = |c: char| if c.is_alphanumeric() || "-_.+@".contains(c) { c } else { '_' };
    let name: String = id.chars().take(60).map(fit).collect();
    match name.trim_start_matches('.') {
        same if same == id => name,
        changed => format!("{changed}-{:08x}", Fnv::of(id) as u32),
    }
}

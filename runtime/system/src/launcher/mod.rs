//! Finds out, without any communication, which rank a process is and which run it belongs to.
//!
//! Each function is given a way to read a variable, which yields `None` for one that is blank.

mod job;
pub mod steps;

use std::path::Path;

use crate::Fnv;
use crate::host::{Identity, boot_id};
use job::Job;

/// This process's rank and the number of ranks, or 0, if a launcher started it.
pub fn rank(text: impl Fn(&str) -> Option<String>) -> Option<(u32, u32)> {
    Job::of(&text).map(|job| (job.rank, job.size))
}

/// Whether a program is one of MPI's launchers, or of their helpers.
pub fn starts_ranks(program: &Path) -> bool {
    const NAMES: &str = "mpirun mpiexec orterun orted prterun prte prted hydra_pmi_proxy hydra_bstrap_proxy \
                         srun salloc aprun jsrun flux";
    is_one_of(NAMES, program)
}

/// Whether a program is a shell, a launcher or another that does little but run other programs.
pub fn starts_others(program: &Path) -> bool {
    const NAMES: &str = "env time timeout nice ionice nohup setsid stdbuf flock xargs taskset numactl chrt \
                         prlimit setpriv unshare rustup tau cargo-tau gdb strace ltrace perf ssh";
    starts_ranks(program) || runs_scripts(program) || is_one_of(NAMES, program)
}

/// Whether a program is a shell or a build tool.
pub fn runs_scripts(program: &Path) -> bool {
    const NAMES: &str = "sh dash bash zsh ksh mksh csh tcsh bsd-csh fish busybox make ninja ctest cargo cargo-nextest";
    is_one_of(NAMES, program)
}

/// The variable in which `tau run` names the script that it starts. It becomes metadata, like any setting.
pub const SCRIPT: &str = "TAU_SCRIPT";

/// Whether a program is one of the small helpers that scripts use around the programs that do the work.
pub fn is_helper_of_scripts(program: &Path) -> bool {
    const NAMES: &str = "mkdir rmdir rm mv ln touch chmod date sleep basename dirname readlink realpath hostname \
                         uname id mktemp nproc expr test true false echo printf tee seq which";
    program.parent().is_some_and(|folder| folder.ends_with("bin")) && is_one_of(NAMES, program)
}

/// An ending is ignored, as in `mpiexec.hydra`.
fn is_one_of(names: &str, program: &Path) -> bool {
    program.file_stem().is_some_and(|stem| names.split(' ').any(|name| stem == name))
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

/// The id of the run that this process is part of. `runs` is the folder that holds runs, and
/// `uses_mpi` says whether the process has an MPI library.
pub fn run_id(text: impl Fn(&str) -> Option<String>, runs: &Path, uses_mpi: bool) -> String {
    let given = text("TAU_RUN_ID").map(|id| as_folder_name(&id));
    match (Job::of(&text), given) {
        // Serial programs that share a given id form one run, however each was started.
        (Some(job), Some(id)) if job.size == 1 && !uses_mpi => id,
        (Some(job), given) => steps::choose(runs, given, &job, uses_mpi),
        (None, given) => given.unwrap_or_else(|| id_without_launcher(runs)),
    }
}

fn id_without_launcher(runs: &Path) -> String {
    let (this, boot) = (Identity::of(std::process::id()), boot_id());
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

/// Turns an id into a safe folder name. If that changes it, a hash keeps different ids apart.
fn as_folder_name(id: &str) -> String {
    let fit = |c: char| if c.is_alphanumeric() || "-_.+@".contains(c) { c } else { '_' };
    let name: String = id.chars().take(60).map(fit).collect();
    match name.trim_start_matches('.') {
        same if same == id => name,
        changed => format!("{changed}-{:08x}", Fnv::of(id) as u32),
    }
}

//! Recognises the launcher that started this process, by the variables that it sets.
//!
//! Variables are inherited, so those of an outer launcher are often there too, as when `mpirun` is
//! typed into a shell that `srun` started. Only the innermost launcher's may be used.

use crate::Fnv;
use crate::host::{self, Identity, boot_id, kernel_text};

type Variables<'a> = &'a dyn Fn(&str) -> Option<String>;

/// The variables that a launcher sets for a rank. An ancestor in which any of them differs is not
/// part of that rank.
const VARIABLES: [&str; 14] = [
    "OMPI_COMM_WORLD_RANK",
    "PMI_RANK",
    "PMI_SIZE",
    "PMI_FD",
    "PMI_JOBID",
    "MPI_LOCALNRANKS",
    "PMIX_RANK",
    "PMIX_NAMESPACE",
    "MV2_COMM_WORLD_RANK",
    "PALS_RANKID",
    "FLUX_TASK_RANK",
    "FLUX_JOB_ID",
    "SLURM_PROCID",
    "SLURM_STEP_ID",
];

/// The variables for a rank and for the number of ranks: those of PMI, and those that launchers
/// without a case of their own may set.
const PMI: (&str, &str) = ("PMI_RANK", "PMI_SIZE");
const OTHER_RANKS: [(&str, &str); 4] =
    [("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"), PMI, ("PMIX_RANK", ""), ("PALS_RANKID", "")];

/// Slurm numbers its own steps, such as that of `salloc`'s shell, from here on.
const FIRST_SPECIAL_STEP: u32 = 0xffff_fff0;

/// One launch of a number of ranks.
pub struct Job {
    pub rank: u32,
    /// The number of ranks, or 0 if the launcher does not say.
    pub size: u32,
    pub key: Key,
    /// The launcher's process on this host, if it can be seen.
    pub launcher: Option<Identity>,
}

/// Text that is the same on all ranks of a launch.
pub enum Key {
    /// No other launch has it.
    Unique(String),
    /// An earlier launch may have had it too, as with a port or a counter.
    Reusable(String),
    /// A Slurm job and step, which make a readable name. A cluster can reuse them.
    Step(String),
    /// The launcher gives none.
    Unknown,
}

impl Job {
    pub fn of(text: Variables) -> Option<Self> {
        VARIABLES.into_iter().find_map(text)?;
        let lineage = Lineage::new(text);
        let numbers = |(rank, size): (&str, &str)| {
            Some((text(rank)?.parse().ok()?, text(size).and_then(|n| n.parse().ok()).unwrap_or(0)))
        };
        let job = |variables, key: &dyn Fn(u32) -> Key| {
            let (rank, size) = numbers(variables)?;
            Some(Self { rank, size, key: key(size), launcher: lineage.launcher })
        };
        let of_flux = || job(("FLUX_TASK_RANK", "FLUX_JOB_SIZE"), &|_| flux(text));
        let is_hydra = ["MPI_LOCALNRANKS", "I_MPI_HYDRA_UUID"].into_iter().find_map(text).is_some();
        // An `mpirun` usually runs inside a resource manager's job, unless we see otherwise.
        let inner = match lineage.launcher_name().as_str() {
            "slurmstepd" => None,
            "flux-shell" => of_flux(),
            _ => job(("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"), &|_| open_mpi(text))
                .or_else(|| is_hydra.then(|| job(PMI, &|size| hydra(text, size)))?)
                .or_else(of_flux),
        };
        if inner.is_some() {
            return inner;
        }
        if !is_from_slurm(text, &lineage) {
            return OTHER_RANKS.into_iter().find_map(|names| job(names, &|size| other(text, size)));
        }
        let step = slurm_step(text)?;
        let size =
            ["SLURM_STEP_NUM_TASKS", "SLURM_NTASKS"].into_iter().find(|it| text(it).is_some());
        let job = job(("SLURM_PROCID", size.unwrap_or_default()), &|_| Key::Step(step.clone()))?;
        // Many separate runs are typed into the shell of `srun --pty`. Steps that are started from
        // that shell inherit its variable, but get no terminal.
        let is_typed = job.rank == 0 && (job.size <= 1 || lineage.has_interactive_shell());
        (text("SLURM_PTY_PORT").is_none() || !is_typed).then_some(job)
    }
}

/// This process and its ancestors, as far as they are part of its rank.
struct Lineage {
    in_rank: Vec<Identity>,
    /// The next ancestor.
    launcher: Option<Identity>,
}

impl Lineage {
    fn new(text: Variables) -> Self {
        let mut all = ancestry();
        let mut in_rank = Vec::from_iter(all.next());
        for ancestor in all {
            let theirs = host::environment(ancestor.pid);
            if VARIABLES.into_iter().any(|name| theirs(name) != text(name)) {
                return Self { in_rank, launcher: Some(ancestor) };
            }
            in_rank.push(ancestor);
        }
        Self { in_rank, launcher: None }
    }

    fn launcher_name(&self) -> String {
        self.launcher.as_ref().map(name_of).unwrap_or_default()
    }

    fn has_interactive_shell(&self) -> bool {
        let has_terminal = |process: &Identity| {
            let input = std::fs::read_link(format!("/proc/{}/fd/0", process.pid));
            input.is_ok_and(|path| path.starts_with("/dev/pts"))
        };
        self.in_rank.iter().skip(1).any(|it| name_of(it).ends_with("sh") && has_terminal(it))
    }
}

/// This process, its parent, and so on.
pub fn ancestry() -> impl Iterator<Item = Identity> {
    Identity::of(std::process::id()).into_iter().flat_map(Identity::lineage)
}

fn name_of(process: &Identity) -> String {
    kernel_text(&format!("/proc/{}/comm", process.pid)).trim().to_owned()
}

/// Text that no other process of any host has.
pub fn unique_text(process: Identity) -> String {
    format!("{:x}", Fnv::of(format_args!("{} {} {}", boot_id(), process.pid, process.born)))
}

fn joined(text: Variables, names: &[&str]) -> String {
    names.iter().filter_map(|name| text(name)).collect::<Vec<_>>().join(" ")
}

/// Open MPI gives each launch a random key. Ranks that it spawns later are another namespace.
fn open_mpi(text: Variables) -> Key {
    const RANDOM: &str = "OMPI_MCA_orte_precondition_transports";
    match joined(text, &[RANDOM, "PMIX_NAMESPACE"]) {
        key if key.is_empty() => Key::Unknown,
        key if text(RANDOM).is_some() => Key::Unique(key),
        key => Key::Reusable(key),
    }
}

/// Hydra is the launcher of MPICH and Intel MPI. Only Intel's gives its ranks a job id. The other
/// tells its proxy on each host a port to report to, which `MPIEXEC_PORT_RANGE` may fix.
fn hydra(text: Variables, size: u32) -> Key {
    let proxy = ancestry().skip(1).find_map(|ancestor| {
        let command = kernel_text(&format!("/proc/{}/cmdline", ancestor.pid));
        let mut words = command.split('\0');
        words.next().filter(|program| program.contains("hydra"))?;
        let value = |flag| words.clone().skip_while(|&word| word != flag).nth(1);
        let upstream =
            || Some(format!("{}:{}", value("--upstream-host")?, value("--upstream-port")?));
        let address = value("--control-port").map(str::to_owned).or_else(upstream)?;
        // Ranks that are spawned later are another group.
        Some((ancestor, address, value("--pgid").unwrap_or_default().to_owned()))
    });
    match (text("I_MPI_HYDRA_UUID"), proxy) {
        (Some(id), proxy) => {
            let group = proxy.map(|it| it.2).filter(|group| group != "0").unwrap_or_default();
            Key::Unique(id + &group)
        }
        (None, Some((proxy, ..))) if text("MPI_LOCALNRANKS") == Some(size.to_string()) => {
            Key::Unique(unique_text(proxy))
        }
        (None, Some((_, address, group))) => {
            Key::Reusable(format!("{address} {group} {}", slurm_job(text)))
        }
        (None, None) => Key::Unknown,
    }
}

/// A Flux job's id is unique only within its instance. Newer releases list the enclosing jobs too.
/// An instance under Slurm hides Slurm's variables, but its broker has them.
fn flux(text: Variables) -> Key {
    let is_on_one_host = text("FLUX_JOB_NNODES").is_some_and(|count| count == "1");
    let broker = text("FLUX_URI").filter(|_| is_on_one_host).unwrap_or_default();
    let mut outer = ancestry().map(|process| slurm_job(&host::environment(process.pid)));
    let outer = outer.find(|job| !job.is_empty()).unwrap_or_default();
    let ids = joined(text, &["FLUX_JOB_ID_PATH", "FLUX_ENCLOSING_ID", "FLUX_JOB_ID"]);
    Key::Reusable(format!("{ids} {broker} {outer}"))
}

fn other(text: Variables, size: u32) -> Key {
    match joined(text, &["PMIX_NAMESPACE", "PMI_JOBID", "PALS_APID"]) {
        // Older releases of Hydra set nothing that tells them from other launchers.
        key if key.is_empty() => hydra(text, size),
        key => Key::Reusable(format!("{key} {}", slurm_job(text))),
    }
}

/// Whether the innermost launcher is Slurm. Its MPI plug-ins set other launchers' variables too,
/// and a step without a plug-in inherits those of the step that it was started from.
fn is_from_slurm(text: Variables, lineage: &Lineage) -> bool {
    let Some(job) = text("SLURM_STEP_ID").and(text("SLURM_JOB_ID")) else { return false };
    lineage.launcher_name() == "slurmstepd"
        || text("PMI_JOBID").is_some_and(|id| id.split('.').next() == Some(&job))
        || text("PMIX_NAMESPACE").is_some_and(|id| id.starts_with("slurm.pmix."))
        || OTHER_RANKS.into_iter().all(|(rank, _)| text(rank).is_none())
}

/// A requeued job keeps its id, and numbers its steps from 0 again.
fn slurm_job(text: Variables) -> String {
    joined(text, &["SLURM_JOB_ID", "SLURM_RESTART_COUNT"])
}

fn slurm_step(text: Variables) -> Option<String> {
    let step = text("SLURM_STEP_ID")?.parse::<u32>().ok().filter(|&it| it < FIRST_SPECIAL_STEP)?;
    let restart = text("SLURM_RESTART_COUNT").map(|count| format!("-{count}")).unwrap_or_default();
    Some(format!("{}.{step}{restart}", text("SLURM_JOB_ID")?))
}

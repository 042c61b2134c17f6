//! Finds out, without any communication, which rank this is and which run it belongs to.

use std::path::Path;
use std::sync::OnceLock;

use tau_model::host::{Fnv, Identity, kernel_text};
use tau_model::launcher;

use super::settings::text;

/// Variables that are the same on all ranks of one launch, and together differ between launches.
const JOB: [&str; 5] = [
    "OMPI_MCA_orte_precondition_transports",
    "PMIX_NAMESPACE",
    "PMI_JOBID",
    "PALS_APID",
    "FLUX_JOB_ID",
];

/// This process's rank and the number of ranks, or 0, if a launcher started it.
pub fn rank() -> Option<(u32, u32)> {
    static RANK: OnceLock<Option<(u32, u32)>> = OnceLock::new();
    *RANK.get_or_init(|| launcher::rank(text))
}

/// The id of the run that this process is part of. `runs` is the folder that holds runs.
pub fn run_id(runs: &Path, this: Option<Identity>, boot: u64) -> String {
    if let Some(id) = text("TAU_RUN_ID") {
        return as_folder_name(&id);
    }
    if let Some(id) = rank().and_then(|_| job_id(this, boot)) {
        return id;
    }
    let Some(this) = this else {
        let now = std::time::UNIX_EPOCH.elapsed().unwrap_or_default();
        return format!("run-{}-{:08x}", std::process::id(), Fnv::of(now.as_nanos()) as u32);
    };
    // A child belongs to the run of an ancestor that records into the same folder. Looking for it
    // leaves the program's environment as it is.
    let id_of = |process: Identity| {
        format!(
            "run-{}-{:08x}",
            process.pid,
            Fnv::of(format_args!("{boot} {}", process.born)) as u32
        )
    };
    this.lineage().map(id_of).find(|id| runs.join(id).is_dir()).unwrap_or_else(|| id_of(this))
}

fn job_id(this: Option<Identity>, boot: u64) -> Option<String> {
    let mut key: String = JOB.into_iter().filter_map(text).collect();
    if key.is_empty() && text("PMI_RANK").is_some() {
        key = this.and_then(hydra_control_port).unwrap_or_default();
    }
    if key.is_empty() {
        if let Some(step) = launcher::slurm_step(text) {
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

/// Makes an id one harmless part of a path.
fn as_folder_name(id: &str) -> String {
    let fit = |c: char| if c.is_alphanumeric() || "-_.+@".contains(c) { c } else { '_' };
    let name: String = id.chars().take(60).map(fit).collect();
    match name.trim_start_matches('.') {
        same if same == id => name,
        changed => format!("{changed}-{:08x}", Fnv::of(id) as u32),
    }
}

//! Keeps apart the jobs that would otherwise get the same run id. The first gets that id, and later
//! ones become *steps*: runs named `ID-step2`, `ID-step3` and so on.
//!
//! Ranks agree on their step through small files in the run's folder. The first process to create
//! such a file *claims* it, and the others compare what it holds with what they would have written.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::Path;
use std::time::Duration;

use super::as_folder_name;
use super::job::{Job, Key, ancestry, unique_text};
use crate::{Fnv, files};

/// The folder for the claims, inside a run's. Only the run of a launcher's ranks has it.
pub const CLAIMS: &str = ".job";

/// With a reusable key, a rank that comes this long after the first is taken to be of a later job.
/// Otherwise it would fill the gap that a crash left in an old run.
const LONGEST_START: Duration = Duration::from_secs(600);

/// How often and how long to wait for a claim that has been created and is still empty.
const ATTEMPTS: u32 = 100;
const PAUSE: Duration = Duration::from_millis(10);

/// Whether `run` is the run `id` or a later step of it.
pub fn is_step_of(run: &str, id: &str) -> bool {
    run.strip_prefix(id).is_some_and(|rest| rest.is_empty() || rest.starts_with("-step"))
}

/// The id of a step, which is numbered from 1.
fn name(id: &str, step: u32) -> String {
    if step == 1 { id.to_owned() } else { format!("{id}-step{step}") }
}

/// The id of the run for this process of `job`. `given` is the id that the user asked for.
pub(super) fn choose(runs: &Path, given: Option<String>, job: &Job, uses_mpi: bool) -> String {
    let launcher = job.launcher.map(unique_text);
    let key = match &job.key {
        Key::Unique(key) | Key::Reusable(key) | Key::Step(key) => key.clone(),
        // Only a given id can unite the hosts. On one host, the ranks share their launcher.
        Key::Unknown => launcher.clone().filter(|_| given.is_none()).unwrap_or_default(),
    };
    let is_reusable = !matches!(job.key, Key::Unique(_));
    // A process that has lost its parent cannot tell which launch it is of.
    let is_orphan = job.launcher.is_some_and(|launcher| launcher.pid == 1);
    let hash = format!("{:012x}", Fnv::of(format_args!("{key} {}", job.size)) >> 16);
    let id = given.unwrap_or_else(|| {
        as_folder_name(&format!(
            "job-{}",
            if let Key::Step(step) = &job.key { step } else { &hash }
        ))
    });
    let claims = |step| runs.join(name(&id, step)).join(CLAIMS);
    let joins = |claims: &Path| {
        let holds = |file: &str, mine: &str| claim(&claims.join(file), mine) == mine;
        let is_late = || {
            let age = fs::metadata(claims.join("key")).ok()?.modified().ok()?.elapsed().ok()?;
            Some(age > LONGEST_START && !claims.join(job.rank.to_string()).exists())
        };
        // Slurm's ids are reused too rarely to be worth splitting a job whose ranks start late.
        let may_be_late = is_reusable && !matches!(job.key, Key::Step(_));
        let is_my_launch = |launcher: &String| {
            !(may_be_late && is_late() == Some(true)) && holds(&job.rank.to_string(), launcher)
        };
        // A second MPI program in one rank, as in `srun sh -c 'a; b'`, is of another world, unless
        // the first one started it.
        let is_my_world = || {
            let Some(this) = ancestry().next() else { return true };
            let first = claim(&claims.join(format!("{}.mpi", job.rank)), &unique_text(this));
            ancestry().any(|process| unique_text(process) == first)
        };
        let has_loaded_mpi_before =
            || read(&claims.join(format!("{}.late", job.rank))).is_some_and(|it| it == program());
        // If the folder cannot be written, every claim seems to succeed.
        let _ = fs::create_dir_all(claims);
        holds("key", &hash)
            && launcher.as_ref().filter(|_| is_reusable && !is_orphan).is_none_or(is_my_launch)
            && (!uses_mpi && !has_loaded_mpi_before() || is_my_world())
    };
    // The job's earlier steps have ended, so the search starts at its latest.
    let keys = (1..).map_while(|step| Some((step, read(&claims(step).join("key"))?)));
    let latest = keys.filter(|(_, key)| *key == hash).last().map_or(1, |(step, _)| step);
    name(&id, (latest..).find(|&step| joins(&claims(step))).unwrap_or(latest))
}

/// Claims a rank of the run in `folder` for this process, which has begun to use MPI. If it has loaded that late, as
/// Python does, then later processes of its program are taken to use MPI too.
pub fn claim_world(folder: &Path, rank: u32) {
    let path = |ending| folder.join(CLAIMS).join(format!("{rank}.{ending}"));
    if let Some(this) = ancestry().next().filter(|_| !path("mpi").exists()) {
        claim(&path("mpi"), &unique_text(this));
        claim(&path("late"), &program());
    }
}

fn program() -> String {
    format!("{:x}", Fnv::of(std::env::current_exe().unwrap_or_default().display()))
}

/// What a claim holds, if it exists. It is empty if its writer died.
fn read(path: &Path) -> Option<String> {
    for _ in 0..ATTEMPTS {
        match fs::read_to_string(path).ok()? {
            text if text.is_empty() => std::thread::sleep(PAUSE),
            text => return Some(text),
        }
    }
    Some(String::new())
}

/// Creates a claim that holds `mine` unless it exists, and returns what it holds.
fn claim(path: &Path, mine: &str) -> String {
    let held = match File::create_new(path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => read(path),
        Err(_) => None,
        Ok(mut file) => {
            if !files::may_have_size(mine.len()) || file.write_all(mine.as_bytes()).is_err() {
                let _ = fs::remove_file(path);
            }
            None
        }
    };
    held.filter(|held| !held.is_empty()).unwrap_or_else(|| mine.to_owned())
}

//! Keeps the `profile.N.C.T` files of a folder to one run, since TAU's tools read them all as one.
//!
//! A run *takes the folder over* by removing the files that other runs of ours wrote there. Those can
//! be made again from their runs' own folders. The ranks of two jobs may end in any order, so a job
//! takes over only once. If it loses the folder after that, its remaining ranks write no text.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use tau_model::runfile::layout::RUNS_FOLDER;
use tau_model::text;
use tau_system::files::{FolderLock, Lock};
use tau_system::launcher::steps::CLAIMS;

/// The files among a job's claims that say that it has taken the folder over, and has lost it.
const HAS_TAKEN_OVER: &str = "text-written";
const HAS_LOST: &str = "text-replaced";

/// How long to wait for another process that is writing its files.
const PATIENCE: Duration = Duration::from_secs(5);

/// Calls `write` once the folder `top` belongs to the run `id`, unless that run has lost it.
/// `is_first` says that the process is the first of its node.
pub fn write_as_owner(
    top: &Path,
    id: &str,
    is_first: bool,
    write: impl FnOnce() -> io::Result<()>,
) -> io::Result<()> {
    let (runs, is_other) = (top.join(RUNS_FOLDER), |owner: &str| owner != id);
    let claims = runs.join(id).join(CLAIMS);
    let lock = |lock| FolderLock::take(&runs, lock, PATIENCE);
    if !claims.is_dir() {
        // The files are all of one run, so any of them shows whose they are. Looking at only one
        // keeps the exit cheap in a run of thousands of processes.
        let shared = (!is_first).then(|| lock(Lock::Shared));
        if shared.is_some() && files(top).next().is_some_and(|(_, owner)| owner == id) {
            return write();
        }
        drop(shared);
        let _lock = lock(Lock::Exclusive);
        remove_files(top, is_other);
        return write();
    }
    let has_lost = || claims.join(HAS_LOST).exists();
    let takes_over = File::create_new(claims.join(HAS_TAKEN_OVER)).is_ok();
    let _lock = takes_over.then(|| lock(Lock::Exclusive));
    if has_lost() {
        return Ok(());
    }
    if takes_over {
        remove_files(top, is_other);
    }
    let written = write();
    if has_lost() {
        remove_files(top, |owner| owner == id);
    }
    written
}

/// Removes the files of some runs, and tells those runs that they have lost the folder.
fn remove_files(top: &Path, is_chosen: impl Fn(&str) -> bool) {
    let mut told = Vec::new();
    let aside = format!(".{:x}-{}.old", tau_system::host::boot_id(), std::process::id());
    // A run's ranks may add files until they have been told, so the folder is searched again.
    loop {
        let known = told.len();
        for (path, owner) in files(top).filter(|(_, owner)| is_chosen(owner)) {
            if !told.contains(&owner) {
                let is_folder_name = Path::new(&owner).file_name() == Some(owner.as_ref());
                let claims = top.join(RUNS_FOLDER).join(&owner).join(CLAIMS);
                let _ = is_folder_name.then(|| File::create_new(claims.join(HAS_LOST)));
                told.push(owner);
            }
            // Another rank may have replaced the file since it was read. So it is moved aside, and
            // put back if that has happened.
            let aside = path.with_file_name(&aside);
            let _ = fs::rename(&path, &aside).and_then(|()| match owner_of(&aside) {
                Some(owner) if is_chosen(&owner) => fs::remove_file(&aside),
                _ => fs::rename(&aside, &path),
            });
            if let Some(folder) = path.parent().filter(|&folder| folder != top) {
                // This fails unless the metric's folder is now empty.
                let _ = fs::remove_dir(folder);
            }
        }
        if told.len() == known {
            return;
        }
    }
}

/// The text profiles that we wrote in `top` and in its metrics' folders, each with its run's id.
fn files(top: &Path) -> impl Iterator<Item = (PathBuf, String)> {
    let entries = |folder: &Path| {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        entries.filter_map(|entry| Some((entry.file_name().into_string().ok()?, entry.path())))
    };
    let with_contents = move |(name, path): (String, PathBuf)| {
        let inside = name.starts_with(text::METRIC_FOLDER_PREFIX).then(|| entries(&path));
        inside.into_iter().flatten().chain([(name, path)])
    };
    (entries(top).flat_map(with_contents))
        .filter(|(name, _)| text::location_of(name, "profile").is_some())
        .filter_map(|(_, path)| owner_of(&path).map(|owner| (path, owner)))
}

fn owner_of(path: &Path) -> Option<String> {
    let mut head = Vec::new();
    File::open(path).ok()?.take(text::SIGNATURE_BYTES as u64).read_to_end(&mut head).ok()?;
    text::run_id_of(&head)
}

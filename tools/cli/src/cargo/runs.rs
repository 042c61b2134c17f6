//! Where the runs of a workspace are.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tau_instrument::Workspace;
use tau_model::runfile;
use tau_system::launcher::steps::is_step_of;

use crate::environment::profile_folder;

/// The folder to record into. It is absolute, because tests run in the folders of their packages.
pub fn runs_folder(workspace: &Workspace) -> io::Result<PathBuf> {
    std::path::absolute(profile_folder().unwrap_or_else(|| workspace.output.clone()))
}

/// The newest run that `cargo tau`, or a program that it built, has recorded.
pub fn latest_run(workspace: &Workspace) -> Option<PathBuf> {
    let folders = profile_folder()
        .map_or_else(|| vec![workspace.output.clone(), ".".into()], |folder| vec![folder]);
    let runs = folders.iter().flat_map(|folder| runfile::list_runs(folder));
    runs.max_by_key(|run| run.started).map(|run| run.path)
}

/// The folder of the run `id`.
pub fn recorded_run(folder: &Path, id: &str) -> Result<PathBuf> {
    let run = runfile::list_runs(folder).into_iter().rfind(|run| is_step_of(&run.id, id));
    Ok(run.context("nothing was recorded: no timed function ran")?.path)
}

//! Writes TAU's `profile.N.C.T` files in place of the previous run's.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use tau_model::runfile::layout::{self, RUNS_FOLDER};
use tau_model::{LocationId, LocationProfile, Process, Run, text};

use crate::on::system::{os, settings};

/// Writes the profiles. With several metrics each has a `MULTI__` folder, and nothing is written beside those.
pub fn replace(run: &Run, profiles: &[LocationProfile]) -> io::Result<()> {
    let top = &settings::get().folder;
    // Time is always recorded, but these files hold it only if it was asked for.
    let first = usize::from(run.default_metric > 0);
    let folders: Vec<_> = match &run.metrics[first..] {
        [_] => vec![top.clone()],
        several => {
            several.iter().map(|metric| top.join(text::metric_folder(&metric.name))).collect()
        }
    };
    let mut bytes = Vec::new();
    for (metric, folder) in (first..).zip(&folders) {
        fs::create_dir_all(folder)?;
        for profile in profiles {
            bytes.clear();
            text::write(&mut bytes, run, profile, metric)?;
            write_file(&folder.join(text::file_name(run.locations[profile.location].id)), &bytes)?;
        }
    }
    remove_stale(top, &folders, run);
    Ok(())
}

/// Removes the old file first: replacing one makes some file systems wait for the disk.
fn write_file(path: &Path, bytes: &[u8]) -> io::Result<()> {
    os::check_file_size(bytes.len() as u64)?;
    match fs::remove_file(path) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => return fs::write(path, bytes),
        _ => {}
    }
    match File::create_new(path) {
        // Another job in this folder has just created this file. Leave it, so that the two jobs'
        // data is not mixed.
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
        file => file?.write_all(bytes).inspect_err(|_| _ = fs::remove_file(path)),
    }
}

/// Removes what an earlier run of ours left and this one does not replace, since TAU's tools would
/// read it as part of this run. Those files can be made again from that run's own folder.
///
/// Each process removes its own threads' files. The first also looks through the folder for processes
/// that this run does not have, so that no process removes a file that another is about to write.
fn remove_stale(top: &Path, written: &[PathBuf], run: &Run) {
    let Some(&Process { node, context, .. }) = run.processes.first() else { return };
    let remove = |path: &Path| is_from_another_run(path, run) && fs::remove_file(path).is_ok();
    let threads = run.locations.last().map_or(0, |location| location.id.thread + 1);
    for folder in written {
        let name = |thread| text::file_name(LocationId { node, context, thread });
        (threads..).find(|&thread| !remove(&folder.join(name(thread))));
    }
    let run_folder = top.join(RUNS_FOLDER).join(&run.id);
    let is_present = |node, context| run_folder.join(layout::file_name(node, context)).exists();
    if context != 0 || node != 0 && (run.expected_nodes.is_some() || is_present(0, 0)) {
        return;
    }
    let is_replaced = |id: LocationId| match (id.node, id.context) == (node, context) {
        true => id.thread < threads,
        false => is_present(id.node, id.context),
    };
    let metric_folders =
        entries(top).filter(|(name, _)| name.starts_with(text::METRIC_FOLDER_PREFIX));
    for folder in metric_folders.map(|(_, path)| path).chain([top.to_owned()]) {
        let is_stale = |id| !(written.contains(&folder) && is_replaced(id));
        let files = entries(&folder)
            .filter(|(name, _)| text::location_of(name, "profile").is_some_and(is_stale));
        if files.filter(|(_, path)| remove(path)).count() > 0 && folder != top {
            // This fails unless the folder is now empty.
            let _ = fs::remove_dir(folder);
        }
    }
}

fn entries(folder: &Path) -> impl Iterator<Item = (String, PathBuf)> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| Some((entry.file_name().into_string().ok()?, entry.path())))
}

fn is_from_another_run(path: &Path, run: &Run) -> bool {
    let mut head = Vec::new();
    let limit = text::SIGNATURE_BYTES as u64;
    let read = File::open(path).and_then(|file| file.take(limit).read_to_end(&mut head));
    read.is_ok() && text::run_id_of(&head).is_some_and(|id| id != run.id)
}

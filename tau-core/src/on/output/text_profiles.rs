//! Writes TAU's `profile.N.C.T` files in place of the previous run's.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

use tau_model::runfile::layout::{self, RUNS_FOLDER};
use tau_model::{LocationId, LocationProfile, Run, text};

use crate::on::base::sys;
use crate::on::process::settings;

pub fn replace(run: &Run, profiles: &[LocationProfile]) -> io::Result<()> {
    let folder = &settings::get().folder;
    fs::create_dir_all(folder)?;
    let mut bytes = Vec::new();
    for profile in profiles {
        bytes.clear();
        text::write(&mut bytes, run, profile, 0)?;
        write_file(&folder.join(text::file_name(run.locations[profile.location].id)), &bytes)?;
    }
    remove_stale(folder, run);
    Ok(())
}

/// Removes the old file first: replacing one makes some file systems wait for the disk.
fn write_file(path: &Path, bytes: &[u8]) -> io::Result<()> {
    sys::check_file_size(bytes.len() as u64)?;
    let _ = fs::remove_file(path);
    File::create(path)?.write_all(bytes).inspect_err(|_| _ = fs::remove_file(path))
}

/// Removes what an earlier run of ours left and this one does not replace, since TAU's tools would
/// read it as part of this run. Those files can be made again from that run's own folder.
///
/// Each process sees to its own threads. The first also looks through the folder for processes
/// that this run does not have, so that no process removes a file that another is about to write.
fn remove_stale(folder: &Path, run: &Run) {
    let Some(process) = run.processes.first() else { return };
    let (node, context) = (process.node, process.context);
    let remove = |path: &Path| is_from_another_run(path, run) && fs::remove_file(path).is_ok();
    let threads = run.locations.last().map_or(0, |location| location.id.thread + 1);
    for thread in threads.. {
        if !remove(&folder.join(text::file_name(LocationId { node, context, thread }))) {
            break;
        }
    }
    let run_folder = folder.join(RUNS_FOLDER).join(&run.id);
    let is_present = |node, context| run_folder.join(layout::file_name(node, context)).exists();
    let is_first = context == 0 && (node == 0 || run.expected_nodes.is_none() && !is_present(0, 0));
    for entry in
        is_first.then(|| fs::read_dir(folder).ok()).flatten().into_iter().flatten().flatten()
    {
        let id = entry.file_name().to_str().and_then(|name| text::location_of(name, "profile"));
        let is_own = |id: LocationId| (id.node, id.context) == (node, context);
        let is_running = |id: LocationId| is_present(id.node, id.context);
        if id.is_some_and(|id| if is_own(id) { id.thread >= threads } else { !is_running(id) }) {
            remove(&entry.path());
        }
    }
}

fn is_from_another_run(path: &Path, run: &Run) -> bool {
    let mut head = Vec::new();
    let limit = text::SIGNATURE_BYTES as u64;
    let read = File::open(path).and_then(|file| file.take(limit).read_to_end(&mut head));
    read.is_ok() && text::run_id_of(&head).is_some_and(|id| id != run.id)
}

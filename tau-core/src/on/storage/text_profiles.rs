//! Writes TAU's `profile.N.C.T` files in place of the previous run's.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use tau_model::{LocationProfile, Run, text};

use super::text_folder;
use crate::on::system::{os, settings};

/// Writes the profiles. With several metrics each has a `MULTI__` folder, and nothing is written beside those.
pub fn replace(run: &Run, profiles: &[LocationProfile]) -> io::Result<()> {
    let (top, is_first) = (&settings::get().folder, run.processes.iter().all(|it| it.context == 0));
    text_folder::write_as_owner(top, &run.id, is_first, || write(top, run, profiles))
}

fn write(top: &Path, run: &Run, profiles: &[LocationProfile]) -> io::Result<()> {
    // Time is always recorded, but these files hold it only if it was asked for.
    let first = usize::from(run.default_metric > 0);
    let folders: Vec<_> = match &run.metrics[first..] {
        [_] => vec![top.to_owned()],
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

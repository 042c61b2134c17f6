//! Writes TAU's `profile.N.C.T` files in place of the previous run's.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use tau_model::{LocationProfile, Run, text};
use tau_system::host::boot_id;

use super::text_folder;
use crate::on::system::{os, settings};

const BUFFER_BYTES: usize = 64 << 10;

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
    for (metric, folder) in (first..).zip(&folders) {
        fs::create_dir_all(folder)?;
        for profile in profiles {
            let name = text::file_name(run.locations[profile.location].id);
            write_file(folder, &name, |out| text::write(out, run, profile, metric))?;
        }
    }
    Ok(())
}

/// Puts a file in place only once it is whole, so that a failure leaves what an earlier dump wrote.
fn write_file(
    folder: &Path,
    name: &str,
    fill: impl FnOnce(&mut BufWriter<Draft>) -> io::Result<()>,
) -> io::Result<()> {
    let draft = folder.join(format!(".{name}-{:x}-{}.draft", boot_id(), std::process::id()));
    let _ = fs::remove_file(&draft);
    let written = File::create_new(&draft).and_then(|file| {
        let mut out = BufWriter::with_capacity(BUFFER_BYTES, Draft { file, length: 0 });
        fill(&mut out)?;
        os::close(out.into_inner()?.file)?;
        // Renaming over a file makes some file systems wait for the disk, so the old one is removed first.
        let _ = fs::remove_file(folder.join(name));
        fs::rename(&draft, folder.join(name))
    });
    written.inspect_err(|_| _ = fs::remove_file(&draft))
}

/// A new file that is never written past `ulimit -f`.
struct Draft {
    file: File,
    length: u64,
}

impl Write for Draft {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        os::write_at(&self.file, bytes, self.length)?;
        self.length += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

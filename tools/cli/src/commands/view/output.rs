//! Writes a report atomically, and refuses to overwrite any file that is not an earlier report.

use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tau_view::SIGNATURE;

pub enum Output {
    /// Standard output, a pipe or a device.
    Stream(Box<dyn Write>),
    /// A file, with links followed so that they are written through.
    File(PathBuf),
}

impl Output {
    /// Fails at once if `path` may not be written.
    pub fn new(path: &Path) -> Result<Self> {
        if path == Path::new("-") {
            return Ok(Self::Stream(Box::new(io::stdout())));
        }
        let named = || path.display().to_string();
        let Ok(existing) = path.metadata() else {
            let path = std::path::absolute(path)?;
            ensure!(path.parent().is_some_and(Path::is_dir), "{}: no such folder", named());
            return Ok(Self::File(path));
        };
        ensure!(!existing.is_dir(), "{} is a folder: name a file such as report.html", named());
        if !existing.is_file() {
            let stream = File::options().append(true).open(path).with_context(named)?;
            return Ok(Self::Stream(Box::new(stream)));
        }
        let mut start = Vec::new();
        File::open(path)
            .with_context(named)?
            .take(SIGNATURE.len() as u64)
            .read_to_end(&mut start)?;
        ensure!(
            start.is_empty() || start == SIGNATURE.as_bytes(),
            "{} exists and is not a report of tau view: remove it, or name another file",
            named()
        );
        Ok(Self::File(path.canonicalize()?))
    }

    pub fn write(self, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
        let buffered = |out: &mut dyn Write| -> Result<()> {
            let mut out = BufWriter::new(out);
            fill(&mut out)?;
            Ok(out.flush()?)
        };
        match self {
            Self::Stream(mut out) => buffered(&mut out),
            Self::File(path) => {
                let failed = || format!("cannot write {}", path.display());
                // A temporary file would be readable by its owner alone. This one gets the usual mode.
                let folder = path.parent().unwrap_or(&path);
                let staged = tempfile::Builder::new().make_in(folder, |new| File::create_new(new));
                let mut staged = staged.with_context(failed)?;
                if let Ok(old) = path.metadata() {
                    staged.as_file().set_permissions(old.permissions()).with_context(failed)?;
                }
                buffered(staged.as_file_mut()).with_context(failed)?;
                staged
                    .as_file()
                    .try_clone()
                    .and_then(tau_system::files::close)
                    .with_context(failed)?;
                staged.persist(&path).with_context(failed)?;
                Ok(())
            }
        }
    }
}

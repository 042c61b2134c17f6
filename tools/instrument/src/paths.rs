//! Paths and files, handled as Cargo handles them.

use std::fs;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result};

/// `path` without `.` and `..`, resolved from its text alone.
pub fn normalize(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => drop(normal.pop()),
            other => normal.push(other),
        }
    }
    normal
}

/// The folder that holds a file.
pub fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}

pub fn read_text(path: &Path) -> Result<String> {
    fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))
}

/// Writes a file unless it already has these contents: Cargo rebuilds whatever looks newer.
/// A link at `path` is replaced, never written through.
pub fn write_if_changed(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    let write = || {
        if path.is_symlink() {
            fs::remove_file(path)?;
        } else if fs::read(path).is_ok_and(|old| old == contents.as_ref()) {
            return Ok(());
        }
        fs::create_dir_all(folder_of(path))?;
        fs::write(path, &contents)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

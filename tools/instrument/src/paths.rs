//! Paths and files, handled as Cargo handles them.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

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

/// A short name that changes when `value` does.
pub fn digest(value: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

/// Writes a file all at once, unless it already has these contents.
pub fn write_if_changed(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    if fs::read(path).is_ok_and(|old| old == contents.as_ref()) {
        return Ok(());
    }
    put_in_place(path, |draft| fs::write(draft, contents))
}

/// Has `make` create a file under another name, and then renames it to `path`. Several compilers
/// run at once, and none of them must see half a file.
pub fn put_in_place(path: &Path, make: impl FnOnce(&Path) -> io::Result<()>) -> Result<()> {
    let put = || {
        fs::create_dir_all(folder_of(path))?;
        let folder = tempfile::tempdir_in(folder_of(path))?;
        let draft = folder.path().join("draft");
        make(&draft)?;
        fs::rename(draft, path)
    };
    put().with_context(|| format!("cannot write {}", path.display()))
}

/// What [`save`] wrote, or `None` if it cannot be read and must be found out again.
pub fn load<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

/// What [`save`] wrote into each file of a folder.
pub fn load_all<T: DeserializeOwned>(folder: &Path) -> impl Iterator<Item = T> + use<T> {
    fs::read_dir(folder).into_iter().flatten().filter_map(|entry| load(&entry.ok()?.path()))
}

pub fn save(path: &Path, value: &impl Serialize) -> Result<()> {
    write_if_changed(path, serde_json::to_vec(value)?)
}

/// Has `make` create `path` unless it exists. Of the processes that come here together, one does
/// the work and the others wait for it.
pub fn make_once(path: &Path, make: impl FnOnce() -> Result<()>) -> Result<()> {
    if path.exists() {
        return Ok(());
    }
    let lock = fs::create_dir_all(folder_of(path))
        .and_then(|()| File::create(path.with_added_extension("lock")))
        .with_context(|| format!("cannot write to {}", folder_of(path).display()))?;
    // Some network file systems have no locks. The work may then be done twice, which is harmless.
    let _ = lock.lock();
    if path.exists() { Ok(()) } else { make() }
}

#[cfg(unix)]
pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

#[cfg(not(unix))]
pub fn symlink(_: &Path, _: &Path) -> io::Result<()> {
    Err(io::Error::other("cargo tau needs the symbolic links of a Unix system"))
}

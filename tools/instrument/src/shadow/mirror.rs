//! A folder that looks like the user's file system, but for the files that are replaced.
//!
//! `/home/me/sim/src/main.rs` is at `TOP/home/me/sim/src/main.rs`. Only the folders on the way to a
//! replaced file are real, and all else in them is a link. So a mirror of any size is cheap, and
//! every relative path in a manifest, a `#[path]`, an `include_str!` or a build script leads where
//! it did.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::paths::write_if_changed;
use crate::workspace::MANIFEST;

const GIT: &str = ".git";

/// What a mirror should hold, by the absolute paths of the originals.
#[derive(Default)]
pub struct Contents {
    pub replaced: BTreeMap<PathBuf, String>,
    /// Files that must be there even if they are far from any package.
    pub linked: BTreeSet<PathBuf>,
    /// The folders that are mirrored with all that is in them.
    pub whole: BTreeSet<PathBuf>,
    /// What is neither linked nor removed.
    pub unmanaged: BTreeSet<PathBuf>,
}

impl Contents {
    fn is_whole(&self, folder: &Path) -> bool {
        self.whole.iter().any(|whole| folder.starts_with(whole))
    }
}

pub struct Mirror {
    pub top: PathBuf,
}

impl Mirror {
    pub fn path_of(&self, original: &Path) -> PathBuf {
        self.top.join(original.strip_prefix("/").unwrap_or(original))
    }

    /// The original of a path in the mirror; any other path as it is.
    pub fn original_of(&self, path: &Path) -> PathBuf {
        path.strip_prefix(&self.top).map_or(path.to_owned(), |rest| Path::new("/").join(rest))
    }

    /// Changes what differs and nothing else, since Cargo goes by the times of files.
    pub fn update(&self, contents: &Contents) -> Result<()> {
        let files = contents.replaced.keys().chain(&contents.linked);
        let folders: BTreeSet<&Path> = files.flat_map(|file| file.ancestors().skip(1)).collect();
        // Parents sort first, so no folder is made or filled through a link.
        for folder in &folders {
            let is_made =
                |path: &Path| folders.contains(path) || contents.replaced.contains_key(path);
            self.update_folder(folder, contents, is_made)
                .with_context(|| format!("cannot update {}", self.path_of(folder).display()))?;
        }
        contents
            .replaced
            .iter()
            .try_for_each(|(path, text)| write_if_changed(&self.path_of(path), text))
    }

    fn update_folder(
        &self,
        folder: &Path,
        contents: &Contents,
        is_made: impl Fn(&Path) -> bool,
    ) -> io::Result<()> {
        let own = self.path_of(folder);
        if folder.parent().is_some()
            && !fs::symlink_metadata(&own).is_ok_and(|found| found.is_dir())
        {
            remove(&own)?;
        }
        fs::create_dir_all(&own)?;
        let is_managed = |path: &Path| !is_made(path) && !contents.unmanaged.contains(path);
        let mut wanted = self.originals_in(folder, contents);
        wanted.retain(|path| is_managed(path));
        for entry in fs::read_dir(&own)? {
            let entry = entry?;
            let original = folder.join(entry.file_name());
            let kind = entry.file_type()?;
            let is_right = kind.is_symlink() && wanted.remove(&original);
            // Other workspaces may share the target folder, and so the top of the mirror.
            let is_anothers = kind.is_dir() && !contents.is_whole(folder);
            if !is_right && !is_anothers && is_managed(&original) {
                remove(&entry.path())?;
            }
        }
        wanted.iter().try_for_each(|original| link(original, &self.path_of(original)))
    }

    fn originals_in(&self, folder: &Path, contents: &Contents) -> BTreeSet<PathBuf> {
        let named = contents.linked.iter().filter(|path| path.parent() == Some(folder)).cloned();
        // A package may inherit from the manifest of any folder above it.
        let mut found: BTreeSet<_> =
            named.chain([folder.join(MANIFEST)]).filter(|path| path.exists()).collect();
        if contents.is_whole(folder) {
            let entries = fs::read_dir(folder).into_iter().flatten().flatten();
            found.extend(entries.map(|entry| entry.path()));
        }
        // A link to the mirror's own surroundings would be a loop.
        found.retain(|path| !self.top.starts_with(path) && !path.ends_with(GIT));
        found
    }
}

/// The files of a repository that build scripts watch. They are too few for git to take the mirror
/// for a work tree.
pub fn watched_git_files(folder: &Path) -> impl Iterator<Item = PathBuf> {
    ["HEAD", "index", "logs", "packed-refs", "refs"]
        .map(|name| folder.join(GIT).join(name))
        .into_iter()
        .filter(|path| path.exists())
}

/// The top of the repository that `folder` is in, if it is in one.
pub fn repository_of(folder: &Path) -> Option<&Path> {
    folder
        .ancestors()
        .find(|folder| [GIT, ".hg", ".jj"].iter().any(|name| folder.join(name).exists()))
}

/// Never follows a link.
fn remove(path: &Path) -> io::Result<()> {
    match fs::symlink_metadata(path) {
        Ok(found) if found.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    }
}

#[cfg(unix)]
fn link(original: &Path, path: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(original, path)
}

#[cfg(not(unix))]
fn link(_: &Path, _: &Path) -> io::Result<()> {
    Err(io::Error::other("cargo tau needs the symbolic links of a Unix system"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_that_becomes_a_file_and_back_never_changes_the_original() {
        let scratch = tau_testkit::scratch();
        let (project, file) = (scratch.path().join("p"), scratch.path().join("p/src/a.rs"));
        write_if_changed(&file, "original").unwrap();
        let mirror = Mirror { top: project.join("target/shadow") };
        let mut contents = Contents { whole: [project.clone()].into(), ..Contents::default() };
        contents.replaced.insert(project.join(MANIFEST), String::new());
        for replacement in [None, Some("replaced"), None] {
            contents.replaced.remove(&file);
            contents.replaced.extend(replacement.map(|text| (file.clone(), text.to_owned())));
            mirror.update(&contents).unwrap();
            let seen = fs::read_to_string(mirror.path_of(&file)).unwrap();
            assert_eq!(seen, replacement.unwrap_or("original"));
            assert_eq!(fs::read_to_string(&file).unwrap(), "original");
            assert!(!mirror.path_of(&project.join("target")).exists());
        }
    }
}

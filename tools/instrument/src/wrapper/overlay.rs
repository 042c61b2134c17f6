//! The view of the file system in which the compiler finds the rewritten files of one crate.
//!
//! The compiler looks for modules and included files beside the file that names them, so a
//! rewritten file needs its real surroundings. The overlay has a folder for each folder on the way
//! from the root to such a file, and in each a link to everything else that the real one holds. It
//! lasts for one run of the compiler, so it cannot go stale.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use super::invocation::{Invocation, escaped};
use crate::paths::{folder_of, normalize, symlink};

/// The name of the overlay's top folder.
pub const OVERLAY: &str = "overlay";

pub struct Overlay {
    top: PathBuf,
    /// The folder that stands for each real one.
    folders: HashMap<PathBuf, PathBuf>,
    /// The files that we wrote.
    copies: HashSet<PathBuf>,
}

impl Overlay {
    /// `top` must not exist yet. It should be the same for every build of a crate, or incremental
    /// compilation and sccache would see new files each time.
    pub fn new(top: PathBuf) -> Self {
        Self { top, folders: HashMap::new(), copies: HashSet::new() }
    }

    /// Shows `contents` in place of the file at `path`, which is absolute and normalised.
    pub fn replace(&mut self, path: &Path, contents: impl AsRef<[u8]>) -> io::Result<()> {
        let copy = self.folder(folder_of(path))?.join(path.file_name().unwrap_or_default());
        // Writing through the link would change the real file.
        let _ = fs::remove_file(&copy);
        io::Write::write_all(&mut fs::File::create_new(&copy)?, contents.as_ref())?;
        self.copies.insert(copy);
        Ok(())
    }

    /// The folder that stands for a real one, which is made at its first use.
    fn folder(&mut self, real: &Path) -> io::Result<PathBuf> {
        if let Some(known) = self.folders.get(real) {
            return Ok(known.clone());
        }
        let mut folder = match (real.parent(), real.file_name()) {
            (Some(parent), Some(name)) => self.folder(parent)?.join(name),
            _ => self.top.clone(),
        };
        if real.is_symlink() {
            // Keep it a symbolic link, so that `..` leads to the same folder as it does outside the
            // overlay.
            let target = self.folder(&real.canonicalize()?)?;
            let _ = fs::remove_file(&folder);
            symlink(&target, &folder)?;
            folder = target;
        } else {
            let _ = fs::remove_file(&folder);
            fs::create_dir(&folder)?;
            for entry in fs::read_dir(real).into_iter().flatten().flatten() {
                symlink(&entry.path(), &folder.join(entry.file_name()))?;
            }
        }
        self.folders.insert(real.to_owned(), folder.clone());
        Ok(folder)
    }

    fn path_of(&self, real: &Path) -> PathBuf {
        self.top.join(real.strip_prefix("/").unwrap_or(real))
    }

    /// The call that compiles the crate from here, and still gives every file its real name in
    /// `file!()`, panics, diagnostics and debug information.
    pub fn redirect(&mut self, plain: &Invocation) -> io::Result<Invocation> {
        const REMAP: &str = "--remap-path-prefix";
        let here = env::current_dir()?;
        let root = here.join(plain.root());
        // A `..` in the path would lead out of the overlay from any folder that is only a link.
        for folder in root.ancestors().skip(1) {
            self.folder(&normalize(folder))?;
        }
        let mut redirected = plain.clone();
        redirected.set_root(&self.path_of(&root));

        // The compiler uses the last path mapping that matches. The user's own mappings may match
        // the overlay by accident, so they are repeated after ours, for the real names.
        let is_relative = plain.root().is_relative();
        let base = if is_relative { self.path_of(&here) } else { self.top.clone() };
        redirected.add(REMAP, format!("{}={}", base.display(), if is_relative { "" } else { "/" }));
        for (from, to) in plain.values(REMAP).filter_map(|mapping| mapping.rsplit_once('=')) {
            if from.starts_with('/') != is_relative {
                let from = base.join(from.trim_start_matches('/'));
                redirected.add(REMAP, format!("{}={to}", from.display()));
            }
        }
        Ok(redirected)
    }

    /// Makes the compiler's list of the files that it read name the real ones, which Cargo watches.
    pub fn restore_paths(&self, dependency_file: &Path) -> io::Result<()> {
        let text = fs::read_to_string(dependency_file)?.replace(&escaped(&self.top), "");
        // A cache may have left a link to its own copy here.
        fs::remove_file(dependency_file)?;
        fs::write(dependency_file, text)
    }

    /// Moves what was written into the overlay to the real folders. A procedural macro learns of the
    /// overlay from `Span::local_file`, and may write beside that file.
    pub fn move_new_files(&self) -> io::Result<()> {
        let folders: HashSet<_> = self.folders.values().collect();
        for (real, folder) in &self.folders {
            for entry in fs::read_dir(folder)? {
                let (path, name) = entry.map(|entry| (entry.path(), entry.file_name()))?;
                if !folders.contains(&path) && !self.copies.contains(&path) {
                    move_into(&path, &real.join(name))?;
                }
            }
        }
        Ok(())
    }
}

/// Moves a file, or the files in a folder, to `to`. It leaves the overlay's own links alone.
fn move_into(from: &Path, to: &Path) -> io::Result<()> {
    let kind = from.symlink_metadata()?.file_type();
    if kind.is_dir() {
        fs::create_dir_all(to)?;
        let mut names = fs::read_dir(from)?.map(|entry| entry.map(|entry| entry.file_name()));
        names
            .try_for_each(|name| name.and_then(|name| move_into(&from.join(&name), &to.join(name))))
    } else if kind.is_file() && fs::rename(from, to).is_err() {
        // The target folder may be on another file system.
        fs::copy(from, to).and_then(|_| fs::remove_file(from))
    } else {
        Ok(())
    }
}

/// Leaves links to a package's files where the overlay at `top` had them, since a macro may have put
/// such a path into the program. No link leads to a folder that holds `top`, as that would be a loop.
pub fn leave_links(top: &Path, package: &Path) -> io::Result<()> {
    let overlay = Overlay::new(top.to_owned());
    fs::create_dir_all(overlay.path_of(package))?;
    for entry in fs::read_dir(package)? {
        let real = entry?.path();
        if !top.starts_with(normalize(&real)) {
            symlink(&real, &overlay.path_of(&real))?;
        }
    }
    Ok(())
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;
    use crate::paths::write_if_changed;

    #[test]
    fn only_the_replaced_file_differs_even_behind_a_link() {
        let scratch = tau_testkit::scratch();
        let top = scratch.path().canonicalize().unwrap();
        for name in ["far/src/a.rs", "far/src/b.rs", "far/data", "package/data"] {
            write_if_changed(&top.join(name), name).unwrap();
        }
        symlink("../far/src".as_ref(), &top.join("package/src")).unwrap();
        let mut overlay = Overlay::new(top.join("package/overlay"));
        overlay.replace(&top.join("package/src/a.rs"), "replaced").unwrap();

        let seen = |name| fs::read_to_string(overlay.path_of(&top.join(name))).unwrap();
        assert_eq!(seen("package/src/a.rs"), "replaced");
        assert_eq!(seen("package/src/b.rs"), "far/src/b.rs");
        assert_eq!(seen("package/src/../data"), "far/data");
        assert_eq!(fs::read_to_string(top.join("far/src/a.rs")).unwrap(), "far/src/a.rs");
    }
}

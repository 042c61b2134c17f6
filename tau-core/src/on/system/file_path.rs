//! The paths of the runtime's files. Unlike the standard library's, they work without the allocator.

use std::fmt::{self, Display};
use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::path::{MAIN_SEPARATOR, Path};

use tau_system::Fnv;

use super::cell::Flag;
use super::kept_files;
use super::memory::Buffer;
use super::os::{self, Native};

/// Whether the program has changed its root folder, so that our paths would now name other files.
pub static PATHS_ARE_LOST: Flag = Flag::new();

/// A file with a short name, in an absolute folder.
#[derive(Clone, Copy)]
pub struct FilePath {
    folder: &'static Path,
    /// The name, padded with zeros.
    name: [u8; 48],
}

impl FilePath {
    pub fn new(folder: &'static Path, name: impl Display) -> Self {
        let mut bytes = [0; 48];
        let fits = write!(&mut bytes[..], "{name}").is_ok();
        debug_assert!(fits);
        Self { folder, name: bytes }
    }

    fn name(&self) -> &str {
        str::from_utf8(&self.name).unwrap_or_default().trim_end_matches('\0')
    }

    /// The same name in another folder.
    pub fn moved_to(self, folder: &'static Path) -> Self {
        Self { folder, ..self }
    }

    fn native<T>(&self, call: impl FnOnce(Native) -> io::Result<T>) -> io::Result<T> {
        with_native(self.folder, self.name(), call)
    }

    /// Opens the file to read and write it.
    pub fn open(&self) -> io::Result<File> {
        self.kept().map_or_else(|| self.native(|path| os::open(path, false)), Ok)
    }

    /// Opens the file to add lines to it, and creates it if it is missing.
    pub fn open_to_append(&self) -> io::Result<File> {
        self.kept().map_or_else(|| self.native(os::open_to_append), Ok)
    }

    /// Keeps the file open, so that it can still be opened when its name can no longer be used.
    pub fn keep(&self, open: fn(&Self) -> io::Result<File>) {
        if self.kept().is_none() {
            open(self).ok().and_then(|file| kept_files::keep(Fnv::of(self), &file));
        }
    }

    /// Opens the file if it is kept.
    pub fn kept(&self) -> Option<File> {
        kept_files::open(|| Fnv::of(self))
    }

    /// The descriptor by which the file is kept.
    pub fn kept_descriptor(&self) -> Option<i32> {
        kept_files::number(|| Fnv::of(self))
    }

    /// Stops keeping all other files.
    pub fn keep_only(wanted: &[Option<Self>]) {
        kept_files::close_all_but(|key| wanted.iter().flatten().any(|path| Fnv::of(path) == key));
    }

    /// Creates the file, which must not exist, and its folder if that is missing.
    pub fn create(&self) -> io::Result<File> {
        let create = || self.native(|path| os::open(path, true));
        create().or_else(|error| match error.kind() {
            ErrorKind::NotFound => create_folders(self.folder).and_then(|()| create()),
            _ => Err(error),
        })
    }

    pub fn exists(&self) -> bool {
        self.kept().is_some() || self.exists_by_name()
    }

    pub fn exists_by_name(&self) -> bool {
        self.native(|path| Ok(os::exists(path))).unwrap_or(false)
    }

    /// The free and the total bytes of the disk that holds its folder, if the system says.
    pub fn disk_space(&self) -> Option<(u64, u64)> {
        let by_name = || with_native(self.folder, "", os::disk_space);
        self.kept()
            .map_or_else(by_name, |file| os::disk_space_of(&file))
            .ok()
            .filter(|&(_, total)| total > 0)
    }

    /// Removes the file, if it is there and can be removed.
    pub fn remove(&self) {
        let _ = self.native(os::remove);
    }

    /// Renames the file, in place of any that has the new name.
    pub fn replace(&self, old: &Self) -> io::Result<()> {
        self.native(|from| old.native(|to| os::replace(from, to)))
    }

    /// Renames the file, or fails with `AlreadyExists`.
    pub fn rename_if_free(&self, new: &Self) -> io::Result<()> {
        self.native(|from| new.native(|to| os::rename_if_free(from, to)))
    }

    /// Makes a symbolic link to the file.
    pub fn link_from(&self, link: &Self) -> io::Result<()> {
        self.native(|target| link.native(|link| os::symlink(target, link)))
    }
}

impl Display for FilePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{MAIN_SEPARATOR}{}", self.folder.display(), self.name())
    }
}

/// Creates a folder and those above it. Other processes may be doing the same.
fn create_folders(folder: &Path) -> io::Result<()> {
    let create = || match with_native(folder, "", os::create_folder) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
        result => result,
    };
    create().or_else(|error| match (error.kind(), folder.parent()) {
        (ErrorKind::NotFound, Some(parent)) => create_folders(parent).and_then(|()| create()),
        _ => Err(error),
    })
}

fn with_native<T>(
    folder: &Path,
    name: &str,
    call: impl FnOnce(Native) -> io::Result<T>,
) -> io::Result<T> {
    if PATHS_ARE_LOST.get() {
        return Err(ErrorKind::PermissionDenied.into());
    }
    let units = os::encode(folder, name).chain([0]);
    let length = units.clone().count();
    // Only short paths go on the stack, because a probe in a signal handler may have little of it.
    let (mut short, mut long) = ([0; 256], None);
    let room = match short.get_mut(..length) {
        Some(room) => room,
        None => &mut long.insert(Buffer::new(length)?)[..],
    };
    room.iter_mut().zip(units).for_each(|(place, unit)| *place = unit);
    call(Native::new(room).ok_or(ErrorKind::InvalidFilename)?)
}

//! The [file](tau_system::shared_file) that a process leaves open for its children, as it gives up the right
//! to create files.

use std::fs::File;
use std::path::Path;
use std::time::Duration;

use tau_system::Once;
use tau_system::host::boot_id;
use tau_system::shared_file::EXTENSION;

use crate::on::system::cell::Flag;
use crate::on::system::clock;
use crate::on::system::file_path::FilePath;

/// How often a child writes its run file there.
pub const PERIOD: Duration = Duration::from_secs(1);

static PATH: Once<FilePath> = Once::new();
static IS_USED: Flag = Flag::new();

/// Creates it, unless an ancestor has. It is never opened again by its name, since all who write to it must share
/// one position.
pub fn create(folder: &'static Path) {
    let (pid, unique) = (std::process::id(), (boot_id() ^ clock::now()) as u32);
    let name = || FilePath::new(folder, format_args!("{pid}-{unique:08x}.{EXTENSION}"));
    PATH.get_or_init(name).keep(FilePath::create);
}

pub fn path() -> Option<FilePath> {
    PATH.get().copied()
}

/// Decides whether this process writes to it, and returns that.
pub fn use_if(is_needed: bool) -> bool {
    IS_USED.set(is_needed && path().is_some_and(|path| path.kept_descriptor().is_some()));
    IS_USED.get()
}

/// Opens it, if this process writes to it.
pub fn if_used() -> Option<File> {
    path().filter(|_| IS_USED.get())?.kept()
}

/// The descriptor by which it is kept, if this process writes to it.
pub fn descriptor() -> Option<u32> {
    path().filter(|_| IS_USED.get())?.kept_descriptor().map(i32::unsigned_abs)
}

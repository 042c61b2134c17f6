//! The [file](tau_system::shared_file) that a process leaves open for its children, as it gives up the right
//! to create files.

use std::fs::File;
use std::path::Path;
use std::time::Duration;

use tau_system::Once;
use tau_system::host::boot_id;
use tau_system::shared_file::EXTENSION;

use crate::on::system::cell::{Flag, Word};
use crate::on::system::clock;
use crate::on::system::file_path::FilePath;

/// How often a child writes its run file there.
pub const PERIOD: Duration = Duration::from_secs(1);

static PATH: Once<FilePath> = Once::new();
static CREATOR: Word = Word::new(0);
static IS_USED: Flag = Flag::new();

/// Creates it, unless an ancestor has. It is never opened again by its name, since all who write to it must share
/// one position.
pub fn create(folder: &'static Path) {
    let (pid, unique) = (std::process::id(), (boot_id() ^ clock::now()) as u32);
    let name = || FilePath::new(folder, format_args!("{pid}-{unique:08x}.{EXTENSION}"));
    PATH.get_or_init(|| (CREATOR.set(pid.into()), name()).1).keep(FilePath::create);
}

pub fn path() -> Option<FilePath> {
    PATH.get().copied()
}

/// Decides whether this process writes its run file there, and returns that.
pub fn use_if(is_needed: bool) -> bool {
    IS_USED.set(is_needed && descriptor().is_some());
    IS_USED.get()
}

pub fn is_used() -> bool {
    IS_USED.get()
}

fn inherited() -> Option<FilePath> {
    path().filter(|_| CREATOR.get() != u64::from(std::process::id()))
}

/// Opens it, if an ancestor has left it.
pub fn if_inherited() -> Option<File> {
    inherited()?.kept()
}

/// The descriptor by which an ancestor has left it.
pub fn descriptor() -> Option<u32> {
    inherited()?.kept_descriptor().map(i32::unsigned_abs)
}

//! Identifies a process and its host, and finds out whether the process is still running.

use std::fs::File;
use std::io::Read;

use crate::{Fnv, Once};

#[cfg_attr(target_os = "macos", path = "macos.rs")]
#[cfg_attr(windows, path = "windows.rs")]
// On any other system, the reads of Linux's `/proc` fail and give empty answers.
#[cfg_attr(not(any(target_os = "macos", windows)), path = "linux.rs")]
mod system;

#[cfg(target_os = "macos")]
pub use system::kernel_setting;
pub use system::name;

/// The start of a file in `/proc` or `/sys`, or an empty string if it cannot be read. It takes one
/// `read` call.
pub fn kernel_text(path: &str) -> String {
    with_kernel_text(path, str::to_owned)
}

/// Like [`kernel_text`], but passes the text to `take` without allocating.
pub fn with_kernel_text<T>(path: &str, take: impl FnOnce(&str) -> T) -> T {
    let mut buffer = [0; 2048];
    let length = File::open(path).and_then(|mut file| file.read(&mut buffer)).unwrap_or(0);
    let bytes = &mut buffer[..length];
    if str::from_utf8(bytes).is_err() {
        bytes.iter_mut().filter(|byte| !byte.is_ascii()).for_each(|byte| *byte = b'?');
    }
    take(str::from_utf8(bytes).unwrap_or_default())
}

/// Returns a way to read the variables that a process was started with, which yields `None` for one
/// that is blank. All are, unless the system is Linux and the process is this user's.
pub fn environment(pid: u32) -> impl Fn(&str) -> Option<String> {
    let all = std::fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
    move |name| {
        let mut entries = all.split(|&byte| byte == 0);
        let value = entries.find_map(|it| it.strip_prefix(name.as_bytes())?.strip_prefix(b"="))?;
        Some(String::from_utf8_lossy(value).trim().to_owned()).filter(|value| !value.is_empty())
    }
}

/// A number that differs between hosts and between boots of one, or 0 where the system has none.
pub fn boot_id() -> u64 {
    static ID: Once<u64> = Once::new();
    *ID.get_or_init(|| {
        let id = system::boot();
        if id.is_empty() { 0 } else { Fnv::of(id) }
    })
}

/// A running process.
#[derive(Clone, Copy, Debug)]
pub struct Identity {
    /// Its process id.
    pub pid: u32,
    /// Its parent's.
    pub parent: u32,
    /// When it started, in the system's own unit. A process id can be reused, but the pair of id
    /// and start time cannot.
    pub born: u64,
}

impl Identity {
    /// The process with this id, unless it has ended or the system does not say. It does not
    /// allocate.
    pub fn of(pid: u32) -> Option<Self> {
        system::identity(pid)
    }

    /// This process, its parent, and so on.
    pub fn lineage(self) -> impl Iterator<Item = Self> {
        // On Windows the id of a parent that has ended may have gone to a later process.
        let parent = |child: &Self| Self::of(child.parent).filter(|it| it.born <= child.born);
        std::iter::successors(Some(self), parent).take(32)
    }
}

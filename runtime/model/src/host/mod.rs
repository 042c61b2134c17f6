//! What tells one process on one host from every other, and whether it still runs.

use std::fmt;
use std::fs::File;
use std::io::Read;

use crate::Once;

cfg_select! {
    target_os = "macos" => {
        mod macos;
        use macos as system;
        pub use macos::kernel_setting;
    }
    windows => {
        mod windows;
        use windows as system;
    }
    // Any other system has no `/proc` like Linux's, and so says nothing.
    _ => {
        mod linux;
        use linux as system;
    }
}

pub use system::name;

/// FNV-1a: a small hash that gives the same value in every process and release.
#[derive(Clone, Copy)]
pub struct Fnv(pub u64);

impl Fnv {
    /// The hash of some formatted text. It does not allocate.
    pub fn of(text: impl fmt::Display) -> u64 {
        let mut hash = Self(0xcbf2_9ce4_8422_2325);
        let _ = fmt::Write::write_fmt(&mut hash, format_args!("{text}"));
        hash.0
    }
}

impl fmt::Write for Fnv {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        for byte in text.bytes() {
            self.0 = (self.0 ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        }
        Ok(())
    }
}

/// The start of a file of the Linux kernel's, in one read, or nothing.
pub fn kernel_text(path: &str) -> String {
    with_kernel_text(path, str::to_owned)
}

/// Lends what [`kernel_text`] gives, without allocating.
pub fn with_kernel_text<T>(path: &str, take: impl FnOnce(&str) -> T) -> T {
    let mut buffer = [0; 2048];
    let length = File::open(path).and_then(|mut file| file.read(&mut buffer)).unwrap_or(0);
    let bytes = &mut buffer[..length];
    if str::from_utf8(bytes).is_err() {
        bytes.iter_mut().filter(|byte| !byte.is_ascii()).for_each(|byte| *byte = b'?');
    }
    take(str::from_utf8(bytes).unwrap_or_default())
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
    /// When it began, on a clock of the system's. With the id, this is never reused.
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

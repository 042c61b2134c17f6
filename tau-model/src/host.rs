//! What tells one process on one host from every other, and whether it still runs.

use std::fmt;
use std::fs::File;
use std::io::Read;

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

/// The start of a file of the kernel's, in one read, or nothing.
pub fn kernel_text(path: &str) -> String {
    let mut buffer = [0; 2048];
    let length = File::open(path).and_then(|mut file| file.read(&mut buffer)).unwrap_or(0);
    String::from_utf8_lossy(&buffer[..length]).into_owned()
}

/// A number that differs between hosts and between boots of one, or 0 where the system has none.
pub fn boot_id() -> u64 {
    static ID: std::sync::OnceLock<u64> = std::sync::OnceLock::new();
    *ID.get_or_init(|| {
        let id = kernel_text("/proc/sys/kernel/random/boot_id");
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
    /// When it began, in the kernel's ticks since boot. With the id, this is never reused.
    pub born: u64,
}

impl Identity {
    /// The process with this id, unless it has ended or the system does not say.
    pub fn of(pid: u32) -> Option<Self> {
        let stat = kernel_text(&format!("/proc/{pid}/stat"));
        // The command's name comes second and may hold anything, so count from its end.
        let mut fields = stat.rsplit_once(')')?.1.split_whitespace();
        fields.next().filter(|state| !matches!(*state, "Z" | "X"))?;
        Some(Self {
            pid,
            parent: fields.next()?.parse().ok()?,
            born: fields.nth(17)?.parse().ok()?,
        })
    }

    /// This process, its parent, and so on.
    pub fn lineage(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |process| Self::of(process.parent)).take(32)
    }
}

//! Host and process information on Linux, from `/proc`.

use std::io::Write;

use super::{Identity, kernel_text, with_kernel_text};

/// The name of this host.
pub fn name() -> String {
    kernel_text("/proc/sys/kernel/hostname").trim().to_owned()
}

pub(super) fn boot() -> String {
    kernel_text("/proc/sys/kernel/random/boot_id")
}

pub(super) fn identity(pid: u32) -> Option<Identity> {
    let mut path = [0; 24];
    write!(&mut path[..], "/proc/{pid}/stat").ok()?;
    with_kernel_text(str::from_utf8(&path).ok()?.trim_end_matches('\0'), |stat| {
        // The command's name comes second and may hold anything, so count from its end.
        let mut fields = stat.rsplit_once(')')?.1.split_whitespace();
        fields.next().filter(|state| !matches!(*state, "Z" | "X"))?;
        let parent = fields.next()?.parse().ok()?;
        Some(Identity { pid, parent, born: fields.nth(17)?.parse().ok()? })
    })
}

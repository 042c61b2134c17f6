//! Keeps a trace from filling its disk, which the program and other users need too.

use crate::on::system::file_path::FilePath;
use crate::on::system::settings;

/// A fifth of the disk is left free, but no more than this.
const MAX_RESERVE: u64 = 4 << 30;
/// On a disk that starts out fuller than that, half of what is free is left, and at least the
/// reserve divided by this.
const MIN_RESERVE_DIVISOR: u64 = 16;
/// The disk is asked again after at most this many bytes, since others write to it too.
const MAX_UNCHECKED: u64 = 16 << 20;

#[derive(Default)]
pub struct DiskSpace {
    /// How many bytes must stay free. The first check decides that.
    reserve: Option<u64>,
    /// How many more bytes may be written before the next check.
    unchecked: u64,
}

impl DiskSpace {
    /// Whether the file at `path` may grow by `bytes`.
    pub fn take(&mut self, path: &FilePath, bytes: u64) -> bool {
        if self.unchecked < bytes {
            let spare = path.disk_space().map_or(u64::MAX, |(free, total)| {
                let usual = (total / 5).min(MAX_RESERVE);
                let reserve = (free / 2).clamp(usual / MIN_RESERVE_DIVISOR, usual);
                free.saturating_sub(*self.reserve.get_or_insert(reserve))
            });
            if spare < bytes {
                return false;
            }
            // All ranks may be writing to this disk at once, so each takes only a part of it.
            let writers = settings::launcher_rank().map_or(0, |(_, ranks)| ranks).max(64);
            self.unchecked = (spare / u64::from(writers)).min(MAX_UNCHECKED).max(bytes);
        }
        self.unchecked -= bytes;
        true
    }
}

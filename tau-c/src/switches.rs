//! What a program has switched on and off while it runs.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

/// Whether no call is recorded for now. The hooks' assembly reads it too.
pub static IS_PAUSED: AtomicBool = AtomicBool::new(false);
/// The bits of the groups that are off.
static DISABLED: AtomicU64 = AtomicU64::new(0);
/// Whether the program has used anything that a timer must look out for. Most never do.
static IS_SPECIAL: AtomicBool = AtomicBool::new(false);

#[inline]
pub fn is_paused() -> bool {
    IS_PAUSED.load(Relaxed)
}

#[inline]
pub fn is_special() -> bool {
    IS_SPECIAL.load(Relaxed)
}

pub fn mark_special() {
    IS_SPECIAL.store(true, Relaxed);
}

pub fn pause(is_paused: bool) {
    mark_special();
    IS_PAUSED.store(is_paused, Relaxed);
}

pub fn enable_groups(groups: u64, is_enabled: bool) {
    mark_special();
    match is_enabled {
        true => DISABLED.fetch_and(!groups, Relaxed),
        false => DISABLED.fetch_or(groups, Relaxed),
    };
}

/// Whether a call of a timer in these groups is left out. One of them that is on is enough to keep it.
pub fn leaves_out(groups: u64) -> bool {
    is_paused() || groups != 0 && groups & !DISABLED.load(Relaxed) == 0
}

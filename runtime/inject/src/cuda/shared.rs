//! What all parts of the CUDA adapter use.

use std::sync::atomic::AtomicBool;
use std::sync::{Mutex, MutexGuard, PoisonError};

pub const GROUP: &str = "CUDA";

/// Set at the exit, and in a forked child, which can use neither CUDA nor our locks.
pub static HAS_ENDED: AtomicBool = AtomicBool::new(false);

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

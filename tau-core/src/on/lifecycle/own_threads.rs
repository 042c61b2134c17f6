//! Counts the runtime's own threads, and tells them when to end.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use crate::on::system::cell::Flag;
use crate::on::system::os;

static COUNT: AtomicU64 = AtomicU64::new(0);

/// Set while the program needs to be the process's only thread.
pub static STEP_ASIDE: Flag = Flag::new();

/// Starts a thread that runs `body`, which may start others so that there are `THREADS` in all.
pub fn spawn<const THREADS: u64>(body: fn()) -> bool {
    COUNT.fetch_add(THREADS, SeqCst);
    os::spawn(body) || (ended(THREADS), false).1
}

/// The last thing that a body calls.
pub fn ended(threads: u64) {
    COUNT.fetch_sub(threads, SeqCst);
}

pub fn count() -> u64 {
    COUNT.load(SeqCst)
}

/// Whether ours should end. After the main thread has called `pthread_exit` and the program's other
/// threads have ended, the process cannot end until ours do.
pub fn must_end() -> bool {
    STEP_ASIDE.get() || os::is_abandoned(count())
}

/// Resets the count in a forked child, which has none of its parent's threads.
pub fn forget() {
    COUNT.store(0, SeqCst);
}

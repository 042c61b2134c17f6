//! Counts the runtime's own threads, and tells them when to end.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::time::Duration;

use crate::on::system::cell::Flag;
use crate::on::system::os;

static COUNT: AtomicU64 = AtomicU64::new(0);

/// Set while the program needs to be the process's only thread.
pub static STEP_ASIDE: Flag = Flag::new();

/// Whether this process has started those that it needs.
static ARE_STARTED: AtomicBool = AtomicBool::new(false);

pub fn are_started() -> bool {
    ARE_STARTED.load(SeqCst)
}

pub fn mark_started() {
    ARE_STARTED.store(true, SeqCst);
}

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

/// Sleeps for `time`, and returns false early if the calling thread must end.
pub fn sleep(mut time: Duration) -> bool {
    while !time.is_zero() {
        let step = time.min(Duration::from_secs(1));
        std::thread::sleep(step);
        if must_end() {
            return false;
        }
        time -= step;
    }
    true
}

/// Resets the count in a forked child, which has none of its parent's threads.
pub fn forget() {
    COUNT.store(0, SeqCst);
    ARE_STARTED.store(false, SeqCst);
}

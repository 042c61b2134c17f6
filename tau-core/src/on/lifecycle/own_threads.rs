//! Starts and counts the runtime's own threads, and tells them when to end.

use std::ffi::CStr;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::Duration;

use crate::on::recording::local;
use crate::on::system::cell::{Flag, Word};
use crate::on::system::os::{self, hidden_threads};

static COUNT: AtomicU64 = AtomicU64::new(0);

/// Set while the program needs to be the process's only thread.
pub static STEP_ASIDE: Flag = Flag::new();

/// Starts a thread that runs `body`, which may start others so that there are `THREADS` in all.
pub fn spawn<const THREADS: u64>(body: fn()) -> bool {
    COUNT.fetch_add(THREADS, SeqCst);
    os::spawn(body) || (ended(THREADS), false).1
}

/// A thread that watches the program's threads. It must never allocate, because it is
/// [hidden](hidden_threads) from the C library where that is possible.
pub trait Watcher {
    const NAME: &CStr;

    /// Where to put the system's ids of the thread, and of the one that waits for it, if any.
    fn ids() -> &'static [Word; 2];

    fn watch();

    /// It is called in any case. `has_run` is false if no thread could be started.
    fn end(has_run: bool);
}

pub fn start_watcher<W: Watcher>() {
    fn watch<W: Watcher>() {
        local::mark_as_runtime_thread();
        W::ids()[0].set(os::thread_id());
        os::set_apart(W::NAME, crate::on::storage::shared_file::descriptor());
        // A fault of ours must not end the program.
        let _ = std::panic::catch_unwind(W::watch);
    }
    COUNT.fetch_add(1, SeqCst);
    if hidden_threads::spawn(|| (watch::<W>(), W::end(true), ended(1)).0).is_some() {
        return;
    }
    ended(1);
    let wait_for_it = || {
        local::mark_as_runtime_thread();
        W::ids()[1].set(os::thread_id());
        W::end(os::on_another_thread(watch::<W>));
        ended(2);
    };
    if !spawn::<2>(wait_for_it) {
        W::end(false);
    }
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

/// How many of the adapters' threads are about to say who they are, and the ids of those that have.
static ADAPTERS_STARTING: AtomicU64 = AtomicU64::new(0);
static OF_ADAPTERS: [AtomicU64; 4] = [const { AtomicU64::new(0) }; 4];

/// Notes that the calling thread is about to create an adapter's, perhaps in another copy of the runtime.
pub fn expect_adapter() {
    ADAPTERS_STARTING.fetch_add(1, SeqCst);
    #[cfg(unix)]
    os::STARTS_OWN_THREAD.set(true);
}

/// Notes that it has done so, or has failed to.
pub fn created_adapter(has_started: bool) {
    #[cfg(unix)]
    os::STARTS_OWN_THREAD.set(false);
    ADAPTERS_STARTING.fetch_sub(u64::from(!has_started), SeqCst);
}

/// Keeps the calling thread, which was expected, out of the recording.
pub fn adopt_adapter() {
    local::mark_as_runtime_thread();
    OF_ADAPTERS.iter().any(|id| id.compare_exchange(0, os::thread_id(), SeqCst, SeqCst).is_ok());
    ADAPTERS_STARTING.fetch_sub(1, SeqCst);
}

/// Whether a thread is an adapter's, or may turn out to be.
#[cfg(target_os = "linux")]
pub fn may_be_of_adapter(thread: u64) -> bool {
    ADAPTERS_STARTING.load(SeqCst) > 0 || OF_ADAPTERS.iter().any(|id| id.load(SeqCst) == thread)
}

/// The nanoseconds for which the adapters' threads have run.
#[cfg(target_os = "linux")]
pub fn cpu_time_of_adapters() -> u64 {
    let ids = OF_ADAPTERS.iter().map(|id| id.load(SeqCst));
    ids.filter(|&id| id != 0).filter_map(os::cpu_time_of).sum()
}

/// Resets the count in a forked child, which has none of its parent's threads.
pub fn forget() {
    COUNT.store(0, SeqCst);
    OF_ADAPTERS.iter().chain([&ADAPTERS_STARTING]).for_each(|word| word.store(0, SeqCst));
}

//! Ends the runtime's threads for the length of a call that needs a process of one thread.

use std::io;
use std::time::{Duration, Instant};

use super::own_threads::{self, STEP_ASIDE};
use super::{looks, sampling, signs_of_life, snapshot};
use crate::on::recording::local::{self, IgnoreProbes};
use crate::on::recording::{fresh_child, sample_tracker};
use crate::on::storage::process;
use crate::on::system::os;

/// The longest that a thread of ours sleeps is a second.
const PATIENCE: Duration = Duration::from_secs(3);

/// Makes a call of `unshare` or `setns`. For some namespaces, Linux refuses these in a process that has
/// several threads. If the other threads are only ours, they step aside and the call is made again.
pub fn if_needed(call: &dyn Fn() -> i32) -> i32 {
    let mut result = call();
    let error = io::Error::last_os_error().raw_os_error();
    // A refused call has changed nothing. Both helpers keep `errno`.
    if result < 0 && matches!(error, Some(libc::EINVAL | libc::EUSERS)) && stop_threads() {
        result = call();
        restart_threads();
    }
    result
}

/// Ends our threads, if they are all that keeps the calling thread from being the only one. Returns
/// whether it did.
fn stop_threads() -> bool {
    let (_no_cancel, own) = (os::NoCancelGuard::begin(), own_threads::count());
    let has_others = os::thread_count().is_some_and(|all| all > own + 1);
    if own == 0 || has_others || local::is_inside() {
        return false;
    }
    let _ignore = IgnoreProbes::begin();
    STEP_ASIDE.set(true);
    looks::stop();
    sampling::finish();
    // The kernel takes a moment to remove a thread that has returned.
    let since = Instant::now();
    let mut is_alone = false;
    while !is_alone && since.elapsed() < PATIENCE {
        is_alone = own_threads::count() == 0 && os::thread_count().is_none_or(|all| all == 1);
        std::thread::sleep(Duration::from_millis(1));
    }
    true
}

fn restart_threads() {
    let _no_cancel = os::NoCancelGuard::begin();
    let top = local::top();
    let (_ignore, _files) = (IgnoreProbes::begin(), process::lock_files());
    STEP_ASIDE.set(false);
    sampling::forget();
    if fresh_child::is_fresh() {
        return sampling::watch_child();
    }
    local::set_sample_tracker(sample_tracker::for_this_thread());
    local::moved_to(top);
    snapshot::start();
    signs_of_life::start();
    looks::start();
    sampling::start_in_child();
}

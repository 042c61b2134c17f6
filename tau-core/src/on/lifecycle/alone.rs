//! Ends the runtime's threads for the length of a call that needs a process of one thread.

use std::time::{Duration, Instant};

use super::own_threads::{self, STEP_ASIDE};
use super::{looks, sampling, snapshot};
use crate::on::recording::local::{self, IgnoreProbes};
use crate::on::recording::sample_tracker;
use crate::on::storage::{process, state};
use crate::on::system::os;

/// The longest that a thread of ours sleeps is a second.
const PATIENCE: Duration = Duration::from_secs(3);

/// Ends our threads, if they are all that keeps the calling thread from being the only one. Returns
/// whether it did, and [`restart_threads`] must then follow.
pub fn stop_threads() -> bool {
    let own = own_threads::count();
    let has_others = os::thread_count().is_some_and(|all| all > own + 1);
    if own == 0 || has_others || local::is_inside() || !state::is_recording() {
        return false;
    }
    let (_no_cancel, _ignore) = (os::NoCancelGuard::begin(), IgnoreProbes::begin());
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

pub fn restart_threads() {
    let _no_cancel = os::NoCancelGuard::begin();
    let top = local::top();
    let (_ignore, _files) = (IgnoreProbes::begin(), process::lock_files());
    STEP_ASIDE.set(false);
    sampling::forget();
    local::set_sample_tracker(sample_tracker::for_this_thread());
    local::moved_to(top);
    snapshot::start();
    looks::start();
    sampling::start_in_child();
}

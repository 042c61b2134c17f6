//! Stamps the run file with the time even while no timer starts or stops, so that killing a hung job
//! does not erase the hang.
//!
//! The thread that takes looks does this. Of the other programs, only those that use MPI get a thread for
//! it. They have threads already, whereas a second thread slows down the C library of a program that has one.

use std::time::{Duration, Instant};

use tau_model::runfile::layout::header;

use super::{own_threads, snapshot};
use crate::on::recording::local;
use crate::on::storage::process::{self, HEADER};
use crate::on::storage::state;
use crate::on::system::{clock, mpi_library, os, settings};

/// The period is this share of the time so far, within these bounds.
const SHARE: f64 = 0.01;
const SHORTEST_PERIOD: Duration = Duration::from_millis(50);
const LONGEST_PERIOD: Duration = Duration::from_secs(1);

/// Starts a thread that gives them, if one is needed.
pub fn start() {
    if !settings::get().takes_looks() && snapshot::period().is_none() && mpi_library().is_some() {
        os::stay_loaded();
        own_threads::spawn::<1>(|| (give_periodically(), own_threads::ended(1)).0);
    }
}

fn give_periodically() {
    local::mark_as_runtime_thread();
    let began = Instant::now();
    let period = || began.elapsed().mul_f64(SHARE).clamp(SHORTEST_PERIOD, LONGEST_PERIOD);
    while own_threads::sleep(period()) && (state::is_recording() || state::is_asleep()) {
        give(clock::now());
    }
}

/// Notes that the process is alive at the tick `now`.
pub fn give(now: u64) {
    HEADER.get().inspect(|words| words[header::ALIVE].set(now));
    if process::calibration_is_due(now) {
        process::lock().refresh_calibration();
    }
}

//! Ends the recording before a program restricts its own system calls. One of ours might get it killed.

use std::ffi::c_int;
use std::time::{Duration, Instant};

use tau_model::ProblemKind;

use super::exit;
use super::own_threads::{self, STEP_ASIDE};
use crate::on::recording::upcalls::BEFORE_CONFINEMENT;
use crate::on::recording::{local, problems};
use crate::on::storage::state;
use crate::on::system::bindings::{self, Binding, Lifetime, stand_ins};
use crate::on::system::{fork_page, os};

/// The longest that a thread of ours sleeps is a second.
const PATIENCE: Duration = Duration::from_secs(3);

static FUNCTIONS: &[&Binding] = stand_ins! {
    fn prctl: (option: c_int, mode: usize, filter: usize, fourth: usize, fifth: usize) -> c_int = |call| {
        // A call with no filter only asks whether filters can be used.
        if option == libc::PR_SET_SECCOMP && (mode == libc::SECCOMP_MODE_STRICT as usize || filter != 0) {
            end_recording();
        }
        call()
    };
};

/// Makes the program's calls come here. The stand-in for `syscall` uses the upcall.
pub fn watch() {
    BEFORE_CONFINEMENT.get_or_init(|| end_recording);
    bindings::install(FUNCTIONS.iter().copied(), Lifetime::ForGood);
}

fn end_recording() {
    if state::IS_CONFINED.get() || local::is_inside() {
        return;
    }
    let _errno = os::ErrnoGuard::new();
    local::notice_fork();
    if !fork_page::is_own_memory() {
        return;
    }
    let text = "the recording ends where the program restricted its system calls with seccomp";
    problems::report(ProblemKind::Note, text);
    STEP_ASIDE.set(true);
    exit::at_exit();
    // A forked child that has no files must not open any from now on.
    state::stop_recording();
    let since = Instant::now();
    while own_threads::count() > 0 && since.elapsed() < PATIENCE {
        std::thread::sleep(Duration::from_millis(1));
    }
    // The kernel takes a moment to remove a thread that has returned, and the filter may be for all threads.
    std::thread::sleep(Duration::from_millis(5));
    state::IS_CONFINED.set(true);
}

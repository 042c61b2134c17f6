//! When a stand-in may record something.

use crate::on::recording::upcalls::WAIT_DURING_FORK;
use crate::on::recording::{local, thread};
use crate::on::storage::{process, state};
use crate::on::system::os::ErrnoGuard;

/// While it lives, `errno` is kept.
pub struct Section {
    _errno: ErrnoGuard,
}

impl Section {
    /// It is `None` unless the call is the program's own, in a process that records.
    pub fn enter() -> Option<Self> {
        let _errno = ErrnoGuard::new();
        local::notice_fork();
        let is_of_program =
            state::is_recording() && !local::is_inside() && !process::holds_either_lock();
        is_of_program.then(|| thread::before_library_call(|| false));
        is_of_program.then_some(Self { _errno })
    }
}

/// Makes a call that waits and is not recorded. It may come from another library's handler for `fork`.
pub fn unrecorded<T>(call: impl FnOnce() -> T) -> T {
    let pause = WAIT_DURING_FORK.get().filter(|_| process::is_locked_here());
    let resume = pause.and_then(|pause| pause());
    let result = call();
    resume.inspect(|resume| resume());
    result
}

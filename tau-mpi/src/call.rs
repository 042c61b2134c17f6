//! What all the wrappers share about making a call.

use std::sync::{Mutex, MutexGuard, PoisonError};

use tau::__private::adapter::{self, Pending};

use crate::polling;

/// What an MPI function returns.
pub type Code = std::ffi::c_int;

pub const SUCCESS: Code = 0;

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Makes a call, and records something only if it succeeds. The arguments of a call that failed
/// may be invalid, and asking MPI about them would raise a second error.
#[inline]
pub fn after(call: impl FnOnce() -> Code, record: impl FnOnce() -> Option<()>) -> Code {
    let code = call();
    if code == SUCCESS {
        record();
    }
    code
}

/// Makes a call that may block, and says meanwhile what it waits for.
#[inline]
pub fn blocked(pending: Option<Pending>, call: impl FnOnce() -> Code) -> Code {
    polling::interrupt();
    adapter::set_pending(pending);
    let code = call();
    adapter::set_pending(None);
    code
}

//! Keeps the receives that the program has freed before they completed, since only their status says what came.

use std::collections::VecDeque;
use std::ffi::c_int;
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use crate::arguments::{Handle, Handles, Statuses};
use crate::call::lock;
use crate::symbols::ask;
use crate::work::Work;

/// Each has its request's handle and number.
static KEPT: Mutex<VecDeque<(Handle, u64, Work)>> = Mutex::new(VecDeque::new());
static HAS_ANY: AtomicBool = AtomicBool::new(false);

/// Takes over a request. It is freed once it is found complete.
pub fn keep(request: Handle, number: u64, work: Work) {
    lock(&KEPT).push_back((request, number, work));
    HAS_ANY.store(true, Relaxed);
    end_completed();
}

/// Records those that have completed, up to the first that has not. Call it once a later receive has been recorded.
#[inline]
pub fn end_completed() {
    if HAS_ANY.load(Relaxed) {
        end(false);
    }
}

/// Frees all that are left. Call it before MPI ends or disconnects, which may wait until no request is left.
pub fn free_all() {
    end(true);
}

#[cold]
fn end(must_free: bool) {
    let next = || {
        let mut kept = lock(&KEPT);
        HAS_ANY.store(!kept.is_empty(), Relaxed);
        kept.pop_front()
    };
    let mut ended = Vec::new();
    while let Some(kept) = next() {
        if !must_free && !with_status(kept.0, |status| status.is_some()) {
            // It goes last, so that one which never completes holds up no other for good.
            lock(&KEPT).push_back(kept);
            HAS_ANY.store(true, Relaxed);
            break;
        }
        ended.push(kept);
    }
    // Readers match requests in the order in which they began.
    ended.sort_unstable_by_key(|&(_, number, _)| number);
    for (request, number, work) in ended {
        with_status(request, |status| work.end(number, status));
        request.in_place(|place| ask!(Request_free(place => Handles)));
    }
}

/// `work` gets the request's status if it has completed.
fn with_status<R>(request: Handle, work: impl FnOnce(Option<Statuses>) -> R) -> R {
    Statuses::ignored().or_ours(1, |status| {
        let mut is_done: c_int = 0;
        ask!(Request_get_status(request => Handle, &raw mut is_done => *mut c_int, status => Statuses));
        work((is_done != 0).then_some(status))
    })
}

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

/// Records those that have completed, up to the first that has not. Call it before a later receive is recorded.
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
    std::iter::from_fn(next).all(|(request, number, work)| {
        Statuses::ignored().or_ours(1, |status| {
            let mut is_done: c_int = 0;
            ask!(Request_get_status(request => Handle, &raw mut is_done => *mut c_int, status => Statuses));
            if is_done == 0 && !must_free {
                // It goes last, so that one which never completes holds up no other for good.
                lock(&KEPT).push_back((request, number, work));
                HAS_ANY.store(true, Relaxed);
                return false;
            }
            work.end(number, (is_done != 0).then_some(status));
            request.in_place(|place| ask!(Request_free(place => Handles)));
            true
        })
    });
}

//! Keeps the receives that the program has freed before they completed, since only their status says what came.

use std::collections::VecDeque;
use std::ffi::c_int;
use std::sync::Mutex;

use crate::arguments::{Handle, Handles, Statuses};
use crate::call::lock;
use crate::symbols::ask;
use crate::work::Work;

/// Each has its request's handle and number.
static KEPT: Mutex<VecDeque<(Handle, u64, Work)>> = Mutex::new(VecDeque::new());

/// Takes over a request. It is freed once it is found complete.
pub fn keep(request: Handle, number: u64, work: Work) {
    lock(&KEPT).push_back((request, number, work));
    look_at(2, false);
}

/// Frees all that are left. Call it before MPI ends or disconnects, which may wait until no request is left.
pub fn free_all() {
    look_at(usize::MAX, true);
}

fn look_at(most: usize, must_free: bool) {
    let next = std::iter::from_fn(|| lock(&KEPT).pop_front());
    for (request, number, work) in next.take(most) {
        Statuses::ignored().or_ours(1, |status| {
            let mut is_done: c_int = 0;
            ask!(Request_get_status(request => Handle, &raw mut is_done => *mut c_int, status => Statuses));
            if is_done == 0 && !must_free {
                return lock(&KEPT).push_back((request, number, work));
            }
            work.end(number, (is_done != 0).then_some(status));
            request.in_place(|place| ask!(Request_free(place => Handles)));
        });
    }
}

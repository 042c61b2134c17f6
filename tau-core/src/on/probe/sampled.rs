//! The hot path while samples are taken: the usual one, followed by a look at the thread's ring.

use super::mode::Mode;
use crate::on::base::cell::Link;
use crate::on::record::thread::{self, Here};
use crate::on::sampling;

static PLAIN: Link<Mode> = Link::none();

static SAMPLED: Mode = Mode {
    enter: |here, subject| watched(here, |plain| (plain.enter)(here, subject)),
    start: |region| {
        thread::call(|here, region| watched(here, |plain| (plain.start)(region)), region)
    },
    exit: |here, token| watched(here, |plain| (plain.exit)(here, token)),
    resume: |here, region| watched(here, |plain| (plain.resume)(here, region)),
    suspend: |here, token| watched(here, |plain| (plain.suspend)(here, token)),
    pause: |here, token| watched(here, |plain| (plain.pause)(here, token)),
};

pub fn around(plain: &'static Mode) -> &'static Mode {
    PLAIN.set(Some(plain));
    &SAMPLED
}

#[inline(always)]
fn watched<T: Default>(here: &Here, probe: impl FnOnce(&Mode) -> T) -> T {
    let before = here.top();
    let result = PLAIN.get().map(probe).unwrap_or_default();
    // A probe that was ignored leaves a placeholder, which is no node to move to.
    if !std::ptr::eq(here.top(), before) {
        sampling::moved_to(here.top());
    }
    result
}

//! Stand-ins for the functions of the C library through which a program allocates, does I/O and waits.
//!
//! They are installed when the recording starts, and only for the groups that are selected then. Each passes its
//! arguments on unchanged, and keeps the result and `errno`.

mod call;
mod io;
mod jumps;
mod linked_allocator;
mod locks;
mod malloc;
mod openmp;
mod sleeps;
mod syscall;
mod unloading;

pub use io::{after_fork, note_unseen as note_unseen_io};
pub use jumps::may_jump_from_handlers;
pub use openmp::{
    end_last_barriers, is_awaited as awaits_openmp, is_recorded as records_openmp,
    look_for_runtime as look_for_openmp,
};
use tau_model::groups;
use tau_model::heap::NOT_SEEN_KEY;
use tau_model::runfile::layout::flag;
pub use unloading::watch as watch_unloading;

use crate::on::recording::local;
use crate::on::system::bindings::{self, Binding, Lifetime};
use crate::on::system::settings;

/// A kind of call: its group, its bit in the header's flags, and a function that lists its stand-ins.
type Kind = (&'static str, u64, fn() -> Vec<&'static Binding>);

const KINDS: [Kind; 4] = [
    (groups::MEMORY, flag::HEAP, malloc::bindings),
    (groups::IO, flag::IO, io::bindings),
    (groups::LOCKS, flag::LOCKS, locks::bindings),
    // These belong to a library that may be loaded later, and are installed apart.
    (groups::OPENMP, flag::OPENMP, Vec::new),
];

/// The bits of the header's flags that say which calls this run records.
pub fn choose(selected: &str, allocator_is_wrapped: bool) -> u64 {
    let is_on = |kind: &&Kind| settings::get().interposes && settings::selects(selected, kind.0);
    let wrapped = if allocator_is_wrapped { flag::HEAP } else { 0 };
    KINDS.iter().filter(is_on).fold(wrapped, |bits, kind| bits | kind.1)
}

/// Sends those calls to their stand-ins, and the calls that sleep too if samples are selected.
pub fn install(watched: u64, selected: &str) {
    if !settings::get().interposes {
        return;
    }
    if let Some(why) = obstacle() {
        local::with_process(|process| process.metadata(NOT_SEEN_KEY, &why));
        local::with_process(|process| process.metadata(tau_model::io::NOT_SEEN_KEY, &why));
        return;
    }
    let mut all =
        Vec::from_iter(KINDS.iter().filter(|kind| watched & kind.1 != 0).flat_map(|kind| kind.2()));
    if settings::selects(selected, groups::SAMPLES) {
        all.extend(sleeps::FUNCTIONS);
    }
    bindings::install(
        all.iter().copied().chain([&syscall::BINDING]).chain(unloading::FUNCTIONS.iter().copied()),
        Lifetime::ForGood,
    );
    if watched & flag::IO != 0 {
        io::start();
    }
    if watched & flag::OPENMP != 0 {
        openmp::start();
    }
}

/// See [`jumps::watch`].
pub fn watch_jumps(before_jump: fn(usize)) {
    if cfg!(target_env = "gnu") && obstacle().is_none() {
        jumps::watch(before_jump);
    }
}

/// Call it when the program has ended, and the runtime's own work begins.
pub fn at_exit() {
    sleeps::ARE_OURS.set(true);
    io::at_exit();
}

/// Why no call can be recorded, if that is so.
fn obstacle() -> Option<&'static str> {
    // A sanitizer calls the C library while it sets a thread up, and cannot be called back meanwhile.
    let sanitizers =
        [c"__asan_init", c"__tsan_init", c"__msan_init", c"__lsan_init", c"__hwasan_init"];
    match cfg!(target_feature = "crt-static") {
        true => Some("the program is linked statically"),
        false => sanitizers
            .into_iter()
            .find_map(bindings::definer)
            .map(|_| "the program uses a sanitizer"),
    }
}

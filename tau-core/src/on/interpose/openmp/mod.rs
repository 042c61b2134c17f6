//! Records OpenMP's regions, tasks, loops and waits, by standing in for the functions that compilers call.
//!
//! `gcc` and `llvm` know the two runtimes' functions, and the other modules are common to both. The program keeps
//! its own runtime, and a tool that uses OMPT still gets its events.

mod frame;
mod gcc;
mod llvm;
mod locks;
mod member;
mod regions;
mod tasks;
mod team;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

pub use self::member::end_last_barriers;
use crate::on::recording::upcalls::{AT_WORKER_END, BEFORE_FIRST_WORKER};
use crate::on::system::bindings;
use crate::on::system::cell::Flag;

static IS_AWAITED: AtomicBool = AtomicBool::new(false);
static IS_INSTALLED: Flag = Flag::new();

/// Installs the stand-ins now, or else when a runtime has been loaded. A library that runs a region as it is being
/// loaded is noticed only when that creates a thread.
pub fn start() {
    AT_WORKER_END.get_or_init(|| || (member::at_thread_end(), team::Team::release_unused()).1);
    BEFORE_FIRST_WORKER.get_or_init(|| install);
    IS_AWAITED.store(true, Relaxed);
    look_for_runtime();
}

/// Whether OpenMP is selected, but no runtime has been loaded yet.
pub fn is_awaited() -> bool {
    IS_AWAITED.load(Relaxed)
}

/// Call it when libraries have been loaded.
pub fn look_for_runtime() {
    // LLVM's runtime has GCC's functions too.
    if is_awaited() && bindings::definer(c"GOMP_barrier").is_some() {
        install();
    }
}

/// Whether the calls of an OpenMP runtime are recorded.
pub fn is_recorded() -> bool {
    IS_INSTALLED.get()
}

fn install() {
    if IS_AWAITED.swap(false, Relaxed) {
        IS_INSTALLED.set(true);
        let all = [gcc::LAUNCHES, gcc::FUNCTIONS, llvm::LAUNCHES, llvm::FUNCTIONS];
        bindings::install(all.into_iter().flatten().copied(), bindings::Lifetime::ForGoodInCallers);
    }
}

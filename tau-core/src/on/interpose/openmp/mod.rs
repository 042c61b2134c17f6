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

pub use self::member::end_last_barriers;
use crate::on::recording::upcalls::{AT_WORKER_END, BEFORE_FIRST_WORKER};
use crate::on::system::bindings;
use crate::on::system::cell::Flag;

static IS_INSTALLED: Flag = Flag::new();

/// Installs the stand-ins now, or else when a runtime that is loaded later creates its first thread.
pub fn start() {
    AT_WORKER_END.get_or_init(|| || (member::at_thread_end(), team::Team::release_unused()).1);
    // LLVM's runtime has GCC's functions too.
    if bindings::definer(c"GOMP_barrier").is_some() {
        return install();
    }
    BEFORE_FIRST_WORKER.get_or_init(|| || (!IS_INSTALLED.get()).then(install).unwrap_or(()));
}

/// Whether the calls of an OpenMP runtime are recorded.
pub fn is_recorded() -> bool {
    IS_INSTALLED.get()
}

fn install() {
    IS_INSTALLED.set(true);
    let all = [gcc::LAUNCHES, gcc::FUNCTIONS, llvm::LAUNCHES, llvm::FUNCTIONS];
    bindings::install(all.into_iter().flatten().copied(), bindings::Lifetime::ForGoodInCallers);
    bindings::install(super::sleeps::FUNCTIONS.iter().copied(), bindings::Lifetime::ForGood);
}

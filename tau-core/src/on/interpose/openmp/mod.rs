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
use crate::on::recording::upcalls::{AT_THREAD_CREATION, AT_WORKER_END};
use crate::on::system::cell::Flag;
use crate::on::system::{bindings, loader};

static IS_INSTALLED: Flag = Flag::new();

/// Installs the stand-ins now, or else when a runtime that is loaded later creates its first thread.
pub fn start() {
    AT_WORKER_END.get_or_init(|| || (member::at_thread_end(), team::Team::release_unused()).1);
    // LLVM's runtime has GCC's functions too.
    if bindings::definer(c"GOMP_barrier").is_some() {
        return install();
    }
    AT_THREAD_CREATION.get_or_init(|| {
        |function| {
            let is_in = |library| loader::is_in(library, function);
            if !IS_INSTALLED.get() && ["libgomp", "libomp", "libiomp"].into_iter().any(is_in) {
                install();
            }
        }
    });
}

fn install() {
    IS_INSTALLED.set(true);
    let all = [gcc::LAUNCHES, gcc::FUNCTIONS, llvm::LAUNCHES, llvm::FUNCTIONS];
    bindings::install(all.into_iter().flatten().copied(), bindings::Lifetime::ForGoodInCallers);
}

//! One launch of work on a pool: where it came from, and where its pieces ended.

use std::cell::Cell;
use std::sync::{Arc, Mutex, PoisonError};

use tau::__private::bridge;
use tau::{Context, Dependency};

/// Whether there is anything to do. Without the runtime it is a constant, and so all code behind it
/// is left out.
#[inline(always)]
pub fn is_recording() -> bool {
    tau::__private::ENABLED && bridge::is_recording()
}

pub fn on_worker() -> bool {
    rayon::current_thread_index().is_some()
}

/// The ends of the pieces of work that somebody waits for. Only a trace needs them.
#[derive(Clone)]
pub struct Ends(Option<Arc<Mutex<Vec<Option<Dependency>>>>>);

impl Ends {
    pub fn new() -> Self {
        Self(bridge::is_tracing().then(Arc::default))
    }

    /// Notes that a piece ends here. It replaces this worker's earlier ones, which it comes after.
    pub fn add(&self) {
        if let Some(ends) = &self.0 {
            let worker = rayon::current_thread_index().map_or(0, |index| index + 1);
            let end = Dependency::new();
            let mut ends = ends.lock().unwrap_or_else(PoisonError::into_inner);
            if ends.len() <= worker {
                ends.resize(worker + 1, None);
            }
            ends[worker] = Some(end);
        }
    }

    /// Draws an edge from each end to here.
    pub fn meet(&self) {
        if let Some(ends) = &self.0 {
            let ends = ends.lock().unwrap_or_else(PoisonError::into_inner);
            ends.iter().flatten().for_each(|end| end.met());
        }
    }

    /// Runs one piece of work under `launcher`.
    pub fn run<R>(&self, launcher: Context, work: impl FnOnce() -> R) -> R {
        register_pool();
        launcher.run(|| {
            let result = work();
            self.add();
            result
        })
    }

    /// Is idle during `block`, which returns when all the pieces have ended.
    pub fn wait<R>(&self, block: impl FnOnce() -> R) -> R {
        let _wait = bridge::wait(on_worker());
        let result = block();
        self.meet();
        result
    }
}

/// Gives each worker of this thread's pool a profile, so that those that get no work show as idle.
pub fn register_pool() {
    thread_local! {
        static REGISTERED: Cell<bool> = const { Cell::new(false) };
    }
    if !REGISTERED.get() && is_recording() && on_worker() {
        REGISTERED.set(true);
        rayon::spawn_broadcast(|_| {
            REGISTERED.set(true);
            bridge::register_thread();
        });
    }
}

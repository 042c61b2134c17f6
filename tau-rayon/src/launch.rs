//! One launch of work on a pool: where it came from, and where its pieces ended.

use std::cell::Cell;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use tau::__private::adapter::{self, Definition, Kind, Paradigm, Role, Task};
use tau::{Context, Dependency, Timer};

/// Whether there is anything to do. Without the runtime it is a constant, and so all code behind it
/// is left out.
#[inline(always)]
pub fn is_recording() -> bool {
    tau::__private::ENABLED && adapter::is_recording()
}

pub fn on_worker() -> bool {
    rayon::current_thread_index().is_some()
}

/// Begins a wait for launched work. A thread that `steals` other work meanwhile leaves its timers, so
/// that they are not charged with it.
pub fn begin_idle(steals: bool) -> Task {
    static TIMER: OnceLock<Timer> = OnceLock::new();
    let timer = TIMER.get_or_init(|| {
        let timer = Definition::new(Kind::Timer, "[waiting for workers]");
        adapter::define(&Definition { paradigm: Paradigm::Threads, role: Role::Idle, ..timer })
    });
    adapter::idle(*timer, steals)
}

/// The ends of the pieces of work that somebody waits for. Only a trace needs them.
#[derive(Clone)]
pub struct Ends(Option<Arc<Mutex<Vec<Option<Dependency>>>>>);

impl Ends {
    pub fn new() -> Self {
        Self(adapter::is_tracing().then(Arc::default))
    }

    /// Notes that a piece ends here. Only each worker's latest end is kept, as it implies the earlier ones.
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
    pub fn draw_edges(&self) {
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

    /// Runs `block`, which returns when all the pieces have ended, and records that as idle time.
    pub fn wait<R>(&self, block: impl FnOnce() -> R) -> R {
        let _wait = begin_idle(on_worker());
        let result = block();
        self.draw_edges();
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
            adapter::register_thread();
        });
    }
}

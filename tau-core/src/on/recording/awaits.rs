//! Records for how long tasks are suspended at each `await`, and who wakes them.

use tau_model::runfile::layout::{pair, row};

use super::recorder::Recorder;
use super::row::Figures;

/// An `await`: the timer of the async function, and the native stack at which a future took the task's waker.
#[derive(Clone, Copy, Default)]
pub struct Await {
    pub timer: u32,
    pub stack: u32,
}

impl Recorder {
    pub fn suspended_at(&self, at: Await) {
        self.await_figures(at, 0).inspect(|figures| figures[row::wait::SUSPENDED].add(1));
    }

    /// Ends a suspension, which may have begun on another thread. `waker` is as in a `Release`.
    pub fn resumed_from(&self, at: Await, length: u64, waker: u64) {
        if let Some(figures) = self.await_figures(at, waker) {
            figures[row::wait::SUSPENDED].sub(1);
            figures[row::wait::LONGEST].set(figures[row::wait::LONGEST].get().max(length));
            figures[row::wait::TIME].add(length);
            figures[row::wait::COUNT].add(1);
        }
    }

    fn await_figures(&self, at: Await, waker: u64) -> Option<&'static Figures> {
        let key = pair(at.timer, at.stack);
        self.wait_figures(row::AWAIT, [key, 0, waker, 0], key)
    }
}

//! Work that is handed to other threads, and the dependencies between threads.

use super::timer::Timer;
use super::{forwarding, table};
use crate::on::probes::context::{Launch, TaskFrame};

#[inline]
pub fn is_recording() -> bool {
    table::is_recording()
}

#[inline]
pub fn is_tracing() -> bool {
    table::is_tracing()
}

pub fn register_thread() {
    table::register_thread();
}

#[derive(Clone, Copy)]
pub struct Context(pub(super) Launch);

impl Context {
    #[inline]
    pub fn current() -> Self {
        let mut launch = table::launch_here();
        launch.flow = table::flow_out();
        Self(launch)
    }

    /// Begins the launched work.
    #[inline]
    pub fn enter(mut self) -> Task {
        Task(if self.0.is_recorded() {
            table::begin_task(&mut self.0, false)
        } else {
            TaskFrame::default()
        })
    }
}

/// Launched work or idle time. It ends when this is dropped, on the thread that began it.
pub struct Task(TaskFrame);

impl Task {
    pub fn idle(timer: Timer, leaves_timers: bool) -> Self {
        Self(table::begin_idle(timer.region().and_then(forwarding::handle_of), leaves_timers))
    }
}

impl Drop for Task {
    #[inline]
    fn drop(&mut self) {
        if self.0.is_open() {
            table::end_task(&mut self.0);
        }
    }
}

/// The id of a flow in this process's trace, or 0 when there is no trace.
#[derive(Clone, Copy)]
pub struct Dependency(pub(super) u64);

impl Dependency {
    #[inline]
    pub fn new() -> Self {
        Self(table::flow_out())
    }

    /// The flow's id, if there is a trace.
    pub(super) fn id(self) -> Option<u64> {
        (self.0 != 0).then_some(self.0)
    }

    #[inline]
    pub fn met(self) {
        self.id().into_iter().for_each(table::flow_in);
    }
}

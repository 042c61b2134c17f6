//! Carries a launcher's call path to the thread that does its work, and records the flows between
//! the two.

use std::{mem, ptr};

use tau_model::EventKind;

use super::mode::mode;
use super::named;
use crate::on::recording::calls::{Closing, Opening};
use crate::on::recording::local;
use crate::on::recording::node::Node;
use crate::on::recording::path_switch::PathSwitch;
use crate::on::recording::thread::RecorderGuard;
use crate::on::recording::waits::Release;
use crate::on::storage::region::{Derived, Region, Token};
use crate::on::storage::state;
use crate::on::system::cell::Word;
use crate::on::system::{clock, settings};

/// Where some work was launched.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Launch {
    /// The launcher's innermost node. Nodes never move and are never freed, so it stands for the
    /// whole path.
    node: Option<&'static Node>,
    /// The id of the flow from the launch to the work, or 0.
    pub flow: u64,
}

/// An open frame of launched work or idle time. The default is no frame.
#[derive(Default)]
#[repr(C)]
pub struct TaskFrame {
    pub switch: PathSwitch,
    pub token: Token,
}

impl Launch {
    /// The calling thread's present path, with no flow.
    #[inline]
    pub fn here() -> Self {
        local::notice_fork();
        let innermost = || match local::current() {
            top if top.is_real() => Some(top),
            _ => Some(RecorderGuard::enter()?.current()),
        };
        Self { node: state::is_recording().then(innermost).flatten(), flow: 0 }
    }

    /// Whether anything was being recorded at the launch.
    #[inline]
    pub fn is_recorded(self) -> bool {
        self.node.is_some()
    }

    /// Whether the launcher's innermost node is the one that is running on this thread.
    #[inline]
    pub fn is_running_here(self) -> bool {
        self.node.is_some_and(|node| ptr::eq(node, local::current()))
    }

    /// The node that the launched work appears under. When a task launches more work, that becomes
    /// the task's sibling, so that the tree does not grow deeper with each generation.
    pub fn parent(self) -> Option<&'static Node> {
        let node = self.node?.fold_target();
        if node.region().is_task() { node.detail().parent } else { Some(node) }
    }

    /// Begins the launched work, as a call of the timer `LAUNCHER [task]`.
    pub fn begin_task(&mut self) -> Option<TaskFrame> {
        let task = named::derived(self.parent()?.region(), Derived::Task)?;
        state::is_recording().then(|| self.open(task, Opening::Call))?
    }

    /// Moves this thread to the launcher's path and opens `task` there. Both happen at one instant,
    /// so the path gets no exclusive time.
    pub fn open(&mut self, task: &'static Region, why: Opening) -> Option<TaskFrame> {
        let (recorder, now) = (RecorderGuard::enter()?, clock::now());
        let switch = recorder.switch_path(self.parent()?, now);
        let token = recorder.open_region(task, now, why).unwrap_or(0);
        // A future is opened once for each poll, but only the first is the end of the flow.
        if let id @ 1.. = mem::take(&mut self.flow) {
            recorder.trace(now, &EventKind::FlowIn(id));
        }
        Some(TaskFrame { switch, token })
    }
}

impl TaskFrame {
    /// Begins a call of the idle timer `region`, unless that is already running. With
    /// `leaves_timers`, the thread's open timers are suspended meanwhile.
    pub fn begin_idle(region: &'static Region, leaves_timers: bool) -> Option<Self> {
        if !state::is_recording() || ptr::eq(region, local::current().region()) {
            None
        } else if leaves_timers {
            Launch { node: Launch::here().node?.path().last(), flow: 0 }.open(region, Opening::Call)
        } else {
            Some(Self { token: (mode().start)(region), switch: PathSwitch::default() })
        }
    }

    #[inline]
    pub fn is_open(&self) -> bool {
        self.token != 0 || self.switch.is_active()
    }

    /// Ends the call, and returns the thread to its own path.
    pub fn end(&mut self) {
        let Self { switch, token } = mem::take(self);
        let Some(recorder) = RecorderGuard::enter() else { return };
        let now = clock::now();
        if token != 0 && recorder.unwind_to(token, now) {
            recorder.close(now, Closing::End);
        }
        recorder.restore_path(switch, now);
    }
}

/// Whether a trace is being recorded.
#[inline]
pub fn is_tracing() -> bool {
    state::is_recording() && settings::get().trace.is_some()
}

/// An id for a new flow, or 0 if there is no trace.
#[inline]
pub fn new_flow_id() -> u64 {
    static COUNT: Word = Word::new(0);
    if is_tracing() { COUNT.count_shared() } else { 0 }
}

/// Begins a flow at this point of this thread, and returns its id, or 0 if there is no trace.
#[inline]
pub fn flow_out() -> u64 {
    let id = new_flow_id();
    if id != 0 {
        trace(EventKind::FlowOut(id));
    }
    id
}

/// Records that what this thread does next depends on the flow with this id.
pub fn flow_in(id: u64) {
    trace(EventKind::FlowIn(id));
}

fn trace(event: EventKind) {
    RecorderGuard::enter().map(|recorder| recorder.trace(clock::now(), &event));
}

/// Records that this thread lets a waiting one go on.
pub fn release() -> Release {
    let flow = flow_out();
    RecorderGuard::enter().map(|recorder| recorder.release(flow)).unwrap_or_default()
}

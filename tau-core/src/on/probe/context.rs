//! Carries a launcher's path to the thread that does its work.

use tau_model::EventKind;

use super::fast::Token;
use super::slow;
use crate::on::base::cell::Word;
use crate::on::base::clock;
use crate::on::process::region::{self, Region};
use crate::on::process::{self, settings};
use crate::on::record::detour::Detour;
use crate::on::record::node::{Node, Span};
use crate::on::record::recorder::{Closing, Opening};
use crate::on::record::thread::{self, Inside};

/// A launcher's path. Nodes live for ever and never change their place, so one stands for it.
#[derive(Clone, Copy)]
pub struct Context {
    launcher: Option<&'static Node>,
    launch: Dependency,
}

impl Context {
    #[inline]
    pub fn current() -> Self {
        Self { launcher: Self::without_launch().launcher, launch: Dependency::new() }
    }

    /// The present path, with no arrow from here.
    #[inline]
    pub fn without_launch() -> Self {
        let launcher = process::is_recording().then(Self::launcher).flatten();
        Self { launcher, launch: Dependency(0) }
    }

    /// The path outside all timers.
    pub fn root() -> Self {
        let launcher = Self::without_launch().launcher.and_then(|node| node.path().last());
        Self { launcher, launch: Dependency(0) }
    }

    fn launcher() -> Option<&'static Node> {
        let top = thread::top();
        if top.is_real() { Some(top) } else { Some(Inside::enter()?.top()) }
    }

    /// The node that launched work appears under. Work launched by launched work is its sibling.
    pub fn path(self) -> Option<&'static Node> {
        let node = self.launcher?.home();
        if node.region().is_task() { node.detail().parent } else { Some(node) }
    }

    /// The timer that the launched work is a call of.
    pub fn task(self) -> Option<&'static Region> {
        region::task_of(self.path()?.region())
    }

    /// Moves this thread to the launcher's path and opens `task` there, all at one instant, so that
    /// the path gets no time of its own.
    pub fn open(&mut self, task: &'static Region, why: Opening) -> Option<Task> {
        let (recorder, now) = (Inside::enter()?, clock::now());
        let detour = recorder.detour(self.path()?, now);
        let token = recorder.open_region(task, now, why).unwrap_or(0);
        // The arrow from the launch is drawn once.
        if let id @ 1.. = std::mem::take(&mut self.launch.0) {
            recorder.trace(now, &EventKind::FlowIn(id));
        }
        Some(Task { detour, token })
    }

    /// Begins the launched work.
    #[inline]
    pub fn enter(mut self) -> Option<Task> {
        self.launcher.filter(|&launcher| !std::ptr::eq(launcher, thread::top()))?;
        self.open(self.task()?, Opening::Call)
    }
}

/// A frame of launched work. Dropping it ends the work and returns the thread to its own path.
pub struct Task {
    pub detour: Option<Detour>,
    pub token: Token,
}

impl Drop for Task {
    fn drop(&mut self) {
        let Some(recorder) = Inside::enter() else { return };
        let now = clock::now();
        if self.token != 0 && slow::unwind_to(&recorder, self.token, now) {
            recorder.close(now, Closing::End(Span::ZERO));
        }
        if let Some(detour) = self.detour.take() {
            recorder.end_detour(detour, now);
        }
    }
}

/// Whether a trace is being recorded.
#[inline]
pub fn is_tracing() -> bool {
    process::is_recording() && settings::get().trace.is_some()
}

/// The id of a flow in this process's trace, or 0 when there is no trace.
#[derive(Clone, Copy)]
pub struct Dependency(pub u64);

impl Dependency {
    #[inline]
    pub fn new() -> Self {
        let new = Self::unplaced();
        if new.0 != 0 {
            super::adapter::trace(EventKind::FlowOut(new.0));
        }
        new
    }

    /// A flow whose start is the caller's to record.
    #[inline]
    pub fn unplaced() -> Self {
        static COUNT: Word = Word::new(0);
        Self(if is_tracing() { COUNT.count_shared() } else { 0 })
    }

    pub fn traced(self) -> Option<Self> {
        (self.0 != 0).then_some(self)
    }

    #[inline]
    pub fn met(self) {
        if self.0 != 0 {
            super::adapter::trace(EventKind::FlowIn(self.0));
        }
    }
}

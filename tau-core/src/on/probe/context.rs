//! Carries a launcher's path to the thread that does its work.

use tau_model::EventKind;

use super::fast::{self, Token};
use super::mode::mode;
use crate::on::base::cell::Word;
use crate::on::base::clock;
use crate::on::process::region::{self, Region};
use crate::on::process::{self, settings};
use crate::on::record::detour::Detour;
use crate::on::record::node::Node;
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

    /// Moves this thread to the launcher's path until the result is dropped.
    pub fn switch(self) -> Switch {
        let detour = self.path().and_then(|path| Inside::enter()?.detour(path, clock::now()));
        Switch { detour, task: 0 }
    }

    /// Draws the arrow from the launch to here, once.
    pub fn arrive(&mut self) {
        std::mem::replace(&mut self.launch, Dependency(0)).met();
    }

    /// Begins the launched work.
    #[inline]
    pub fn enter(self) -> Switch {
        match self.launcher {
            Some(launcher) if !std::ptr::eq(launcher, thread::top()) => self.enter_task(),
            _ => Switch { detour: None, task: 0 },
        }
    }

    fn enter_task(mut self) -> Switch {
        let task = self.task();
        let mut switch = self.switch();
        switch.task = task.map_or(0, mode().start);
        self.arrive();
        switch
    }
}

/// Ends launched work and returns the thread to its own path when dropped.
pub struct Switch {
    detour: Option<Detour>,
    task: Token,
}

impl Drop for Switch {
    #[inline]
    fn drop(&mut self) {
        fast::end(self.task);
        if let Some(detour) = self.detour.take()
            && let Some(recorder) = Inside::enter()
        {
            recorder.end_detour(detour, clock::now());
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

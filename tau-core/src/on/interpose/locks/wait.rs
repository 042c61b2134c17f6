//! Times one wait, and notes the calls that end it.

use tau_model::groups::LOCKS;
use tau_model::runfile::layout::row::{self, blocked};
use tau_model::{Paradigm, Role, WaitKind};

use super::releases::{self, Family, Waiter};
use super::section::Section;
use super::supply;
use crate::on::interpose::call::{self, Call, Timer};
use crate::on::probes::context;
use crate::on::recording::recorder::Recorder;
use crate::on::recording::row::Row;
use crate::on::recording::thread::{self, RecorderGuard};
use crate::on::recording::{call_stacks, local};
use crate::on::storage::region::Region;
use crate::on::system::{clock, os, statics};

/// A function that waits.
pub struct Function {
    timer: Timer,
    kind: WaitKind,
    family: Family,
}

impl Function {
    pub const fn new(name: &'static str, kind: WaitKind, role: Role, family: Family) -> Self {
        Self { timer: Timer::new(name, LOCKS, Paradigm::Lock, role), kind, family }
    }
}

/// A wait that has begun. It ends when it is dropped, as it is if the thread is cancelled.
pub struct Wait {
    function: &'static Function,
    /// The static that is waited on, if it is one.
    object: Option<&'static Region>,
    /// The row that says what the thread is blocked on.
    pub state: &'static Row,
    waiter: Waiter,
    call: Call,
    address: usize,
}

impl Wait {
    /// Begins a wait on the object at `address`.
    #[inline(never)]
    pub fn begin(function: &'static Function, address: usize) -> Option<Self> {
        let _section = Section::enter()?;
        programs_recorder()?;
        // An adapter has said what this time is, as in a call of MPI or CUDA, or in a pool's idle timer.
        let site = local::current().region().site;
        if !matches!(site.role, Role::Work | Role::Task) || site.is_of_library() {
            return None;
        }
        thread::notice_new_name();
        let (waiter, call) = (Waiter::new(function.family, address), function.timer.begin()?);
        let recorder = RecorderGuard::enter()?;
        let state = recorder.pending.get().or_else(|| recorder.add_pending_row())?;
        let object = statics::find(address).and_then(call_stacks::region_of_static);
        let figures = &state.figures;
        figures[blocked::THREAD_ID].set(os::thread_id());
        figures[blocked::HANDLE].set(statics::thread_handle() as u64);
        figures[blocked::OBJECT].set(object.map_or(0, Region::token).into());
        figures[blocked::OWNER].set(0);
        figures[blocked::ADDRESS].publish(address as u64);
        Some(Self { function, object, state, waiter, call, address })
    }
}

impl Drop for Wait {
    #[inline(never)]
    fn drop(&mut self) {
        let _errno = os::ErrnoGuard::new();
        // A signal handler may have forked meanwhile, and the rows are then the parent's.
        let is_own = |it: &RecorderGuard| std::ptr::eq(&**it, self.call.recorder);
        let Some(recorder) = RecorderGuard::enter().filter(is_own) else { return };
        self.state.figures[blocked::ADDRESS].set(0);
        if std::ptr::eq(recorder.top(), self.call.node) {
            let (kind, now) = (self.function.kind, clock::now());
            let began = now.saturating_sub(self.call.node.span_until(now).inclusive);
            let releases = self.waiter.releases_since(began);
            // A lock can pass through several hands during one wait. Of other waits only the end matters.
            let most = if matches!(kind, WaitKind::Lock) { usize::MAX } else { 1 };
            recorder.waited_for((began, now), kind, self.object, releases.take(most));
            if !matches!(self.function.family, Family::Locks) {
                supply::woke(self.address, self.call.stack);
            }
        }
    }
}

/// This thread's recorder, unless it is a library's own thread. That neither waits for the program nor holds it up.
#[inline(always)]
fn programs_recorder() -> Option<&'static Recorder> {
    call::recorder().filter(|it| !it.is_service())
}

/// Makes a call that waits on the object at `address`.
#[cfg(target_env = "gnu")]
#[inline(never)]
pub fn wait<T>(function: &'static Function, address: usize, call: impl FnOnce() -> T) -> T {
    let _wait = Wait::begin(function, address);
    call()
}

/// Notes that the calling function is about to wake those that wait at `address`, if any do.
#[inline(always)]
pub fn release(family: Family, address: usize) {
    if releases::may_have_waiters(family, address) {
        note_release(address);
    }
}

/// The same for a signal, which may say that there is an item in a queue, or room for one.
#[inline(always)]
pub fn signal(family: Family, address: usize) {
    if supply::signalled(address) {
        note_signal_after_wait(address);
    }
    release(family, address);
}

#[cold]
#[inline(never)]
fn note_signal_after_wait(address: usize) -> Option<()> {
    let _section = Section::enter()?;
    let (wait, is_supplier) = supply::wait_before(address)?;
    let stack = programs_recorder()?.native_stack().place();
    let figures = RecorderGuard::enter()?.figures(row::SIGNAL, wait, stack)?;
    figures[usize::from(is_supplier)].add(1);
    Some(())
}

#[cold]
#[inline(never)]
fn note_release(address: usize) -> Option<()> {
    let _section = Section::enter()?;
    let stack = programs_recorder()?.native_stack();
    let flow = context::flow_out();
    let recorder = RecorderGuard::enter()?;
    releases::add(address, recorder.release_at(flow, stack.place(), clock::now()));
    Some(())
}

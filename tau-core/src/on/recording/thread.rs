//! Connects the running thread to its recorder: at its first probe, at its end, and across a fork.

use std::cell::Cell;
use std::ffi::c_void;
use std::ops::Deref;
use std::ptr;

use super::calls::Opening;
use super::local::{self, IgnoreProbes, NO_RECORDER};
use super::node::Node;
use super::recorder::{Recorder, SavedFrame};
use super::thread_pool::{self, ThreadProfile};
use super::upcalls::{AT_THREAD_END, AT_WORKER_END, UPCALLS};
use super::{fresh_child, looks, sample_tracker};
use crate::on::storage::process::{self, Process};
use crate::on::storage::region::{ROOT, Token};
use crate::on::storage::state;
use crate::on::system::hint::cold_path;
use crate::on::system::{clock, fork_page, os, settings};

thread_local! {
    static RECORDER: Cell<Option<&'static Recorder>> = const { Cell::new(None) };
    static PROFILE: Cell<Option<&'static ThreadProfile>> = const { Cell::new(None) };
    /// In a forked child: the calls that were open at the fork, and its time.
    static INHERITED: Cell<Option<(CallsAtFork, u64)>> = const { Cell::new(None) };
}

/// This thread's recorder, for work that needs neither its stack nor the lock.
#[inline]
pub fn recorder() -> Option<&'static Recorder> {
    RECORDER.get().filter(|_| fork_page::is_settled())
}

/// Gives a [fresh child](fresh_child) its files and a recorder, unless it has them.
#[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "no call is redirected"))]
pub fn begin_in_fresh_child() {
    fresh_child::keeping_fresh(|| drop(RecorderGuard::enter()));
}

/// Call this before recording a library call. `is_work` says whether a child that makes it does more than prepare
/// for `exec`.
#[inline]
pub fn before_library_call(is_work: impl FnOnce() -> bool) {
    if fresh_child::is_fresh() && settings::get().interposes && state::is_recording() {
        cold_path();
        fresh_child::note_call();
        begin_in_fresh_child();
        if fresh_child::has_lasted() || is_work() {
            fresh_child::note_work();
        }
    }
}

/// Defines something under the process's lock, and leaves that work out of this thread's counters.
#[cold]
pub fn define<T>(work: impl FnOnce(&mut Process) -> T) -> Option<T> {
    let Some(recorder) = recorder().filter(|_| !local::is_inside()) else {
        return local::with_process(work);
    };
    let _ignore = IgnoreProbes::as_missed();
    recorder.uncounted(|| local::with_process(work))
}

/// Returns what the hot path has taken and read, unless this is a child that has yet to leave its parent's
/// recording. It then leaves that, and takes and reads both again.
#[inline(always)]
pub fn past_any_fork(top: &'static Node, now: u64) -> (&'static Node, u64) {
    if fork_page::is_settled() {
        return (top, now);
    }
    cold_path();
    local::put(top);
    local::notice_fork();
    (local::take(), clock::now())
}

/// Gives access to this thread's recorder. The thread is inside the runtime until this is dropped.
pub struct RecorderGuard(&'static Recorder);

impl RecorderGuard {
    /// Enters the runtime, and gives the thread a recorder if it has none. Returns `None` if the
    /// thread is inside already, or if nothing is being recorded.
    #[inline]
    pub fn enter() -> Option<Self> {
        local::notice_fork();
        Self::taken(local::take())
    }

    /// Like [`enter`](Self::enter), after [`past_any_fork`] has returned `top`.
    #[inline]
    pub fn taken(top: &'static Node) -> Option<Self> {
        match RECORDER.get() {
            Some(recorder) if top.is_real() => {
                recorder.top.set(top);
                recorder.cursor.get().inspect(|cursor| cursor.repair());
                Some(Self(recorder))
            }
            _ => Self::at_placeholder(top),
        }
    }

    #[cold]
    fn at_placeholder(top: &'static Node) -> Option<Self> {
        let is_first_probe = ptr::eq(top, &NO_RECORDER) && state::is_recording();
        let recorder = is_first_probe.then(begin_thread).flatten();
        if recorder.is_none() {
            local::put(top);
        }
        recorder.map(Self).or_else(|| local::ignore(None))
    }
}

impl Deref for RecorderGuard {
    type Target = Recorder;

    #[inline]
    fn deref(&self) -> &Recorder {
        self.0
    }
}

impl Drop for RecorderGuard {
    #[inline]
    fn drop(&mut self) {
        local::moved_to(self.0.top());
        local::put(self.0.top());
    }
}

fn attach(recorder: Option<&'static Recorder>) {
    RECORDER.set(recorder);
    local::set_cursor(recorder.and_then(|recorder| recorder.cursor.get()));
    local::set_trace_writer(recorder.map(|recorder| &recorder.trace_writer));
}

/// Gives this thread a recorder, and opens its root.
fn begin_thread() -> Option<&'static Recorder> {
    let _uninterrupted = (os::SignalsHeld::begin(), os::NoCancelGuard::begin());
    (UPCALLS.get()?.open_files)();
    fresh_child::note_work();
    PROFILE.set(thread_pool::acquire(at_thread_exit));
    let recorder = PROFILE.get()?.recorder;
    local::set_sample_tracker(sample_tracker::for_this_thread());
    recorder.start_cpu_time();
    recorder.start_counters();
    let (inherited, now) = INHERITED.take().unwrap_or_else(|| (Default::default(), clock::now()));
    open_root(recorder, now)?;
    recorder.reopen(inherited.frames, now);
    recorder.cursor.get().inspect(|cursor| cursor.expect_late_chains(inherited.chains));
    attach(Some(recorder));
    Some(recorder)
}

fn open_root(recorder: &'static Recorder, now: u64) -> Option<Token> {
    if settings::get().has_cursors() {
        recorder.watch()?;
    }
    recorder.began.set(now);
    recorder.spent_on_timing.set(0);
    recorder.open_region(&ROOT, now, Opening::Call)
}

/// A library call can begin a thread's recording before the thread has been named. So this looks at the name
/// again, ever more rarely.
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub fn notice_new_name() {
    thread_local!(static CALLS: Cell<u32> = const { Cell::new(0) });
    CALLS.set(CALLS.get().wrapping_add(1));
    CALLS.get().is_power_of_two().then(update_name);
}

fn update_name() -> Option<()> {
    let _inside =
        recorder().filter(|_| state::is_recording()).and_then(|_| RecorderGuard::enter())?;
    thread_pool::update_name(PROFILE.get()?)
}

/// Ends this thread's open calls, and takes its recorder from it.
pub fn end_thread() -> Option<()> {
    RECORDER.get()?;
    let recorder = RecorderGuard::enter()?;
    recorder.stop_watching();
    recorder.close_all(clock::now());
    recorder.cursor.get().inspect(|cursor| cursor.forget_late_chains());
    recorder.stop_counters();
    recorder.cpu_time.get().inspect(|account| account.stop());
    attach(None);
    std::mem::forget(recorder);
    local::put(&NO_RECORDER);
    Some(())
}

extern "C" fn at_thread_exit(_: *mut c_void) {
    AT_WORKER_END.get().inspect(|leave_team| leave_team());
    AT_THREAD_END.get().inspect(|tell_joiner| tell_joiner());
    settings::get().interposes.then(update_name);
    // On some systems this is still called after the recording has ended. It must then do nothing,
    // because the files are being written.
    if state::is_recording()
        && let Some(profile) = end_thread().and(PROFILE.take())
    {
        local::with_process(|process| thread_pool::release(profile, process));
    }
}

/// Renames the thread that has this id in the system, or with 0 the calling one.
pub fn rename(id: u64, name: &str) -> Option<()> {
    let number = match id {
        0 => RecorderGuard::enter()?.number?,
        _ => looks::watched().find(|watched| watched.thread.get() == id)?.recorder.number?,
    };
    local::with_process(|process| thread_pool::rename(number, name, id == 0, process))?
}

/// Runs `calls` on a temporary recorder that is not in the run file.
pub fn with_scratch_recorder<T>(calls: impl FnOnce() -> T) -> Option<T> {
    let (_restore, own) = (IgnoreProbes::begin(), RECORDER.get());
    let recorder = Recorder::new(None, &mut process::lock())?;
    recorder.start_counters();
    open_root(recorder, clock::now())?;
    attach(Some(recorder));
    local::put(recorder.top());
    let result = calls();
    local::take();
    recorder.stop_counters();
    attach(own);
    Some(result)
}

/// A copy of this thread's open calls below the root, for a child that is about to be forked.
///
/// The child cannot read them from the nodes. Those are in a file that it shares with its parent,
/// which has moved on by the time the child runs.
#[derive(Clone, Copy, Default)]
pub struct CallsAtFork {
    /// The calls that have frames, outermost first. The child times them all.
    frames: Option<&'static SavedFrame>,
    /// The number of chains of inline calls. The child ignores their exits.
    chains: u64,
}

impl CallsAtFork {
    pub fn copy() -> Self {
        let copy = || {
            let recorder = RECORDER.get().and_then(|_| RecorderGuard::enter())?;
            Some(Self::of(&recorder, recorder.stack()))
        };
        INHERITED.get().map(|(calls, _)| calls).or_else(copy).unwrap_or_default()
    }

    /// The best that a child can do afterwards: the calls on the path of `top`, which lacks recursive ones.
    pub fn on_path(top: &'static Node) -> Self {
        let copy = || Some(Self::of(RECORDER.get()?, top.path()));
        INHERITED.get().map(|(calls, _)| calls).or_else(copy).unwrap_or_default()
    }

    /// `timed` holds the timed calls, innermost first. A cursor, if there is one, knows the others too.
    fn of(recorder: &Recorder, timed: impl Iterator<Item = &'static Node>) -> Self {
        let is_below_root = |node: &&Node| node.detail().parent.is_some();
        let Some(cursor) = recorder.cursor.get() else {
            return Self { frames: recorder.save_path(timed.filter(is_below_root)), chains: 0 };
        };
        let nodes = cursor.framed_calls().map(|call| call.get()).filter(is_below_root);
        Self { frames: recorder.save_path(nodes), chains: cursor.chains() }
    }

    /// Frees the copy, in the parent.
    pub fn discard(mut self) {
        while let Some((frame, recorder)) = self.frames.zip(RECORDER.get()) {
            self.frames = frame.next.get();
            recorder.free_frame(frame);
        }
    }

    /// Makes the child's first probe start a recorder of its own, with these calls open since `now`.
    pub fn inherit(self, ignore: IgnoreProbes, now: u64) {
        attach(None);
        PROFILE.set(None);
        INHERITED.set(Some((self, now)));
        std::mem::forget(ignore);
        local::put(&NO_RECORDER);
    }
}

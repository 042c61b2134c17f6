//! The thread-local state that the hot path reads: which node the thread is at, and whether it is
//! inside the runtime.
//!
//! One pointer says both. It points to the node of the innermost timed call, or to a placeholder that sends
//! every probe to the slow path. No thread-local here has a destructor, so probes also work in the
//! destructors of other thread-locals.

use std::cell::Cell;
use std::ptr;
use std::sync::atomic::{Ordering, compiler_fence};

use super::cursor::{Cursor, NO_CURSOR};
use super::node::Node;
use super::sample_tracker::{SampleTracker, UNTRACKED};
use super::trace_writer::TraceWriter;
use super::upcalls::AFTER_FORK;
use crate::on::storage::process::{self, Process};
use crate::on::system::cell::{Function, LocalRef};
use crate::on::system::fork_page;
use crate::on::system::hint::cold_path;

/// The placeholder of a thread that has no recorder yet.
pub(super) static NO_RECORDER: Node = Node::placeholder();
/// The placeholder while a probe runs. Another probe can then come only from a signal handler, and
/// is counted as missed.
static IN_PROBE: Node = Node::placeholder();
/// The placeholder while the runtime does work of its own. Probes that this reaches, such as those
/// in an instrumented allocator, are not the program's calls, and are ignored without being counted.
static IN_RUNTIME: Node = Node::placeholder();
static NO_TRACE: TraceWriter = TraceWriter::closed();

/// What the hot path needs of the running thread.
pub struct Local {
    top: LocalRef<Node>,
    cursor: LocalRef<Cursor>,
    trace_writer: LocalRef<TraceWriter>,
    sample_tracker: LocalRef<SampleTracker>,
}

thread_local! {
    static LOCAL: Local = const {
        Local {
            top: LocalRef::new(&NO_RECORDER),
            cursor: LocalRef::new(&NO_CURSOR),
            trace_writer: LocalRef::new(&NO_TRACE),
            sample_tracker: LocalRef::new(&UNTRACKED),
        }
    };
    static IS_RUNTIME_THREAD: Cell<bool> = const { Cell::new(false) };
}

impl Local {
    #[inline(always)]
    pub fn top(&self) -> &'static Node {
        self.top.get()
    }

    #[inline(always)]
    pub fn cursor(&self) -> &'static Cursor {
        self.cursor.get()
    }

    #[inline(always)]
    pub fn trace_writer(&self) -> &'static TraceWriter {
        self.trace_writer.get()
    }

    #[inline(always)]
    pub fn sample_tracker(&self) -> &'static SampleTracker {
        self.sample_tracker.get()
    }

    /// Enters the runtime. Returns the innermost node, which [`put`](Self::put) restores.
    #[inline(always)]
    pub fn take(&self) -> &'static Node {
        let top = self.top.get();
        self.top.set(&IN_PROBE);
        compiler_fence(Ordering::SeqCst);
        top
    }

    /// Leaves the runtime with `top` as the innermost node.
    #[inline(always)]
    pub fn put(&self, top: &'static Node) {
        compiler_fence(Ordering::SeqCst);
        self.top.set(top);
    }
}

/// Calls `function` with the running thread's state.
///
/// The hot path's callers look the thread-local up, not the hot path itself. The compiler treats the
/// lookup as a function call, for which the hot path would have to save registers.
#[inline(always)]
pub fn call<A, R>(function: Function<Local, A, R>, argument: A) -> R {
    LOCAL.with(|local| function(local, argument))
}

#[inline(always)]
pub fn top() -> &'static Node {
    LOCAL.with(Local::top)
}

#[inline(always)]
pub(super) fn take() -> &'static Node {
    LOCAL.with(Local::take)
}

#[inline(always)]
pub(super) fn put(top: &'static Node) {
    LOCAL.with(|local| local.put(top));
}

/// The node of the innermost open call, timed or counted, or the placeholder that stands for it.
#[inline(always)]
pub fn current() -> &'static Node {
    LOCAL.with(|local| match local.cursor() {
        cursor if ptr::eq(cursor, &NO_CURSOR) || !local.top().is_real() => local.top(),
        cursor => cursor.node(),
    })
}

/// The node of the innermost open call, if the thread may add to it without entering the runtime.
#[inline(always)]
pub(super) fn untraced_node() -> Option<&'static Node> {
    LOCAL.with(|local| {
        let (top, cursor) = (local.top(), local.cursor());
        if !top.is_real() || !fork_page::is_settled() || local.trace_writer().is_on() {
            return None;
        }
        if ptr::eq(cursor, &NO_CURSOR) {
            Some(top)
        } else {
            Some(cursor.node()).filter(|it| cursor.owns(it))
        }
    })
}

/// Sets this thread's cursor, and returns the one that it had.
pub(super) fn set_cursor(cursor: Option<&'static Cursor>) -> &'static Cursor {
    LOCAL.with(|local| (local.cursor(), local.cursor.set(cursor.unwrap_or(&NO_CURSOR))).0)
}

/// The address of this thread's pointer to its cursor.
#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
pub fn cursor_address() -> usize {
    LOCAL.with(|local| ptr::from_ref(&local.cursor).expose_provenance())
}

pub(super) fn set_trace_writer(writer: Option<&'static TraceWriter>) {
    LOCAL.with(|local| local.trace_writer.set(writer.unwrap_or(&NO_TRACE)));
}

pub fn set_sample_tracker(tracker: &'static SampleTracker) {
    LOCAL.with(|local| local.sample_tracker.set(tracker));
}

/// Tells the sample tracker that `node` runs from now on. The hot path does this for itself.
#[inline(always)]
pub fn moved_to(node: &'static Node) {
    let tracker = LOCAL.with(Local::sample_tracker);
    if !ptr::eq(tracker, &UNTRACKED) && !tracker.moves_to(node) {
        // A signal handler's probes must not make marks at the same time.
        let _ignore = IgnoreProbes::as_missed();
        tracker.mark_and_move_to(node);
    }
}

/// Whether this thread is inside the runtime, and so ignores probes.
#[inline]
pub fn is_inside() -> bool {
    ptr::eq(top(), &IN_PROBE) || ptr::eq(top(), &IN_RUNTIME)
}

/// Passes `result` on for a probe that is ignored because the thread is inside the runtime. If the
/// probe interrupted another one, it is counted as missed.
pub fn ignore<T>(result: T) -> T {
    if ptr::eq(top(), &IN_PROBE) { process::count_missed(result) } else { result }
}

/// Keeps this thread, which the runtime has started, out of the recording.
pub fn mark_as_runtime_thread() {
    IS_RUNTIME_THREAD.set(true);
    put(&IN_RUNTIME);
}

pub fn is_runtime_thread() -> bool {
    IS_RUNTIME_THREAD.get()
}

/// Makes this thread ignore probes until it is dropped.
pub struct IgnoreProbes(&'static Node, &'static Cursor);

impl IgnoreProbes {
    /// For work that may reach the program's code, such as its allocator.
    pub fn begin() -> Self {
        let top = take();
        put(&IN_RUNTIME);
        // The inline probe counts through the cursor alone.
        Self(top, set_cursor(None))
    }

    /// For work that runs none of the program's code. Any probe then comes from a signal handler,
    /// and is counted as missed.
    pub fn as_missed() -> Self {
        Self(take(), LOCAL.with(Local::cursor))
    }
}

impl Drop for IgnoreProbes {
    fn drop(&mut self) {
        set_cursor(Some(self.1));
        put(self.0);
    }
}

/// Makes a forked child leave its parent's recording, if it has not yet. Every way into the runtime
/// that writes to a node or takes a lock begins with this.
#[inline(always)]
pub fn notice_fork() {
    if !fork_page::is_settled() {
        cold_path();
        AFTER_FORK.get().inspect(|after_fork| after_fork());
    }
}

/// Whether this thread may take the locks. It may not in a fault's handler that has interrupted their
/// holder, nor in a child that was forked while another thread held one.
pub fn may_lock() -> bool {
    notice_fork();
    !process::holds_either_lock() && fork_page::is_adopted()
}

/// Runs `work` under the process's lock, or returns `None` if that cannot be taken.
pub fn with_process<T>(work: impl FnOnce(&mut Process) -> T) -> Option<T> {
    notice_fork();
    if process::is_locked_here() || !fork_page::is_adopted() {
        return process::count_missed(None);
    }
    let _ignore = IgnoreProbes::as_missed();
    Some(work(&mut process::lock()))
}

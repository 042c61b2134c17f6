//! Which recorder and node the running thread is at, and whether it is inside the runtime.
//!
//! One thread-local says both. It holds the innermost open node, or a placeholder that sends every
//! probe to the slow path. None of these has a destructor, so probes work in other destructors.

use std::cell::Cell;
use std::ops::Deref;
use std::ptr;
use std::sync::atomic::{Ordering, compiler_fence};

use super::node::Node;
use super::pen::Pen;
use super::recorder::{Frame, Opening, Recorder};
use crate::on::base::cell::{Function, LocalRef};
use crate::on::base::table::Key;
use crate::on::base::{clock, sys};
use crate::on::process::region::{ROOT, Region};
use crate::on::process::{self, threads};
use crate::on::sampling::{self, UNWATCHED, Watch};

/// The thread has no recorder yet.
static FRESH: Node = Node::placeholder();
/// The thread is in a probe. Another probe can only come from a signal handler, and is missed.
static BUSY: Node = Node::placeholder();
/// The runtime is at work of its own, whose allocations are no calls of the program's.
static QUIET: Node = Node::placeholder();
static NO_PEN: Pen = Pen::closed();

/// What the hot path needs of the running thread.
pub struct Here {
    top: LocalRef<Node>,
    pen: LocalRef<Pen>,
    watch: LocalRef<Watch>,
}

thread_local! {
    static HERE: Here = const { Here { top: LocalRef::new(&FRESH), pen: LocalRef::new(&NO_PEN), watch: LocalRef::new(&UNWATCHED) } };
    static RECORDER: Cell<Option<&'static Recorder>> = const { Cell::new(None) };
    static HIDDEN: Cell<bool> = const { Cell::new(false) };
    /// In a forked child: the calls that were open at the fork, outermost first, and its time.
    static INHERITED: Cell<Option<(Option<&'static Frame>, u64)>> = const { Cell::new(None) };
}

impl Here {
    #[inline(always)]
    pub fn top(&self) -> &'static Node {
        self.top.get()
    }

    #[inline(always)]
    pub fn pen(&self) -> &'static Pen {
        self.pen.get()
    }

    #[inline(always)]
    pub fn watch(&self) -> &'static Watch {
        self.watch.get()
    }

    #[cfg(target_os = "linux")]
    pub fn set_watch(&self, watch: &'static Watch) {
        self.watch.set(watch);
    }

    /// Enters the runtime, and returns what [`put`](Self::put) must be given to leave it unchanged.
    #[inline(always)]
    pub fn take(&self) -> &'static Node {
        let top = self.top.get();
        self.top.set(&BUSY);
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

/// Calls `function` with the running thread. The hot path's callers do this, and not the hot path:
/// finding a thread-local counts as a call, for which it would have to save registers.
#[inline(always)]
pub fn call<A, R>(function: Function<Here, A, R>, argument: A) -> R {
    HERE.with(|here| function(here, argument))
}

#[inline(always)]
pub fn top() -> &'static Node {
    HERE.with(Here::top)
}

#[inline(always)]
fn take() -> &'static Node {
    HERE.with(Here::take)
}

#[inline(always)]
fn put(top: &'static Node) {
    HERE.with(|here| here.put(top));
}

#[inline]
pub fn is_inside() -> bool {
    ptr::eq(top(), &BUSY) || ptr::eq(top(), &QUIET)
}

/// Whether a signal handler has interrupted a probe, which may hold the process's lock.
pub fn is_interrupted() -> bool {
    ptr::eq(top(), &BUSY)
}

/// Passes `result` on for a probe that is ignored because the thread is inside the runtime.
pub fn ignore<T>(result: T) -> T {
    if is_interrupted() { process::miss(result) } else { result }
}

/// This thread's recorder, for what needs neither its stack nor the lock.
#[inline]
pub fn recorder() -> Option<&'static Recorder> {
    RECORDER.get()
}

/// Whether this thread has throttled a timer.
pub fn has_throttled(region: &Region) -> bool {
    let tally = RECORDER.get().and_then(|recorder| recorder.tallies.get(Key::of(region)));
    tally.is_some_and(|tally| tally.throttled.get())
}

/// Keeps this thread, which is one of the runtime's own, out of the recording.
pub fn hide() {
    HIDDEN.set(true);
    put(&QUIET);
}

pub fn is_hidden() -> bool {
    HIDDEN.get()
}

/// Makes this thread ignore probes until it is dropped.
pub struct Quiet(&'static Node);

impl Quiet {
    pub fn begin() -> Self {
        let top = take();
        put(&QUIET);
        Self(top)
    }

    /// For work that runs none of the program's code, so that any probe is a missed one.
    pub fn counting_probes() -> Self {
        Self(take())
    }
}

impl Drop for Quiet {
    fn drop(&mut self) {
        put(self.0);
    }
}

/// This thread's recorder, held inside the runtime until dropped.
pub struct Inside(&'static Recorder);

impl Inside {
    #[inline]
    pub fn enter() -> Option<Self> {
        Self::taken(take())
    }

    /// For a thread that [`Here::take`] gave `top`.
    #[inline]
    pub fn taken(top: &'static Node) -> Option<Self> {
        match RECORDER.get() {
            Some(recorder) if top.is_real() => {
                recorder.top.set(top);
                Some(Self(recorder))
            }
            _ => Self::without_a_node(top),
        }
    }

    #[cold]
    fn without_a_node(top: &'static Node) -> Option<Self> {
        let recorder = (ptr::eq(top, &FRESH) && process::is_recording()).then(adopt).flatten();
        if recorder.is_none() {
            put(top);
        }
        recorder.map(Self).or_else(|| ignore(None))
    }
}

impl Deref for Inside {
    type Target = Recorder;

    #[inline]
    fn deref(&self) -> &Recorder {
        self.0
    }
}

impl Drop for Inside {
    #[inline]
    fn drop(&mut self) {
        sampling::moved_to(self.0.top());
        put(self.0.top());
    }
}

fn attach(recorder: Option<&'static Recorder>) {
    RECORDER.set(recorder);
    HERE.with(|here| here.pen.set(recorder.map_or(&NO_PEN, |recorder| &recorder.pen)));
}

/// Gives this thread a recorder, and opens its root.
fn adopt() -> Option<&'static Recorder> {
    let _undisturbed = sys::Undisturbed::begin();
    process::open_files();
    let recorder = threads::acquire()?;
    sampling::adopt();
    recorder.meter.start();
    let (inherited, now) = INHERITED.take().unwrap_or_else(|| (None, clock::now()));
    recorder.open_region(&ROOT, now, Opening::Call)?;
    recorder.reopen(inherited, now);
    attach(Some(recorder));
    Some(recorder)
}

/// Ends this thread's open calls, and takes its recorder from it.
pub fn retire() -> Option<&'static Recorder> {
    RECORDER.get()?;
    let inside = Inside::enter()?;
    let recorder = inside.0;
    recorder.close_all(clock::now());
    recorder.meter.stop();
    attach(None);
    std::mem::forget(inside);
    put(&FRESH);
    Some(recorder)
}

/// Runs `calls` on a recorder that is not in the run file.
pub fn practise<T>(calls: impl FnOnce() -> T) -> Option<T> {
    let (_restore, own) = (Quiet::begin(), RECORDER.get());
    let recorder = Recorder::new(None, &mut process::lock())?;
    recorder.meter.start();
    recorder.open_region(&ROOT, clock::now(), Opening::Call)?;
    attach(Some(recorder));
    put(recorder.top());
    let result = calls();
    take();
    recorder.meter.stop();
    attach(own);
    Some(result)
}

/// This thread's open calls below the root, outermost first, copied for a child that is about to
/// be forked: by the time the child runs, the parent has moved on in the file that they share.
pub struct Legacy(Option<&'static Frame>);

impl Legacy {
    pub fn copy() -> Self {
        if let Some((frames, _)) = INHERITED.get() {
            return Self(frames);
        }
        let mut frames = None;
        if let Some(recorder) = RECORDER.get().and_then(|_| Inside::enter()) {
            for node in recorder.stack().filter(|node| node.detail().parent.is_some()) {
                let Some(frame) = recorder.new_frame(node) else { break };
                frame.time.set(0);
                frame.exclusive.set(0);
                frame.next.set(frames.replace(frame));
            }
        }
        Self(frames)
    }

    /// In the parent.
    pub fn discard(mut self) {
        while let Some((frame, recorder)) = self.0.zip(RECORDER.get()) {
            self.0 = frame.next.get();
            recorder.free_frame(frame);
        }
    }

    /// In the child, whose first probe then starts a recorder of its own with these calls open.
    pub fn inherit(self, quiet: Quiet, now: u64) {
        attach(None);
        INHERITED.set(Some((self.0, now)));
        std::mem::forget(quiet);
        put(&FRESH);
    }
}

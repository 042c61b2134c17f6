//! Work that is handed to other threads.

use core::fmt;

use crate::imp;

/// A thread's open timers, to carry to wherever the work that they launch is done.
///
/// ```
/// tau::scope!("solve");
/// let context = tau::Context::current();
/// std::thread::scope(|threads| {
///     for _ in 0..4 {
///         threads.spawn(move || context.run(|| { /* appears under `solve` */ }));
///     }
/// });
/// ```
#[derive(Clone, Copy)]
pub struct Context(pub(crate) imp::Context);

impl Context {
    /// The timers that are open on this thread now.
    #[inline]
    pub fn current() -> Self {
        Self(imp::Context::current())
    }

    /// Runs `work` under the launcher's timers, as a call of the timer `LAUNCHER [task]`.
    ///
    /// The launcher's path has no calls or time of its own on this thread, and timers that this
    /// thread has open for other work are paused meanwhile. Where the launcher's innermost timer is
    /// the one running, the work simply runs in it.
    #[inline]
    pub fn run<R>(self, work: impl FnOnce() -> R) -> R {
        let _task = self.0.enter();
        work()
    }
}

/// Makes `work` run under the timers that are open here: `thread::spawn(tau::carry(|| ..))`.
#[inline]
pub fn carry<R>(work: impl FnOnce() -> R) -> impl FnOnce() -> R {
    let context = Context::current();
    move || context.run(work)
}

/// Makes `future` run under the timers that are open here: `tokio::spawn(tau::carry_future(..))`.
#[inline]
pub fn carry_future<F: Future>(future: F) -> impl Future<Output = F::Output> {
    imp::carry_future(future)
}

/// A point in one task that others must wait for. Traces show it as an arrow, and the critical
/// path follows it. A [`Context`] adds one by itself.
///
/// ```
/// let produced = tau::Dependency::new();
/// std::thread::spawn(move || produced.met()).join().unwrap();
/// ```
#[derive(Clone, Copy)]
pub struct Dependency(pub(crate) imp::Dependency);

impl Dependency {
    /// Marks this point of this thread as one that other work depends on.
    #[inline]
    #[expect(clippy::new_without_default, reason = "it records an event")]
    pub fn new() -> Self {
        Self(imp::Dependency::new())
    }

    /// Marks that what this thread does next could not begin before that point.
    #[inline]
    pub fn met(self) {
        self.0.met();
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Context")
    }
}

impl fmt::Debug for Dependency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Dependency")
    }
}

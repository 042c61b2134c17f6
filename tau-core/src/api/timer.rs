//! Timers that are started and stopped by hand.

use core::fmt;
use core::marker::PhantomData;

use crate::imp;

/// A timer to start and stop by hand. [`timer!`](crate::timer) makes one with groups and a place.
///
/// Stop a timer on the thread that started it, and the innermost first. Stopping an outer one
/// stops those inside it too, and the overlap is reported.
#[derive(Clone, Copy)]
pub struct Timer(pub(crate) imp::Timer);

impl Timer {
    /// The timer with this name, in no group. Equal names give the same timer, which is kept for
    /// the life of the process.
    #[inline]
    pub fn new(name: &str) -> Self {
        Self(imp::Timer::new(name))
    }

    /// Begins a call.
    #[inline]
    pub fn start(&self) {
        self.0.start();
    }

    /// Ends the latest call.
    #[inline]
    pub fn stop(&self) {
        self.0.stop();
    }

    /// Begins a call that ends when the result is dropped.
    #[inline]
    pub fn scope(&self) -> Scope {
        Scope::new(self.0.scope())
    }
}

/// A call that ends when this is dropped, which must be on the thread that began it.
#[must_use = "the call ends when this is dropped"]
pub struct Scope {
    token: imp::Token,
    _not_send: PhantomData<*const ()>,
}

impl Scope {
    #[inline(always)]
    pub(crate) fn new(token: imp::Token) -> Self {
        Self { token, _not_send: PhantomData }
    }

    /// Only a selected call has one, so that others keep their single branch.
    #[cfg(tau_on)]
    #[doc(hidden)]
    #[inline(always)]
    pub fn __bypass(&self) -> Option<imp::Bypass> {
        if self.token == 0 { None } else { imp::Bypass::taken() }
    }
}

impl Drop for Scope {
    #[inline(always)]
    fn drop(&mut self) {
        imp::end(self.token);
    }
}

impl fmt::Debug for Timer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Timer")
    }
}

impl fmt::Debug for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Scope")
    }
}

//! What adapters use beyond the public API. `docs/architecture.md` shows how to write one.
//!
//! Every call works the same whether the adapter is linked into the program or preloaded with a copy
//! of the runtime of its own. The first part exists in both builds, for adapters that compile to
//! nothing when profiling is off.

use crate::api::{Context, Timer};
pub use crate::definition::{Definition, Kind, Paradigm, Role};
use crate::imp;
#[cfg(tau_on)]
pub use with_runtime::*;

/// Whether a recording is under way.
#[inline(always)]
pub fn is_recording() -> bool {
    imp::is_recording()
}

/// Whether a trace is being recorded.
#[inline(always)]
pub fn is_tracing() -> bool {
    imp::is_tracing()
}

/// Returns the timer or user event with this definition. It also works before recording has begun.
/// It hashes the name, so keep the result.
#[inline]
pub fn define(definition: &Definition) -> Timer {
    Timer(imp::Timer::define(definition))
}

/// Whether the calls or values of `timer` are being recorded.
#[inline]
pub fn is_selected(timer: Timer) -> bool {
    timer.0.is_selected()
}

/// Records a value under a name that was defined with [`Kind::Value`].
#[inline]
pub fn value(name: Timer, value: f64) {
    name.0.value(value);
}

/// Whether a field of this name holds a secret, and so must not be recorded.
pub fn is_secret(_name: &str) -> bool {
    #[cfg(tau_on)]
    return tau_model::secrets::is_secret(_name);
    #[cfg(not(tau_on))]
    false
}

/// Text from the program's data, such as a path or a field's value, without its passwords and
/// tokens. All such text must go through this before it becomes part of a name.
pub fn hide_secrets(text: &str) -> impl core::fmt::Display {
    #[cfg(tau_on)]
    return tau_model::secrets::hide("", text);
    #[cfg(not(tau_on))]
    text
}

/// Gives this thread a profile now, so that it has one even if it never gets work.
#[inline]
pub fn register_thread() {
    imp::register_thread();
}

/// Launched work or idle time. It ends when this is dropped, on the thread that began it.
pub struct Task(#[allow(dead_code, reason = "it is kept to be dropped")] imp::Task);

/// This gives it a destructor in both builds, so that adapters may `drop` it.
#[cfg(not(tau_on))]
impl Drop for Task {
    #[inline(always)]
    fn drop(&mut self) {}
}

/// Begins what [`Context::run`] does, for work that is not a closure.
#[inline]
pub fn task(context: Context) -> Task {
    Task(context.0.enter())
}

/// Begins a call of a timer whose role is [`Role::Idle`]. With `leaves_timers`, the thread's open
/// timers are suspended meanwhile, so that they are not charged with work that the thread steals.
#[inline]
pub fn idle(timer: Timer, leaves_timers: bool) -> Task {
    Task(imp::Task::idle(timer.0, leaves_timers))
}

/// One call that can be entered any number of times, on any threads, even at once.
#[derive(Default)]
pub struct SharedCall(imp::SharedCall);

impl SharedCall {
    /// Makes this a call of `timer` that has not begun.
    #[inline]
    pub fn reset(&self, timer: Timer) {
        self.0.reset(timer.0);
    }

    /// Opens a frame of the call on this thread.
    #[inline]
    pub fn enter(&self) {
        self.0.enter();
    }

    /// Closes this thread's frame of the call.
    #[inline]
    pub fn exit(&self) {
        self.0.exit();
    }

    /// Ends the call. No thread may be in it. If it is kept as one of the slowest, `fields` is called
    /// for the names and values to keep with it. Their secrets are hidden.
    #[inline]
    pub fn finish<F: IntoIterator<Item = (&'static str, impl AsRef<str>)>>(
        &self,
        fields: impl FnOnce() -> F,
    ) {
        self.0.finish(fields);
    }
}

/// For adapters that always compile the runtime in.
#[cfg(tau_on)]
mod with_runtime {
    use crate::api::Timer;
    pub use crate::api::arguments::split as split_arguments;
    use crate::imp;
    pub use crate::imp::adapter::*;
    pub use crate::imp::{Token, end};

    /// Begins a call, as a scope does. Give the result to [`end`]. It is 0 if the call is not timed.
    #[inline]
    pub fn begin(timer: Timer) -> Token {
        timer.0.scope()
    }

    /// Like [`begin`], but goes on with a call that had to be ended, and so counts no new one.
    pub fn begin_again(timer: Timer) -> Token {
        reopen(timer.0)
    }

    /// Stands in for [`begin`] on a timer that is not selected. If this thread selects the timer
    /// before the call ends, the call is timed from then on.
    pub fn begin_when_selected(timer: Timer) -> Token {
        timer.0.remember(false)
    }

    /// The same for [`Timer::start`]. Such a call must be ended with [`stop`].
    pub fn start_when_selected(timer: Timer) {
        timer.0.remember(true);
    }

    /// [`Timer::stop`], for a timer that may have been given to [`start_when_selected`].
    #[inline]
    pub fn stop(timer: Timer) {
        timer.0.forget();
        timer.stop();
    }

    /// The name that a timer or a user event was defined with. Its address tells them apart.
    #[inline]
    pub fn name_of(timer: Timer) -> Option<&'static str> {
        timer.0.name()
    }

    /// Its number in the run file.
    pub fn number_of(timer: Timer) -> Option<u32> {
        timer.0.number()
    }

    /// Has readers show it under another name or in other groups. An empty text changes nothing.
    pub fn rename(timer: Timer, name: &str, groups: &str) {
        timer.0.rename(name, groups);
    }

    /// Records that this thread's innermost timer has waited since `start`.
    ///
    /// `object` says which lock, channel or queue it was, and is defined with `Kind::Value`.
    /// `released_by` comes from the thread that ended the wait, if that is known.
    pub fn end_wait(
        start: WaitStart,
        kind: WaitKind,
        object: Option<Timer>,
        released_by: Option<Release>,
    ) {
        imp::adapter::end_wait(start, kind, object.map(|name| name.0), released_by);
    }
}

/// A probe at a static call site of an adapter. It is as cheap as the program's own probes.
#[cfg(tau_on)]
#[doc(hidden)]
#[macro_export]
macro_rules! __adapter_probe {
    ($kind:expr, $groups:expr, $name:expr, $paradigm:expr, $role:expr) => {{
        use $crate::__private::{Description, Probe, Site, adapter_site};
        static SITE: Site = adapter_site($kind, $groups, $name, ($paradigm, $role));
        Probe::new(&SITE, || Description { site: &SITE, closure: "", compute_name: None })
    }};
}

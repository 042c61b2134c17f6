//! The methods that the macros call. Each is the body of the macro with about that name.
#![expect(missing_docs, reason = "the macros are documented")]

use crate::api::{Scope, Timer};
use crate::imp;

/// One instantiation of a call site.
#[derive(Clone, Copy)]
pub struct Probe(pub(crate) imp::Probe);

#[cfg(not(tau_on))]
impl Probe {
    pub const OFF: Self = Self(imp::Probe);

    /// The type is opaque, as it is when the future is wrapped.
    #[inline(always)]
    pub fn future<F: Future>(self, future: F) -> impl Future<Output = F::Output> {
        future
    }
}

#[cfg(tau_on)]
impl Probe {
    #[inline(always)]
    pub fn new(
        site: &'static imp::hidden::Site,
        describe: fn() -> imp::hidden::Description,
    ) -> Self {
        Self(imp::Probe::new(site, describe))
    }

    /// Whether it is known not to be selected. This is one load.
    #[inline(always)]
    pub fn is_off(self) -> bool {
        self.0.is_off()
    }

    #[inline(always)]
    pub fn compact_scope(self) -> imp::hidden::CompactScope {
        self.0.compact_scope()
    }

    #[inline(always)]
    pub fn inline_scope(self) -> imp::hidden::InlineScope {
        self.0.inline_scope()
    }

    #[inline(always)]
    pub fn future<F: Future>(self, future: F) -> imp::Timed<F> {
        self.0.future(future)
    }
}

impl Probe {
    #[inline(always)]
    pub fn is_selected(self) -> bool {
        self.0.is_selected()
    }

    #[inline(always)]
    pub fn scope(self) -> Scope {
        Scope::new(self.0.begin())
    }

    #[inline(always)]
    pub fn timer(self) -> Timer {
        Timer(imp::Timer::at(self.0))
    }

    #[inline(always)]
    pub fn named_timer(self, name: &str) -> Timer {
        Timer(imp::Timer::named_at(self.0, name))
    }

    #[inline(always)]
    pub fn no_timer(self) -> Timer {
        Timer(imp::Timer::off())
    }

    #[inline(always)]
    pub fn value(self, value: f64) {
        self.0.value(value);
    }

    #[inline(always)]
    pub fn named_value(self, name: &str, value: f64) {
        self.0.named_value(name, value);
    }

    #[inline(always)]
    pub fn sent(self, peer: u32, tag: i32, bytes: u64) {
        self.0.sent(peer, tag, bytes);
    }

    #[inline(always)]
    pub fn received(self, peer: u32, tag: i32, bytes: u64) {
        self.0.received(peer, tag, bytes);
    }
}

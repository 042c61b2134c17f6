//! The runtime that is compiled out: the same shapes as `on`, with nothing in them.

#[expect(missing_docs, reason = "the runtime's own items are documented")]
pub mod bridge;
pub mod track;

use core::fmt::{self, Display};

#[expect(missing_docs, reason = "the runtime's own items are documented")]
pub mod plumbing {
    pub use super::bridge;
    use super::*;

    pub const ENABLED: bool = false;

    pub type ComputeName = fn(&mut dyn fmt::Write) -> fmt::Result;

    #[derive(Clone, Copy)]
    pub struct Probe;

    impl Probe {
        #[inline(always)]
        pub fn is_selected(self) -> bool {
            false
        }
        #[inline(always)]
        pub fn scope(self) -> crate::Scope {
            crate::Scope::new(Token)
        }
        #[inline(always)]
        pub fn timer(self) -> crate::Timer {
            crate::Timer(Timer)
        }
        #[inline(always)]
        pub fn named_timer(self, _: &str) -> crate::Timer {
            self.timer()
        }
        #[inline(always)]
        pub fn no_timer(self) -> crate::Timer {
            self.timer()
        }
        /// The type is opaque, as it is when the future is wrapped.
        #[inline(always)]
        pub fn future<F: Future>(self, future: F) -> impl Future<Output = F::Output> {
            future
        }
        #[inline(always)]
        pub fn value(self, _: f64) {}
        #[inline(always)]
        pub fn named_value(self, _: &str, _: f64) {}
        #[inline(always)]
        pub fn sent(self, _: u32, _: i32, _: u64) {}
        #[inline(always)]
        pub fn received(self, _: u32, _: i32, _: u64) {}
    }
}

#[derive(Clone, Copy)]
pub struct Token;

#[inline(always)]
pub fn end(_: Token) {}

#[derive(Clone, Copy)]
pub struct Timer;

impl Timer {
    #[inline(always)]
    pub fn new(_: &str) -> Self {
        Self
    }
    #[inline(always)]
    pub fn start(self) {}
    #[inline(always)]
    pub fn stop(self) {}
    #[inline(always)]
    pub fn scope(self) -> Token {
        Token
    }
}

#[derive(Clone, Copy)]
pub struct Context;

impl Context {
    #[inline(always)]
    pub fn current() -> Self {
        Self
    }
    #[inline(always)]
    pub fn enter(self) -> Token {
        Token
    }
}

#[inline(always)]
pub fn carry_future<F>(future: F) -> F {
    future
}

#[derive(Clone, Copy)]
pub struct Dependency;

impl Dependency {
    #[inline(always)]
    pub fn new() -> Self {
        Self
    }
    #[inline(always)]
    pub fn met(self) {}
}

#[cfg(feature = "std")]
pub fn apply_flag(flag: &str, _: &str) {
    use std::io::Write;
    let warning = "has no effect: this program was built without tau's feature `enable`";
    let _ = writeln!(std::io::stderr(), "tau: {flag} {warning}");
}

#[inline(always)]
pub fn select(_: &str) {}

#[inline(always)]
pub fn set_node(_: u32) {}

#[inline(always)]
pub fn metadata(_: &str, _: &dyn Display) {}

#[inline(always)]
pub fn dump() {}

#[inline(always)]
pub fn count_allocation(_: usize) {}

//! The values that the API hands out, compiled out.

use crate::definition::Definition;

#[derive(Clone, Copy)]
pub struct Token;
#[derive(Clone, Copy)]
pub struct Probe;
#[derive(Clone, Copy)]
pub struct Timer;
#[derive(Clone, Copy)]
pub struct Context;
#[derive(Clone, Copy)]
pub struct Dependency;
#[derive(Default)]
pub struct SharedCall(());
pub struct Task;

impl Probe {
    #[inline(always)]
    pub fn is_selected(self) -> bool {
        false
    }
    #[inline(always)]
    pub fn begin(self) -> Token {
        Token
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

impl Timer {
    #[inline(always)]
    pub fn new(_: &str) -> Self {
        Self
    }
    #[inline(always)]
    pub fn define(_: &Definition) -> Self {
        Self
    }
    #[inline(always)]
    pub fn at(_: Probe) -> Self {
        Self
    }
    #[inline(always)]
    pub fn named_at(_: Probe, _: &str) -> Self {
        Self
    }
    #[inline(always)]
    pub fn off() -> Self {
        Self
    }
    #[inline(always)]
    pub fn is_selected(self) -> bool {
        false
    }
    #[inline(always)]
    pub fn start(self) {}
    #[inline(always)]
    pub fn stop(self) {}
    #[inline(always)]
    pub fn scope(self) -> Token {
        Token
    }
    #[inline(always)]
    pub fn value(self, _: f64) {}
}

impl Context {
    #[inline(always)]
    pub fn current() -> Self {
        Self
    }
    #[inline(always)]
    pub fn enter(self) -> Task {
        Task
    }
}

impl Dependency {
    #[inline(always)]
    pub fn new() -> Self {
        Self
    }
    #[inline(always)]
    pub fn met(self) {}
}

impl SharedCall {
    #[inline(always)]
    pub fn reset(&self, _: Timer) {}
    #[inline(always)]
    pub fn enter(&self) {}
    #[inline(always)]
    pub fn exit(&self) {}
    #[inline(always)]
    pub fn finish<F>(&self, _: impl FnOnce() -> F) {}
}

impl Task {
    #[inline(always)]
    pub fn idle(_: Timer, _: bool) -> Self {
        Self
    }
}

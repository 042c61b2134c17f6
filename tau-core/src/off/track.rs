//! Logical tracks, compiled out.

#[cfg(feature = "std")]
use std::{ops::Range, time::Instant};

use super::handles::{Dependency, Timer};

#[derive(Clone, Copy)]
pub struct Track;
pub struct Queued;
pub struct Interval;

impl Track {
    #[inline(always)]
    pub fn new(_: &str) -> Self {
        Self
    }
    #[inline(always)]
    pub fn begin(self, _: Timer) -> Interval {
        Interval
    }
    #[inline(always)]
    pub fn enqueue(self, _: Timer) -> Queued {
        Queued
    }
    #[cfg(feature = "std")]
    #[inline(always)]
    pub fn record(self, _: Timer, _: Range<Instant>) -> Dependency {
        Dependency
    }
}

impl Queued {
    #[inline(always)]
    pub fn after(self, _: Dependency) -> Self {
        self
    }
    #[inline(always)]
    pub fn begin(self) -> Interval {
        Interval
    }
    #[cfg(feature = "std")]
    #[inline(always)]
    pub fn ran(self, _: Range<Instant>) -> Dependency {
        Dependency
    }
}

impl Interval {
    #[inline(always)]
    pub fn after(self, _: Dependency) -> Self {
        self
    }
    #[inline(always)]
    pub fn end(self) -> Dependency {
        Dependency
    }
}

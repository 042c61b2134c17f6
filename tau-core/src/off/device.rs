//! Devices, compiled out.

use std::ops::Range;
use std::time::Instant;

use super::handles::Timer;
use crate::definition::DeviceWork;

#[derive(Clone, Copy, Default)]
pub struct Launch(());
pub struct Device;

impl Launch {
    #[inline(always)]
    pub fn here() -> Self {
        Self(())
    }
    #[inline(always)]
    pub fn sent(self) -> Self {
        self
    }
    #[inline(always)]
    pub fn done(&self) -> u64 {
        0
    }
    #[inline(always)]
    pub fn for_part(self) -> Self {
        self
    }
}

impl Device {
    #[inline(always)]
    pub fn new(_: &str) -> Self {
        Self
    }
    #[inline(always)]
    pub fn record(
        &mut self,
        _: (u32, Launch),
        _: (Timer, DeviceWork, u64),
        _: Range<Instant>,
        _: &[u64],
    ) {
    }
}

#[inline(always)]
pub fn begin_wait() -> u64 {
    0
}

#[inline(always)]
pub fn end_wait(_: u64, _: &[u64]) {}

#[inline(always)]
pub fn report_lost(_: &str, _: u64) {}

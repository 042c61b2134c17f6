//! What `tau-rayon` and `tau-layer` call, compiled out.

use crate::{Context, Timer};

pub struct Task;
#[derive(Default)]
pub struct SharedCall(());

/// It has a destructor in both builds.
impl Drop for Task {
    #[inline(always)]
    fn drop(&mut self) {}
}

#[inline(always)]
pub fn is_recording() -> bool {
    false
}
#[inline(always)]
pub fn is_tracing() -> bool {
    false
}
#[inline(always)]
pub fn is_selected(_: Timer) -> bool {
    false
}
#[inline(always)]
pub fn define_timer(_: &str, _: &str, _: &str, _: (&str, u32), _: u8) -> Timer {
    Timer(super::Timer)
}
#[inline(always)]
pub fn value(_: Timer, _: f64) {}
#[inline(always)]
pub fn task(_: Context) -> Task {
    Task
}
#[inline(always)]
pub fn register_thread() {}
#[inline(always)]
pub fn wait(_: bool) -> Task {
    Task
}

impl SharedCall {
    #[inline(always)]
    pub fn reset(&self, _: Timer) {}
    #[inline(always)]
    pub fn enter(&self) {}
    #[inline(always)]
    pub fn exit(&self) {}
    #[inline(always)]
    pub fn finish(&self) {}
}

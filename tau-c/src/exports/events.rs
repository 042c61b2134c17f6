//! User events, messages, and the events about memory.

use std::ffi::c_int;
use std::sync::atomic::Ordering::Relaxed;

use tau::__private::adapter;

use super::Handle;
use crate::contexts;
use crate::memory::{self, FIGURES};
use crate::panics::contained;
use crate::text::Text;
use crate::timer::Timer;

#[unsafe(no_mangle)]
extern "C" fn tau_c_define_event(name: Text) -> Handle {
    contained(|| Timer::event(&name.name()))?
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn tau_c_event(event: Handle, value: f64) {
    event.inspect(|event| adapter::value(event.inner, value));
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn tau_c_context_event(event: Handle, value: f64) {
    tau_c_event(event, value);
    if let Some(event) =
        event.filter(|it| it.has_contexts.load(Relaxed) && adapter::is_selected(it.inner))
    {
        contained(|| contexts::record_here(event.name(), value));
    }
}

#[unsafe(no_mangle)]
extern "C" fn tau_c_enable_contexts(event: Handle, is_enabled: c_int) {
    event.inspect(|event| event.has_contexts.store(is_enabled != 0, Relaxed));
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn tau_c_sent(tag: c_int, destination: c_int, bytes: i64) {
    if destination >= 0 {
        tau::send!(destination, tag, bytes.max(0));
    }
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn tau_c_received(tag: c_int, source: c_int, bytes: i64) {
    if source >= 0 {
        tau::recv!(source, tag, bytes.max(0));
    }
}

#[unsafe(no_mangle)]
extern "C" fn tau_c_record_memory(figure: c_int) {
    contained(|| FIGURES[figure as usize].record());
}

#[unsafe(no_mangle)]
extern "C" fn tau_c_track_memory(figure: c_int) {
    contained(|| FIGURES[figure as usize].track());
}

#[unsafe(no_mangle)]
extern "C" fn tau_c_enable_memory(figure: c_int, is_enabled: c_int) {
    contained(|| FIGURES[figure as usize].enable(is_enabled != 0));
}

#[unsafe(no_mangle)]
extern "C" fn tau_c_set_period(seconds: c_int) {
    memory::set_period(seconds);
}

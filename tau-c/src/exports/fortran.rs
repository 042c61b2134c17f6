//! TAU's subroutines for Fortran. Every argument comes by reference, and the lengths of strings come last.

use std::borrow::Cow;
use std::ffi::c_int;

use tau::__private::adapter::{self, Kind};

use super::{Handle, events, process};
use crate::memory::{self, Figure};
use crate::panics::contained;
use crate::recording::Recording;
use crate::text::{self, Text};
use crate::timer::{self, Description, Timer};
use crate::{groups, parameters, switches};

/// A program's `integer :: profiler(2)`, which holds a handle. It need not be aligned for one.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct Variable(*mut Handle);

impl Variable {
    fn get(self) -> Handle {
        // SAFETY: TAU asks for 8 bytes that are zero at first, and only `set` writes to them.
        unsafe { self.0.read_unaligned() }
    }

    fn set(self, handle: Handle) {
        // SAFETY: as in `get`. Threads that race for it write equal handles.
        unsafe { self.0.write_unaligned(handle) }
    }

    fn set_once(self, make: impl FnOnce() -> Handle) {
        if self.get().is_none() {
            self.set(make());
        }
    }
}

/// A string without its padding, and without the `&` and the blanks of a continued line.
fn string<'a>(start: *const u8, length: c_int) -> Cow<'a, str> {
    // SAFETY: the compiler passes that many bytes, which last until the call returns.
    let bytes = (length > 0).then(|| unsafe { std::slice::from_raw_parts(start, length as usize) });
    let bytes = bytes.unwrap_or_default();
    let whole = text::name(bytes.split(|&byte| byte == 0).next().unwrap_or(bytes).trim_ascii());
    if whole.contains('&') {
        whole.split('&').map(str::trim_start).collect::<String>().into()
    } else {
        whole
    }
}

/// A name may begin with a group, as in `IO>read`.
fn define(kind: Kind, text: &str) -> Handle {
    let (bits, name) = match text.split_once('>') {
        Some((group, name)) if !group.is_empty() && !name.is_empty() && !group.contains('<') => {
            (groups::bits_of(group), name)
        }
        _ => (groups::ALL, text),
    };
    Timer::define(name, Description::plain(kind, bits))
}

/// Each body's result is dropped, and a panic in it goes no further.
macro_rules! subroutines {
    ($($($name:ident)|+: $parameters:tt $body:block)*) => {
        $($(
            #[unsafe(no_mangle)]
            extern "C" fn $name $parameters {
                contained(|| $body);
            }
        )+)*
    };
}

type Chars = *const u8;

subroutines! {
    tau_profile_init_: () { adapter::split_arguments("--profile", std::env::args_os()).0.map(|it| tau::select(&it)) }
    tau_profile_set_node_: (node: &c_int) { process::tau_c_set_node(*node) }
    tau_profile_set_context_ | tau_register_thread_: () {}
    tau_profile_exit_: (text: Chars, n: c_int) {
        tau::metadata("Exit Message", string(text, n));
        process::tau_c_dump();
    }
    tau_metadata_: (key: Chars, value: Chars, n: c_int, m: c_int) { tau::metadata(&string(key, n), string(value, m)) }

    tau_profile_timer_: (it: Variable, name: Chars, n: c_int) { it.set_once(|| define(Kind::Timer, &string(name, n))) }
    tau_phase_create_static_: (it: Variable, name: Chars, n: c_int) { it.set_once(|| define(Kind::Phase, &string(name, n))) }
    tau_profile_timer_dynamic_: (it: Variable, name: Chars, n: c_int) { it.set(define(Kind::Timer, &string(name, n))) }
    tau_phase_create_dynamic_: (it: Variable, name: Chars, n: c_int) { it.set(define(Kind::Phase, &string(name, n))) }
    tau_profile_dynamic_iter_: (number: &c_int, it: Variable, name: Chars, n: c_int) {
        it.set(define(Kind::Timer, &format!("{}[{number}]", string(name, n))))
    }
    tau_phase_dynamic_iter_: (number: &c_int, it: Variable, name: Chars, n: c_int) {
        it.set(define(Kind::Phase, &format!("{}[{number}]", string(name, n))))
    }
    tau_profile_start_ | tau_phase_start_: (it: Variable) { it.get().map(Timer::start) }
    tau_profile_stop_ | tau_phase_stop_: (it: Variable) { it.get().map(Timer::stop) }
    tau_start_ | tau_pure_start_ | tau_static_timer_start_: (name: Chars, n: c_int) {
        Timer::named(Kind::Timer, &string(name, n)).map(Timer::start)
    }
    tau_static_phase_start_: (name: Chars, n: c_int) { Timer::named(Kind::Phase, &string(name, n)).map(Timer::start) }
    tau_stop_ | tau_pure_stop_ | tau_static_timer_stop_ | tau_static_phase_stop_: (name: Chars, n: c_int) {
        Timer::named(Kind::Timer, &string(name, n)).map(Timer::stop)
    }
    // As in TAU, these number the calls by themselves.
    tau_dynamic_timer_start_: (_: Chars, name: Chars, n: c_int) { timer::start_or_stop_numbered(Kind::Timer, &string(name, n), true) }
    tau_dynamic_phase_start_: (_: Chars, name: Chars, n: c_int) { timer::start_or_stop_numbered(Kind::Phase, &string(name, n), true) }
    tau_dynamic_timer_stop_ | tau_dynamic_phase_stop_: (_: Chars, name: Chars, n: c_int) {
        timer::start_or_stop_numbered(Kind::Timer, &string(name, n), false)
    }
    tau_profile_param_1l_: (name: Chars, value: &c_int, n: c_int) { parameters::begin(&string(name, n), (*value).into()) }

    tau_enable_instrumentation_: () { switches::pause(false) }
    tau_disable_instrumentation_: () { switches::pause(true) }
    tau_enable_all_groups_: () { switches::enable_groups(groups::ALL, true) }
    tau_disable_all_groups_: () { switches::enable_groups(groups::ALL, false) }
    tau_enable_group_name_: (name: Chars, n: c_int) { switches::enable_groups(groups::bits_of(&string(name, n)), true) }
    tau_disable_group_name_: (name: Chars, n: c_int) { switches::enable_groups(groups::bits_of(&string(name, n)), false) }

    tau_register_event_ | tau_register_context_event_: (it: Variable, name: Chars, n: c_int) {
        it.set_once(|| Timer::event(&string(name, n)))
    }
    tau_event_: (it: Variable, value: &f64) { events::tau_c_event(it.get(), *value) }
    tau_context_event_: (it: Variable, value: &f64) { events::tau_c_context_event(it.get(), *value) }
    tau_report_statistics_: () { process::tau_c_report(0) }
    tau_report_thread_statistics_: () { process::tau_c_report(1) }
    tau_trace_sendmsg_: (tag: &c_int, to: &c_int, bytes: &c_int) { events::tau_c_sent(*tag, *to, (*bytes).into()) }
    tau_trace_recvmsg_: (tag: &c_int, from: &c_int, bytes: &c_int) { events::tau_c_received(*tag, *from, (*bytes).into()) }

    tau_track_memory_: () { Figure::Heap.track() }
    tau_track_memory_here_: () { Figure::Heap.record() }
    tau_enable_tracking_memory_: () { Figure::Heap.enable(true) }
    tau_disable_tracking_memory_: () { Figure::Heap.enable(false) }
    tau_track_memory_headroom_: () { Figure::Headroom.track() }
    tau_track_memory_headroom_here_: () { Figure::Headroom.record() }
    tau_enable_tracking_memory_headroom_: () { Figure::Headroom.enable(true) }
    tau_disable_tracking_memory_headroom_: () { Figure::Headroom.enable(false) }
    tau_track_memory_footprint_: () { Figure::Footprint.track() }
    tau_track_memory_footprint_here_: () { Figure::Footprint.record() }
    tau_set_interrupt_interval_: (seconds: &c_int) { memory::set_period(*seconds) }

    tau_db_dump_: () { process::tau_c_dump() }
    tau_db_dump_incr_: () { process::tau_c_dump_as(Text(c"dump".as_ptr()), 1) }
    tau_db_dump_prefix_: (prefix: Chars, n: c_int) { Recording::now().dump(&string(prefix, n), false, None) }
    tau_db_purge_: () { process::tau_c_purge() }
    tau_profile_snapshot_: (name: Chars, n: c_int) { process::snapshot(&string(name, n), None) }
    tau_profile_snapshot_1l_: (name: Chars, number: &c_int, n: c_int) { process::snapshot(&string(name, n), Some((*number).into())) }
}

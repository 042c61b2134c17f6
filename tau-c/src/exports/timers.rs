//! Timers, phases and their groups.

use std::ffi::{c_int, c_long, c_ulong};
use std::ptr;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};

use tau::__private::adapter::{Kind, Token, with_text};

use super::Handle;
use crate::list::Table;
use crate::panics::contained;
use crate::stack::Stack;
use crate::text::Text;
use crate::timer::{self, Description, Timer};
use crate::{groups, parameters, switches};

fn kind_of(is_phase: c_int) -> Kind {
    if is_phase == 0 { Kind::Timer } else { Kind::Phase }
}

#[unsafe(no_mangle)]
extern "C" fn tau_c_define(
    name: Text,
    type_name: Text,
    groups: c_ulong,
    signature: Text,
    file: Text,
    line: u32,
) -> Handle {
    tau_c_define_as(0, name, Text(ptr::null()), 0, type_name, groups, signature, file, line)
}

/// If `bracket` is given, the name is followed by it, `number` and `]`.
#[unsafe(no_mangle)]
extern "C" fn tau_c_define_as(
    is_phase: c_int,
    name: Text,
    bracket: Text,
    number: c_long,
    type_name: Text,
    groups: c_ulong,
    signature: Text,
    file: Text,
    line: u32,
) -> Handle {
    contained(|| {
        let [type_name, signature, file] = [&type_name, &signature, &file].map(Text::text);
        let (kind, groups) = (kind_of(is_phase), groups::widened(groups as _));
        let of = Description {
            kind,
            type_name: &type_name,
            groups,
            signature: &signature,
            file: &file,
            line,
        };
        match (name.name(), bracket.text()) {
            (name, bracket) if bracket.is_empty() => Timer::define(name, of),
            (name, bracket) => Timer::define(format_args!("{name}{bracket}{number}]"), of),
        }
    })?
}

#[unsafe(no_mangle)]
extern "C" fn tau_c_begin(timer: Handle) -> Token {
    timer.map_or(0, Timer::begin)
}

#[unsafe(no_mangle)]
extern "C" fn tau_c_end(call: Token) {
    Timer::end(call);
}

#[unsafe(no_mangle)]
extern "C" fn tau_c_start(timer: Handle) {
    timer.inspect(|timer| timer.start());
}

#[unsafe(no_mangle)]
extern "C" fn tau_c_stop(timer: Handle) {
    timer.inspect(|timer| timer.stop());
}

#[unsafe(no_mangle)]
extern "C" fn tau_c_start_named(name: Text) {
    contained(|| tau_c_start(Timer::named(Kind::Timer, &name.name())));
}

#[unsafe(no_mangle)]
extern "C" fn tau_c_stop_named(name: Text) {
    contained(|| tau_c_stop(Timer::named(Kind::Timer, &name.name())));
}

#[unsafe(no_mangle)]
extern "C" fn tau_c_start_named_phase(name: Text) {
    contained(|| tau_c_start(Timer::named(Kind::Phase, &name.name())));
}

#[unsafe(no_mangle)]
extern "C" fn tau_c_numbered(name: Text, is_phase: c_int, starts: c_int) {
    contained(|| timer::start_or_stop_numbered(kind_of(is_phase), &name.name(), starts != 0));
}

thread_local! {
    /// The timers that were started by a macro whose partner does not say which one to stop.
    static UNNAMED: Stack<Handle> = const { Stack::new() };
}

#[unsafe(no_mangle)]
extern "C" fn tau_c_push(timer: Handle) {
    UNNAMED.with(|started| started.push(timer));
    tau_c_start(timer);
}

/// Stops that timer, or with none the latest that was pushed.
#[unsafe(no_mangle)]
extern "C" fn tau_c_pop(timer: Handle) {
    let is_it = |it: Handle| timer.is_none() || it.map(ptr::from_ref) == timer.map(ptr::from_ref);
    tau_c_stop(UNNAMED.with(|started| started.remove_last(is_it)).flatten().or(timer));
}

static MAPPED: Table<AtomicPtr<Timer>, 1024> = Table::new();

#[unsafe(no_mangle)]
extern "C" fn tau_c_map(key: c_ulong, timer: *mut Timer) {
    MAPPED.get_or_add(key as usize, AtomicPtr::default).inspect(|it| it.store(timer, Release));
}

#[unsafe(no_mangle)]
extern "C" fn tau_c_mapped(key: c_ulong) -> *mut Timer {
    MAPPED.get(key as usize).map_or(ptr::null_mut(), |it| it.load(Acquire))
}

#[unsafe(no_mangle)]
extern "C" fn tau_c_parameter(name: Text, value: c_long) {
    contained(|| parameters::begin(&name.name(), value as _));
}

#[unsafe(no_mangle)]
extern "C" fn tau_c_rename(timer: Handle, name: Text) {
    contained(|| timer.inspect(|timer| timer.rename(&name.name(), "")));
}

#[unsafe(no_mangle)]
extern "C" fn tau_c_regroup(timer: Handle, bits: c_ulong) {
    let names = groups::names_of(groups::widened(bits as _));
    contained(|| timer.inspect(|timer| with_text(names, |names| timer.rename("", names))));
}

#[unsafe(no_mangle)]
extern "C" fn tau_c_regroup_innermost(bits: c_ulong) {
    tau_c_regroup(Timer::innermost(), bits);
}

#[unsafe(no_mangle)]
extern "C" fn tau_c_group(names: Text) -> c_ulong {
    contained(|| groups::bits_of(&names.text())).unwrap_or(0) as _
}

#[unsafe(no_mangle)]
extern "C" fn tau_c_enable_groups(bits: c_ulong, is_enabled: c_int) {
    switches::enable_groups(groups::widened(bits as _), is_enabled != 0);
}

#[unsafe(no_mangle)]
extern "C" fn tau_c_pause(is_paused: c_int) {
    switches::pause(is_paused != 0);
}

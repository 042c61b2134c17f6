//! The hooks that `-finstrument-functions` calls at the entry and the exit of every function.
//!
//! They take no lock of their own, nor the loader's main lock. That is because the program's functions
//! also run while a library is being loaded, and in a child that was forked at any moment.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::hint::black_box;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use tau::__private::adapter::{self, Definition, Kind, Paradigm, Role};

use crate::list::List;
use crate::panics::contained;
use crate::symbols;

const BUCKETS: usize = 8192;

/// Timers with the addresses of their functions. If two threads race to add one, both add the same timer.
type Timers = List<(usize, tau::Timer)>;

static KNOWN: [Timers; BUCKETS] = [const { List::new() }; BUCKETS];

thread_local! {
    /// Naming a function allocates, and the program's allocator may be instrumented too.
    static NAMING: Cell<bool> = const { Cell::new(false) };
}

#[inline]
fn timer_of(function: usize) -> Option<&'static tau::Timer> {
    // This probe is in no group, so it is selected whenever anything is. It also starts the runtime.
    let always = tau::__adapter_probe!(Kind::Value, "", "", Paradigm::User, Role::Work);
    if !always.is_selected() || adapter::is_inside() || NAMING.get() {
        return None;
    }
    let bucket = bucket_of(function);
    let known = bucket.find(|known| known.0 == function);
    known.map(|known| &known.1).or_else(|| define(function, bucket))
}

#[inline]
fn bucket_of(function: usize) -> &'static Timers {
    &KNOWN[(function >> 4 ^ function >> 17) % BUCKETS]
}

/// Has the runtime measure what a call costs through these hooks, so that it states the true overhead.
fn measure_hooks() {
    /// No function has this address.
    const FUNCTION: usize = 1;
    let hooks: [extern "C" fn(usize, usize); 2] =
        [__cyg_profile_func_enter, __cyg_profile_func_exit];
    adapter::measure_probe(|timer| {
        NAMING.set(true);
        bucket_of(FUNCTION).add((FUNCTION, timer));
        NAMING.set(false);
        move || black_box(hooks).iter().for_each(|hook| hook(FUNCTION, 0))
    });
}

#[cold]
fn define(function: usize, bucket: &Timers) -> Option<&'static tau::Timer> {
    /// More than finding and demangling a name takes.
    const NAMING_BYTES: usize = 64 << 10;
    static MEASURED: AtomicBool = AtomicBool::new(false);
    let _no_cancel = adapter::NoCancelGuard::begin();
    NAMING.set(true);
    let has_memory = tau_system::can_allocate(NAMING_BYTES);
    NAMING.set(false);
    if !has_memory {
        adapter::warn("memory ran out, so the calls of some functions were not recorded");
        return None;
    }
    if !MEASURED.swap(true, Relaxed) {
        measure_hooks();
    }
    NAMING.set(true);
    let timer = contained(|| {
        let name = symbols::name_of(function);
        &bucket.add((function, adapter::define(&Definition::new(Kind::Timer, &name)))).1
    });
    NAMING.set(false);
    timer
}

#[unsafe(no_mangle)]
extern "C" fn __cyg_profile_func_enter(function: usize, _caller: usize) {
    timer_of(function).inspect(|timer| timer.start());
}

#[unsafe(no_mangle)]
extern "C" fn __cyg_profile_func_exit(function: usize, _caller: usize) {
    timer_of(function).inspect(|timer| timer.stop());
}

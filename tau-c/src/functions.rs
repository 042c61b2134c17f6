//! The hooks that `-finstrument-functions` calls at the entry and the exit of every function.
//!
//! They hold no lock of their own and never ask for the loader's main one: the program's functions
//! also run while a library is being loaded, and in a child that was forked at any moment.
#![allow(unsafe_code)]

use std::cell::Cell;

use tau::__private::{Description, Probe, Site, adapter};

use crate::list::List;
use crate::{contained, symbols};

const BUCKETS: usize = 8192;

/// Timers with the addresses of their functions. Threads that race to add one add equal ones.
type Timers = List<(usize, tau::Timer)>;

static KNOWN: [Timers; BUCKETS] = [const { List::new() }; BUCKETS];

thread_local! {
    /// Naming a function allocates, and the program's allocator may be instrumented too.
    static NAMING: Cell<bool> = const { Cell::new(false) };
}

#[inline]
fn timer_of(function: usize) -> Option<&'static tau::Timer> {
    static SITE: Site = Site::new("", "", 3, "", 0);
    let anything = || Description { site: &SITE, closure: "", compute_name: None };
    if !Probe::new(&SITE, anything).is_selected() || adapter::is_inside() || NAMING.get() {
        return None;
    }
    let bucket = &KNOWN[(function >> 4 ^ function >> 17) % BUCKETS];
    let known = bucket.find(|known| known.0 == function);
    known.map(|known| &known.1).or_else(|| define(function, bucket))
}

#[cold]
fn define(function: usize, bucket: &Timers) -> Option<&'static tau::Timer> {
    let _undisturbed = adapter::Undisturbed::begin();
    NAMING.set(true);
    let timer = contained(|| {
        let name = symbols::name_of(function);
        &bucket.add((function, adapter::define_timer(&name, &name, "", ("", 0), 0))).1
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

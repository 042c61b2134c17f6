//! The hooks that `-finstrument-functions` calls at the entry and the exit of every function.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::sync::{Mutex, PoisonError};

use tau::__private::{Description, Probe, Site, adapter};

use crate::contained;
use crate::symbols::Symbols;

type Timers = std::collections::BTreeMap<usize, &'static tau::Timer>;

const RECENT: usize = 512;

thread_local! {
    /// Timers by the address of their function, so that most calls take no lock.
    static CACHE: [Cell<(usize, Option<&'static tau::Timer>)>; RECENT] =
        const { [const { Cell::new((0, None)) }; RECENT] };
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
    CACHE.with(|cache| {
        let entry = &cache[(function >> 4 ^ function >> 13) % RECENT];
        if entry.get().0 != function {
            entry.set((function, look_up(function)));
        }
        entry.get().1
    })
}

#[cold]
fn look_up(function: usize) -> Option<&'static tau::Timer> {
    static KNOWN: Mutex<(Timers, Symbols)> = Mutex::new((Timers::new(), Symbols::new()));
    NAMING.set(true);
    let timer = contained(|| {
        let (timers, symbols) = &mut *KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
        *timers.entry(function).or_insert_with(|| {
            let name = symbols.name_of(function);
            Box::leak(Box::new(adapter::define_timer(&name, &name, "", ("", 0), 0)))
        })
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

//! Whether hooks record, and what they cost.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use tau::__private::adapter::{self, Hooks, Kind, Paradigm, Role, SignalsHeld};
use tau::__private::{Description, Probe, Site, adapter_site};

use crate::switches;

/// It is in no group, so it is selected whenever anything is.
pub static ALWAYS: Site = adapter_site(Kind::Value, "", "", (Paradigm::User, Role::Work));

/// Whether a call that begins now is to be recorded. The first use starts the runtime.
#[inline]
pub fn is_on() -> bool {
    let describe = || Description { site: &ALWAYS, closure: "", compute_name: None };
    Probe::new(&ALWAYS, describe).is_selected() && !switches::is_paused()
}

static HOLDS_SIGNALS: AtomicBool = AtomicBool::new(false);

/// Delays signals in a program whose handlers may jump, which would leave a probe half done for good.
#[inline]
pub fn uninterrupted() -> Option<SignalsHeld> {
    HOLDS_SIGNALS.load(Relaxed).then(SignalsHeld::begin)
}

/// Has the runtime measure what a call through these hooks costs, unless that has been done.
pub fn measure_once<H: Hooks>() {
    static MEASURED: [AtomicBool; 2] = [const { AtomicBool::new(false) }; 2];
    let measured = &MEASURED[usize::from(H::AUTOMATIC)];
    if !measured.swap(true, Relaxed) {
        HOLDS_SIGNALS.store(adapter::may_jump_from_handlers(), Relaxed);
        if !H::measure() {
            measured.store(false, Relaxed);
        }
    }
}

//! Marks in the trace where a loop of tests has waited for something to arrive.

use std::cell::Cell;

use tau::__private::adapter::EventKind;
use tau_system::polling::Failures;

use crate::trace;

thread_local! {
    static FAILURES: Cell<Option<Failures>> = const { Cell::new(None) };
}

/// Makes a test. `has_found` says what came of it, or gives `None` if there was nothing to find.
#[inline]
pub fn test<R>(call: impl FnOnce() -> R, has_found: impl FnOnce(&R) -> Option<bool>) -> R {
    let before = trace::is_on().then(|| FAILURES.take().and_then(Failures::if_still_idle));
    let result = call();
    if let Some(before) = before {
        note(before, has_found(&result));
    }
    result
}

fn note(before: Option<Failures>, has_found: Option<bool>) {
    match (before, has_found) {
        (Some(before), Some(true)) if before.are_polling() => {
            trace::add(0, EventKind::Polling(true))
        }
        (_, Some(true)) | (None, None) => {}
        _ => {
            if before.is_none() {
                trace::add(0, EventKind::Polling(false));
            }
            FAILURES.set(Some(Failures::with_another(before)));
        }
    }
}

/// Notes that the thread communicates in some other way.
#[inline(always)]
pub fn interrupt() {
    if trace::is_on() {
        FAILURES.set(None);
    }
}

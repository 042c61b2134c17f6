//! CUDA, through CUPTI. The driver calls [`InitializeInjection`] when the program initialises it.
//!
//! Callbacks time the program's calls into the driver, and note where each piece of work was launched
//! (`host`). CUPTI later delivers records of when that work ran (`buffers`), and a thread of ours puts
//! them on tracks (`tracks`). Calls of CUDA's runtime library reach the driver too, so they are covered.

mod buffers;
mod calls;
mod cupti;
mod hidden_waits;
mod host;
mod kernel_names;
mod launches;
mod layout;
mod memory;
mod order;
mod search;
mod shared;
mod tracks;

use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use tau::__private::adapter;

use self::cupti::{Cupti, Failure};
use self::shared::GROUP;
use crate::names;
use crate::panics::contained;

/// Always returns success, so that the program runs whether or not it can be recorded.
#[allow(unsafe_code)]
#[unsafe(no_mangle)]
extern "C" fn InitializeInjection() -> c_int {
    static HAS_STARTED: AtomicBool = AtomicBool::new(false);
    contained(|| {
        let is_wanted = adapter::is_selected(names::timer(GROUP, "cuInit"));
        if is_wanted
            && !HAS_STARTED.swap(true, SeqCst)
            && let Err(reason) = start()
        {
            adapter::warn(&format!("CUDA was not recorded: {reason}"));
        }
    });
    1
}

/// Starts with the first CUPTI that works. If none does, it says why the first did not.
fn start() -> Result<(), String> {
    let mut reason = None;
    for path in search::candidates() {
        let Some(cupti) = Cupti::open(&path) else { continue };
        match cupti.and_then(start_with) {
            Ok(()) => return Ok(()),
            Err(failure) => {
                reason.get_or_insert_with(|| failure.advice(&path));
                if !failure.may_try_another() {
                    break;
                }
            }
        }
    }
    Err(reason.unwrap_or_else(search::advice))
}

fn start_with(cupti: Cupti) -> Result<(), Failure> {
    cupti.check_version()?;
    let subscriber = cupti.subscribe(host::callback)?;
    let cupti = cupti.keep();
    let started = buffers::start(cupti).and_then(|()| host::start(cupti, subscriber));
    match started {
        Ok(()) => tracks::start(cupti),
        Err(_) => cupti.stop(subscriber),
    }
    started
}

//! Whether this copy of the runtime has yet to start (is asleep), is recording, or has finished.

use std::sync::atomic::{AtomicU8, Ordering};

use crate::on::system::cell::Flag;

const ASLEEP: u8 = 0;
const RECORDING: u8 = 1;
const FINISHED: u8 = 2;

static STATE: AtomicU8 = AtomicU8::new(ASLEEP);

#[inline]
pub fn is_recording() -> bool {
    STATE.load(Ordering::Acquire) == RECORDING
}

/// Whether recording has yet to begin.
pub fn is_asleep() -> bool {
    STATE.load(Ordering::Acquire) == ASLEEP
}

pub fn start_recording() {
    STATE.store(RECORDING, Ordering::Release);
}

/// Ends the recording, and returns whether there was one.
pub fn stop_recording() -> bool {
    STATE.compare_exchange(RECORDING, FINISHED, Ordering::AcqRel, Ordering::Acquire).is_ok()
}

/// Whether this copy has started only because it was preloaded, into a program that may have no timers.
pub static IS_PRELOADED: Flag = Flag::new();

/// Whether the program has restricted its system calls. The runtime then makes none.
pub static IS_CONFINED: Flag = Flag::new();

/// Whether the awaits of timed futures are recorded.
pub static WATCHES_AWAITS: Flag = Flag::new();

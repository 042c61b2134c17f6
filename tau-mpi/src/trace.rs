//! Whether there is a trace, kept here so that a run without one need not ask the runtime at each call.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use tau::__private::adapter::{self, EventKind, Message};

static IS_ON: AtomicBool = AtomicBool::new(false);

/// Call it once a recording has begun.
pub fn read_setting() {
    IS_ON.store(adapter::is_tracing(), Relaxed);
}

#[inline(always)]
pub fn is_on() -> bool {
    IS_ON.load(Relaxed)
}

/// The time for something that begins now, and is recorded once it has succeeded. It is 0 without a trace.
#[inline(always)]
pub fn stamp() -> u64 {
    if is_on() { adapter::stamp() } else { 0 }
}

/// Records an event that only a trace holds, at a [`stamp`] or with 0 now.
#[inline(always)]
pub fn add(stamp: u64, event: EventKind) {
    if is_on() {
        adapter::record_at(stamp, event);
    }
}

/// Records a send that began at a [`stamp`].
#[inline(always)]
pub fn sent(stamp: u64, message: Message) {
    match is_on() {
        true => adapter::record_at(stamp, EventKind::Send(message)),
        false => adapter::count_message(true, &message),
    }
}

/// Records a receive that has just completed.
#[inline(always)]
pub fn received(message: Message) {
    match is_on() {
        true => adapter::record(EventKind::Recv(message)),
        false => adapter::count_message(false, &message),
    }
}

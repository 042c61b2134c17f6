//! Adds events to a thread's trace, and saves its window when that is full.

use std::io;

use tau_model::tracefile::layout::Record;
use tau_model::{EventKind, ProblemKind};

use super::recorder::Recorder;
use crate::on::storage::{process, trace_file};
use crate::on::system::memory::Slot;
use crate::on::system::settings::{self, Keep};
use crate::on::system::{clock, os};

/// A segment lists the frames that are open at its start, so that it can be read without the
/// segments before it. This is the most that it lists.
const MAX_LISTED_FRAMES: usize = 2000;

const AT_LIMIT: &str =
    "tau: the trace reached TAU_TRACE_LIMIT, and its later events were dropped\n";
const STOPPED: &str = "tau: the trace was stopped because its disk is getting full; the profile goes \
                       on. Set TRACEDIR to a larger disk, or TAU_TRACE_KEEP=last\n";
const WRAPPED: &str = "tau: the trace keeps only its last part, because its disk is getting full\n";

impl Recorder {
    #[inline]
    pub fn is_tracing(&self) -> bool {
        self.trace_writer.is_on()
    }

    /// Traces an event. Call it before the stack changes for that event. Returns the event's time,
    /// which is never earlier than that of the event before.
    #[inline]
    pub fn trace(&self, now: u64, event: &EventKind) -> u64 {
        if self.is_tracing() { self.write(now, event) } else { now }
    }

    fn write(&self, now: u64, event: &EventKind) -> u64 {
        let writer = &self.trace_writer;
        let now = now.max(writer.last());
        let flushed = writer.is_full().then(|| self.uncounted(|| self.flush())).flatten();
        writer.write(&Record::new(now - writer.last(), event));
        writer.set_last(now);
        if let Some(ticks) = flushed {
            writer.write(&Record::new(0, &EventKind::Flush(ticks)));
        }
        now
    }

    /// Makes room in the window, and returns the ticks that saving it took.
    #[cold]
    fn flush(&self) -> Option<u64> {
        let began = clock::now();
        self.trace_writer.next_segment(self.number, save).then_some(())?;
        if settings::get().trace.as_ref().is_some_and(|trace| trace.keep == Keep::Last) {
            for node in self.stack().take(MAX_LISTED_FRAMES) {
                self.trace_writer.write(&Record::open_frame(node.region().id));
            }
        }
        Some(clock::now().saturating_sub(began))
    }
}

/// Copies a full window to a slot of its own, and returns false if the trace must end instead.
fn save(window: &Slot) -> bool {
    let _uninterrupted = (os::SignalsHeld::begin(), os::NoCancelGuard::begin());
    let mut process = process::lock();
    process.refresh_calibration();
    let Some(trace) = &mut process.trace else { return false };
    let (path, is_ring) = (trace.path, trace.is_ring);
    let (index, is_short_of_space) = (trace.next_slot(), trace.is_short_of_space);
    let notice = match (index, is_short_of_space) {
        (None, false) => Some(AT_LIMIT),
        (None, true) => Some(STOPPED),
        (Some(_), true) if is_ring => Some(WRAPPED),
        (Some(_), _) => None,
    };
    // It is reported once. In a ring, every later save would find the same.
    let notice = notice.filter(|_| !std::mem::replace(&mut trace.has_given_notice, true));
    if let Some(line) = notice {
        process.report(ProblemKind::Lost, &line.trim_start_matches("tau: ").trim_end());
    }
    // In a ring the lock is held during the write. Otherwise another thread could be given the same
    // slot before this one has written it.
    let held = is_ring.then_some(process);
    let write = |index| window.with_bytes(|bytes| trace_file::write_segment(&path, index, bytes));
    let written = index.map(write);
    drop(held);
    // The job may run for hours more, so the user is told now, and not only at the exit.
    notice.into_iter().for_each(os::write_error);
    written.is_some_and(|written| written.inspect_err(report_failure).is_ok())
}

/// Reports that the trace lacks its end, because a write failed.
pub fn report_failure(error: &io::Error) {
    let mut process = process::lock();
    if let Some(path) = process.trace.as_ref().map(|trace| trace.path) {
        let cause = os::cause(error);
        process.report(ProblemKind::Lost, &format_args!("{path}: {cause}; the trace is not whole"));
    }
}

//! The problems that recording reports. The exit warns of each once.

use std::fmt::Display;

use tau_model::ProblemKind;
use tau_model::runfile::layout::{flag, header};

use super::local::with_process;
use super::upcalls::UPCALLS;
use crate::on::storage::process::HEADER;
use crate::on::storage::region::Region;
use crate::on::storage::state;
use crate::on::system::clock::{self, Source};

#[cold]
pub fn report(kind: ProblemKind, text: impl Display) {
    with_process(|process| process.report(kind, &text));
}

pub fn overlap(stopped: &Region, inner: &Region) {
    // During the exit no call begins, so the stop of a recursive one seems to be that of an outer one.
    if !state::is_recording() {
        return;
    }
    report(
        ProblemKind::Repaired,
        format_args!("timers overlap: {stopped} was stopped before {inner}, which ended with it"),
    );
}

pub fn stopped_while_not_running(timer: &Region) {
    // This is no mistake if the timer may have been off when it started, as all are during the exit.
    if with_process(|process| process.has_unseen_starts) == Some(false) && state::is_recording() {
        report(
            ProblemKind::Repaired,
            format_args!("{timer} was stopped while it was not running on that thread"),
        );
    }
}

#[cold]
pub fn not_a_number(event: &Region) {
    report(ProblemKind::Lost, format_args!("{event}: an infinite or NaN value was left out"));
}

/// Reports that the clock stepped back. If it is the cycle counter, the system's clock takes over
/// from `tick`.
#[cold]
pub fn clock_stepped_back(tick: u64) {
    with_process(|process| {
        process.report(ProblemKind::Repaired, &"the clock stepped back; no time was made negative");
        if clock::source() != Source::System {
            clock::fall_back(tick);
            UPCALLS.get().inspect(|upcalls| (upcalls.clock_changed)(process));
            process.metadata("Clock", &"system (the cycle counter stepped back)");
            let flags = HEADER.get().map(|words| &words[header::FLAGS]);
            flags.inspect(|flags| flags.set(flags.get() & !flag::CYCLES));
        }
    });
}

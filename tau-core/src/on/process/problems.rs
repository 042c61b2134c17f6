//! Notes what went wrong in the run file. The same sentence is counted, and warned of once at exit.

use std::fmt::Display;

use tau_model::ProblemKind;
use tau_model::runfile::layout::{PROBLEMS, flag, header, kind};
use tau_system::Fnv;

use super::region::Region;
use super::{HEADER, Process, settings, with};
use crate::on::base::cell::Word;
use crate::on::base::clock::{self, Source};
use crate::on::base::table::{Key, Table};
use crate::on::probe::mode;

/// This many different problems are described.
const MAX_DESCRIBED: u32 = 1000;

pub struct Problems {
    /// The count of each sentence, by its hash.
    counts: Table<Word>,
    described: u32,
}

impl Problems {
    pub const fn new() -> Self {
        Self { counts: Table::new(), described: 0 }
    }
}

impl Process {
    pub fn report(&mut self, kind: ProblemKind, text: &dyn Display) -> Option<()> {
        let known = |text: &dyn Display| self.problems.counts.get(Key::new(Fnv::of(text)));
        let crowded = self.problems.described >= MAX_DESCRIBED && known(text).is_none();
        let text = if crowded { &"more problems than are described" } else { text };
        if let Some(count) = known(text) {
            count.add(1);
            return Some(());
        }
        let number = PROBLEMS.iter().position(|&known| known == kind)? as u64;
        let block = self.store.as_mut()?.add_text(kind::PROBLEM, [number, 1], &[text])?;
        self.problems.described += 1;
        self.problems.counts.insert(Key::new(Fnv::of(text)), &block[2], &mut self.arena)
    }
}

#[cold]
pub fn report(kind: ProblemKind, text: impl Display) {
    with(|process| process.report(kind, &text));
}

pub fn overlap(stopped: &Region, inner: &Region) {
    report(
        ProblemKind::Repaired,
        format_args!("timers overlap: {stopped} was stopped before {inner}, which ended with it"),
    );
}

pub fn stopped_while_not_running(timer: &Region) {
    // It may have been started before it was selected.
    if with(|process| process.sites.reselected) == Some(false) {
        let text = tau_model::display_with(|f| {
            write!(f, "{timer} was stopped while it was not running on that thread")
        });
        report(ProblemKind::Repaired, text);
    }
}

#[cold]
pub fn not_a_number(event: &Region) {
    report(ProblemKind::Lost, format_args!("{event}: an infinite or NaN value was left out"));
}

/// Notes a step back, and goes on from `tick` with the system's clock if the counter was to blame.
#[cold]
pub fn clock_stepped_back(tick: u64) {
    with(|process| {
        process.report(ProblemKind::Repaired, &"the clock stepped back; no time was made negative");
        if clock::source() != Source::System {
            clock::fall_back(tick);
            mode::choose(settings::get());
            process.sites.arm_all();
            process.metadata("Clock", &"system (the cycle counter stepped back)");
            let flags = HEADER.get().map(|words| &words[header::FLAGS]);
            flags.inspect(|flags| flags.set(flags.get() & !flag::CYCLES));
        }
    });
}

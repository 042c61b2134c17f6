//! Defines the metrics other than time in the run file.
//!
//! A *counter* is read whenever a timer starts or stops. A *quantity* is added to the running timer
//! by whoever sees it happen. Both are numbered in one series, in the order of their definitions.

use tau_model::runfile::layout::{UNITS, kind, metric};
use tau_model::{ProblemKind, Unit};
use tau_system::Fnv;

use super::process::Process;
use crate::on::system::table::{Key, Table};

/// The number of each quantity, by the hash of its name.
static QUANTITIES: Table<u32> = Table::new();

/// Adds a metric with these bits of [`metric::FLAGS`], and returns its number.
pub fn define(process: &mut Process, name: &str, unit: Unit, flags: u64) -> Option<u32> {
    if process.metrics as usize == metric::MOST {
        let most = metric::MOST;
        let kind = ProblemKind::Lost;
        process.report(
            kind,
            &format_args!("{name} is not recorded: a run has {most} metrics at most"),
        );
        return None;
    }
    let unit = UNITS.iter().position(|&known| known == unit)?;
    process.define(kind::METRIC, [unit as u64, flags], &[&name])?;
    process.metrics += 1;
    Some(process.metrics - 1)
}

/// The number of the quantity with this name, if it has been defined.
pub fn find_quantity(name: &str) -> Option<u32> {
    QUANTITIES.get(Key::new(Fnv::of(name))).copied()
}

/// Returns the number of the quantity with this name, and defines it first if it is new.
pub fn define_quantity(process: &mut Process, name: &str, unit: Unit, flags: u64) -> Option<u32> {
    find_quantity(name).or_else(|| {
        let number = define(process, name, unit, flags | metric::QUANTITY)?;
        let kept = process.arena.keep(number)?;
        QUANTITIES.insert(Key::new(Fnv::of(name)), kept, &mut process.arena).map(|()| number)
    })
}

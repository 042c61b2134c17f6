//! The metrics other than time: which there are, and how a thread reads them.

use std::cell::Cell;

use tau_model::Unit;
use tau_model::runfile::layout::{UNITS, kind};

use super::Process;
use crate::on::base::cell::Flag;
use crate::on::record::thread;

const METRICS: [(&str, Unit); 2] = [("ALLOCATED_BYTES", Unit::Bytes), ("ALLOCATIONS", Unit::Count)];

/// How many there are.
pub const COUNT: usize = METRICS.len();

/// Whether the program's allocator is wrapped, and whether this recording has the metrics.
static WRAPPED: Flag = Flag::new();
static RECORDED: Flag = Flag::new();

thread_local! {
    static TOTALS: Cell<[u64; COUNT]> = const { Cell::new([0; COUNT]) };
}

#[inline]
pub fn count_allocation(size: usize) {
    if !thread::is_inside() {
        let [bytes, allocations] = TOTALS.get();
        TOTALS.set([bytes.wrapping_add(size as u64), allocations.wrapping_add(1)]);
    } else if !WRAPPED.get() {
        // The runtime's own allocations are not counted, but at start-up they show the wrapper.
        WRAPPED.set(true);
    }
}

/// Decides on the metrics, once start-up has allocated something.
pub fn define(process: &mut Process) {
    RECORDED.set(WRAPPED.get());
    for (name, unit) in METRICS.into_iter().filter(|_| are_recorded()) {
        let unit = UNITS.iter().position(|&known| known == unit).unwrap_or(0);
        process.define(kind::METRIC, [unit as u64, 0], &[&name]);
    }
}

pub fn are_recorded() -> bool {
    RECORDED.get()
}

/// The calling thread's running totals.
#[inline]
pub fn read() -> [u64; COUNT] {
    TOTALS.get()
}

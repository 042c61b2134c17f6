//! Records who allocates memory and who holds it.
//!
//! Only a sample of the allocations is recorded, unless the run is exact. All others cost a countdown, and
//! their frees a look into a filter.

mod blocks;
mod filter;
mod history;
mod ledger;
mod sampler;
pub mod spaces;
pub mod wrapped;

pub use ledger::{note_sizes, note_sizes_if_due};
pub use sampler::Source;

use std::cell::Cell;

use tau_model::runfile::layout::{flag, row};

use self::blocks::Block;
use super::local::{self, IgnoreProbes};
use super::thread::{self, RecorderGuard};
use crate::on::storage::{files, state};
use crate::on::system::hint::cold_path;
use crate::on::system::{clock, os, settings};

/// For the estimate of the overhead: about the most that a sample with a known stack takes, and what the
/// countdown and the filter add to any other allocation. `bench/run memory` measures both.
const MAX_USUAL_TICKS: u64 = 2000;
const UNRECORDED_TICKS: u64 = 8;

thread_local! {
    /// Whether the thread is in an allocator that is wrapped, whose calls of another do not count.
    static IS_IN_WRAPPER: Cell<bool> = const { Cell::new(false) };
}

/// Makes a forked child start afresh. What it has inherited is its parent's.
pub fn forget() {
    ledger::forget();
    spaces::forget();
}

/// Notes that the allocator has returned `address`, which is 0 if it failed.
#[inline(always)]
pub fn allocated(source: Source, address: usize, size: usize) {
    if sampler::may_be_due(source, size) {
        record_if_due(source, address, size);
    }
}

/// Makes an allocation with `call`. Unless that is to be recorded, nothing is left to do after it.
#[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "no call is redirected"))]
#[inline(always)]
pub fn allocate(size: usize, call: impl FnOnce() -> usize) -> usize {
    if !sampler::may_be_due(Source::Malloc, size) {
        return call();
    }
    cold_path();
    let address = call();
    record_if_due(Source::Malloc, address, size);
    address
}

/// Notes that a block is about to be freed. Afterwards another thread might already have its address.
#[inline(always)]
pub fn freeing(address: usize) -> Freed {
    Freed(if filter::may_hold(address) { ledger::remove(address) } else { None })
}

/// A block that was recorded as freed.
pub struct Freed(Option<Block>);

impl Freed {
    /// Notes what `realloc` has returned. The old block stays if that has failed.
    #[inline(always)]
    pub fn replaced(self, source: Source, address: usize, size: usize) {
        match self.0 {
            Some(block) if address == 0 && size > 0 => ledger::restore(block),
            _ => allocated(source, address, size),
        }
    }
}

#[inline(never)]
fn record_if_due(source: Source, address: usize, size: usize) {
    if let Some(due) = sampler::due(source, address, size) {
        record(due, address, size);
    }
}

#[cold]
#[inline(never)]
fn record(due: sampler::Due, address: usize, size: usize) {
    local::notice_fork();
    let is_wanted = address != 0
        && state::is_recording()
        && files::WATCHED.get() & flag::HEAP != 0
        && !local::is_inside()
        && !IS_IN_WRAPPER.get();
    if !is_wanted {
        return sampler::skip(due);
    }
    blocks::prefetch(address);
    let _errno = os::ErrnoGuard::new();
    thread::before_library_call(|| size >= 1 << 20);
    let settings = settings::get();
    let add = |row, began| {
        let (count, previous) = match settings.exact_memory {
            true => (1, 0),
            false => sampler::take(due, (address, size), began, ledger::peak()),
        };
        ledger::add(
            Block { address, size: size as u64, count, is_counted_once: true, born: began, row },
            previous,
        );
        if !settings.takes_looks() {
            note_sizes_if_due(began);
        }
        let ticks = clock::rough().saturating_sub(began);
        sampler::note_cost(ticks);
        (count, ticks)
    };
    // In a program that chooses its own timers, allocating alone does not give a thread a profile.
    if !settings.interposes && !local::top().is_real() {
        let _ignore = IgnoreProbes::as_missed();
        ledger::row_of_other_threads().map(|row| add(row, clock::rough()));
        return;
    }
    let Some(recorder) = RecorderGuard::enter() else { return sampler::skip(due) };
    let began = clock::rough();
    // MPI's start alone allocates from thousands of stacks, none of which tells more than the call's own.
    let is_of_library = recorder.current().region().site.is_of_library() || recorder.is_service();
    let stack = if is_of_library { 0 } else { recorder.native_stack().place() };
    let node = recorder.current().detail().place;
    let Some(row) = recorder.row(row::HEAP, node, stack) else {
        return sampler::skip(due);
    };
    let (count, ticks) = add(row, began);
    // The time of a new stack has been added already. Recording the free takes about half as long as this.
    let ticks = ticks.min(MAX_USUAL_TICKS);
    recorder.spent_on_library_call(ticks + ticks / 2 + count * UNRECORDED_TICKS);
}

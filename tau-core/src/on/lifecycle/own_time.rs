//! Records what the runtime costs besides its probes, for the overhead that reports state.

use tau_model::runfile::layout::header;

use super::{looks, sampling};
use crate::on::storage::process::HEADER;
use crate::on::system::{clock, os};

/// Adds the time since the tick `began`, which the start or the end of the recording has taken.
pub fn add_outside_timers(began: u64) {
    HEADER
        .get()
        .inspect(|words| words[header::START_AND_EXIT].add(clock::now().saturating_sub(began)));
}

/// Records the CPU time that our threads have taken from the program's. Call it while they still run.
///
/// With a CPU to spare they take none. Otherwise a thread is preempted each time that one of ours wakes.
pub fn note_threads() -> Option<()> {
    let (looker, looks) = looks::thread_and_count().filter(|it| it.1 > 0)?;
    let own: u64 = sampling::thread().into_iter().chain([looker]).filter_map(os::cpu_time_of).sum();
    let share = (os::preemptions() as f64 / looks as f64).min(1.0);
    HEADER.get().map(|words| words[header::TAKEN_BY_THREADS].set((own as f64 * share) as u64))
}

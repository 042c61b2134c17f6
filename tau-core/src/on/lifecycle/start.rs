//! Starts the recording.

use tau_model::ProblemKind;
use tau_model::runfile::layout::flag;
use tau_system::Once;

use super::{
    exit, facts, fork, looks, preloaded, process_calls, sampling, signs_of_life, snapshot,
};
use crate::on::interpose;
use crate::on::probes::{self, mode, overhead, selection};
use crate::on::recording::counters::plan;
use crate::on::recording::local::IgnoreProbes;
use crate::on::recording::quantities::ALLOCATOR_IS_WRAPPED;
use crate::on::recording::thread::RecorderGuard;
use crate::on::recording::upcalls::{UPCALLS, Upcalls};
use crate::on::recording::{fresh_child, problems};
use crate::on::storage::process::{self, HEADER, Process};
use crate::on::storage::{files, region, state};
use crate::on::system::{clock, loader, may_have_mpi, os, settings, variables};

/// Starts recording if the environment asks for it, and returns whether this call did so. Only the
/// first call reads the environment.
pub fn start_if_asked() -> bool {
    static CHECKED: Once<()> = Once::new();
    if CHECKED.get().is_some() {
        return false;
    }
    let mut groups = None;
    {
        let (_no_cancel, _ignore) = (os::NoCancelGuard::begin(), IgnoreProbes::begin());
        CHECKED.get_or_init(|| {
            // Even asleep the runtime takes its lock, which a fork must not leave held.
            fork::install_handlers();
            if !has_memory_to_start() {
                let asks =
                    [c"TAU_PROFILE", c"TAU_GROUPS", c"TAU_TRACE", c"TAU_SAMPLING", c"TAU_METRICS"];
                return asks
                    .into_iter()
                    .any(os::has_variable)
                    .then(warn_of_no_memory)
                    .unwrap_or(());
            }
            groups = settings::requested_groups();
            if groups.is_none() && variables::misspellings().count() > 0 {
                install_exit_handler();
            }
        });
    }
    let Some(groups) = groups else { return false };
    select(&groups);
    // Freeing the string must not count as a call of an instrumented allocator.
    let _ignore = IgnoreProbes::begin();
    drop(groups);
    true
}

/// Selects `groups`, and starts recording unless that has happened.
pub fn select(groups: &str) {
    let _no_cancel = os::NoCancelGuard::begin();
    {
        let (_ignore, _files) = (IgnoreProbes::begin(), process::lock_files());
        if state::is_asleep() {
            if has_memory_to_start() { begin(groups) } else { warn_of_no_memory() }
        }
        let process = &mut *process::lock();
        if state::is_recording() && selection::select(Some(groups), process) {
            process.metadata("Groups", &groups);
        }
    }
    // This makes the thread's root begin now, and not at its first timer.
    drop(RecorderGuard::enter());
}

/// A library's copy of the runtime starts only at its first probe, when memory may have run out.
fn has_memory_to_start() -> bool {
    tau_system::can_allocate(100 << 10)
}

fn warn_of_no_memory() {
    os::write_error(files::NO_MEMORY);
}

fn begin(groups: &str) {
    let settings = settings::get();
    UPCALLS.get_or_init(|| Upcalls {
        open_files: open_files_in_child,
        start_threads: start_threads_in_child,
        clock_changed,
    });
    clock::start(settings.clock);
    let began = clock::now();
    mode::choose(settings);
    if settings.has_cursors() {
        probes::prepare();
    }
    // This allocates, which is how a `tau::Allocator` makes itself known before the next line.
    let facts = facts::gather();
    let refusals = plan::choose(ALLOCATOR_IS_WRAPPED.get());
    {
        let mut process = process::lock();
        process.began = clock::now();
        region::define_root(&mut process);
        facts.iter().for_each(|(key, value)| process.metadata(key, value));
    }
    let watched = interpose::choose(groups, ALLOCATOR_IS_WRAPPED.get());
    files::WATCHED.set(watched);
    state::WATCHES_AWAITS.set(watched & flag::LOCKS != 0);
    files::open();
    overhead::record();
    for warning in settings.warnings.iter().chain(&refusals) {
        problems::report(ProblemKind::Note, warning);
    }
    install_exit_handler();
    if snapshot::period().is_some() || settings.takes_looks() || settings.interposes {
        os::stay_loaded();
    }
    let own = begin as *const () as usize;
    // MPI's libraries start threads anyway, and rewrite functions of the C library to take locks.
    if settings.takes_looks()
        && !may_have_mpi()
        && (!loader::is_in_library(own) || loader::is_in(preloaded::LIBRARY, own))
    {
        os::hidden_threads::allow();
    }
    process_calls::watch();
    interpose::install(watched, groups);
    #[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
    settings.interposes.then(|| (super::confinement::watch(), super::children::watch()));
    super::mpi_wrappers::watch();
    snapshot::start();
    signs_of_life::start();
    looks::start();
    sampling::start();
    super::own_time::add_outside_timers(began);
    fresh_child::end();
    state::start_recording();
}

fn install_exit_handler() {
    static INSTALLED: Once<()> = Once::new();
    INSTALLED.get_or_init(|| os::at_exit(exit::at_exit, exit::after_other_threads));
}

fn clock_changed(process: &mut Process) {
    mode::choose(settings::get());
    selection::update_all(process);
}

/// Gives a forked child files of its own. That may be inside the allocator, so nothing here allocates.
fn open_files_in_child() {
    if fresh_child::is_fresh() {
        let (_ignore, _files) = (IgnoreProbes::begin(), process::lock_files());
        // A child that has changed its user has its files already.
        if HEADER.get().is_none() {
            files::open_in_child();
        }
        overhead::record();
    }
}

fn start_threads_in_child() {
    let (_ignore, _files) = (IgnoreProbes::begin(), process::lock_files());
    if fresh_child::is_fresh() {
        snapshot::start();
        looks::start();
        sampling::start_in_child();
        fresh_child::end();
    }
}

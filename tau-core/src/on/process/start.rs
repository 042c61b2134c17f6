//! Wakes the runtime.

use std::sync::atomic::{AtomicU8, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tau_model::ProblemKind;
use tau_system::Once;

use super::{HEADER, PROCESS, facts, fork, lock, problems, region, settings, variables, with};
use crate::on::base::{clock, sys};
use crate::on::meeting;
use crate::on::output::{files, finish, snapshot};
use crate::on::probe::{dormant, mode};
use crate::on::record::thread::{self, Inside, Quiet};
use crate::on::sampling;

const ASLEEP: u8 = 0;
const RECORDING: u8 = 1;
const FINISHED: u8 = 2;

static STATE: AtomicU8 = AtomicU8::new(ASLEEP);

/// Held while files are opened, moved or written whole. That is slow and may allocate, so it is
/// not done under the process's lock; this one is always taken first.
static FILES: Mutex<()> = Mutex::new(());

pub fn lock_files() -> MutexGuard<'static, ()> {
    FILES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Whether no thread holds the lock on files or the process's.
pub fn locks_are_free() -> bool {
    FILES.try_lock().is_ok() && PROCESS.try_lock().is_ok()
}

#[inline]
pub fn is_recording() -> bool {
    STATE.load(Ordering::Acquire) == RECORDING
}

pub fn is_asleep() -> bool {
    STATE.load(Ordering::Acquire) == ASLEEP
}

/// Ends the recording, and returns whether there was one.
pub fn stop_recording() -> bool {
    STATE.compare_exchange(RECORDING, FINISHED, Ordering::AcqRel, Ordering::Acquire).is_ok()
}

pub fn at_load() {
    if meeting::wakes_at_load() {
        start_if_asked();
    }
}

/// Starts recording if the environment asks for it. Only the first call looks.
pub fn start_if_asked() {
    static LOOKED: Once<()> = Once::new();
    let mut groups = None;
    if LOOKED.get().is_none() {
        let (_undisturbed, _quiet) = (sys::Undisturbed::begin(), Quiet::begin());
        LOOKED.get_or_init(|| {
            // Even asleep the runtime takes its lock, which a fork must not leave held.
            fork::install_handlers();
            match meeting::leader() {
                Some(leader) => meeting::follower::join(leader),
                None => groups = settings::requested_groups(),
            }
            if groups.is_none() && meeting::leader().is_none() && variables::slips().count() > 0 {
                watch_for_exit();
            }
        });
    }
    if let Some(groups) = groups {
        wake(&groups);
        let _quiet = Quiet::begin();
        drop(groups);
    }
}

pub fn select(groups: &str) {
    if !thread::is_inside() {
        start_if_asked();
        wake(groups);
        dormant::wake();
    }
}

/// Selects `groups`, and starts recording unless that has happened.
fn wake(groups: &str) {
    let _undisturbed = sys::Undisturbed::begin();
    if let Some(leader) = meeting::leader() {
        return (leader.select)(groups.into());
    }
    {
        let (_quiet, _files) = (Quiet::begin(), lock_files());
        if is_asleep() {
            begin();
        }
        let process = &mut *lock();
        if let Some(groups) = process.sites.select(groups, &mut process.arena) {
            process.metadata("Groups", &groups);
        }
    }
    meeting::announce(groups);
    // This thread's root begins now, and not at its first timer.
    drop(Inside::enter());
}

fn begin() {
    let settings = settings::get();
    clock::start(settings.clock);
    mode::choose(settings);
    let facts = facts::gather();
    let refusals = super::metrics::choose();
    {
        let mut process = lock();
        process.began = clock::now();
        region::define_root(&mut process);
        super::metrics::define(&mut process);
        facts.iter().for_each(|(key, value)| process.metadata(key, value));
    }
    files::open();
    for warning in settings.warnings.iter().chain(&refusals) {
        problems::report(ProblemKind::Note, warning);
    }
    watch_for_exit();
    if snapshot::period().is_some() {
        sys::stay_loaded();
    }
    snapshot::start();
    sampling::start();
    STATE.store(RECORDING, Ordering::Release);
}

fn watch_for_exit() {
    static WATCHING: Once<()> = Once::new();
    WATCHING.get_or_init(|| sys::at_exit(finish::at_exit, finish::after_other_threads));
}

/// Gives a forked child files of its own, if it has none yet. A child that only goes on to `exec`
/// never comes here, and leaves nothing behind. The probe that does may be inside the allocator, so
/// nothing on this path allocates.
pub fn open_files() {
    if HEADER.get().is_none() {
        let (_quiet, _files) = (Quiet::begin(), lock_files());
        if HEADER.get().is_none() {
            lock().metadata("pid", &std::process::id());
            files::open();
            snapshot::start();
            sampling::start_in_child();
        }
    }
}

pub fn set_node(node: u32) {
    if !thread::is_inside() {
        let (_undisturbed, _quiet, _files) =
            (sys::Undisturbed::begin(), Quiet::begin(), lock_files());
        with(|process| process.node = Some(node));
        files::move_to(node);
    }
}

//! Hands profiles to threads, and takes them back for reuse when the threads end.

use std::cell::Cell;
use std::ffi::c_void;
use std::fmt::Display;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tau_model::ranges;
use tau_model::runfile::layout::{kind, pair, thread as layout};
use tau_system::Fnv;

use super::recorder::Recorder;
use crate::on::storage::process::{self, Process};
use crate::on::system::cell::{Flag, Link, Ref, Word};
use crate::on::system::os::{self, ThreadExit};

/// This many threads get a profile each. Later ones continue the profile of one that has ended, so
/// that memory and files grow only with the number of threads that are alive at once.
const DISTINCT_THREADS: u32 = 16;

/// How many ended threads are searched for one of the same name.
const SEARCH: usize = 64;

/// What is known of a thread from its creation.
#[derive(Clone, Copy, PartialEq)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub enum Origin {
    Unknown,
    /// It is a library's own thread.
    Service,
    /// It is an OpenMP worker. It continues the profile of one that has ended, if there is any, since a runtime may
    /// replace its threads at every region. Otherwise each would seem a worker that had little to do.
    Worker,
    /// It is a worker whose number was reserved, so that a team is numbered in the order of its creation.
    Numbered(u32),
}

thread_local!(pub static ORIGIN: Cell<Origin> = const { Cell::new(Origin::Unknown) });

/// Whether OpenMP's workers have ended, or are expected to.
pub static WORKERS_END: Flag = Flag::new();

struct Pool {
    /// The last number given out. The main thread has 0.
    last_number: u32,
    main_is_known: bool,
    /// The profiles of ended threads.
    free: Link<ThreadProfile>,
    /// The same two for the libraries' own threads.
    services: u32,
    free_services: Link<ThreadProfile>,
    /// Those of OpenMP's workers, in the order of their numbers.
    free_workers: Link<ThreadProfile>,
    exit: Option<ThreadExit>,
}

impl Pool {
    const fn new(exit: Option<ThreadExit>) -> Self {
        Self {
            last_number: 0,
            main_is_known: false,
            free: Link::none(),
            services: 0,
            free_services: Link::none(),
            free_workers: Link::none(),
            exit,
        }
    }

    /// The pool is used only under the process's lock, so its own mutex is never contended, nor
    /// held across a fork.
    fn get(_locked: &Process) -> MutexGuard<'static, Self> {
        static POOL: Mutex<Pool> = Mutex::new(Pool::new(None));
        POOL.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Takes a free profile, of a thread with the same name if there is one.
    fn reuse(free: &Link<ThreadProfile>, name_hash: u64) -> Option<&'static ThreadProfile> {
        let links = std::iter::successors(Some(free), |link| Some(&link.get()?.next_free));
        let has_name = |link: &&Link<ThreadProfile>| {
            link.get().is_some_and(|it| it.name_hash.get() == name_hash)
        };
        let link = links.take(SEARCH).find(has_name).unwrap_or(free);
        let profile = link.get()?;
        link.set(profile.next_free.get());
        if profile.name_hash.get() != name_hash && !profile.shared.get() {
            profile.shared.set(true);
            profile.flags.get().add(pair(0, layout::SHARED));
        }
        Some(profile)
    }
}

/// A recorder, with what is needed to pass it to another thread.
pub struct ThreadProfile {
    pub recorder: &'static Recorder,
    /// The word of its thread block that holds the number and flags.
    flags: Ref<Word>,
    name_hash: Word,
    /// Whether threads of different names have used it.
    shared: Flag,
    next_free: Link<ThreadProfile>,
}

/// Returns a profile for the calling thread, which is inside the runtime, and arranges for `at_end`
/// to be called when the thread ends.
pub fn acquire(at_end: extern "C" fn(*mut c_void)) -> Option<&'static ThreadProfile> {
    let mut buffer = [0; 64];
    let (is_main, name) = (os::is_main_thread(), os::thread_name(&mut buffer));
    let of_worker = (!is_main && ORIGIN.get() == Origin::Worker).then(ended_worker).flatten();
    let mut process = process::lock();
    let mut pool = Pool::get(&process);
    let is_main = is_main && !pool.main_is_known;
    pool.main_is_known |= is_main;
    let origin = if is_main { Origin::Numbered(0) } else { ORIGIN.get() };
    let free = match origin {
        Origin::Unknown => Some(&pool.free).filter(|_| pool.last_number >= DISTINCT_THREADS),
        Origin::Service => Some(&pool.free_services).filter(|_| pool.services >= DISTINCT_THREADS),
        Origin::Worker | Origin::Numbered(_) => None,
    };
    let profile = match of_worker.or_else(|| Pool::reuse(free?, Fnv::of(name))) {
        Some(profile) => profile,
        None => {
            let number = match origin {
                Origin::Unknown | Origin::Worker => (pool.last_number += 1, pool.last_number).1,
                Origin::Service => (layout::FIRST_SERVICE + pool.services, pool.services += 1).0,
                Origin::Numbered(0) => 0,
                Origin::Numbered(number) => (ORIGIN.set(Origin::Worker), number).1,
            };
            let name = if is_main { "main" } else { name };
            new_profile(&mut process, number, 0, name, &ranges::list(os::affinity()))?
        }
    };
    pool.exit = pool.exit.or_else(|| ThreadExit::new(at_end));
    let exit = pool.exit;
    drop((pool, process));
    exit.inspect(|exit| exit.arm());
    Some(profile)
}

/// Takes the first profile of a worker that has ended. The runtime does not wait for its old threads before it creates
/// new ones, so this waits a little. It waits in vain only when more workers are alive than ever before.
fn ended_worker() -> Option<&'static ThreadProfile> {
    const ATTEMPTS: usize = 64;
    (0..ATTEMPTS).find_map(|attempt| {
        if attempt > 0 {
            std::thread::sleep(Duration::from_micros(100));
        }
        let process = process::lock();
        let pool = Pool::get(&process);
        pool.free_workers.get().inspect(|first| pool.free_workers.set(first.next_free.get()))
    })
}

/// Whether the next thread would get a profile of its own.
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub fn has_room(process: &Process) -> bool {
    let pool = Pool::get(process);
    pool.last_number < DISTINCT_THREADS || pool.free.get().is_none()
}

/// Reserves the number of a worker that is about to be created, unless it may continue another's profile.
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub fn reserve_number(process: &Process) -> Option<u32> {
    let mut pool = (!WORKERS_END.get()).then(|| Pool::get(process))?;
    pool.last_number += 1;
    Some(pool.last_number)
}

/// Defines the calling thread again if its name has changed. The thread is inside the runtime.
pub fn update_name(profile: &ThreadProfile) -> Option<()> {
    let mut buffer = [0; 64];
    let name = os::thread_name(&mut buffer);
    if Fnv::of(name) != profile.name_hash.get()
        && !profile.shared.get()
        && profile.recorder.number? != 0
    {
        let (mut process, words) = (process::lock(), [profile.flags.get().get(), 0]);
        let block = process.store.as_mut()?.add_text(
            kind::THREAD,
            words,
            &[&name, &ranges::list(os::affinity())],
        )?;
        profile.flags.set(&block[layout::NUMBER_AND_FLAGS]);
        profile.name_hash.set(Fnv::of(name));
    }
    Some(())
}

/// Takes back the profile of a thread that has ended.
pub fn release(profile: &'static ThreadProfile, process: &Process) {
    let pool = Pool::get(process);
    let free = match ORIGIN.get() {
        Origin::Service => &pool.free_services,
        Origin::Worker => {
            WORKERS_END.set(true);
            let is_before = |it: &&ThreadProfile| it.recorder.number < profile.recorder.number;
            let next = |link: &&Link<ThreadProfile>| Some(&link.get().filter(is_before)?.next_free);
            std::iter::successors(Some(&pool.free_workers), next)
                .last()
                .unwrap_or(&pool.free_workers)
        }
        _ => &pool.free,
    };
    profile.next_free.set(free.get());
    free.set(Some(profile));
}

/// Returns a recorder for a new lane of a track.
pub fn new_lane(name: &str, process: &mut Process) -> Option<&'static Recorder> {
    let mut pool = Pool::get(process);
    pool.last_number += 1;
    Some(new_profile(process, pool.last_number, layout::TRACK, name, &"")?.recorder)
}

/// Defines a thread again under another name. A program that renames threads without end is ignored.
pub fn rename(number: u32, name: &str, is_caller: bool, process: &mut Process) -> Option<()> {
    const MAX_RENAMES: u64 = 10_000;
    static RENAMES: Word = Word::new(0);
    RENAMES.add(1);
    let affinity = ranges::list(os::affinity().filter(move |_| is_caller));
    let store = process.store.as_mut().filter(|_| RENAMES.get() <= MAX_RENAMES)?;
    store.add_text(kind::THREAD, [pair(number, 0), 0], &[&name, &affinity]).map(drop)
}

/// Makes a forked child forget its parent's threads.
pub fn forget_all(process: &Process) {
    let mut pool = Pool::get(process);
    *pool = Pool::new(pool.exit);
}

/// Cancels the calls at the ends of threads.
pub fn stop(process: &Process) {
    Pool::get(process).exit.take().into_iter().for_each(ThreadExit::cancel);
}

/// Defines a thread or a lane in the run file.
fn new_profile(
    process: &mut Process,
    number: u32,
    flags: u32,
    name: &str,
    affinity: &dyn Display,
) -> Option<&'static ThreadProfile> {
    let store = process.store.as_mut()?;
    let block = store.add_text(kind::THREAD, [pair(number, flags), 0], &[&name, affinity])?;
    let profile = ThreadProfile {
        recorder: Recorder::new(Some(number), process)?,
        flags: Ref::new(&block[layout::NUMBER_AND_FLAGS]),
        name_hash: Word::new(Fnv::of(name)),
        shared: Flag::new(),
        next_free: Link::none(),
    };
    process.arena.keep(profile)
}

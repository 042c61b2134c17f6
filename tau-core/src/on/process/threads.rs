//! Hands recorders to threads, and takes them back when the threads end.

use std::ffi::c_void;

use tau_model::ranges;
use tau_model::runfile::layout::{kind, pair, thread as layout};
use tau_system::Fnv;

use super::{Process, lock, with};
use crate::on::base::cell::{Flag, Link, Word};
use crate::on::base::sys::{self, ThreadExit};
use crate::on::record::recorder::Recorder;
use crate::on::record::thread;

/// This many threads get a profile each. Later ones go on in the profile of one that has ended,
/// so memory and files follow the threads that are alive.
const DISTINCT_THREADS: u32 = 16;

/// How many ended threads are searched for one of the same name.
const SEARCH: usize = 64;

pub struct Threads {
    /// The last number given out. The main thread has 0.
    last_number: u32,
    main_is_known: bool,
    /// The seats of ended threads.
    free: Link<Seat>,
    exit: Option<ThreadExit>,
}

/// A recorder, with what it takes to pass it on.
pub struct Seat {
    pub recorder: &'static Recorder,
    /// Its thread block's word of number and flags.
    flags: &'static Word,
    name_hash: u64,
    shared: Flag,
    next_free: Link<Seat>,
}

thread_local! {
    static SEAT: std::cell::Cell<Option<&'static Seat>> = const { std::cell::Cell::new(None) };
}

impl Threads {
    pub const fn new() -> Self {
        Self { last_number: 0, main_is_known: false, free: Link::none(), exit: None }
    }

    /// In a forked child.
    pub fn forget_all(&mut self) {
        *self = Self { exit: self.exit, ..Self::new() };
        SEAT.set(None);
    }

    /// Stops watching for threads' ends.
    pub fn stop(&mut self) {
        if let Some(exit) = self.exit.take() {
            exit.cancel();
        }
    }

    pub fn next_number(&mut self) -> u32 {
        self.last_number += 1;
        self.last_number
    }

    /// Takes a free seat, of the same name if there is one.
    fn reuse(&mut self, name_hash: u64) -> Option<&'static Seat> {
        let links = std::iter::successors(Some(&self.free), |link| Some(&link.get()?.next_free));
        let named = |link: &&Link<Seat>| link.get().is_some_and(|seat| seat.name_hash == name_hash);
        let link = links.take(SEARCH).find(named).unwrap_or(&self.free);
        let seat = link.get()?;
        link.set(seat.next_free.get());
        if seat.name_hash != name_hash && !seat.shared.get() {
            seat.shared.set(true);
            seat.flags.add(pair(0, layout::SHARED));
        }
        Some(seat)
    }
}

/// A recorder for the calling thread, which is inside the runtime.
pub fn acquire() -> Option<&'static Recorder> {
    let mut buffer = [0; 64];
    let (is_main, name) = (sys::is_main_thread(), sys::thread_name(&mut buffer));
    let mut process = lock();
    let threads = &mut process.threads;
    let is_main = is_main && !threads.main_is_known;
    threads.main_is_known |= is_main;
    let crowded = !is_main && threads.last_number >= DISTINCT_THREADS;
    let seat = match crowded.then(|| threads.reuse(Fnv::of(name))).flatten() {
        Some(seat) => seat,
        None => {
            let (number, name) = if is_main { (0, "main") } else { (threads.next_number(), name) };
            new_seat(&mut process, number, 0, name, &ranges::list(sys::affinity()))?
        }
    };
    let threads = &mut process.threads;
    threads.exit = threads.exit.or_else(|| ThreadExit::new(release));
    let exit = threads.exit;
    drop(process);
    exit.inspect(|exit| exit.arm());
    SEAT.set(Some(seat));
    Some(seat.recorder)
}

/// Defines a thread or logical track in the run file.
pub fn new_seat(
    process: &mut Process,
    number: u32,
    flags: u32,
    name: &str,
    affinity: &dyn std::fmt::Display,
) -> Option<&'static Seat> {
    let store = process.store.as_mut()?;
    let block = store.add_text(kind::THREAD, [pair(number, flags), 0], &[&name, affinity])?;
    let seat = Seat {
        recorder: Recorder::new(Some(number), process)?,
        flags: &block[layout::NUMBER_AND_FLAGS],
        name_hash: Fnv::of(name),
        shared: Flag::new(),
        next_free: Link::none(),
    };
    process.arena.keep(seat)
}

extern "C" fn release(_: *mut c_void) {
    // Not every system can cancel this call, and at the exit the files are being written.
    if super::is_recording()
        && let Some(seat) = thread::retire().and(SEAT.take())
    {
        with(|process| {
            seat.next_free.set(process.threads.free.get());
            process.threads.free.set(Some(seat));
        });
    }
}

//! What all threads share. Only cold paths come here, and all of it is under one lock.

pub mod facts;
mod fork;
pub mod launcher;
pub mod metrics;
mod names;
pub mod problems;
pub mod region;
pub mod settings;
pub mod sites;
mod start;
pub mod threads;
pub mod variables;

use std::cell::Cell;
use std::fmt::Display;
use std::ops::{Deref, DerefMut};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tau_model::SLOW_POLL_NS;
use tau_model::runfile::layout::{header, kind};

pub use start::*;

use crate::on::base::cell::Link;
use crate::on::base::memory::Arena;
use crate::on::base::{clock, sys};
use crate::on::output::store::{Header, Store};
use crate::on::output::trace_file::TraceFile;
use crate::on::record::figures::SLOW_POLL;
use crate::on::record::thread::Quiet;

pub struct Process {
    pub arena: Arena,
    /// The run file. There is none while asleep, nor in a forked child before its first probe.
    pub store: Option<Store>,
    pub trace: Option<TraceFile>,
    pub sites: sites::Sites,
    pub threads: threads::Threads,
    pub problems: problems::Problems,
    pub regions: u32,
    /// The node that the program set.
    pub node: Option<u32>,
    /// When this process began to record, and when to measure the clock's rate again.
    pub began: u64,
    calibrate_at: u64,
    /// All that has been defined, in order, for a run file that is opened later.
    first_definition: Option<&'static Definition>,
    last_definition: Option<&'static Definition>,
}

/// A text block.
struct Definition {
    kind: u32,
    words: [u64; 2],
    strings: [&'static str; 4],
    next: Link<Definition>,
}

static PROCESS: Mutex<Process> = Mutex::new(Process {
    arena: Arena::new(),
    store: None,
    trace: None,
    sites: sites::Sites::new(),
    threads: threads::Threads::new(),
    problems: problems::Problems::new(),
    regions: 0,
    node: None,
    began: 0,
    calibrate_at: 0,
    first_definition: None,
    last_definition: None,
});

thread_local! {
    /// Whether this thread holds the lock or waits for it, for a signal handler to tell.
    static LOCKING: Cell<bool> = const { Cell::new(false) };
}

/// The run file's header, for those who cannot take the lock.
pub static HEADER: Link<Header> = Link::none();

/// The process's lock. Its holder ignores probes, and must not allocate: a thread that waits for
/// the lock may be in the allocator.
pub struct Locked {
    process: MutexGuard<'static, Process>,
    _locking: Locking,
}

/// Dropped after the lock is released.
struct Locking(#[expect(dead_code, reason = "it is kept to be dropped")] sys::Undisturbed);

impl Drop for Locking {
    fn drop(&mut self) {
        LOCKING.set(false);
    }
}

/// Whether a signal handler has interrupted this thread where it holds the lock.
pub fn is_locked_here() -> bool {
    LOCKING.get()
}

/// Takes the lock on a thread that is already inside the runtime.
pub fn lock() -> Locked {
    let _locking = Locking(sys::Undisturbed::begin());
    LOCKING.set(true);
    Locked { process: PROCESS.lock().unwrap_or_else(PoisonError::into_inner), _locking }
}

/// Works under the lock on any thread, unless this is a signal handler and the thread holds it.
pub fn with<T>(work: impl FnOnce(&mut Process) -> T) -> Option<T> {
    if is_locked_here() {
        return miss(None);
    }
    let _quiet = Quiet::counting_probes();
    Some(work(&mut lock()))
}

impl Deref for Locked {
    type Target = Process;

    fn deref(&self) -> &Process {
        &self.process
    }
}

impl DerefMut for Locked {
    fn deref_mut(&mut self) -> &mut Process {
        &mut self.process
    }
}

/// Counts an event that could not be recorded, and passes `result` on.
#[cold]
pub fn miss<T>(result: T) -> T {
    HEADER.get().map(|words| words[header::MISSED].count_shared());
    result
}

impl Process {
    /// Adds a text block to this process's run file, and to those of children that it forks.
    pub fn define(&mut self, kind: u32, words: [u64; 2], strings: &[&dyn Display]) -> Option<()> {
        let mut kept = [""; 4];
        for (kept, string) in kept.iter_mut().zip(strings) {
            *kept = self.arena.text(string)?;
        }
        self.define_kept(kind, words, kept)
    }

    fn define_kept(
        &mut self,
        kind: u32,
        words: [u64; 2],
        strings: [&'static str; 4],
    ) -> Option<()> {
        let definition =
            self.arena.keep(Definition { kind, words, strings, next: Link::none() })?;
        if let Some(store) = &mut self.store {
            definition.write_to(store)?;
        }
        match self.last_definition.replace(definition) {
            Some(last) => last.next.set(Some(definition)),
            None => self.first_definition = Some(definition),
        }
        Some(())
    }

    pub fn metadata(&mut self, key: &str, value: &dyn Display) {
        self.define(kind::METADATA, [0, 0], &[&key, value]);
    }

    /// Starts to use a new run file, and writes all that was defined before into it.
    pub fn install(&mut self, mut store: Store) {
        let definitions = std::iter::successors(self.first_definition, |known| known.next.get());
        definitions.for_each(|definition| _ = definition.write_to(&mut store));
        HEADER.set(Some(store.header));
        self.store = Some(store);
        self.calibrate();
    }

    /// Measures the clock's rate if the run has lasted twice as long as at the last time, so that
    /// a killed process has a good one too.
    pub fn refresh_calibration(&mut self) {
        if self.store.is_some() && clock::now() >= self.calibrate_at {
            self.calibrate();
        }
    }

    pub fn calibrate(&mut self) {
        clock::calibrate();
        let now = clock::now();
        self.calibrate_at = now.saturating_add(now.saturating_sub(self.began));
        SLOW_POLL.set(((SLOW_POLL_NS - 1) as f64 / clock::tick_ns()) as u64);
        if let Some(words) = HEADER.get() {
            words[header::TICK_NS].set_float(clock::tick_ns());
        }
    }
}

impl Definition {
    fn write_to(&self, store: &mut Store) -> Option<()> {
        let [a, b, c, d] = &self.strings;
        store.add_text(self.kind, self.words, &[a, b, c, d]).map(drop)
    }
}

pub fn metadata(key: &str, value: &dyn Display) {
    let _quiet = Quiet::begin();
    // The value's `Display` is the program's own code, which must not run under the lock.
    let value = value.to_string();
    with(|process| process.metadata(key, &value));
}

//! What all threads share, under the process's lock. Only cold paths take it.
//!
//! There is a second lock for work on whole files. A thread that needs both takes that one first.
//! Signals wait while a thread holds either, so only the handler of a fault can interrupt a holder.

use std::cell::Cell;
use std::fmt::Display;
use std::ops::{Deref, DerefMut};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::LocalKey;

use tau_model::runfile::layout::header;
use tau_model::{ProblemKind, SHORTEST_KEPT_NS, SLOW_POLL_NS};

use super::metadata::{MAX_KEYS, Metadata};
use super::problems::{FirstProblems, Problems};
use super::stacks::Stacks;
use super::store::{Header, Store};
use super::trace_file::TraceFile;
use crate::on::system::cell::{Link, Word};
use crate::on::system::memory::{Arena, HAS_RUN_OUT};
use crate::on::system::{clock, fork_page, os};

pub struct Process {
    pub arena: Arena,
    /// The run file. There is none while asleep, nor in a forked child before it begins to record.
    pub store: Option<Store>,
    pub trace: Option<TraceFile>,
    /// The native stacks that are in the run file.
    pub stacks: Stacks,
    problems: Problems,
    metadata: Metadata,
    /// How many regions and metrics have been defined.
    pub regions: u32,
    pub metrics: u32,
    /// The selected groups, or `None` while nothing is recorded.
    pub selected_groups: Option<&'static str>,
    /// Whether a call may end that was not seen to begin, as after a change of the selection.
    pub has_unseen_starts: bool,
    /// The node that the program set.
    pub node: Option<u32>,
    /// The tick at which this process began to record.
    pub began: u64,
    /// Everything that has been defined, in order, for a run file that is opened later.
    first_definition: Option<&'static TextBlock>,
    last_definition: Option<&'static TextBlock>,
}

/// A definition, in the form of a text block of the run file.
struct TextBlock {
    kind: u32,
    words: [u64; 2],
    strings: [&'static str; 4],
    next: Link<TextBlock>,
}

static PROCESS: Mutex<Process> = Mutex::new(Process {
    arena: Arena::new(),
    store: None,
    trace: None,
    stacks: Stacks::new(),
    problems: Problems::new(),
    metadata: Metadata::new(),
    regions: 0,
    metrics: 0,
    selected_groups: None,
    has_unseen_starts: false,
    node: None,
    began: 0,
    first_definition: None,
    last_definition: None,
});

/// Held while files are opened, moved or written whole. That is slow and may allocate, so it is not
/// done under the process's lock.
static FILES: Mutex<()> = Mutex::new(());

thread_local! {
    /// Whether this thread holds the process's lock or waits for it, and the same for the lock on files.
    static LOCKING: Cell<bool> = const { Cell::new(false) };
    static LOCKING_FILES: Cell<bool> = const { Cell::new(false) };
}

/// The run file's header, which can be used without the lock.
pub static HEADER: HeaderLink = HeaderLink(Link::none());

pub struct HeaderLink(Link<Header>);

impl HeaderLink {
    /// There is none in a forked child until it has a run file of its own.
    #[inline]
    pub fn get(&self) -> Option<&'static Header> {
        self.0.get().filter(|_| fork_page::is_adopted())
    }
}

/// A poll that takes more ticks than this is a slow one.
pub static SLOW_POLL: Word = Word::new(u64::MAX);

/// A call of fewer ticks than this is never kept as a slow one. It is never 0.
pub static SHORTEST_KEPT: Word = Word::new(SHORTEST_KEPT_NS);

/// The tick at which the clock's rate is to be measured again.
static CALIBRATE_AT: Word = Word::new(0);

static TIMES_LOCKED: Word = Word::new(0);

/// The process's lock. Its holder must ignore probes. It also must not allocate, because a thread
/// that waits for the lock may be inside the allocator.
pub struct Locked {
    process: MutexGuard<'static, Process>,
    _locking: Locking,
}

/// The lock on files.
pub struct FilesLocked {
    _guard: MutexGuard<'static, ()>,
    _locking: Locking,
}

/// What a thread holds from before it takes a lock until after it has released it.
struct Locking {
    flag: &'static LocalKey<Cell<bool>>,
    _no_cancel: os::NoCancelGuard,
    _signals: os::SignalsHeld,
}

impl Locking {
    fn begin(flag: &'static LocalKey<Cell<bool>>) -> Self {
        let (_signals, _no_cancel) = (os::SignalsHeld::begin(), os::NoCancelGuard::begin());
        flag.set(true);
        Self { flag, _no_cancel, _signals }
    }
}

impl Drop for Locking {
    fn drop(&mut self) {
        // Memory is taken under a lock, so this is the earliest that a reader can learn of a lack.
        if let Some(words) = HEADER.get().filter(|_| HAS_RUN_OUT.get()) {
            words[header::OUT_OF_MEMORY].set(1);
        }
        self.flag.set(false);
    }
}

/// Whether this thread holds the process's lock.
pub fn is_locked_here() -> bool {
    LOCKING.get()
}

pub fn holds_either_lock() -> bool {
    LOCKING.get() || LOCKING_FILES.get()
}

/// Takes the lock on a thread that already ignores probes. Others use `local::with_process`.
pub fn lock() -> Locked {
    let _locking = Locking::begin(&LOCKING);
    let mut process = PROCESS.lock().unwrap_or_else(PoisonError::into_inner);
    TIMES_LOCKED.add(1);
    if !fork_page::is_adopted() {
        // This is a forked child, and the files are its parent's.
        (process.store, process.trace) = (None, None);
    }
    Locked { process, _locking }
}

/// How often the process's lock has been taken. Tests use it to show that a path takes no lock.
pub fn times_locked() -> u64 {
    TIMES_LOCKED.get()
}

pub fn lock_files() -> FilesLocked {
    let _locking = Locking::begin(&LOCKING_FILES);
    FilesLocked { _guard: FILES.lock().unwrap_or_else(PoisonError::into_inner), _locking }
}

/// Whether no thread holds either lock.
pub fn locks_are_free() -> bool {
    FILES.try_lock().is_ok() && PROCESS.try_lock().is_ok()
}

/// Whether the run has lasted twice as long as when the clock's rate was last measured.
#[inline]
pub fn calibration_is_due(now: u64) -> bool {
    now >= CALIBRATE_AT.get()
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
pub fn count_missed<T>(result: T) -> T {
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

    /// Like [`define`](Self::define), for strings that are never freed.
    pub fn define_kept(
        &mut self,
        kind: u32,
        words: [u64; 2],
        strings: [&'static str; 4],
    ) -> Option<()> {
        let definition = self.arena.keep(TextBlock { kind, words, strings, next: Link::none() })?;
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
        if self.metadata.set(key, value, self.store.as_mut(), &mut self.arena).is_none() {
            let text =
                "a value of metadata was left out: memory ran out, or there are more keys than";
            self.report(ProblemKind::Lost, &format_args!("{text} {MAX_KEYS}"));
        }
    }

    /// Records a problem in the run file. The exit warns of it.
    pub fn report(&mut self, kind: ProblemKind, text: &dyn Display) -> Option<()> {
        self.report_many(kind, text, 1)
    }

    /// Records a problem that has occurred `times` times.
    pub fn report_many(&mut self, kind: ProblemKind, text: &dyn Display, times: u64) -> Option<()> {
        self.problems.report(kind, (text, times), self.store.as_mut()?, &mut self.arena)
    }

    pub fn first_problems(&self) -> FirstProblems {
        self.problems.first
    }

    /// Makes a forked child stop using its parent's files. Its own recording begins at `now`.
    pub fn forget_files(&mut self, now: u64) {
        HEADER.0.set(None);
        (self.store, self.trace, self.problems) = (None, None, Problems::new());
        (self.stacks, self.began) = (Stacks::new(), now);
        HAS_RUN_OUT.set(false);
    }

    /// Starts to use a new run file, and writes all that was defined before into it.
    pub fn install(&mut self, mut store: Store) {
        let definitions = std::iter::successors(self.first_definition, |known| known.next.get());
        definitions.for_each(|definition| _ = definition.write_to(&mut store));
        self.metadata.write_all(&mut store);
        HEADER.0.set(Some(store.header));
        self.store = Some(store);
        self.calibrate();
    }

    /// Measures the clock's rate again if that is due. Doing so during the run gives a good rate
    /// to a process that is killed, too.
    pub fn refresh_calibration(&mut self) {
        if self.store.is_some() && calibration_is_due(clock::now()) {
            self.calibrate();
        }
    }

    pub fn calibrate(&mut self) {
        clock::calibrate();
        let now = clock::now();
        CALIBRATE_AT.set(now.saturating_add(now.saturating_sub(self.began)));
        SLOW_POLL.set(((SLOW_POLL_NS - 1) as f64 / clock::tick_ns()) as u64);
        SHORTEST_KEPT.set(((SHORTEST_KEPT_NS as f64 / clock::tick_ns()) as u64).clamp(1, 1 << 32));
        if let Some(words) = HEADER.get() {
            words[header::TICK_NS].set_float(clock::tick_ns());
        }
    }
}

impl TextBlock {
    fn write_to(&self, store: &mut Store) -> Option<()> {
        let [a, b, c, d] = &self.strings;
        store.add_text(self.kind, self.words, &[a, b, c, d]).map(drop)
    }
}

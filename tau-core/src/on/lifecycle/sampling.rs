//! Starts and ends the thread that collects this process's samples.

use std::ffi::CStr;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, Ordering::SeqCst};
use std::time::{Duration, Instant};

use tau_model::ProblemKind;
use tau_perf::collect::Timers;
use tau_perf::collect::inside::{self, Plan, Runtime};
use tau_system::{Fnv, Once};

use super::own_threads::{self, Watcher};
use super::{looks, signs_of_life};
use crate::on::recording::sample_tracker::{self, LEAVING, UNTRACKED};
use crate::on::recording::{fresh_child, local, problems};
use crate::on::storage::{files, shared_file};
use crate::on::system::cell::Word;
use crate::on::system::table::{Key, Table};
use crate::on::system::{clock, os, settings};

const IDLE: u8 = 0;
const STARTING: u8 = 1;
const RUNNING: u8 = 2;
const ENDING: u8 = 3;
/// In a forked child that has not run for long enough to be worth sampling.
const WAITING: u8 = 4;

static STATE: AtomicU8 = AtomicU8::new(IDLE);
static PLAN: Once<Option<Plan>> = Once::new();
static THREADS: [Word; 2] = [const { Word::new(0) }; 2];
static MUST_SAVE: AtomicBool = AtomicBool::new(false);

/// How long to wait for the last samples.
const PATIENCE: Duration = Duration::from_secs(5);

/// The notes about samples that nobody asked for, by their hashes.
static UNASKED: Table<()> = Table::new();

/// Whether a note is only for the run's readers. Where samples are a default and cannot be taken, a
/// warning from every process would change the program's output.
pub fn is_unasked(note: &str) -> bool {
    UNASKED.get(Key::new(Fnv::of(note))).is_some()
}

/// Begins to sample if that was asked for.
///
/// The kernel can take some 20 ms to open a machine's first event. At the default rate that loses
/// only a few samples, so the program is not held up. With other settings, this waits for the collector.
pub fn start() {
    let Some(request) = &settings::get().sampling else { return };
    PLAN.get_or_init(|| Plan::new(request, |text| Callbacks.warn(&text)));
    start_in_child();
    if !request.is_default() {
        // The wait has a limit, because the collector may need a lock of the loader or the allocator
        // that this thread holds.
        wait_while(|| STATE.load(SeqCst) == STARTING, Duration::from_millis(250));
    }
}

/// Starts the collector without waiting for it. A forked child may call this inside the allocator.
pub fn start_in_child() {
    if !stop_waiting(STARTING) {
        start_as(STARTING);
    }
}

/// Samples a child that has just been forked, once it has run for a while. One that only computes reaches no probe,
/// and one that only prepares for `exec` should leave no file.
pub fn watch_child() {
    start_as(WAITING);
}

/// Whether samples are being taken.
pub fn has_begun() -> bool {
    matches!(STATE.load(SeqCst), STARTING | RUNNING)
}

/// The system's id of the collector's thread, if it runs.
pub fn thread() -> Option<u64> {
    (STATE.load(SeqCst) == RUNNING).then(|| THREADS[0].get())
}

fn start_as(state: u8) {
    if PLAN.get().is_some_and(Option::is_some)
        && STATE.compare_exchange(IDLE, state, SeqCst, SeqCst).is_ok()
    {
        own_threads::start_watcher::<Callbacks>();
    }
}

fn stop_waiting(state: u8) -> bool {
    STATE.compare_exchange(WAITING, state, SeqCst, SeqCst).is_ok()
}

/// What the collector's thread does regularly. A fresh child has no other thread to give its signs of life.
fn keep_up() {
    os::hidden_threads::follow_user();
    if fresh_child::is_fresh() {
        signs_of_life::give(clock::now());
    }
}

fn wait_for_child_to_run() {
    const WORTH_SAMPLING: Duration = Duration::from_millis(5);
    let mut pause = Duration::from_millis(1);
    while STATE.load(SeqCst) == WAITING {
        std::thread::sleep(pause);
        pause = (pause + pause / 4).min(Duration::from_millis(20));
        keep_up();
        if own_threads::must_end() {
            stop_waiting(ENDING);
        } else if inside::thread_cpu_time(std::process::id()) > Some(WORTH_SAMPLING) {
            stop_waiting(STARTING);
        }
    }
}

/// Waits for the last samples to be written.
pub fn finish() {
    if stop_waiting(ENDING) {
        return;
    }
    if STATE.fetch_update(SeqCst, SeqCst, |state| (state != IDLE).then_some(ENDING)).is_ok() {
        // This thread's further samples are of the exit, and are left out.
        local::moved_to(&LEAVING);
        local::set_sample_tracker(&UNTRACKED);
        inside::wake();
        wait_while(|| STATE.load(SeqCst) == ENDING, PATIENCE);
    }
}

/// Waits for the samples so far to be written, because the process may be about to end. Sampling goes on.
pub fn save() {
    MUST_SAVE.store(true, SeqCst);
    let is_waiting = || MUST_SAVE.load(SeqCst) && !matches!(STATE.load(SeqCst), IDLE | WAITING);
    if is_waiting() {
        inside::wake();
        wait_while(is_waiting, PATIENCE);
    }
}

/// Resets the state in a forked child, which has neither the collector's threads nor its rings.
pub fn forget() {
    STATE.store(IDLE, SeqCst);
    MUST_SAVE.store(false, SeqCst);
    sample_tracker::forget_all();
    local::set_sample_tracker(&UNTRACKED);
}

fn wait_while(is_waiting: impl Fn() -> bool, most: Duration) {
    // These sleeps are not the program's.
    let (since, _ignore) = (Instant::now(), local::IgnoreProbes::as_missed());
    while is_waiting() && since.elapsed() < most {
        std::thread::sleep(Duration::from_micros(50));
    }
}

/// What the collector needs from the runtime.
struct Callbacks;

impl Watcher for Callbacks {
    const NAME: &CStr = c"tau-samples";

    fn ids() -> &'static [Word; 2] {
        &THREADS
    }

    fn watch() {
        wait_for_child_to_run();
        if STATE.load(SeqCst) == ENDING && fresh_child::is_fresh() {
            return;
        }
        // The threads that take looks must be known first, so that they get no samples.
        while looks::is_starting() {
            std::thread::sleep(Duration::from_micros(50));
        }
        if let Some(Some(plan)) = PLAN.get() {
            inside::collect(plan, files::folders().0, shared_file::if_inherited(), &Self);
        }
    }

    fn end(has_run: bool) {
        if !has_run {
            Self.warn("no samples are taken: no thread could be started");
        }
        looks::HAS_SAMPLES.set(false);
        STATE.store(IDLE, SeqCst);
    }
}

impl Timers for Callbacks {
    fn place(&self, tid: u32, position: Option<u64>) -> Option<u32> {
        sample_tracker::find(tid).map_or(Some(0), |tracker| tracker.place(position))
    }

    fn is_traced(&self) -> bool {
        settings::get().trace.is_some()
    }
}

impl Runtime for Callbacks {
    fn lend(&self, tid: u32, head: Option<&'static AtomicU64>) {
        sample_tracker::claim(tid).inspect(|tracker| tracker.set_ring(head));
        if head.is_some() {
            looks::HAS_SAMPLES.set(true);
        }
    }

    fn sweep(&self, exists: &dyn Fn(u32) -> bool) {
        sample_tracker::sweep(exists);
    }

    fn warn(&self, text: &str) {
        if settings::get().samples_by_default {
            local::with_process(|it| UNASKED.insert(Key::new(Fnv::of(text)), &(), &mut it.arena));
        }
        problems::report(ProblemKind::Note, text);
    }

    fn cpu_time_of_adapters(&self) -> u64 {
        own_threads::cpu_time_of_adapters()
    }

    fn is_own(&self, tid: u32) -> bool {
        looks::is_own(tid.into())
            || own_threads::may_be_of_adapter(tid.into())
            || THREADS.iter().any(|own| own.get() == u64::from(tid))
    }

    fn poll_blocked(&self, poll: &mut dyn FnMut(u32, &dyn Fn() -> u32)) -> Option<Duration> {
        looks::poll_blocked(poll)
    }

    fn began(&self) {
        let _ = STATE.compare_exchange(STARTING, RUNNING, SeqCst, SeqCst);
    }

    fn is_ending(&self) -> bool {
        keep_up();
        STATE.load(SeqCst) == ENDING
    }

    fn save_if_asked(&self, save: &mut dyn FnMut()) {
        if MUST_SAVE.load(SeqCst) {
            save();
            MUST_SAVE.store(false, SeqCst);
        }
    }
}

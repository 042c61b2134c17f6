//! Starts and ends the thread that takes looks at the program's threads. See `recording::looks`.

use std::ffi::CStr;
use std::sync::atomic::{AtomicU8, Ordering::SeqCst};
use std::time::{Duration, Instant};

use tau_model::ProblemKind;

use super::own_threads::{self, Watcher};
use super::signs_of_life;
use crate::on::probes::hot_sites::HotSites;
use crate::on::recording::looks::{self, Look};
use crate::on::recording::{heap, local, problems};
use crate::on::system::cell::{Flag, Word};
use crate::on::system::{clock, os, settings};

const IDLE: u8 = 0;
const STARTING: u8 = 1;
const RUNNING: u8 = 2;
const ENDING: u8 = 3;

static STATE: AtomicU8 = AtomicU8::new(IDLE);
/// Whether samples are being taken, which can give the time of a site that is switched off.
pub static HAS_SAMPLES: Flag = Flag::new();
/// The latest pause between two looks in nanoseconds.
static PAUSE: Word = Word::new(0);
/// Whether calls have been counted whose probes may be switched off.
static HAS_HOT_SITES: Flag = Flag::new();
static COUNT: Word = Word::new(0);
static THREADS: [Word; 2] = [const { Word::new(0) }; 2];

/// The usual time between two looks. It is halved during the first `EARLY` of a run, so that a short
/// run gets enough of them.
const PERIOD: Duration = Duration::from_millis(1);
const EARLY: Duration = Duration::from_millis(100);
/// Until a call is counted or a device is used, looks only find blocked time. Each takes a CPU from the program if all
/// are busy, so the period then grows to this share of the time so far.
const SPARSE_SHARE: f64 = 0.02;
const SPARSE_PERIOD: Duration = Duration::from_millis(8);
/// The period grows while all threads are blocked, to this share of the time that they have been, so
/// that an idle service is left in peace.
const IDLE_SHARE: f64 = 0.02;
const LONGEST_PERIOD: Duration = Duration::from_millis(20);
/// The period also grows to keep the looks' CPU time under this share of each running thread's.
const BUDGET: f64 = 0.015;
/// How often to see whether the program's threads have all ended.
const ABANDONED_PERIOD: Duration = Duration::from_millis(200);

/// Starts the thread if this run takes looks. A forked child may call this inside the allocator.
pub fn start() {
    if settings::get().takes_looks() && !clock::is_scripted() {
        STATE.store(STARTING, SeqCst);
        own_threads::start_watcher::<Looks>();
    }
}

/// Asks the thread to end, which it does within one period.
pub fn stop() {
    let _ = STATE.fetch_update(SeqCst, SeqCst, |state| (state != IDLE).then_some(ENDING));
}

#[cfg(target_os = "linux")]
pub fn is_starting() -> bool {
    STATE.load(SeqCst) == STARTING
}

/// Whether this is one of the threads here.
#[cfg(target_os = "linux")]
pub fn is_own(thread: u64) -> bool {
    THREADS.iter().any(|own| own.get() == thread)
}

/// The system's id of the thread if it runs, and how often it has looked.
pub fn thread_and_count() -> Option<(u64, u64)> {
    (STATE.load(SeqCst) == RUNNING).then(|| (THREADS[0].get(), COUNT.get()))
}

/// Resets the state in a forked child, which has none of its parent's threads.
pub fn forget() {
    STATE.store(IDLE, SeqCst);
    HAS_SAMPLES.set(false);
    PAUSE.set(0);
    HAS_HOT_SITES.set(false);
    COUNT.set(0);
    looks::forget_all();
}

/// See `Runtime::poll_blocked`. Its pauses are as random as those of the looks, and grow with them.
#[cfg(target_os = "linux")]
pub fn poll_blocked(poll: &mut dyn FnMut(u32, &dyn Fn() -> u32)) -> Option<Duration> {
    use crate::on::recording::recorder::Watched;
    const LOOKS_PER_POLL: u64 = 4;
    const LATELY_NS: f64 = 100e6;
    let pause = Some(PAUSE.get()).filter(|&pause| pause > 0)?;
    let lately = clock::now().saturating_sub((LATELY_NS / clock::tick_ns()) as u64);
    // Outside all timers most threads are idle, unless a function's probe is off.
    let is_meant =
        |it: &&Watched| it.has_blocked_since(lately) && (HAS_HOT_SITES.get() || it.is_in_a_timer());
    for watched in looks::watched().filter(is_meant) {
        let place = || watched.innermost_place().unwrap_or(tau_perf::collect::LEFT_OUT);
        poll(watched.thread.get() as u32, &place);
    }
    Some(Duration::from_nanos(LOOKS_PER_POLL * pause))
}

/// Takes one look at every thread, for tests with a scripted clock.
pub fn look_now(is_blocked: bool) {
    static PREVIOUS: Word = Word::new(0);
    let _ignore = local::IgnoreProbes::begin();
    let now = clock::now();
    let previous = Some(PREVIOUS.get()).filter(|&time| time != 0).unwrap_or(now);
    PREVIOUS.set(now);
    for watched in looks::watched() {
        watched.look(Look { previous, now }, || is_blocked, |_, _| ());
    }
}

struct Looks;

impl Watcher for Looks {
    const NAME: &CStr = c"tau-looks";

    fn ids() -> &'static [Word; 2] {
        &THREADS
    }

    fn watch() {
        let _ = STATE.compare_exchange(STARTING, RUNNING, SeqCst, SeqCst);
        os::wake_promptly();
        take_looks();
    }

    fn end(has_run: bool) {
        if !has_run {
            let text = "no thread could be started, so the time of calls that were only counted is \
                        shown as their callers'";
            problems::report(ProblemKind::Note, text);
        }
        STATE.store(IDLE, SeqCst);
    }
}

fn take_looks() {
    let (mut previous, mut pace) = (clock::now(), Pace::new());
    let (mut hot_sites, mut checked) = (HotSites::new(previous), Instant::now());
    let (mut running, mut is_sparse) = (1, true);
    loop {
        let pause = pace.next_pause(running, is_sparse);
        PAUSE.set(pause.as_nanos() as u64);
        HAS_HOT_SITES.set(hot_sites.may_have_any());
        std::thread::sleep(pause);
        if STATE.load(SeqCst) != RUNNING {
            return;
        }
        COUNT.add(1);
        os::hidden_threads::follow_user();
        let look = Look { previous, now: clock::now() };
        signs_of_life::give(look.now);
        heap::note_sizes_if_due(look.now);
        let may_switch_off = !settings::get().exact_counts && HAS_SAMPLES.get();
        running = 0;
        for watched in looks::watched() {
            let is_blocked = || watched.state.is_blocked(watched.thread.get());
            is_sparse &= watched.history.get().is_none();
            let counted = |site, calls| {
                is_sparse = false;
                if may_switch_off {
                    hot_sites.counted(site, calls);
                }
            };
            running += u64::from(!watched.look(look, is_blocked, counted));
        }
        hot_sites.ran(running * look.now.saturating_sub(previous), look.now);
        previous = look.now;
        if running == 0 && checked.elapsed() > ABANDONED_PERIOD {
            if own_threads::must_end() {
                return;
            }
            checked = Instant::now();
        }
    }
}

/// Chooses the pauses between looks.
struct Pace {
    began: Instant,
    last_busy: Instant,
    /// This thread's CPU time so far, and a running mean of what a look at all threads takes.
    cpu_time: Duration,
    cost: Duration,
    random: u64,
}

impl Pace {
    fn new() -> Self {
        let (now, cpu_time) = (Instant::now(), os::own_cpu_time());
        Self {
            began: now,
            last_busy: now,
            cpu_time,
            cost: Duration::ZERO,
            random: clock::now() | 1,
        }
    }

    /// `running` is the number of threads that the last look found running.
    fn next_pause(&mut self, running: u64, is_sparse: bool) -> Duration {
        let (now, cpu_time) = (Instant::now(), os::own_cpu_time());
        self.cost = (self.cost * 15 + cpu_time.saturating_sub(self.cpu_time)) / 16;
        self.cpu_time = cpu_time;
        if running > 0 {
            self.last_busy = now;
        }
        let period = if now - self.began < EARLY && !is_sparse {
            PERIOD / 2
        } else {
            let idle = (now - self.last_busy).mul_f64(IDLE_SHARE).min(LONGEST_PERIOD);
            let sparse =
                (now - self.began).mul_f64(SPARSE_SHARE).min(SPARSE_PERIOD) * u32::from(is_sparse);
            PERIOD.max(idle).max(sparse).max(self.cost.div_f64(BUDGET * running.max(1) as f64))
        };
        // A fixed period could keep step with a loop of the program's.
        self.random ^= self.random << 13;
        self.random ^= self.random >> 7;
        self.random ^= self.random << 17;
        period.mul_f64(0.5 + (self.random >> 32) as f64 / (1u64 << 32) as f64)
    }
}

//! Starts and ends the thread that collects this process's samples.

use std::sync::atomic::{AtomicU8, AtomicU64, Ordering::SeqCst};
use std::time::{Duration, Instant};

use tau_model::ProblemKind;
use tau_perf::collect::Timers;
use tau_perf::collect::inside::{self, Runtime};

use super::watch;
use crate::on::base::sys;
use crate::on::output::files;
use crate::on::process::{problems, settings};
use crate::on::record::thread;

const IDLE: u8 = 0;
const STARTING: u8 = 1;
const RUNNING: u8 = 2;
const ENDING: u8 = 3;

static STATE: AtomicU8 = AtomicU8::new(IDLE);

/// Begins to sample if that was asked for.
///
/// The kernel can take some 20 ms to open a machine's first event. By default that is a handful of
/// samples, and not worth holding the program up for; whoever asks for more gets them all.
pub fn start() {
    let Some(request) = &settings::get().sampling else { return };
    sys::stay_loaded();
    start_in_child();
    if !request.is_default() {
        // The collector may need a lock of the loader's or the allocator's that this thread holds.
        wait_while(STARTING, Duration::from_millis(250));
    }
}

/// Like [`start`], where the allocator must not be waited for.
pub fn start_in_child() {
    if settings::get().sampling.is_some() {
        STATE.store(STARTING, SeqCst);
        if !sys::spawn(collect) {
            STATE.store(IDLE, SeqCst);
            This.warn("no samples are taken: no thread could be started");
        }
    }
}

/// Waits for the last samples to be written.
pub fn finish() {
    if STATE.fetch_update(SeqCst, SeqCst, |state| (state != IDLE).then_some(ENDING)).is_ok() {
        watch::leave();
        inside::wake();
        wait_while(ENDING, Duration::from_secs(5));
    }
}

/// How many threads the collector has.
pub fn threads() -> u64 {
    if STATE.load(SeqCst) == IDLE { 0 } else { inside::THREADS as u64 }
}

/// In a forked child, which has neither the collector nor the rings.
pub fn forget() {
    STATE.store(IDLE, SeqCst);
    watch::forget_all();
}

fn wait_while(state: u8, most: Duration) {
    let since = Instant::now();
    while STATE.load(SeqCst) == state && since.elapsed() < most {
        std::thread::sleep(Duration::from_micros(50));
    }
}

fn collect() {
    This.hide_thread();
    if let Some(request) = &settings::get().sampling {
        inside::collect(request, files::folders().0, &This);
    }
    STATE.store(IDLE, SeqCst);
}

/// This runtime.
struct This;

impl Timers for This {
    fn place(&self, tid: u32, position: Option<u64>) -> Option<u32> {
        watch::find(tid).map_or(Some(0), |watch| watch.place(position))
    }
}

impl Runtime for This {
    fn lend(&self, tid: u32, head: Option<&'static AtomicU64>) {
        watch::claim(tid).inspect(|watch| watch.lend(head));
    }

    fn sweep(&self, exists: &dyn Fn(u32) -> bool) {
        watch::sweep(exists);
    }

    fn warn(&self, text: &str) {
        problems::report(ProblemKind::Note, text);
    }

    fn began(&self) {
        let _ = STATE.compare_exchange(STARTING, RUNNING, SeqCst, SeqCst);
    }

    fn is_ending(&self) -> bool {
        STATE.load(SeqCst) == ENDING
    }

    fn hide_thread(&self) {
        thread::hide();
    }
}

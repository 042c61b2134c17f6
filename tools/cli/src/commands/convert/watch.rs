//! Shows the progress of long work, and removes its temporary files if it is interrupted.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::{flag, low_level};
use tau_model::Trace;

/// How often the progress and the signals are looked at.
const TICK: Duration = Duration::from_millis(100);
/// Work that takes less than this shows no progress.
const QUIET: Duration = Duration::from_millis(500);
/// How often an interrupted command tries to remove its unfinished output.
const REMOVAL_ATTEMPTS: usize = 100;

/// A progress bar, and a function that copies the work's counters into it.
pub struct Progress {
    bar: ProgressBar,
    update: Box<dyn Fn(&ProgressBar) + Send>,
}

impl Progress {
    fn new(
        verb: &'static str,
        amount: &str,
        update: impl Fn(&ProgressBar) + Send + 'static,
    ) -> Self {
        let style = ProgressStyle::with_template(&format!("tau: {{prefix}}: {amount}"));
        let bar = ProgressBar::hidden().with_style(style.expect("the template is valid"));
        Self { bar: bar.with_prefix(verb), update: Box::new(update) }
    }

    /// For work that raises `count` by about `total`.
    pub fn events(count: Arc<AtomicU64>, total: u64) -> Self {
        let from = count.load(Relaxed);
        let update = move |bar: &ProgressBar| set_share(bar, count.load(Relaxed) - from, total);
        Self::new("converting", "{pos:>2}% {bar:30}", update)
    }

    /// For work that counts threads, whose number is not known.
    pub fn threads(count: Arc<AtomicU64>) -> Self {
        Self::new("converting", "thread {human_pos}", move |bar| {
            bar.set_position(count.load(Relaxed))
        })
    }

    /// Progress as the seconds that have passed, for work of unknown length.
    pub fn seconds(verb: &'static str) -> Self {
        Self::new(verb, "{elapsed}", ProgressBar::tick)
    }

    pub fn named(self, verb: &'static str) -> Self {
        self.bar.set_prefix(verb);
        self
    }
}

/// The total is an estimate, so the bar stops at 99%.
fn set_share(bar: &ProgressBar, done: u64, total: u64) {
    bar.set_length(100);
    bar.set_position((done * 100 / total.max(1)).min(99));
}

/// Counts the passes of an analysis that reads a trace several times, and the events of each.
#[derive(Clone, Default)]
pub struct Passes {
    number: Arc<AtomicU64>,
    read: Arc<AtomicU64>,
    total: Arc<AtomicU64>,
}

impl Passes {
    pub fn begin(&self, trace: Trace) -> Trace {
        self.number.fetch_add(1, Relaxed);
        self.read.store(0, Relaxed);
        self.total.store(trace.estimated_events, Relaxed);
        tau_trace::counted(trace, &self.read)
    }

    pub fn progress(&self) -> Progress {
        let Self { number, read, total } = self.clone();
        Progress::new("analysing", "pass {msg}, {pos:>2}% {bar:30}", move |bar| {
            bar.set_message(number.load(Relaxed).to_string());
            set_share(bar, read.load(Relaxed), total.load(Relaxed));
        })
    }
}

/// Does `work`, with its progress on the terminal. Ctrl-C and SIGTERM remove `scratch` before they
/// end the process as usual.
pub fn during<T>(
    scratch: Option<&Path>,
    progress: Option<Progress>,
    work: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let (signal, over) = (Arc::new(AtomicUsize::new(0)), Arc::new(AtomicBool::new(false)));
    for number in [SIGINT, SIGTERM].into_iter().filter(|_| scratch.is_some()) {
        flag::register_usize(number, Arc::clone(&signal), number as usize)?;
        flag::register_conditional_default(number, Arc::clone(&over))?;
    }
    let (working, ended) = mpsc::channel();
    let result = std::thread::scope(|scope| {
        scope.spawn(|| watch(ended, &signal, scratch, progress));
        let _working = working;
        work()
    });
    over.store(true, Relaxed);
    result
}

fn watch(
    ended: Receiver<()>,
    signal: &AtomicUsize,
    scratch: Option<&Path>,
    progress: Option<Progress>,
) {
    let began = Instant::now();
    while signal.load(Relaxed) == 0 && ended.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
        if let Some(Progress { bar, update }) =
            progress.as_ref().filter(|_| began.elapsed() > QUIET)
        {
            // This target draws nothing unless standard error is a terminal.
            if bar.is_hidden() {
                bar.set_draw_target(ProgressDrawTarget::stderr());
            }
            update(bar);
        }
    }
    progress.inspect(|progress| progress.bar.finish_and_clear());
    if let (number @ 1.., Some(scratch)) = (signal.load(Relaxed), scratch) {
        // The work goes on meanwhile, and may make a file in a folder that was just emptied.
        let _ = (0..REMOVAL_ATTEMPTS).find(|_| std::fs::remove_dir_all(scratch).is_ok());
        let _ = low_level::emulate_default_handler(number as i32);
    }
}

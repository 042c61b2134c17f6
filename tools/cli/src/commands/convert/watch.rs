//! Shows the progress of long work, and removes its temporary files if it is interrupted.

use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::Result;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::{flag, low_level};
use tau_model::Trace;

const TICK: Duration = Duration::from_millis(100);
/// Work that takes less than this shows no progress.
const QUIET: Duration = Duration::from_millis(500);

/// What is being done, and how far it has come.
pub struct Progress {
    verb: &'static str,
    amount: Box<dyn Fn() -> String + Send>,
}

impl Progress {
    /// Progress as a percentage, from a count that the work will raise by about `total`.
    pub fn events(count: Arc<AtomicU64>, total: u64) -> Self {
        let from = count.load(Relaxed);
        let amount = Box::new(move || percent(count.load(Relaxed) - from, total));
        Self { verb: "converting", amount }
    }

    /// Progress as the number of threads done, where the total is not known.
    pub fn threads(count: Arc<AtomicU64>) -> Self {
        let amount = Box::new(move || tau_text::plural(count.load(Relaxed), "thread"));
        Self { verb: "converting", amount }
    }

    /// Progress as the seconds that have passed, for work of unknown length.
    pub fn seconds(verb: &'static str) -> Self {
        let began = Instant::now();
        Self { verb, amount: Box::new(move || format!("{} s", began.elapsed().as_secs())) }
    }

    pub fn named(self, verb: &'static str) -> Self {
        Self { verb, ..self }
    }
}

/// The total is an estimate, so this never shows more than 99%.
fn percent(done: u64, total: u64) -> String {
    format!("{}%", (done * 100 / total.max(1)).min(99))
}

/// The progress of an analysis that reads a trace several times.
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
        let amount = move || {
            let [number, read, total] = [&number, &read, &total].map(|count| count.load(Relaxed));
            format!("pass {number}, {}", percent(read, total))
        };
        Progress { verb: "analysing", amount: Box::new(amount) }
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
    let progress = progress.filter(|_| io::stderr().is_terminal());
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
    let show = |text: &str| {
        if progress.is_some() && began.elapsed() > QUIET {
            let _ = write!(io::stderr(), "\r{text}\x1b[K");
        }
    };
    while signal.load(Relaxed) == 0 && ended.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
        progress.iter().for_each(|p| show(&format!("tau: {}: {}", p.verb, (p.amount)())));
    }
    show("");
    if let (number @ 1.., Some(scratch)) = (signal.load(Relaxed), scratch) {
        // The work goes on meanwhile, and may make a file in a folder that was just emptied.
        let _ = (0..100).find(|_| std::fs::remove_dir_all(scratch).is_ok());
        let _ = low_level::emulate_default_handler(number as i32);
    }
}

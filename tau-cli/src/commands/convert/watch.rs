//! Watches over long work: shows its progress, and clears up if it is interrupted.

use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::Result;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::{flag, low_level};
use tau_report::show;

const TICK: Duration = Duration::from_millis(100);
/// Work that takes less than this shows no progress.
const QUIET: Duration = Duration::from_millis(500);

/// A count that the work raises.
pub struct Progress {
    verb: &'static str,
    count: Arc<AtomicU64>,
    from: u64,
    /// About how far it will rise; `None` if it counts threads, whose number is not known.
    total: Option<u64>,
}

impl Progress {
    pub fn events(count: Arc<AtomicU64>, total: u64) -> Self {
        Self { verb: "converting", from: count.load(Relaxed), count, total: Some(total) }
    }

    pub fn threads(count: Arc<AtomicU64>) -> Self {
        Self { total: None, ..Self::events(count, 0) }
    }

    pub fn named(self, verb: &'static str) -> Self {
        Self { verb, ..self }
    }

    fn text(&self) -> String {
        let done = self.count.load(Relaxed) - self.from;
        match self.total {
            Some(total) => format!("{}: {}%", self.verb, (done * 100 / total.max(1)).min(99)),
            None => format!("{}: {}", self.verb, show::plural(done, "thread")),
        }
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
        progress.iter().for_each(|progress| show(&format!("tau: {}", progress.text())));
    }
    show("");
    if let (number @ 1.., Some(scratch)) = (signal.load(Relaxed), scratch) {
        // The work goes on meanwhile, and may make a file in a folder that was just emptied.
        let _ = (0..100).find(|_| std::fs::remove_dir_all(scratch).is_ok());
        let _ = low_level::emulate_default_handler(number as i32);
    }
}

//! The events and rings of one thread, or of a family of threads on one CPU.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};

use super::record;
use super::ring::Ring;
use super::source::{Source, dummy};
use crate::{Attr, flag, sys};

/// `PERF_FORMAT_LOST`, from Linux 6.0 on: reading an event also gives the samples that it has lost.
const FORMAT_LOST: u64 = 1 << 4;

/// Whom a tap is on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Target {
    Thread(u32),
    /// The programs that `parent` starts from now on, and all that those start, while on `cpu`.
    Offspring {
        parent: u32,
        cpu: u32,
    },
}

pub struct Tap {
    pub target: Target,
    /// News of threads and code has a ring of its own, so that a flood of samples loses none, and
    /// so that it can wake the collector at once.
    pub news: Ring,
    pub samples: Ring,
    /// Each event that takes samples: its id, its source, and what it was opened as.
    events: Vec<(u64, usize, Attr, File)>,
    /// The lost samples that its ring has told of.
    pub lost: Cell<u64>,
}

impl Tap {
    /// Opens the events, switched off. The ring of samples gets `size` bytes, or where no more
    /// memory may be locked as few as `least`.
    pub fn open(target: Target, sources: &[Source], size: usize, least: usize) -> io::Result<Self> {
        let (tid, cpu, flags, news_size) = match target {
            Target::Thread(tid) => (tid, -1, 0, 16 << 10),
            Target::Offspring { parent, cpu } => {
                (parent, cpu as i32, flag::INHERIT | flag::ENABLE_ON_EXEC, 128 << 10)
            }
        };
        let open =
            |attr: Attr| sys::open(&attr.with(flags | flag::DISABLED), tid as i32, cpu, None);
        let ring = |attr: Attr, size: usize, wake_at: usize| {
            Ring::map(
                open(Attr { wakeup_events: wake_at as u32, ..attr }.with(flag::WATERMARK))?,
                size,
            )
        };
        let news = ring(record::for_news(dummy()), news_size, 1)?;
        let (keeper, mut size) = (record::for_samples(dummy().with(flag::USER_ONLY), 8), size);
        let samples = loop {
            match ring(keeper, size, size / 2) {
                Err(_) if size > least => size /= 2,
                mapped => break mapped?,
            }
        };
        let mut events = Vec::new();
        for (index, source) in sources.iter().enumerate() {
            for &attr in &source.attrs {
                let event =
                    match open(Attr { read_format: FORMAT_LOST, ..attr }).or_else(|_| open(attr)) {
                        // Each of a hybrid CPU's events opens only on its own kind of core.
                        Err(_) if cpu >= 0 && source.attrs.len() > 1 => continue,
                        opened => opened?,
                    };
                sys::redirect(event.as_fd(), samples.event())?;
                events.push((sys::id_of(event.as_raw_fd())?, index, attr, event.into()));
            }
        }
        Ok(Self { target, news, samples, events, lost: Cell::new(0) })
    }

    pub fn set_enabled(&self, on: bool) {
        let events = self.events.iter().map(|event| event.3.as_fd());
        [self.news.event()]
            .into_iter()
            .chain(events)
            .for_each(|event| _ = sys::set_enabled(event, on));
    }

    /// The source and the form of the event with this id.
    pub fn event(&self, id: u64) -> Option<(usize, &Attr)> {
        self.events.iter().find(|event| event.0 == id).map(|event| (event.1, &event.2))
    }

    /// The lost samples that its ring has not told of, as it does so only before the next sample.
    pub fn untold_losses(&self) -> u64 {
        let lost = |mut event: &File| {
            let mut count_and_lost = [[0; 8]; 2];
            let _ = event.read(count_and_lost.as_flattened_mut());
            u64::from_ne_bytes(count_and_lost[1])
        };
        self.events.iter().map(|event| lost(&event.3)).sum::<u64>().saturating_sub(self.lost.get())
    }

    pub fn rings(&self) -> [&Ring; 2] {
        [&self.news, &self.samples]
    }

    pub fn files(&self) -> [BorrowedFd<'_>; 2] {
        self.rings().map(Ring::event)
    }
}

/// The size of a ring that holds a tenth of a second of a busy thread's samples, within reason, and
/// the least size that is of use.
pub fn ring_sizes(sources: &[Source], stack: u32) -> (usize, usize) {
    let (pace, record) = (sources.iter().map(Source::pace).sum::<u64>(), stack as usize + 256);
    let least = if pace == 0 { 1 } else { (3 * record).next_power_of_two() };
    (((pace / 10).min(1 << 12) as usize * record).next_power_of_two().clamp(least, 4 << 20), least)
}

/// Why a tap did not open, though its events did when they were tried, and the remedy.
pub fn explain(error: &io::Error) -> String {
    match error.raw_os_error().unwrap_or(0) {
        libc::EPERM | libc::ENOMEM => {
            "no more memory may be locked for samples. Raise `ulimit -l` or \
             kernel.perf_event_mlock_kb, or lower TAU_SAMPLE_STACK"
        }
        libc::EMFILE | libc::ENFILE => "no more files may be open. Raise `ulimit -n`",
        _ => return error.to_string(),
    }
    .to_owned()
}

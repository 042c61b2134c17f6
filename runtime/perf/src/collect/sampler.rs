//! A sampler: the perf events and rings for one thread, or for a tree of processes on one CPU.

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
const ANY_CPU: i32 = -1;

/// The sizes of the side-band rings. One for a CPU is larger, because many processes share it.
const THREAD_SIDEBAND_BYTES: usize = 16 << 10;
const CPU_SIDEBAND_BYTES: usize = 128 << 10;
/// Roughly the size of a sample without its copy of the stack.
const SAMPLE_OVERHEAD_BYTES: usize = 256;
/// The limits on the size of a ring of samples.
const MAX_RING_SAMPLES: u64 = 4096;
const MAX_RING_BYTES: usize = 4 << 20;

/// Which threads a sampler samples.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Target {
    Thread(u32),
    /// The programs that `parent` starts from now on and their descendants, while they run on
    /// `cpu`.
    Descendants {
        parent: u32,
        cpu: u32,
    },
}

pub struct Sampler {
    pub target: Target,
    /// The side-band records, which report threads and code mappings. They have their own ring, so
    /// that a flood of samples cannot push them out and so that each can wake the collector at
    /// once.
    pub sideband: Ring,
    pub samples: Ring,
    /// Each event that takes samples: its id, its source, and what it was opened as.
    events: Vec<(u64, usize, Attr, File)>,
    /// How many lost samples the ring has reported so far.
    pub lost: Cell<u64>,
}

impl Sampler {
    /// Opens the events in the disabled state. The ring of samples gets `size` bytes. If that much
    /// memory cannot be locked, it gets less, but at least `least`.
    pub fn open(target: Target, sources: &[Source], size: usize, least: usize) -> io::Result<Self> {
        let (tid, cpu, flags, sideband_size) = match target {
            Target::Thread(tid) => (tid, ANY_CPU, 0, THREAD_SIDEBAND_BYTES),
            Target::Descendants { parent, cpu } => {
                (parent, cpu as i32, flag::INHERIT | flag::ENABLE_ON_EXEC, CPU_SIDEBAND_BYTES)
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
        let sideband = ring(record::for_sideband(dummy()), sideband_size, 1)?;
        let (ring_owner, mut size) = (record::for_samples(dummy().with(flag::USER_ONLY), 8), size);
        let samples = loop {
            match ring(ring_owner, size, size / 2) {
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
        Ok(Self { target, sideband, samples, events, lost: Cell::new(0) })
    }

    pub fn set_enabled(&self, on: bool) {
        let events = self.events.iter().map(|event| event.3.as_fd());
        [self.sideband.event()]
            .into_iter()
            .chain(events)
            .for_each(|event| _ = sys::set_enabled(event, on));
    }

    /// The source index and the attributes of the event with this id.
    pub fn event(&self, id: u64) -> Option<(usize, &Attr)> {
        self.events.iter().find(|event| event.0 == id).map(|event| (event.1, &event.2))
    }

    /// How many samples were lost without a report. The kernel reports a loss only together with
    /// the next sample, so the last loss may never be reported.
    pub fn unreported_losses(&self) -> u64 {
        let lost = |mut event: &File| {
            let mut count_and_lost = [[0; 8]; 2];
            let _ = event.read(count_and_lost.as_flattened_mut());
            u64::from_ne_bytes(count_and_lost[1])
        };
        self.events.iter().map(|event| lost(&event.3)).sum::<u64>().saturating_sub(self.lost.get())
    }

    pub fn rings(&self) -> [&Ring; 2] {
        [&self.sideband, &self.samples]
    }

    pub fn files(&self) -> [BorrowedFd<'_>; 2] {
        self.rings().map(Ring::event)
    }
}

/// Returns the preferred and the smallest useful size of a ring of samples. The preferred size
/// holds a tenth of a second of a busy thread's samples, within fixed limits.
pub fn ring_sizes(sources: &[Source], stack: u32) -> (usize, usize) {
    let (samples_per_second, record) = (
        sources.iter().map(Source::samples_per_second).sum::<u64>(),
        stack as usize + SAMPLE_OVERHEAD_BYTES,
    );
    let least = if samples_per_second == 0 { 1 } else { (3 * record).next_power_of_two() };
    (
        ((samples_per_second / 10).min(MAX_RING_SAMPLES) as usize * record)
            .next_power_of_two()
            .clamp(least, MAX_RING_BYTES),
        least,
    )
}

/// Explains why a sampler could not be opened although its events are supported, and what to do.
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

//! A sampler: the perf events and rings for one thread, or for a tree of processes on one CPU.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};

use super::budget::Sizes;
use super::files::Cause;
use super::heap::{List, Text};
use super::record;
use super::ring::Ring;
use super::source::{Source, dummy};
use super::sys::monotonic_time;
use crate::{Attr, flag, kind, sys};

/// `PERF_FORMAT_LOST`, from Linux 6.0 on: reading an event also gives the samples that it has lost.
const FORMAT_LOST: u64 = 1 << 4;
const ANY_CPU: i32 = -1;
/// A clock keeps its period for at least this many samples. It is then changed by up to this part of the usual one.
const SAMPLES_PER_PERIOD: u32 = 8;
const VARIATION: u64 = 8;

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
    events: List<(u64, usize, Attr, File)>,
    /// How many lost samples the ring has reported so far.
    pub lost: Cell<u64>,
    /// The samples of clocks since their period was last changed.
    with_this_period: Cell<u32>,
    /// The bytes that its rings lock.
    pub locked: usize,
}

impl Sampler {
    /// Opens the events in the disabled state.
    pub fn open(target: Target, sources: &[Source], sizes: Sizes) -> io::Result<Self> {
        let (tid, cpu, flags) = match target {
            Target::Thread(tid) => (tid, ANY_CPU, 0),
            Target::Descendants { parent, cpu } => {
                (parent, cpu as i32, flag::INHERIT | flag::ENABLE_ON_EXEC)
            }
        };
        let open = |attr: Attr, wake_at: usize, leader: Option<BorrowedFd>| {
            let attr = Attr { wakeup_events: wake_at as u32, ..attr };
            let attr = attr.with(flags | flag::DISABLED | flag::WATERMARK);
            let open = |attr| sys::open(&attr, tid as i32, cpu, leader);
            open(Attr { read_format: FORMAT_LOST, ..attr }).or_else(|_| open(attr))
        };
        let sideband = Ring::map(open(record::for_sideband(dummy()), 1, None)?, sizes.sideband)?;

        // Before Linux 6.2, a thread's hardware and software events are in different contexts, and
        // only events of one context can share a ring. So the ring belongs to the first event,
        // which is a hardware one if there is any. A software event moves to that context by
        // joining that event's group.
        let mut wanted: List<_> = (sources.iter().enumerate())
            .flat_map(|(index, source)| source.attrs.iter().map(move |&attr| (index, attr)))
            .collect();
        wanted.sort_unstable_by_key(|&(index, attr)| {
            ([kind::SOFTWARE, kind::TRACEPOINT, kind::BREAKPOINT].contains(&attr.kind), index)
        });
        let (mut samples, mut events, wake_at) = (None::<Ring>, List::new(), sizes.samples / 2);
        for &(index, attr) in wanted.iter() {
            let mut attr =
                Attr { sample_stack_user: attr.sample_stack_user.min(sizes.stack), ..attr };
            // The period of an inherited event cannot be changed later, so each run and CPU has its own.
            if attr.is_clock() && cpu != ANY_CPU {
                attr.sample_period = varied(
                    attr.sample_period,
                    monotonic_time().wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32,
                );
            }
            let mut event = match open(attr, wake_at, None) {
                // Each of a hybrid CPU's events opens only on its own kind of core.
                Err(_) if cpu >= 0 && sources[index].attrs.len() > 1 => continue,
                // The process has given up its rights since the sources were chosen.
                Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                    attr = record::without_kernel(attr);
                    open(attr, wake_at, None)?
                }
                opened => opened?,
            };
            match &samples {
                None => samples = Some(Ring::map(event.try_clone()?, sizes.samples)?),
                Some(ring) if sys::redirect(event.as_fd(), ring.event()).is_ok() => {}
                Some(ring) => {
                    event = open(attr, wake_at, Some(ring.event()))?;
                    sys::redirect(event.as_fd(), ring.event())?;
                }
            }
            events.push((sys::id_of(event.as_raw_fd())?, index, attr, event.into()));
        }
        let placeholder = || open(record::for_samples(dummy().with(flag::USER_ONLY), 8), 1, None);
        let samples = samples.map_or_else(|| Ring::map(placeholder()?, sizes.samples), Ok)?;
        let (lost, with_this_period) = Default::default();
        Ok(Self { target, sideband, samples, events, lost, with_this_period, locked: sizes.locked })
    }

    pub fn set_enabled(&self, on: bool) {
        let events = self.events.iter().map(|event| event.3.as_fd());
        [self.sideband.event()]
            .into_iter()
            .chain(events)
            .for_each(|event| _ = sys::set_enabled(event, on));
    }

    /// Notes a sample that an event took at `time`. A fixed period of a clock can keep step with a loop of the program's, so
    /// now and then this chooses another. That restarts the period, and so is done only just after a sample.
    pub fn vary_period(&self, id: u64, time: u64, random: impl FnOnce() -> u64) {
        let Some((_, _, attr, event)) = self.events.iter().find(|it| it.0 == id) else { return };
        if !attr.is_clock() || !matches!(self.target, Target::Thread(_)) {
            return;
        }
        let (usual, count) = (attr.sample_period, self.with_this_period.get().saturating_add(1));
        let is_due =
            count >= SAMPLES_PER_PERIOD && monotonic_time().saturating_sub(time) < usual / 8;
        self.with_this_period.set(if is_due { 0 } else { count });
        if is_due {
            let _ = sys::set_period(event.as_fd(), varied(usual, random()));
        }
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

/// A period that is `usual` on average.
fn varied(usual: u64, random: u64) -> u64 {
    let most = usual / VARIATION;
    usual - most + random % (2 * most + 1)
}

/// Calls `open` with ever smaller sizes for as long as the kernel has no memory to lock. Other
/// processes of the user may have taken it.
pub fn largest_that_opens<T>(
    sizes: impl Iterator<Item = Sizes>,
    open: impl FnMut(Sizes) -> io::Result<T>,
) -> io::Result<T> {
    let mut opened = Err(io::Error::from_raw_os_error(libc::ENOMEM));
    for attempt in sizes.map(open) {
        opened = attempt;
        let error = opened.as_ref().err().and_then(io::Error::raw_os_error);
        if !matches!(error, Some(libc::EPERM | libc::ENOMEM)) {
            break;
        }
    }
    opened
}

/// Explains why a sampler could not be opened although its events are supported, and what to do.
pub fn explain(error: &io::Error) -> Text {
    Text::of(match error.raw_os_error().unwrap_or(0) {
        libc::EPERM | libc::ENOMEM => "no more memory may be locked for samples. Raise `ulimit -l`",
        libc::EMFILE | libc::ENFILE => "no more files may be open. Raise `ulimit -n`",
        _ => return Text::of(Cause(error)),
    })
}

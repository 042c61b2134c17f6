//! Turns the kernel's records and the polls of `/proc` into the records of a sample file.

use std::os::fd::BorrowedFd;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use tau_model::samples::file::{BorrowedRecord as Record, Code, Context, KERNEL, Origin};

use super::address_space::AddressSpace;
use super::blocked::PollState;
use super::files::Cause;
use super::heap::{List, Map, Text, text};
use super::record::{Entry, Payload, Registers};
use super::sampler::{Sampler, Target};
use super::source::{Kind, Source};
use super::writer::Writer;
use super::{LEFT_OUT, Timers, sys};

/// The file is written after a quarter of the time so far, within these bounds, so a kill loses no more than that.
const FLUSH_PERIODS: [Duration; 2] = [Duration::from_millis(4), Duration::from_millis(100)];

pub struct Thread {
    pub pid: u32,
    name: Text,
    /// The thread's number in the sample file. It gets one with its first sample.
    number: Option<u32>,
    /// The time that the thread has been runnable since its last real-time sample. The next such
    /// sample stands for this time.
    pub unsampled_time: u64,
    pub polls: PollState,
}

impl Thread {
    pub fn new(pid: u32, name: Text) -> Self {
        Self { pid, name, number: None, unsampled_time: 0, polls: PollState::default() }
    }
}

pub struct Collector<'a> {
    pub sources: &'a [Source],
    pub threads: Map<u32, Thread>,
    pub address_spaces: Map<u32, AddressSpace>,
    pub writer: Writer,
    /// Warnings for the user, without repeats.
    pub notes: List<Text>,
    pub timers: &'a dyn Timers,
    pub stack_bytes: u32,
    /// For each source that needs polling: its index, and when its next poll is due.
    pub polls_due: List<(usize, Instant)>,
    began: Instant,
    flush_due: Instant,
    pub stack: List<u64>,
    kernel: List<u64>,
}

/// What the side-band records of one drain said about threads, and whether any were lost.
#[derive(Default)]
pub struct Changes {
    pub any_began: bool,
    pub ended: List<u32>,
    pub lost_sideband: bool,
}

impl<'a> Collector<'a> {
    pub fn new(
        sources: &'a [Source],
        mut writer: Writer,
        stack_bytes: u32,
        timers: &'a dyn Timers,
    ) -> Self {
        sources.iter().for_each(|source| writer.add(&source.record()));
        let now = Instant::now();
        let polled = sources.iter().enumerate().filter(|(_, source)| source.kind != Kind::Event);
        Self {
            polls_due: polled.map(|(index, _)| (index, now)).collect(),
            sources,
            threads: Map::default(),
            address_spaces: Map::default(),
            writer,
            notes: List::new(),
            timers,
            stack_bytes,
            began: now,
            flush_due: now,
            stack: List::new(),
            kernel: List::new(),
        }
    }

    pub fn note(&mut self, text: &str) {
        if self.notes.iter().all(|known| **known != *text) {
            self.writer.add(&Record::Note(text));
            self.notes.push(Text::of(text));
        }
    }

    /// Waits until a ring has data or a poll or flush is due, but not past `latest`. Returns whether each
    /// file has hung up.
    pub fn wait<'f>(
        &self,
        files: impl Iterator<Item = BorrowedFd<'f>>,
        latest: Option<Instant>,
    ) -> List<bool> {
        let polls = self.polls_due.iter().map(|poll| poll.1).chain(latest);
        let due = polls.fold(self.flush_due, Instant::min);
        sys::wait(files, due.saturating_duration_since(Instant::now()))
    }

    /// Empties the rings, in the order in which their records were made.
    pub fn drain(&mut self, samplers: &[Sampler]) -> Changes {
        let rings =
            || samplers.iter().flat_map(|sampler| sampler.rings().map(|ring| (sampler, ring)));
        let read =
            || rings().map(|(_, ring)| ring.head().load(Ordering::Acquire)).collect::<List<_>>();
        // Read the heads until two readings agree, which gives a consistent view of all rings.
        // Otherwise we could see a sample but miss the earlier record that maps its code.
        let mut heads = read();
        let _ = (0..3).find(|_| *std::mem::replace(&mut heads, read()) == *heads);
        let each = rings().zip(&*heads).flat_map(|((sampler, ring), &head)| {
            Entry::all(ring, head)
                .map(move |entry| (entry, sampler, std::ptr::eq(ring, &sampler.sideband)))
        });
        let (mut entries, mut changes) = (each.collect::<List<_>>(), Changes::default());
        entries.sort_unstable_by_key(|entry| (entry.0.time(), !entry.2, entry.0.position));
        for &(entry, sampler, is_sideband) in entries.iter() {
            match entry.payload() {
                Payload::Sample(id) => self.sample(&entry, sampler, id),
                Payload::Lost(_) if is_sideband => changes.lost_sideband = true,
                Payload::Lost(count) => {
                    sampler.lost.set(sampler.lost.get() + count);
                    self.writer.add(&Record::Lost(count));
                }
                payload => self.apply_sideband(
                    payload,
                    !matches!(sampler.target, Target::Thread(_)),
                    &mut changes,
                ),
            }
        }
        rings().zip(&*heads).for_each(|((_, ring), &head)| ring.release(head));
        changes
    }

    fn apply_sideband(&mut self, payload: Payload, follows_children: bool, changes: &mut Changes) {
        match payload {
            Payload::Code { pid, start, length, offset, path } => {
                self.map(pid, start..start.saturating_add(length), offset, &path);
            }
            Payload::Name { pid, tid, name, is_exec } => {
                if is_exec {
                    self.address_spaces.remove(pid);
                }
                let thread = self.threads.get_or_add(tid, || Thread::new(pid, Text::default()));
                if let Some(thread) = thread.filter(|thread| *thread.name != *name) {
                    thread.number = thread.number.map(|_| self.writer.thread(pid, tid, &name));
                    thread.name = name;
                }
            }
            Payload::Began { pid, tid, parent_pid, parent_tid } => {
                changes.any_began = true;
                // A per-thread sampler reports the threads that its thread starts, but does not
                // sample them.
                if follows_children {
                    changes.ended.retain(|&ended| ended != tid);
                    let name = self.threads.get(parent_tid).map(|parent| parent.name.clone());
                    self.threads.insert(tid, Thread::new(pid, name.unwrap_or_default()));
                    let inherited = self.address_spaces.get(parent_pid).filter(|_| pid != parent_pid);
                    if let Some(space) = inherited.cloned() {
                        self.address_spaces.insert(pid, space);
                    }
                }
            }
            Payload::Ended { tid } => changes.ended.push(tid),
            Payload::Discarded(count) => self.writer.add(&Record::Lost(count)),
            Payload::Throttled => self.note(
                "the kernel paused sampling because samples came too fast, so estimates are too low. \
                 Lower the rate",
            ),
            Payload::Sample(_) | Payload::Lost(_) | Payload::Other => {}
        }
    }

    pub fn map(&mut self, pid: u32, range: std::ops::Range<u64>, offset: u64, path: &[u8]) {
        // The offset has a meaning only if a file is mapped.
        let offset = if path.starts_with(b"/") && path != b"//anon" { offset } else { 0 };
        let code = Code::new(self.writer.module(path), offset);
        if let Some(space) = self.address_spaces.get_or_add(pid, AddressSpace::default) {
            space.map(range.start, range.end, code);
        }
    }

    fn sample(&mut self, entry: &Entry, sampler: &Sampler, id: u64) {
        let Some((source, attr)) = sampler.event(id) else { return };
        sampler.vary_period(id, entry.time(), || self.writer.random());
        let sample = entry.sample(attr, &mut self.kernel, &mut self.stack);
        let (pid, tid) = (sample.pid, sample.tid);
        let Some(place) = self.timers.place(tid, Some(entry.position)) else {
            return self.writer.add(&Record::Lost(1));
        };
        let Some(thread) = self.threads.get_or_add(tid, || Thread::new(pid, Text::default()))
        else {
            return;
        };
        let weight = match &self.sources[source] {
            real if real.kind == Kind::Real => std::mem::take(&mut thread.unsampled_time),
            event => event.weight(sample.period),
        };
        if let Some(times) = self.writer.keep_next() {
            let mut context = self.reduce(pid, sample.registers);
            if !self.kernel.is_empty() {
                let module = self.writer.module(KERNEL.as_bytes());
                context.kernel =
                    self.writer.frames(self.kernel.iter().map(|&at| Code::new(module, at)));
            }
            let (weight, is_timed) = (weight.saturating_mul(times), self.timers.is_traced());
            match self.origin(tid, source, place, context) {
                Some(origin) if is_timed => self.writer.sample_at(entry.time(), origin, weight),
                Some(origin) => self.writer.sample(origin, weight),
                None => {}
            }
        }
    }

    /// Reduces the most recently read stack to the words that unwinding needs.
    pub fn reduce(&mut self, pid: u32, registers: Registers) -> Context {
        let unknown = AddressSpace::default();
        let space = self.address_spaces.get(pid).unwrap_or(&unknown);
        space.reduce(registers, &self.stack, |word| self.writer.word(word))
    }

    pub fn keep(&mut self, tid: u32, source: usize, place: u32, context: Context, weight: u64) {
        if let Some(origin) = self.origin(tid, source, place, context) {
            self.writer.sample(origin, weight);
        }
    }

    /// The origin of a sample, unless it is to be left out.
    fn origin(&mut self, tid: u32, source: usize, place: u32, context: Context) -> Option<Origin> {
        let Thread { pid, name, number, .. } =
            self.threads.get_mut(tid).filter(|_| place != LEFT_OUT)?;
        let thread = *number.get_or_insert_with(|| self.writer.thread(*pid, tid, name));
        Some(Origin { thread, source: source as u32, place, context })
    }

    /// Writes the file if a flush is due. It also does so a little early, because waking up again
    /// just to write would cost more than the write.
    pub fn flush_if_due(&mut self) {
        if Instant::now() + self.flush_period() * 2 / 3 >= self.flush_due {
            self.flush();
        }
    }

    fn flush_period(&self) -> Duration {
        (self.began.elapsed() / 4).clamp(FLUSH_PERIODS[0], FLUSH_PERIODS[1])
    }

    fn flush(&mut self) {
        if self.writer.downsampling() > 1 {
            let text = "the sample file grew large, so fewer samples were kept from then on, and each \
                        stands for more";
            self.note(text);
        }
        if let Err(error) = self.writer.flush() {
            self.note_loss(&error);
        }
        self.flush_due = Instant::now() + self.flush_period();
    }

    fn note_loss(&mut self, error: &std::io::Error) {
        self.note(&text!("samples are lost: their file cannot be written: {}", Cause(error)));
    }

    /// Records the remaining lost samples of a sampler that has been drained for the last time.
    pub fn close(&mut self, sampler: &Sampler) {
        if let lost @ 1.. = sampler.unreported_losses() {
            self.writer.add(&Record::Lost(lost));
        }
    }

    /// Takes the last samples, and ends the file with the CPU time of all that was sampled.
    pub fn finish(&mut self, samplers: &[Sampler], cpu_time: [u64; 2]) {
        samplers.iter().for_each(|sampler| sampler.set_enabled(false));
        self.drain(samplers);
        samplers.iter().for_each(|sampler| self.close(sampler));
        self.save(&[], cpu_time);
    }

    /// Writes the samples so far and an end, which a later end replaces.
    pub fn save(&mut self, samplers: &[Sampler], [user, system]: [u64; 2]) {
        self.drain(samplers);
        self.flush();
        let ended = std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64;
        self.writer.add(&Record::End { user, system, ended });
        self.flush();
        if let Err(error) = self.writer.confirm() {
            self.note_loss(&error);
        }
    }
}

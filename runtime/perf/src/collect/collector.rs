//! Turns what the rings and `/proc` tell into the records of a sample file.

use std::collections::HashMap;
use std::os::fd::BorrowedFd;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use super::blocked::Looks;
use super::log::Log;
use super::record::{Entry, News, Registers};
use super::source::{Kind, Source};
use super::space::Space;
use super::tap::{Tap, Target};
use super::{LEFT_OUT, Timers, sys};
use tau_model::samples::file::{Code, Context, KERNEL, Origin, Record};

/// The longest that the file goes unwritten, which is the most that a kill loses.
const FLUSH: Duration = Duration::from_millis(100);

pub struct Thread {
    pub pid: u32,
    name: String,
    /// Its number in the file, once it has a sample.
    number: Option<u32>,
    /// The real time that it was not blocked for, which its next sample of that source stands for.
    pub owed: u64,
    pub looks: Looks,
}

impl Thread {
    pub fn new(pid: u32, name: String) -> Self {
        Self { pid, name, number: None, owed: 0, looks: Looks::default() }
    }
}

pub struct Collector<'a> {
    pub sources: Vec<Source>,
    pub threads: HashMap<u32, Thread>,
    pub spaces: HashMap<u32, Space>,
    pub log: Log,
    /// The sentences about what has gone wrong, each once.
    pub notes: Vec<String>,
    pub timers: &'a dyn Timers,
    pub stack_bytes: u32,
    /// By source: when to look for blocked threads again.
    pub looks_due: Vec<(usize, Instant)>,
    flush_due: Instant,
    pub stack: Vec<u64>,
    kernel: Vec<u64>,
}

/// The threads that began and ended, and whether news was lost.
#[derive(Default)]
pub struct Changes {
    pub any_began: bool,
    pub ended: Vec<u32>,
    pub has_gap: bool,
}

impl<'a> Collector<'a> {
    pub fn new(
        sources: Vec<Source>,
        mut log: Log,
        stack_bytes: u32,
        timers: &'a dyn Timers,
    ) -> Self {
        sources.iter().for_each(|source| log.add(&source.record()));
        let now = Instant::now();
        let looking = sources.iter().enumerate().filter(|(_, source)| source.kind != Kind::Event);
        Self {
            looks_due: looking.map(|(index, _)| (index, now)).collect(),
            sources,
            threads: HashMap::new(),
            spaces: HashMap::new(),
            log,
            notes: Vec::new(),
            timers,
            stack_bytes,
            flush_due: now,
            stack: Vec::new(),
            kernel: Vec::new(),
        }
    }

    pub fn note(&mut self, text: String) {
        if !self.notes.contains(&text) {
            self.log.add(&Record::Note(text.clone()));
            self.notes.push(text);
        }
    }

    /// Waits until there is work, and says of each file whether it has hung up.
    pub fn wait<'f>(&self, files: impl Iterator<Item = BorrowedFd<'f>>) -> Vec<bool> {
        let due = self.looks_due.iter().map(|look| look.1).fold(self.flush_due, Instant::min);
        sys::wait(files, due.saturating_duration_since(Instant::now()))
    }

    /// Empties the rings, in the order in which their records were made.
    pub fn drain(&mut self, taps: &[Tap]) -> Changes {
        let rings = || taps.iter().flat_map(|tap| tap.rings().map(|ring| (tap, ring)));
        let read =
            || rings().map(|(_, ring)| ring.head().load(Ordering::Acquire)).collect::<Vec<_>>();
        // Heads that were read twice alike are those of one moment, so no cause is left behind.
        let mut heads = read();
        let _ = (0..3).find(|_| std::mem::replace(&mut heads, read()) == heads);
        let each = rings().zip(&heads).flat_map(|((tap, ring), &head)| {
            Entry::all(ring, head).map(move |entry| (entry, tap, std::ptr::eq(ring, &tap.news)))
        });
        let (mut entries, mut changes) = (each.collect::<Vec<_>>(), Changes::default());
        entries.sort_by_cached_key(|entry| entry.0.time());
        for (entry, tap, is_news) in entries {
            match entry.news() {
                News::Sample(id) => self.sample(&entry, tap, id),
                News::Lost(_) if is_news => changes.has_gap = true,
                News::Lost(count) => {
                    tap.lost.set(tap.lost.get() + count);
                    self.log.add(&Record::Lost(count));
                }
                news => self.hear(news, !matches!(tap.target, Target::Thread(_)), &mut changes),
            }
        }
        rings().zip(heads).for_each(|((_, ring), head)| ring.release(head));
        changes
    }

    fn hear(&mut self, news: News, is_followed: bool, changes: &mut Changes) {
        match news {
            News::Code { pid, start, length, offset, path } => {
                self.map(pid, start..start.saturating_add(length), offset, &path);
            }
            News::Name { pid, tid, name, is_exec } => {
                if is_exec {
                    self.spaces.remove(&pid);
                }
                let thread = self.threads.entry(tid).or_insert_with(|| Thread::new(pid, String::new()));
                if thread.name != name {
                    thread.number = thread.number.map(|_| self.log.thread(pid, tid, &name));
                    thread.name = name;
                }
            }
            News::Began { pid, tid, parent_pid, parent_tid } => {
                changes.any_began = true;
                // A tap on one thread tells of those that it starts, but does not follow them.
                if is_followed {
                    changes.ended.retain(|&ended| ended != tid);
                    let name = self.threads.get(&parent_tid).map(|parent| parent.name.clone());
                    self.threads.insert(tid, Thread::new(pid, name.unwrap_or_default()));
                    let inherited = self.spaces.get(&parent_pid).filter(|_| pid != parent_pid);
                    self.spaces.extend(inherited.cloned().map(|space| (pid, space)));
                }
            }
            News::Ended { tid } => changes.ended.push(tid),
            News::Discarded(count) => self.log.add(&Record::Lost(count)),
            News::Throttled => self.note(
                "the kernel paused sampling because samples came too fast, so estimates are too low. \
                 Lower the rate"
                    .to_owned(),
            ),
            News::Sample(_) | News::Lost(_) | News::Other => {}
        }
    }

    pub fn map(&mut self, pid: u32, range: std::ops::Range<u64>, offset: u64, path: &[u8]) {
        // Only a file has offsets.
        let offset = if path.starts_with(b"/") && path != b"//anon" { offset } else { 0 };
        let code = Code::new(self.log.module(path), offset);
        self.spaces.entry(pid).or_default().map(range.start, range.end, code);
    }

    fn sample(&mut self, entry: &Entry, tap: &Tap, id: u64) {
        let Some((source, attr)) = tap.event(id) else { return };
        let sample = entry.sample(attr, &mut self.kernel, &mut self.stack);
        let (pid, tid) = (sample.pid, sample.tid);
        let Some(place) = self.timers.place(tid, Some(entry.position)) else {
            return self.log.add(&Record::Lost(1));
        };
        let thread = self.threads.entry(tid).or_insert_with(|| Thread::new(pid, String::new()));
        let is_real = self.sources[source].kind == Kind::Real;
        let weight = if is_real { std::mem::take(&mut thread.owed) } else { sample.period };
        if let Some(times) = self.log.admit() {
            let mut context = self.reduce(pid, sample.registers);
            if !self.kernel.is_empty() {
                let module = self.log.module(KERNEL.as_bytes());
                context.kernel =
                    self.log.frames(self.kernel.iter().map(|&at| Code::new(module, at)));
            }
            self.keep(tid, source, place, context, weight.saturating_mul(times));
        }
    }

    /// What to keep of the stack that was read last.
    pub fn reduce(&mut self, pid: u32, registers: Registers) -> Context {
        self.spaces
            .entry(pid)
            .or_default()
            .reduce(registers, &self.stack, |word| self.log.word(word))
    }

    pub fn keep(&mut self, tid: u32, source: usize, place: u32, context: Context, weight: u64) {
        if let Some(Thread { pid, name, number, .. }) =
            self.threads.get_mut(&tid).filter(|_| place != LEFT_OUT)
        {
            let thread = *number.get_or_insert_with(|| self.log.thread(*pid, tid, name));
            self.log.sample(Origin { thread, source: source as u32, place, context }, weight);
        }
    }

    /// Writes the file if that is due, or will be soon: waking up costs more than writing.
    pub fn flush_if_due(&mut self) {
        if Instant::now() + FLUSH * 2 / 3 >= self.flush_due {
            self.flush();
        }
    }

    fn flush(&mut self) {
        if self.log.thinning() > 1 {
            let text = "the sample file grew large, so fewer samples were kept from then on, and each \
                        stands for more";
            self.note(text.to_owned());
        }
        if let Err(error) = self.log.flush() {
            self.note(format!("samples are lost: their file cannot be written: {error}"));
        }
        self.flush_due = Instant::now() + FLUSH;
    }

    /// Accounts for a tap that has been drained for the last time.
    pub fn close(&mut self, tap: &Tap) {
        if let lost @ 1.. = tap.untold_losses() {
            self.log.add(&Record::Lost(lost));
        }
    }

    /// Takes the last samples, and ends the file with the CPU time of all that was sampled.
    pub fn finish(&mut self, taps: &[Tap], [user, system]: [u64; 2]) {
        taps.iter().for_each(|tap| tap.set_enabled(false));
        self.drain(taps);
        taps.iter().for_each(|tap| self.close(tap));
        self.flush();
        self.log.add(&Record::End { user, system });
        self.flush();
    }
}

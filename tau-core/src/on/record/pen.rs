//! Writes one thread's trace records into its window, a mapped slot of the trace file. A full
//! window is copied to another slot and used again, so a thread's memory is fixed.

use std::sync::atomic::{Ordering, fence};

use tau_model::EventKind;
use tau_model::runfile::layout::pair;
use tau_model::tracefile::layout::{self, MAX_RECORD, Record, SHORT_TICKS, SLOT, header, tag};

use super::recorder::Recorder;
use crate::on::base::cell::{Flag, Ref, Word};
use crate::on::base::clock;
use crate::on::base::memory::{Slot, Space};
use crate::on::output::trace_file;
use crate::on::process::settings::{self, Keep};
use crate::on::process::{Process, metrics};

/// A window with this many bytes in it is full.
const FULL: usize = SLOT - MAX_RECORD;

/// The most open frames that a segment lists for a reader that lacks the segments before it.
const MAX_LISTED_FRAMES: usize = 2000;

pub struct Pen {
    window: Ref<Slot>,
    /// Where the next record goes.
    at: Word,
    /// The time of the latest record.
    last: Word,
    sequence: Word,
    /// Whether this thread is traced, and whether its window is in the trace file. Once the file is
    /// full, records go to a window that is thrown away.
    tracing: Flag,
    kept: Flag,
}

static NO_WINDOW: Slot = Slot::zeroed();

impl Pen {
    /// A pen that is always full, and so never writes.
    pub const fn closed() -> Self {
        Self {
            window: Ref::new(&NO_WINDOW),
            at: Word::new(FULL as u64),
            last: Word::new(0),
            sequence: Word::new(0),
            tracing: Flag::new(),
            kept: Flag::new(),
        }
    }

    pub fn new(thread: Option<u32>, process: &mut Process) -> Self {
        let pen = Self::closed();
        if settings::get().trace.is_some() {
            pen.tracing.set(true);
            pen.last.set(process.began);
            let file = process.trace.as_mut();
            match thread.zip(file).and_then(|(n, file)| Some((n, file.window(&mut process.arena)?)))
            {
                Some((thread, window)) => {
                    if metrics::plan().is_some() {
                        // Its pages would otherwise fault in the middle of the program's timers.
                        window.clear(0);
                    }
                    pen.window.set(window);
                    pen.kept.set(true);
                    pen.begin_segment(thread);
                }
                None => pen.discard(),
            }
        }
        pen
    }

    #[inline]
    pub fn last(&self) -> u64 {
        self.last.get()
    }

    /// Writes an entry whose short record is `code`, if it fits in one and there is room.
    #[inline(always)]
    pub fn enter(&self, code: u32, now: u64) -> bool {
        self.short(now, code as usize % 4 + 2, |ticks| (code + ticks).to_le_bytes())
    }

    /// Writes an exit, if it fits in a short record and there is room.
    #[inline(always)]
    pub fn exit(&self, now: u64) -> bool {
        self.short(now, 2, |ticks| ((tag::EXIT_2 + ticks) as u16).to_le_bytes())
    }

    #[inline(always)]
    fn short<const N: usize>(
        &self,
        now: u64,
        length: usize,
        bytes: impl Fn(u32) -> [u8; N],
    ) -> bool {
        let (at, ticks) = (self.at.own() as usize, now.wrapping_sub(self.last.own()));
        let fits = at < FULL && ticks < SHORT_TICKS;
        if fits {
            self.window.get().put(at, bytes((ticks as u32) << 2));
            self.at.set((at + length) as u64);
            self.last.set(now);
        }
        fits
    }

    /// Writes a record, its first byte last: until then a reader sees the end of the segment.
    fn write(&self, record: &Record) {
        let (window, at) = (self.window.get(), self.at.get() as usize);
        if let (true, [first, rest @ ..]) = (at < FULL, record.bytes()) {
            rest.iter().zip(at + 1..).for_each(|(&byte, at)| window.put(at, [byte]));
            fence(Ordering::Release);
            window.put(at, [*first]);
            self.at.add(1 + rest.len() as u64);
        }
    }

    /// Empties the window for the next segment. Its header says so meanwhile, in case of a kill.
    fn begin_segment(&self, thread: u32) {
        let window = self.window.get();
        let set_flags = |flags| {
            fence(Ordering::Release);
            window.put(header::THREAD_AND_FLAGS * 8, pair(thread, flags).to_le_bytes());
            fence(Ordering::Release);
        };
        if self.sequence.get() > 0 {
            set_flags(header::WINDOW | header::EMPTYING);
            window.clear(header::BYTES);
        }
        self.sequence.add(1);
        window.put(header::VERSION * 8, layout::VERSION.to_le_bytes());
        window.put(header::SEQUENCE * 8, self.sequence.get().to_le_bytes());
        window.put(header::TIME * 8, self.last.get().to_le_bytes());
        set_flags(header::WINDOW);
        window.put(header::MAGIC * 8, layout::MAGIC);
        self.at.set(header::BYTES as u64);
    }

    /// Sends all further records to a window of their own that nobody reads.
    fn discard(&self) {
        self.kept.set(false);
        let scratch = Space::anonymous(SLOT).and_then(Space::into_slot);
        self.window.set(scratch.unwrap_or(&NO_WINDOW));
        self.at.set(if scratch.is_some() { 0 } else { FULL as u64 });
    }
}

impl Recorder {
    #[inline]
    pub fn is_tracing(&self) -> bool {
        self.pen.tracing.get()
    }

    /// Traces an event, before the stack changes for it. Returns its time, which is never earlier
    /// than that of the one before.
    #[inline]
    pub fn trace(&self, now: u64, event: &EventKind) -> u64 {
        if self.is_tracing() { self.write(now, event) } else { now }
    }

    fn write(&self, now: u64, event: &EventKind) -> u64 {
        let pen = &self.pen;
        let now = now.max(pen.last());
        let flushed =
            (pen.at.get() >= FULL as u64).then(|| self.meter.aside(|| self.flush())).flatten();
        pen.write(&Record::new(now - pen.last(), event));
        pen.last.set(now);
        if let Some(ticks) = flushed {
            pen.write(&Record::new(0, &EventKind::Flush(ticks)));
        }
        now
    }

    /// Makes room in the window, and returns the ticks that saving it took.
    #[cold]
    fn flush(&self) -> Option<u64> {
        let (pen, began) = (&self.pen, clock::now());
        let window = pen.window.get();
        let Some(thread) = self.number.filter(|_| pen.kept.get()) else {
            pen.at.set(if std::ptr::eq(window, &NO_WINDOW) { FULL as u64 } else { 0 });
            return None;
        };
        if !trace_file::save(window) {
            let flags = pair(thread, header::WINDOW | header::CUT);
            window.put(header::THREAD_AND_FLAGS * 8, flags.to_le_bytes());
            pen.discard();
            return None;
        }
        pen.begin_segment(thread);
        if settings::get().trace.as_ref().is_some_and(|trace| trace.keep == Keep::Last) {
            for node in self.stack().take(MAX_LISTED_FRAMES) {
                pen.write(&Record::open_frame(node.region().id));
            }
        }
        Some(clock::now().saturating_sub(began))
    }
}

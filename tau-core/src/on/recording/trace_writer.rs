//! Writes one thread's trace records into its window, a mapped slot of the trace file. A full
//! window is copied to another slot and used again, so a thread's memory is fixed.

use std::sync::atomic::{Ordering, fence};

use tau_model::runfile::layout::pair;
use tau_model::tracefile::layout::{self, FULL, Record, SHORT_TICKS, SLOT, header, tag};

use crate::on::storage::process::Process;
use crate::on::system::cell::{Flag, Ref, Word};
use crate::on::system::memory::{Slot, Space};
use crate::on::system::settings::{self, Keep};

/// Subtracting this from the time of the latest record makes the next one too late for a short
/// record, which are the only ones that the hot path writes.
const HOT_PATH_BLOCKED: u64 = 1 << 62;

pub struct TraceWriter {
    window: Ref<Slot>,
    /// Where the next record goes.
    at: Word,
    /// The time of the latest record, less `bias`.
    last: Word,
    /// Either 0 or [`HOT_PATH_BLOCKED`].
    bias: Word,
    /// The number of the segment in the window.
    sequence: Word,
    /// Whether this thread is traced.
    tracing: Flag,
    /// Whether its window is in the trace file. Once the file is full, records go to a window that
    /// is thrown away.
    kept: Flag,
}

static NO_WINDOW: Slot = Slot::zeroed();

impl TraceWriter {
    /// A writer that is always full, and so never writes.
    pub const fn closed() -> Self {
        Self {
            window: Ref::new(&NO_WINDOW),
            at: Word::new(FULL as u64),
            last: Word::new(0),
            bias: Word::new(0),
            sequence: Word::new(0),
            tracing: Flag::new(),
            kept: Flag::new(),
        }
    }

    /// With `touch_pages`, the window is paged in now. Otherwise its page faults would be counted in
    /// the timers of the program.
    pub fn new(thread: Option<u32>, touch_pages: bool, process: &mut Process) -> Self {
        let writer = Self::closed();
        if settings::get().trace.is_some() {
            writer.tracing.set(true);
            writer.last.set(process.began);
            let file = process.trace.as_mut();
            match thread.zip(file).and_then(|(n, file)| Some((n, file.window(&mut process.arena)?)))
            {
                Some((thread, window)) => {
                    if touch_pages {
                        window.clear(0);
                    }
                    writer.window.set(window);
                    writer.kept.set(true);
                    writer.begin_segment(thread);
                }
                None => writer.discard(),
            }
        }
        writer
    }

    #[inline]
    pub fn is_on(&self) -> bool {
        self.tracing.get()
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        self.at.get() >= FULL as u64
    }

    /// The time of the latest record.
    #[inline]
    pub fn last(&self) -> u64 {
        self.last.get().wrapping_add(self.bias.get())
    }

    #[inline]
    pub fn set_last(&self, time: u64) {
        self.last.set(time.wrapping_sub(self.bias.get()));
    }

    /// Sends every entry and exit to the slow path, or stops doing so. This costs the hot path no
    /// test of its own.
    #[inline]
    pub fn block_hot_path(&self, blocked: bool) {
        let last = self.last();
        self.bias.set(if blocked { HOT_PATH_BLOCKED } else { 0 });
        self.set_last(last);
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
        let (at, ticks) = (self.at.get() as usize, now.wrapping_sub(self.last.get()));
        let fits = at < FULL && ticks < SHORT_TICKS;
        if fits {
            self.window.get().put(at, bytes((ticks as u32) << 2));
            self.at.set((at + length) as u64);
            self.last.set(now);
        }
        fits
    }

    /// Writes a record, its first byte last: until then a reader sees the end of the segment.
    pub fn write(&self, record: &Record) {
        let (window, at) = (self.window.get(), self.at.get() as usize);
        if let (true, [first, rest @ ..]) = (at < FULL, record.bytes()) {
            rest.iter().zip(at + 1..).for_each(|(&byte, at)| window.put(at, [byte]));
            fence(Ordering::Release);
            window.put(at, [*first]);
            self.at.add(1 + rest.len() as u64);
        }
    }

    /// Makes room in a full window. `save` copies it to the file and returns whether that worked.
    /// Returns whether a new segment has begun; if not, this thread's trace has ended.
    pub fn next_segment(&self, thread: Option<u32>, save: fn(&Slot) -> bool) -> bool {
        let window = self.window.get();
        let Some(thread) = thread.filter(|_| self.kept.get()) else {
            self.at.set(if std::ptr::eq(window, &NO_WINDOW) { FULL as u64 } else { 0 });
            return false;
        };
        if save(window) {
            self.begin_segment(thread);
            return true;
        }
        let flags = pair(thread, window_flags() | header::CUT);
        window.put(header::THREAD_AND_FLAGS * 8, flags.to_le_bytes());
        self.discard();
        false
    }

    /// Empties the window for the next segment. Meanwhile a flag in its header tells readers to
    /// skip it, in case the process is killed.
    fn begin_segment(&self, thread: u32) {
        let window = self.window.get();
        let set_flags = |flags| {
            fence(Ordering::Release);
            window.put(header::THREAD_AND_FLAGS * 8, pair(thread, flags).to_le_bytes());
            fence(Ordering::Release);
        };
        if self.sequence.get() > 0 {
            set_flags(window_flags() | header::EMPTYING);
            window.clear(header::CHECK * 8);
        }
        self.sequence.add(1);
        window.put(header::VERSION * 8, layout::VERSION.to_le_bytes());
        window.put(header::SEQUENCE * 8, self.sequence.get().to_le_bytes());
        window.put(header::TIME * 8, self.last().to_le_bytes());
        set_flags(window_flags());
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

fn window_flags() -> u32 {
    let is_ring = settings::get().trace.as_ref().is_some_and(|trace| trace.keep == Keep::Last);
    header::WINDOW | if is_ring { header::RING } else { 0 }
}

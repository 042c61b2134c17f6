//! Adds recorded blocks to their rows, and keeps the heap's size and its peak. All threads share one lock for it.
//!
//! What each row held at the peak takes no pass over the rows. The process counts its peaks. When a row is about
//! to change and there has been a peak since its last change, it first copies what it holds.

use std::cell::Cell;
use std::sync::{Mutex, PoisonError};

use tau_model::heap::SHORT_LIVED_NS;
use tau_model::runfile::layout::row::heap as figure;
use tau_model::runfile::layout::{flag, heap, kind, pair, row};

use super::blocks::{Block, Blocks};
use super::{filter, history};
use crate::on::recording::local::IgnoreProbes;
use crate::on::recording::row::Row;
use crate::on::storage::process::{self, HEADER, Process};
use crate::on::storage::{files, state};
use crate::on::system::cell::{Link, Word};
use crate::on::system::{clock, fork_page, os, settings};

/// That of the heap, or of another memory space.
pub struct Ledger {
    /// Its block of the run file.
    words: &'static [Word],
    /// Only the heap's blocks are in the filter.
    is_heap: bool,
    blocks: Mutex<Blocks>,
    of_other_threads: Link<Row>,
}

static LEDGER: Link<Ledger> = Link::none();
/// The tick at which the sizes are to be noted next.
static SIZES_DUE: Word = Word::new(0);

thread_local!(static IS_LOCKED_HERE: Cell<bool> = const { Cell::new(false) });

pub fn forget() {
    LEDGER.set(None);
    SIZES_DUE.set(0);
}

/// The calling thread ignores probes.
fn ledger() -> Option<&'static Ledger> {
    LEDGER.get().or_else(|| {
        let process = &mut *process::lock();
        LEDGER.get().or_else(|| {
            let flags = if settings::get().exact_memory { heap::EXACT } else { 0 };
            let ledger = Ledger::new(kind::HEAP, flags, process)?;
            LEDGER.set(process.arena.keep(ledger));
            LEDGER.get()
        })
    })
}

impl Ledger {
    pub fn new(kind: u32, flags: u64, process: &mut Process) -> Option<Self> {
        let words = process.store.as_mut()?.add_words(kind, flags, heap::WORDS)?;
        history::start(words, process.began);
        Some(Self {
            words,
            is_heap: kind == kind::HEAP,
            blocks: Mutex::default(),
            of_other_threads: Link::none(),
        })
    }

    /// Notes that it has had its present size until `now`.
    pub fn note_size(&self, now: u64) {
        self.locked(|_| {
            history::note(self.words, now, self.words[heap::LIVE].get(), 0);
            Some(())
        });
    }

    /// Does nothing in a signal handler that has interrupted the lock's holder.
    #[inline]
    fn locked<T>(&self, work: impl FnOnce(&mut Blocks) -> Option<T>) -> Option<T> {
        if IS_LOCKED_HERE.replace(true) {
            return None;
        }
        let result = work(&mut self.blocks.lock().unwrap_or_else(PoisonError::into_inner));
        IS_LOCKED_HERE.set(false);
        result
    }

    /// Adds `count` blocks to what a row holds, or with a negative count takes them away.
    #[inline]
    fn hold(&self, Row { figures, .. }: &Row, size: u64, count: i64) {
        let peaks = self.words[heap::PEAKS].get();
        if figures[figure::PEAKS].get() != peaks {
            figures[figure::PEAK_BYTES].set(figures[figure::LIVE_BYTES].get());
            figures[figure::PEAK_BLOCKS].set(figures[figure::LIVE_BLOCKS].get());
            figures[figure::PEAKS].publish(peaks);
        }
        let bytes = size.wrapping_mul(count as u64);
        figures[figure::LIVE_BYTES].add(bytes);
        figures[figure::LIVE_BLOCKS].add(count as u64);
        self.words[heap::LIVE].add(bytes);
    }

    #[inline]
    fn take(&self, blocks: &mut Blocks, address: usize) -> Option<Block> {
        let block = blocks.remove(address)?;
        if self.is_heap {
            filter::change(address, -1);
        }
        self.hold(block.row, block.size, -block.live());
        Some(block)
    }

    #[inline]
    fn put(&self, blocks: &mut Blocks, block: Block) -> Option<()> {
        // If the address is still here, its block was freed in a way that we do not see.
        if !self.is_heap || filter::may_hold(block.address) {
            self.take(blocks, block.address);
        }
        blocks.insert(block)?;
        if self.is_heap {
            filter::change(block.address, 1);
        }
        self.hold(block.row, block.size, block.live());
        Some(())
    }

    /// See [`add`].
    #[inline]
    pub fn add(&self, block: Block, previous: usize) -> Option<()> {
        let figures = &block.row.figures;
        let Block { size, count, born, .. } = block;
        self.locked(|blocks| {
            if previous != 0
                && previous != block.address
                && let Some(old) = self.take(blocks, previous)
            {
                self.put(blocks, Block { is_counted_once: false, ..old })?;
                self.note_growth(old.row, born);
            }
            if figures[figure::BLOCKS].get() == 0 {
                figures[figure::FIRST_AT].set(born);
            }
            figures[figure::BYTES].add(size * count);
            figures[figure::BLOCKS].add(count);
            if count > 1 {
                let variance = (size as f64).powi(2) * (count * (count - 1)) as f64;
                figures[figure::VARIANCE].set_float(figures[figure::VARIANCE].float() + variance);
            }
            self.put(blocks, block).map(|()| self.note_growth(block.row, born))
        })
    }

    #[inline]
    pub fn remove(&self, address: usize) -> Option<Block> {
        self.locked(|blocks| {
            let block = self.take(blocks, address)?;
            if (clock::rough().wrapping_sub(block.born) as f64) * clock::tick_ns() < SHORT_LIVED_NS
            {
                block.row.figures[figure::SHORT_LIVED_BYTES].add(block.size * block.count);
            }
            Some(block)
        })
    }

    #[inline]
    fn note_growth(&self, Row { figures, .. }: &Row, now: u64) {
        if figures[figure::LIVE_BYTES].get() > figures[figure::MOST_BYTES].get() {
            figures[figure::MOST_BYTES].set(figures[figure::LIVE_BYTES].get());
            figures[figure::MOST_AT].set(now);
        }
        let (words, live) = (self.words, self.words[heap::LIVE].get());
        history::note(words, now, live, 0);
        if live > words[heap::PEAK].get() {
            words[heap::PEAK].set(live);
            words[heap::PEAK_AT].set(now);
            words[heap::PEAKS].add(1);
        }
    }
}

/// The row for the threads that have no profile. It is at the main thread's root.
pub fn row_of_other_threads() -> Option<&'static Row> {
    let known = &ledger()?.of_other_threads;
    known.get().or_else(|| {
        let (mut process, new) = (process::lock(), Row::default());
        new.owner.set(pair(0, row::HEAP));
        known.set(
            known.get().or_else(|| process.store.as_mut()?.add(kind::ROW, new, |row| &row.header)),
        );
        known.get()
    })
}

/// The most that the heap has held, and when.
pub fn peak() -> (u64, u64) {
    LEDGER.get().map_or((0, 0), |it| (it.words[heap::PEAK].get(), it.words[heap::PEAK_AT].get()))
}

/// Adds a block, on a thread that ignores probes. If the sample at `previous` is still live, so are, from now
/// on, all the blocks that it stands for.
#[inline]
pub fn add(block: Block, previous: usize) -> Option<()> {
    ledger()?.add(block, previous)
}

/// Takes away the block at `address`, if it is a recorded one.
#[cold]
#[inline(never)]
pub fn remove(address: usize) -> Option<Block> {
    let ledger = LEDGER.get().filter(|_| fork_page::is_settled() && state::is_recording())?;
    let _inside = (os::ErrnoGuard::new(), IgnoreProbes::as_missed());
    ledger.remove(address)
}

/// Undoes [`remove`].
#[cold]
pub fn restore(block: Block) {
    let _inside = (os::ErrnoGuard::new(), IgnoreProbes::as_missed());
    LEDGER.get().and_then(|ledger| ledger.locked(|blocks| ledger.put(blocks, block)));
}

/// Notes the size of the heap and the resident size, on a thread that ignores probes.
pub fn note_sizes(now: u64) {
    let is_wanted = files::WATCHED.get() & flag::HEAP != 0 && HEADER.get().is_some();
    let Some(ledger @ Ledger { words, .. }) = is_wanted.then(ledger).flatten() else { return };
    let resident = (os::NoCancelGuard::begin(), os::resident_bytes()).1;
    ledger.locked(|_| {
        history::note(words, now, words[heap::LIVE].get(), resident);
        Some(())
    });
    SIZES_DUE.set(now.saturating_add(history::period(words)));
}

#[inline]
pub fn note_sizes_if_due(now: u64) {
    if now >= SIZES_DUE.get() {
        note_sizes(now);
    }
}

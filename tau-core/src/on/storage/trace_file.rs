//! The process's trace file, which is a series of slots. Each thread writes into one slot, its
//! *window*. When that is full, it is copied to another slot as a finished *segment*.

use std::io;
use std::ops::Range;
use std::path::Path;
use std::sync::atomic::{Ordering, fence};

use tau_model::runfile::layout::header as run_header;
use tau_model::tracefile::check;
use tau_model::tracefile::layout::{SLOT, header};
use tau_system::Fnv;

use super::disk_space::DiskSpace;
use super::store::Header;
use crate::on::system::cell::Link;
use crate::on::system::file_path::FilePath;
use crate::on::system::memory::{Arena, Buffer, Slot, Space};
use crate::on::system::os;
use crate::on::system::settings::{self, Keep};
use crate::on::system::table::{Key, Table};

/// Where the check word is in a slot.
const CHECK: Range<usize> = header::CHECK * 8..header::BYTES;

/// A ring that the disk stops from growing still gets this many slots beyond its windows.
const MIN_RING_SLOTS: u64 = 4;

pub struct TraceFile {
    pub path: FilePath,
    /// Whether windows are mapped from the file. Otherwise snapshots and the exit write them.
    mapped: bool,
    /// Whether they were mapped from a file that is gone, so that they must be written after all.
    is_removed: bool,
    /// The slots in the file, and the most that it may have.
    slots: u64,
    max_slots: u64,
    disk: DiskSpace,
    /// Whether `max_slots` was lowered to leave room on the disk.
    pub is_short_of_space: bool,
    /// Whether the user has been told that the file has stopped growing.
    pub has_given_notice: bool,
    /// Whether a full file reuses its oldest slots, and the last one that it reused.
    pub is_ring: bool,
    reused: u64,
    windows: Table<Window>,
    window_count: u64,
    latest_window: Option<&'static Window>,
    /// Whether some thread could not be given a window.
    pub lacks_a_thread: bool,
}

struct Window {
    slot: &'static Slot,
    index: u64,
    earlier: Link<Window>,
}

impl TraceFile {
    /// Creates the file in `folder`. If that fails, each later write does too, and says so.
    pub fn create(folder: &'static Path, run: &Header) -> Self {
        let [boot, started] = [run_header::BOOT, run_header::STARTED].map(|word| run[word].get());
        let unique = Fnv::of(format_args!("{boot} {started}")) as u32;
        let path = FilePath::new(folder, format_args!("{}-{unique:08x}.trace", std::process::id()));
        let limits = settings::get().trace.as_ref();
        Self {
            path,
            mapped: path
                .create()
                .is_ok_and(|file| settings::get().snapshots.period_for(&file).is_none()),
            is_removed: false,
            slots: 0,
            max_slots: limits.map_or(0, |limits| limits.limit / SLOT as u64),
            disk: DiskSpace::default(),
            is_short_of_space: false,
            has_given_notice: false,
            is_ring: limits.is_some_and(|limits| limits.keep == Keep::Last),
            reused: u64::MAX,
            windows: Table::new(),
            window_count: 0,
            latest_window: None,
            lacks_a_thread: false,
        }
    }

    /// Whether it holds events that are in no window.
    pub fn has_segments(&self) -> bool {
        self.slots > self.window_count
    }

    /// Removes the file. The windows keep their events.
    pub fn remove(&mut self) {
        self.path.remove();
        self.is_removed = self.mapped;
    }

    /// Returns a new slot or, in a full ring, the oldest one that is not a window.
    pub fn next_slot(&mut self) -> Option<u64> {
        let may_grow = self.slots < self.max_slots && !self.is_short_of_space;
        if may_grow && !self.disk.take(&self.path, SLOT as u64) {
            let least = if self.is_ring { self.window_count + MIN_RING_SLOTS } else { 0 };
            self.max_slots = self.max_slots.min(self.slots.max(least));
            self.is_short_of_space = true;
        }
        if self.slots < self.max_slots {
            self.slots += 1;
            return Some(self.slots - 1);
        }
        let mut ring = (1..=self.slots).map(|step| self.reused.wrapping_add(step) % self.slots);
        let oldest = ring.find(|index| self.windows.get(Key::new(index + 1)).is_none());
        self.reused = oldest.filter(|_| self.is_ring)?;
        Some(self.reused)
    }

    /// A window for a new thread, unless the file has no room for one.
    pub fn window(&mut self, arena: &mut Arena) -> Option<&'static Slot> {
        let window = self.new_window(arena);
        self.lacks_a_thread |= window.is_none();
        window
    }

    fn new_window(&mut self, arena: &mut Arena) -> Option<&'static Slot> {
        // A ring must keep two slots for finished segments.
        if self.is_ring && self.window_count + 2 >= self.max_slots {
            return None;
        }
        let index = self.next_slot()?;
        let space = if self.mapped && !self.is_removed {
            self.path.open().and_then(|file| Space::in_file(&file, index * SLOT as u64, SLOT)).ok()
        } else {
            Space::anonymous(SLOT)
        };
        let slot = space?.into_slot()?;
        if self.reused == index {
            slot.clear(0);
        }
        let window = arena.keep(Window { slot, index, earlier: Link::none() })?;
        self.windows.insert(Key::new(index + 1), window, arena)?;
        window.earlier.set(self.latest_window.replace(window));
        self.window_count += 1;
        Some(slot)
    }

    /// The windows that are mapped from the file.
    pub fn mapped_windows(&self) -> impl Iterator<Item = &'static Slot> + use<> {
        let latest = self.latest_window.filter(|_| self.mapped);
        std::iter::successors(latest, |window| window.earlier.get()).map(|window| window.slot)
    }

    /// Returns a function that gives each window a check word, and writes those that are not mapped.
    /// Call it outside the lock.
    pub fn window_writer(&self) -> impl FnOnce() -> io::Result<()> + use<> {
        let (path, latest, mapped) =
            (self.path, self.latest_window, self.mapped && !self.is_removed);
        let write = move || {
            let (file, mut bytes) = (path.open()?, Buffer::new(SLOT)?);
            for window in std::iter::successors(latest, |window| window.earlier.get()) {
                let Some(check) = window.copy_to(&mut bytes) else { continue };
                let start = window.index * SLOT as u64;
                if mapped {
                    os::write_at(&file, &check.to_le_bytes(), start + CHECK.start as u64)?;
                } else {
                    bytes[CHECK].copy_from_slice(&check.to_le_bytes());
                    os::write_at(&file, &bytes, start)?;
                }
            }
            os::close(file)
        };
        // A mapped window is in the file already, and can be read without a check word.
        move || write().or_else(|error| if mapped && path.exists() { Ok(()) } else { Err(error) })
    }
}

impl Window {
    /// Copies it while its thread may be writing, and returns the check word of the copy. If the
    /// thread began a new segment meanwhile, the old one has been saved, and there is no copy.
    fn copy_to(&self, bytes: &mut [u8]) -> Option<u64> {
        let copy = |to: &mut [u8]| {
            self.slot.view().copy_to(to);
            fence(Ordering::Acquire);
        };
        let (mut before, mut after) = ([0; CHECK.start], [0; CHECK.start]);
        copy(&mut before);
        copy(bytes);
        let used = check::used(bytes);
        copy(bytes);
        copy(&mut after);
        (before == after).then(|| check::of_growing(bytes, used))
    }
}

/// Copies a full window to the slot at `index`. The header goes first: if a kill cuts the copy short,
/// readers see that it has the same number as the window, and read the window instead.
pub fn write_segment(path: &FilePath, index: u64, bytes: &[u8; SLOT]) -> io::Result<()> {
    let (head, records) = bytes.split_at(header::BYTES);
    let mut head: [u8; header::BYTES] = head.try_into().map_err(|_| io::ErrorKind::InvalidData)?;
    head[header::THREAD_AND_FLAGS * 8 + 4] &= !(header::WINDOW as u8);
    let file = path.open()?;
    head[CHECK].copy_from_slice(&check::of_full(bytes).to_le_bytes());
    let start = index * SLOT as u64;
    os::check_file_size(start + SLOT as u64)?;
    os::write_at(&file, &head, start)?;
    os::write_at(&file, records, start + header::BYTES as u64)?;
    os::close(file)
}

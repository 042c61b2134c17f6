//! A hash table from numbers to values that are never freed. It has one writer at a time, and can be
//! read meanwhile by other threads or by code that a signal handler interrupts.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::num::NonZeroU64;
use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU32};

use super::cell::Word;
use super::hint::{cold_path, prefetch};
use super::memory::Arena;

/// An entry is free while its key is 0, and never changes once it is not.
#[derive(Default)]
#[repr(C, align(16))]
struct Entry {
    key: Word,
    value: AtomicPtr<()>,
}

const ENTRY: u32 = size_of::<Entry>() as u32;

/// What the probes that are written in assembly need to know of a table.
#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
pub mod layout {
    use std::mem::offset_of;

    use super::{Entry, Table};
    pub const FACTOR: u64 = super::FACTOR;
    pub const SHIFT: u32 = super::SHIFT;
    pub const ENTRIES: usize = offset_of!(Table<()>, entries);
    pub const MASK: usize = offset_of!(Table<()>, mask);
    const _: () = assert!(size_of::<Entry>() == 16 && offset_of!(Entry, value) == 8);
}

/// The key of an entry.
#[derive(Clone, Copy)]
pub struct Key(NonZeroU64);

impl Key {
    /// Makes a key of a number. 0 marks a free entry, so it gives the same key as 1.
    #[inline(always)]
    pub fn new(number: u64) -> Self {
        Self(NonZeroU64::new(number).unwrap_or(NonZeroU64::MIN))
    }

    /// The address of a thing.
    #[inline(always)]
    pub fn of<T>(thing: &T) -> Self {
        Self::new(ptr::from_ref(thing).addr() as u64)
    }
}

/// Multiplicative hashing, with a factor that fits in an instruction.
const FACTOR: u64 = 0x61c8_8647;
const SHIFT: u32 = 26;

#[inline(always)]
fn first_offset(key: u64) -> u32 {
    (key.wrapping_mul(FACTOR) >> SHIFT) as u32
}

static EMPTY: Entry = Entry { key: Word::new(0), value: AtomicPtr::new(ptr::null_mut()) };

/// Open addressing with linear probing. Outgrown entries are never freed.
#[repr(C, align(8))]
pub struct Table<T: Sync + 'static> {
    entries: AtomicPtr<Entry>,
    /// The offset in bytes of the last entry. It grows only after `entries` has.
    mask: AtomicU32,
    length: AtomicU32,
    _values: PhantomData<&'static T>,
}

impl<T: Sync> Table<T> {
    pub const fn new() -> Self {
        Self {
            entries: AtomicPtr::new(ptr::from_ref(&EMPTY).cast_mut()),
            mask: AtomicU32::new(0),
            length: AtomicU32::new(0),
            _values: PhantomData,
        }
    }

    /// The address of the entry at a byte offset, which is taken modulo the table's size.
    #[inline(always)]
    fn address(&self, offset: u32) -> *const Entry {
        let offset = offset & self.mask.load(Acquire);
        self.entries.load(Acquire).wrapping_byte_add(offset as usize)
    }

    #[inline(always)]
    fn entry(&self, offset: u32) -> &'static Entry {
        // SAFETY: `mask` was read first and tables only grow, so `entries` has at least as many
        // entries as it covers; it is a multiple of their size, and they are never freed.
        unsafe { &*self.address(offset) }
    }

    /// The entry that holds `key`, or the free one where it would go, trying from `offset` on.
    #[inline(always)]
    fn search(&self, key: u64, mut offset: u32) -> Result<&'static Entry, &'static Entry> {
        loop {
            let entry = self.entry(offset);
            match entry.key.acquire() {
                found if found == key => return Ok(entry),
                0 => return Err(entry),
                _ => offset = offset.wrapping_add(ENTRY),
            }
        }
    }

    /// The value under `key`. While the table grows, a reader other than its writer may miss it.
    #[inline(always)]
    pub fn get(&self, key: Key) -> Option<&'static T> {
        Search { table: self, key, first: self.address(first_offset(key.0.get())) }.finish()
    }

    /// The first half of [`get`](Self::get). It prefetches the entry where `key` belongs, and reads
    /// nothing but the table's own two words.
    #[inline(always)]
    pub fn begin_search(&self, key: Key) -> Search<'_, T> {
        let first = self.address(first_offset(key.0.get()));
        prefetch(first.addr());
        Search { table: self, key, first }
    }

    pub fn length(&self) -> u32 {
        self.length.load(Relaxed)
    }

    /// Adds a value under a key that the table does not hold.
    pub fn insert(&self, key: Key, value: &'static T, arena: &mut Arena) -> Option<()> {
        let length = self.length.load(Relaxed) + 1;
        let capacity = self.mask.load(Relaxed) / ENTRY + 1;
        // At a quarter full nearly every key is in the first entry tried.
        if length * 4 > capacity {
            self.grow(capacity.checked_mul(4).filter(|&entries| entries < 1 << 28)?, arena)?;
        }
        self.put(key.0.get(), ptr::from_ref(value).cast_mut().cast());
        self.length.store(length, Relaxed);
        Some(())
    }

    fn put(&self, key: u64, value: *mut ()) {
        if let Err(free) = self.search(key, first_offset(key)) {
            free.value.store(value, Relaxed);
            free.key.publish(key);
        }
    }

    fn grow(&self, capacity: u32, arena: &mut Arena) -> Option<()> {
        let entries: &[Entry] = arena.slice(capacity as usize, Entry::default)?;
        let larger = Self::new();
        larger.entries.store(entries.as_ptr().cast_mut(), Relaxed);
        larger.mask.store((capacity - 1) * ENTRY, Relaxed);
        let old_capacity = (self.mask.load(Relaxed) / ENTRY + 1) as usize;
        // SAFETY: only the writer changes `entries` and `mask`, so here they belong together.
        let old = unsafe { std::slice::from_raw_parts(self.entries.load(Relaxed), old_capacity) };
        for entry in old.iter().filter(|entry| entry.key.get() != 0) {
            larger.put(entry.key.get(), entry.value.load(Relaxed));
        }
        self.entries.store(larger.entries.into_inner(), Release);
        self.mask.store(larger.mask.into_inner(), Release);
        Some(())
    }
}

/// A search that knows the first entry to try.
pub struct Search<'a, T: Sync + 'static> {
    table: &'a Table<T>,
    key: Key,
    first: *const Entry,
}

impl<T: Sync> Search<'_, T> {
    #[inline(always)]
    pub fn finish(self) -> Option<&'static T> {
        // SAFETY: this is the address of an entry, as in `Table::entry`.
        let (key, first) = (self.key.0.get(), unsafe { &*self.first });
        let value = if first.key.acquire() == key {
            first.value.load(Relaxed).cast::<T>()
        } else {
            cold_path();
            self.table.search(key, first_offset(key)).ok()?.value.load(Acquire).cast::<T>()
        };
        // SAFETY: `insert` stores a `&'static T` before it publishes a key, and a key is never 0,
        // which free entries have.
        unsafe {
            std::hint::assert_unchecked(!value.is_null());
            Some(&*value)
        }
    }
}

impl<T: Sync> Default for Table<T> {
    fn default() -> Self {
        Self::new()
    }
}

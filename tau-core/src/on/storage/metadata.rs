//! The process's metadata. Setting a key again takes no more room, in memory or in the run file.
//!
//! A key that changes has two blocks in the file, and uses them in turn. The new value is whole before
//! the old block becomes padding, so a kill at any moment leaves one of the two values.

use std::fmt::Display;
use std::io::Write;
use std::mem;

use tau_model::runfile::layout::kind;

use super::store::{self, Store};
use crate::on::system::cell::Word;
use crate::on::system::memory::{Arena, length_of};

/// Keys can come from data, so their number needs a limit.
pub const MAX_KEYS: usize = 4096;

#[derive(Default)]
struct Entry {
    key: &'static str,
    /// The value is the first `length` bytes. It is kept for the run files of forked children.
    buffer: &'static mut [u8],
    length: usize,
    /// The block that holds the value, and the one that the next value goes to. Either may be empty.
    current: &'static [Word],
    spare: &'static [Word],
}

pub struct Metadata {
    entries: &'static mut [Entry],
    count: usize,
}

impl Metadata {
    pub const fn new() -> Self {
        Self { entries: &mut [], count: 0 }
    }

    /// Sets the value of a key. It fails if there are too many keys, or if memory runs out.
    pub fn set(
        &mut self,
        key: &str,
        value: &dyn Display,
        store: Option<&mut Store>,
        arena: &mut Arena,
    ) -> Option<()> {
        let (entry, length) = (self.entry(key, arena)?, length_of(value));
        if entry.buffer.len() < length {
            entry.buffer = arena.slice(length.max(2 * entry.buffer.len()), || 0)?;
        }
        entry.length = length;
        write!(&mut entry.buffer[..], "{value}").ok()?;
        store.map_or(Some(()), |store| entry.write_to(store))
    }

    /// Writes every key to a new run file.
    pub fn write_all(&mut self, store: &mut Store) {
        for entry in &mut self.entries[..self.count] {
            (entry.current, entry.spare) = (&[], &[]);
            entry.write_to(store);
        }
    }

    fn entry(&mut self, key: &str, arena: &mut Arena) -> Option<&mut Entry> {
        if let Some(index) = self.entries[..self.count].iter().position(|entry| entry.key == key) {
            return Some(&mut self.entries[index]);
        }
        if self.count == self.entries.len() && self.count < MAX_KEYS {
            let larger = arena.slice((2 * self.count).max(32), Entry::default)?;
            larger[..self.count].swap_with_slice(self.entries);
            self.entries = larger;
        }
        let entry = self.entries.get_mut(self.count)?;
        entry.key = arena.text(key)?;
        self.count += 1;
        Some(entry)
    }
}

impl Entry {
    fn write_to(&mut self, store: &mut Store) -> Option<()> {
        let value = str::from_utf8(&self.buffer[..self.length]).ok()?;
        let strings: [&dyn Display; 2] = [&self.key, &value];
        let words = store::text_block_length(&strings).div_ceil(8);
        if self.spare.len() < words {
            self.spare = store.add_words(kind::PADDING, 0, words.max(2 * self.spare.len()))?;
        }
        store::write_text(self.spare, kind::METADATA, [0, 0], &strings);
        mem::swap(&mut self.current, &mut self.spare);
        if !self.spare.is_empty() {
            store::set_kind(self.spare, kind::PADDING);
        }
        Some(())
    }
}

//! The recorded blocks that have not been freed, by their addresses.
#![allow(unsafe_code)]

use std::ptr;

use crate::on::recording::row::Row;
use crate::on::system::cell::Word;
use crate::on::system::hint;
use crate::on::system::memory::Buffer;

/// A recorded allocation.
#[derive(Clone, Copy)]
pub struct Block {
    /// It is never 0.
    pub address: usize,
    pub size: u64,
    /// How many allocations it stands for.
    pub count: u64,
    /// Whether it alone counts as live, because the others have yet to be allocated. A block that is freed
    /// before then must not raise the peak by all of them.
    pub is_counted_once: bool,
    /// The tick at which it was allocated.
    pub born: u64,
    pub row: &'static Row,
}

impl Block {
    /// All sizes are below this.
    pub const MAX_SIZE: u64 = 1 << SIZE_BITS;

    /// How many blocks count as live because of it.
    pub fn live(&self) -> i64 {
        if self.is_counted_once { 1 } else { self.count as i64 }
    }
}

/// The address, or 0 for a free entry; the size with the count less one above it; the tick; and the row, with
/// `is_counted_once` in its lowest bit.
type Entry = [u64; 4];
const SIZE_BITS: u32 = 48;
const FIRST_CAPACITY: usize = 256;

/// Open addressing with linear probing.
#[derive(Default)]
pub struct Blocks {
    entries: Option<Buffer<Entry>>,
    length: usize,
}

/// Neighbouring blocks are often used together, so they get neighbouring entries.
fn home(address: u64, capacity: usize) -> usize {
    let page = (address >> 8).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
    page.wrapping_add((address >> 6) % 4) as usize & (capacity - 1)
}

/// The address and the capacity of the entries, which [`prefetch`] reads without the lock.
static LATEST: [Word; 2] = [const { Word::new(0) }; 2];

/// Starts to load the entry where a block would go. That is often a cache miss.
#[inline]
pub fn prefetch(address: usize) {
    let index = home(address as u64, (LATEST[1].get() as usize).max(1));
    hint::prefetch(LATEST[0].get() as usize + index * size_of::<Entry>());
}

/// The index of the entry for `address`, or of the free one where it would go.
fn search(entries: &[Entry], address: u64) -> usize {
    let mut index = home(address, entries.len());
    while entries[index][0] != address && entries[index][0] != 0 {
        index = (index + 1) & (entries.len() - 1);
    }
    index
}

impl Blocks {
    /// Adds a block whose address it does not hold. It fails if memory has run out.
    pub fn insert(&mut self, block: Block) -> Option<()> {
        let capacity = self.entries.as_ref().map_or(0, |entries| entries.len());
        if 2 * self.length >= capacity {
            let mut larger = Buffer::for_recording(FIRST_CAPACITY.max(2 * capacity))?;
            for entry in self.entries.iter().flat_map(|old| old.iter()).filter(|it| it[0] != 0) {
                let index = search(&larger, entry[0]);
                larger[index] = *entry;
            }
            LATEST[0].set(larger.as_ptr().addr() as u64);
            LATEST[1].set(larger.len() as u64);
            self.entries = Some(larger);
        }
        let Block { address, size, count, is_counted_once, born, row } = block;
        let (entries, row) = (self.entries.as_mut()?, ptr::from_ref(row).expose_provenance());
        let index = search(entries, address as u64);
        entries[index] = [
            address as u64,
            size | (count - 1) << SIZE_BITS,
            born,
            row as u64 | u64::from(is_counted_once),
        ];
        self.length += 1;
        Some(())
    }

    pub fn remove(&mut self, address: usize) -> Option<Block> {
        let entries = self.entries.as_mut()?;
        let (mut hole, mask) = (search(entries, address as u64), entries.len() - 1);
        let [_, sizes, born, row] = Some(entries[hole]).filter(|entry| entry[0] != 0)?;
        // Later entries move back, so that no search ends early at the hole.
        let mut next = (hole + 1) & mask;
        while entries[next][0] != 0 {
            let distance = |from: usize| next.wrapping_sub(from) & mask;
            if distance(home(entries[next][0], mask + 1)) >= distance(hole) {
                (entries[hole], hole) = (entries[next], next);
            }
            next = (next + 1) & mask;
        }
        entries[hole][0] = 0;
        self.length -= 1;
        // SAFETY: `insert` has made this word from a `&'static Row`.
        let (is_counted_once, row) =
            (row & 1 == 1, unsafe { &*ptr::with_exposed_provenance(row as usize & !1) });
        let (size, count) = (sizes % (1 << SIZE_BITS), (sizes >> SIZE_BITS) + 1);
        Some(Block { address, size, count, is_counted_once, born, row })
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    #[test]
    fn it_agrees_with_a_plain_map() {
        let row = &*Box::leak(Box::default());
        let (mut blocks, mut plain, mut random) = (Blocks::default(), HashMap::new(), 1u64);
        for born in 0..200_000 {
            random = random.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(1);
            let address =
                (1 + (random >> 33) as usize % 3000) * if random >> 63 == 0 { 16 } else { 4096 };
            let found = blocks.remove(address).map(|it| (it.size, it.count, it.born));
            assert_eq!(found, plain.remove(&address));
            if found.is_none() {
                let (size, count) = (random >> 20, 1 + born % 65_536);
                blocks
                    .insert(Block {
                        address,
                        size,
                        count,
                        is_counted_once: born % 2 == 0,
                        born,
                        row,
                    })
                    .unwrap();
                plain.insert(address, (size, count, born));
            }
        }
        assert_eq!(blocks.length, plain.len());
    }
}

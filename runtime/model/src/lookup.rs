//! A hash index for a list, which holds no copy of the keys.

use std::hash::{BuildHasher, Hash, RandomState};

/// Numbers keys from 0, in the order of their first appearance. The caller keeps the keys, in a
/// list by those numbers.
#[derive(Clone, Debug, Default)]
pub struct Lookup {
    /// Each slot holds a key's hash and number, and a hash of 0 marks a free slot. Storing the hash
    /// means that no key has to be hashed again when the table grows.
    slots: Vec<(u32, u32)>,
    count: u32,
    hasher: RandomState,
}

impl Lookup {
    /// Returns the number of `key`, and gives it the next number if it is new. `is_it` says whether
    /// the key with a given number equals `key`.
    #[inline]
    pub fn number(&mut self, key: impl Hash, is_it: impl Fn(usize) -> bool) -> usize {
        self.number_by_hash(self.hasher.hash_one(key), is_it)
    }

    /// The same for a caller that hashes all its keys itself.
    #[inline]
    pub fn number_by_hash(&mut self, hash: u64, is_it: impl Fn(usize) -> bool) -> usize {
        if self.count as usize >= self.slots.len() / 4 * 3 {
            self.grow();
        }
        let hash = hash as u32 | 1;
        let place = self.search(hash, is_it);
        if self.slots[place].0 == 0 {
            self.slots[place] = (hash, self.count);
            self.count += 1;
        }
        self.slots[place].1 as usize
    }

    /// The number of a key, if it has one.
    pub fn find_by_hash(&self, hash: u64, is_it: impl Fn(usize) -> bool) -> Option<usize> {
        let place = (self.count > 0).then(|| self.search(hash as u32 | 1, is_it))?;
        let (known, number) = self.slots[place];
        (known != 0).then_some(number as usize)
    }

    /// The slot that holds a key, or the free slot where it belongs. Slots are almost sorted by
    /// hash, so growing the table goes through memory in order.
    #[inline]
    fn search(&self, hash: u32, is_it: impl Fn(usize) -> bool) -> usize {
        let mut place = ((u64::from(hash) * self.slots.len() as u64) >> 32) as usize;
        loop {
            let (known, number) = self.slots[place];
            if known == 0 || (known == hash && is_it(number as usize)) {
                return place;
            }
            place = (place + 1) & (self.slots.len() - 1);
        }
    }

    #[cold]
    fn grow(&mut self) {
        let larger = vec![(0, 0); (2 * self.slots.len()).max(64)];
        for slot in std::mem::replace(&mut self.slots, larger) {
            if slot.0 != 0 {
                let place = self.search(slot.0, |_| false);
                self.slots[place] = slot;
            }
        }
    }
}

#[test]
fn keys_keep_their_numbers_even_if_their_hashes_are_equal() {
    let (mut lookup, mut keys) = (Lookup::default(), Vec::new());
    for key in (0..3000).chain(0..3000) {
        let number = lookup.number(key / 3, |number| keys[number] == key);
        keys.extend((number == keys.len()).then_some(key));
        assert_eq!(number, key);
    }
}

//! A stand-in for `HashMap`, with linear probing.

use std::hash::{BuildHasher, BuildHasherDefault, Hash, Hasher};

use super::List;

/// The number of slots is 0 or a power of two, and at least half of them are free.
pub struct Map<K, V> {
    slots: List<Option<(K, V)>>,
    length: usize,
}

/// Each word of each sample's stack is looked up, and SipHash took half of the collector's time.
#[derive(Default)]
struct WordHasher(u64);

impl Hasher for WordHasher {
    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.write_u64(byte.into()));
    }

    fn write_u32(&mut self, word: u32) {
        self.write_u64(word.into());
    }

    fn write_u64(&mut self, word: u64) {
        let product = u128::from(self.0 ^ word) * 0x9e37_79b9_7f4a_7c15;
        self.0 = product as u64 ^ (product >> 64) as u64;
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

impl<K, V> Default for Map<K, V> {
    fn default() -> Self {
        Self { slots: List::new(), length: 0 }
    }
}

impl<K: Copy + Eq + Hash, V> Map<K, V> {
    pub fn len(&self) -> usize {
        self.length
    }

    /// The slot that holds `key`, or the free one where it would go.
    fn find(&self, key: K) -> Option<usize> {
        let mask = self.slots.len().checked_sub(1)?;
        let first = BuildHasherDefault::<WordHasher>::default().hash_one(key) as usize & mask;
        let mut in_turn = (first..).map(|index| index & mask);
        in_turn.find(|&index| self.slots[index].as_ref().is_none_or(|entry| entry.0 == key))
    }

    pub fn get(&self, key: K) -> Option<&V> {
        self.slots[self.find(key)?].as_ref().map(|entry| &entry.1)
    }

    pub fn get_mut(&mut self, key: K) -> Option<&mut V> {
        let index = self.find(key)?;
        self.slots[index].as_mut().map(|entry| &mut entry.1)
    }

    /// It fails only when memory runs out.
    pub fn get_or_add(&mut self, key: K, new: impl FnOnce() -> V) -> Option<&mut V> {
        if 2 * self.length >= self.slots.len() {
            self.grow()?;
        }
        let index = self.find(key)?;
        self.length += usize::from(self.slots[index].is_none());
        Some(&mut self.slots[index].get_or_insert_with(|| (key, new())).1)
    }

    pub fn insert(&mut self, key: K, value: V) {
        self.remove(key);
        self.get_or_add(key, || value);
    }

    fn grow(&mut self) -> Option<()> {
        let count = (2 * self.slots.len()).max(8);
        let slots = Some((0..count).map(|_| None).collect::<List<_>>());
        let mut old = std::mem::replace(&mut self.slots, slots.filter(|it| it.len() == count)?);
        old.iter_mut().filter_map(Option::take).for_each(|entry| self.put(entry));
        Some(())
    }

    fn put(&mut self, entry: (K, V)) {
        if let Some(index) = self.find(entry.0) {
            self.slots[index] = Some(entry);
        }
    }

    pub fn remove(&mut self, key: K) -> Option<V> {
        let index = self.find(key)?;
        let (_, value) = self.slots[index].take()?;
        self.length -= 1;
        // The entries after it may have been pushed past its slot.
        let mask = self.slots.len() - 1;
        for next in index + 1.. {
            let Some(entry) = self.slots[next & mask].take() else { break };
            self.put(entry);
        }
        Some(value)
    }

    pub fn keys(&self) -> impl Iterator<Item = K> {
        self.slots.iter().flatten().map(|entry| entry.0)
    }

    pub fn values(&self) -> impl Iterator<Item = &V> {
        self.slots.iter().flatten().map(|entry| &entry.1)
    }

    pub fn retain(&mut self, keep: impl Fn(K) -> bool) {
        let others: List<K> = self.keys().filter(|&key| !keep(key)).collect();
        others.iter().for_each(|&key| _ = self.remove(key));
    }

    /// Removes all entries, and passes each to `take`.
    pub fn drain(&mut self, take: impl FnMut((K, V))) {
        self.length = 0;
        self.slots.iter_mut().filter_map(Option::take).for_each(take);
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn it_does_what_a_map_does(steps in prop::collection::vec((0..20u8, 0..60u32), 0..300)) {
            let (mut map, mut plain) = (Map::default(), BTreeMap::new());
            for (step, key) in steps {
                match step {
                    0 => _ = (map.retain(|it| it % 5 != key), plain.retain(|it, _| it % 5 != key)),
                    1..8 => prop_assert_eq!(map.remove(key), plain.remove(&key)),
                    _ => _ = (map.insert(key, step), plain.insert(key, step)),
                }
            }
            prop_assert!((0..60).all(|key| map.get(key) == plain.get(&key)));
            prop_assert_eq!((map.len(), map.keys().count()), (plain.len(), plain.len()));
        }
    }
}

//! Definitions by id.

use std::collections::HashMap;

/// A map from ids. They are nearly always 0, 1, 2..., and are looked up for every event, so those
/// go into a vector. A large id goes into a hash map, where it costs no extra memory.
pub struct Table<T> {
    dense: Vec<Option<T>>,
    sparse: HashMap<u32, T>,
    count: usize,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self { dense: Vec::new(), sparse: HashMap::new(), count: 0 }
    }
}

impl<T> Table<T> {
    pub fn insert(&mut self, id: u32, value: T) {
        self.count += 1;
        let index = id as usize;
        if index > 2 * self.count + 64 {
            self.sparse.insert(id, value);
            return;
        }
        if index >= self.dense.len() {
            self.dense.resize_with(index + 1, || None);
        }
        self.dense[index] = Some(value);
    }

    #[inline]
    pub fn get(&self, id: u32) -> Option<&T> {
        match self.dense.get(id as usize) {
            Some(Some(value)) => Some(value),
            _ if self.sparse.is_empty() => None,
            _ => self.sparse.get(&id),
        }
    }
}

//! A small stack for a thread-local, with no destructor and no allocation.

use std::cell::Cell;

const CAPACITY: usize = 16;

pub struct Stack<T> {
    items: [Cell<Option<T>>; CAPACITY],
    length: Cell<usize>,
}

impl<T: Copy> Stack<T> {
    pub const fn new() -> Self {
        Self { items: [const { Cell::new(None) }; CAPACITY], length: Cell::new(0) }
    }

    /// If it is full, this forgets the oldest item.
    pub fn push(&self, item: T) {
        if self.length.get() == CAPACITY {
            self.remove(0);
        }
        self.items[self.length.replace(self.length.get() + 1)].set(Some(item));
    }

    /// Takes out the newest item that `is_it` accepts.
    pub fn remove_last(&self, is_it: impl Fn(T) -> bool) -> Option<T> {
        let items = &self.items[..self.length.get()];
        self.remove(items.iter().rposition(|item| item.get().is_some_and(&is_it))?)
    }

    fn remove(&self, index: usize) -> Option<T> {
        let item = self.items[index].take();
        self.items[index..self.length.get()].windows(2).for_each(|pair| pair[0].swap(&pair[1]));
        self.length.set(self.length.get() - 1);
        item
    }
}

//! Stand-ins for `Vec` and `String`.
#![allow(unsafe_code)]

use std::fmt;
use std::ops::{Deref, DerefMut};
use std::ptr::{self, NonNull};

use super::blocks;

/// The first `length` values at `start` are initialised, and its block has `bytes`, which may be 0.
pub struct List<T> {
    start: NonNull<T>,
    length: usize,
    bytes: usize,
}

impl<T> List<T> {
    pub const fn new() -> Self {
        const { assert!(size_of::<T>() > 0 && align_of::<T>() <= blocks::SMALLEST) };
        Self { start: NonNull::dangling(), length: 0, bytes: 0 }
    }

    #[inline]
    pub fn push(&mut self, value: T) {
        if (self.length + 1) * size_of::<T>() <= self.bytes || self.grow().is_some() {
            // SAFETY: the block has room for one more.
            unsafe { self.start.add(self.length).write(value) };
            self.length += 1;
        }
    }

    #[cold]
    fn grow(&mut self) -> Option<()> {
        let bytes = ((self.length + 1) * size_of::<T>()).next_power_of_two().max(blocks::SMALLEST);
        let start = blocks::take(bytes)?.cast();
        // SAFETY: the new block is larger and aligned. The old list is emptied, so the values move.
        unsafe { self.start.copy_to_nonoverlapping(start, self.length) };
        *self = Self { start, length: std::mem::take(&mut self.length), bytes };
        Some(())
    }

    pub fn truncate(&mut self, length: usize) {
        if let Some(rest) = self.get_mut(length..).map(ptr::from_mut) {
            self.length = length;
            // SAFETY: these values were initialised, and no longer count as such.
            unsafe { rest.drop_in_place() };
        }
    }

    pub fn clear(&mut self) {
        self.truncate(0);
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&T) -> bool) {
        let mut kept = 0;
        for index in 0..self.length {
            if keep(&self[index]) {
                self.swap(kept, index);
                kept += 1;
            }
        }
        self.truncate(kept);
    }

    /// Puts `values` in place of a range.
    pub fn splice(&mut self, range: std::ops::Range<usize>, values: impl IntoIterator<Item = T>) {
        self[range.start..].rotate_left(range.len());
        self.truncate(self.length - range.len());
        let before = self.length;
        self.extend(values);
        let added = self.length - before;
        self[range.start..].rotate_right(added);
    }
}

impl<T> Drop for List<T> {
    fn drop(&mut self) {
        self.clear();
        if self.bytes > 0 {
            // SAFETY: the block is this list's.
            unsafe { blocks::give_back(self.start.cast(), self.bytes) };
        }
    }
}

impl<T> Deref for List<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: see the type.
        unsafe { NonNull::slice_from_raw_parts(self.start, self.length).as_ref() }
    }
}

impl<T> DerefMut for List<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: see the type.
        unsafe { NonNull::slice_from_raw_parts(self.start, self.length).as_mut() }
    }
}

impl<T> Default for List<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: Clone> Clone for List<T> {
    fn clone(&self) -> Self {
        self.iter().cloned().collect()
    }
}

impl<T> Extend<T> for List<T> {
    fn extend<I: IntoIterator<Item = T>>(&mut self, values: I) {
        values.into_iter().for_each(|value| self.push(value));
    }
}

impl<T> FromIterator<T> for List<T> {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        let mut list = Self::new();
        list.extend(values);
        list
    }
}

#[derive(Clone, Default)]
pub struct Text(List<u8>);

impl Text {
    pub fn of(text: impl fmt::Display) -> Self {
        let mut made = Self::default();
        let _ = fmt::Write::write_fmt(&mut made, format_args!("{text}"));
        made
    }

    /// Replaces what is not UTF-8.
    pub fn lossy(bytes: &[u8]) -> Self {
        let mut text = Self::default();
        for chunk in bytes.utf8_chunks() {
            let mark = if chunk.invalid().is_empty() { "" } else { "\u{fffd}" };
            text.0.extend(chunk.valid().bytes().chain(mark.bytes()));
        }
        text
    }
}

impl fmt::Write for Text {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.extend(text.bytes());
        Ok(())
    }
}

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        str::from_utf8(&self.0).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use std::rc::Rc;

    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn it_does_what_a_vec_does(steps in prop::collection::vec((0..4u8, 0..9000usize, 0..40usize), 0..12)) {
            let (mut list, mut plain, shared) = (List::new(), Vec::new(), Rc::new(()));
            for (step, many, few) in steps {
                let values = |count| (0..count).map(|value| (value, shared.clone()));
                let range = few.min(plain.len())..(few + many).min(plain.len());
                match step {
                    0 => _ = (list.extend(values(many)), plain.extend(values(many))),
                    1 => _ = (list.truncate(many), plain.truncate(many)),
                    2 => _ = (list.retain(|it| it.0 % 7 != few), plain.retain(|it| it.0 % 7 != few)),
                    _ => _ = (list.splice(range.clone(), values(few)), plain.splice(range, values(few))),
                }
                prop_assert!(*list.clone() == *plain);
            }
            drop((list, plain));
            prop_assert_eq!(Rc::strong_count(&shared), 1);
        }
    }
}

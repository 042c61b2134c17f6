//! A list that only grows. It is lock-free, so a forked child can never inherit it locked.
#![allow(unsafe_code)]

use std::ptr;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

pub struct List<T>(AtomicPtr<Entry<T>>);

struct Entry<T> {
    value: T,
    earlier: List<T>,
}

impl<T: Sync + 'static> List<T> {
    pub const fn new() -> Self {
        Self(AtomicPtr::new(ptr::null_mut()))
    }

    /// The newest value that `is_it` accepts.
    #[inline]
    pub fn find(&self, is_it: impl Fn(&T) -> bool) -> Option<&'static T> {
        let entries = std::iter::successors(self.newest(), |entry| entry.earlier.newest());
        entries.map(|entry| &entry.value).find(|value| is_it(value))
    }

    pub fn add(&self, value: T) -> &'static T {
        let entry: &_ = Box::leak(Box::new(Entry { value, earlier: Self::new() }));
        let _ = self.0.fetch_update(Release, Acquire, |earlier| {
            entry.earlier.0.store(earlier, Relaxed);
            Some(ptr::from_ref(entry).cast_mut())
        });
        &entry.value
    }

    #[inline]
    fn newest(&self) -> Option<&'static Entry<T>> {
        // SAFETY: entries are whole before they are stored, and are never freed.
        unsafe { self.0.load(Acquire).as_ref() }
    }
}

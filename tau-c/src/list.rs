//! Lists and tables that only grow. They are read without a lock, and never use the allocator.
#![allow(unsafe_code)]

use std::ptr;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};

use tau::__private::adapter;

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

    /// It fails if memory has run out.
    pub fn add(&self, value: T) -> Option<&'static T> {
        let entry = adapter::keep(Entry { value, earlier: Self::new() })?;
        let _ = self.0.fetch_update(Release, Acquire, |earlier| {
            entry.earlier.0.store(earlier, Release);
            Some(ptr::from_ref(entry).cast_mut())
        });
        Some(&entry.value)
    }

    #[inline]
    fn newest(&self) -> Option<&'static Entry<T>> {
        // SAFETY: entries are whole before they are stored, and are never freed.
        unsafe { self.0.load(Acquire).as_ref() }
    }
}

/// Values by an address or a hash. If two threads race to add one, the later one is found.
pub struct Table<T, const BUCKETS: usize>([List<(usize, T)>; BUCKETS]);

impl<T: Sync + 'static, const BUCKETS: usize> Table<T, BUCKETS> {
    pub const fn new() -> Self {
        Self([const { List::new() }; BUCKETS])
    }

    #[inline]
    fn bucket(&self, key: usize) -> &List<(usize, T)> {
        &self.0[(key ^ key >> 4 ^ key >> 17) % BUCKETS]
    }

    #[inline]
    pub fn get(&self, key: usize) -> Option<&'static T> {
        self.bucket(key).find(|entry| entry.0 == key).map(|entry| &entry.1)
    }

    pub fn add(&self, key: usize, value: T) -> Option<&'static T> {
        self.bucket(key).add((key, value)).map(|entry| &entry.1)
    }

    /// Goes through all values.
    pub fn find(&self, is_it: impl Fn(&T) -> bool) -> Option<&'static T> {
        self.0.iter().find_map(|bucket| bucket.find(|entry| is_it(&entry.1))).map(|entry| &entry.1)
    }

    pub fn get_or_add(&self, key: usize, make: impl FnOnce() -> T) -> Option<&'static T> {
        self.get(key).or_else(|| self.add(key, make()))
    }
}

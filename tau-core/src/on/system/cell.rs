//! Cells that one thread writes and any thread, or another process, may read.
//!
//! They are atomics used with plain loads and stores, which cost what ordinary fields cost.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::marker::PhantomData;
use std::ptr::{self, NonNull};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicU64};

/// A number with one writer. Its arithmetic wraps.
#[derive(Default)]
#[repr(transparent)]
pub struct Word(AtomicU64);

impl Word {
    pub const fn new(value: u64) -> Self {
        Self(AtomicU64::new(value))
    }

    #[inline(always)]
    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }

    #[inline(always)]
    pub fn set(&self, value: u64) {
        self.0.store(value, Relaxed);
    }

    #[inline(always)]
    pub fn add(&self, value: u64) {
        self.set(self.get().wrapping_add(value));
    }

    #[inline(always)]
    pub fn sub(&self, value: u64) {
        self.set(self.get().wrapping_sub(value));
    }

    /// Stores with release ordering.
    pub fn publish(&self, value: u64) {
        self.0.store(value, Release);
    }

    /// Loads with acquire ordering.
    #[inline(always)]
    pub fn acquire(&self) -> u64 {
        self.0.load(Acquire)
    }

    /// Adds one atomically, for a count that several threads write. Returns the new value.
    pub fn count_shared(&self) -> u64 {
        self.0.fetch_add(1, Relaxed) + 1
    }

    /// Sets it to 0 atomically, and returns what it was. Only one of several threads then gets a value.
    #[cfg_attr(not(target_os = "linux"), allow(dead_code))]
    pub fn take(&self) -> u64 {
        self.0.swap(0, AcqRel)
    }

    pub fn float(&self) -> f64 {
        f64::from_bits(self.get())
    }

    pub fn set_float(&self, value: f64) {
        self.set(value.to_bits());
    }
}

/// Half a [`Word`].
#[derive(Default)]
#[repr(transparent)]
pub struct HalfWord(AtomicU32);

impl HalfWord {
    pub const fn new(value: u32) -> Self {
        Self(AtomicU32::new(value))
    }

    #[inline(always)]
    pub fn get(&self) -> u32 {
        self.0.load(Relaxed)
    }

    pub fn set(&self, value: u32) {
        self.0.store(value, Relaxed);
    }
}

/// A shared `bool`.
#[derive(Default)]
pub struct Flag(AtomicBool);

impl Flag {
    pub const fn new() -> Self {
        Self(AtomicBool::new(false))
    }

    pub const fn on() -> Self {
        Self(AtomicBool::new(true))
    }

    #[inline(always)]
    pub fn get(&self) -> bool {
        self.0.load(Relaxed)
    }

    #[inline(always)]
    pub fn set(&self, value: bool) {
        self.0.store(value, Relaxed);
    }

    /// Stores with release ordering.
    pub fn publish(&self, value: bool) {
        self.0.store(value, Release);
    }

    /// Loads with acquire ordering.
    #[inline(always)]
    pub fn acquire(&self) -> bool {
        self.0.load(Acquire)
    }
}

/// A changeable reference to a value that is never freed.
#[repr(transparent)]
pub struct Ref<T: Sync + 'static>(AtomicPtr<T>);

impl<T: Sync> Ref<T> {
    pub const fn new(target: &'static T) -> Self {
        Self(AtomicPtr::new(ptr::from_ref(target).cast_mut()))
    }

    #[inline(always)]
    pub fn get(&self) -> &'static T {
        // SAFETY: only `&'static T`s are ever stored, with release ordering.
        unsafe { &*self.0.load(Acquire) }
    }

    #[inline(always)]
    pub fn set(&self, target: &'static T) {
        self.0.store(ptr::from_ref(target).cast_mut(), Release);
    }
}

/// A [`Ref`] for a thread-local. It holds a pointer, because in Rust 1.88 the constant that
/// initialises a thread-local may not hold a reference to anything changeable.
#[repr(transparent)]
pub struct LocalRef<T: 'static>(Cell<NonNull<T>>);

impl<T> LocalRef<T> {
    pub const fn new(target: &'static T) -> Self {
        Self(Cell::new(NonNull::new(ptr::from_ref(target).cast_mut()).unwrap()))
    }

    #[inline(always)]
    pub fn get(&self) -> &'static T {
        // SAFETY: only `&'static T`s are ever stored.
        unsafe { self.0.get().as_ref() }
    }

    #[inline(always)]
    pub fn set(&self, target: &'static T) {
        self.0.set(target.into());
    }
}

/// A [`Ref`] that may be empty.
#[repr(transparent)]
pub struct Link<T: Sync + 'static>(AtomicPtr<T>);

impl<T: Sync> Link<T> {
    pub const fn none() -> Self {
        Self(AtomicPtr::new(ptr::null_mut()))
    }

    #[inline(always)]
    pub fn get(&self) -> Option<&'static T> {
        // SAFETY: only null and `&'static T`s are ever stored, with release ordering.
        unsafe { self.0.load(Acquire).as_ref() }
    }

    #[inline(always)]
    pub fn set(&self, target: Option<&'static T>) {
        self.0.store(target.map_or(ptr::null(), ptr::from_ref).cast_mut(), Release);
    }

    /// Sets it atomically, and returns what it was.
    #[cfg_attr(not(target_os = "linux"), allow(dead_code))]
    pub fn swap(&self, target: Option<&'static T>) -> Option<&'static T> {
        // SAFETY: as in `get`.
        unsafe {
            self.0.swap(target.map_or(ptr::null(), ptr::from_ref).cast_mut(), AcqRel).as_ref()
        }
    }
}

impl<T: Sync> Default for Link<T> {
    fn default() -> Self {
        Self::none()
    }
}

/// A changeable pointer to a function of a context and an argument, or null.
///
/// It starts out undecided, holding a function that makes the decision when it is first called.
pub struct Hook<C, A, R>(AtomicPtr<()>, AtomicBool, PhantomData<Function<C, A, R>>);

pub type Function<C, A, R> = fn(&C, A) -> R;

impl<C, A, R> Hook<C, A, R> {
    pub const fn new(function: Function<C, A, R>) -> Self {
        Self(AtomicPtr::new(function as *mut ()), AtomicBool::new(false), PhantomData)
    }

    #[inline(always)]
    pub fn get(&self) -> Option<Function<C, A, R>> {
        // SAFETY: only null and functions of this type are ever stored, and `None` is null.
        unsafe { std::mem::transmute::<*mut (), Option<Function<C, A, R>>>(self.0.load(Acquire)) }
    }

    pub fn set(&self, function: Option<Function<C, A, R>>) {
        self.0.store(function.map_or(ptr::null_mut(), |function| function as *mut ()), Release);
    }

    /// Records that the initial function has been replaced.
    pub fn mark_decided(&self) {
        self.1.store(true, Release);
    }

    #[inline(always)]
    pub fn is_decided(&self) -> bool {
        self.1.load(Acquire)
    }

    /// Whether it was decided to hold a function. While it is undecided, `decide` gives the answer.
    #[inline(always)]
    pub fn is_on(&self, decide: impl FnOnce() -> bool) -> bool {
        // Another thread may decide between the first two loads, so the pointer is loaded again.
        self.get().is_some() && if self.is_decided() { self.get().is_some() } else { decide() }
    }
}

/// A reference to a value that is never freed, with a tag from 0 to 3 in its lowest bits.
#[repr(transparent)]
pub struct Tagged<T: Sync + 'static>(*mut T);

impl<T: Sync> Tagged<T> {
    pub const TAG_BITS: usize = 3;

    #[inline(always)]
    pub const fn new(target: &'static T, tag: usize) -> Self {
        const { assert!(align_of::<T>() > Self::TAG_BITS) };
        Self(ptr::from_ref(target).cast_mut().wrapping_byte_add(tag & Self::TAG_BITS))
    }

    #[inline(always)]
    pub fn get(self) -> &'static T {
        // SAFETY: without its tag, it is the `&'static T` that it was made from.
        unsafe { &*self.0.map_addr(|address| address & !Self::TAG_BITS) }
    }

    #[inline(always)]
    pub fn tag(self) -> usize {
        self.0.addr() & Self::TAG_BITS
    }
}

impl<T: Sync> Copy for Tagged<T> {}

impl<T: Sync> Clone for Tagged<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: Sync> PartialEq for Tagged<T> {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

/// A changeable [`Tagged`].
#[repr(transparent)]
pub struct TaggedRef<T: Sync + 'static>(AtomicPtr<T>);

impl<T: Sync> TaggedRef<T> {
    pub const fn new(value: Tagged<T>) -> Self {
        Self(AtomicPtr::new(value.0))
    }

    #[inline(always)]
    pub fn get(&self) -> Tagged<T> {
        Tagged(self.0.load(Acquire))
    }

    #[inline(always)]
    pub fn set(&self, value: Tagged<T>) {
        self.0.store(value.0, Release);
    }
}

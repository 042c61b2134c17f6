//! Counts what each timer allocates.
#![allow(unsafe_code)]

use core::alloc::{GlobalAlloc, Layout};

use crate::imp::count_allocation;

/// Wraps a global allocator, and adds the metrics `ALLOCATED_BYTES` and `ALLOCATIONS` to every timer.
///
/// ```
/// #[global_allocator]
/// static ALLOCATOR: tau::Allocator<std::alloc::System> = tau::Allocator::new(std::alloc::System);
/// ```
///
/// A reallocation counts as one allocation of its new size. Each amount is added to the running
/// timer, so timers cost no more. Compiled out, this is the allocator itself.
#[derive(Debug)]
pub struct Allocator<A>(A);

impl<A> Allocator<A> {
    /// Wraps `inner`.
    pub const fn new(inner: A) -> Self {
        Self(inner)
    }
}

// SAFETY: every call is passed on unchanged, and counting neither allocates nor unwinds.
unsafe impl<A: GlobalAlloc> GlobalAlloc for Allocator<A> {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count_allocation(layout.size());
        // SAFETY: the caller's promises are passed on.
        unsafe { self.0.alloc(layout) }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        count_allocation(layout.size());
        // SAFETY: the caller's promises are passed on.
        unsafe { self.0.alloc_zeroed(layout) }
    }

    #[inline]
    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        count_allocation(size);
        // SAFETY: the caller's promises are passed on.
        unsafe { self.0.realloc(pointer, layout, size) }
    }

    #[inline]
    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's promises are passed on.
        unsafe { self.0.dealloc(pointer, layout) }
    }
}

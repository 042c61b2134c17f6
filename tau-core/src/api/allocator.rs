//! Counts what each timer allocates.
#![allow(unsafe_code)]

use core::alloc::{GlobalAlloc, Layout};

use crate::imp::{count_allocation, heap};

/// Wraps a global allocator, and adds the exact metrics `ALLOCATED_BYTES` and `ALLOCATIONS` to every timer.
/// It also records who holds memory, for `tau memory`.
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

/// What `cargo tau` puts around a program's own global allocator, so that its heap is recorded.
#[doc(hidden)]
pub struct __Watched<A: 'static>(pub &'static A);

macro_rules! pass_on {
    ($wrapper:ident, $count:expr) => {
        // SAFETY: every call is passed on unchanged, and recording neither allocates nor unwinds.
        unsafe impl<A: GlobalAlloc> GlobalAlloc for $wrapper<A> {
            #[inline]
            unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
                $count(layout.size());
                // SAFETY: the caller's promises are passed on.
                heap::allocate(layout.size(), || unsafe { self.0.alloc(layout) })
            }

            #[inline]
            unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
                $count(layout.size());
                // SAFETY: the caller's promises are passed on.
                heap::allocate(layout.size(), || unsafe { self.0.alloc_zeroed(layout) })
            }

            #[inline]
            unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, size: usize) -> *mut u8 {
                $count(size);
                // SAFETY: the caller's promises are passed on.
                heap::reallocate(pointer, size, || unsafe { self.0.realloc(pointer, layout, size) })
            }

            #[inline]
            unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
                heap::free(pointer);
                // SAFETY: the caller's promises are passed on.
                unsafe { self.0.dealloc(pointer, layout) }
            }
        }
    };
}

pass_on!(Allocator, count_allocation);
pass_on!(__Watched, |_| ());

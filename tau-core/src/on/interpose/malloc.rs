//! Stands in for `malloc` and its family. C++, Fortran and Rust's default allocator all come down to them.

use std::ffi::c_int;

use tau_model::heap::NOT_SEEN_KEY;

use super::linked_allocator;
use crate::on::recording::heap::{self, Source, allocate, wrapped};
use crate::on::recording::local;
use crate::on::recording::quantities::ALLOCATOR_IS_WRAPPED;
use crate::on::system::bindings::{Binding, definer, stand_ins};

#[inline(always)]
fn reallocate(old: usize, size: usize, call: impl FnOnce() -> usize) -> usize {
    let (freed, address) = (heap::freeing(old), call());
    freed.replaced(Source::Malloc, address, size);
    address
}

#[inline(always)]
fn free(address: usize, call: impl FnOnce()) {
    heap::freeing(address);
    call();
}

#[inline(always)]
fn allocate_into(place: usize, size: usize, call: impl FnOnce() -> c_int) -> c_int {
    let error = call();
    #[allow(unsafe_code)]
    // SAFETY: the call has succeeded, and so has stored the block's address there.
    let address =
        (error == 0).then(|| unsafe { *std::ptr::with_exposed_provenance::<usize>(place) });
    heap::allocated(Source::Malloc, address.unwrap_or(0), size);
    error
}

static STANDARD: &[&Binding] = stand_ins! {
    fn malloc | valloc | pvalloc: (size: usize) -> usize = |call| allocate(size, call);
    fn calloc: (count: usize, size: usize) -> usize = |call| allocate(count.saturating_mul(size), call);
    fn aligned_alloc | memalign: (alignment: usize, size: usize) -> usize = |call| allocate(size, call);
    fn posix_memalign: (place: usize, alignment: usize, size: usize) -> c_int = |call| allocate_into(place, size, call);
    fn realloc: (old: usize, size: usize) -> usize = |call| reallocate(old, size, call);
    fn free: (address: usize) -> () = |call| free(address, call);
};

/// The C and C++ libraries make these from the functions above, but allocators such as jemalloc have their own.
/// Those with mangled names are the forms of `new` and `delete`, of which some have further parameters.
static OF_OTHER_ALLOCATORS: &[&Binding] = stand_ins! {
    fn reallocarray: (old: *mut u8, count: usize, size: usize) -> *mut u8
        = |call| wrapped::reallocate(old, count.saturating_mul(size), call);
    fn _Znwm | _Znam | _ZnwmRKSt9nothrow_t | _ZnamRKSt9nothrow_t | _ZnwmSt11align_val_t | _ZnamSt11align_val_t
        | _ZnwmSt11align_val_tRKSt9nothrow_t | _ZnamSt11align_val_tRKSt9nothrow_t:
        (size: usize, second: usize, third: usize) -> *mut u8 = |call| wrapped::allocate(size, call);
    fn free_sized | free_aligned_sized | sdallocx | dallocx | _ZdlPv | _ZdaPv | _ZdlPvm | _ZdaPvm
        | _ZdlPvRKSt9nothrow_t | _ZdaPvRKSt9nothrow_t | _ZdlPvSt11align_val_t | _ZdaPvSt11align_val_t
        | _ZdlPvmSt11align_val_t | _ZdaPvmSt11align_val_t:
        (address: usize, second: usize, third: usize) -> () = |call| free(address, call);
};

pub fn bindings() -> Vec<&'static Binding> {
    let allocator = definer(c"malloc");
    if !ALLOCATOR_IS_WRAPPED.get() && !linked_allocator::watch(allocator == Some(0)) {
        // Seeing only the other calls would show a false heap.
        let why = "the program has a `malloc` of its own linked into it, whose calls cannot be redirected";
        local::with_process(|process| process.metadata(NOT_SEEN_KEY, &why));
        return Vec::new();
    }
    if allocator == Some(0) {
        return Vec::new();
    }
    let is_replaced = allocator != definer(c"__libc_start_main");
    let own =
        OF_OTHER_ALLOCATORS.iter().filter(|it| is_replaced && definer(it.name()) == allocator);
    STANDARD.iter().chain(own).copied().collect()
}

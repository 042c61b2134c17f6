//! Stands in for an allocator that is linked into the executable: its own `malloc`, or the jemalloc or mimalloc that is
//! a Rust program's global allocator.

use std::ffi::c_int;
use std::ptr;

use crate::on::recording::heap::{self, wrapped};
use crate::on::system::bindings::{Binding, executable_calls, stand_ins};
use crate::on::system::entry_points;

/// The allocator's functions call each other, and those calls come here too.
#[inline(always)]
fn allocate(size: usize, call: impl FnOnce() -> *mut u8) -> *mut u8 {
    if wrapped::is_nested() { call() } else { wrapped::allocate(size, call) }
}

#[inline(always)]
fn reallocate(old: *mut u8, size: usize, call: impl FnOnce() -> *mut u8) -> *mut u8 {
    if wrapped::is_nested() { call() } else { wrapped::reallocate(old, size, call) }
}

#[inline(always)]
fn allocate_into(place: *mut *mut u8, size: usize, call: impl FnOnce() -> c_int) -> c_int {
    let mut error = 0;
    #[allow(unsafe_code)]
    allocate(size, || {
        error = call();
        // SAFETY: the call has succeeded, and so has stored the block's address there.
        if error == 0 { unsafe { *place } } else { ptr::null_mut() }
    });
    error
}

/// Several names may be those of one function, so each row passes on as many arguments as any of them takes.
static FUNCTIONS: &[&Binding] = stand_ins! {
    fn malloc | valloc | pvalloc | mallocx | _rjem_malloc | _rjem_mallocx | mi_malloc | mi_zalloc | mi_malloc_aligned
        | mi_zalloc_aligned | _Znwm | _Znam | _ZnwmRKSt9nothrow_t | _ZnamRKSt9nothrow_t | _ZnwmSt11align_val_t
        | _ZnamSt11align_val_t | _ZnwmSt11align_val_tRKSt9nothrow_t | _ZnamSt11align_val_tRKSt9nothrow_t:
        (size: usize, second: usize, third: usize) -> *mut u8 = |call| allocate(size, call);
    fn calloc | _rjem_calloc | mi_calloc: (count: usize, size: usize) -> *mut u8
        = |call| allocate(count.saturating_mul(size), call);
    fn aligned_alloc | memalign: (alignment: usize, size: usize) -> *mut u8 = |call| allocate(size, call);
    fn posix_memalign: (place: *mut *mut u8, alignment: usize, size: usize) -> c_int
        = |call| allocate_into(place, size, call);
    fn realloc | rallocx | _rjem_realloc | _rjem_rallocx | mi_realloc | mi_realloc_aligned:
        (old: *mut u8, size: usize, third: usize) -> *mut u8 = |call| reallocate(old, size, call);
    fn reallocarray: (old: *mut u8, count: usize, size: usize) -> *mut u8
        = |call| reallocate(old, count.saturating_mul(size), call);
    fn free | free_sized | free_aligned_sized | dallocx | sdallocx | _rjem_free | _rjem_dallocx | _rjem_sdallocx
        | mi_free | mi_free_size | mi_free_aligned | mi_free_size_aligned | _ZdlPv | _ZdaPv | _ZdlPvm | _ZdaPvm
        | _ZdlPvRKSt9nothrow_t | _ZdaPvRKSt9nothrow_t | _ZdlPvSt11align_val_t | _ZdaPvSt11align_val_t
        | _ZdlPvmSt11align_val_t | _ZdaPvmSt11align_val_t:
        (address: usize, second: usize, third: usize) -> () = |call| (heap::freeing(address), call()).1;
};

/// Redirects the executable's allocator, if it has one. Returns false if it has, and that is not possible.
pub fn watch(has_malloc: bool) -> bool {
    // Reading the symbols takes milliseconds. Both allocators give memory back, and ask for more in ways of their own.
    let may_have_one = || {
        executable_calls(c"madvise") && [c"sbrk", c"getrusage"].into_iter().any(executable_calls)
    };
    if !has_malloc && !may_have_one() {
        return true;
    }
    let is_wanted = |binding: &&Binding| {
        has_malloc
            || [&b"_rjem_"[..], b"mi_"].iter().any(|it| binding.name().to_bytes().starts_with(it))
    };
    let found = entry_points::redirect(FUNCTIONS.iter().copied().filter(is_wanted));
    found.is_some_and(|count| count > 0 || !has_malloc)
}

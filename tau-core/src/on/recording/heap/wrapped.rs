//! Records the calls of a Rust program's global allocator. Each closure makes the call.

use super::{IS_IN_WRAPPER, Source};

#[inline(always)]
fn inside(call: impl FnOnce() -> *mut u8) -> *mut u8 {
    let was_inside = IS_IN_WRAPPER.replace(true);
    (call(), IS_IN_WRAPPER.set(was_inside)).0
}

#[inline(always)]
pub fn allocate(size: usize, call: impl FnOnce() -> *mut u8) -> *mut u8 {
    let block = inside(call);
    super::allocated(Source::Wrapper, block.addr(), size);
    block
}

#[inline(always)]
pub fn reallocate(old: *mut u8, size: usize, call: impl FnOnce() -> *mut u8) -> *mut u8 {
    let (freed, block) = (super::freeing(old.addr()), inside(call));
    freed.replaced(Source::Wrapper, block.addr(), size);
    block
}

/// Call this before the block is freed.
#[inline(always)]
pub fn free(block: *mut u8) {
    super::freeing(block.addr());
}

//! Records the calls of an allocator that may itself call `malloc`, such as a Rust program's global one.
//! Each closure makes the call.

use super::{IS_IN_WRAPPER, Source};

#[inline(always)]
fn inside(call: impl FnOnce() -> *mut u8) -> *mut u8 {
    /// It also runs if the call throws, as C++'s `new` may.
    struct Restore(bool);
    impl Drop for Restore {
        #[inline(always)]
        fn drop(&mut self) {
            IS_IN_WRAPPER.set(self.0);
        }
    }
    let _restore = Restore(IS_IN_WRAPPER.replace(true));
    call()
}

/// Whether the call comes from the allocator itself.
#[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "no call is redirected"))]
#[inline(always)]
pub fn is_nested() -> bool {
    IS_IN_WRAPPER.get()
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

//! Prefetches memory into the processor's cache.
//!
//! A merge or a replay switches from location to location. With hundreds of them, a location's
//! state has left the cache by its next turn, and the cache misses would take much of the time.

const LINE: usize = 64;

/// Starts to load `value`.
#[inline(always)]
pub fn fetch<T: ?Sized>(value: &T) {
    fetch_bytes(std::ptr::from_ref(value).cast(), size_of_val(value));
}

/// Starts to load the last `before` items of a list, and the room for `after` more.
#[inline(always)]
pub fn fetch_end<T>(items: &[T], before: usize, after: usize) {
    let start = items.as_ptr_range().end.wrapping_sub(before);
    fetch_bytes(start.cast(), (before + after) * size_of::<T>());
}

#[inline(always)]
fn fetch_bytes(start: *const u8, length: usize) {
    (0..=length.div_ceil(LINE)).for_each(|line| fetch_line(start.wrapping_add(line * LINE)));
}

#[cfg(target_arch = "x86_64")]
#[expect(unsafe_code, reason = "the instruction has no safe form")]
#[inline(always)]
pub(crate) fn fetch_line(address: *const u8) {
    use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
    // SAFETY: every x86-64 has SSE, and a prefetch is a hint that cannot fault at any address.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(address.cast()) }
}

#[cfg(not(target_arch = "x86_64"))]
pub(crate) fn fetch_line(_: *const u8) {}

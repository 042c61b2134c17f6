//! Blocks of memory whose sizes are powers of two. Each thread has its own.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::ptr::{self, NonNull};

/// The smallest block, which is also the alignment of all.
pub const SMALLEST: usize = 16;
/// Smaller blocks are cut from mappings of this size. Those are never unmapped, since that would
/// interrupt the program's threads.
const MAPPING: usize = 64 << 10;

thread_local! {
    /// For each size, the first free block. Its first word points to the next.
    static FREE: [Cell<*mut u8>; MAPPING.ilog2() as usize + 1] =
        const { [const { Cell::new(ptr::null_mut()) }; MAPPING.ilog2() as usize + 1] };
    static HAS_FAILED: Cell<bool> = const { Cell::new(false) };
}

/// Whether this thread has ever been refused memory.
pub fn has_failed() -> bool {
    HAS_FAILED.get()
}

/// A block of `size` bytes, which is a power of two and at least [`SMALLEST`].
pub fn take(size: usize) -> Option<NonNull<u8>> {
    if size > MAPPING {
        return map(size);
    }
    FREE.with(|free| {
        let first = &free[size.ilog2() as usize];
        if let Some(block) = NonNull::new(first.get()) {
            // SAFETY: `give_back` has stored the next block there.
            first.set(unsafe { block.cast::<*mut u8>().read() });
            return Some(block);
        }
        if size == MAPPING {
            return map(size);
        }
        let double = take(2 * size)?;
        // SAFETY: the second half is a block of this size, and nobody else gets it.
        unsafe { give_back(double.add(size), size) };
        Some(double)
    })
}

/// # Safety
/// `block` came from [`take`] with this size, and is not used again.
pub unsafe fn give_back(block: NonNull<u8>, size: usize) {
    // SAFETY: a large block is a whole mapping, and a small one has room for a pointer.
    unsafe {
        if size > MAPPING {
            tau_system::mapping::unmap(block.as_ptr().cast(), size);
        } else {
            let next = FREE.with(|free| free[size.ilog2() as usize].replace(block.as_ptr()));
            block.cast::<*mut u8>().write(next);
        }
    }
}

fn map(size: usize) -> Option<NonNull<u8>> {
    let (access, kind) =
        (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    let start = tau_system::mapping::map(size, access, kind, -1, 0);
    HAS_FAILED.set(HAS_FAILED.get() || start == libc::MAP_FAILED);
    NonNull::new(start.cast()).filter(|_| start != libc::MAP_FAILED)
}

//! Leaves the GNU C library's heap as the program would have found it: with no free block below its top.
//!
//! Blocks that our start has freed would be given to the program's first allocations. That can decide for
//! the whole run whether the top of the heap is returned to the kernel again and again, and so change the
//! program's speed by a tenth in either direction.
#![allow(unsafe_code)]

use std::hint::black_box;
use std::ptr;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

/// The sizes that the allocator keeps free blocks of for each thread, which its statistics count as used.
const SMALLEST: usize = 24;
const LARGEST: usize = 1032;
const STEP: usize = 16;

/// The latest of the blocks that fill holes. Each points to the one before, so that they are not taken for leaks.
static FILLERS: AtomicPtr<libc::c_void> = AtomicPtr::new(ptr::null_mut());

/// Returns what fills the holes that are made from now on. It does nothing if the heap has some already.
pub fn watch_heap_holes() -> impl FnOnce() {
    let was_whole = statistics().is_some_and(|heap| heap.fordblks == heap.keepcost);
    move || {
        // Other allocators report no top.
        let heap = was_whole.then(statistics).flatten().filter(|heap| heap.keepcost > 0);
        if let Some(heap) = heap.filter(|heap| heap.arena > heap.keepcost) {
            fill(heap.keepcost as usize, (heap.arena - heap.keepcost) as usize);
        }
    }
}

fn statistics() -> Option<libc::mallinfo> {
    // SAFETY: the name is that of a function of this type. Linking to it would bring the library's `malloc`
    // into a static program that has its own. `dlerror` clears a failure, so that the program does not see it.
    unsafe {
        let address = libc::dlsym(libc::RTLD_DEFAULT, c"mallinfo".as_ptr());
        let function: Option<extern "C" fn() -> libc::mallinfo> = std::mem::transmute(address);
        function.map(|it| it()).or_else(|| (libc::dlerror(), None).1)
    }
}

/// `top` and `below` are the bytes of the heap's top and of the rest.
fn fill(top: usize, mut below: usize) {
    // SAFETY: `sbrk(0)` changes nothing. Each block is checked, has room for a pointer, and is freed at most once.
    unsafe {
        let end = libc::sbrk(0).addr().wrapping_sub(top);
        let holes = end.wrapping_sub(below)..end;
        for size in (SMALLEST..LARGEST + 1).step_by(STEP).rev() {
            let mut block = black_box(libc::malloc(size));
            while holes.contains(&block.addr()) && below >= size {
                block.cast::<*mut libc::c_void>().write(FILLERS.swap(block, Relaxed));
                (block, below) = (black_box(libc::malloc(size)), below - size);
            }
            // This one is from the top. It rejoins that only if it is too large to be kept for the thread.
            libc::free(black_box(libc::realloc(block, 2 * LARGEST)));
        }
    }
}

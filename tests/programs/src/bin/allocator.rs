//! A program whose global allocator is instrumented, and calls a timer while it holds a lock.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::Mutex;

use tau::tau_profile;

struct Timed;

/// The number of allocations.
static COUNT: Mutex<u64> = Mutex::new(0);

#[tau_profile]
fn count(allocations: &mut u64) {
    *allocations += 1;
}

// SAFETY: all the work is left to the system's allocator.
#[tau_profile]
unsafe impl GlobalAlloc for Timed {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(&mut COUNT.lock().unwrap());
        // SAFETY: the caller's promises are passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's promises are passed on.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Timed = Timed;

#[tau_profile]
fn boxes() {
    (0..1000).for_each(|i| drop(std::hint::black_box(Box::new(i))));
}

/// Forks a child whose very first timer starts while the allocator's lock is held.
#[cfg(unix)]
fn fork() {
    // SAFETY: there is no other thread but the runtime's, and each pointer is to a local.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            libc::alarm(20);
            count(&mut COUNT.lock().unwrap());
            std::process::exit(0);
        }
        let mut status = -1;
        libc::waitpid(child, &raw mut status, 0);
        assert_eq!(status, 0, "the child hung or crashed");
    }
}

fn main() {
    tau::init();
    #[cfg(unix)]
    if std::env::args().any(|argument| argument == "fork") {
        return fork();
    }
    let threads: Vec<_> = (0..4).map(|_| std::thread::spawn(boxes)).collect();
    tau::dump();
    threads.into_iter().for_each(|thread| thread.join().unwrap());
}

//! A program whose allocations are counted: `inner` and `outer` call each other three levels deep.

use std::alloc::System;
use std::hint::black_box;

use tau::{Allocator, tau_profile};

#[global_allocator]
static ALLOCATOR: Allocator<System> = Allocator::new(System);

#[tau_profile]
fn outer(depth: u32) {
    black_box(vec![0u8; 1000]);
    inner(depth);
}

#[tau_profile]
fn inner(depth: u32) {
    black_box(Box::new(0u64));
    if depth > 1 {
        outer(depth - 1);
    }
    leaf();
}

#[tau_profile]
fn leaf() {
    let mut grown = black_box(Vec::<u8>::with_capacity(10));
    grown.reserve_exact(20);
    black_box(grown);
}

fn main() {
    outer(3);
    std::thread::spawn(|| outer(3)).join().unwrap();
}

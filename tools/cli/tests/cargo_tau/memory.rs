//! The heap of an unedited workspace, with the system's allocator and with its own.
#![cfg(target_os = "linux")]

use serde_json::Value;
use tau_testkit::stdout_of;

use crate::project::Project;

const PROJECT: &str = r#"
//- ws/Cargo.toml
[package]
name = "app"
edition = "2024"
[features]
own = []
wrapping = []
//- ws/src/main.rs
#![deny(warnings)]
use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// It takes its memory from one large block that is mapped, or else passes each call on.
struct Own(AtomicUsize);
static mut ROOM: [u8; 1 << 28] = [0; 1 << 28];

unsafe impl GlobalAlloc for Own {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if cfg!(feature = "wrapping") {
            return unsafe { System.alloc(layout) };
        }
        let start = self.0.fetch_add(layout.size() + layout.align(), Relaxed);
        (&raw mut ROOM).cast::<u8>().wrapping_add(start).map_addr(|it| it.next_multiple_of(layout.align()))
    }
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if cfg!(feature = "wrapping") {
            unsafe { System.dealloc(block, layout) }
        }
    }
}

#[cfg_attr(feature = "own", global_allocator)] static ALLOCATOR: Own = Own(AtomicUsize::new(0));

fn tiny(size: usize) -> Vec<u8> { vec![1; size] }

fn load() -> Vec<Vec<u8>> {
    let mut all = Vec::with_capacity(100);
    for _ in 0..100 {
        all.push(tiny(1000));
    }
    all
}

fn main() {
    let all = std::hint::black_box(load());
    std::thread::spawn(move || drop(all)).join().unwrap();
    println!("{}", ALLOCATOR.0.load(Relaxed) > 0);
}
"#;

#[test]
fn every_allocation_counts_once_for_its_function_with_any_allocator() {
    let project = Project::new(PROJECT);
    for (features, is_own) in [("", "false"), ("own", "true"), ("own,wrapping", "false")] {
        let (printed, said) =
            project.expect(&format!("run --exact-memory --features={features}"), 0);
        assert_eq!(printed.trim(), is_own, "{said}");
        let json = stdout_of(&mut project.command(env!("CARGO_BIN_EXE_tau"), "memory --json"));
        let memory: Value = serde_json::from_str(&json).unwrap();
        let figures = |row: usize| {
            ["name", "peak_bytes", "end_bytes", "allocations"]
                .map(|key| memory["functions"][row][key].to_string())
        };
        assert_eq!(figures(0), ["\"app::tiny\"", "100000", "0", "100"], "{features}: {json}");
        assert_eq!(figures(1), ["\"app::load\"", "2400", "0", "1"], "{features}: {json}");
    }
}

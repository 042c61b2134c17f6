//! What the runtime and the tools both ask of the operating system and the processor.
//!
//! Both sides must get the same answers. For example, the runtime writes its process's
//! [identity](host::Identity) into the run file, and a reader uses it to see whether that process
//! is still running. This crate promises no Rust API.

mod fnv;
mod once;

pub mod cycles;
#[cfg(target_os = "linux")]
pub mod elf;
pub mod environment;
pub mod files;
pub mod host;
pub mod launcher;
#[cfg(unix)]
pub mod mapping;
#[cfg(unix)]
pub mod polling;
pub mod read_ahead;
pub mod shared_file;
pub mod spelling;

pub use fnv::Fnv;
pub use once::Once;

/// Whether the allocator has this many bytes to spare. Code that cannot handle a failed allocation asks
/// first.
pub fn can_allocate(bytes: usize) -> bool {
    let mut block = Vec::<u8>::new();
    let has_room = block.try_reserve_exact(bytes).is_ok();
    // Freeing a large block would make glibc keep the program's own large blocks on its heap.
    std::hint::black_box(&mut block).shrink_to(1);
    has_room
}

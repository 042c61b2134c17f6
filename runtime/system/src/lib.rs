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
pub mod read_ahead;
pub mod spelling;

pub use fnv::Fnv;
pub use once::Once;

//! The library that `tau run` preloads into programs that have no runtime of their own.
//!
//! The runtime in it starts when it is loaded, and redirects the program's calls by itself. So the library
//! exports nothing that a program could find by accident.

#[cfg(all(target_os = "linux", target_env = "gnu", target_arch = "x86_64"))]
mod thread_locals;

use tau as _;

//! The library that the CUDA driver, NVTX and Kokkos load when their variables name it.
//!
//! It is apart from the preloaded library because it is opened late, and only by programs that use
//! one of the three. Its copy of the runtime forwards every call to the copy that was loaded first.
//!
//! This crate promises no Rust API.
#![cfg(all(target_os = "linux", target_pointer_width = "64"))]

#[cfg(target_env = "gnu")]
mod allocator;
mod cuda;
mod kokkos;
mod names;
mod nvtx;
mod panics;
mod ranges;

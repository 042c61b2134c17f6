//! The bottom layer: the operating system, the clock, memory that needs no allocator, and the
//! settings. Most of the runtime's `unsafe` code is here.

#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
pub mod bindings;
pub mod cell;
pub mod clock;
pub mod code_maps;
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
pub mod descriptors;
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod dynamic;
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
pub mod entry_points;
pub mod file_path;
pub mod fork_page;
pub mod hint;
#[cfg_attr(not(unix), path = "no_kept_files.rs")]
mod kept_files;
#[cfg_attr(
    not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))),
    path = "no_loader.rs"
)]
pub mod loader;
pub mod memory;
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod moved_code;
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
pub mod mpi_bindings;
pub mod os;
mod racing;
mod rate;
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
pub mod redirect;
#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
pub mod registers;
pub mod settings;
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
pub mod statics;
pub mod table;
pub mod text;
#[cfg_attr(
    not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))),
    path = "no_unwind.rs"
)]
pub mod unwind;
pub mod variables;
#[cfg_attr(
    not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))),
    path = "no_wakers.rs"
)]
pub mod wakers;

/// The MPI library that is loaded.
pub fn mpi_library() -> Option<std::ffi::CString> {
    loader::library(&["libmpi.so", "libmpich.so", "libmpi_abi.so", "libmpi_cray", "libmpi_gnu"])
}

/// Whether the process has an MPI library, or a launcher has started it.
pub fn may_have_mpi() -> bool {
    settings::launcher_rank().is_some() || mpi_library().is_some()
}

//! `mmap` and `munmap`, on Linux as bare system calls. Libraries such as UCX rewrite the C library's own to take
//! locks, which the runtime's hidden threads must not do.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};

/// Maps memory at an address of the system's choice. A failure returns `MAP_FAILED` and sets `errno`.
pub fn map(
    length: usize,
    access: c_int,
    flags: c_int,
    file: c_int,
    offset: libc::off_t,
) -> *mut c_void {
    let flags = flags & !libc::MAP_FIXED;
    // SAFETY: a new mapping replaces nothing.
    unsafe {
        #[cfg(all(target_os = "linux", target_pointer_width = "64"))]
        {
            let [access, flags, file] = [access, flags, file].map(libc::c_long::from);
            let start = libc::syscall(libc::SYS_mmap, 0usize, length, access, flags, file, offset);
            std::ptr::with_exposed_provenance_mut(start as usize)
        }
        #[cfg(not(all(target_os = "linux", target_pointer_width = "64")))]
        libc::mmap(std::ptr::null_mut(), length, access, flags, file, offset)
    }
}

/// # Safety
/// The memory is a mapping of the caller's, and is not used again.
pub unsafe fn unmap(start: *mut c_void, length: usize) {
    // SAFETY: the caller promises that.
    unsafe {
        #[cfg(target_os = "linux")]
        libc::syscall(libc::SYS_munmap, start, length);
        #[cfg(not(target_os = "linux"))]
        libc::munmap(start, length);
    }
}

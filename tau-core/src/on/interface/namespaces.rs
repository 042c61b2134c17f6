//! Stands in for the C library's `unshare` and `setns`.
//!
//! For some namespaces, Linux refuses these calls in a process that has several threads. If the other
//! threads are only the runtime's, they step aside and the call is made again.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_long};

use super::table;

#[unsafe(no_mangle)]
extern "C" fn unshare(flags: c_int) -> c_int {
    // SAFETY: the call takes no pointer, and is the one that the program asked for.
    alone_if_needed(|| unsafe { libc::syscall(libc::SYS_unshare, flags) })
}

#[unsafe(no_mangle)]
extern "C" fn setns(descriptor: c_int, kind: c_int) -> c_int {
    // SAFETY: as above.
    alone_if_needed(|| unsafe { libc::syscall(libc::SYS_setns, descriptor, kind) })
}

fn alone_if_needed(call: impl Fn() -> c_long) -> c_int {
    let mut result = call();
    let error = std::io::Error::last_os_error().raw_os_error();
    // A refused call has changed nothing. Both helpers keep `errno`.
    if result < 0
        && matches!(error, Some(libc::EINVAL | libc::EUSERS))
        && table::is_connected()
        && table::stop_threads()
    {
        result = call();
        table::restart_threads();
    }
    result as c_int
}

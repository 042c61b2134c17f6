//! Searches the environment without copying it, as `std::env::vars_os` would. Once freed, such a copy leaves a
//! hole in the program's heap, and that changes how long the program's own allocations take.
#![allow(unsafe_code)]

use std::ffi::{CStr, OsStr, OsString, c_char};
use std::os::unix::ffi::OsStrExt;

unsafe extern "C" {
    static mut environ: *const *const c_char;
}

/// The variables with the names that `is_wanted` accepts.
pub fn variables(is_wanted: impl Fn(&[u8]) -> bool) -> Vec<(OsString, OsString)> {
    // SAFETY: whoever changes the environment must make sure that no other thread reads it.
    let list = unsafe { environ };
    if list.is_null() {
        return Vec::new();
    }
    // SAFETY: the list ends with a null pointer, past which nothing is read.
    let entries = (0..).map(|index| unsafe { *list.add(index) }).take_while(|it| !it.is_null());
    let wanted = entries.filter_map(|entry| {
        // SAFETY: each entry is a C string, and stays until the environment is changed.
        let mut parts = unsafe { CStr::from_ptr(entry) }.to_bytes().splitn(2, |&it| it == b'=');
        let (name, value) = (parts.next().filter(|name| is_wanted(name))?, parts.next()?);
        Some((OsStr::from_bytes(name).into(), OsStr::from_bytes(value).into()))
    });
    wanted.collect()
}

//! Finds a file's entry from the path that was given to `open`, which is several times as fast as asking the kernel.
//!
//! Entries are made only under the kernel's names. So a path through a link finds none of its own, and is left to the kernel.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_int};
use std::ptr;

use crate::on::storage::used_files::{self, UsedFile};

/// A path in the program's memory.
#[derive(Clone, Copy)]
pub struct Given {
    address: usize,
    is_in_working_folder: bool,
}

/// The arguments of `openat`. A temporary file's path is that of its folder, and so is of no use.
#[inline(always)]
pub fn given(folder: c_int, address: usize, flags: c_int) -> Option<Given> {
    let is_in_working_folder = folder == libc::AT_FDCWD;
    (flags & libc::O_TMPFILE != libc::O_TMPFILE).then_some(Given { address, is_in_working_folder })
}

impl Given {
    /// The entry that the file counts for, if there is one yet. The call must have succeeded.
    pub fn known_file(self) -> Option<&'static UsedFile> {
        // SAFETY: the kernel has just read a C string there.
        let path =
            unsafe { CStr::from_ptr(ptr::with_exposed_provenance(self.address)) }.to_str().ok()?;
        let mut buffer = [0u8; 512];
        let whole = match path.starts_with('/') {
            true => path,
            false if !self.is_in_working_folder => return None,
            false => {
                // SAFETY: the buffer has that length.
                let found = unsafe { libc::getcwd(buffer.as_mut_ptr().cast(), buffer.len()) };
                let folder = CStr::from_bytes_until_nul(&buffer)
                    .ok()
                    .filter(|_| !found.is_null())?
                    .count_bytes();
                let rest = path.strip_prefix("./").unwrap_or(path).as_bytes();
                let whole = buffer.get_mut(..folder + 1 + rest.len())?;
                whole[folder] = b'/';
                whole[folder + 1..].copy_from_slice(rest);
                str::from_utf8(whole).ok()?
            }
        };
        // Those folders have links to pipes and terminals.
        let is_plain =
            !whole.starts_with("/dev/") && !whole.starts_with("/proc/") && !whole.contains("/../");
        is_plain.then(|| used_files::find(whole))?
    }
}

//! Opens and reads files without allocating, which `std::fs` does for folders and for long paths.
#![allow(unsafe_code)]

use std::ffi::CStr;
use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsRawFd, FromRawFd};

use super::heap::List;

fn with_c_path<T>(path: &[u8], take: impl FnOnce(&CStr) -> io::Result<T>) -> io::Result<T> {
    let path: List<u8> = path.iter().copied().chain([0]).collect();
    take(CStr::from_bytes_with_nul(&path).map_err(|_| io::ErrorKind::InvalidFilename)?)
}

fn open_with(path: &[u8], flags: i32) -> io::Result<File> {
    // SAFETY: the path is a C string. The descriptor is new, so nothing else owns it.
    with_c_path(path, |path| unsafe {
        match libc::open64(path.as_ptr(), flags | libc::O_CLOEXEC, 0o666) {
            ..0 => Err(io::Error::last_os_error()),
            number => Ok(File::from_raw_fd(number)),
        }
    })
}

pub fn open(path: &[u8]) -> io::Result<File> {
    open_with(path, libc::O_RDONLY)
}

pub fn create_new(path: &[u8]) -> io::Result<File> {
    open_with(path, libc::O_WRONLY | libc::O_CREAT | libc::O_EXCL)
}

/// Opens a file only if it is a regular one. Opening a device may have effects.
pub fn open_regular(path: &[u8]) -> Option<File> {
    let facts = open_with(path, libc::O_PATH).ok()?.metadata().ok()?;
    facts.is_file().then(|| open(path).ok())?
}

pub fn read(path: &str) -> io::Result<List<u8>> {
    let (mut file, mut bytes, mut buffer) = (open(path.as_bytes())?, List::new(), [0; 4096]);
    while let length @ 1.. = file.read(&mut buffer)? {
        bytes.extend(buffer[..length].iter().copied());
    }
    Ok(bytes)
}

/// The names in a folder that are numbers, in order.
pub fn numbers_in(folder: &str) -> io::Result<List<u32>> {
    /// The offsets of `d_reclen` and `d_name` in `struct linux_dirent64`.
    const LENGTH: usize = 16;
    const NAME: usize = 19;
    let (folder, mut numbers, mut buffer) = (open(folder.as_bytes())?, List::new(), [0u8; 4096]);
    loop {
        let (start, room) = (buffer.as_mut_ptr(), buffer.len());
        // SAFETY: the kernel writes at most `room` bytes.
        let filled =
            unsafe { libc::syscall(libc::SYS_getdents64, folder.as_raw_fd(), start, room) };
        if filled <= 0 {
            numbers.sort_unstable();
            return Ok(numbers);
        }
        let mut rest = &buffer[..filled as usize];
        while rest.len() > NAME {
            let name = CStr::from_bytes_until_nul(&rest[NAME..]).ok();
            numbers.extend(name.and_then(|name| name.to_str().ok()?.parse::<u32>().ok()));
            rest = &rest[u16::from_ne_bytes([rest[LENGTH], rest[LENGTH + 1]]).into()..];
        }
    }
}

/// Shows an error without allocating.
pub struct Cause<'a>(pub &'a io::Error);

impl fmt::Display for Cause<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.0.kind())?;
        self.0.raw_os_error().map_or(Ok(()), |number| write!(f, " (os error {number})"))
    }
}

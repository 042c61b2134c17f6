//! Asks the kernel what a descriptor stands for. Nothing here allocates.
#![allow(unsafe_code)]

use std::ffi::c_int;
use std::io::Write;

use tau_model::io::FileKind;

/// What the kernel calls a descriptor: a path, or something like `pipe:[7]`. A long path is cut short.
pub fn link_of(descriptor: c_int, buffer: &mut [u8]) -> Option<&str> {
    let read = |folder: &str, buffer: &mut [u8]| {
        let mut path = [0; 40];
        write!(&mut path[..], "/proc/{folder}/fd/{descriptor}").ok()?;
        // SAFETY: the path ends in a zero, and the buffer has that length.
        let length = unsafe {
            libc::readlink(path.as_ptr().cast(), buffer.as_mut_ptr().cast(), buffer.len())
        };
        usize::try_from(length).ok()
    };
    // The first is the shorter way, but is empty once the main thread has ended.
    let length = read("self", buffer).or_else(|| read("thread-self", buffer))?;
    let link = &mut buffer[..length];
    while let Err(error) = str::from_utf8(link) {
        link[error.valid_up_to()] = b'?';
    }
    str::from_utf8(link).ok()
}

/// The kind of a descriptor, if it is open. The kernel's files in `/proc` count as files here.
pub fn kind_of(descriptor: c_int) -> Option<FileKind> {
    // SAFETY: zeros are a valid place for the result, and any number may be asked about.
    let (result, facts) = unsafe {
        let mut facts: libc::stat = std::mem::zeroed();
        (libc::fstat(descriptor, &raw mut facts), facts)
    };
    (result == 0).then(|| match facts.st_mode & libc::S_IFMT {
        libc::S_IFREG | libc::S_IFDIR | libc::S_IFLNK | libc::S_IFBLK => FileKind::File,
        libc::S_IFSOCK => FileKind::Socket,
        libc::S_IFIFO => FileKind::Pipe,
        // The numbers of Linux's consoles, serial lines and pseudo-terminals.
        libc::S_IFCHR if matches!(libc::major(facts.st_rdev), 4 | 5 | 136..=143) => {
            FileKind::Terminal
        }
        libc::S_IFCHR => FileKind::Device,
        _ => FileKind::Other,
    })
}

/// A name for all sockets like this one.
pub fn socket_name(descriptor: c_int) -> &'static str {
    let option = |name| {
        let (mut value, mut length): (c_int, _) = (-1, size_of::<c_int>() as libc::socklen_t);
        // SAFETY: the value has the length that is given.
        unsafe {
            libc::getsockopt(
                descriptor,
                libc::SOL_SOCKET,
                name,
                (&raw mut value).cast(),
                &raw mut length,
            )
        };
        value
    };
    match option(libc::SO_DOMAIN) {
        libc::AF_UNIX => "Unix socket",
        libc::AF_INET | libc::AF_INET6 => match option(libc::SO_PROTOCOL) {
            libc::IPPROTO_TCP => "TCP socket",
            libc::IPPROTO_UDP => "UDP socket",
            _ => "other socket",
        },
        _ => "other socket",
    }
}

/// The descriptor of one of C's streams, or -1. It may change `errno`.
///
/// # Safety
/// `stream` is 0, or the address of a stream that is open.
#[inline(always)]
pub unsafe fn of_stream(stream: usize) -> c_int {
    if stream == 0 {
        return -1;
    }
    // SAFETY: the caller promises that it is a stream. The call takes no lock.
    unsafe { libc::fileno(std::ptr::with_exposed_provenance_mut(stream)) }
}

/// Whether this process has waited for a child, whose I/O the kernel then counts as this process's.
pub fn has_had_children() -> bool {
    // SAFETY: zeros are a valid place for the result.
    unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &raw mut usage) != 0 || usage.ru_minflt > 0
    }
}

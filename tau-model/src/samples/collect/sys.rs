//! The system calls that collecting needs, besides those of a ring.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, IntoRawFd};
use std::time::Duration;

/// The number of a request on a perf event: `_IO('$', n)`, or `_IOR('$', n, __u64 *)`.
const fn request(n: u32, reads: bool) -> libc::Ioctl {
    if reads { libc::_IOR::<*mut u64>(b'$' as u32, n) } else { libc::_IO(b'$' as u32, n) }
}

fn check(result: i32) -> io::Result<()> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

pub fn set_enabled(event: BorrowedFd, on: bool) {
    // SAFETY: these requests take no pointer.
    unsafe { libc::ioctl(event.as_raw_fd(), request((!on).into(), false), 0) };
}

/// Makes an event write to the ring of another.
pub fn redirect(event: BorrowedFd, to: BorrowedFd) -> io::Result<()> {
    // SAFETY: this request takes a descriptor.
    check(unsafe { libc::ioctl(event.as_raw_fd(), request(5, false), to.as_raw_fd()) })
}

/// The number that an event's records carry.
pub fn id_of(event: BorrowedFd) -> io::Result<u64> {
    let mut id = 0u64;
    // SAFETY: this request writes one `u64`.
    check(unsafe { libc::ioctl(event.as_raw_fd(), request(7, true), &raw mut id) }).map(|()| id)
}

/// Waits until one of `files` can be read or has hung up, and says of each whether it has hung up.
pub fn wait<'a>(files: impl Iterator<Item = BorrowedFd<'a>>, most: Duration) -> Vec<bool> {
    let entry =
        |file: BorrowedFd| libc::pollfd { fd: file.as_raw_fd(), events: libc::POLLIN, revents: 0 };
    let mut entries: Vec<_> = files.map(entry).collect();
    // SAFETY: zeros are a valid time, and the pointers are to it and to `entries`.
    unsafe {
        let mut time: libc::timespec = std::mem::zeroed();
        (time.tv_sec, time.tv_nsec) = (most.as_secs() as _, most.subsec_nanos() as _);
        libc::ppoll(entries.as_mut_ptr(), entries.len() as _, &raw const time, std::ptr::null());
    }
    entries.iter().map(|entry| entry.revents & libc::POLLHUP != 0).collect()
}

/// The kernel's id of the calling thread.
pub fn thread_id() -> u32 {
    // SAFETY: the call takes no argument.
    unsafe { libc::syscall(libc::SYS_gettid) as u32 }
}

pub fn page_size() -> usize {
    // SAFETY: the call takes no pointer.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// The nanoseconds of CPU time in user and in kernel mode of `who`, a `RUSAGE_` constant.
pub fn cpu_time(who: i32) -> [u64; 2] {
    // SAFETY: zeros are a valid `rusage`, and a valid place for the result.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(who, &raw mut usage);
        usage
    };
    [usage.ru_utime, usage.ru_stime]
        .map(|t| t.tv_sec as u64 * 1_000_000_000 + t.tv_usec as u64 * 1000)
}

/// Gives a new thread, which owns no descriptor, an empty table of them for itself. The program can
/// then neither see, close nor inherit what the thread opens. Before Linux 5.9 nothing changes.
pub fn use_own_descriptors() {
    const CLOSE_RANGE_UNSHARE: u32 = 2;
    // SAFETY: the other threads keep their table, and this one never uses a descriptor of theirs.
    if unsafe { libc::syscall(libc::SYS_close_range, 0u32, u32::MAX, CLOSE_RANGE_UNSHARE) } == 0 {
        // Whatever this thread may print must not go into one of its files.
        (0..3).for_each(|_| _ = File::open("/dev/null").map(File::into_raw_fd));
    }
}

/// Gives this thread the name that it has, which the kernel tells of in the thread's ring.
pub fn restate_name() {
    let mut name = [0u8; 16];
    // SAFETY: the first call writes at most 16 bytes, the last a zero, and the second reads them.
    unsafe {
        if libc::prctl(libc::PR_GET_NAME, name.as_mut_ptr()) == 0 {
            libc::prctl(libc::PR_SET_NAME, name.as_ptr());
        }
    }
}

//! The system calls on an event.
#![allow(unsafe_code)]

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};

use tau_system::Once;

use super::Attr;

const CLOSE_ON_EXEC: libc::c_ulong = 8;

/// Opens an event for a thread (0 is the caller) on a CPU (-1 is any), as a member of `leader`'s
/// group if given. The descriptor closes on `exec`. It does not allocate.
///
/// Call it only for an event that came from [`into_openable`](super::Event::into_openable), as a seccomp filter
/// may otherwise kill the process.
pub fn open(attr: &Attr, thread: i32, cpu: i32, leader: Option<BorrowedFd>) -> io::Result<OwnedFd> {
    let mut attr = Attr { size: size_of::<Attr>() as u32, ..*attr };
    let leader = leader.map_or(-1, |leader| leader.as_raw_fd());
    // SAFETY: the kernel reads `size` bytes of `attr`, and writes at most its `size` field.
    let fd = unsafe {
        libc::syscall(libc::SYS_perf_event_open, &raw mut attr, thread, cpu, leader, CLOSE_ON_EXEC)
    };
    if fd < 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the descriptor is new, so nothing else owns it.
    Ok(unsafe { OwnedFd::from_raw_fd(fd as i32) })
}

/// Whether the calling thread may open a software event, without opening it. The first event of a machine
/// takes some 20 ms to open. The kernel checks the permissions before it looks for the group's leader, so
/// this names a leader that does not exist.
pub(super) fn may_open(attr: &Attr) -> io::Result<()> {
    // SAFETY: no descriptor is that high, and the kernel only finds that out.
    match open(attr, 0, -1, Some(unsafe { BorrowedFd::borrow_raw(RawFd::MAX) })) {
        Err(error) if error.raw_os_error() != Some(libc::EBADF) => Err(error),
        _ => Ok(()),
    }
}

/// The `PERF_EVENT_IOC_` requests of `linux/perf_event.h`.
const ENABLE: libc::Ioctl = libc::_IO(b'$' as u32, 0);
const DISABLE: libc::Ioctl = libc::_IO(b'$' as u32, 1);
const PERIOD: libc::Ioctl = libc::_IOW::<u64>(b'$' as u32, 4);
const SET_OUTPUT: libc::Ioctl = libc::_IO(b'$' as u32, 5);
const ID: libc::Ioctl = libc::_IOR::<*mut u64>(b'$' as u32, 7);

fn check(result: i32) -> io::Result<()> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// Gives an event another period, which begins now.
pub fn set_period(event: BorrowedFd, period: u64) -> io::Result<()> {
    // SAFETY: the kernel only reads the number.
    check(unsafe { libc::ioctl(event.as_raw_fd(), PERIOD, &raw const period) })
}

/// Switches an event on or off.
pub fn set_enabled(event: BorrowedFd, on: bool) -> io::Result<()> {
    // SAFETY: these requests take no pointer.
    check(unsafe { libc::ioctl(event.as_raw_fd(), if on { ENABLE } else { DISABLE }, 0) })
}

/// Makes an event write to the ring of another.
pub fn redirect(event: BorrowedFd, to: BorrowedFd) -> io::Result<()> {
    // SAFETY: this request takes a descriptor.
    check(unsafe { libc::ioctl(event.as_raw_fd(), SET_OUTPUT, to.as_raw_fd()) })
}

/// The kernel's id of an event, which its records carry. It fails for any other descriptor.
pub fn id_of(number: RawFd) -> io::Result<u64> {
    let mut id = 0u64;
    // SAFETY: an event writes only its id there, and no other kind of file knows this request.
    check(unsafe { libc::ioctl(number, ID, &raw mut id) }).map(|()| id)
}

/// The size of a memory page, which is the unit that an event's ring is mapped in.
pub fn page_size() -> usize {
    // SAFETY: the call takes no pointer.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// Whether a seccomp filter intercepts `perf_event_open`.
///
/// This makes the call with invalid flags. The kernel checks the flags before any permission, so
/// any error other than `EINVAL` must come from a filter.
pub(super) fn is_filtered() -> bool {
    let (attr, flags) = (std::ptr::null::<Attr>(), libc::c_ulong::MAX);
    // SAFETY: the call fails, at the latest on the null pointer, and touches no memory.
    unsafe { libc::syscall(libc::SYS_perf_event_open, attr, 0, -1, -1, flags) };
    io::Error::last_os_error().raw_os_error() != Some(libc::EINVAL)
}

/// Whether a seccomp filter kills a process that calls `perf_event_open`. If there is a filter at
/// all, a child process makes the call to find out.
pub(super) fn is_fatal() -> bool {
    static FATAL: Once<bool> = Once::new();
    let has_filter = |status: String| status.lines().any(|line| line == "Seccomp:\t2");
    let status = || std::fs::read_to_string("/proc/thread-self/status");
    *FATAL.get_or_init(|| status().is_ok_and(has_filter) && kills_a_child())
}

fn kills_a_child() -> bool {
    let (mut status, none) = (0, 0usize);
    // SAFETY: with no flags, `clone` is a fork that runs no handlers and sends no SIGCHLD, so the
    // program does not notice. The child makes only system calls, on its own copy of the memory.
    unsafe {
        let child = libc::syscall(libc::SYS_clone, none, none, none, none, none) as libc::pid_t;
        if child == 0 {
            libc::prctl(libc::PR_SET_DUMPABLE, none);
            libc::signal(libc::SIGSYS, libc::SIG_DFL);
            is_filtered();
            libc::_exit(0);
        }
        let is_interrupted = || io::Error::last_os_error().kind() == io::ErrorKind::Interrupted;
        while child > 0 && libc::waitpid(child, &mut status, libc::__WALL) < 0 && is_interrupted() {
        }
    }
    libc::WIFSIGNALED(status)
}

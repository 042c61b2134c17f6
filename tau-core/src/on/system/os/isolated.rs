//! Runs code that allocates in a copy of this process, where it cannot hurt the program.
//!
//! The allocator may be out of memory, which aborts, or a signal may have interrupted it, so that a call
//! waits for ever or damages the heap. In a copy, any of that ends only the copy.

use std::ffi::{CStr, c_int, c_void};
use std::hint::black_box;
use std::io::{self, ErrorKind};
use std::ptr;
use std::time::{Duration, Instant};

use super::unix::{map_private, unmap};

pub const CAN_ISOLATE: bool = true;

const STACK: usize = 1 << 20;
/// How long a copy waits for the allocator, and for how long new copies try. Another thread may have been
/// in the allocator at the moment of the first.
const ALLOCATOR_PATIENCE_US: u32 = 100_000;
const RETRY_FOR: Duration = Duration::from_millis(250);
/// The most seconds that the work itself may take.
const PATIENCE_S: u32 = 30;
/// The copy's exit status for a failure that has no number of the system's.
const OTHER_FAILURE: c_int = 255;

type Work<'a> = &'a dyn Fn() -> io::Result<()>;

/// Runs `work` in a copy of this process, and waits for it. The program gets no `SIGCHLD`, and its own
/// calls of `wait` do not see the copy.
pub fn run_isolated(mut work: Work) -> io::Result<()> {
    if !children_share_pids() {
        return Err(ErrorKind::ResourceBusy.into());
    }
    let (stack, since) = (map_private(STACK)?, Instant::now());
    let mut attempt = || {
        let mut status = 0;
        // SAFETY: with no flags the child has a copy of all memory, in which the stack and `work` are valid.
        let child =
            unsafe { libc::clone(in_copy, stack.add(STACK).cast(), 0, (&raw mut work).cast()) };
        // SAFETY: `status` is a valid place for the result.
        while child < 0 || unsafe { libc::waitpid(child, &raw mut status, libc::__WCLONE) } < 0 {
            let error = io::Error::last_os_error();
            if child < 0 || error.kind() != ErrorKind::Interrupted {
                return Err(error);
            }
        }
        match (libc::WIFEXITED(status), libc::WEXITSTATUS(status), libc::WTERMSIG(status)) {
            (true, 0, _) => Ok(()),
            (true, OTHER_FAILURE, _) => Err(ErrorKind::Other.into()),
            (true, error, _) => Err(io::Error::from_raw_os_error(error)),
            (false, _, libc::SIGABRT | libc::SIGKILL) => Err(ErrorKind::OutOfMemory.into()),
            (false, ..) => Err(ErrorKind::ResourceBusy.into()),
        }
    };
    let is_busy = |error: &io::Error| error.kind() == ErrorKind::ResourceBusy;
    let mut result = attempt();
    while result.as_ref().is_err_and(is_busy) && since.elapsed() < RETRY_FOR {
        result = attempt();
    }
    // SAFETY: only the copies used the stack.
    unsafe { unmap(stack, STACK) };
    result
}

/// False after `unshare(CLONE_NEWPID)`. A copy would be the first process of the new namespace, and its end
/// would be the end of that.
fn children_share_pids() -> bool {
    let link = |path: &CStr| {
        let mut target = [0; 32];
        // SAFETY: the path is a C string, and the length is that of the buffer.
        unsafe { libc::readlink(path.as_ptr(), target.as_mut_ptr(), target.len()) };
        target
    };
    link(c"/proc/thread-self/ns/pid") == link(c"/proc/thread-self/ns/pid_for_children")
}

extern "C" fn in_copy(work: *mut c_void) -> c_int {
    unsafe extern "C" {
        safe fn ualarm(microseconds: u32, interval: u32) -> u32;
    }
    // SAFETY: the pointers are valid, and these calls change only the copy. It must run none of the
    // program's handlers, dump no core, and print no message of its own.
    let work = unsafe {
        let mut ending = std::mem::zeroed();
        libc::sigemptyset(&raw mut ending);
        for signal in [libc::SIGALRM, libc::SIGABRT, libc::SIGSEGV, libc::SIGBUS, libc::SIGILL] {
            libc::signal(signal, libc::SIG_DFL);
            libc::sigaddset(&raw mut ending, signal);
        }
        libc::sigprocmask(libc::SIG_UNBLOCK, &ending, ptr::null_mut());
        libc::prctl(libc::PR_SET_DUMPABLE, 0);
        // A file that is opened later must not get the number of standard error.
        libc::dup2(libc::open(c"/".as_ptr(), libc::O_PATH), libc::STDERR_FILENO);
        *work.cast::<Work>()
    };
    ualarm(ALLOCATOR_PATIENCE_US, 0);
    // This size is too large for an allocator's cache of the thread, and so needs its lock.
    drop(black_box(Vec::<u8>::with_capacity(60_000)));
    // SAFETY: the call takes no pointer.
    unsafe { libc::alarm(PATIENCE_S) };
    work().map_or_else(|error| error.raw_os_error().unwrap_or(OTHER_FAILURE), |()| 0)
}

//! The C library's functions that scenarios use.
#![allow(unsafe_code)]

/// Forks. The child runs `child` and exits; the parent gets its id.
pub fn fork(child: impl FnOnce()) -> i32 {
    // SAFETY: the children use only the runtime, which is ready for this, and glibc's allocator.
    let pid = unsafe { libc::fork() };
    if pid == 0 {
        child();
        std::process::exit(0);
    }
    pid
}

/// Waits for a child, which must succeed.
pub fn wait(pid: i32) {
    let mut status = -1;
    // SAFETY: `status` is a valid place for the result.
    unsafe { libc::waitpid(pid, &raw mut status, 0) };
    assert_eq!(status, 0);
}

pub fn on_signal(signal: i32, handler: extern "C" fn(i32)) {
    // SAFETY: the handlers touch only atomics and the runtime, which is what is being tested.
    unsafe { libc::signal(signal, handler as libc::sighandler_t) };
}

pub fn raise(signal: i32) {
    // SAFETY: the call takes no pointer.
    unsafe { libc::raise(signal) };
}

/// Sends SIGALRM every so many microseconds, or never for 0.
pub fn alarms(microseconds: i64) {
    let period = libc::timeval { tv_sec: 0, tv_usec: microseconds as _ };
    let timer = libc::itimerval { it_interval: period, it_value: period };
    // SAFETY: `timer` is valid, and the old value is not asked for.
    unsafe { libc::syscall(libc::SYS_setitimer, libc::ITIMER_REAL, &raw const timer, 0) };
}

pub fn segfault() {
    // SAFETY: none; this is the fault that the scenario is about.
    unsafe { std::ptr::without_provenance_mut::<u8>(8).write_volatile(1) };
}

/// Leaves `EBADF` in `errno`.
pub fn fail_a_call() {
    // SAFETY: the descriptor is invalid, so nothing is closed.
    unsafe { libc::close(-1) };
}

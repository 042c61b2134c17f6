//! The C library's functions that scenarios use.
#![allow(unsafe_code)]

#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;

pub fn on_signal(signal: i32, handler: extern "C" fn(i32)) {
    // SAFETY: the handlers touch only atomics and the runtime, which is what is being tested.
    unsafe { libc::signal(signal, handler as libc::sighandler_t) };
}

pub fn raise(signal: i32) {
    // SAFETY: the call takes no pointer.
    unsafe { libc::raise(signal) };
}

pub fn segfault() {
    // SAFETY: none; this is the fault that the scenario is about.
    unsafe { std::ptr::without_provenance_mut::<u8>(8).write_volatile(1) };
}

#[cfg(unix)]
mod unix {
    pub use libc::{SIGALRM, SIGKILL};

    /// Forks. The child gets 0, and the parent its id.
    pub fn split() -> i32 {
        // SAFETY: the children use only the runtime, which is ready for this, and glibc's allocator.
        unsafe { libc::fork() }
    }

    /// Forks with `fork`, or without its handlers: with `_Fork` where there is one, or a bare `clone`.
    #[cfg(target_os = "linux")]
    pub fn fork_by(how: &str) -> i32 {
        // SAFETY: the function has this type and `None` is null. The callers' children use only the
        // runtime and the allocator, which no other thread is in.
        unsafe {
            let bare = libc::dlsym(libc::RTLD_DEFAULT, c"_Fork".as_ptr());
            match (how, std::mem::transmute::<*mut _, Option<extern "C" fn() -> i32>>(bare)) {
                ("fork", _) => split(),
                ("_Fork", Some(bare)) => bare(),
                _ => libc::syscall(libc::SYS_clone, libc::SIGCHLD, 0, 0, 0, 0) as i32,
            }
        }
    }

    #[cfg(target_os = "linux")]
    pub fn enter_new_user_namespace() -> i32 {
        // SAFETY: the call takes no pointer.
        unsafe { libc::unshare(libc::CLONE_NEWUSER) }
    }

    /// Forks. The child runs `child` and exits; the parent gets its id.
    pub fn fork(child: impl FnOnce()) -> i32 {
        let pid = split();
        if pid == 0 {
            child();
            std::process::exit(0);
        }
        pid
    }

    pub fn kill(pid: i32) {
        // SAFETY: the call takes no pointer.
        unsafe { libc::kill(pid, SIGKILL) };
    }

    /// Restores the default action of `SIGPIPE`, so that a write to a closed pipe kills the program
    /// as it would a C program.
    pub fn restore_default_sigpipe() {
        // SAFETY: no handler is installed.
        unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
    }

    /// Asks that this thread end at its next point of cancellation.
    pub fn cancel_this_thread() {
        // SAFETY: the caller reaches no such point but the runtime's, which is what is being tested.
        unsafe { libc::pthread_cancel(libc::pthread_self()) };
    }

    /// Waits for a child, which must succeed.
    pub fn wait(pid: i32) {
        let mut status = -1;
        // SAFETY: `status` is a valid place for the result.
        unsafe { libc::waitpid(pid, &raw mut status, 0) };
        assert_eq!(status, 0);
    }

    /// Sends SIGALRM every so many microseconds, or never for 0.
    pub fn alarms(microseconds: i64) {
        unsafe extern "C" {
            fn setitimer(
                which: i32,
                new: &libc::itimerval,
                old: Option<&mut libc::itimerval>,
            ) -> i32;
        }
        let period = libc::timeval { tv_sec: 0, tv_usec: microseconds as _ };
        let timer = libc::itimerval { it_interval: period, it_value: period };
        // SAFETY: `timer` is valid, and the old value is not asked for.
        unsafe { setitimer(libc::ITIMER_REAL, &timer, None) };
    }

    /// The descriptor that the next file would get.
    pub fn next_descriptor() -> i32 {
        std::os::fd::AsRawFd::as_raw_fd(&std::fs::File::open("/dev/null").unwrap())
    }
}

/// The scenarios that need these are not run on Windows.
#[cfg(windows)]
mod windows {
    pub const SIGALRM: i32 = -1;
    pub const SIGKILL: i32 = -1;

    pub fn fork(_: impl FnOnce()) -> i32 {
        panic!("Windows has no fork")
    }

    pub fn wait(_: i32) {
        panic!("Windows has no fork")
    }

    pub fn alarms(_: i64) {
        panic!("Windows has no alarm signal")
    }

    pub fn next_descriptor() -> i32 {
        panic!("Windows has no descriptors")
    }
}

/// Turns tracing on from inside the program. Setting the variable outside would start the recording
/// before `main` has installed the scripted clock.
pub fn ask_for_trace() {
    // SAFETY: it is called first, while there is one thread.
    unsafe { std::env::set_var("TAU_TRACE", "1") };
}

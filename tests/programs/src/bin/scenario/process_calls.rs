//! The C library's functions that end a process, or take rights and resources from it.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_int};
use std::ptr;

unsafe extern "C" {
    safe fn quick_exit(status: c_int) -> !;
    pub safe fn _exit(status: c_int) -> !;
    pub safe fn setuid(user: u32) -> c_int;
    safe fn daemon(stays_in_folder: c_int, keeps_streams: c_int) -> c_int;
}

pub const NOBODY: u32 = 65534;

/// Ends the process with the status 7, or by a signal. `daemon` and a failed `exec` return.
pub fn end(how: &str) {
    const END: *const c_char = ptr::null();
    let [shell, flag, script] = [c"/bin/sh", c"-c", c"exit $((${X:-0} + $#))"].map(CStr::as_ptr);
    let (x, environment) = (c"x".as_ptr(), [c"X=6".as_ptr(), END]);
    // SAFETY: all strings are C strings, and each list ends with a null pointer.
    unsafe {
        match how {
            "exit" => libc::exit(7),
            "_exit" => _exit(7),
            "quick_exit" => quick_exit(7),
            "execl" => libc::execl(shell, shell, flag, script, x, x, x, x, x, x, x, x, END),
            "execle" => libc::execle(shell, shell, flag, script, x, x, END, environment.as_ptr()),
            "execvp" => libc::execvp(c"sh".as_ptr(), [x, flag, c"exit 7".as_ptr(), END].as_ptr()),
            "failed-exec" => libc::execl(c"/no/such/program".as_ptr(), x, END),
            "daemon" => daemon(0, 1),
            "abort" => libc::abort(),
            _ => libc::raise(libc::SIGKILL),
        };
    }
}

/// Prints through the C library's buffer, which is lost if the exit goes wrong.
pub fn print(label: &CStr, number: u64) {
    // SAFETY: the arguments are those of the format.
    unsafe { libc::printf(c"%s %llu\n".as_ptr(), label.as_ptr(), number) };
}

pub fn flush() {
    // SAFETY: a null pointer stands for all streams.
    unsafe { libc::fflush(ptr::null_mut()) };
}

/// Waits for a child, and returns its status without the bit for a core dump.
pub fn status_of(pid: i32) -> u64 {
    let mut status = -1;
    // SAFETY: `status` is a valid place for the result.
    unsafe { libc::waitpid(pid, &raw mut status, 0) };
    status as u64 & !0x80
}

/// Puts `errno` back when dropped, as a signal handler must.
pub struct KeptErrno(c_int);

impl KeptErrno {
    pub fn new() -> Self {
        Self(std::io::Error::last_os_error().raw_os_error().unwrap())
    }
}

impl Drop for KeptErrno {
    fn drop(&mut self) {
        // SAFETY: the C library gives the address of this thread's own `errno`.
        unsafe { *libc::__errno_location() = self.0 };
    }
}

pub fn enter_new_pid_namespace() -> bool {
    // SAFETY: the call takes no pointer.
    unsafe { libc::unshare(libc::CLONE_NEWPID) == 0 }
}

#[derive(Clone, Copy)]
pub enum Resource {
    Memory,
    FileSize,
    Descriptors,
    CoreSize,
}

/// Sets a soft limit, and returns the one before.
pub fn limit(resource: Resource, to: u64) -> u64 {
    let resource = match resource {
        Resource::Memory => libc::RLIMIT_AS,
        Resource::FileSize => libc::RLIMIT_FSIZE,
        Resource::Descriptors => libc::RLIMIT_NOFILE,
        Resource::CoreSize => libc::RLIMIT_CORE,
    };
    let mut before = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: both pointers are to limits.
    unsafe {
        libc::getrlimit(resource, &raw mut before);
        libc::setrlimit(resource, &libc::rlimit { rlim_cur: to, ..before });
    }
    before.rlim_cur
}

/// The bytes of address space in use.
pub fn memory_in_use() -> u64 {
    let sizes = std::fs::read_to_string("/proc/self/statm").unwrap();
    // SAFETY: the call takes no pointer.
    let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as u64;
    sizes.split(' ').next().unwrap().parse::<u64>().unwrap() * page
}

/// Allocates until not even the smallest block is left.
pub fn use_up_memory() {
    for size in [1 << 20, 1 << 12, 1 << 8, 64, 48, 32, 16] {
        // SAFETY: the blocks are never used.
        while !std::hint::black_box(unsafe { libc::malloc(size) }).is_null() {}
    }
}

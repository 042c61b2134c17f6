//! The few things that the runtime needs from the C library. Only `uname` allocates.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_void};
use std::fs::File;
use std::io;
use std::mem::zeroed;
use std::os::fd::AsRawFd;

/// Puts `errno` back when dropped: a probe may sit between a failed call and its check.
pub struct KeepErrno(*mut i32, i32);

impl KeepErrno {
    pub fn new() -> Self {
        // SAFETY: the C library gives the address of this thread's own `errno`.
        unsafe {
            #[cfg(target_os = "linux")]
            let errno = libc::__errno_location();
            #[cfg(not(target_os = "linux"))]
            let errno = libc::__error();
            Self(errno, *errno)
        }
    }
}

impl Drop for KeepErrno {
    fn drop(&mut self) {
        // SAFETY: the raw pointer keeps this value on the thread whose `errno` it is.
        unsafe { *self.0 = self.1 };
    }
}

/// Fails if a file may not be this long: writing past `ulimit -f` would kill the program.
pub fn check_file_size(length: u64) -> io::Result<()> {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: `limit` is a valid place for the result.
    let known = unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &raw mut limit) } == 0;
    if known && limit.rlim_cur != libc::RLIM_INFINITY && length as libc::rlim_t > limit.rlim_cur {
        return Err(io::Error::from_raw_os_error(libc::EFBIG));
    }
    Ok(())
}

/// Makes a file cover a range, with disk space behind all of it.
pub fn reserve(file: &File, offset: u64, length: usize) -> io::Result<()> {
    check_file_size(offset + length as u64)?;
    #[cfg(target_os = "linux")]
    loop {
        // SAFETY: the call takes no pointer, and the descriptor is open.
        match unsafe { libc::posix_fallocate(file.as_raw_fd(), offset as _, length as _) } {
            0 => return Ok(()),
            libc::EINTR => {}
            error => return Err(io::Error::from_raw_os_error(error)),
        }
    }
    #[cfg(not(target_os = "linux"))]
    (offset..offset + length as u64)
        .step_by(512)
        .try_for_each(|at| std::os::unix::fs::FileExt::write_all_at(file, &[0; 512], at))
}

/// How far a file system can be trusted with a mapped file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mapping {
    /// Reserved space stays reserved.
    Safe,
    /// It copies on write, so a full disk could kill the program despite the reservation.
    Unreserved,
    /// Other hosts would not see the changes, or nothing is known about it.
    Remote,
}

pub fn mapping_of(file: &File) -> Mapping {
    const EXT: u32 = 0xef53;
    const XFS: u32 = 0x5846_5342;
    const TMPFS: u32 = 0x0102_1994;
    const RAMFS: u32 = 0x8584_58f6;
    const OVERLAY: u32 = 0x794c_7630;
    const BTRFS: u32 = 0x9123_683e;
    const ZFS: u32 = 0x2fc1_2fc1;
    const F2FS: u32 = 0xf2f5_2010;
    // SAFETY: zeros are a valid `statfs`, and a valid place for the result.
    let kind = unsafe {
        let mut facts: libc::statfs = zeroed();
        libc::fstatfs(file.as_raw_fd(), &raw mut facts);
        facts.f_type
    };
    match kind as u32 {
        _ if cfg!(not(target_os = "linux")) => Mapping::Unreserved,
        EXT | XFS | TMPFS | RAMFS | OVERLAY => Mapping::Safe,
        BTRFS | ZFS | F2FS => Mapping::Unreserved,
        _ => Mapping::Remote,
    }
}

/// Runs `action` with all signals blocked, as threads that it starts then have them.
pub fn without_signals<T>(action: impl FnOnce() -> T) -> T {
    // SAFETY: zeros are valid sets, and each pointer is to one of these two.
    unsafe {
        let (mut all, mut before) = (zeroed(), zeroed());
        libc::sigfillset(&raw mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &raw const all, &raw mut before);
        let result = action();
        libc::pthread_sigmask(libc::SIG_SETMASK, &raw const before, std::ptr::null_mut());
        result
    }
}

/// Writes to standard error without its lock, which the program may hold.
pub fn write_error(text: &str) {
    if check_file_size(u64::MAX >> 1).is_err() && error_file_is_full(text.len()) {
        return;
    }
    // SAFETY: the pointer and length are those of `text`.
    unsafe { libc::write(libc::STDERR_FILENO, text.as_ptr().cast(), text.len()) };
}

fn error_file_is_full(more: usize) -> bool {
    // SAFETY: the call takes no pointer; on a pipe or terminal it fails and changes nothing.
    let position = unsafe { libc::lseek(libc::STDERR_FILENO, 0, libc::SEEK_CUR) };
    u64::try_from(position).is_ok_and(|at| check_file_size(at + more as u64).is_err())
}

pub fn at_exit(handler: extern "C" fn()) {
    // SAFETY: the handler is a safe function that lives as long as its registration.
    unsafe { libc::atexit(handler) };
}

pub fn at_fork(prepare: extern "C" fn(), parent: extern "C" fn(), child: extern "C" fn()) {
    // SAFETY: the handlers are safe functions that live as long as their registration.
    unsafe { libc::pthread_atfork(Some(prepare), Some(parent), Some(child)) };
}

/// Calls a function when a thread ends, after the destructors of its `thread_local!`s.
#[derive(Clone, Copy)]
pub struct ThreadExit(libc::pthread_key_t);

impl ThreadExit {
    pub fn new(handler: extern "C" fn(*mut c_void)) -> Option<Self> {
        let mut key = 0;
        // SAFETY: `key` is a valid place for the result, and the handler is a safe function.
        (unsafe { libc::pthread_key_create(&raw mut key, Some(handler)) } == 0).then_some(Self(key))
    }

    /// Asks for the call on this thread.
    pub fn arm(self) {
        // SAFETY: the value is never read; a key that was deleted is refused.
        unsafe { libc::pthread_setspecific(self.0, std::ptr::dangling()) };
    }

    /// Cancels all calls, as the handler's code may be about to be unloaded.
    pub fn cancel(self) {
        // SAFETY: the key is ours.
        unsafe { libc::pthread_key_delete(self.0) };
    }
}

pub fn is_main_thread() -> bool {
    // SAFETY: these calls take no arguments and cannot fail.
    unsafe {
        #[cfg(target_os = "linux")]
        return libc::syscall(libc::SYS_gettid) == libc::getpid().into();
        #[cfg(not(target_os = "linux"))]
        return libc::pthread_main_np() == 1;
    }
}

/// The system's name for this thread, which Linux cuts to 15 bytes.
pub fn thread_name(buffer: &mut [u8; 64]) -> &str {
    // SAFETY: the pointer and length are those of `buffer`.
    unsafe { libc::pthread_getname_np(libc::pthread_self(), buffer.as_mut_ptr().cast(), 64) };
    let name = CStr::from_bytes_until_nul(buffer).map_or(&[][..], CStr::to_bytes);
    name.utf8_chunks().next().map_or("", |chunk| chunk.valid())
}

/// The CPUs that this thread may run on.
pub fn affinity() -> impl Iterator<Item = u32> + Clone {
    #[allow(unused_mut, reason = "only Linux has affinity masks")]
    let mut mask = [0u64; 32];
    #[cfg(target_os = "linux")]
    // SAFETY: the pointer and length are those of `mask`, and the kernel takes any length.
    unsafe {
        libc::sched_getaffinity(0, size_of_val(&mask), mask.as_mut_ptr().cast());
    }
    let words = mask.into_iter().zip((0..).step_by(64)).filter(|(word, _)| *word != 0);
    words.flat_map(|(word, first)| {
        (0..64).filter(move |i| word >> i & 1 == 1).map(move |i| first + i)
    })
}

/// The host's name, and the system's name, release and machine.
pub fn uname() -> [String; 4] {
    // SAFETY: zeros are a valid `utsname`, and a valid place for the result.
    let names = unsafe {
        let mut names: libc::utsname = zeroed();
        libc::uname(&raw mut names);
        names
    };
    [&names.nodename, &names.sysname, &names.release, &names.machine].map(|name| {
        let bytes = name.iter().take_while(|&&c| c != 0).map(|c| c.to_ne_bytes()[0]);
        String::from_utf8_lossy(&bytes.collect::<Vec<_>>()).into_owned()
    })
}

pub fn cpu_count() -> usize {
    // SAFETY: the call takes no pointer.
    usize::try_from(unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) }).unwrap_or(0)
}

/// Wakes the runtime before `main` if the environment asks for a recording, so that start-up never
/// happens inside an allocator or a signal handler. Elsewhere the first probe does it.
#[cfg(target_os = "linux")]
#[used]
// SAFETY: the loader calls each entry of this section as a C function, which this is.
#[unsafe(link_section = ".init_array")]
static AT_LOAD: extern "C" fn() = crate::on::process::at_load;

//! The time that the calling thread has spent on a CPU.
#![allow(unsafe_code)]

/// In nanoseconds.
#[cfg(unix)]
#[inline(always)]
pub fn thread_time() -> u64 {
    // SAFETY: all zeros is a valid time, and the call writes only to it.
    let time = unsafe {
        let (clock, mut time) =
            (libc::CLOCK_THREAD_CPUTIME_ID, std::mem::zeroed::<libc::timespec>());
        #[cfg(all(target_os = "linux", target_pointer_width = "64"))]
        super::syscall::call(
            libc::SYS_clock_gettime,
            [clock as usize, (&raw mut time).expose_provenance(), 0],
        );
        #[cfg(not(all(target_os = "linux", target_pointer_width = "64")))]
        libc::clock_gettime(clock, &mut time);
        time
    };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

/// In nanoseconds, but it advances only at the scheduler's ticks.
#[cfg(windows)]
pub fn thread_time() -> u64 {
    #[link(name = "kernel32")]
    unsafe extern "system" {
        safe fn GetCurrentThread() -> *mut std::ffi::c_void;
        fn GetThreadTimes(
            thread: *mut std::ffi::c_void,
            created: &mut u64,
            ended: &mut u64,
            kernel: &mut u64,
            user: &mut u64,
        ) -> i32;
    }
    let [created, ended, kernel, user] = &mut [0; 4];
    // SAFETY: the handle is always valid, and a `FILETIME` is a little-endian 64-bit number.
    unsafe { GetThreadTimes(GetCurrentThread(), created, ended, kernel, user) };
    (*kernel + *user) * 100
}

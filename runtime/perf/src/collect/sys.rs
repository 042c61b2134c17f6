//! The system calls that collecting needs, besides those of events and rings.
#![allow(unsafe_code)]

use std::os::fd::{AsRawFd, BorrowedFd, IntoRawFd};
use std::time::Duration;
use std::{io, ptr};

use super::files;
use super::heap::List;

/// Waits until one of `files` can be read or has hung up, and says of each whether it has hung up.
pub fn wait<'a>(files: impl Iterator<Item = BorrowedFd<'a>>, most: Duration) -> List<bool> {
    let entry =
        |file: BorrowedFd| libc::pollfd { fd: file.as_raw_fd(), events: libc::POLLIN, revents: 0 };
    let mut entries: List<_> = files.map(entry).collect();
    // SAFETY: zeros are a valid time, and the pointers are to it and to `entries`.
    let result = unsafe {
        let mut time: libc::timespec = std::mem::zeroed();
        (time.tv_sec, time.tv_nsec) = (most.as_secs() as _, most.subsec_nanos() as _);
        libc::ppoll(entries.as_mut_ptr(), entries.len() as _, &raw const time, ptr::null())
    };
    // `ppoll` fails if the program lowers `ulimit -n` below the number of files. Sleep instead, so
    // that the collector does not spin.
    if result < 0 {
        std::thread::sleep(most.min(Duration::from_millis(10)));
    }
    entries.iter().map(|entry| entry.revents & libc::POLLHUP != 0).collect()
}

/// The kernel's id of the calling thread.
pub fn thread_id() -> u32 {
    // SAFETY: the call takes no argument.
    unsafe { libc::syscall(libc::SYS_gettid) as u32 }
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

/// The nanoseconds on the clock that the kernel's records are stamped with.
pub fn monotonic_time() -> u64 {
    // SAFETY: zeros are a valid time, and a valid place for the result.
    let time = unsafe {
        let mut time: libc::timespec = std::mem::zeroed();
        libc::clock_gettime(libc::CLOCK_MONOTONIC, &raw mut time);
        time
    };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

/// The bytes that `ulimit -f` allows a file.
pub fn file_size_limit() -> u64 {
    let mut limit = libc::rlimit64 { rlim_cur: u64::MAX, rlim_max: 0 };
    // SAFETY: `limit` is a valid place for the result.
    unsafe { libc::getrlimit64(libc::RLIMIT_FSIZE, &raw mut limit) };
    limit.rlim_cur
}

/// The bytes that `ulimit -l` allows to be locked.
pub fn locked_memory_limit() -> usize {
    let mut limit = libc::rlimit64 { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: `limit` is a valid place for the result.
    unsafe { libc::getrlimit64(libc::RLIMIT_MEMLOCK, &raw mut limit) };
    limit.rlim_cur.try_into().unwrap_or(usize::MAX)
}

/// How many CPUs the host has online.
pub fn online_cpus() -> usize {
    // The C library's count may be that of the allowed CPUs, so ask the kernel.
    let online = tau_system::host::kernel_text("/sys/devices/system/cpu/online");
    tau_model::ranges::parse(&online).flatten().flatten().count().max(1)
}

/// The CPUs that the calling thread may run on.
pub fn allowed_cpus() -> io::Result<Vec<u32>> {
    const MAX_CPUS: u32 = 1 << 14;
    const BITS: u32 = libc::c_ulong::BITS;
    let mut mask: [libc::c_ulong; (MAX_CPUS / BITS) as usize] = [0; (MAX_CPUS / BITS) as usize];
    // SAFETY: the call writes at most the given number of bytes to `mask`.
    if unsafe { libc::sched_getaffinity(0, size_of_val(&mask), mask.as_mut_ptr().cast()) } != 0 {
        return Err(io::Error::last_os_error());
    }
    Ok((0..MAX_CPUS).filter(|cpu| mask[(cpu / BITS) as usize] >> (cpu % BITS) & 1 != 0).collect())
}

/// The CPU time that a thread of this process has used, unless it has ended.
pub fn thread_cpu_time(tid: u32) -> Option<Duration> {
    // This is the kernel's `MAKE_THREAD_CPUCLOCK(tid, CPUCLOCK_SCHED)`.
    let clock = (!tid << 3 | 6) as libc::clockid_t;
    // SAFETY: zeros are a valid time, and a valid place for the result.
    let (result, time) = unsafe {
        let mut time: libc::timespec = std::mem::zeroed();
        (libc::clock_gettime(clock, &raw mut time), time)
    };
    (result == 0).then(|| Duration::new(time.tv_sec as u64, time.tv_nsec as u32))
}

/// Gives the calling thread an empty file descriptor table of its own. The program can then neither
/// see, close nor inherit what the thread opens. The thread must not own any descriptor yet.
/// It gets a copy of the descriptor `kept`, which must be above 2.
pub fn use_own_descriptors(kept: Option<u32>) {
    const CLOSE_RANGE_UNSHARE: u32 = 2;
    // SAFETY: the other threads keep their table, and this one never uses a descriptor of theirs.
    let close = |first: u32, last: u32| unsafe {
        libc::syscall(libc::SYS_close_range, first, last, CLOSE_RANGE_UNSHARE) == 0
    };
    let is_empty = match kept {
        Some(kept) => close(kept + 1, u32::MAX) && close(0, kept - 1),
        None => close(0, u32::MAX),
    };
    if is_empty || unshare_and_close(kept) {
        // Fill descriptors 0 to 2, so that nothing this thread prints can go into a sample file.
        (0..3).for_each(|_| _ = files::open(b"/dev/null").map(IntoRawFd::into_raw_fd));
    }
}

/// The fallback for kernels before 5.9: copies the table and closes every other descriptor in the copy.
/// Returns whether that worked.
///
/// A descriptor left open in the copy would keep the program's pipes from reaching their end. So
/// nothing is copied unless the descriptors can be listed.
fn unshare_and_close(kept: Option<u32>) -> bool {
    let list = || files::numbers_in("/proc/thread-self/fd");
    // SAFETY: the call takes no pointer, and the other threads keep their table.
    if list().is_err() || unsafe { libc::syscall(libc::SYS_unshare, libc::CLONE_FILES) } != 0 {
        return false;
    }
    // SAFETY: the table is this thread's, which owns none of its descriptors.
    let close = |number: i32| _ = unsafe { libc::close(number) };
    // Listing the descriptors needs a free one, and the table may be full.
    close(0);
    let all = list().unwrap_or_default();
    all.iter().filter(|&&number| Some(number) != kept).for_each(|&number| close(number as i32));
    true
}

/// Sets this thread's name to its current value. The kernel reports that in the thread's side-band
/// ring, which wakes the collector.
pub fn rewrite_thread_name() {
    let mut name = [0u8; 16];
    // SAFETY: the first call writes at most 16 bytes, the last a zero, and the second reads them.
    unsafe {
        if libc::prctl(libc::PR_GET_NAME, name.as_mut_ptr()) == 0 {
            libc::prctl(libc::PR_SET_NAME, name.as_ptr());
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::{Read, Write};
    use std::sync::Barrier;

    use super::*;

    #[test]
    fn a_thread_with_its_own_table_holds_none_of_the_programs_files() {
        let ((mut reader, mut writer), barrier) = (std::io::pipe().unwrap(), Barrier::new(2));
        std::thread::scope(|scope| {
            let thread = scope.spawn(|| (unshare_and_close(None), barrier.wait(), barrier.wait()));
            barrier.wait();
            let written = writer.write(b"kept");
            drop(writer);
            let hung_up = wait([std::os::fd::AsFd::as_fd(&reader)].into_iter(), Duration::ZERO);
            barrier.wait();
            assert_eq!((written.unwrap(), &*hung_up), (4, &[true][..]));
            if !thread.join().unwrap().0 {
                // The harness would capture `eprintln!`.
                _ = writeln!(std::io::stderr(), "SKIPPED: a seccomp filter refuses unshare");
            }
        });
        assert_eq!(reader.read(&mut [0; 8]).unwrap(), 4);
    }
}

//! What the thread that takes looks needs to know of threads, on Linux.

use std::ffi::{CStr, c_void};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::ptr;
use std::time::Duration;

use tau_perf::collect::inside;
use tau_system::host::with_kernel_text;

use crate::on::system::cell::{Flag, Word};

pub fn thread_id() -> u64 {
    inside::thread_id().into()
}

pub fn own_cpu_time() -> Duration {
    inside::thread_cpu_time(inside::thread_id()).unwrap_or_default()
}

/// The nanoseconds for which a thread of this process has been on a CPU.
pub fn cpu_time_of(thread: u64) -> Option<u64> {
    inside::thread_cpu_time(thread as u32).map(|time| time.as_nanos() as u64)
}

/// How often a thread of this process has had to give up its CPU.
pub fn preemptions() -> u64 {
    // SAFETY: zeros are a valid `rusage`, which the call only fills in.
    unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_SELF, &raw mut usage);
        usage.ru_nivcsw as u64
    }
}

/// Whether the main thread has ended, and at most `own` threads keep the process alive. It opens
/// no descriptor.
pub fn is_abandoned(own: u64) -> bool {
    // SAFETY: the path is a C string, and the length is that of the buffer.
    let failed = unsafe { libc::readlink(c"/proc/self/exe".as_ptr(), &mut 0, 1) } < 0;
    let main_has_ended = failed && io::Error::last_os_error().kind() == io::ErrorKind::NotFound;
    main_has_ended && thread_count().is_some_and(|all| all <= 1 + own)
}

/// How many threads the process has, if that can be told. An ended main thread still counts.
pub fn thread_count() -> Option<u64> {
    // The folder has two links, and one more for each thread.
    std::fs::metadata("/proc/self/task").ok().map(|folder| folder.nlink().saturating_sub(2))
}

/// Names the calling thread, which is a new one of the runtime's. The program can neither see nor close
/// the file descriptors that it opens from now on. Of the program's, it has only `kept`.
pub fn set_apart(name: &CStr, kept: Option<u32>) {
    // SAFETY: the name is a C string.
    unsafe { libc::prctl(libc::PR_SET_NAME, name.as_ptr()) };
    inside::use_own_descriptors(kept);
}

/// Runs `body` on a new thread and waits for it. Returns whether there was one.
///
/// A thread that is [set apart](set_apart) needs such a parent. If all of the program's threads end, the C
/// library runs `exit` on the last thread left, which must be able to flush the program's files.
pub fn on_another_thread(body: fn()) -> bool {
    extern "C" fn start(body: *mut c_void) -> *mut c_void {
        // SAFETY: the argument is the function that was given.
        unsafe { std::mem::transmute::<*mut c_void, fn()>(body)() };
        ptr::null_mut()
    }
    // SAFETY: `thread` is a valid place for the result, and is joined only if it was created.
    unsafe {
        let mut thread = std::mem::zeroed();
        let create =
            || libc::pthread_create(&raw mut thread, ptr::null(), start, body as *mut c_void);
        super::unix::as_own_thread(create) == 0 && libc::pthread_join(thread, ptr::null_mut()) == 0
    }
}

/// Asks for a short time slice, with which Linux 6.12 and later let this thread run as soon as it
/// wakes. On a busy machine it would otherwise run mostly when the program blocks, and see only that.
pub fn wake_promptly() {
    const SLICE_NS: u64 = 100_000;
    const SIZE: usize = 48;
    // This is the first version of `struct sched_attr`. Its policy is the high half of word 0, and
    // word 3 is its slice.
    let mut attributes = [0u64; SIZE / 8];
    // SAFETY: the kernel writes at most `SIZE` bytes, and reads as many as it has stored in word 0.
    unsafe {
        if libc::syscall(libc::SYS_sched_getattr, 0, attributes.as_mut_ptr(), SIZE, 0) == 0
            && (attributes[0] >> 32) as i32 == libc::SCHED_OTHER
        {
            attributes[3] = SLICE_NS;
            libc::syscall(libc::SYS_sched_setattr, 0, attributes.as_ptr(), 0);
        }
    }
}

/// What was last seen of a thread.
pub struct ThreadState {
    /// Its CPU time when it was last found blocked.
    blocked_at: Word,
    /// Its CPU time when it was last looked at, and the time before.
    cpu_times: [Word; 2],
    was_on_cpu: Flag,
}

impl ThreadState {
    pub const fn new() -> Self {
        Self {
            blocked_at: Word::new(0),
            cpu_times: [const { Word::new(0) }; 2],
            was_on_cpu: Flag::new(),
        }
    }

    /// Whether the last call of [`is_blocked`](Self::is_blocked) saw it run, and not just wait for a CPU.
    pub fn was_on_cpu(&self) -> bool {
        self.was_on_cpu.get()
    }

    /// Its CPU clock at the last call of [`is_blocked`](Self::is_blocked).
    pub fn cpu_time(&self) -> Option<u64> {
        Some(self.cpu_times[0].get()).filter(|&time| time != 0)
    }

    /// The nanoseconds that it was on a CPU between the last two calls of [`is_blocked`](Self::is_blocked).
    pub fn ran_for(&self) -> Option<u64> {
        let [last, before] = self.cpu_times.each_ref().map(Word::get);
        last.checked_sub(before).filter(|_| before != 0)
    }

    /// Whether the thread is neither on a CPU nor waiting for one. It does not disturb the thread.
    pub fn is_blocked(&self, thread: u64) -> bool {
        // The CPU clock is far cheaper to read than the state, and settles most cases.
        let cpu_time = || cpu_time_of(thread);
        let Some(before) = cpu_time() else {
            self.cpu_times[0].set(0);
            return true;
        };
        self.cpu_times[1].set(self.cpu_times[0].get());
        self.cpu_times[0].set(before);
        let has_slept = before == self.blocked_at.get();
        self.was_on_cpu.set(!has_slept && cpu_time() != Some(before));
        if has_slept || self.was_on_cpu.get() {
            return has_slept;
        }
        let mut path = io::Cursor::new([0; 48]);
        let _ = write!(path, "/proc/self/task/{thread}/stat");
        let path = str::from_utf8(&path.get_ref()[..path.position() as usize]).unwrap_or_default();
        // The state follows the thread's name, which is in brackets and may hold any character.
        let is_runnable =
            |text: &str| text.rsplit_once(") ").is_some_and(|it| it.1.starts_with('R'));
        let is_blocked = !with_kernel_text(path, is_runnable);
        self.blocked_at.set(if is_blocked { before } else { 0 });
        is_blocked
    }
}

//! The system calls of these programs, and a fake PMU for machines without hardware counters.
#![allow(unsafe_code)]

use std::ffi::c_long;
use std::ptr;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

/// The address that the tests set a breakpoint on.
const WATCHED: usize = 0x1000_0000;

fn map(address: usize, length: usize) -> *mut u8 {
    let (access, flags) =
        (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: the address is only a hint, so no existing memory is affected.
    unsafe { libc::mmap(ptr::without_provenance_mut(address), length, access, flags, -1, 0).cast() }
}

/// The tests set a breakpoint on this one by its name.
static WRITTEN: AtomicUsize = AtomicUsize::new(0);

pub fn map_watched_word() {
    assert_eq!(map(WATCHED, 8).expose_provenance(), WATCHED);
}

/// Touches `count` fresh pages, writes the watched words that often, and calls `getppid` that often.
pub fn work(count: usize) {
    // SAFETY: the writes are to mappings of our own, and no two threads work at once.
    unsafe {
        let page = libc::sysconf(libc::_SC_PAGESIZE) as usize;
        let pages = map(0, count * page);
        libc::madvise(pages.cast(), count * page, libc::MADV_NOHUGEPAGE);
        for i in 0..count {
            pages.add(i * page).write_volatile(1);
            ptr::with_exposed_provenance_mut::<usize>(WATCHED).write_volatile(i);
            std::hint::black_box(&WRITTEN).store(i, Ordering::Relaxed);
            libc::getppid();
        }
        libc::munmap(pages.cast(), count * page);
    }
}

/// Executes exactly this many instructions. The number must be even.
pub fn execute(instructions: usize) {
    // SAFETY: the loop changes only its own register and the flags.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        std::arch::asm!("2: dec {0}", "jnz 2b", inout(reg) instructions / 2 => _);
        #[cfg(target_arch = "aarch64")]
        std::arch::asm!("2: subs {0}, {0}, #1", "b.ne 2b", inout(reg) instructions / 2 => _);
    }
}

pub fn fork_and_wait(child: impl FnOnce()) {
    let mut status = -1;
    // SAFETY: the program has one thread, and `status` is a valid place for the result.
    unsafe {
        if libc::fork() == 0 {
            child();
            std::process::exit(0);
        }
        libc::wait(&mut status);
    }
    assert_eq!(status, 0);
}

pub fn kill() {
    // SAFETY: the call takes no pointer.
    unsafe { libc::raise(libc::SIGKILL) };
}

pub fn close_all() {
    // SAFETY: the program owns none of them. The runtime does, which is what is being tested.
    (3..64).for_each(|number| _ = unsafe { libc::close(number) });
}

pub fn cpu_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is a valid place for the result.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// Exits with status 77 if the CPU may not be used.
pub fn move_to(cpu: usize) {
    // SAFETY: all zeros is an empty set, which has room for this CPU.
    unsafe {
        let mut set = std::mem::zeroed();
        libc::CPU_SET(cpu, &mut set);
        if libc::sched_setaffinity(0, size_of_val(&set), &set) != 0 {
            std::process::exit(77);
        }
    }
}

/// Makes `perf_event_open` fail in this process as it does in Docker, or kill as under systemd.
pub fn filter_perf(kills: bool) {
    let refuse = libc::SECCOMP_RET_ERRNO | libc::EPERM as u32;
    let step = |code: u32, jf, k| libc::sock_filter { code: code as u16, jt: 0, jf, k };
    let mut steps = [
        step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        step(libc::BPF_JMP | libc::BPF_JEQ, 1, libc::SYS_perf_event_open as u32),
        step(libc::BPF_RET, 0, if kills { libc::SECCOMP_RET_KILL_PROCESS } else { refuse }),
        step(libc::BPF_RET, 0, libc::SECCOMP_RET_ALLOW),
    ];
    let filter = libc::sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
    // SAFETY: the filter is valid for the call, which copies it.
    unsafe {
        assert_eq!(libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1usize, 0usize, 0usize, 0usize), 0);
        assert_eq!(
            libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER as usize, &filter),
            0
        );
    }
}

/// Whether the kernel would open a raw event: a group has one counter of slots at most, and a share
/// of the slots must be in a group that it leads.
fn obeys_top_down_rules(code: u64, is_leader: bool) -> bool {
    static SLOTS_LEADS: AtomicBool = AtomicBool::new(false);
    if is_leader {
        SLOTS_LEADS.store(code == 0x400, Ordering::Relaxed);
    }
    match code {
        0x400 => is_leader || !SLOTS_LEADS.load(Ordering::Relaxed),
        0x8000.. => SLOTS_LEADS.load(Ordering::Relaxed),
        _ => true,
    }
}

/// Replaces the C library's `syscall`, to fake a PMU. With `FAKE_PMU` set, a generic hardware event
/// counts page faults instead, and only on CPU 0, or on CPU 1 if it names PMU 10. The kernel then
/// reports that it ran for part of the time, as it does for a multiplexed counter. A raw event
/// counts page faults on every CPU, and the codes of top-down events obey Intel's rules.
///
/// # Safety
/// As for the system call.
#[unsafe(no_mangle)]
unsafe extern "C" fn syscall(
    number: c_long,
    a: usize,
    b: usize,
    mut c: usize,
    d: usize,
    e: usize,
    f: usize,
) -> c_long {
    // SAFETY: the first argument of `perf_event_open` is null or the runtime's own copy of an
    // attribute, which begins with the type, the size and the config.
    unsafe {
        let is_open = number == libc::SYS_perf_event_open && a != 0;
        if is_open && !libc::getenv(c"FAKE_PMU".as_ptr()).is_null() {
            let (kind, config) = (a as *mut u32, (a as *mut u64).add(1));
            if *kind == 0 {
                c = usize::from(*config >> 32 == 10);
            }
            if *kind == 4 && !obeys_top_down_rules(*config, d as i32 == -1) {
                *libc::__errno_location() = libc::EINVAL;
                return -1;
            }
            if matches!(*kind, 0 | 4) {
                (*kind, *config) = (1, 2);
            }
        }
        let real: unsafe extern "C" fn(c_long, ...) -> c_long =
            std::mem::transmute(libc::dlsym(libc::RTLD_NEXT, c"syscall".as_ptr()));
        real(number, a, b, c, d, e, f)
    }
}

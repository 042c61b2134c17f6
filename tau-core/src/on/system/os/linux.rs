//! What only Linux has, or has in its own way.

use std::ffi::{CStr, c_void};
use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;

use tau_system::host::with_kernel_text;

use super::types::Mapping;

pub(super) fn set_errno(value: i32) {
    // SAFETY: the C library gives the address of this thread's own `errno`.
    unsafe { *libc::__errno_location() = value };
}

/// Makes a file cover a range, with disk space behind all of it.
pub(super) fn reserve(file: &File, offset: u64, length: usize) -> io::Result<()> {
    loop {
        // SAFETY: the call takes no pointer, and the descriptor is open.
        match unsafe { libc::posix_fallocate(file.as_raw_fd(), offset as _, length as _) } {
            0 => return Ok(()),
            libc::EINTR => {}
            error => return Err(io::Error::from_raw_os_error(error)),
        }
    }
}

pub(super) fn mapping_on(file_system: &libc::statfs, new_file: &File) -> Mapping {
    const EXT: u32 = 0xef53;
    const XFS: u32 = 0x5846_5342;
    const TMPFS: u32 = 0x0102_1994;
    const RAMFS: u32 = 0x8584_58f6;
    const OVERLAY: u32 = 0x794c_7630;
    const BTRFS: u32 = 0x9123_683e;
    const ZFS: u32 = 0x2fc1_2fc1;
    const F2FS: u32 = 0xf2f5_2010;
    match file_system.f_type as u32 {
        EXT | XFS | TMPFS | RAMFS => Mapping::Safe,
        OVERLAY if is_on_ext4_or_xfs(new_file) => Mapping::Safe,
        OVERLAY | BTRFS | ZFS | F2FS => Mapping::Unreserved,
        _ => Mapping::Remote,
    }
}

/// Overlayfs hides the type of the file system below it, but passes on a file's flags. Only ext4 has the
/// flag for extents, and only XFS the one that says that space was reserved.
fn is_on_ext4_or_xfs(new_file: &File) -> bool {
    const FS_EXTENT_FL: u32 = 0x8_0000;
    const FS_XFLAG_PREALLOC: u32 = 2;
    // The flags are the first word of both results, and this is the larger one, `struct fsxattr`.
    type Attributes = [u32; 7];
    let flags = |request| {
        let mut attributes = Attributes::default();
        // SAFETY: the descriptor is open, and both requests write at most this much.
        unsafe { libc::ioctl(new_file.as_raw_fd(), request, attributes.as_mut_ptr()) };
        attributes[0]
    };
    flags(libc::FS_IOC_GETFLAGS) & FS_EXTENT_FL != 0 || {
        // SAFETY: the call takes no pointer, and leaves the file's length as it is.
        unsafe { libc::fallocate(new_file.as_raw_fd(), libc::FALLOC_FL_KEEP_SIZE, 0, 1) };
        flags(libc::_IOR::<Attributes>(b'X'.into(), 31)) & FS_XFLAG_PREALLOC != 0
    }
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
    unsafe { libc::syscall(libc::SYS_gettid) == libc::getpid().into() }
}

pub(super) fn name_this_thread(name: &CStr) {
    // SAFETY: the name is a C string; one that is too long is refused.
    unsafe { libc::pthread_setname_np(libc::pthread_self(), name.as_ptr()) };
}

/// The CPUs that this thread may run on.
pub fn affinity() -> impl Iterator<Item = u32> + Clone {
    let mut mask = [0u64; 32];
    // SAFETY: the pointer and length are those of `mask`, and the kernel takes any length.
    unsafe { libc::sched_getaffinity(0, size_of_val(&mask), mask.as_mut_ptr().cast()) };
    let words = mask.into_iter().zip((0..).step_by(64)).filter(|(word, _)| *word != 0);
    words.flat_map(|(word, first)| {
        (0..64).filter(move |i| word >> i & 1 == 1).map(move |i| first + i)
    })
}

/// The value on the line `name: value` of one of the kernel's files.
fn field<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let mut fields = text.lines().filter_map(|line| line.split_once(':'));
    fields.find(|(key, _)| key.trim_end() == name).map(|(_, value)| value.trim())
}

pub fn cpu_type() -> String {
    with_kernel_text("/proc/cpuinfo", |text| field(text, "model name").unwrap_or("").to_owned())
}

/// This process's peak, shared and private memory in kB, or zeros where the system does not say.
pub fn memory() -> [u64; 3] {
    let sum = |text: &str, names: &[&str]| -> u64 {
        let size = |name: &&str| field(text, name)?.strip_suffix(" kB")?.parse::<u64>().ok();
        names.iter().filter_map(size).sum()
    };
    let peak = with_kernel_text("/proc/self/status", |status| sum(status, &["VmHWM"]));
    with_kernel_text("/proc/self/smaps_rollup", |pages| {
        let shared = sum(pages, &["Shared_Clean", "Shared_Dirty"]);
        [peak, shared, sum(pages, &["Private_Clean", "Private_Dirty"])]
    })
}

/// The bytes of this process that are in memory now, or 0 where the system does not say.
pub fn resident_bytes() -> u64 {
    let pages = with_kernel_text("/proc/self/statm", |text| text.split(' ').nth(1)?.parse().ok());
    // SAFETY: the call takes no pointer.
    pages.unwrap_or(0) * unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as u64
}

/// Has the kernel zero a static in every forked child. The static must fill whole pages, and be zero
/// when the program is loaded.
pub fn zero_in_children<T>(pages: &'static T) {
    let start = std::ptr::from_ref(pages).cast_mut().cast();
    // SAFETY: this changes no memory of this process, and a child finds the static as it was at first.
    unsafe { libc::madvise(start, size_of::<T>(), libc::MADV_WIPEONFORK) };
}

//! What only macOS has, or has in its own way.

use std::ffi::{CStr, c_void};
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use super::types::Mapping;

pub(super) fn set_errno(value: i32) {
    // SAFETY: the C library gives the address of this thread's own `errno`.
    unsafe { *libc::__error() = value };
}

/// Makes a file cover a range that holds nothing yet, with disk space behind all of it.
pub(super) fn reserve(file: &File, offset: u64, length: usize) -> io::Result<()> {
    static ZEROS: [u8; 16 << 10] = [0; 16 << 10];
    (0..length).step_by(ZEROS.len()).try_for_each(|at| {
        file.write_all_at(&ZEROS[..ZEROS.len().min(length - at)], offset + at as u64)
    })
}

pub(super) fn mapping_on(file_system: &libc::statfs, _: &File) -> Mapping {
    let is_local = file_system.f_flags & libc::MNT_LOCAL as u32 != 0;
    if is_local { Mapping::Unreserved } else { Mapping::Remote }
}

/// Calls a function when a thread ends, before the destructors of its `thread_local!`s. A key's
/// destructor would be too late: the loader has freed all thread-locals by then.
#[derive(Clone, Copy)]
pub struct ThreadExit(extern "C" fn(*mut c_void));

impl ThreadExit {
    pub fn new(handler: extern "C" fn(*mut c_void)) -> Option<Self> {
        Some(Self(handler))
    }

    /// Asks for the call on this thread. The main thread's end is the process's.
    pub fn arm(self) {
        unsafe extern "C" {
            fn _tlv_atexit(handler: extern "C" fn(*mut c_void), argument: *mut c_void);
        }
        if !is_main_thread() {
            // SAFETY: the handler is a safe function. Since macOS 10.15 one that is added by a
            // destructor is called right after that destructor.
            unsafe { _tlv_atexit(self.0, std::ptr::null_mut()) };
        }
    }

    /// There is nothing to do, since a library that has thread-locals is never unloaded.
    pub fn cancel(self) {}
}

pub fn is_main_thread() -> bool {
    // SAFETY: the call takes no arguments and cannot fail.
    unsafe { libc::pthread_main_np() == 1 }
}

/// Whether at most `own` threads keep the process alive.
pub fn is_abandoned(own: u64) -> bool {
    let (pid, size) = (std::process::id() as i32, size_of::<libc::proc_taskinfo>() as i32);
    // SAFETY: zeros are a valid `proc_taskinfo`, and the size is its own.
    unsafe {
        let mut facts: libc::proc_taskinfo = std::mem::zeroed();
        libc::proc_pidinfo(pid, libc::PROC_PIDTASKINFO, 0, (&raw mut facts).cast(), size) == size
            && facts.pti_threadnum as u64 <= own
    }
}

pub(super) fn name_this_thread(name: &CStr) {
    // SAFETY: the name is a C string; one that is too long is refused.
    unsafe { libc::pthread_setname_np(name.as_ptr()) };
}

/// Threads cannot be bound to CPUs here.
pub fn affinity() -> impl Iterator<Item = u32> + Clone {
    std::iter::empty()
}

pub fn cpu_type() -> String {
    tau_system::host::kernel_setting(c"machdep.cpu.brand_string")
}

/// This process's peak memory in kB, and zeros for the shared and private.
pub fn memory() -> [u64; 3] {
    // SAFETY: zeros are a valid `rusage`, and a valid place for the result.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_SELF, &raw mut usage);
        usage
    };
    // Unlike other systems, macOS gives it in bytes.
    [usage.ru_maxrss as u64 >> 10, 0, 0]
}

/// Only `fork` makes a child here, and its handler does this.
pub fn zero_in_children<T>(_: &'static T) {}

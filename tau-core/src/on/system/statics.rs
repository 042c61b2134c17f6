//! Tells whether an address is that of a static or of a thread-local. It takes no lock of the loader's.
#![allow(unsafe_code)]

use std::arch::asm;
use std::ffi::c_int;
use std::ops::Range;
use std::ptr;

use tau_system::Once;

use super::loader;

/// glibc's `_dl_find_object`, since 2.35. It fills in flags, the object's first address, and more.
type FindObject = unsafe extern "C" fn(usize, &mut [usize; 16]) -> c_int;

struct Search {
    /// The addresses of the objects that were loaded at start-up, or only of the executable if there is a
    /// function for the others. Where the executable's segments lie apart, that would give only one of them.
    list: Vec<Range<usize>>,
    find: Option<FindObject>,
}

static SEARCH: Once<Search> = Once::new();

/// Must be called at start-up, since it allocates.
pub fn prepare() {
    SEARCH.get_or_init(|| {
        // SAFETY: the name is a C string, and glibc documents the function's type.
        let find: Option<FindObject> = unsafe {
            std::mem::transmute(libc::dlsym(libc::RTLD_DEFAULT, c"_dl_find_object".as_ptr()))
        };
        let mut list = Vec::new();
        loader::find(|object| {
            list.extend(object.segments(libc::PT_LOAD).reduce(|all, it| all.start..it.end));
            find
        });
        Search { list, find }
    });
}

/// If an address is in the executable or in a library, the range from that object's first address up to it.
pub fn find(address: usize) -> Option<Range<usize>> {
    let Search { list, find } = SEARCH.get()?;
    let start = list.iter().find(|it| it.contains(&address)).map(|it| it.start).or_else(|| {
        let mut found = [0; 16];
        // SAFETY: any address may be asked about, and the result has room to spare.
        (unsafe { (*find)?(address, &mut found) } == 0).then_some(found[1])
    });
    Some(start?..address)
}

/// The address from which the calling thread's thread-locals are reached.
#[inline(always)]
pub fn thread_pointer() -> usize {
    let pointer;
    // SAFETY: this only reads the thread pointer.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        asm!("mov {}, fs:[0]", out(reg) pointer, options(nostack, readonly, preserves_flags));
        #[cfg(target_arch = "aarch64")]
        asm!("mrs {}, tpidr_el0", out(reg) pointer, options(nostack, nomem, preserves_flags));
    }
    pointer
}

/// The calling thread's `pthread_t`, which is an address next to its thread-locals.
pub fn thread_handle() -> usize {
    // SAFETY: this call has no condition.
    unsafe { libc::pthread_self() as usize }
}

/// If `address` is among the calling thread's thread-locals, the word that is `distance` bytes before it.
pub fn thread_local_before(address: usize, distance: usize) -> Option<usize> {
    /// Every thread's stack and thread-locals take at least this much together.
    const NEAR: usize = 16 << 10;
    let (handle, word) = (thread_handle(), address.checked_sub(distance)?);
    let is_near = match cfg!(target_arch = "x86_64") {
        true => (handle.saturating_sub(NEAR)..handle).contains(&address),
        false => (handle..handle + NEAR).contains(&address),
    };
    let is_readable = is_near && word % size_of::<usize>() == 0 && word >> 12 == address >> 12;
    // SAFETY: the word is aligned, and on the same page as one that the program is about to sleep on.
    is_readable.then(|| unsafe { ptr::with_exposed_provenance::<usize>(word).read_volatile() })
}

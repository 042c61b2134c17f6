//! Threads that the GNU C library does not know of.
//!
//! Once that library has started a second thread, `malloc` and `free` take a lock for the rest of the run.
//! That slows a program of one thread down by a quarter if it allocates much, and puts `malloc` at the top of
//! its profile. So the threads that take looks and samples are started with a bare `clone`.
//!
//! Such a thread has thread-local storage, and may make system calls through the library. It must never
//! allocate, or use anything else that the library would lock. The library does not change its user along
//! with the others' either, so it calls [`follow_user`] regularly.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_int, c_void};
use std::ptr;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use tau_system::Once;

use super::{map_private, map_unit, may_spawn, without_signals};
use crate::on::system::statics::thread_pointer;

const STACK: usize = 512 << 10;

/// `_dl_allocate_tls`, which makes the thread-local storage and the control block of a new thread.
type AllocateStorage = unsafe extern "C" fn(*mut c_void) -> *mut usize;
static ALLOCATE_STORAGE: Once<Option<AllocateStorage>> = Once::new();

/// Decides whether threads can be hidden. Call it only if the runtime is in the executable or in
/// `libtau_preload`, because using another library's thread-local storage may allocate.
pub fn allow() {
    if cfg!(target_feature = "crt-static") {
        return;
    }
    ALLOCATE_STORAGE.get_or_init(|| {
        // A preloaded library or a sanitizer may stand in for any function, and allocate there.
        let list = std::env::var_os("LD_PRELOAD").unwrap_or_default();
        let is_foreign = |path: &str| !path.is_empty() && !path.contains("/libtau_");
        let is_preloaded = list.to_string_lossy().split([':', ' ']).any(is_foreign);
        let used = [c"open64", c"read", c"write", c"close", c"mmap", c"memcpy", c"clock_gettime"];
        // SAFETY: the names are C strings, `RTLD_NOLOAD` loads nothing, and the symbol is that function.
        // `dlerror` clears a failure, so that the program does not see it.
        unsafe {
            let library = libc::dlopen(c"libc.so.6".as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
            let find = |name: &CStr| libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr());
            let is_its_own = |name: &&CStr| libc::dlsym(library, name.as_ptr()) == find(name);
            let is_plain = !is_preloaded && !library.is_null() && used.iter().all(is_its_own);
            let address = find(c"_dl_allocate_tls");
            libc::dlerror();
            std::mem::transmute::<*mut c_void, Option<AllocateStorage>>(address)
                .filter(|_| is_plain)
        }
    });
}

/// Starts a hidden thread that gets no signals, if that is possible.
pub fn spawn(body: fn()) -> Option<()> {
    /// The words of the control block that point to itself, and those that hold the guards of the stack
    /// and of pointers. Compiled code relies on these places, so they never change.
    const OWN_ADDRESS: [usize; 2] = [0, 2];
    const GUARDS: [usize; 2] = [5, 6];
    const FLAGS: c_int = libc::CLONE_VM
        | libc::CLONE_FS
        | libc::CLONE_FILES
        | libc::CLONE_SIGHAND
        | libc::CLONE_THREAD
        | libc::CLONE_SYSVSEM
        | libc::CLONE_SETTLS;
    extern "C" fn start(body: *mut c_void) -> c_int {
        // SAFETY: the argument is the function that `spawn` was given.
        unsafe { std::mem::transmute::<*mut c_void, fn()>(body)() };
        0
    }

    let allocate_storage = ALLOCATE_STORAGE.get()?.filter(|_| may_spawn())?;
    let stack = map_private(STACK).ok()?;
    // SAFETY: the control block and the stack are new, and are never freed. The first word at the thread
    // pointer holds the thread pointer.
    unsafe {
        libc::mprotect(stack.cast(), map_unit(), libc::PROT_NONE);
        let block = ptr::NonNull::new(allocate_storage(ptr::null_mut()))?.as_ptr();
        let own = ptr::with_exposed_provenance::<usize>(thread_pointer());
        OWN_ADDRESS.into_iter().for_each(|word| *block.add(word) = block.expose_provenance());
        GUARDS.into_iter().for_each(|word| *block.add(word) = *own.add(word));
        let (top, none) = (stack.add(STACK).cast(), ptr::null_mut::<c_int>());
        let clone = || libc::clone(start, top, FLAGS, body as *mut c_void, none, block, none);
        (without_signals(clone) > 0).then_some(())
    }
}

/// The real, effective and saved user, then the same for the group.
static IDS: [AtomicU32; 6] = [const { AtomicU32::new(0) }; 6];
static CHANGES: AtomicU32 = AtomicU32::new(0);

/// Tells the hidden threads that the calling thread has changed its user.
pub fn user_changed() {
    let [a, b, c, d, e, f] = IDS.each_ref().map(AtomicU32::as_ptr);
    // SAFETY: the kernel writes one id to each place, with a single store.
    unsafe { (libc::getresuid(a, b, c), libc::getresgid(d, e, f)) };
    CHANGES.fetch_add(1, SeqCst);
}

/// Makes the calling thread take the user and the group that the program has changed to, so that no
/// thread keeps rights that the program has given up.
pub fn follow_user() {
    thread_local!(static FOLLOWED: std::cell::Cell<u32> = const { std::cell::Cell::new(0) });
    let changes = CHANGES.load(SeqCst);
    if FOLLOWED.replace(changes) != changes {
        let [a, b, c, d, e, f] = IDS.each_ref().map(|id| id.load(SeqCst));
        // SAFETY: the calls take no pointer that is read, and change only this thread. The first regains
        // root, if that is possible, since the others need it.
        unsafe {
            libc::syscall(libc::SYS_setresuid, -1, 0, -1);
            libc::syscall(libc::SYS_setgroups, 0, ptr::null::<u32>());
            libc::syscall(libc::SYS_setresgid, d, e, f);
            libc::syscall(libc::SYS_setresuid, a, b, c);
        }
    }
}

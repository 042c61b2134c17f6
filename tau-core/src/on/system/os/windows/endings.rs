//! Windows: the ends of threads and of the process.
//!
//! A fiber-local's callback runs at both, before the destructors of `thread_local!`s. A callback of
//! the loader's runs after those, but at the end of the process it is not sure to run in an
//! executable.

use std::ffi::{c_int, c_void};
use std::ptr;

use tau_system::Once;

#[link(name = "kernel32")]
unsafe extern "system" {
    safe fn FlsAlloc(callback: extern "system" fn(*mut c_void)) -> u32;
    fn FlsSetValue(index: u32, value: *const c_void) -> c_int;
}

unsafe extern "C" {
    safe fn atexit(handler: extern "C" fn()) -> c_int;
    /// The linker asks for the loader's callbacks only if this is referred to.
    safe static _tls_used: u8;
}

/// With the GNU toolchain the runtime's own thread-locals are gone after the destructors.
const LOCALS_END_EARLY: bool = cfg!(all(target_env = "gnu", target_abi = ""));

static AT_EXIT: Once<(extern "C" fn(), fn())> = Once::new();
static AT_THREAD_EXIT: Once<extern "C" fn(*mut c_void)> = Once::new();

/// Whether the process is so far into its exit that this is its only thread.
fn others_are_ended() -> bool {
    let address = super::process::function(c"ntdll.dll", c"RtlDllShutdownInProgress");
    // SAFETY: the function has this type, and `None` is null.
    let ask: Option<extern "system" fn() -> u8> = unsafe { std::mem::transmute(address) };
    ask.is_some_and(|ask| ask() != 0)
}

/// Calls the handler for what is ending. A thread's end is dealt with only if `handles_threads`.
fn dispatch(handles_threads: bool) {
    if others_are_ended() {
        AT_EXIT.get().inspect(|(_, after_other_threads)| after_other_threads());
    } else if handles_threads {
        AT_THREAD_EXIT.get().inspect(|handler| handler(ptr::null_mut()));
    }
}

/// The standard library's is in `.CRT$XLB`, and they are called in the order of these names.
#[used]
// SAFETY: the entries of this section are functions of this type.
#[unsafe(link_section = ".CRT$XLY")]
static AFTER_DESTRUCTORS: extern "system" fn(*mut c_void, u32, *mut c_void) = {
    extern "system" fn after_destructors(_module: *mut c_void, reason: u32, _: *mut c_void) {
        const PROCESS_DETACH: u32 = 0;
        const THREAD_DETACH: u32 = 3;
        if let PROCESS_DETACH | THREAD_DETACH = reason {
            dispatch(reason == THREAD_DETACH && !LOCALS_END_EARLY);
        }
    }
    after_destructors
};

/// Calls `orderly` when `main` returns or C's `exit` is called. `ExitProcess`, which Rust's `exit`
/// calls, ends all other threads where they are; then the second is called, perhaps twice.
pub fn at_exit(orderly: extern "C" fn(), after_other_threads: fn()) {
    extern "C" fn from_c() {
        // A library's handlers are called only once the other threads have been ended.
        match AT_EXIT.get() {
            Some((orderly, _)) if !others_are_ended() => orderly(),
            _ => dispatch(false),
        }
    }
    std::hint::black_box((&_tls_used, &AFTER_DESTRUCTORS));
    // A fiber-local's callback cannot be withdrawn without calling it for every thread.
    super::process::stay_loaded();
    AT_EXIT.get_or_init(|| (orderly, after_other_threads));
    atexit(from_c);
}

/// There is no `fork`.
pub fn at_fork(_: extern "C" fn(), _: extern "C" fn(), _: extern "C" fn()) {}

/// Calls a function when a thread ends.
#[derive(Clone, Copy)]
pub struct ThreadExit(u32);

impl ThreadExit {
    pub fn new(handler: extern "C" fn(*mut c_void)) -> Option<Self> {
        extern "system" fn before_destructors(_: *mut c_void) {
            dispatch(LOCALS_END_EARLY);
        }
        AT_THREAD_EXIT.get_or_init(|| handler);
        Some(FlsAlloc(before_destructors)).filter(|&index| index != u32::MAX).map(Self)
    }

    /// Asks for the call on this thread.
    pub fn arm(self) {
        // SAFETY: the index is ours, and the value is never read.
        unsafe { FlsSetValue(self.0, ptr::dangling()) };
    }

    /// There is nothing to do, since the code stays loaded.
    pub fn cancel(self) {}
}

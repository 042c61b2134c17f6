//! Windows: processes and threads. Files and memory are in `files`.

mod files;

use std::ffi::{CStr, c_char, c_int, c_void};
use std::fs::File;
use std::io::Write;
use std::mem::ManuallyDrop;
use std::os::windows::io::{AsRawHandle, FromRawHandle, RawHandle};
use std::ptr;
use std::sync::OnceLock;

pub use files::*;

/// `PROCESS_MEMORY_COUNTERS`, whose first size is the peak working set.
#[derive(Default)]
#[repr(C)]
struct MemoryCounters {
    length: u32,
    page_faults: u32,
    sizes: [usize; 8],
}

/// `OSVERSIONINFOW`.
#[repr(C)]
struct Version {
    length: u32,
    numbers: [u32; 3],
    platform: u32,
    service_pack: [u16; 128],
}

#[link(name = "kernel32")]
unsafe extern "system" {
    safe fn SetLastError(error: u32);
    safe fn GetCurrentProcess() -> RawHandle;
    safe fn GetCurrentThread() -> RawHandle;
    safe fn GetCurrentThreadId() -> u32;
    safe fn GetActiveProcessorCount(group: u16) -> u32;
    fn CloseHandle(handle: RawHandle) -> c_int;
    fn CreateThread(
        security: *const c_void,
        stack: usize,
        start: extern "system" fn(*mut c_void) -> u32,
        argument: *mut c_void,
        flags: u32,
        id: *mut u32,
    ) -> RawHandle;
    fn GetModuleHandleA(name: *const c_char) -> *mut c_void;
    fn GetModuleHandleExW(flags: u32, name: *const u16, module: &mut *mut c_void) -> c_int;
    fn GetProcAddress(module: *mut c_void, name: *const c_char) -> *mut c_void;
    fn K32GetProcessMemoryInfo(process: RawHandle, into: &mut MemoryCounters, size: u32) -> c_int;
    fn LocalFree(memory: *mut c_void) -> *mut c_void;
}

#[link(name = "ntdll")]
unsafe extern "system" {
    fn RtlGetVersion(version: &mut Version) -> i32;
}

unsafe extern "C" {
    safe fn atexit(handler: extern "C" fn()) -> c_int;
    /// The linker calls for the module's thread callbacks only if this is referred to.
    safe static _tls_used: u8;
}

pub(super) fn set_errno(value: i32) {
    SetLastError(value as u32);
}

/// Starts a thread, and returns whether that worked.
pub fn spawn(body: fn()) -> bool {
    extern "system" fn start(body: *mut c_void) -> u32 {
        // SAFETY: the argument is the function that `spawn` was given.
        unsafe { std::mem::transmute::<*mut c_void, fn()>(body)() };
        0
    }
    // SAFETY: the null pointers ask for defaults, and closing a thread's handle does not end it.
    unsafe {
        let thread = CreateThread(ptr::null(), 0, start, body as *mut c_void, 0, ptr::null_mut());
        !thread.is_null() && CloseHandle(thread) != 0
    }
}

/// Keeps this code loaded if it is in a library, for the sake of a thread that runs it.
pub fn stay_loaded() {
    const PIN: u32 = 1;
    const FROM_ADDRESS: u32 = 4;
    // SAFETY: with this flag the name is any address in the module.
    unsafe {
        GetModuleHandleExW(PIN | FROM_ADDRESS, stay_loaded as *const u16, &mut ptr::null_mut())
    };
}

/// Writes to standard error without its lock, which the program may hold.
pub fn write_error(text: &str) {
    let handle = std::io::stderr().as_raw_handle();
    if !handle.is_null() {
        // SAFETY: the handle is open, and is not closed here.
        let _ = ManuallyDrop::new(unsafe { File::from_raw_handle(handle) }).write(text.as_bytes());
    }
}

static AFTER_OTHER_THREADS: OnceLock<fn()> = OnceLock::new();
static AT_THREAD_EXIT: OnceLock<extern "C" fn(*mut c_void)> = OnceLock::new();

/// The loader calls this when a thread or the process ends. That is after the standard library's
/// own callback in `.CRT$XLB`, which runs the destructors of `thread_local!`s. With the GNU
/// toolchain that one frees the runtime's thread-locals too, so there this must come before it.
#[used]
// SAFETY: the entries of these sections are functions of this type.
#[cfg_attr(not(all(target_env = "gnu", target_abi = "")), unsafe(link_section = ".CRT$XLY"))]
#[cfg_attr(all(target_env = "gnu", target_abi = ""), unsafe(link_section = ".CRT$XLAT"))]
static ON_DETACH: extern "system" fn(*mut c_void, u32, *mut c_void) = {
    extern "system" fn on_detach(_module: *mut c_void, reason: u32, _: *mut c_void) {
        const PROCESS_DETACH: u32 = 0;
        const THREAD_DETACH: u32 = 3;
        match (reason, AFTER_OTHER_THREADS.get(), AT_THREAD_EXIT.get()) {
            (PROCESS_DETACH, Some(handler), _) => handler(),
            (THREAD_DETACH, _, Some(handler)) => handler(ptr::null_mut()),
            _ => {}
        }
    }
    on_detach
};

/// Calls `orderly` when `main` returns or C's `exit` is called. `ExitProcess`, which Rust's `exit`
/// calls, skips that; it ends all other threads where they are and then calls the second.
pub fn at_exit(orderly: extern "C" fn(), after_other_threads: fn()) {
    std::hint::black_box((&_tls_used, &ON_DETACH));
    AFTER_OTHER_THREADS.get_or_init(|| after_other_threads);
    atexit(orderly);
}

/// There is no `fork`.
pub fn at_fork(_: extern "C" fn(), _: extern "C" fn(), _: extern "C" fn()) {}

/// Calls a function when any thread ends, for as long as the code is loaded.
#[derive(Clone, Copy)]
pub struct ThreadExit;

impl ThreadExit {
    pub fn new(handler: extern "C" fn(*mut c_void)) -> Option<Self> {
        AT_THREAD_EXIT.set(handler).ok().map(|()| Self)
    }

    pub fn arm(self) {}

    pub fn cancel(self) {}
}

static MAIN_THREAD: OnceLock<u32> = OnceLock::new();

/// The system knows no main thread, so it is taken to be the one that loads this code.
pub(super) fn note_main_thread() {
    MAIN_THREAD.get_or_init(|| GetCurrentThreadId());
}

pub fn is_main_thread() -> bool {
    MAIN_THREAD.get() == Some(&GetCurrentThreadId())
}

/// The system's name for this thread, or as much of it as fits.
pub fn thread_name(buffer: &mut [u8; 64]) -> &str {
    type Describe = unsafe extern "system" fn(RawHandle, &mut *mut u16) -> i32;
    // Early releases of Windows 10 offer it only in this way.
    const NAMES: (&CStr, &CStr) = (c"kernelbase.dll", c"GetThreadDescription");
    let (mut name, mut length) = (ptr::null_mut(), 0);
    // SAFETY: the names are C strings, and the function has this type. If it succeeds it gives a
    // string that ends with a zero, and that is ours to free.
    unsafe {
        let address = GetProcAddress(GetModuleHandleA(NAMES.0.as_ptr()), NAMES.1.as_ptr());
        let describe = std::mem::transmute::<*mut c_void, Option<Describe>>(address);
        if describe.is_none_or(|describe| describe(GetCurrentThread(), &mut name) < 0) {
            return "";
        }
        let units = (0..).map(|i| *name.add(i)).take_while(|&unit| unit != 0);
        for c in char::decode_utf16(units).map_while(Result::ok) {
            let Some(room) = buffer.get_mut(length..length + c.len_utf8()) else { break };
            length += c.encode_utf8(room).len();
        }
        LocalFree(name.cast());
    }
    str::from_utf8(&buffer[..length]).unwrap_or_default()
}

/// A thread's CPUs are not recorded here.
pub fn affinity() -> impl Iterator<Item = u32> + Clone {
    std::iter::empty()
}

/// The system's name, release and machine.
pub fn uname() -> [String; 3] {
    let length = size_of::<Version>() as u32;
    let mut version = Version { length, numbers: [0; 3], platform: 0, service_pack: [0; 128] };
    // SAFETY: the structure holds its own length.
    unsafe { RtlGetVersion(&mut version) };
    let [major, minor, build] = version.numbers;
    ["Windows".to_owned(), format!("{major}.{minor}.{build}"), std::env::consts::ARCH.to_owned()]
}

pub fn cpu_count() -> usize {
    const ALL_GROUPS: u16 = 0xffff;
    GetActiveProcessorCount(ALL_GROUPS) as usize
}

pub fn cpu_type() -> String {
    std::env::var("PROCESSOR_IDENTIFIER").unwrap_or_default()
}

/// This process's peak memory in kB, and zeros for the shared and private.
pub fn memory() -> [u64; 3] {
    let mut counters = MemoryCounters::default();
    let size = size_of::<MemoryCounters>() as u32;
    // SAFETY: the size is that of `counters`.
    unsafe { K32GetProcessMemoryInfo(GetCurrentProcess(), &mut counters, size) };
    [counters.sizes[0] as u64 >> 10, 0, 0]
}

//! Windows: threads, and facts about the process.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::fmt;
use std::fs::File;
use std::io::Write;
use std::mem::ManuallyDrop;
use std::os::windows::io::{AsRawHandle, FromRawHandle, RawHandle};
use std::ptr;

use tau_system::Once;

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

/// The address of a function that cannot be linked to in every release of Windows, or null.
pub(super) fn function(library: &CStr, name: &CStr) -> *mut c_void {
    // SAFETY: the names are C strings.
    unsafe { GetProcAddress(GetModuleHandleA(library.as_ptr()), name.as_ptr()) }
}

pub fn set_errno(value: i32) {
    SetLastError(value as u32);
}

/// No thread is ever cancelled here.
pub const NO_CANCEL: i32 = 0;

pub fn swap_cancel_state(state: i32) -> i32 {
    state
}

/// Shows an error's kind and number. The system's own message would need an allocation.
pub fn describe(code: i32, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    write!(f, "{} (os error {code})", std::io::Error::from_raw_os_error(code).kind())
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

/// If this code is in a library, prevents its unloading, because a thread of ours is running it.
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

static MAIN_THREAD: Once<u32> = Once::new();

/// The system knows no main thread, so it is taken to be the one that loads this code.
pub fn note_main_thread() {
    MAIN_THREAD.get_or_init(|| GetCurrentThreadId());
}

pub fn is_main_thread() -> bool {
    MAIN_THREAD.get() == Some(&GetCurrentThreadId())
}

/// A program here ends with `ExitProcess`, as the system has threads in it too.
pub fn is_abandoned(_own: u64) -> bool {
    false
}

/// The system's name for this thread, or as much of it as fits.
pub fn thread_name(buffer: &mut [u8; 64]) -> &str {
    type Describe = unsafe extern "system" fn(RawHandle, &mut *mut u16) -> i32;
    let address = function(c"kernelbase.dll", c"GetThreadDescription");
    let (mut name, mut length) = (ptr::null_mut(), 0);
    // SAFETY: the function has this type, and `None` is null. If it succeeds it gives a string
    // that ends with a zero, and that is ours to free.
    unsafe {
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

/// There is no fork here.
pub fn zero_in_children<T>(_: &'static T) {}

/// No signal handler interrupts a thread here.
pub struct SignalsHeld;

impl SignalsHeld {
    pub fn begin() -> Self {
        Self
    }

    pub fn were_any_held(&self) -> bool {
        false
    }
}

impl Drop for SignalsHeld {
    fn drop(&mut self) {}
}

/// Only a forked child needs this.
pub fn forbid_threads() {}

pub fn may_spawn() -> bool {
    true
}

pub fn may_be_in_signal_handler() -> bool {
    false
}

pub fn is_memory_limited() -> bool {
    false
}

/// Here that cannot be told without the allocator.
pub fn has_variable(_: &std::ffi::CStr) -> bool {
    false
}

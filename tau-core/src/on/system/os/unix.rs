//! What Linux and macOS have in common.

use std::cell::Cell;
use std::ffi::{CStr, c_int, c_void};
use std::fmt;
use std::fs::File;
use std::io;
use std::mem::zeroed;
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;
use std::ptr;
use std::sync::atomic::{AtomicBool, Ordering};

pub use tau_system::files::close;

#[cfg(target_os = "linux")]
use super::linux as specific;
#[cfg(target_os = "macos")]
use super::macos as specific;
use super::types::{Mapping, Native, Unit};

/// The path of `name` in `folder`, or of the folder itself if the name is empty.
pub fn encode(folder: &Path, name: &str) -> impl Iterator<Item = Unit> + Clone {
    let separator = (!name.is_empty()).then_some(b'/');
    let folder = folder.as_os_str().as_encoded_bytes().iter().copied();
    folder.chain(separator).chain(name.bytes()).map(|byte| byte as Unit)
}

/// The result of a call that fails with -1, and is made again if a signal interrupts it.
fn checked(call: impl Fn() -> c_int) -> io::Result<c_int> {
    loop {
        match (call(), io::Error::last_os_error()) {
            (-1, error) if error.kind() == io::ErrorKind::Interrupted => {}
            (-1, error) => return Err(error),
            (result, _) => return Ok(result),
        }
    }
}

/// `PTHREAD_CANCEL_DISABLE`.
pub(super) const NO_CANCEL: c_int = if cfg!(target_os = "macos") { 0 } else { 1 };

/// Sets whether this thread may be cancelled, and returns the state before.
pub(super) fn swap_cancel_state(state: c_int) -> c_int {
    unsafe extern "C" {
        safe fn pthread_setcancelstate(state: c_int, before: &mut c_int) -> c_int;
    }
    let mut before = state;
    pthread_setcancelstate(state, &mut before);
    before
}

pub(super) fn describe(code: i32, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    let mut text = [0u8; 128];
    // SAFETY: the length is within `text`, whose last byte stays zero.
    unsafe { libc::strerror_r(code, text.as_mut_ptr().cast(), text.len() - 1) };
    let text = CStr::from_bytes_until_nul(&text).unwrap_or_default().to_str().unwrap_or_default();
    write!(f, "{text} (os error {code})")
}

/// Opens a file to read and write it. With `is_new` it is created, and must not exist.
pub fn open(path: Native, is_new: bool) -> io::Result<File> {
    let creation = if is_new { libc::O_CREAT | libc::O_EXCL } else { 0 };
    let flags = libc::O_RDWR | libc::O_CLOEXEC | creation;
    // SAFETY: the path is a C string.
    let descriptor = checked(|| unsafe { libc::open(path.as_ptr(), flags, 0o666) })?;
    // SAFETY: the descriptor is new, so nothing else owns it.
    Ok(unsafe { File::from_raw_fd(descriptor) })
}

/// Opens a file that several processes add lines to, and creates it if it is missing.
pub fn open_to_append(path: Native) -> io::Result<File> {
    let flags =
        libc::O_WRONLY | libc::O_APPEND | libc::O_CREAT | libc::O_NOFOLLOW | libc::O_CLOEXEC;
    // SAFETY: the path is a C string.
    let descriptor = checked(|| unsafe { libc::open(path.as_ptr(), flags, 0o666) })?;
    // SAFETY: the descriptor is new, so nothing else owns it.
    Ok(unsafe { File::from_raw_fd(descriptor) })
}

/// Writes without using the file's position, which several threads may share.
pub fn write_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    check_file_size(offset + bytes.len() as u64)?;
    file.write_all_at(bytes, offset)
}

pub fn exists(path: Native) -> bool {
    // SAFETY: the path is a C string.
    checked(|| unsafe { libc::access(path.as_ptr(), libc::F_OK) }).is_ok()
}

pub fn create_folder(path: Native) -> io::Result<()> {
    // SAFETY: the path is a C string.
    checked(|| unsafe { libc::mkdir(path.as_ptr(), 0o777) }).map(drop)
}

pub fn remove(path: Native) -> io::Result<()> {
    // SAFETY: the path is a C string.
    checked(|| unsafe { libc::unlink(path.as_ptr()) }).map(drop)
}

/// Renames a file, in place of any that has the new name.
pub fn replace(from: Native, to: Native) -> io::Result<()> {
    // SAFETY: the paths are C strings.
    checked(|| unsafe { libc::rename(from.as_ptr(), to.as_ptr()) }).map(drop)
}

/// Renames a file, unless another has the new name.
pub fn rename_if_free(from: Native, to: Native) -> io::Result<()> {
    // SAFETY: the paths are C strings.
    match checked(|| unsafe { libc::link(from.as_ptr(), to.as_ptr()) }) {
        Ok(_) => remove(from),
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Err(error),
        // Some file systems have no links.
        Err(_) => open(to, true).and_then(|_| replace(from, to)),
    }
}

pub fn symlink(target: Native, link: Native) -> io::Result<()> {
    // SAFETY: the paths are C strings.
    checked(|| unsafe { libc::symlink(target.as_ptr(), link.as_ptr()) }).map(drop)
}

/// The device and inode, which tell a file from a later one with the same name.
pub fn identity_of(file: &File) -> Option<(u64, u64)> {
    file.metadata().ok().map(|metadata| (metadata.dev(), metadata.ino()))
}

/// Whether the file system that holds `file` is safe for a shared mapping.
pub fn mapping_of(file: &File) -> Mapping {
    // SAFETY: zeros are a valid `statfs`, and a valid place for the result.
    let file_system = unsafe {
        let mut facts = zeroed();
        libc::fstatfs(file.as_raw_fd(), &raw mut facts);
        facts
    };
    specific::mapping_on(&file_system, file)
}

/// The bytes that an ordinary user may still write to the disk that holds `folder`, and its size.
pub fn disk_space(folder: Native) -> io::Result<(u64, u64)> {
    // SAFETY: the path is a C string, and `disk` is a valid place for the result.
    space_from(|disk| unsafe { libc::statfs(folder.as_ptr(), disk) })
}

/// The same for the disk that holds an open file.
pub fn disk_space_of(file: &File) -> io::Result<(u64, u64)> {
    // SAFETY: the descriptor is open, and `disk` is a valid place for the result.
    space_from(|disk| unsafe { libc::fstatfs(file.as_raw_fd(), disk) })
}

#[allow(clippy::useless_conversion, reason = "the fields' types differ between systems")]
fn space_from(ask: impl FnOnce(&mut libc::statfs) -> c_int) -> io::Result<(u64, u64)> {
    // SAFETY: zeros are a valid `statfs`.
    let mut disk: libc::statfs = unsafe { zeroed() };
    if ask(&mut disk) != 0 {
        return Err(io::Error::last_os_error());
    }
    let bytes = |blocks| u64::from(blocks).saturating_mul(disk.f_bsize as u64);
    Ok((bytes(disk.f_bavail), bytes(disk.f_blocks)))
}

/// Fails if a file may not be this long: writing past `ulimit -f` would kill the program.
pub fn check_file_size(length: u64) -> io::Result<()> {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: `limit` is a valid place for the result.
    let known = unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &raw mut limit) } == 0;
    if known && limit.rlim_cur != libc::RLIM_INFINITY && length as libc::rlim_t > limit.rlim_cur {
        return Err(io::Error::from_raw_os_error(libc::EFBIG));
    }
    Ok(())
}

/// Whether the environment has a variable. Unlike the standard library, this does not allocate.
pub fn has_variable(name: &CStr) -> bool {
    // SAFETY: the name is a C string, and the value is not read.
    !unsafe { libc::getenv(name.as_ptr()) }.is_null()
}

/// Whether `ulimit -v` or `ulimit -d` is set.
pub fn is_memory_limited() -> bool {
    [libc::RLIMIT_AS, libc::RLIMIT_DATA].into_iter().any(|resource| {
        let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
        // SAFETY: `limit` is a valid place for the result.
        unsafe { libc::getrlimit(resource, &raw mut limit) };
        limit.rlim_cur != libc::RLIM_INFINITY
    })
}

/// The offset and the length of a mapping are multiples of this.
pub fn map_unit() -> usize {
    // SAFETY: the call takes no pointer.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// Maps zeroed private memory.
pub fn map_private(length: usize) -> io::Result<*mut u8> {
    map(length, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS, -1, 0)
}

/// Maps a part of a file. Its disk space is reserved first, because a store to a page that the
/// disk has no room for would kill the program.
pub fn map_file(file: &File, offset: u64, length: usize) -> io::Result<*mut u8> {
    check_file_size(offset + length as u64)?;
    specific::reserve(file, offset, length)?;
    map(length, libc::MAP_SHARED, file.as_raw_fd(), offset)
}

fn map(length: usize, flags: c_int, file: c_int, offset: u64) -> io::Result<*mut u8> {
    let access = libc::PROT_READ | libc::PROT_WRITE;
    let offset = offset.try_into().map_err(|_| io::ErrorKind::FileTooLarge)?;
    match tau_system::mapping::map(length, access, flags, file, offset) {
        libc::MAP_FAILED => Err(io::Error::last_os_error()),
        start => Ok(start.cast()),
    }
}

/// Undoes [`map_private`].
///
/// # Safety
/// The arguments are its result and length, and the memory is not used again.
pub unsafe fn unmap(start: *mut u8, length: usize) {
    // SAFETY: the caller's promise.
    unsafe { tau_system::mapping::unmap(start.cast(), length) };
}

/// Replaces a part of a mapping with zeroed private memory.
///
/// # Safety
/// The range is whole pages of a mapping of ours, and no other thread exists.
pub unsafe fn map_private_at(start: *mut u8, length: usize) {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_FIXED;
    // SAFETY: the caller's promise.
    unsafe { libc::mmap(start.cast(), length, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0) };
}

/// Maps a page of zeros at `address`, if nothing is there. A child does not inherit the pages of perf
/// events, but a probe that the fork interrupted may be about to read one.
#[cfg(target_os = "linux")]
pub fn fill_hole(address: usize) {
    let page = ptr::without_provenance_mut(address & !(map_unit() - 1));
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
    // SAFETY: without `MAP_FIXED` the address is only a hint, so no existing memory is affected.
    unsafe { libc::mmap(page, 1, libc::PROT_READ, flags, -1, 0) };
}

fn set_of(signals: &[c_int]) -> libc::sigset_t {
    // SAFETY: zeros are a valid set, to which alone the calls write.
    unsafe {
        let mut set = zeroed();
        libc::sigemptyset(&raw mut set);
        signals.iter().for_each(|&signal| _ = libc::sigaddset(&raw mut set, signal));
        set
    }
}

/// Changes which signals this thread blocks, and returns the previous mask.
fn set_mask(how: c_int, signals: &libc::sigset_t) -> libc::sigset_t {
    let mut before = set_of(&[]);
    // SAFETY: both pointers are to sets.
    unsafe { libc::pthread_sigmask(how, signals, &raw mut before) };
    before
}

fn is_pending(signal: c_int) -> bool {
    let mut pending = set_of(&[]);
    // SAFETY: the pointers are to a set.
    unsafe { libc::sigpending(&raw mut pending) == 0 && libc::sigismember(&pending, signal) == 1 }
}

fn all_signals() -> libc::sigset_t {
    let mut all = set_of(&[]);
    // SAFETY: the pointer is to a set.
    unsafe { libc::sigfillset(&raw mut all) };
    all
}

/// Runs `action` with all signals blocked. Threads that it starts inherit that mask.
pub(super) fn without_signals<T>(action: impl FnOnce() -> T) -> T {
    let before = set_mask(libc::SIG_SETMASK, &all_signals());
    let result = action();
    set_mask(libc::SIG_SETMASK, &before);
    result
}

/// The signals that an instruction raises.
const FAULTS: [c_int; 6] =
    [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGTRAP, libc::SIGSYS];

thread_local! {
    /// How many [`SignalsHeld`] this thread has, and its mask from before the first.
    static HELD: Cell<u32> = const { Cell::new(0) };
    static MASK_BEFORE: Cell<Option<libc::sigset_t>> = const { Cell::new(None) };
}

/// Delays this thread's signals until it is dropped, so that no handler forks or exits halfway through
/// the runtime's work. Faults are not delayed, because the kernel would then kill the program.
pub struct SignalsHeld(());

impl SignalsHeld {
    /// Begins to delay them.
    pub fn begin() -> Self {
        if HELD.get() == 0 {
            let mut signals = all_signals();
            for fault in FAULTS {
                // SAFETY: the pointer is to a set.
                unsafe { libc::sigdelset(&raw mut signals, fault) };
            }
            MASK_BEFORE.set(Some(set_mask(libc::SIG_BLOCK, &signals)));
        }
        HELD.set(HELD.get() + 1);
        Self(())
    }

    /// Whether the program itself had blocked any signal on this thread.
    pub fn were_any_held(&self) -> bool {
        const LAST_SIGNAL: i32 = 64;
        // SAFETY: the pointer is to a set, and a number that is no signal is refused.
        let is_in = |set: &libc::sigset_t, signal| unsafe { libc::sigismember(set, signal) } == 1;
        MASK_BEFORE.get().is_some_and(|set| (1..=LAST_SIGNAL).any(|signal| is_in(&set, signal)))
    }
}

impl Drop for SignalsHeld {
    fn drop(&mut self) {
        HELD.set(HELD.get() - 1);
        if let Some(before) = MASK_BEFORE.get().filter(|_| HELD.get() == 0) {
            set_mask(libc::SIG_SETMASK, &before);
        }
    }
}

static MAY_SPAWN: AtomicBool = AtomicBool::new(true);

/// Makes [`spawn`] fail from now on. The C library cannot start a thread in a child that it did not
/// prepare with its own fork handlers.
pub fn forbid_threads() {
    MAY_SPAWN.store(false, Ordering::Relaxed);
}

/// False in a child that the C library's fork handlers did not prepare.
pub fn may_spawn() -> bool {
    MAY_SPAWN.load(Ordering::Relaxed)
}

/// Starts a thread that none of the program's signals go to, and returns whether that worked.
pub fn spawn(body: fn()) -> bool {
    extern "C" fn start(body: *mut c_void) -> *mut c_void {
        specific::name_this_thread(c"tau");
        // SAFETY: the argument is the function that `spawn` was given.
        unsafe { std::mem::transmute::<*mut c_void, fn()>(body)() };
        ptr::null_mut()
    }
    if !may_spawn() {
        return false;
    }
    // SAFETY: `thread` is a valid place for the result, and is detached only if it was created.
    without_signals(|| unsafe {
        let mut thread = zeroed();
        let create =
            || libc::pthread_create(&raw mut thread, ptr::null(), start, body as *mut c_void);
        as_own_thread(create) == 0 && libc::pthread_detach(thread) == 0
    })
}

/// If this code is in a library, prevents its unloading, because a thread of ours is running it.
pub fn stay_loaded() {
    // SAFETY: zeros are a valid place for the result, whose name is a C string if the call
    // succeeds. `RTLD_NOLOAD` loads nothing.
    unsafe {
        let mut object: libc::Dl_info = zeroed();
        let flags = libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE;
        if libc::dladdr(stay_loaded as *const c_void, &raw mut object) != 0
            && libc::dlopen(object.dli_fname, flags).is_null()
        {
            // This code is in the executable. Clear the error, so that the program does not see it.
            libc::dlerror();
        }
    }
}

/// Writes to standard error without its lock, which the program may hold.
///
/// A closed pipe, or a file at `ulimit -f`, raises a signal that would kill the program. So those
/// two signals are blocked during the write, and one that the write has raised is consumed.
pub fn write_error(text: &str) {
    const RAISED: [(c_int, c_int); 2] =
        [(libc::EPIPE, libc::SIGPIPE), (libc::EFBIG, libc::SIGXFSZ)];
    let before = set_mask(libc::SIG_BLOCK, &set_of(&RAISED.map(|(_, signal)| signal)));
    let were_pending = RAISED.map(|(_, signal)| is_pending(signal));
    // SAFETY: the pointer and length are those of `text`.
    let write = || unsafe { libc::write(libc::STDERR_FILENO, text.as_ptr().cast(), text.len()) };
    let failure = checked(|| write() as c_int).err().and_then(|error| error.raw_os_error());
    for ((error, signal), was_pending) in RAISED.into_iter().zip(were_pending) {
        if failure == Some(error) && !was_pending && is_pending(signal) {
            // SAFETY: the pointers are to a set and to a place for the result.
            unsafe { libc::sigwait(&set_of(&[signal]), &mut 0) };
        }
    }
    set_mask(libc::SIG_SETMASK, &before);
}

/// Whether this thread may be in a signal handler, which may have interrupted the allocator.
///
/// A handler's own signal is blocked while it runs, unless it has `SA_NODEFER`. Handlers of faults often
/// have that flag and seldom run, so only their mask is looked at.
pub fn may_be_in_signal_handler() -> bool {
    let blocked = set_mask(libc::SIG_BLOCK, &set_of(&[]));
    (1..=64).any(|signal| {
        // SAFETY: zeros are a valid place for the result, and a null action changes nothing.
        let (action, is_blocked) = unsafe {
            let mut action: libc::sigaction = zeroed();
            libc::sigaction(signal, ptr::null(), &raw mut action);
            (action, libc::sigismember(&blocked, signal) == 1)
        };
        let has = |flag| action.sa_flags & flag != 0;
        let is_handled = action.sa_sigaction > libc::SIG_IGN || has(libc::SA_RESETHAND);
        let is_crash = FAULTS.contains(&signal) || signal == libc::SIGABRT;
        is_handled && (is_blocked || has(libc::SA_NODEFER) && !is_crash)
    })
}

/// Whether this thread is on the small stack that is set aside for the handlers of crashes.
#[cfg(target_os = "linux")]
pub fn is_on_signal_stack() -> bool {
    // SAFETY: zeros are a valid place for the result, and a null stack changes nothing.
    unsafe {
        let mut stack: libc::stack_t = zeroed();
        libc::sigaltstack(ptr::null(), &raw mut stack) == 0
            && stack.ss_flags & libc::SS_ONSTACK != 0
    }
}

/// Calls `orderly` at the exit. The second handler is for Windows, where an exit can end the other
/// threads first.
pub fn at_exit(orderly: extern "C" fn(), _after_other_threads: fn()) {
    // SAFETY: the handler is a safe function that lives as long as its registration.
    unsafe { libc::atexit(orderly) };
    #[cfg(target_os = "linux")]
    {
        unsafe extern "C" {
            safe fn at_quick_exit(handler: extern "C" fn()) -> c_int;
        }
        at_quick_exit(orderly);
    }
}

pub fn at_fork(prepare: extern "C" fn(), parent: extern "C" fn(), child: extern "C" fn()) {
    // SAFETY: the handlers are safe functions that live as long as their registration.
    unsafe { libc::pthread_atfork(Some(prepare), Some(parent), Some(child)) };
}

/// The system's name for this thread, which Linux cuts to 15 bytes.
pub fn thread_name(buffer: &mut [u8; 64]) -> &str {
    // SAFETY: the pointer and length are those of `buffer`.
    unsafe { libc::pthread_getname_np(libc::pthread_self(), buffer.as_mut_ptr().cast(), 64) };
    let name = buffer.split(|&byte| byte == 0).next().unwrap_or_default();
    name.utf8_chunks().next().map_or("", |chunk| chunk.valid())
}

/// The system's name, release and machine.
pub fn uname() -> [String; 3] {
    // SAFETY: zeros are a valid `utsname`, and a valid place for the result.
    let names = unsafe {
        let mut names: libc::utsname = zeroed();
        libc::uname(&raw mut names);
        names
    };
    [&names.sysname, &names.release, &names.machine].map(|name| {
        let bytes = name.iter().take_while(|&&c| c != 0).map(|c| c.to_ne_bytes()[0]);
        String::from_utf8_lossy(&bytes.collect::<Vec<_>>()).into_owned()
    })
}

pub fn cpu_count() -> usize {
    // SAFETY: the call takes no pointer.
    usize::try_from(unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) }).unwrap_or(0)
}

thread_local! {
    /// Whether the thread that is being created is the runtime's, and not the program's.
    pub static STARTS_OWN_THREAD: std::cell::Cell<bool> = const { std::cell::Cell::new(false) };
}

pub(super) fn as_own_thread<T>(create: impl FnOnce() -> T) -> T {
    STARTS_OWN_THREAD.set(true);
    let result = create();
    STARTS_OWN_THREAD.set(false);
    result
}

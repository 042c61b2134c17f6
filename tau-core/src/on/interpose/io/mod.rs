//! Stands in for the calls on files, sockets and pipes. Rust, C++ and Fortran all come down to them.
//!
//! C's streams do not, since the library's calls of its own functions cannot be redirected. But glibc reaches the
//! kernel through a table of functions for each kind of stream, and those are. So a `putc` or `fprintf` that only
//! fills the buffer costs nothing.

mod names;
mod paths;
mod record;
#[cfg(target_env = "gnu")]
mod streams;
mod unseen;

use std::ffi::c_int;

pub use names::note_io_uring;
use tau_model::groups;
use tau_model::io::IoInterface::{Posix, Stdio};
use tau_model::io::IoOperation::{Map, Read, Sync, Write};
pub use unseen::note as note_unseen;

use super::call::Timer;
use crate::definition::{Paradigm, Role};
use crate::on::system::bindings::{self, Binding, stand_ins};
use crate::on::system::{descriptors, mpi_library, os};
use record::{Timers, closing, copying, opening, using};

/// The timers of the function with this name.
macro_rules! timers {
    ($name:literal) => {{
        static TIMERS: Timers = Timers([
            Timer::new(concat!($name, "()"), groups::IO, Paradigm::Io, Role::Io),
            timers!($name, "socket"),
            timers!($name, "pipe"),
            timers!($name, "terminal"),
            timers!($name, "descriptor"),
        ]);
        &TIMERS
    }};
    ($name:literal, $kind:literal) => {
        Timer::new(concat!($name, "(", $kind, ")"), groups::IO, Paradigm::Io, Role::Transfer)
    };
}

/// Makes a call whose result is a number of bytes, or negative.
macro_rules! counted {
    ($name:literal, $operation:ident, $descriptor:expr, $call:ident) => {
        using((timers!($name), ($operation, Posix)), $descriptor, $call, |it| it.try_into().ok())
    };
}

type Word = usize;

static TRANSFERS: &[&Binding] = stand_ins! {
    fn read | __read_chk: (file: c_int, b: Word, c: Word, d: Word) -> isize = |call| counted!("read", Read, file, call);
    fn pread | pread64 | __pread_chk | __pread64_chk: (file: c_int, b: Word, c: Word, d: Word, e: Word) -> isize
        = |call| counted!("pread", Read, file, call);
    fn readv: (file: c_int, b: Word, c: Word) -> isize = |call| counted!("readv", Read, file, call);
    fn preadv | preadv64 | preadv2 | preadv64v2: (file: c_int, b: Word, c: Word, d: Word, e: Word) -> isize
        = |call| counted!("preadv", Read, file, call);
    fn write: (file: c_int, b: Word, c: Word) -> isize = |call| counted!("write", Write, file, call);
    fn pwrite | pwrite64: (file: c_int, b: Word, c: Word, d: Word) -> isize
        = |call| counted!("pwrite", Write, file, call);
    fn writev: (file: c_int, b: Word, c: Word) -> isize = |call| counted!("writev", Write, file, call);
    fn pwritev | pwritev64 | pwritev2 | pwritev64v2: (file: c_int, b: Word, c: Word, d: Word, e: Word) -> isize
        = |call| counted!("pwritev", Write, file, call);

    fn recv: (file: c_int, b: Word, c: Word, flags: c_int) -> isize = |call| receiving(timers!("recv"), file, flags, call);
    fn __recv_chk: (file: c_int, b: Word, c: Word, d: Word, flags: c_int) -> isize
        = |call| receiving(timers!("recv"), file, flags, call);
    fn recvfrom: (file: c_int, b: Word, c: Word, flags: c_int, e: Word, f: Word) -> isize
        = |call| receiving(timers!("recvfrom"), file, flags, call);
    fn __recvfrom_chk: (file: c_int, b: Word, c: Word, d: Word, flags: c_int, f: Word, g: Word) -> isize
        = |call| receiving(timers!("recvfrom"), file, flags, call);
    fn recvmsg: (file: c_int, b: Word, flags: c_int) -> isize = |call| receiving(timers!("recvmsg"), file, flags, call);
    fn recvmmsg: (file: c_int, list: Word, c: Word, d: Word, e: Word) -> c_int
        = |call| using((timers!("recvmmsg"), (Read, Posix)), file, call, |count| bytes_in(list, count));
    fn send: (file: c_int, b: Word, c: Word, d: Word) -> isize = |call| counted!("send", Write, file, call);
    fn sendto: (file: c_int, b: Word, c: Word, d: Word, e: Word, f: Word) -> isize
        = |call| counted!("sendto", Write, file, call);
    fn sendmsg: (file: c_int, b: Word, c: Word) -> isize = |call| counted!("sendmsg", Write, file, call);
    fn sendmmsg: (file: c_int, list: Word, c: Word, d: Word) -> c_int
        = |call| using((timers!("sendmmsg"), (Write, Posix)), file, call, |count| bytes_in(list, count));

    fn sendfile | sendfile64: (to: c_int, from: c_int, c: Word, d: Word) -> isize
        = |call| copying(timers!("sendfile"), from, to, call);
    fn splice: (from: c_int, b: Word, to: c_int, d: Word, e: Word, f: Word) -> isize
        = |call| copying(timers!("splice"), from, to, call);
    fn copy_file_range: (from: c_int, b: Word, to: c_int, d: Word, e: Word, f: Word) -> isize
        = |call| copying(timers!("copy_file_range"), from, to, call);

    fn fsync: (file: c_int) -> c_int = |call| counted!("fsync", Sync, file, call);
    fn fdatasync: (file: c_int) -> c_int = |call| counted!("fdatasync", Sync, file, call);
    fn syncfs: (file: c_int) -> c_int = |call| counted!("syncfs", Sync, file, call);
    fn sync_file_range: (file: c_int, b: Word, c: Word, d: Word) -> c_int
        = |call| counted!("sync_file_range", Sync, file, call);
    fn mmap | mmap64: (a: Word, length: Word, c: Word, flags: c_int, file: c_int, f: Word) -> isize = |call| {
        let bytes = |address| (address != -1).then_some(length as u64);
        if flags & libc::MAP_ANONYMOUS != 0 { call() } else { using((timers!("mmap"), (Map, Posix)), file, call, bytes) }
    };
};

static LIFETIMES: &[&Binding] = stand_ins! {
    fn open | open64 | __open_2 | __open64_2: (path: Word, flags: c_int, c: Word) -> c_int
        = |call| opening((timers!("open"), Posix), paths::given(libc::AT_FDCWD, path, flags), call, |new| new);
    fn openat | openat64 | __openat_2 | __openat64_2: (folder: c_int, path: Word, flags: c_int, d: Word) -> c_int
        = |call| opening((timers!("open"), Posix), paths::given(folder, path, flags), call, |new| new);
    fn creat | creat64 | mkstemp | mkstemp64 | mkostemp | mkostemp64 | mkstemps | mkstemps64 | mkostemps | mkostemps64:
        (a: Word, b: Word, c: Word, d: Word) -> c_int = |call| opening((timers!("open"), Posix), None, call, |new| new);
    fn fopen | fopen64: (path: Word, b: Word) -> Word
        = |call| opening((timers!("fopen"), Stdio), paths::given(libc::AT_FDCWD, path, 0), call, descriptor_of);
    fn freopen | freopen64 | tmpfile | tmpfile64: (a: Word, b: Word, c: Word) -> Word
        = |call| opening((timers!("fopen"), Stdio), None, call, descriptor_of);
    fn close: (file: c_int) -> c_int = |call| closing((timers!("close"), Posix), file, call);

    // These are not timed. They only change what a descriptor stands for.
    fn dup | dup2 | dup3 | socket | accept | accept4 | eventfd | signalfd | timerfd_create | inotify_init
        | inotify_init1 | epoll_create | epoll_create1 | memfd_create | shm_open:
        (a: Word, b: Word, c: Word, d: Word) -> c_int = |call| after(call, names::forget);
    fn fcntl | fcntl64: (a: Word, command: c_int, c: Word) -> c_int = |call| {
        let is_copy = matches!(command, libc::F_DUPFD | libc::F_DUPFD_CLOEXEC);
        after(call, |new| names::forget(if is_copy { new } else { -1 }))
    };
    fn pipe | pipe2: (pair: Word, b: Word) -> c_int = |call| after(call, |result| forget_pair(pair, result));
    fn socketpair: (a: Word, b: Word, c: Word, pair: Word) -> c_int = |call| after(call, |result| forget_pair(pair, result));
    fn close_range | closefrom: (first: c_int, b: Word, c: Word) -> c_int = |call| after(call, |_| names::forget_from(first));
    fn login_tty: (a: Word) -> c_int = |call| after(call, |_| names::forget_from(0));
    fn popen: (a: Word, b: Word) -> Word = |call| after(call, |stream| names::forget(descriptor_of(stream)));
    fn pclose: (stream: Word) -> c_int = |call| (names::forget(descriptor_of(stream)), call()).1;
    fn closedir: (folder: Word) -> c_int = |call| (forget_folder(folder), call()).1;
    fn io_uring_queue_init | io_uring_queue_init_params: (a: Word, b: Word, c: Word) -> c_int
        = |call| after(call, |result| (result == 0).then(names::note_io_uring).unwrap_or(()));
};

/// The functions in glibc's tables. The one that writes goes on until all is written or a call fails.
static STREAMS: &[&Binding] = stand_ins! {
    fn _IO_file_read: (stream: Word, b: Word, c: Word) -> isize
        = |call| using((timers!("read"), (Read, Stdio)), descriptor_of(stream), call, |it| it.try_into().ok());
    fn _IO_file_write: (stream: Word, b: Word, c: Word) -> isize = |call| {
        let bytes = |written: isize| (written > 0).then_some(written as u64);
        using((timers!("write"), (Write, Stdio)), descriptor_of(stream), call, bytes)
    };
    fn _IO_file_close: (stream: Word) -> c_int = |call| closing((timers!("close"), Stdio), descriptor_of(stream), call);
};

pub fn bindings() -> Vec<&'static Binding> {
    [TRANSFERS, LIFETIMES, STREAMS].concat()
}

/// Completes the installation of the [`bindings`].
pub fn start() {
    bindings::redirect_pointers(STREAMS);
    unseen::start();
    let rank = tau_system::launcher::rank(|name| std::env::var(name).ok());
    record::MAY_USE_MPI.set(rank.is_some() || mpi_library().is_some());
}

/// Counts the writes that will empty C's streams, after the recording has ended.
pub fn at_exit() {
    #[cfg(target_env = "gnu")]
    if STREAMS.iter().any(|binding| binding.real() != 0) {
        let _errno = os::ErrnoGuard::new();
        streams::each_unwritten(|file, bytes| {
            using((timers!("write"), (Write, Stdio)), file, || (), |()| Some(bytes as u64));
        });
    }
}

/// `daemon` and `forkpty` replace the standard descriptors in their child, by calls that are not seen.
pub fn after_fork() {
    (0..3).for_each(names::forget);
    record::check_next_call();
}

#[inline(always)]
fn after<T: Copy>(call: impl FnOnce() -> T, then: impl FnOnce(T)) -> T {
    let result = call();
    then(result);
    result
}

/// What a call only peeks at is counted when another takes it.
#[inline(always)]
fn receiving(
    timers: &'static Timers,
    file: c_int,
    flags: c_int,
    call: impl FnOnce() -> isize,
) -> isize {
    let taken = |bytes: u64| if flags & libc::MSG_PEEK == 0 { bytes } else { 0 };
    using((timers, (Read, Posix)), file, call, |result| result.try_into().ok().map(taken))
}

#[allow(unsafe_code)]
fn descriptor_of(stream: Word) -> c_int {
    let _errno = os::ErrnoGuard::new();
    // SAFETY: the C library has just returned the stream, or is about to use it.
    unsafe { descriptors::of_stream(stream) }
}

/// The bytes in the first `count` messages of a call's list, unless the call has failed.
#[allow(unsafe_code)]
fn bytes_in(list: Word, count: c_int) -> Option<u64> {
    let list = std::ptr::with_exposed_provenance::<libc::mmsghdr>(list);
    // SAFETY: the kernel has just stored the lengths of so many messages there.
    let length =
        |index| u64::from(unsafe { (&raw const (*list.add(index)).msg_len).read_unaligned() });
    Some((0..usize::try_from(count).ok()?).map(length).sum())
}

#[allow(unsafe_code)]
fn forget_pair(pair: Word, result: c_int) {
    if result == 0 {
        // SAFETY: the call has succeeded, and so has stored two descriptors there.
        let pair =
            unsafe { std::ptr::with_exposed_provenance::<[c_int; 2]>(pair).read_unaligned() };
        pair.into_iter().for_each(names::forget);
    }
}

#[allow(unsafe_code)]
fn forget_folder(folder: Word) {
    if folder != 0 {
        // SAFETY: the C library is about to use it as an open folder.
        names::forget(unsafe { libc::dirfd(std::ptr::with_exposed_provenance_mut(folder)) });
    }
}

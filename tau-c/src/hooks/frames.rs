//! A thread's open calls of functions with hooks, each with its place on the machine's stack.
//!
//! `longjmp` and exceptions skip exit hooks. A later hook that runs at the same height of the stack as
//! such a call, or higher, shows that the call is over.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::ffi::c_void;
use std::ops::Range;
use std::ptr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release, SeqCst};
use std::sync::atomic::{AtomicU32, AtomicUsize, compiler_fence};

use tau::__private::adapter::{self, HookedFunction};

use crate::{switches, timer};

/// Only the pages that are reached take memory. Deeper calls are counted, and ended at once.
const CAPACITY: usize = 1 << 17;
const BYTES: usize = CAPACITY * size_of::<Frame>();

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Frame {
    /// Where on the stack the call's return address is. It may be lower, but not higher.
    pub height: usize,
    /// What ends it: the complement of a token, or for a call that was counted inline what the
    /// cursor held before, which is positive.
    pub state: isize,
    /// Only `by_address` sets the rest. `by_site` clears this field and leaves the others.
    pub function: usize,
    pub return_address: usize,
    /// The stack pointer and the return address of the entry hook.
    pub hook: [usize; 2],
}

/// The hooks' assembly uses the first three fields.
#[repr(C)]
pub struct Frames {
    /// The innermost frame and the last place for one. Both are null until the first call.
    pub top: Cell<*mut Frame>,
    pub last: Cell<*mut Frame>,
    /// The address of the runtime's pointer to this thread's cursor, or 0.
    pub cursor: Cell<usize>,
    /// The frame below all calls, which is higher than any stack.
    bottom: Cell<*mut Frame>,
    /// Whether `by_address` is finding the name of a function. It is here to save looking up another thread-local.
    pub is_naming: Cell<bool>,
}

thread_local! {
    static FRAMES: Frames = const {
        Frames {
            top: Cell::new(ptr::null_mut()),
            last: Cell::new(ptr::null_mut()),
            cursor: Cell::new(0),
            bottom: Cell::new(ptr::null_mut()),
            is_naming: Cell::new(false),
        }
    };
}

#[inline(always)]
pub fn with<T>(work: impl FnOnce(&Frames) -> T) -> T {
    FRAMES.with(work)
}

impl Frames {
    /// The open calls, outermost first. A signal handler leaves them as it found them.
    #[inline]
    pub fn open(&self) -> impl DoubleEndedIterator<Item = Frame> + ExactSizeIterator {
        let (bottom, top) = (self.bottom.get(), self.top.get());
        let depth = top.addr().saturating_sub(bottom.addr()) / size_of::<Frame>();
        // SAFETY: the frames up to `top` are in the mapping, which lasts until the thread ends.
        (0..depth).map(move |index| unsafe { bottom.add(index + 1).read() })
    }

    #[inline]
    pub fn innermost(&self) -> Option<Frame> {
        let top = self.top.get();
        // SAFETY: as in `open`.
        (top > self.bottom.get()).then(|| unsafe { top.read() })
    }

    /// Begins a call. It gets a frame even if the runtime ignores it, so that its exit matches no other.
    #[inline]
    pub fn begin(&self, timer: HookedFunction, frame: Frame) {
        let token = timer.begin();
        if self.top.get() >= self.last.get() && !self.map() {
            return HookedFunction::end(token);
        }
        let (place, frame) =
            (self.top.get().wrapping_add(1), Frame { state: !(token as isize), ..frame });
        // SAFETY: the place is not past `last`. A signal handler may use it until `top` has moved, and
        // looks at it after that, so it is written both times.
        unsafe {
            place.write_volatile(frame);
            compiler_fence(SeqCst);
            self.top.set(place);
            compiler_fence(SeqCst);
            place.write_volatile(frame);
        }
    }

    /// Ends the innermost call.
    #[inline]
    pub fn end(&self) {
        let Some(Frame { state, .. }) = self.innermost() else { return };
        if switches::is_special() {
            timer::before_end();
        }
        compiler_fence(SeqCst);
        self.top.set(self.top.get().wrapping_sub(1));
        match state {
            ..0 => HookedFunction::end(!state as _),
            _ => self.end_inline(state as usize),
        }
    }

    /// Does what `tau_c_leave` does for a call that `tau_c_enter` has counted.
    fn end_inline(&self, before: usize) {
        // SAFETY: only a thread with a cursor has such calls. The cursor's first word is its innermost
        // call, whose two lowest bits are 0 if that was counted in this way.
        unsafe {
            let cursor =
                ptr::with_exposed_provenance::<&AtomicUsize>(self.cursor.get()).read_volatile();
            match cursor.load(Acquire) & 3 {
                0 => cursor.store(before, Release),
                _ => adapter::end_inline(before),
            }
        }
    }

    /// Ends the innermost calls for as long as they are over, as seen by a hook at `height`.
    #[inline]
    pub fn end_abandoned(&self, height: usize, is_over: impl Fn(&Frame) -> bool) {
        let mut stack = None;
        while let Some(frame) = self.innermost().filter(&is_over) {
            // A signal handler's own stack may lie above the calls that it has interrupted.
            if frame.height != height
                && !stack.get_or_insert_with(own_stack).contains(&frame.height)
            {
                break;
            }
            self.end();
        }
    }

    /// Ends the calls on the signal stack, if that lies above the others and a jump has led from it to `height`.
    pub fn end_those_of_handler(&self, height: usize) {
        const SEARCHED: usize = 64;
        let pairs = self.open().rev().zip(self.open().rev().skip(1));
        if pairs.take(SEARCHED).any(|(inner, outer)| inner.height > outer.height) {
            let stack = signal_stack();
            while !stack.contains(&height)
                && self.innermost().is_some_and(|it| stack.contains(&it.height))
            {
                self.end();
            }
        }
    }

    /// Gives the thread its frames, unless it has them. Returns whether it did.
    #[cold]
    fn map(&self) -> bool {
        if !self.top.get().is_null() {
            adapter::warn("calls were nested too deeply, so the time of some is in their callers");
            return false;
        }
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        let access = libc::PROT_READ | libc::PROT_WRITE;
        // SAFETY: it asks for new memory.
        let mapped =
            keeping_errno(|| unsafe { libc::mmap(ptr::null_mut(), BYTES, access, flags, -1, 0) });
        if mapped == libc::MAP_FAILED {
            adapter::warn("memory ran out, so the time of some functions is in their callers");
            return false;
        }
        let bottom = mapped.cast::<Frame>();
        // SAFETY: the memory is ours, and the key's destructor takes such a mapping. One huge page
        // would be far more than most threads use.
        unsafe {
            keeping_errno(|| libc::madvise(mapped, BYTES, libc::MADV_NOHUGEPAGE));
            bottom.write(Frame { height: usize::MAX, ..Frame::default() });
            key().map(|key| libc::pthread_setspecific(key, mapped));
        }
        self.set(bottom, bottom.wrapping_add(CAPACITY - 1));
        true
    }

    /// A signal handler that comes in between finds no room, and so writes no frame.
    fn set(&self, bottom: *mut Frame, last: *mut Frame) {
        self.last.set(ptr::null_mut());
        compiler_fence(SeqCst);
        self.bottom.set(self.bottom.get().max(bottom));
        compiler_fence(SeqCst);
        self.top.set(bottom);
        compiler_fence(SeqCst);
        self.bottom.set(bottom);
        compiler_fence(SeqCst);
        self.last.set(last);
    }
}

/// The key whose destructor frees a thread's frames.
fn key() -> Option<libc::pthread_key_t> {
    extern "C" fn unmap(mapped: *mut c_void) {
        with(|frames| frames.set(ptr::null_mut(), ptr::null_mut()));
        // SAFETY: it is this thread's mapping, to which nothing points any more.
        unsafe { libc::munmap(mapped, BYTES) };
    }
    /// The key plus one.
    static KEY: AtomicU32 = AtomicU32::new(0);
    let mut key = 0;
    // SAFETY: the library is never unloaded, and a key that lost the race has not been used.
    unsafe {
        if KEY.load(Acquire) == 0
            && libc::pthread_key_create(&mut key, Some(unmap)) == 0
            && KEY.compare_exchange(0, key + 1, AcqRel, Acquire).is_err()
        {
            libc::pthread_key_delete(key);
        }
    }
    KEY.load(Acquire).checked_sub(1)
}

/// The addresses of the thread's alternate signal stack, or none.
pub fn signal_stack() -> Range<usize> {
    described_signal_stack().0
}

/// The addresses of the alternate signal stack if the thread is on it, and otherwise all.
fn own_stack() -> Range<usize> {
    Some(described_signal_stack()).filter(|it| it.1).map_or(0..usize::MAX, |it| it.0)
}

/// Also says whether the thread is on it.
#[cold]
fn described_signal_stack() -> (Range<usize>, bool) {
    // SAFETY: all zeros are a valid description, which the call only fills in.
    let stack = keeping_errno(|| unsafe {
        let mut stack: libc::stack_t = std::mem::zeroed();
        libc::sigaltstack(ptr::null(), &mut stack);
        stack
    });
    let start = stack.ss_sp.addr();
    (start..start + stack.ss_size, stack.ss_flags & libc::SS_ONSTACK != 0)
}

/// A hook may run between a call that fails and the program's look at `errno`.
pub fn keeping_errno<T>(work: impl FnOnce() -> T) -> T {
    // SAFETY: the C library gives the address of this thread's variable.
    unsafe {
        let errno = libc::__errno_location();
        let (before, result) = (errno.read(), work());
        errno.write(before);
        result
    }
}

//! Reads the words of glibc's locks. Their places are fixed by its headers, or have been since 2.25.
#![allow(unsafe_code)]

use std::ffi::c_int;
use std::ptr;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicPtr, AtomicU8, AtomicU32};

use crate::on::system::os;

const COUNT: usize = 1;
const OWNER: usize = 2;
const KIND: usize = 4;
const RECURSIVE: u32 = 1;
const ROBUST_OR_INHERITING: u32 = 0x30;
const HAS_CEILING: u32 = 0x40;
const WRITER: usize = 6;
const WRITE_PHASE: u32 = 1;
const WRITE_LOCKED: u32 = 2;
const ONE_READER: u32 = 8;

static ALWAYS: AtomicU8 = AtomicU8::new(1);
static NEVER: AtomicU8 = AtomicU8::new(0);
/// Points to a byte that is not zero while locks must be looked at, and not tried.
static ONLY_LOOKS: AtomicPtr<AtomicU8> = AtomicPtr::new(ptr::from_ref(&ALWAYS).cast_mut());

/// Lets locks be tried, once the process has several threads. Until then an attempt costs more than a lock.
pub fn allow_attempts() {
    // SAFETY: the name is a C string.
    let flag = unsafe { libc::dlsym(libc::RTLD_DEFAULT, c"__libc_single_threaded".as_ptr()) };
    let never = ptr::from_ref(&NEVER).cast_mut();
    ONLY_LOOKS.store(if flag.is_null() { never } else { flag.cast() }, Relaxed);
}

/// It is also true until attempts are allowed.
#[inline(always)]
pub fn is_single_threaded() -> bool {
    // SAFETY: the pointer is to a byte that lives as long as the process.
    unsafe { (*ONLY_LOOKS.load(Relaxed)).load(Relaxed) != 0 }
}

/// The argument of a call that takes a `pthread_mutex_t`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Mutex(usize);

/// What a call that is still in progress waits for, by its address.
#[derive(Clone, Copy)]
pub enum Object {
    Mutex(Mutex),
    ToRead(usize),
    ToWrite(usize),
    Semaphore(usize),
}

impl Mutex {
    /// Whether an unlock by its holder may have a thread to wake.
    #[inline(always)]
    pub fn may_wake(self) -> bool {
        Object::Mutex(self).word(0) != 1 && Object::Mutex(self).word(COUNT) <= 1
    }
}

impl Object {
    #[inline(always)]
    pub fn address(self) -> usize {
        let (Self::Mutex(Mutex(it)) | Self::ToRead(it) | Self::ToWrite(it) | Self::Semaphore(it)) =
            self;
        it
    }

    #[inline(always)]
    fn word(self, index: usize) -> u32 {
        let word = ptr::with_exposed_provenance::<AtomicU32>(self.address() + 4 * index);
        // SAFETY: the program has passed this object to a call that has not returned, and that reads it too.
        unsafe { (*word).load(Relaxed) }
    }

    /// Whether it could be taken at this instant.
    #[inline(always)]
    pub fn is_free(self) -> bool {
        match (self, self.word(0)) {
            (Self::Mutex(_), word) => {
                word == 0 || self.word(KIND) & HAS_CEILING != 0 && word & 3 == 0
            }
            (Self::ToRead(_), word) => word & WRITE_LOCKED == 0,
            (Self::ToWrite(_), word) => word & WRITE_LOCKED == 0 && word < ONE_READER,
            (Self::Semaphore(_), value) => value != 0,
        }
    }

    /// Whether several threads hold this read-write lock. While it is written, the same bits count those that wait.
    #[inline(always)]
    pub fn has_several_readers(self) -> bool {
        let word = self.word(0);
        word & WRITE_PHASE == 0 && word >= 2 * ONE_READER
    }

    /// The result of an attempt to take it, if that has the same effect as waiting where it is not `EBUSY`.
    /// Unlike a look, an attempt misses no wait.
    #[inline(always)]
    pub fn try_lock(self) -> Option<c_int> {
        if is_single_threaded() {
            return None;
        }
        let object = ptr::with_exposed_provenance_mut::<u8>(self.address());
        let is_plain = || self.word(KIND) & (ROBUST_OR_INHERITING | HAS_CEILING) == 0;
        // SAFETY: the program has asked for this lock, which is of this type.
        unsafe {
            match self {
                Self::Mutex(_) if is_plain() => Some(libc::pthread_mutex_trylock(object.cast())),
                Self::ToRead(_) => Some(libc::pthread_rwlock_tryrdlock(object.cast())),
                Self::ToWrite(_) => Some(libc::pthread_rwlock_trywrlock(object.cast())),
                _ => None,
            }
        }
    }

    /// The system's id of the thread that holds it alone, or 0.
    pub fn owner(self) -> u64 {
        match self {
            Self::Mutex(_) => self.word(OWNER).into(),
            Self::ToRead(_) | Self::ToWrite(_) => self.word(WRITER).into(),
            Self::Semaphore(_) => 0,
        }
    }

    /// Whether it is a recursive mutex that the calling thread holds.
    pub fn is_reentered(self) -> bool {
        matches!(self, Self::Mutex(_))
            && self.word(KIND) & 3 == RECURSIVE
            && self.owner() == os::thread_id()
    }
}

//! Takes and releases one of glibc's ordinary mutexes while nobody waits for it.
//!
//! An attempt through the library, followed by the lock itself if that fails, would cost every free lock several
//! nanoseconds. So this changes the mutex's words just as the library does. Its headers fix their places.
#![allow(unsafe_code)]

use std::ptr;
use std::sync::atomic::Ordering::{self, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicUsize};

use super::glibc::{self, Mutex, Object};
use crate::on::system::os;
use crate::on::system::statics::{self, thread_pointer};

#[repr(C)]
struct Words {
    /// 0 if it is free, 1 if it is held, and 2 if a thread may be waiting too.
    state: AtomicU32,
    _count: AtomicU32,
    owner: AtomicU32,
    users: AtomicU32,
    kind: AtomicU32,
}

/// The only bit that the kind of an ordinary mutex may have.
const NOT_ELIDED: u32 = 512;

/// Where the library keeps a thread's id, from the thread pointer. It is 0 while mutexes are left to the library.
static THREAD_ID_AT: AtomicUsize = AtomicUsize::new(0);

/// Begins to do that, unless Valgrind's checkers or hardware transactions need the library's own code to run.
pub fn allow() {
    let has = |name, word| std::env::var(name).is_ok_and(|text| text.contains(word));
    if has("LD_PRELOAD", "vgpreload") || has("GLIBC_TUNABLES", "elision") {
        return;
    }
    // SAFETY: the name is a C string. For debuggers, the symbol gives the bits, the number and the offset of the
    // field that holds a thread's id. `dlerror` clears a failure, so that the program does not see it.
    unsafe {
        let field = libc::dlsym(libc::RTLD_DEFAULT, c"_thread_db_pthread_tid".as_ptr());
        libc::dlerror();
        let Some(&[32, 1, offset]) = field.cast::<[u32; 3]>().as_ref() else { return };
        let address = statics::thread_handle() + offset as usize;
        if u64::from(*ptr::with_exposed_provenance::<u32>(address)) == os::thread_id() {
            THREAD_ID_AT.store(address.wrapping_sub(thread_pointer()), Relaxed);
        }
    }
}

#[inline(always)]
fn words_of<'a>(mutex: Mutex) -> Option<&'a Words> {
    // SAFETY: the program has passed this mutex to a call that has not returned.
    let words: &Words = unsafe { &*ptr::with_exposed_provenance(Object::Mutex(mutex).address()) };
    (words.kind.load(Relaxed) & !NOT_ELIDED == 0 && THREAD_ID_AT.load(Relaxed) != 0)
        .then_some(words)
}

#[inline(always)]
fn change(state: &AtomicU32, from: u32, to: u32, order: Ordering) -> bool {
    match glibc::is_single_threaded() {
        true => (state.load(Relaxed) == from).then(|| state.store(to, Relaxed)).is_some(),
        false => state.compare_exchange(from, to, order, Relaxed).is_ok(),
    }
}

/// Returns whether it has locked the mutex. If not, nothing has changed.
#[inline(always)]
pub fn lock(mutex: Mutex) -> bool {
    let Some(words) = words_of(mutex) else { return false };
    let address = thread_pointer().wrapping_add(THREAD_ID_AT.load(Relaxed));
    // SAFETY: `allow` has checked that a thread's id is there.
    let thread = unsafe { *ptr::with_exposed_provenance::<u32>(address) };
    let is_taken = change(&words.state, 0, 1, Acquire);
    if is_taken {
        words.owner.store(thread, Relaxed);
        words.users.store(words.users.load(Relaxed).wrapping_add(1), Relaxed);
    }
    is_taken
}

/// Returns whether it has unlocked the mutex. If not, nothing has changed.
#[inline(always)]
pub fn unlock(mutex: Mutex) -> bool {
    let Some(words) = words_of(mutex) else { return false };
    let (owner, users) = (words.owner.load(Relaxed), words.users.load(Relaxed));
    words.owner.store(0, Relaxed);
    words.users.store(users.wrapping_sub(1), Relaxed);
    let is_released = change(&words.state, 1, 0, Release);
    if !is_released {
        words.owner.store(owner, Relaxed);
        words.users.store(users, Relaxed);
    }
    is_released
}

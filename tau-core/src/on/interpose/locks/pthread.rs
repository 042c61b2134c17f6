//! Stands in for the functions of POSIX threads that wait. They sleep inside the C library, where no futex call
//! can be seen. A lock that is free is not timed.

use std::ffi::c_int;

use tau_model::{Role, WaitKind};

use super::glibc::{self, Mutex, Object};
use super::owners::Published;
use super::plain_mutex;
use super::releases::Family::{Locks, Signals};
use super::section::unrecorded;
use super::wait::{Function, Wait, release, signal, wait};
use crate::on::recording::upcalls::AT_THREAD_END;
use crate::on::system::bindings::{Binding, definer, stand_ins};
use crate::on::system::statics;

static MUTEX: Function = Function::new("pthread_mutex_lock()", WaitKind::Lock, Role::Wait, Locks);
static READ: Function = Function::new("pthread_rwlock_rdlock()", WaitKind::Lock, Role::Wait, Locks);
static WRITE: Function =
    Function::new("pthread_rwlock_wrlock()", WaitKind::Lock, Role::Wait, Locks);
static SIGNAL: Function =
    Function::new("pthread_cond_wait()", WaitKind::Condition, Role::Idle, Signals);
static SEMAPHORE: Function = Function::new("sem_wait()", WaitKind::Condition, Role::Idle, Signals);
static BARRIER: Function =
    Function::new("pthread_barrier_wait()", WaitKind::Barrier, Role::Barrier, Signals);
static JOIN: Function = Function::new("pthread_join()", WaitKind::Task, Role::Idle, Signals);

/// The functions with a timeout check it first, so they are never replaced by an attempt. Their further
/// parameters are a time, or a clock and a time.
static FUNCTIONS: &[&Binding] = stand_ins! {
    fn pthread_mutex_lock: (mutex: Mutex) -> c_int
        = |call| if plain_mutex::lock(mutex) { 0 } else { apart(move || try_first(&MUTEX, Object::Mutex(mutex), call)) };
    fn pthread_mutex_timedlock | pthread_mutex_clocklock: (mutex: Mutex, second: usize, third: usize) -> c_int
        = |call| lock(&MUTEX, Object::Mutex(mutex), call);
    fn pthread_mutex_unlock: (mutex: Mutex) -> c_int
        = |call| if plain_mutex::unlock(mutex) { 0 } else { apart(move || unlock(mutex, call)) };

    fn pthread_rwlock_rdlock: (address: usize) -> c_int = |call| try_first(&READ, Object::ToRead(address), call);
    fn pthread_rwlock_wrlock: (address: usize) -> c_int = |call| try_first(&WRITE, Object::ToWrite(address), call);
    fn pthread_rwlock_timedrdlock | pthread_rwlock_clockrdlock: (address: usize, second: usize, third: usize) -> c_int
        = |call| lock(&READ, Object::ToRead(address), call);
    fn pthread_rwlock_timedwrlock | pthread_rwlock_clockwrlock: (address: usize, second: usize, third: usize) -> c_int
        = |call| lock(&WRITE, Object::ToWrite(address), call);
    fn pthread_rwlock_unlock: (address: usize) -> c_int = |call| unlock_shared(address, call);

    fn pthread_cond_wait | pthread_cond_timedwait | pthread_cond_clockwait:
        (address: usize, mutex: Mutex, third: usize, fourth: usize) -> c_int
        = |call| unlock(mutex, || wait(&SIGNAL, address, call));
    fn sem_wait | sem_timedwait | sem_clockwait: (address: usize, second: usize, third: usize) -> c_int
        = |call| if Object::Semaphore(address).is_free() { call() } else { wait(&SEMAPHORE, address, call) };
    fn pthread_cond_signal | pthread_cond_broadcast | sem_post: (address: usize) -> c_int
        = |call| (signal(Signals, address), call()).1;
    fn pthread_barrier_wait: (address: usize) -> c_int
        = |call| (release(Signals, address), wait(&BARRIER, address, call)).1;
    fn pthread_join | pthread_timedjoin_np | pthread_clockjoin_np:
        (thread: usize, second: usize, third: usize, fourth: usize) -> c_int = |call| wait(&JOIN, thread, call);
};

pub fn bindings() -> Vec<&'static Binding> {
    // Another library that wraps the locks must get the very calls that the program makes.
    if definer(c"pthread_mutex_lock") == definer(c"pthread_create") {
        glibc::allow_attempts();
        plain_mutex::allow();
    }
    AT_THREAD_END.get_or_init(|| || release(Signals, statics::thread_handle()));
    FUNCTIONS.to_vec()
}

/// Keeps the rest of a stand-in from giving its quick part a stack frame.
#[inline(never)]
fn apart(rest: impl FnOnce() -> c_int) -> c_int {
    rest()
}

#[inline(always)]
fn try_first(function: &'static Function, object: Object, call: impl FnOnce() -> c_int) -> c_int {
    match object.try_lock() {
        Some(libc::EBUSY) => wait_for_lock(function, object, call),
        Some(result) => result,
        None => lock(function, object, call),
    }
}

#[inline(always)]
fn lock(function: &'static Function, lock: Object, call: impl FnOnce() -> c_int) -> c_int {
    if lock.is_free() { call() } else { wait_for_lock(function, lock, call) }
}

#[cold]
#[inline(never)]
fn wait_for_lock(function: &'static Function, lock: Object, call: impl FnOnce() -> c_int) -> c_int {
    let wait = (!lock.is_reentered()).then(|| Wait::begin(function, lock.address())).flatten();
    let Some(wait) = wait else { return unrecorded(call) };
    let _published = Published::new(lock, wait.state);
    call()
}

#[inline(always)]
fn unlock(mutex: Mutex, call: impl FnOnce() -> c_int) -> c_int {
    if mutex.may_wake() {
        release(Locks, Object::Mutex(mutex).address());
    }
    call()
}

/// A reader that leaves others behind frees nothing, so it is not the one that is waited for.
#[inline(always)]
fn unlock_shared(address: usize, call: impl FnOnce() -> c_int) -> c_int {
    if !Object::ToRead(address).has_several_readers() {
        release(Locks, address);
    }
    call()
}

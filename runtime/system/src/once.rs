//! A value that is made at its first use, also across a fork.
//!
//! With the standard library's `OnceLock`, a child that is forked while another thread is
//! initialising the value waits for that thread for ever. Here the state holds the id of the
//! initialising process, so such a child sees that and initialises the value itself.
#![allow(unsafe_code)]

use std::cell::UnsafeCell;
use std::mem::MaybeUninit;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Release};

/// The state is one of these two, or else the id of the process that is initialising the value.
const EMPTY: u32 = 0;
const MADE: u32 = u32::MAX;

/// A `static` that is set once. Its value is never dropped.
pub struct Once<T> {
    state: AtomicU32,
    value: UnsafeCell<MaybeUninit<T>>,
}

// SAFETY: one thread writes the value, and the others get references to it only afterwards.
unsafe impl<T: Send + Sync> Sync for Once<T> {}

impl<T> Once<T> {
    /// One with no value yet.
    #[expect(clippy::new_without_default, reason = "it is made only in statics")]
    pub const fn new() -> Self {
        Self { state: AtomicU32::new(EMPTY), value: UnsafeCell::new(MaybeUninit::uninit()) }
    }

    /// The value, if it has been made.
    #[inline]
    pub fn get(&self) -> Option<&T> {
        // SAFETY: the value is written before this state is released, and never after.
        (self.state.load(Acquire) == MADE).then(|| unsafe { (*self.value.get()).assume_init_ref() })
    }

    /// The value, which `make` makes unless another thread of this process does.
    #[inline]
    pub fn get_or_init(&self, make: impl FnOnce() -> T) -> &T {
        self.get().unwrap_or_else(|| self.init(make))
    }

    #[cold]
    fn init(&self, make: impl FnOnce() -> T) -> &T {
        let process = std::process::id();
        let claim = |state| (state != MADE && state != process).then_some(process);
        while self.state.fetch_update(Acquire, Acquire, claim).is_err() {
            match self.get() {
                Some(value) => return value,
                // Yield rather than sleep, because a sleep is a pthread cancellation point.
                None => std::thread::yield_now(),
            }
        }
        let mut claim = Claim { state: &self.state, leaves: EMPTY };
        let value = MaybeUninit::new(make());
        // SAFETY: this is the one thread of its process with the claim, and nobody reads yet.
        unsafe { self.value.get().write(value) };
        claim.leaves = MADE;
        // SAFETY: it has just been written, and is never written again.
        unsafe { (*self.value.get()).assume_init_ref() }
    }
}

/// Publishes the new state when dropped, so that waiting threads go on even after a panic.
struct Claim<'a> {
    state: &'a AtomicU32,
    leaves: u32,
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        self.state.store(self.leaves, Release);
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;

    #[test]
    fn threads_that_ask_together_get_the_one_value() {
        let (once, made, together) = (Once::new(), AtomicU32::new(0), Barrier::new(8));
        let make = || (std::thread::yield_now(), made.fetch_add(1, Acquire)).1;
        let ask = || (together.wait(), assert_eq!(*once.get_or_init(make), 0));
        assert_eq!(once.get(), None);
        std::thread::scope(|scope| (0..8).for_each(|_| _ = scope.spawn(ask)));
        assert_eq!((once.get(), made.into_inner()), (Some(&0), 1));
    }

    #[test]
    fn a_panic_leaves_it_to_the_next() {
        static ONCE: Once<u8> = Once::new();
        assert!(std::thread::spawn(|| ONCE.get_or_init(|| panic!("planted"))).join().is_err());
        assert_eq!(*ONCE.get_or_init(|| 7), 7);
    }

    #[test]
    #[cfg(unix)]
    fn a_child_that_is_forked_meanwhile_makes_its_own() {
        let (once, step, mut status) = (Once::new(), Barrier::new(2), -1);
        std::thread::scope(|scope| {
            scope.spawn(|| once.get_or_init(|| (step.wait(), step.wait(), 1).2));
            step.wait();
            // SAFETY: the child makes only system calls, and `status` is a valid place.
            unsafe {
                let child = libc::fork();
                if child == 0 {
                    libc::alarm(30);
                    libc::_exit(*once.get_or_init(|| 2));
                }
                libc::waitpid(child, &raw mut status, 0);
            }
            step.wait();
        });
        assert_eq!((libc::WEXITSTATUS(status), once.get()), (2, Some(&1)));
    }
}

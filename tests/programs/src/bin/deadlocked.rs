//! Has an await and a wait that end, and then a deadlock of two threads. It prints a line once that has lasted.
#![allow(unsafe_code)]

#[cfg(unix)]
fn main() {
    use std::sync::Barrier;
    use std::thread::{sleep, spawn};
    use std::time::Duration;

    static mut LOCKS: [libc::pthread_mutex_t; 2] = [libc::PTHREAD_MUTEX_INITIALIZER; 2];
    static BOTH_HOLD_ONE: Barrier = Barrier::new(2);

    #[tau::tau_profile]
    async fn nap() {
        tokio::time::sleep(Duration::from_millis(20)).await;
    }

    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build();
    runtime.expect("a runtime").block_on(nap());
    for first in [0, 1] {
        // SAFETY: the mutexes are initialised, and never move.
        let lock = |index: usize| unsafe { libc::pthread_mutex_lock(&raw mut LOCKS[index]) };
        spawn(move || (lock(first), BOTH_HOLD_ONE.wait(), lock(1 - first)));
        sleep(Duration::from_millis(50));
    }
    loop {
        sleep(Duration::from_millis(500));
        println!("stuck");
    }
}

#[cfg(not(unix))]
fn main() {}

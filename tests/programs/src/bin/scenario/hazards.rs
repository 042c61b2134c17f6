//! Situations in which a profiler is likely to crash, hang or change the program's behaviour.

use std::sync::atomic::{AtomicU64, Ordering};

use tau::{scope, tau_profile};

use crate::os;

/// Runs timers in the destructors of thread-locals that were created before and after the thread's
/// first timer.
pub fn destructors() {
    struct Timed;
    impl Drop for Timed {
        #[tau_profile(name = "drop")]
        fn drop(&mut self) {}
    }
    thread_local! {
        static BEFORE: Timed = const { Timed };
        static AFTER: Timed = const { Timed };
    }
    let touch = || {
        BEFORE.with(|_| {});
        scope!("first");
        AFTER.with(|_| {});
    };
    std::thread::spawn(touch).join().unwrap();
    std::thread::spawn(|| BEFORE.with(|_| {})).join().unwrap();
    touch();
}

/// A signal handler with a timer interrupts running timers, the creation of new ones, and the
/// allocator. Prints the total number of calls.
pub fn signals() {
    static HANDLED: AtomicU64 = AtomicU64::new(0);
    #[tau_profile(name = "shared")]
    fn shared() {}
    extern "C" fn handler(_: i32) {
        HANDLED.fetch_add(1, Ordering::Relaxed);
        shared();
    }
    os::on_signal(os::SIGALRM, handler);
    os::alarms(200);
    let mut calls = 0;
    while HANDLED.load(Ordering::Relaxed) < 2000 {
        calls += 1;
        shared();
        scope!(format!("timer {}", calls % 5000));
    }
    os::alarms(0);
    println!("{}", calls + HANDLED.load(Ordering::Relaxed));
}

/// Checks that probes which grow and write files change neither `errno` nor the next free
/// descriptor.
pub fn errno() {
    std::fs::remove_dir_all("tau-runs").unwrap();
    let check = || {
        for i in 0..30_000 {
            let name = format!("timer {}", i % 2000);
            let error = std::fs::remove_dir(".").unwrap_err().raw_os_error();
            drop(tau::Timer::new(&name).scope());
            assert_eq!(std::io::Error::last_os_error().raw_os_error(), error);
        }
    };
    std::thread::spawn(check).join().unwrap();
    println!("{}", os::next_descriptor());
}

/// Removes its own output folder, changes its working directory, and goes on recording.
pub fn removed_folder() {
    scope!("outer");
    std::fs::remove_dir_all("out").unwrap();
    std::env::set_current_dir("/").unwrap();
    crate::api::distinct(1000);
}

/// Two threads grow their files and end while a cancellation is pending.
#[cfg(unix)]
pub fn cancelled() {
    let work = || {
        os::cancel_this_thread();
        for i in 0..15_000 {
            scope!("call");
            scope!(format!("timer {}", i % 2000));
        }
        tau::dump();
    };
    std::thread::spawn(work).join().unwrap();
    work();
}

/// A child's main thread ends before its worker, as with `pthread_exit`, and nothing calls `exit`.
#[cfg(unix)]
pub fn main_ends_first() {
    use std::thread::{sleep, spawn};
    use std::time::Duration;

    let fork = || {
        let pid = os::split();
        if pid == 0 {
            scope!("early");
            spawn(|| {
                scope!("late");
                sleep(Duration::from_millis(100));
            });
        }
        pid
    };
    let child = spawn(fork).join().unwrap();
    spawn(move || (sleep(Duration::from_secs(30)), os::kill(child)));
    os::wait(child);
}

/// Exits while other threads start and stop timers, some of them recursively.
pub fn busy_at_exit() {
    static ROUNDS: AtomicU64 = AtomicU64::new(0);
    let [outer, inner] = ["outer", "inner"].map(tau::Timer::new);
    for _ in 0..2 {
        std::thread::spawn(move || {
            loop {
                [outer, inner, outer].iter().for_each(|timer| timer.start());
                [outer, inner, outer].iter().for_each(|timer| timer.stop());
                ROUNDS.fetch_add(1, Ordering::Relaxed);
            }
        });
    }
    while ROUNDS.load(Ordering::Relaxed) < 100 {
        std::thread::yield_now();
    }
}

/// Prints the result of a call that Linux refuses in a process with several threads.
#[cfg(target_os = "linux")]
pub fn unshare() {
    drop(tau::Timer::new("before").scope());
    println!("{}", crate::os::enter_new_user_namespace());
    drop(tau::Timer::new("after").scope());
}

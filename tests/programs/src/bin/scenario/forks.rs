//! Children that are forked in ways that the runtime cannot prepare for.

use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

use tau::scope;

use crate::os;

fn work() {
    scope!("work");
}

/// Parent and child both make new timers below the one that was open at the fork.
fn grow(who: &str) {
    for i in 0..2000 {
        scope!(format!("{who} {}", i % 400));
        work();
    }
}

/// Forks ten children inside a timer, and prints how often the parent called `work`. `how` is `signal`
/// for a `fork` in a signal handler, which mostly interrupts a probe, or else a way for [`os::fork_by`].
pub fn unprepared(how: &str) {
    static CHILD: AtomicI32 = AtomicI32::new(-1);
    extern "C" fn handler(_: i32) {
        os::alarms(0);
        if CHILD.load(SeqCst) < 0 {
            CHILD.store(os::split(), SeqCst);
        }
    }
    os::on_signal(os::SIGALRM, handler);
    let mut calls = 0;
    for round in 0..10 {
        let around = tau::Timer::new("around").scope();
        CHILD.store(-1, SeqCst);
        if how == "signal" {
            os::alarms(500);
        } else {
            CHILD.store(os::fork_by(how), SeqCst);
        }
        while CHILD.load(SeqCst) < 0 {
            work();
            calls += 1;
        }
        if CHILD.load(SeqCst) == 0 {
            // The child's first probe is an exit in one round, and an entry in the next.
            if round % 2 == 0 {
                drop(around);
            }
            grow("child");
            std::process::exit(0);
        }
        grow(&format!("parent {round}"));
        calls += 2000;
        os::wait(CHILD.load(SeqCst));
    }
    println!("{calls}");
}

//! Uses the interface for adapters, under the scripted clock.

use std::time::Instant;

use tau::__private::adapter::{self, Definition, Kind, Paradigm, Quantity, Role, Unit, WaitKind};
use tau::{Timer, Track, scope};

use crate::script::{self, pass};

/// `acquire` waits 30 and 50 ns for the lock `QUEUE`, which another thread holds in `holder`. Then it
/// waits 7 ns for a channel, and nothing is known of the other side.
pub fn waits() {
    script::start();
    // The system's clock has run since the start, and the script's must not be behind it.
    pass(100_000_000_000);
    let lock = adapter::define(&Definition::new(Kind::Value, "QUEUE"));
    let acquire = Definition::new(Kind::Timer, "acquire");
    let acquire = Definition { paradigm: Paradigm::Lock, role: Role::Wait, ..acquire };
    scope!("consumer");
    let _acquire = adapter::define(&acquire).scope();
    let holder = std::thread::spawn(|| {
        scope!("holder");
        adapter::release()
    });
    let release = holder.join().unwrap();
    for length in [30, 50] {
        let start = adapter::begin_wait();
        pass(length);
        adapter::end_wait(start, WaitKind::Lock, Some(lock), Some(release));
    }
    let start = adapter::begin_wait();
    pass(7);
    adapter::end_wait(start, WaitKind::Channel, None, None);
}

/// Prints how often the process's lock is taken while four threads use one track 4,000 times each,
/// and add a quantity as often.
pub fn locks_taken() {
    static BYTES: Quantity = Quantity::new("BYTES", Unit::Bytes);
    script::start();
    let (track, kernel) = (Track::new("device"), Timer::new("kernel"));
    let before = tau::__private::times_locked();
    std::thread::scope(|threads| {
        for _ in 0..4 {
            threads.spawn(|| {
                for _ in 0..4000 {
                    track.enqueue(kernel).begin().end();
                    BYTES.add(1);
                }
            });
        }
    });
    // Past times, which go through a conversion of their own. The script's clock stands still, so the
    // clock's rate is due to be measured until it has moved.
    pass(1000);
    for _ in 0..4000 {
        let now = Instant::now();
        track.record(kernel, now..now);
    }
    println!("{}", tau::__private::times_locked() - before);
}

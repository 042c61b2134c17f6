//! Makes a large trace quickly: `many-threads THREADS EVENTS`.

use std::hint::black_box;
use std::sync::Barrier;

use tau::tau_profile;

#[tau_profile(group = FIELD)]
fn cell(value: u64) -> u64 {
    black_box(value).rotate_left(7)
}

/// Makes eight trace events. It yields now and then, so that the threads interleave even on few
/// cores.
#[tau_profile(group = FIELD)]
fn row(index: u64) -> u64 {
    if index.is_multiple_of(64) {
        std::thread::yield_now();
    }
    cell(cell(cell(index)))
}

fn main() {
    let number = |word: &std::ffi::OsString| word.to_str()?.parse::<u64>().ok().filter(|&n| n > 0);
    let numbers: Option<Vec<_>> = tau::init().iter().skip(1).map(number).collect();
    let Some(&[threads, events]) = numbers.as_deref() else {
        eprintln!("usage: many-threads THREADS EVENTS");
        std::process::exit(2);
    };
    let all_alive = Barrier::new(threads as usize);
    let work = || {
        row(0);
        all_alive.wait();
        black_box((1..events / threads / 8).map(row).max());
        all_alive.wait();
    };
    std::thread::scope(|scope| {
        for _ in 1..threads {
            scope.spawn(work);
        }
        work();
    });
}

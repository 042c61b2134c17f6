//! A program that is large in one dimension, such as threads or timers.
//!
//! Usage: `stress DIMENSION SIZE`. It prints a result that must be the same with and without
//! recording.

use std::fs::File;
use std::hint::black_box;
use std::sync::Barrier;

use tau::{scope, tau_profile};

#[tau_profile(name = "work")]
fn work(seed: u64) -> u64 {
    black_box(seed).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40
}

fn calls(count: u64) -> u64 {
    (0..count).map(work).sum()
}

#[tau_profile(name = "descend")]
fn descend(depth: u64) -> u64 {
    if depth > 1 { black_box(descend(depth - 1)) + 1 } else { work(depth) }
}

fn timers(count: u64) -> u64 {
    let one = |i| {
        scope!(format!("timer {i}"));
        i
    };
    (0..count).map(one).sum()
}

/// Each timer is inside the one before, so the call tree cannot fold them.
fn chain(left: u64) -> u64 {
    scope!(format!("link {left}"));
    if left > 1 { black_box(chain(left - 1)) + 1 } else { work(left) }
}

/// Runs `count` threads that are all inside a timer at the same moment.
fn threads(count: u64) -> u64 {
    let all = Barrier::new(count as usize);
    let body = || {
        scope!("thread");
        let sum = calls(100);
        all.wait();
        sum
    };
    std::thread::scope(|scope| {
        let threads: Vec<_> = (0..count).map(|_| scope.spawn(body)).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).sum()
    })
}

/// Enough of everything to make the files grow.
fn mixed(count: u64) -> u64 {
    timers(count / 50) + calls(count) + threads(4)
}

/// Works while it has opened as many files as it can. Their number is part of the result.
fn holding_all_descriptors(count: u64) -> u64 {
    let open = || File::open(std::env::current_exe().unwrap()).ok();
    let files: Vec<_> = std::iter::from_fn(open).collect();
    mixed(count) + files.len() as u64
}

/// Prints a line when it has begun, and waits for a line of input before it goes on.
fn paused(count: u64) -> u64 {
    let before = calls(count);
    println!("ready");
    std::io::stdin().read_line(&mut String::new()).unwrap();
    before + mixed(count)
}

fn on_a_large_stack(body: impl FnOnce() -> u64 + Send + 'static) -> u64 {
    std::thread::Builder::new().stack_size(1 << 30).spawn(body).unwrap().join().unwrap()
}

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let size = arguments[1].parse().expect("a size");
    let result = match arguments[0].as_str() {
        "calls" => calls(size),
        "recursion" => on_a_large_stack(move || descend(size)),
        "chain" => on_a_large_stack(move || chain(size)),
        "timers" => timers(size),
        "threads" => threads(size),
        "mixed" => mixed(size),
        "all-descriptors" => holding_all_descriptors(size),
        "paused" => paused(size),
        other => panic!("there is no program `{other}`"),
    };
    println!("{result}");
}

//! Follows a script under a clock that only the script moves, so that every time is known.

use std::sync::atomic::{AtomicU64, Ordering};

use tau::__private::adapter::{Quantity, Unit};
use tau::Timer;

static NOW: AtomicU64 = AtomicU64::new(1 << 40);
pub static WRITTEN: Quantity = Quantity::new("WRITTEN", Unit::Bytes);

/// Starts recording everything, with the scripted clock.
pub fn start() {
    tau::__private::script_clock(|| NOW.load(Ordering::Relaxed));
    tau::select("all");
}

pub fn pass(nanoseconds: i64) {
    NOW.fetch_add(nanoseconds as u64, Ordering::Relaxed);
}

/// `>a` starts the timer `a`, `<a` stops it, `!` writes the files, `$5` adds 5 to the quantity
/// `WRITTEN`, and a number moves the clock by
/// that many nanoseconds.
pub fn run(steps: &[String]) {
    start();
    steps.iter().for_each(|step| take(step));
}

/// Reads steps from standard input, and prints an empty line after each line is done.
pub fn from_stdin() {
    start();
    for line in std::io::stdin().lines() {
        line.unwrap().split_whitespace().for_each(take);
        println!();
    }
}

fn take(step: &str) {
    match step.split_at(1) {
        (">", name) => Timer::new(name).start(),
        ("<", name) => Timer::new(name).stop(),
        ("$", amount) => WRITTEN.add(amount.parse().expect("an amount")),
        ("!", "") => tau::dump(),
        _ => pass(step.parse().expect("a number of nanoseconds")),
    }
}

//! Helpers for the benchmarks.
//!
//! Costs are given as multiples of a *floor*: the time of two reads of the cycle counter, which no
//! timer can beat. That makes figures from different machines comparable.

use std::hint::black_box;
use std::time::Instant;

use tau_system::cycles;

/// The median of some measurements.
pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn floor_ns(read: impl Fn() -> u64) -> f64 {
    const PAIRS: u32 = 10_000;
    let batch = |_| {
        let began = Instant::now();
        for _ in 0..PAIRS {
            let start = read();
            black_box(read().wrapping_sub(start));
        }
        began.elapsed().as_nanos() as f64 / f64::from(PAIRS)
    };
    median((0..101).map(batch).collect())
}

/// The nanoseconds that two bare reads of the cycle counter take.
pub fn bare_floor_ns() -> f64 {
    floor_ns(cycles::bare)
}

/// The nanoseconds that two fenced reads of the cycle counter take.
pub fn fenced_floor_ns() -> f64 {
    floor_ns(cycles::fenced)
}

/// The most memory that this process has had resident, in megabytes.
pub fn peak_megabytes() -> f64 {
    let status = std::fs::read_to_string("/proc/self/status").expect("this needs Linux");
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
    let kibibytes: Option<f64> = peak.and_then(|number| number.trim().parse().ok());
    kibibytes.expect("the status holds the peak") * 1024.0 / 1e6
}

/// Prints one result, its upper limit, and whether it met that target.
pub fn report(case: &str, measured: f64, unit: &str, target: f64) {
    let verdict = if measured <= target { "met" } else { "MISSED" };
    println!("{case:<58} {measured:>9.2} {unit:<16} target {target:<6} {verdict}");
}

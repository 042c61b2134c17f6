//! Times cases in short, interleaved batches, so that a noisy machine slows them all alike.

use std::hint::black_box;
use std::time::Instant;

use tau_system::cycles;
use tau_testkit::bench::median;

/// The calls in a batch.
pub const BATCH: usize = 2000;
const ROUNDS: usize = 601;

/// Makes one batch of calls, and returns the nanoseconds of each.
pub type Case<'a> = Box<dyn FnMut() -> f64 + 'a>;

/// The nanoseconds that each of `count` calls takes.
#[inline(always)]
pub fn time(count: usize, mut call: impl FnMut(usize)) -> f64 {
    let began = Instant::now();
    (0..count).for_each(&mut call);
    began.elapsed().as_nanos() as f64 / count as f64
}

pub fn calling<'a>(function: impl Fn() + 'a) -> Case<'a> {
    Box::new(move || time(BATCH, |_| function()))
}

/// The time of each case in each round.
pub struct Rounds(Vec<Vec<f64>>);

impl Rounds {
    /// Runs the cases inside two open timers, as in a real program.
    pub fn of(cases: &mut [Case]) -> Self {
        tau::scope!("outer");
        tau::scope!("inner");
        let mut times = vec![Vec::with_capacity(ROUNDS); cases.len()];
        for _ in 0..ROUNDS {
            cases.iter_mut().zip(&mut times).for_each(|(case, times)| times.push(case()));
        }
        Self(times)
    }

    /// The median over the rounds of a figure made from that round's times.
    pub fn median(&self, figure: impl Fn(&dyn Fn(usize) -> f64) -> f64) -> f64 {
        median((0..ROUNDS).map(|round| figure(&|case| self.0[case][round])).collect())
    }

    pub fn ns(&self, case: usize) -> f64 {
        self.median(|time| time(case))
    }

    pub fn ratio(&self, case: usize, to: usize) -> f64 {
        self.median(|time| time(case) / time(to))
    }
}

/// Prints a figure that has no target.
pub fn show(case: &str, value: f64, unit: &str) {
    println!("{case:<58} {value:>9.2} {unit}");
}

#[inline(never)]
pub fn empty() {
    black_box(());
}

#[inline(always)]
fn two_reads(read: fn() -> u64) {
    let start = read();
    black_box(());
    black_box(read().wrapping_sub(start));
}

/// Two `rdtsc`.
#[inline(never)]
pub fn bare_floor() {
    two_reads(cycles::bare);
}

/// Two `lfence; rdtsc`.
#[inline(never)]
pub fn fenced_floor() {
    two_reads(cycles::fenced);
}

/// Two `rdtscp`, which is how the runtime fences on Intel's processors.
#[inline(never)]
pub fn ordered_floor() {
    two_reads(cycles::ordered);
}

//! What carrying costs while recording, as a ratio to plain rayon in the same run.

use std::hint::black_box;
use std::time::Instant;

use tau_rayon::prelude::*;
use tau_testkit::bench::median;

fn plain_tree(depth: u32) -> u64 {
    let half = || plain_tree(depth - 1);
    let (a, b) = if depth == 0 { (1, 0) } else { rayon::join(half, half) };
    a + b
}

fn carried_tree(depth: u32) -> u64 {
    let half = || carried_tree(depth - 1);
    let (a, b) = if depth == 0 { (1, 0) } else { tau_rayon::join(half, half) };
    a + b
}

fn compare<T>(case: &str, units: f64, plain: impl Fn() -> T, carried: impl Fn() -> T) {
    let time = |work: &dyn Fn() -> T| {
        let began = Instant::now();
        black_box(work());
        began.elapsed().as_nanos() as f64 / units
    };
    let (plain, carried): (Vec<_>, Vec<_>) =
        (0..51).map(|_| (time(&plain), time(&carried))).unzip();
    let (plain, carried) = (median(plain), median(carried));
    println!("{case:<58} {:>9.2} x rayon ({carried:.1} ns, {plain:.1} ns)", carried / plain);
}

fn main() {
    tau::select("all");
    tau::scope!("launcher");
    compare("rayon: an empty join", 65_535.0, || plain_tree(16), || carried_tree(16));
    let cells = vec![2.0_f64; 1_000_000];
    compare(
        "rayon: a square root in an iterator of a million",
        1e6,
        || cells.par_iter().map(|cell| cell.sqrt()).sum::<f64>(),
        || cells.par_iter().carried().map(|cell| cell.sqrt()).sum::<f64>(),
    );
}

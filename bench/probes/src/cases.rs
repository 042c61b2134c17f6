//! The benchmarks of our own probes.

use std::hint::black_box;
use std::pin::pin;
use std::sync::Barrier;
use std::task::{Context, Poll, Waker};

use tau::tau_profile;
use tau_testkit::bench::{median, report};

use crate::harness::*;

#[tau_profile(group = USER)]
#[inline(never)]
pub fn plain() {
    black_box(());
}

#[tau_profile(group = USER)]
#[inline(never)]
fn generic<const A: usize, const B: usize>() {
    black_box(());
}

#[tau_profile(group = VIZ)]
#[inline(never)]
fn not_selected() {
    black_box(());
}

#[tau_profile(group = USER)]
#[inline(never)]
fn recursive(depth: usize) {
    if depth > 1 {
        recursive(black_box(depth - 1));
    }
}

#[tau_profile(group = USER)]
async fn ready() {
    black_box(());
}

/// Two hundred functions that do nothing but `$function`.
macro_rules! two_hundred {
    ($function:ident) => { two_hundred!($function: 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19) };
    ($function:ident: $($a:literal)*) => { [$(two_hundred!($function, $a: 0 1 2 3 4 5 6 7 8 9)),*].concat() };
    ($function:ident, $a:literal: $($b:literal)*) => { [$($function::<$a, $b> as fn()),*] };
}

fn in_turn<'a>(functions: Vec<fn()>) -> Case<'a> {
    Box::new(move || {
        let all = |_| functions.iter().for_each(|function| function());
        time(BATCH / functions.len(), all) / functions.len() as f64
    })
}

fn polling<'a>() -> Case<'a> {
    let mut future =
        Box::pin(tau::timed!("poll", std::future::poll_fn(|_| black_box(Poll::<()>::Pending))));
    let mut context = Context::from_waker(Waker::noop());
    Box::new(move || time(BATCH, |_| _ = future.as_mut().poll(&mut context)))
}

fn whole_async_call() {
    let _ = pin!(ready()).poll(&mut Context::from_waker(Waker::noop()));
}

pub fn fenced() {
    let timer = tau::Timer::new("by hand");
    let mut cases = [
        calling(empty),
        calling(bare_floor),
        calling(fenced_floor),
        calling(ordered_floor),
        calling(plain),
        calling(generic::<0, 0>),
        polling(),
        calling(whole_async_call),
        Box::new(|| time(BATCH / 20, |_| recursive(20)) / 20.0),
        calling(|| (timer.start(), timer.stop()).1),
        calling(automatic),
    ];
    let rounds = Rounds::of(&mut cases);
    show("empty call", rounds.ns(0), "ns");
    show("bare floor: two rdtsc", rounds.ns(1), "ns");
    show("fenced floor: two lfence; rdtsc", rounds.ns(2), "ns");
    show("two rdtscp", rounds.ns(3), "ns");
    show("selected pair", rounds.ns(4), "ns");
    report("selected pair, plain", rounds.ratio(4, 2), "fenced floors", 1.15);
    report("selected pair, generic", rounds.ratio(5, 2), "fenced floors", 1.15);
    report("async poll", rounds.ratio(6, 4), "plain pairs", 1.3);
    show("whole async call of one poll", rounds.ratio(7, 4), "plain pairs");
    show("recursive pair", rounds.ratio(8, 2), "fenced floors");
    show("start and stop by hand", rounds.ratio(9, 2), "fenced floors");
    show("a timed pair with the probe of cargo tau", rounds.ratio(10, 2), "fenced floors");
}

pub fn fast() {
    let rounds =
        Rounds::of(&mut [calling(bare_floor), calling(plain), in_turn(two_hundred!(generic))]);
    show("selected pair, TAU_CLOCK=fast", rounds.ns(1), "ns");
    report("selected pair, TAU_CLOCK=fast", rounds.ratio(1, 0), "bare floors", 1.3);
    report("the same at a fan-out of 200", rounds.ratio(2, 0), "bare floors", 1.5);
}

/// A function with the probe of `cargo tau`.
#[inline(never)]
fn automatic() {
    tau::__time_fn!("user", "");
    black_box(());
}

#[inline(never)]
fn automatic_in_library() {
    tau::__time_fn!("user", "", automatic);
    black_box(());
}

#[inline(never)]
fn automatic_not_selected() {
    tau::__time_fn!("viz", "");
    black_box(());
}

pub fn counted() {
    let rounds = Rounds::of(&mut [
        calling(empty),
        calling(automatic),
        calling(automatic_in_library),
        calling(plain),
        calling(automatic_not_selected),
    ]);
    let added = |case: usize| rounds.median(|t| t(case) - t(0));
    report("counted call under cargo tau, over an empty call", added(1), "ns", 1.5);
    show("the same in a shared library", added(2), "ns");
    show("the same for a timer marked by hand", added(3), "ns");
    show("a site of cargo tau's that is switched off", added(4), "ns");
}

#[inline(never)]
fn next<T: std::ops::Add<Output = T>>(value: T, step: T) -> T {
    value + step
}

#[tau_profile(group = VIZ)]
#[inline(never)]
fn next_not_selected<T: std::ops::Add<Output = T>>(value: T, step: T) -> T {
    value + step
}

/// Prints the nanoseconds that a probe adds while it is not selected: to an empty function, and to a
/// small generic one that returns a value.
pub fn print_not_selected() {
    let stepping = |next: fn(u64, u64) -> u64| -> Case {
        Box::new(move || time(BATCH, |i| _ = black_box(black_box(next)(i as u64, 1))))
    };
    let mut cases =
        [calling(empty), calling(not_selected), stepping(next), stepping(next_not_selected)];
    let rounds = Rounds::of(&mut cases);
    println!("{} {}", rounds.median(|t| t(1) - t(0)), rounds.median(|t| t(3) - t(2)));
}

/// Each thread measures its own floor, because two threads on the hyperthreads of one core slow the
/// floor down as well.
pub fn threads() {
    let ratio = |count: usize| {
        let barrier = Barrier::new(count);
        let measure = || {
            barrier.wait();
            Rounds::of(&mut [calling(fenced_floor), calling(plain)]).ratio(1, 0)
        };
        std::thread::scope(|scope| {
            let threads: Vec<_> = (0..count).map(|_| scope.spawn(measure)).collect();
            threads.into_iter().map(|thread| thread.join().expect("no panic")).fold(0.0, f64::max)
        })
    };
    let ratios = (0..7).map(|_| ratio(2) / ratio(1)).collect();
    report("selected pair on two threads, against one", median(ratios), "of it", 1.05);
}

/// The cost of tracing fifty million events, including the time to write them.
pub fn traced() {
    const PAIRS: usize = 25_000_000;
    // Each batch is long enough to fill several windows.
    const LONG_BATCH: usize = 100_000;
    tau::scope!("outer");
    tau::scope!("inner");
    let batch = |_| (time(LONG_BATCH / 4, |_| fenced_floor()), time(LONG_BATCH, |_| plain()));
    let batches: Vec<_> = (0..PAIRS / LONG_BATCH).map(batch).collect();
    let ratio = median(batches.iter().map(|(floor, pair)| pair / floor).collect());
    show("profile and trace, writes included", median(batches.iter().map(|b| b.1).collect()), "ns");
    report("profile and trace, writes included", ratio, "fenced floors", 1.35);
}

pub fn service() {
    let resident = || {
        let pages = std::fs::read_to_string("/proc/self/statm").unwrap_or_default();
        pages.split(' ').nth(1).and_then(|pages| pages.parse::<f64>().ok()).unwrap_or(f64::NAN)
            * 4.0
    };
    let serve = |calls: usize| {
        (0..calls / 10).for_each(|_| (whole_async_call(), (0..9).for_each(|_| plain())).1)
    };
    serve(1_000_000);
    resident();
    let before = resident();
    serve(100_000_000);
    report("memory gained over 100 million calls", resident() - before, "kB", 64.0);
}

/// Makes calls of one kind, for a program that counts instructions or times the whole process.
pub fn calls(kind: &str, count: usize) {
    tau::scope!("outer");
    let function: fn() = if kind == "empty" { empty } else { plain };
    (0..count).for_each(|_| black_box(function)());
}

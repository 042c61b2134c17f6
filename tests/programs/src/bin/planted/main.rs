//! Programs with deliberate performance problems, which the reports are expected to find.
//!
//! Usage: `planted real|scripted PROGRAM [NUMBER...]`. With `real`, a program does arithmetic, and
//! is recorded if the environment says so. With `scripted`, it starts recording itself and only
//! advances a fake clock for each thread, so its times are exact on any machine.

mod programs;

use std::cell::Cell;
use std::hint::black_box;
use std::sync::OnceLock;

static IS_SCRIPTED: OnceLock<bool> = OnceLock::new();

thread_local! {
    static NOW: Cell<u64> = const { Cell::new(1 << 40) };
}

/// Advances the scripted clock by `units` microseconds, or does a proportional amount of real work.
fn work(units: u64) {
    if IS_SCRIPTED.get() == Some(&true) {
        NOW.set(NOW.get() + units * 1000);
    } else {
        (0..units * 200).fold(1u64, |state, i| black_box(state.wrapping_mul(31) ^ i));
    }
}

/// Runs `each` on `count` new threads, under the current timer, and waits for the last of them.
fn in_parallel(count: u64, each: impl Fn(u64) + Sync) {
    let (context, began, each) = (tau::Context::current(), NOW.get(), &each);
    // Threads that do not overlap would share one profile.
    let all_running = &std::sync::Barrier::new(count as usize);
    let worker = move |index| {
        NOW.set(began);
        context.run(|| each(index));
        all_running.wait();
        NOW.get()
    };
    let ended = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..count).map(|index| scope.spawn(move || worker(index))).collect();
        threads.into_iter().map(|thread| thread.join().expect("no panic")).max()
    });
    NOW.set(ended.unwrap_or(began));
}

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    if *IS_SCRIPTED.get_or_init(|| arguments[0] == "scripted") {
        tau::__private::script_clock(|| NOW.get());
        tau::select("all");
    }
    let numbers: Vec<u64> = arguments[2..].iter().map(|n| n.parse().expect("a number")).collect();
    match (arguments[1].as_str(), &numbers[..]) {
        ("solver", &[steps, slower, refreshes]) => programs::solver(steps, slower, refreshes),
        ("pool", &[workers, extra_cells]) => programs::pool(workers, extra_cells),
        ("rank", &[node, cells, slowdown]) => programs::rank(node as u32, cells, slowdown),
        ("service", []) => programs::service(),
        ("requests", &[slow]) => programs::requests(slow),
        ("tiny", &[rounds]) => programs::tiny(rounds),
        ("parts", []) => programs::parts(),
        ("device", []) => programs::device(),
        ("late", []) => programs::late(),
        ("stuck", &[node]) => programs::stuck(node as u32),
        ("wide", &[timers]) => programs::wide(timers),
        other => panic!("there is no program {other:?}"),
    }
}

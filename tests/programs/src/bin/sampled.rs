//! Programs whose time is split in known ways, for samples to find.
//!
//! Usage: `sampled PROGRAM MILLISECONDS`. Each works for about that much CPU time.

use std::hint::black_box;
use std::io::Read;
use std::time::{Duration, Instant};

use tau::tau_profile;

/// Takes a time proportional to `steps`. The loop is a chain of dependent divisions, because the
/// speed of a lighter loop would depend on the alignment of its code.
#[collapse_debuginfo(yes)]
macro_rules! spin {
    ($steps:expr) => {{
        let (mut left, mut state): (u64, f64) = (black_box($steps), 1.0);
        while left > 0 {
            state = 1.0 / (1.0 + 1.0 / (1.0 + state));
            left -= 1;
        }
        black_box(state);
    }};
}

#[inline(never)]
fn seventy(steps: u64) {
    spin!(7 * steps); // 70
}

#[inline(never)]
fn twenty(steps: u64) {
    spin!(2 * steps); // 20
}

#[inline(always)]
fn ten(steps: u64) {
    spin!(steps); // 10
}

/// One timer, with nothing timed inside it.
#[tau_profile]
#[inline(never)]
fn fat(steps: u64) {
    // The rounds differ in length, so that they cannot fall into step with `perf`'s period.
    for share in (50..150).map(|round| steps / 10_000 * round / 10) {
        seventy(share);
        twenty(share);
        ten(share);
    }
}

/// Two functions that take turns once in each usual period of the samples.
fn in_step(time: Duration) {
    let began = Instant::now();
    while began.elapsed() < time {
        match (began.elapsed().as_nanos() * 600 / 1_000_000_000).is_multiple_of(2) {
            true => seventy(200),
            false => twenty(700),
        }
    }
}

/// Two timers that take turns far more often than samples are taken.
fn turns(steps: u64) {
    for _ in 0..steps / 9000 {
        {
            tau::scope!("first");
            seventy(1000);
        }
        tau::scope!("second");
        twenty(1000);
    }
}

#[tau_profile]
#[inline(never)]
fn nap(time: Duration) {
    std::thread::sleep(time); // nap
}

#[tau_profile]
#[inline(never)]
fn deep(levels: u32, steps: u64) {
    #[inline(never)]
    fn down(levels: u32, steps: u64) {
        let ballast = black_box([0u8; 1000]);
        if levels == 0 {
            seventy(steps / 7)
        } else {
            down(levels - 1, steps)
        }
        black_box(&ballast);
    }
    down(levels, steps);
}

#[tau_profile]
#[inline(never)]
fn touch(pages: usize) {
    let mut memory = vec![0u8; pages << 16];
    memory.iter_mut().step_by(1 << 16).for_each(|byte| *byte = 1);
    black_box(memory);
}

#[tau_profile]
#[inline(never)]
fn read_zeros(time: Duration) {
    let (mut zeros, began) = (std::fs::File::open("/dev/zero").expect("it opens"), Instant::now());
    let mut buffer = vec![0; 1 << 20];
    while began.elapsed() < time {
        // A signal would cut the read short.
        assert_eq!(zeros.read(&mut buffer).expect("it reads"), buffer.len());
    }
}

/// How many steps take this long when the thread is not preempted.
fn steps_in(time: Duration) -> u64 {
    let trial = |_| {
        let began = Instant::now();
        seventy(2000);
        began.elapsed()
    };
    let best = (0..10).map(trial).min().expect("there were trials");
    (14_000.0 * time.as_secs_f64() / best.as_secs_f64()) as u64
}

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let time = Duration::from_millis(arguments[1].parse().expect("milliseconds"));
    let steps = steps_in(time);
    match arguments[0].as_str() {
        "split" => fat(steps),
        "in-step" => in_step(time),
        "turns" => turns(steps),
        "threads" => std::thread::scope(|scope| {
            let named = |name: &str| std::thread::Builder::new().name(name.into());
            named("timed").spawn_scoped(scope, || fat(steps / 2)).expect("it starts");
            named("untimed").spawn_scoped(scope, || twenty(steps / 4)).expect("it starts");
        }),
        "naps" => {
            let began = Instant::now();
            nap(time);
            let slept = began.elapsed();
            fat(steps);
            println!("{} {}", slept.as_nanos(), began.elapsed().as_nanos());
        }
        "deep" => deep(12, steps),
        "faults" => touch(time.as_millis() as usize),
        "kernel" => read_zeros(time),
        "hang" => {
            fat(steps);
            println!("hanging");
            nap(Duration::from_secs(60));
        }
        other => panic!("there is no program {other:?}"),
    }
}

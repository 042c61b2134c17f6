//! A random program of forks, signals, threads, limits and kills. Its output and its status depend only
//! on the seed.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::Duration;

use tau::{Timer, scope, tau_profile};

use crate::os;
use crate::process_calls::{self as calls, Resource, print};
use crate::random::Random;

/// The first of these are allowed in any child and in a signal handler.
const ENDINGS: [&str; 7] = ["_exit", "execl", "execle", "kill", "abort", "quick_exit", "exit"];
const ALWAYS_ALLOWED: u64 = 5;

fn pick<T: Copy>(random: &mut Random, choices: &[T]) -> T {
    choices[random.below(choices.len() as u64) as usize]
}

/// Runs timers, some of them new, without the allocator.
#[tau_profile(name = "work")]
fn work(random: &mut Random, depth: u32) -> u64 {
    let name = [0; 2].map(|_| b'a' + random.below(12) as u8);
    let _scope = Timer::new(str::from_utf8(&name).unwrap()).scope();
    tau::event!("depth", depth);
    let calls = if depth == 0 { 0 } else { 1 + random.below(3) };
    (0..calls).map(|_| work(random, depth - 1)).sum::<u64>() + random.below(10)
}

pub fn run(seed: u64) {
    let random = &mut Random(seed);
    calls::limit(Resource::CoreSize, 0);
    scope!("main");
    for _ in 0..12 {
        act(random);
    }
    let ending = pick(random, &ENDINGS);
    if ending.starts_with("exec") {
        // The next program would inherit the alarms without their handler.
        os::alarms(0);
    } else if random.below(2) == 0 {
        lower_a_limit(random);
        print(c"at the limit", work(random, 6));
    }
    if ending != "exit" {
        calls::flush();
    }
    calls::end(ending);
}

fn act(random: &mut Random) {
    scope!("act");
    match random.below(10) {
        0 => {
            let seeds: Vec<_> = (0..random.below(20)).map(|_| random.below(1 << 30)).collect();
            let spawn = |seed| std::thread::spawn(move || work(&mut Random(seed), 4));
            let threads: Vec<_> = seeds.into_iter().map(spawn).collect();
            print(c"threads", threads.into_iter().map(|thread| thread.join().unwrap()).sum());
        }
        1 => start_endless_thread(random.below(1 << 30)),
        2..=4 => print(c"child", fork(random)),
        5 => start_signals(random.below(1 << 30)),
        6 => {
            let (resource, before) = lower_a_limit(random);
            let result = work(random, 7);
            tau::dump();
            calls::limit(resource, before);
            print(c"limited", result);
        }
        7 => tau::set_node(random.below(3) as u32),
        8 => {
            calls::end("failed-exec");
            print(c"errno", std::io::Error::last_os_error().raw_os_error().unwrap() as u64);
        }
        _ => print(c"work", work(random, 8)),
    }
}

fn start_endless_thread(seed: u64) {
    let (started, has_started) = std::sync::mpsc::sync_channel(1);
    std::thread::spawn(move || {
        let random = &mut Random(seed);
        started.send(()).unwrap();
        loop {
            work(random, 3);
            std::thread::sleep(Duration::from_micros(100));
        }
    });
    has_started.recv().unwrap();
}

/// Returns the status of a child that ends by itself, or is killed at a random moment.
fn fork(random: &mut Random) -> u64 {
    let (how, is_killed) =
        (pick(random, &["fork", "fork", "_Fork", "clone"]), random.below(4) == 0);
    let endings = if how == "fork" { ENDINGS.len() as u64 } else { ALWAYS_ALLOWED };
    let ending = ENDINGS[random.below(endings) as usize];
    calls::flush();
    let child = os::fork_by(how);
    if child == 0 {
        loop {
            work(random, 5);
            if !is_killed {
                calls::end(ending);
            }
        }
    }
    if is_killed {
        std::thread::sleep(Duration::from_micros(random.below(3000)));
        os::kill(child);
    }
    calls::status_of(child)
}

/// From now on, a handler runs timers, and now and then dumps the profile or forks.
fn start_signals(seed: u64) {
    static SEED: AtomicU64 = AtomicU64::new(0);
    static LEFT: AtomicU64 = AtomicU64::new(0);
    extern "C" fn handle(_: i32) {
        let _errno = calls::KeptErrno::new();
        if LEFT.fetch_update(SeqCst, SeqCst, |left| left.checked_sub(1)).is_err() {
            return;
        }
        let random = &mut Random(SEED.fetch_add(0x9e37_79b9, SeqCst));
        match random.below(40) {
            0 => tau::dump(),
            1 | 2 => match os::fork_by("_Fork") {
                0 => calls::_exit((work(random, 3) > 0).into()),
                ..0 => {}
                child => _ = calls::status_of(child),
            },
            _ => _ = work(random, 2),
        }
    }
    SEED.store(seed, SeqCst);
    LEFT.store(60, SeqCst);
    os::on_signal(os::SIGALRM, handle);
    os::alarms(500);
}

fn lower_a_limit(random: &mut Random) -> (Resource, u64) {
    let (resource, to) = match random.below(3) {
        0 => (Resource::FileSize, pick(random, &[0, 5000, 100_000])),
        1 => (Resource::Descriptors, 3),
        _ => {
            (Resource::Memory, calls::memory_in_use() + pick(random, &[1 << 20, 6 << 20, 20 << 20]))
        }
    };
    (resource, calls::limit(resource, to))
}

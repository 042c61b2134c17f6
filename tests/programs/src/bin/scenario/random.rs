//! A random program that uses everything at once, on several threads and the real clock.

use std::pin::Pin;
use std::sync::Mutex;
use std::task::{Context, Poll, Waker};

use tau::Timer;

/// Futures that wait for any thread to poll or drop them.
static FUTURES: Mutex<Vec<Pin<Box<dyn Future<Output = ()> + Send>>>> = Mutex::new(Vec::new());
/// The latest place at which work was launched.
static LAUNCHER: Mutex<Option<tau::Context>> = Mutex::new(None);

pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, bound: u64) -> u64 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) % bound
    }
}

pub fn run(seed: u64, steps: u32) {
    let threads = [0, 1, 2].map(|thread| {
        let mut random = Random(seed * 3 + thread);
        std::thread::spawn(move || (0..steps).for_each(|_| act(&mut random, 5, false)))
    });
    // Join the threads explicitly. A scope would not wait for the thread-local destructors that
    // stop their root timers.
    threads.into_iter().for_each(|thread| thread.join().unwrap());
    drop(std::mem::take(&mut *FUTURES.lock().unwrap()));
}

fn act(random: &mut Random, depth: u32, in_poll: bool) {
    for _ in 0..if depth == 0 { 0 } else { random.below(5) } {
        match random.below(20) {
            0 => tau::event!("value", random.below(1000)),
            1 => tau::send!(random.below(70_000), random.below(3) << 20, 1u64 << 33),
            2 => tau::recv!(1, 2, random.below(100)),
            3 => *LAUNCHER.lock().unwrap() = Some(tau::Context::current()),
            4 if !in_poll => {
                let launcher = *LAUNCHER.lock().unwrap();
                launcher.inspect(|launcher| launcher.run(|| act(random, depth - 1, in_poll)));
            }
            5 => launch_future(Random(random.below(1 << 30)), depth - 1),
            6 | 7 => poll_a_future(random),
            _ => {
                let _scope =
                    Timer::new(["a", "b", "c", "d", "e", "f"][random.below(6) as usize]).scope();
                act(random, depth - 1, in_poll);
            }
        }
    }
}

fn launch_future(mut random: Random, depth: u32) {
    let future = std::future::poll_fn(move |_| {
        act(&mut random, depth.min(2), true);
        if random.below(3) == 0 { Poll::Ready(()) } else { Poll::Pending }
    });
    let future = Box::pin(tau::timed!("future", future));
    FUTURES.lock().unwrap().push(future);
}

fn poll_a_future(random: &mut Random) {
    let Some(mut future) = FUTURES.lock().unwrap().pop() else { return };
    let mut context = Context::from_waker(Waker::noop());
    if future.as_mut().poll(&mut context).is_pending() && random.below(5) > 0 {
        FUTURES.lock().unwrap().insert(0, future);
    }
}

//! Uses every part of the interface, so that a test can compare direct and forwarded recordings.

use std::alloc::System;
use std::hint::black_box;
use std::pin::pin;
use std::task::{Context, Poll, Waker};
use std::time::Instant;

use tau::__private::adapter::{self, Definition, Kind, Paradigm, Quantity, Role, SharedCall};
use tau::__private::adapter::{Unit, WaitKind};
use tau::{Allocator, Track, scope, tau_profile, timer};

#[global_allocator]
static ALLOCATOR: Allocator<System> = Allocator::new(System);
static WRITTEN: Quantity = Quantity::new("WRITTEN", Unit::Bytes);

/// It is ready at its third poll.
#[tau_profile(name = "fetch")]
async fn fetch() {
    let mut polls = 0;
    std::future::poll_fn(|context| {
        scope!("inside");
        context.waker().wake_by_ref();
        polls += 1;
        if polls == 3 { Poll::Ready(()) } else { Poll::Pending }
    })
    .await;
}

fn poll(future: impl Future, times: usize) {
    let mut future = pin!(future);
    (0..times).for_each(|_| _ = future.as_mut().poll(&mut Context::from_waker(Waker::noop())));
}

fn on_a_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    std::thread::spawn(work).join().unwrap()
}

pub fn run() {
    scope!("everything");
    for _ in 0..2 {
        scope!("step", phase = numbered);
        WRITTEN.add(21);
    }
    for _ in 0..2 {
        scope!("allocate");
        black_box(Vec::<u8>::with_capacity(500));
    }

    // One future completes, one is cancelled, and one is carried to another thread.
    poll(fetch(), 3);
    poll(fetch(), 1);
    let carried = tau::carry_future(fetch());
    on_a_thread(|| poll(carried, 3));

    let gpu = Track::new("gpu");
    let kernel = gpu.enqueue(timer!("gpu kernel")).after(gpu.begin(timer!("copy")).end());
    let (end, release) = on_a_thread(tau::carry(|| (kernel.begin().end(), adapter::release())));
    end.met();
    let began = Instant::now();
    Track::new("disk").record(timer!("read"), began..Instant::now());

    let lock = adapter::define(&Definition::new(Kind::Value, "QUEUE"));
    adapter::end_wait(adapter::begin_wait(), WaitKind::Lock, Some(lock), Some(release));
    let idle = Definition::new(Kind::Timer, "idle");
    let idle = adapter::define(&Definition { paradigm: Paradigm::Threads, role: Role::Idle, ..idle });
    drop(adapter::idle(idle, true));

    let span = SharedCall::default();
    span.reset(timer!("span"));
    for _ in 0..2 {
        span.enter();
        span.exit();
    }
    span.finish(|| [("id", "7")]);
    tau::send!(0, 7, 64);
    tau::recv!(0, 7, 64);
}

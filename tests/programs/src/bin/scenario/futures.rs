//! Futures and launched work.

use std::cell::Cell;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use tau::{scope, tau_profile};

use crate::script::{self, pass};

async fn yield_once() {
    let mut yielded = false;
    let poll = |context: &mut Context| {
        context.waker().wake_by_ref();
        if std::mem::replace(&mut yielded, true) { Poll::Ready(()) } else { Poll::Pending }
    };
    std::future::poll_fn(poll).await;
}

fn poll(future: std::pin::Pin<&mut impl Future>) -> bool {
    future.poll(&mut Context::from_waker(Waker::noop())).is_ready()
}

/// Two tasks take turns on one thread, one ends on another, and a third is dropped.
pub fn interleaved() {
    #[tau_profile(name = "task")]
    async fn task(time: i64) {
        for _ in 0..2 {
            pass(time);
            yield_once().await;
        }
        pass(time);
    }
    script::start();
    let (mut first, mut second) = (pin!(task(10)), pin!(task(20_000_000)));
    for _ in 0..2 {
        assert!(!poll(first.as_mut()) && !poll(second.as_mut()));
        pass(1000);
    }
    assert!(poll(first.as_mut()));
    std::thread::scope(|threads| drop(threads.spawn(|| assert!(poll(second)))));
    let mut dropped = Box::pin(task(5));
    assert!(!poll(dropped.as_mut()));
    pass(70);
    drop((dropped, task(1)));
}

/// One future is woken after 100 ns and polled 20 ns later. It then wakes itself and is polled 3 ns
/// later. A second future is dropped 4,000 ns after it was woken.
pub fn ready() {
    #[tau_profile(name = "call")]
    async fn call(waker: &Cell<Option<Waker>>) {
        std::future::poll_fn(|context| match waker.replace(Some(context.waker().clone())) {
            None => Poll::Pending,
            Some(earlier) => {
                assert!(earlier.will_wake(context.waker()));
                Poll::Ready(())
            }
        })
        .await;
        waker.take().unwrap().wake();
        pass(500);
        yield_once().await;
    }
    struct Task(AtomicUsize);
    impl Wake for Task {
        fn wake(self: Arc<Self>) {
            self.0.fetch_add(1, Relaxed);
        }
    }
    script::start();
    let (task, waker) = (Arc::new(Task(0.into())), Cell::new(None));
    let own = Waker::from(Arc::clone(&task));
    let context = &mut Context::from_waker(&own);
    let mut first = pin!(call(&waker));
    assert!(first.as_mut().poll(context).is_pending());
    pass(100);
    waker.set(waker.take().inspect(Waker::wake_by_ref));
    pass(20);
    assert!(first.as_mut().poll(context).is_pending());
    pass(3);
    assert!(first.poll(context).is_ready());
    let mut second = Box::pin(call(&waker));
    assert!(second.as_mut().poll(context).is_pending());
    waker.take().unwrap().wake();
    pass(4000);
    // Every wake arrived, and no future keeps its own task alive.
    assert_eq!((task.0.load(Relaxed), Arc::strong_count(&task)), (5, 2));
}

/// Two requests take turns. Each parses for 20 us, and then awaits a lock and a query. The first
/// waits 1 ms and 5 ms for them. The second is dropped after it has waited 9 ms for the lock.
pub fn awaits() {
    #[tau_profile(name = "request")]
    async fn request() {
        pass(7);
        {
            scope!("parse");
            pass(20_000);
        }
        tau::timed!("lock", yield_once()).await;
        tau::timed!("query", yield_once()).await;
    }
    script::start();
    scope!("serve");
    let (mut first, mut second) = (pin!(request()), Box::pin(request()));
    assert!(!poll(second.as_mut()) && !poll(first.as_mut()));
    pass(1_000_000);
    assert!(!poll(first.as_mut()));
    pass(5_000_000);
    assert!(poll(first));
    pass(3_000_000 - 20_007);
    drop(second);
}

pub fn tokio() {
    #[tau_profile(name = "request")]
    async fn request() {
        for _ in 0..5 {
            query().await;
        }
    }
    #[tau_profile(name = "query")]
    async fn query() {
        tokio::time::sleep(Duration::from_millis(2)).await;
    }
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(4).enable_time().build();
    runtime.unwrap().block_on(tau::timed!("serve", async {
        let tasks: Vec<_> = (0..100).map(|_| tokio::spawn(tau::carry_future(request()))).collect();
        for task in tasks {
            task.await.unwrap();
        }
    }));
}

/// A thread that waits inside its own timers does work that was launched elsewhere.
pub fn stolen() {
    script::start();
    let launcher = {
        scope!("solve");
        scope!("sweep");
        tau::Context::current()
    };
    let worker = move || {
        scope!("other job");
        scope!("waiting");
        pass(1);
        launcher.run(|| {
            pass(20);
            scope!("cell");
            pass(300);
        });
        pass(4000);
    };
    std::thread::spawn(worker).join().unwrap();
}

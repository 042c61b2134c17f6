//! Writes every kind of block and record, for the sample runs in `tools/cli/tests/formats`.
//!
//! Usage: `every-record NODE`, for the nodes 0 and 1 of one run. Node 1 aborts in a receive.

use std::hint::black_box;
use std::pin::pin;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use tau::__private::adapter::{self, Collective, EventKind, Message, Operation, Pending};
use tau::__private::adapter::{Definition, Kind, Paradigm, Quantity, Role, Unit, WaitKind};
use tau::{event, scope, tau_profile, timer};

static CELLS: Quantity = Quantity::new("CELLS", Unit::Count);

#[tau_profile(group = FIELD)]
fn descend<T>(depth: u32) {
    CELLS.add(10);
    if depth > 0 {
        descend::<T>(depth - 1);
    }
}

#[tau_profile]
fn tiny() {}

#[tau_profile]
#[inline(never)]
fn spin() {
    let began = Instant::now();
    while began.elapsed() < Duration::from_millis(20) {
        black_box(vec![1_u8; 1 << 20]);
    }
}

#[tau_profile]
async fn fetch() {
    let mut polls = 0;
    std::future::poll_fn(|context| {
        context.waker().wake_by_ref();
        polls += 1;
        if polls == 2 { Poll::Ready(()) } else { Poll::Pending }
    })
    .await;
}

fn timers() {
    for _ in 0..2 {
        scope!("step", phase = numbered);
        descend::<f64>(2);
        event!("residual", 0.25);
    }
    (0..30).for_each(|_| tiny());
    spin();
    for polls in [2, 1] {
        let mut call = pin!(fetch());
        (0..polls).for_each(|_| _ = call.as_mut().poll(&mut Context::from_waker(Waker::noop())));
    }
    let (outer, inner) = (timer!("\"outer\" => é"), timer!("inner"));
    outer.start();
    inner.start();
    outer.stop();
    let kernel = tau::Track::new("gpu").enqueue(timer!("kernel"));
    let work = tau::carry(|| kernel.begin().end());
    let worker = std::thread::Builder::new().name("worker".into()).spawn(work);
    worker.unwrap().join().unwrap().met();
}

fn wait() {
    let timer = Definition::new(Kind::Timer, "lock");
    let _scope =
        adapter::define(&Definition { paradigm: Paradigm::Lock, role: Role::Wait, ..timer })
            .scope();
    let (start, lock) =
        (adapter::begin_wait(), adapter::define(&Definition::new(Kind::Value, "QUEUE")));
    let holder = std::thread::Builder::new().name("holder".into()).spawn(adapter::release);
    adapter::end_wait(start, WaitKind::Lock, Some(lock), holder.unwrap().join().ok());
}

fn messages(node: u32) {
    scope!("exchange", group = MESSAGE);
    let communicator = adapter::define_communicator(1, "MPI_COMM_WORLD", &[0, 1]);
    let message =
        Message { peer: 1 - node, tag: 7, communicator: Some(communicator), bytes: 64, request: 1 };
    let part = |request| {
        let (operation, root) = (Operation::Bcast, Some(0));
        let [sent, received] = if node == 0 { [8, 0] } else { [0, 8] };
        Collective { operation, communicator, root, sent, received, request, is_loose: false }
    };
    let own = match node {
        0 => [EventKind::Send(message), EventKind::SendComplete(1)],
        _ => [EventKind::RecvPosted(1), EventKind::Recv(message)],
    };
    let cancelled = [EventKind::RecvPosted(2), EventKind::Cancelled(2)];
    let broadcast = [EventKind::CollectiveBegin(3), EventKind::CollectiveEnd(part(3))];
    adapter::count_collective(communicator);
    [own, cancelled, broadcast].concat().into_iter().for_each(adapter::record);
    if node == 1 {
        adapter::set_pending(Some(Pending::Receive { peer: Some(0), tag: Some(7) }));
        std::process::abort();
    }
}

fn main() {
    let node = std::env::args().nth(1).and_then(|node| node.parse().ok()).expect("a node");
    adapter::mpi_started("none", node, 2);
    CELLS.define();
    scope!("main");
    if node == 0 {
        timers();
        wait();
    }
    messages(node);
}

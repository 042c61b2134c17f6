//! The programs.

use std::hint::black_box;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use tau::__private::adapter::{self, Pending};
use tau::{Timer, tau_profile};

use crate::{in_parallel, work};

/// A step takes 1,000 units when `slower` is 0 and `refreshes` is 1. Adding one to either makes it
/// 1% longer.
#[tau_profile]
pub fn solver(steps: u64, slower: u64, refreshes: u64) {
    (0..steps).for_each(|_| step(slower, refreshes));
}

#[tau_profile]
fn step(slower: u64, refreshes: u64) {
    assemble();
    smooth(slower);
    reduce();
    (0..refreshes).for_each(|_| refresh());
}

#[tau_profile]
fn assemble() {
    work(450);
}

#[tau_profile]
fn smooth(slower: u64) {
    work(300 + 10 * slower);
}

#[tau_profile]
fn reduce() {
    work(240);
}

#[tau_profile]
fn refresh() {
    rebuild();
}

#[tau_profile]
fn rebuild() {
    work(10);
}

/// Reads alone for 20 ms, and then shares out 160 cells of 1 ms. One worker gets more.
#[tau_profile]
pub fn pool(workers: u64, extra_cells: u64) {
    read_case();
    in_parallel(workers, |worker| {
        let extra = if worker == 0 { extra_cells } else { 0 };
        (0..160 / workers + extra).for_each(|_| cell(1));
    });
}

#[tau_profile]
fn read_case() {
    work(20_000);
}

#[tau_profile]
fn cell(slowdown: u64) {
    work(1000 * slowdown);
}

/// One rank of a job whose ranks all finish their collective at 400 ms.
#[tau_profile]
pub fn rank(node: u32, cells: u64, slowdown: u64) {
    tau::set_node(node);
    (0..cells).for_each(|_| cell(slowdown));
    pack(slowdown);
    tau::scope!("MPI_Barrier()", group = MESSAGE);
    work(400_000 - (cells * 1000 + 20_000) * slowdown);
}

#[tau_profile]
fn pack(slowdown: u64) {
    work(20_000 * slowdown);
}

/// Ten requests, each suspended for 5 ms. Every fifth hashes a password for 200 ms inside a poll,
/// and the last is cancelled.
pub fn service() {
    let mut context = Context::from_waker(Waker::noop());
    for id in 0..10 {
        let mut request = std::pin::pin!(request(id % 5 == 0));
        while request.as_mut().poll(&mut context).is_pending() && id < 9 {
            work(5000);
        }
    }
}

#[tau_profile]
async fn request(logs_in: bool) {
    query().await;
    if logs_in {
        login().await;
    }
}

#[tau_profile]
async fn query() {
    let mut asked = false;
    let answer = |context: &mut Context| match std::mem::replace(&mut asked, true) {
        true => Poll::Ready(()),
        false => {
            context.waker().wake_by_ref();
            Poll::Pending
        }
    };
    std::future::poll_fn(answer).await;
    work(100);
}

#[tau_profile]
async fn login() {
    hash_password();
}

#[tau_profile]
fn hash_password() {
    work(200_000);
}

/// A loop of calls that do next to nothing, beside one real function. Prints the nanoseconds that
/// it all took.
pub fn tiny(rounds: u64) {
    let began = Instant::now();
    norm(rounds);
    assemble_all(rounds / 10_000);
    println!("{}", began.elapsed().as_nanos());
}

#[tau_profile]
fn norm(rounds: u64) {
    (0..rounds).for_each(|round| _ = black_box(square(round)));
}

#[tau_profile]
fn square(index: u64) -> u64 {
    get(index).wrapping_mul(get(index))
}

#[tau_profile]
fn get(index: u64) -> u64 {
    black_box(index)
}

#[tau_profile]
fn assemble_all(times: u64) {
    work(450 * times);
}

/// As many timers as asked for, the root included.
pub fn wide(timers: u64) {
    for timer in 1..timers {
        let name = format!("solver::part{}::Kernel<f64, 3>::apply{timer}", timer % 37);
        let _running = Timer::new(&name).scope();
        work(1);
    }
}

/// A phase, a generic function, a user event and a message.
#[tau_profile(phase = true)]
pub fn parts() {
    sized::<u8>();
    sized::<u64>();
    tau::event!("residual", 0.5);
    tau::send!(0, 7, 100);
    tau::recv!(0, 7, 100);
}

#[tau_profile]
fn sized<T>() {
    work(size_of::<T>() as u64);
}

/// Waits in an MPI call for a message from another thread.
#[tau_profile]
pub fn late() {
    tau::scope!("MPI_Recv()", group = MESSAGE);
    std::thread::spawn(|| tau::send!(0, 7, 100)).join().expect("no panic");
    tau::recv!(0, 7, 100);
}

/// A device that is busy for 7 of 10 ms and reports its work out of order, and another whose clock is
/// a second behind.
#[tau_profile]
pub fn device() {
    use adapter::device::{Device, DeviceWork, Finished, Launch};
    let (mut device, began) = (Device::new("gpu 0"), Instant::now());
    let at = |milliseconds| began + Duration::from_millis(milliseconds);
    let (kernel, copy) = (Timer::new("kernel"), Timer::new("copy"));
    let (launch, skewed) = (Launch::here(), Launch::here().sent());
    std::thread::sleep(Duration::from_millis(15));
    for (stream, timer, work, bytes, start, end) in [
        (1, kernel, DeviceWork::Kernel, 0, 0, 2),
        (1, kernel, DeviceWork::Kernel, 0, 8, 10),
        (2, copy, DeviceWork::CopyToHost, 512, 1, 5),
    ] {
        let times = at(start)..at(end);
        device.record(Finished { stream, launch, timer, work, bytes, times, after: &[] });
    }
    let mut other = Device::new("gpu 1");
    for times in [at(0)..at(3), at(3)..at(4)] {
        let times = times.start - Duration::from_secs(1)..times.end - Duration::from_secs(1);
        let (launch, timer, work) = (skewed, kernel, DeviceWork::Kernel);
        other.record(Finished { stream: 1, launch, timer, work, bytes: 0, times, after: &[] });
    }
}

/// One of two ranks that hang inside a poll: rank 0 in a collective after 1,000 s, and rank 1 in a
/// receive after 2,000 s. Each prints a line there, and then waits for one.
#[tau_profile]
pub fn stuck(node: u32) {
    tau::set_node(node);
    tau::send!(1 - node, 0, 100);
    let mut hanging = std::pin::pin!(hang(node));
    while hanging.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending() {}
}

#[tau_profile]
async fn hang(node: u32) {
    query().await;
    work(1_000_000_000 * u64::from(1 + node));
    tau::scope!("MPI_Wait()", group = MESSAGE);
    let communicator = adapter::define_communicator(1, "MPI_COMM_WORLD", &[0, 1]);
    if node == 0 {
        adapter::count_collective(communicator);
    }
    adapter::set_pending(Some(match node {
        0 => Pending::Collective { communicator },
        _ => Pending::Receive { peer: Some(0), tag: Some(7) },
    }));
    // Writing the files also records the peak memory.
    tau::dump();
    println!("stuck");
    std::io::stdin().lines().next();
}

/// Each of 1,000 spans works for 200 units, and then awaits a query of 1,000. Every fiftieth query
/// takes `slow` units, and that of the request 700 takes 41,000.
#[tau_profile]
pub fn requests(slow: u64) {
    let [request, query] = [(); 2].map(|()| adapter::SharedCall::default());
    for id in 0..1000 {
        request.reset(Timer::new("request"));
        query.reset(Timer::new("query"));
        request.enter();
        work(200);
        query.enter();
        query.exit();
        request.exit();
        work(if id == 700 {
            41_000
        } else if id % 50 == 0 {
            slow
        } else {
            1000
        });
        request.enter();
        query.enter();
        query.exit();
        query.finish(|| None::<(_, &str)>);
        request.exit();
        request.finish(|| [("id", id.to_string()), ("token", "hunter2".to_owned())]);
    }
}

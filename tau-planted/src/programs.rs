//! The programs.

use std::hint::black_box;
use std::task::{Context, Poll, Waker};
use std::time::Instant;

use tau::{Timer, tau_profile};

use crate::{in_parallel, work};

/// With `slower` 0 and `refreshes` 1 a step is 1,000 units. Each further one of either adds 1%.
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

/// One rank of a job whose ranks all meet at 400 ms.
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
    let answer = |_: &mut Context| match std::mem::replace(&mut asked, true) {
        true => Poll::Ready(()),
        false => Poll::Pending,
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

/// Prints a line, and then waits for one.
#[tau_profile]
pub fn stuck() {
    println!("stuck");
    std::io::stdin().lines().next();
}

//! Threads and child processes.

use std::sync::atomic::{AtomicBool, Ordering};

use rayon::prelude::*;
use tau::{scope, tau_profile};

use crate::os;

#[tau_profile(name = "work")]
fn work() {}

/// Rayon's global threads never end.
pub fn pool() {
    (0..200).into_par_iter().for_each(|_| work());
}

pub fn short_threads(count: u64) {
    for _ in 0..count / 4 {
        let threads = [(); 4].map(|()| std::thread::spawn(work));
        threads.into_iter().for_each(|thread| thread.join().unwrap());
    }
}

/// Forks workers inside a timer, after a long start, while another thread defines timers.
pub fn fork() {
    static DONE: AtomicBool = AtomicBool::new(false);
    let definer = std::thread::spawn(|| {
        for i in (0..).take_while(|_| !DONE.load(Ordering::Relaxed)) {
            tau::metadata("Busy", i);
            scope!(format!("name {}", i % 500));
        }
    });
    (0..30_000).for_each(|_| work());
    let forking = tau::timer!("forking");
    forking.start();
    for worker in 1..=8 {
        os::wait(os::fork(|| {
            (0..worker).for_each(|_| work());
            if worker == 8 {
                std::thread::spawn(work).join().unwrap();
                os::wait(os::fork(|| (0..100).for_each(|_| work())));
            }
            forking.stop();
            scope!("new in the child");
        }));
        work();
    }
    os::wait(os::fork(|| {}));
    forking.stop();
    DONE.store(true, Ordering::Relaxed);
    definer.join().unwrap();
}

/// Starts an instrumented child through a shell.
pub fn spawn() {
    work();
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", r#""$0" pool; true"#]).arg(std::env::current_exe().unwrap());
    assert!(shell.status().unwrap().success());
    assert!(std::env::var_os("TAU_RUN_ID").is_none(), "the environment is the program's own");
}

pub fn node(node: u32) {
    work();
    tau::set_node(node);
    work();
    crate::api::distinct(500);
}

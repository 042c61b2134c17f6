//! The programs. In each, [`work`] causes a known number of three kinds of event.

use std::fs::File;
use std::io::Seek;
use std::os::unix::process::CommandExt;
use std::pin::pin;
use std::sync::Barrier;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use tau::{scope, tau_profile};

use crate::os::{self, work};

pub fn run(arguments: &[String]) {
    os::map_watched_word();
    work(1);
    match arguments[0].as_str() {
        "nested" => {
            outer(3);
            std::thread::spawn(|| outer(3)).join().unwrap();
        }
        "threads" => {
            (0..100).for_each(|_| std::thread::spawn(leaf).join().unwrap());
            println!("{}", descriptors());
        }
        "many-threads" => many_threads(),
        "fork" => fork(),
        "polls" => polls(),
        "closing" => closing(),
        "killed" => {
            scope!("open");
            work(100);
            leaf();
            os::kill();
        }
        "clocks" => clocks(),
        "thread-clocks" => thread_clocks(arguments.len() > 1),
        "contended" => contended(),
        "loops" => (0..100).for_each(|_| {
            scope!("loop");
            os::execute(10_000_000);
        }),
        "migrating" => (0..200).for_each(|i| {
            os::move_to(i % 2);
            leaf();
        }),
        "filtered" => {
            os::filter_perf(arguments[1] == "kill");
            let mut itself = std::process::Command::new("/proc/self/exe");
            panic!("{}", itself.arg("nested").env("TAU_METRICS", &arguments[2]).exec());
        }
        other => panic!("no program is named {other}"),
    }
}

/// `outer` and `inner` call each other.
#[tau_profile]
fn outer(depth: u32) {
    work(300);
    inner(depth);
}

#[tau_profile]
fn inner(depth: u32) {
    if depth > 1 {
        outer(depth - 1);
    }
    leaf();
    work(200);
}

#[tau_profile]
fn leaf() {
    work(50);
}

fn descriptors() -> usize {
    std::fs::read_dir("/proc/self/fd").unwrap().count()
}

/// Opens files until that fails.
fn files() -> Vec<File> {
    std::iter::from_fn(|| File::open("/proc/self/exe").ok()).collect()
}

/// Prints how many files it can open while 40 threads are alive.
fn many_threads() {
    let barrier = Barrier::new(41);
    let one_at_a_time = std::sync::Mutex::new(());
    std::thread::scope(|threads| {
        for _ in 0..40 {
            threads.spawn(|| {
                one_at_a_time.lock().map(|_turn| leaf()).unwrap();
                barrier.wait();
                barrier.wait();
            });
        }
        barrier.wait();
        println!("{}", files().len());
        barrier.wait();
    });
}

/// Prints how many more descriptors the child has than its parent.
fn fork() {
    scope!("around");
    let before = descriptors();
    os::fork_and_wait(|| {
        (0..3).for_each(|_| leaf());
        println!("{}", descriptors() - before);
    });
    leaf();
}

#[tau_profile]
async fn task(each: usize) {
    for _ in 0..3 {
        work(each);
        let mut polled = false;
        let once = |_: &mut Context| match std::mem::replace(&mut polled, true) {
            true => Poll::Ready(()),
            false => Poll::Pending,
        };
        std::future::poll_fn(once).await;
    }
}

/// Polls a task on one thread after another, with other work in between.
fn polls() {
    let mut task = pin!(task(100));
    let mut poll = || {
        scope!("executor");
        work(70);
        task.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending()
    };
    while poll() && std::thread::scope(|threads| threads.spawn(&mut poll).join().unwrap()) {}
}

/// Closes every descriptor twice, as a daemon would. After the second time, the program's own files
/// reuse the numbers, and the runtime must not touch them.
fn closing() {
    let thread = || {
        leaf();
        os::close_all();
        scope!("after closing");
        leaf();
        os::close_all();
        let mut files = files();
        files.remove(0);
        leaf();
        files
    };
    for mut file in std::thread::spawn(thread).join().unwrap() {
        assert_eq!(file.stream_position().unwrap(), 0);
    }
}

/// Makes short calls while other threads compete for the same CPU.
fn contended() {
    os::move_to(0);
    for _ in 0..3 {
        std::thread::spawn(|| {
            loop {
                std::hint::spin_loop()
            }
        });
    }
    for _ in 0..200 {
        scope!("short");
        let began = Instant::now();
        while began.elapsed() < Duration::from_micros(300) {}
    }
}

/// Runs [`clocks`] on 20 threads in turn, so that some share a profile, and on one that outlives `main`.
fn thread_clocks(is_killed: bool) {
    (0..20).for_each(|_| std::thread::spawn(clocks).join().unwrap());
    let (done, wait) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        clocks();
        done.send(()).unwrap();
        loop {
            std::thread::park();
        }
    });
    wait.recv().unwrap();
    if is_killed {
        os::kill();
    }
}

fn clocks() {
    {
        scope!("spin");
        let until = os::cpu_time() + Duration::from_millis(30);
        while os::cpu_time() < until {}
    }
    scope!("sleep");
    (0..5).for_each(|_| std::thread::sleep(Duration::from_millis(10)));
}

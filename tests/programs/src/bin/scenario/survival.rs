//! Programs that end without their exit handlers, or that lose their rights or their memory.

use std::hint::black_box;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};

use tau::{Timer, scope, tau_profile};

use crate::os;
use crate::process_calls::{self as calls, NOBODY, Resource};

#[tau_profile(name = "work")]
fn work() {}

/// Makes the run file and the trace grow, without the allocator.
fn many_timers() {
    for number in 0..2000u32 {
        let digits = [1000, 100, 10, 1].map(|power| b'0' + (number / power % 10) as u8);
        let _scope = Timer::new(str::from_utf8(&digits).unwrap()).scope();
        (0..20).for_each(|_| work());
    }
}

fn enter_jail() {
    std::fs::create_dir("jail").unwrap();
    std::os::unix::fs::chroot("jail").unwrap();
}

pub fn run(how: &str) {
    scope!("outer");
    (0..1000).for_each(|_| work());
    match how {
        "setuid" => assert_eq!(calls::setuid(NOBODY), 0),
        "chroot" => enter_jail(),
        "worker-setuid" => {
            return os::wait(os::fork(|| {
                assert_eq!(calls::setuid(NOBODY), 0);
                many_timers();
            }));
        }
        "setuid-workers" | "chroot-workers" => {
            match how {
                "setuid-workers" => assert_eq!(calls::setuid(NOBODY), 0),
                _ => enter_jail(),
            }
            let with_child = || (os::wait(os::fork(many_timers)), many_timers()).1;
            return [os::fork(many_timers), os::fork(with_child)].into_iter().for_each(os::wait);
        }
        "worker-with-no-room" => {
            let worker = os::fork(|| (calls::limit(Resource::FileSize, 200), work()).1);
            os::wait(worker);
            return println!("{worker}");
        }
        "new-pids" => {
            assert!(calls::enter_new_pid_namespace());
            calls::end("failed-exec");
            return os::wait(os::fork(|| assert_eq!(std::process::id(), 1)));
        }
        "no-memory" => {
            calls::print(c"buffered", 1);
            calls::limit(Resource::Memory, calls::memory_in_use());
            calls::use_up_memory();
            tau::metadata("key", 1);
            many_timers();
            tau::dump();
            return calls::end("exit");
        }
        "dump-in-handler" => return dump_in_handler(),
        "set-node" => return change_node_while_growing(),
        "spin-exec" => {
            let since = Instant::now();
            while since.elapsed() < Duration::from_millis(150) {}
            calls::end("execl");
        }
        "suspend" => return measure_sleep_before_suspend(),
        "over-quota" => {
            tau::dump();
            std::fs::write("over-quota", "").unwrap();
        }
        ending => calls::end(ending),
    }
    many_timers();
}

/// The signal is likely to find the allocator locked.
fn dump_in_handler() {
    static HAS_DUMPED: AtomicBool = AtomicBool::new(false);
    extern "C" fn dump(_: i32) {
        os::alarms(0);
        tau::dump();
        HAS_DUMPED.store(true, SeqCst);
    }
    // The C library takes no lock in a program that has never had a second thread.
    std::thread::spawn(|| ()).join().unwrap();
    os::on_signal(os::SIGALRM, dump);
    os::alarms(2000);
    while !HAS_DUMPED.load(SeqCst) {
        drop(black_box(Vec::<u8>::with_capacity(5000)));
    }
    calls::end("kill");
}

/// The kill shows whether the run file is still the mapped one.
fn change_node_while_growing() {
    let grower = std::thread::spawn(many_timers);
    for node in (1..).take_while(|_| !grower.is_finished()) {
        tau::set_node(node % 3);
    }
    calls::end("kill");
}

/// Prints the nanoseconds around a timer, and then has the preloaded library stop the system's clock.
fn measure_sleep_before_suspend() {
    let since = Instant::now();
    {
        scope!("sleep");
        std::thread::sleep(Duration::from_millis(20));
    }
    println!("{}", since.elapsed().as_nanos());
    let _ = std::fs::remove_dir("suspend");
}

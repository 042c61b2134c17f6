//! Programs that end badly, or not at all.

use std::hint::black_box;

use tau::{scope, tau_profile};

use crate::os;

#[tau_profile(name = "finished")]
fn finished() {}

pub fn end(how: &str) {
    extern "C" fn exit_with_9(_: i32) {
        std::process::exit(9);
    }
    extern "C" fn cannot_unwind() {
        panic!("this aborts, as with panic = \"abort\"");
    }
    #[tau_profile(name = "overflow")]
    fn overflow(depth: u64) -> u64 {
        if black_box(true) { overflow(depth + 1) + black_box([depth; 64])[3] } else { 0 }
    }
    scope!("outer");
    (0..1000).for_each(|_| finished());
    scope!("inner");
    match how {
        "exit" => std::process::exit(3),
        "panic" => panic!("this unwinds"),
        "abort" => cannot_unwind(),
        "segfault" => os::segfault(),
        "overflow" => drop(overflow(0)),
        "term" => os::raise(libc::SIGTERM),
        "kill" => os::raise(os::SIGKILL),
        _ => {
            os::on_signal(libc::SIGTERM, exit_with_9);
            os::raise(libc::SIGTERM);
        }
    }
}

/// Until it is killed: each step makes three calls, a new timer now and then, and some recursion.
pub fn forever() {
    #[tau_profile(name = "recursive")]
    fn recursive(depth: u32) {
        if depth > 0 {
            recursive(depth - 1);
        }
    }
    scope!("outer");
    println!("ready");
    for step in 0u64.. {
        scope!("step");
        (0..3).for_each(|_| finished());
        recursive(2);
        if step % 16 == 0 {
            scope!(format!("timer {}", step % 50_000));
        }
    }
}

/// Blocks inside two timers until its input ends.
pub fn hang() {
    scope!("outer");
    (0..1000).for_each(|_| finished());
    scope!("stuck");
    println!("ready");
    let _ = std::io::stdin().read_line(&mut String::new());
}

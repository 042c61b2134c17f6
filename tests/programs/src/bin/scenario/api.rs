//! Uses of the API on one thread.

use std::hint::black_box;
use std::sync::atomic::{AtomicU32, Ordering};

use tau::{Timer, event, scope, tau_profile, timer};

use crate::script::{self, pass};

/// Runs one timer in each of many groups, and prints the arguments that `init` leaves.
#[tau_profile(name = "main")]
pub fn groups() {
    println!("{:?}", &tau::init()[2..]);
    macro_rules! run {
        ($($($group:ident)|+),*) => { $({ scope!(|| stringify!($($group)|+), group = $($group)|+); })* };
    }
    run!(MESSAGE, PETE, VIZ, ASSIGN, IO, FIELD, LAYOUT, SPARSE, DOMAINMAP, UTILITY, USER, USER1);
    run!(USER4, region, IO | Checkpoint);
}

pub fn everything() {
    static NAMES_MADE: AtomicU32 = AtomicU32::new(0);
    fn never_evaluated() -> u8 {
        panic!("it is not selected");
    }
    fn named<T>() {
        scope!(|| format!("A={}#{}", size_of::<T>(), NAMES_MADE.fetch_add(1, Ordering::Relaxed)));
        scope!(|| never_evaluated(), group = VIZ);
        scope!("literal");
        pass(5);
    }
    script::start();
    tau::select("user");
    tau::metadata("Input", "first");
    tau::metadata("Input", format_args!("{} \"cells\"", 64));
    let main_loop = timer!("main loop", group = USER);
    for step in 0..3 {
        main_loop.start();
        named::<u8>();
        named::<u32>();
        let _level = Timer::new(&format!("level {}", step % 2)).scope();
        scope!("not selected", group = IO);
        pass(100);
        event!("residual", [1, 2, 6][step]);
        event!(format!("step {step}"), f64::NAN);
        event!("not selected", never_evaluated(), group = IO);
        drop(_level);
        main_loop.stop();
    }
    tau::profiling! { println!("compiled in"); }
    tau::dump();
    assert!(std::path::Path::new("profile.0.0.0").exists());
    scope!("open at exit");
    pass(7);
    tau::exit(3, "out of cells");
}

pub fn reselect() {
    #[tau_profile(group = IO, name = "io")]
    fn io() {}
    io();
    tau::select("field");
    io();
    let early = timer!("early", group = IO);
    early.start();
    tau::select("io");
    early.stop();
    io();
    early.start();
    tau::select("");
    early.stop();
    io();
}

pub fn unwinding() {
    #[tau_profile(name = "fall")]
    fn fall(depth: u32) {
        pass(10);
        if depth == 0 { std::panic::resume_unwind(Box::new(())) } else { fall(depth - 1) }
    }
    script::start();
    assert!(std::panic::catch_unwind(|| fall(2)).is_err());
    pass(1000);
}

pub fn overlap() {
    script::start();
    for _ in 0..3 {
        let mut scope = timer!("first").scope();
        pass(10);
        black_box(&scope);
        scope = timer!("second").scope();
        pass(100);
        drop(scope);
    }
    scope!("owner");
    std::mem::forget(timer!("forgotten").scope());
    pass(1);
}

pub fn phases() {
    #[tau_profile(name = "work")]
    fn work(time: i64) {
        pass(time);
    }
    script::start();
    {
        scope!("setup", phase = true);
        work(1000);
    }
    for step in 1..=2 {
        scope!("step", phase = numbered);
        scope!("between");
        work(step * 10_000);
    }
}

/// Calls tiny timers of every kind very often.
pub fn tiny(calls: u64) {
    #[tau_profile]
    fn accessor<T: Default>() {
        black_box(T::default());
        pass(1);
    }
    #[tau_profile]
    fn recursive(depth: u32) {
        if depth > 0 {
            recursive(depth - 1);
        }
    }
    script::start();
    scope!("caller");
    for _ in 0..calls {
        accessor::<u8>();
        accessor::<u16>();
        recursive(2);
        let by_hand = timer!("by hand");
        by_hand.start();
        by_hand.stop();
        scope!("slow");
        pass(20_000);
    }
}

pub fn deep(depth: u64) {
    #[tau_profile(name = "descend")]
    fn descend(depth: u64) {
        if depth > 1 { descend(depth - 1) } else { pass(1000) }
    }
    script::start();
    let thread = std::thread::Builder::new().stack_size(1 << 30).spawn(move || descend(depth));
    thread.unwrap().join().unwrap();
}

pub fn distinct(timers: u64) {
    for i in (0..timers).chain(0..timers) {
        scope!(format!("timer {i}"));
    }
    println!("done");
}

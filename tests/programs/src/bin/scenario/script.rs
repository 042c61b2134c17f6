//! Follows a script under a clock that only the script moves, so that every time is known.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use tau::__private::adapter::{Quantity, Unit};
use tau::{Context, Timer};

static NOW: AtomicU64 = AtomicU64::new(1 << 40);
pub static WRITTEN: Quantity = Quantity::new("WRITTEN", Unit::Bytes);

/// Starts recording everything, with the scripted clock.
pub fn start() {
    tau::__private::script_clock(|| NOW.load(Ordering::Relaxed));
    tau::select("all");
}

pub fn pass(nanoseconds: i64) {
    NOW.fetch_add(nanoseconds as u64, Ordering::Relaxed);
}

/// Takes steps of these kinds:
///
/// | Step | What it does |
/// |---|---|
/// | `>a`, `<a` | starts or stops the timer `a` |
/// | `(p`, `(q`, `(r` | calls a function that has the probe of `cargo tau`, and takes the steps up to `)` in it |
/// | `(&` | takes the steps up to `)` as a task that was launched at the last `&` |
/// | `(f` | takes the steps up to `)` in both processes of a fork, and likewise all that follow |
/// | `!` | writes the files |
/// | `$5` | adds 5 to the quantity `WRITTEN` |
/// | `5` | moves the clock by 5 nanoseconds |
/// | `?5`, `z5` | the same, and then takes a look that finds the thread running, or blocked |
pub fn run(steps: &[String]) {
    start();
    take_all(&mut steps.iter().map(String::as_str));
}

type Steps<'a, 'b> = &'a mut dyn Iterator<Item = &'b str>;

macro_rules! automatic {
    ($($name:ident)*) => {$(
        fn $name(steps: Steps) {
            tau::__time_fn!("", "");
            take_all(steps);
        }
    )*};
}

automatic!(p q r);

fn take_all(steps: Steps) {
    static LAUNCH: Mutex<Option<Context>> = Mutex::new(None);
    while let Some(step) = steps.next() {
        match step {
            "(p" => p(steps),
            "(q" => q(steps),
            "(r" => r(steps),
            "&" => *LAUNCH.lock().unwrap() = Some(Context::current()),
            "(&" => {
                let launch = *LAUNCH.lock().unwrap();
                launch.expect("a launch").run(|| take_all(steps));
            }
            #[cfg(unix)]
            "(f" => {
                let child = crate::os::split();
                take_all(steps);
                if child != 0 {
                    crate::os::wait(child);
                }
            }
            ")" => return,
            _ => take(step),
        }
    }
}

/// Reads steps from standard input, and prints an empty line after each line is done.
pub fn from_stdin() {
    start();
    for line in std::io::stdin().lines() {
        line.unwrap().split_whitespace().for_each(take);
        println!();
    }
}

fn take(step: &str) {
    match step.split_at(1) {
        (">", name) => Timer::new(name).start(),
        ("<", name) => Timer::new(name).stop(),
        ("$", amount) => WRITTEN.add(amount.parse().expect("an amount")),
        (state @ ("?" | "z"), time) => {
            pass(time.parse().expect("a number of nanoseconds"));
            tau::__private::look_now(state == "z");
        }
        ("!", "") => tau::dump(),
        _ => pass(step.parse().expect("a number of nanoseconds")),
    }
}

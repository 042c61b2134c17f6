//! Programs that would make a recording grow for as long as they run.

use tau::Timer;

use crate::random::Random;
use crate::script;

/// Thirty timers that call each other at random, 12 deep. Prints what it counted itself: each timer's
/// name, calls, calls made, exclusive and inclusive time. It writes a byte for each nanosecond.
pub fn walk(calls: u64) {
    struct Walk {
        random: Random,
        timers: [Timer; 30],
        left: u64,
        now: u64,
        open: [u32; 30],
        figures: [[u64; 4]; 30],
    }
    impl Walk {
        fn call(&mut self, timer: usize, depth: u32) {
            let (_scope, began, own) = (self.timers[timer].scope(), self.now, self.random.below(9));
            script::pass(own as i64);
            script::WRITTEN.add(own);
            (self.left, self.now) = (self.left - 1, self.now + own);
            self.open[timer] += 1;
            let mut made = 0;
            while depth < 12 && made < 2 && self.left > 0 {
                made += 1;
                let callee = self.random.below(30) as usize;
                self.call(callee, depth + 1);
            }
            self.open[timer] -= 1;
            let inclusive = if self.open[timer] == 0 { self.now - began } else { 0 };
            let more = [1, made, own, inclusive];
            self.figures[timer].iter_mut().zip(more).for_each(|(sum, more)| *sum += more);
        }
    }
    if std::env::var_os("TRACE_IT").is_some() {
        crate::os::ask_for_trace();
    }
    script::start();
    let timers = std::array::from_fn(|i| Timer::new(&format!("f{i}")));
    let (open, figures) = ([0; 30], [[0; 4]; 30]);
    let mut walk = Walk { random: Random(1), timers, left: calls, now: 0, open, figures };
    tau::scope!("main");
    while walk.left > 0 {
        walk.call(0, 0);
    }
    for (i, [calls, made, exclusive, inclusive]) in walk.figures.into_iter().enumerate() {
        println!("f{i} {calls} {made} {exclusive} {inclusive}");
    }
    tau::scope!("afterwards");
    // Work that is launched from a folded path goes on under the same path on another thread.
    let _scopes = [1, 2].map(|i| timers[i].scope()).into_iter().rev().collect::<Vec<_>>();
    let launcher = tau::Context::current();
    let work = move || launcher.run(|| (timers[3].start(), script::pass(0), timers[3].stop()));
    std::thread::spawn(work).join().unwrap();
}

/// Sets the same metadata and switches the selection, again and again.
pub fn repeat(times: u64) {
    tau::scope!("main");
    for i in 1..=times {
        tau::metadata("Step", format_args!("{i}{}", "+".repeat(i as usize % 100)));
        tau::select(if i % 2 == 0 { "all" } else { "io" });
    }
    (0..5000).for_each(|key| tau::metadata(&format!("key {key}"), key));
}

/// Starts and stops timers with long names that are all different.
pub fn long_names(count: u64) {
    for i in 0..count {
        let name = format!("{i:>10000}");
        Timer::new(&name).start();
        Timer::new(&name).stop();
    }
}
